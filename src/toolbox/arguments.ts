import { MoteError } from "../kernel/errors.js";
import { isRecord, isTooDeep, JSON_DEPTH_MAX, parseJson } from "../kernel/json.js";

/** Reads a string as the number, boolean or choice that the schema wants, where it plainly is one. */
function coerce(text: string, property: unknown): unknown {
  if (!isRecord(property)) return text;
  const word = text.trim().toLowerCase();
  if (Array.isArray(property.enum)) return property.enum.find((each) => String(each).toLowerCase() === word) ?? text;
  if (property.type === "boolean" && /^(true|false)$/.test(word)) return word === "true";
  const wantsNumber = property.type === "number" || property.type === "integer";
  return wantsNumber && /^-?\d+(\.\d+)?$/.test(word) ? Number(word) : text;
}

/** A schema gives a blank a meaning by saying outright `minLength: 0`, or the type null. */
function isMeant(blank: unknown, property: unknown): boolean {
  return isRecord(property) && (blank === null ? [property.type].flat().includes("null") : property.minLength === 0);
}

/** Whether an argument stands for a stored result. */
export function isReference(value: unknown): value is string {
  return typeof value === "string" && /^\{\{result:\w+\}\}$/.test(value);
}

/**
 * Takes arguments as models really write them: as a JSON string, with numbers in quotes, and with blanks for what
 * they mean to leave out. It forgives spelling and never supplies a value.
 */
export function tidyArguments(
  raw: unknown,
  schema: Record<string, unknown>,
  bytesMax: number,
): Record<string, unknown> {
  const args = typeof raw === "string" ? parseJson(raw.trim() || "{}") : (raw ?? {});
  if (!isRecord(args)) throw new MoteError("invalid", "The arguments must be one JSON object.");
  if (isTooDeep(args))
    throw new MoteError("too_deep", `The arguments are over ${JSON_DEPTH_MAX} levels deep. Send a flatter object.`);
  if (Buffer.byteLength(JSON.stringify(args)) > bytesMax) {
    throw new MoteError("too_large", `The arguments are larger than ${bytesMax / 1024} KB (TOOL_INPUT_MAX_KB).`);
  }
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const required = Array.isArray(schema.required) ? schema.required : [];
  const isBlank = (value: unknown): boolean => value === null || (typeof value === "string" && value.trim() === "");
  return Object.fromEntries(
    Object.entries(args)
      .filter(([name, value]) => required.includes(name) || !isBlank(value) || isMeant(value, properties[name]))
      .map(([name, value]) => [name, typeof value === "string" ? coerce(value, properties[name]) : value]),
  );
}
