import { type Role, roleSchema } from "../kernel/trust.js";
import { type Flags, usageError } from "./command.js";

export function roleIn({ role: given = "member" }: Flags): Role {
  const role = roleSchema.safeParse(given.toLowerCase()).data;
  if (!role) throw usageError("--role takes owner, member or guest.");
  return role;
}
