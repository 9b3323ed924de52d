import { formatBraces, formatPercent } from "./format.js";
import { readJson, writeJson } from "./json.js";
import { readFloat, readInteger, roundHalfEven } from "./numbers.js";
import { add, isIn, isLess, lookUp, modulo, multiply, subtract } from "./operators.js";
import {
  asInteger,
  asNumber,
  asText,
  type Dict,
  equals,
  fail,
  isDict,
  isList,
  isNumeric,
  isTruthy,
  itemsOf,
  mismatch,
  print,
  reserve,
  UndefinedError,
  type Value,
} from "./value.js";

type Run = (subject: Value, ...rest: Value[]) => Value;

export interface Builtin {
  /** The names of the arguments after the subject, or "any" for any number without names. */
  parameters: readonly string[] | "any";
  run: Run;
}

/** Builds a table from keys such as `"round(precision, method)"` and `"format(...)"`. */
function table(entries: Record<string, Run>): ReadonlyMap<string, Builtin> {
  return new Map(
    Object.entries(entries).map(([signature, run]) => {
      const [name = "", ...parameters] = signature.match(/\w+/g) ?? [];
      return [name, { parameters: signature.includes("...") ? "any" : parameters, run }];
    }),
  );
}

function defined(value: Value): Value {
  if (value === undefined) throw new UndefinedError();
  return value;
}

/** Home Assistant's conversions fail on bad input unless they are given a default. */
function orDefault(result: Value, fallback: Value): Value {
  return result ?? (fallback === undefined ? fail("a value cannot be converted, and there is no default") : fallback);
}

function toFloat(value: Value): number | undefined {
  if (typeof value === "string") return readFloat(value);
  return isNumeric(defined(value)) ? Number(value) : undefined;
}

function toInteger(value: Value, base = 10): bigint | undefined {
  const exact = typeof value === "string" ? readInteger(value, base) : value;
  if (typeof exact === "bigint") return exact;
  const float = toFloat(value) ?? Number.NaN;
  return Number.isFinite(float) ? BigInt(Math.trunc(float)) : undefined;
}

function toBoolean(value: Value): boolean | undefined {
  if (isNumeric(value)) return Number(value) !== 0;
  const word = print(value).trim();
  if (/^(1|true|yes|on|enable)$/i.test(word)) return true;
  return /^(0|false|no|off|disable)$/i.test(word) ? false : undefined;
}

const isNumber = (value: Value): boolean => Number.isFinite(toFloat(value));

/** A filter over `float(subject)` and one operand. */
function onFloat(operate: (a: Value, b: Value) => Value): Run {
  return (value, operand, fallback) => {
    const float = toFloat(value);
    return orDefault(float === undefined ? float : operate(float, operand), fallback);
  };
}

const round: Run = (value, precision = 0n, method = "common", fallback) => {
  let float = toFloat(value);
  if (float === undefined) return orDefault(float, fallback);
  const digits = Number(asInteger(precision));
  if (method === "ceil" || method === "floor") float = Math[method](float * 10 ** digits) / 10 ** digits + 0;
  else float = method === "half" ? roundHalfEven(float * 2) / 2 + 0 : roundHalfEven(float, digits);
  return orDefault(digits === 0 ? toInteger(float) : float, fallback);
};

const defaultTo: Run = (value, fallback = "", ifFalse) =>
  value === undefined || (isTruthy(ifFalse) && !isTruthy(value)) ? fallback : value;

const truncate: Run = (value, length = 255n, killWords, end = "...", leeway = 5n) => {
  const chars = itemsOf(value);
  if (chars.length <= asNumber(length) + asNumber(leeway)) return value;
  const head = [...asText(value)].slice(0, asNumber(length) - asText(end).length).join("");
  return (isTruthy(killWords) || !head.includes(" ") ? head : head.slice(0, head.lastIndexOf(" "))) + asText(end);
};

function join(items: readonly string[], separator: string): string {
  reserve(items.length * separator.length);
  return items.join(separator);
}

/** The pieces of `text` between the first `cuts` separators, or between all when that is negative. */
function cut(text: string, separator: string, cuts: Value = -1n): string[] {
  const pieces = separator === "" ? ["", ...text, ""] : text.split(separator);
  const count = Number(asInteger(cuts));
  return count < 0 || count >= pieces.length
    ? pieces
    : [...pieces.slice(0, count), pieces.slice(count).join(separator)];
}

const split: Run = (value, separator = null, cuts = -1n) => {
  if (separator !== null) return cut(asText(value), asText(separator) || fail("a separator is empty"), cuts);
  return cut((asText(value).match(/\S+/g) ?? []).join(" "), " ", cuts).filter(Boolean);
};

function strip(text: string, chars: Value = null, sides = "both"): string {
  const unwanted = new Set(chars === null ? " \t\n\r\f\v\u00a0" : asText(chars));
  let [start, end] = [0, text.length];
  while (sides !== "right" && start < end && unwanted.has(text.charAt(start))) start++;
  while (sides !== "left" && start < end && unwanted.has(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1).toLowerCase();
const asDict = (value: Value): Dict => (isDict(value) ? value : mismatch(value, "a dict"));
const anyOf = (value: Value): string[] => (isList(value) ? value : [value]).map(asText);

/** `min` and `max`, of one list or of several values. */
function extreme(wins: (a: Value, b: Value) => boolean): Run {
  return (first, ...rest) => {
    const items = rest.length > 0 ? [first, ...rest] : itemsOf(first);
    return items.reduce((best, item) => (wins(item, best) ? item : best), items[0]);
  };
}

/** Home Assistant offers these both as filters and as functions. */
const SHARED: Record<string, Run> = {
  "float(default)": (value, fallback) => orDefault(toFloat(value), fallback),
  "int(default, base)": (value, fallback, base = 10n) => orDefault(toInteger(value, Number(asInteger(base))), fallback),
  "bool(default)": (value, fallback) => orDefault(toBoolean(value), fallback),
  is_number: isNumber,
  "iif(if_true, if_false, if_none)": (value, ifTrue = true, ifFalse = false, ifNone) => {
    if (value === null && ifNone !== undefined) return ifNone;
    return isTruthy(value) ? ifTrue : ifFalse;
  },
  "min(...)": extreme(isLess),
  "max(...)": extreme((a, b) => isLess(b, a)),
  "bitwise_and(other)": (a, b) => asInteger(a) & asInteger(b),
  "bitwise_or(other)": (a, b) => asInteger(a) | asInteger(b),
};

export const FUNCTIONS = table(SHARED);

export const FILTERS = table({
  ...SHARED,
  "default(default_value, boolean)": defaultTo,
  "d(default_value, boolean)": defaultTo,
  is_defined: defined,
  "round(precision, method, default)": round,
  "multiply(amount, default)": onFloat(multiply),
  "add(amount, default)": onFloat(add),
  abs: (value) => (isLess(value, 0n) ? subtract(0n, value) : add(0n, value)),
  string: print,
  lower: (value) => print(value).toLowerCase(),
  upper: (value) => print(value).toUpperCase(),
  capitalize: (value) => capitalize(print(value)),
  title: (value) => print(value).replace(/[^-\s({[<]+/g, capitalize),
  "trim(chars)": (value, chars) => strip(print(value), chars),
  "replace(old, new, count)": (value, old, fresh, count) => join(cut(print(value), print(old), count), print(fresh)),
  "truncate(length, killwords, end, leeway)": truncate,
  "format(...)": (pattern, ...values) => formatPercent(print(pattern), values),
  "join(d)": (items, separator) => join(itemsOf(items).map(print), print(separator)),
  length: (value) => BigInt(itemsOf(value).length),
  count: (value) => BigInt(itemsOf(value).length),
  first: (items) => itemsOf(items)[0],
  last: (items) => itemsOf(items).at(-1),
  list: itemsOf,
  sum: (items) => itemsOf(items).reduce(add, 0n),
  tojson: (value) => writeJson(value, "jinja"),
  to_json: (value) => writeJson(value, "compact"),
  "from_json(default)": (value, fallback) => {
    const parsed = typeof value === "string" ? readJson(value) : undefined;
    return parsed === null ? parsed : orDefault(parsed, fallback);
  },
});

export const TESTS = table({
  defined: (value) => value !== undefined,
  undefined: (value) => value === undefined,
  none: (value) => value === null,
  true: (value) => value === true,
  false: (value) => value === false,
  boolean: (value) => typeof value === "boolean",
  integer: (value) => typeof value === "bigint",
  float: (value) => typeof value === "number",
  number: isNumeric,
  is_number: isNumber,
  string: (value) => typeof value === "string",
  mapping: isDict,
  list: isList,
  iterable: (value) => value !== null && !isNumeric(value),
  odd: (value) => equals(modulo(value, 2n), 1n),
  even: (value) => equals(modulo(value, 2n), 0n),
  "divisibleby(num)": (value, by) => equals(modulo(value, by), 0n),
  "eq(other)": equals,
  "ne(other)": (a, b) => !equals(a, b),
  "in(seq)": isIn,
});

export const METHODS = table({
  lower: (text) => asText(text).toLowerCase(),
  upper: (text) => asText(text).toUpperCase(),
  capitalize: (text) => capitalize(asText(text)),
  title: (text) => asText(text).replace(/\p{L}+/gu, capitalize),
  "strip(chars)": (text, chars) => strip(asText(text), chars),
  "lstrip(chars)": (text, chars) => strip(asText(text), chars, "left"),
  "rstrip(chars)": (text, chars) => strip(asText(text), chars, "right"),
  "split(sep, maxsplit)": split,
  "replace(old, new, count)": (text, old, fresh, count) => join(cut(asText(text), asText(old), count), asText(fresh)),
  "startswith(prefix)": (text, starts) => anyOf(starts).some((start) => asText(text).startsWith(start)),
  "endswith(suffix)": (text, ends) => anyOf(ends).some((end) => asText(text).endsWith(end)),
  "find(sub)": (text, part) => BigInt(asText(text).indexOf(asText(part))),
  isdigit: (text) => /^\d+$/.test(asText(text)),
  "join(items)": (separator, items) => join(itemsOf(items).map(asText), asText(separator)),
  "format(...)": (pattern, ...values) => formatBraces(asText(pattern), values),
  "get(key, default)": (dict, key, fallback = null) => defaultTo(lookUp(asDict(dict), key), fallback),
  keys: (dict) => [...asDict(dict).keys()],
  values: (dict) => [...asDict(dict).values()],
});
