import * as z from "zod/mini";
import { roleSchema } from "../trust.js";

/** One that has a token of its own: a phone, or any other client. */
export const phoneSchema = z.object({ id: z.string(), name: z.string(), role: roleSchema, created: z.string() });
export const invitationSchema = z.extend(phoneSchema, {
  token: z.string(),
  link: z.string(),
  /** Why the link will not work from a phone yet. */
  warning: z.optional(z.string()),
});
export const newPhoneSchema = z.object({ name: z.string(), role: z._default(roleSchema, "member") });

export type Phone = z.infer<typeof phoneSchema>;
export type Invitation = z.infer<typeof invitationSchema>;
