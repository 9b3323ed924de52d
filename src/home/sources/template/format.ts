import { fixed } from "./numbers.js";
import { asInteger, asNumber, fail, print, reserve, type Value } from "./value.js";

/** The part that `%05.1f` and `{:05.1f}` share. */
const SPEC = /^(\+?)(0?)(\d{0,2})(?:\.(\d))?([dfisxX]?)$/;

function formatOne(spec: string, value: Value): string {
  const [, plus = "", zero, width, digits, type] = SPEC.exec(spec) ?? fail(`the format "${spec}" is not supported`);
  if (type === "s" || type === "") {
    return spec.length <= type.length ? print(value) : fail(`the format "${spec}" is not supported`);
  }
  let text: string;
  if (type === "f") text = fixed(asNumber(value), Number(digits ?? 6));
  else if (type === "x") text = asInteger(value).toString(16);
  else if (type === "X") text = asInteger(value).toString(16).toUpperCase();
  else text = typeof value === "bigint" ? String(value) : fixed(Math.trunc(asNumber(value)) + 0, 0);
  const [sign, size] = text.startsWith("-") ? ["-", text.slice(1)] : [plus, text];
  return zero ? sign + size.padStart(Number(width) - sign.length, "0") : (sign + size).padStart(Number(width));
}

/** Replaces each match of `field`, and stops before the result grows too long. */
function fill(pattern: string, field: RegExp, replace: (match: string, ...groups: string[]) => string): string {
  let chars = 0;
  return pattern.replace(field, (match, ...groups) => {
    const text = replace(match, ...groups);
    chars += text.length;
    reserve(chars);
    return text;
  });
}

function argument(values: readonly Value[], index: number): Value {
  return index < values.length ? values[index] : fail("a format has too few values");
}

/** Python's `pattern % values`. */
export function formatPercent(pattern: string, values: readonly Value[]): string {
  let next = 0;
  const text = fill(pattern, /%([\d.+]{0,8}.?)/gs, (_, spec = "") =>
    spec === "%" ? "%" : formatOne(spec, argument(values, next++)),
  );
  return next === values.length ? text : fail("a format has too many values");
}

/** Python's `pattern.format(...values)`. */
export function formatBraces(pattern: string, values: readonly Value[]): string {
  let next = 0;
  return fill(pattern, /\{\{|\}\}|\{(\d?)(?::([^{}]{0,8}))?\}|[{}]/g, (match, index, spec = "") => {
    if (match.length === 1) fail("a format has a field that is not supported");
    if (match === "{{" || match === "}}") return match.slice(1);
    return formatOne(spec, argument(values, index ? Number(index) : next++));
  });
}
