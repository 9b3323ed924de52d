import { printFloat } from "./numbers.js";

/**
 * A Python value. An int is a `bigint` and a float is a `number`, so that 21 and 21.0 print apart. `undefined` is
 * Jinja's Undefined. A dict is a `Map`, so no name in a template can reach a JavaScript property.
 */
export type Value = undefined | null | boolean | bigint | number | string | readonly Value[] | Dict;
export type Dict = ReadonlyMap<Value, Value>;

/** The longest text that a template may be given or may build. */
export const TEXT_CHARS_MAX = 256 * 1024;

/** A template that cannot be compiled, or that failed on its input. */
export class TemplateError extends Error {}

/** A template used something that its input does not have. */
export class UndefinedError extends TemplateError {
  constructor() {
    super("a value that it needs is missing");
  }
}

export function fail(problem: string): never {
  throw new TemplateError(problem);
}

/** Fails because `value` is not what an operation takes. */
export function mismatch(value: Value, expected: string): never {
  if (value === undefined) throw new UndefinedError();
  return fail(`expected ${expected}`);
}

export function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

export function isDict(value: Value): value is Dict {
  return value instanceof Map;
}

export function isNumeric(value: Value): value is boolean | bigint | number {
  return typeof value === "boolean" || typeof value === "bigint" || typeof value === "number";
}

export function isTruthy(value: Value): boolean {
  if (isList(value)) return value.length > 0;
  return isDict(value) ? value.size > 0 : Boolean(value) || Number.isNaN(value);
}

export function asText(value: Value): string {
  return typeof value === "string" ? value : mismatch(value, "text");
}

export function asInteger(value: Value): bigint {
  return typeof value === "bigint" || typeof value === "boolean" ? BigInt(value) : mismatch(value, "a whole number");
}

export function asNumber(value: Value): number {
  return isNumeric(value) ? Number(value) : mismatch(value, "a number");
}

/** What a loop over `value` would visit. */
export function itemsOf(value: Value): readonly Value[] {
  if (value === undefined) return [];
  if (typeof value === "string") return [...value];
  if (isDict(value)) return [...value.keys()];
  return isList(value) ? value : mismatch(value, "a list");
}

/** Call before building a text whose length is a product. */
export function reserve(chars: number): void {
  if (chars > TEXT_CHARS_MAX) fail(`it builds a text of more than ${TEXT_CHARS_MAX} characters`);
}

/** Python's `str`. */
export function print(value: Value): string {
  if (value === undefined) return "";
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return printFloat(value);
  if (isList(value)) return `[${value.map(quote).join(", ")}]`;
  if (isDict(value)) return `{${[...value].map(([key, item]) => `${quote(key)}: ${quote(item)}`).join(", ")}}`;
  return String(value);
}

/** Python's `repr`. */
function quote(value: Value): string {
  if (typeof value !== "string") return print(value);
  const escaped = JSON.stringify(value).slice(1, -1).replaceAll('\\"', '"');
  return value.includes("'") && !value.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
}

export function equals(a: Value, b: Value): boolean {
  if (isNumeric(a) && isNumeric(b)) return a <= b && a >= b;
  if (isList(a) && isList(b)) return a.length === b.length && a.every((item, n) => equals(item, b[n]));
  if (isDict(a) && isDict(b)) return a.size === b.size && [...a].every(([key, item]) => equals(item, b.get(key)));
  return a === b;
}
