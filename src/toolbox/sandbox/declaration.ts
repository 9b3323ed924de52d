import * as z from "zod/mini";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { roleSchema } from "../../kernel/trust.js";
import { check } from "../../kernel/zod.js";
import { parseInTime, validatorOf } from "../json-schema.js";
import type { Tool } from "../tool.js";

const TYPES: Record<string, z.ZodMiniType> = {
  string: z.string(),
  number: z.number(),
  integer: z.int(),
  boolean: z.boolean(),
};

/** Strict, so that a misspelt `effect` does not pass for none. */
const declarationSchema = z.strictObject({
  name: z.optional(z.string()),
  description: z.string().check(z.minLength(1), z.maxLength(1000)),
  input: z._default(z.record(z.string(), z.unknown()), {}),
  effect: z._default(z.enum(["read", "act", "risky"]), "act"),
  role: z.optional(roleSchema),
  keywords: z.optional(z.array(z.string())),
  speaks: z.optional(z.boolean()),
});

/** One argument in the short form: "number", "string? the city", or a list of choices. */
function fieldOf(name: string, form: unknown): z.ZodMiniType {
  const choices = z.array(z.string()).check(z.minLength(1)).safeParse(form).data;
  if (choices) return z.enum(choices);
  const [, typeName = "", optional, about] =
    (typeof form === "string" ? form : "").match(/^(\w+)(\?)?(?::?\s+(.+))?$/s) ?? [];
  const type = Object.hasOwn(TYPES, typeName) ? TYPES[typeName] : undefined;
  if (!type) throw new Error(`${name} must be "string", "number", "integer", "boolean" or a list of choices`);
  const field = optional ? z.optional(type) : type.clone();
  return about ? field.register(z.globalRegistry, { description: about }) : field;
}

function inputOf(input: Record<string, unknown>): Pick<Tool, "input" | "parameters"> {
  if (input.type === "object") {
    const validator = validatorOf(input);
    return { input: z.transform((args, { issues }) => parseInTime(validator, args, issues)), parameters: input };
  }
  const fields = Object.entries(input).map(([name, form]) => [name, fieldOf(name, form)]);
  return { input: z.strictObject(Object.fromEntries(fields)) };
}

/** Reads what the script at `path` has said of itself. `name` holds unless it gives another. */
export function readDeclaration(json: string, path: string, name: string): Omit<Tool, "run"> {
  const declared = check(declarationSchema, parseJson(json), "invalid", path);
  try {
    return { name, ...declared, ...inputOf(declared.input) };
  } catch (error) {
    throw new MoteError("invalid", `${path}: input: ${messageOf(error)}.`);
  }
}
