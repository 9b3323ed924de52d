import { formatPercent } from "./format.js";
import {
  asInteger,
  asNumber,
  asText,
  equals,
  fail,
  isDict,
  isList,
  isNumeric,
  itemsOf,
  mismatch,
  print,
  reserve,
  UndefinedError,
  type Value,
} from "./value.js";

export type Operator = (a: Value, b: Value) => Value;

const INTEGER_MAX = 2n ** 256n;

/** Two ints give an int, and anything else a float. */
function arithmetic(ints: (a: bigint, b: bigint) => Value, floats: (a: number, b: number) => number): Operator {
  return (a, b) => {
    if (typeof a === "number" || typeof b === "number") return floats(asNumber(a), asNumber(b));
    const result = ints(asInteger(a), asInteger(b));
    return typeof result === "bigint" && (result > INTEGER_MAX || result < -INTEGER_MAX)
      ? fail("it computes too large a number")
      : result;
  };
}

function divisor<T extends bigint | number>(value: T): T {
  return Number(value) === 0 ? fail("it divides by zero") : value;
}

/** Python's remainder takes the sign of the divisor. */
const intRemainder = (a: bigint, b: bigint): bigint => ((a % divisor(b)) + b) % b;
const floatRemainder = (a: number, b: number): number => {
  const rest = a % divisor(b);
  return rest !== 0 && rest < 0 !== b < 0 ? rest + b : rest || Math.sign(b) * Math.abs(rest);
};

const sum = arithmetic(
  (a, b) => a + b,
  (a, b) => a + b,
);
const product = arithmetic(
  (a, b) => a * b,
  (a, b) => a * b,
);
const remainder = arithmetic(intRemainder, floatRemainder);

export const subtract = arithmetic(
  (a, b) => a - b,
  (a, b) => a - b,
);
export const floorDivide = arithmetic(
  (a, b) => (a - intRemainder(a, b)) / b,
  (a, b) => Math.round((a - floatRemainder(a, b)) / b),
);
export const power = arithmetic(
  (a, b) => (b < 0n || b > 256n ? Number(a) ** Number(b) : a ** b),
  (a, b) => a ** b,
);

export const negate = (value: Value): Value => product(-1n, value);
export const divide: Operator = (a, b) => asNumber(a) / divisor(asNumber(b));
export const concatenate: Operator = (a, b) => print(a) + print(b);

export const add: Operator = (a, b) => {
  if (typeof a === "string") return a + asText(b);
  return isList(a) && isList(b) ? [...a, ...b] : sum(a, b);
};

export const multiply: Operator = (a, b) => {
  if (typeof a !== "string") return typeof b === "string" ? multiply(b, a) : product(a, b);
  const times = Math.max(0, Number(asInteger(b)));
  reserve(Math.max(1, a.length) * times);
  return a.repeat(times);
};

export const modulo: Operator = (a, b) =>
  typeof a === "string" ? formatPercent(a, isList(b) ? b : [b]) : remainder(a, b);

export function isLess(a: Value, b: Value): boolean {
  if (typeof a === "string") return a < asText(b);
  if (!isNumeric(a)) return mismatch(a, "a number");
  return isNumeric(b) ? a < b : mismatch(b, "a number");
}

export function isIn(item: Value, whole: Value): boolean {
  if (typeof whole === "string") return whole.includes(asText(item));
  return itemsOf(whole).some((other) => equals(item, other));
}

/** `whole[key]` and `whole.key`. What is not there is undefined, but looking inside that is an error. */
export function lookUp(whole: Value, key: Value): Value {
  if (whole === undefined) throw new UndefinedError();
  // In Python 1, 1.0 and True are one key.
  if (isDict(whole)) return whole.get(isNumeric(key) ? [...whole.keys()].find((own) => equals(own, key)) : key);
  const isIndex = typeof key === "bigint" || typeof key === "boolean";
  return isIndex && (isList(whole) || typeof whole === "string") ? itemsOf(whole).at(Number(key)) : undefined;
}

/** `whole[start:stop:step]`, where a bound that is left out is null. */
export function slice(whole: Value, ...bounds: Value[]): Value {
  if (!isList(whole) && typeof whole !== "string") return mismatch(whole, "text or a list");
  const [start, stop, step = 1] = bounds.map((bound) => (bound === null ? undefined : Number(asInteger(bound))));
  const all = itemsOf(whole);
  const mirror = (bound: number | undefined): number | undefined => (bound === undefined ? bound : -bound - 1);
  const range = step > 0 ? all.slice(start, stop) : all.toReversed().slice(mirror(start), mirror(stop));
  const items = range.filter((_, n) => n % divisor(step) === 0);
  return typeof whole === "string" ? items.join("") : items;
}
