import { en } from "zod/locales";
import * as z from "zod/mini";
import { MoteError } from "./errors.js";

// Mote uses zod/mini, which is 7 MiB smaller in memory than classic zod and ships without messages.
if (!z.config().localeError) z.config(en());

/** The first few problems on one line, each with the path to it. */
export function explainIssues(error: z.core.$ZodError): string {
  return error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");
}

/** Parses a value from outside, or throws a `MoteError` that starts with `what`. */
export function check<T>(schema: z.core.$ZodType<T>, value: unknown, code: MoteError["code"], what: string): T {
  const parsed = z.safeParse(schema, value);
  if (!parsed.success) throw new MoteError(code, `${what}: ${explainIssues(parsed.error)}.`);
  return parsed.data;
}
