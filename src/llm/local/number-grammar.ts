/** Scaled by the decimal places, this is still an exact integer. */
const MAGNITUDE_MAX = 10 ** 12 - 1;
const PLACES_MAX = 3;

interface Bounds {
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
}

/** Rows of digit classes that together match `low` to `high`, which have the same number of digits. */
function digitRows(low: string, high: string): string[][] {
  if (low === "") return [[]];
  const [first, last] = [Number(low[0]), Number(high[0])];
  const [zeros, nines] = ["0".repeat(low.length - 1), "9".repeat(low.length - 1)];
  const under = (from: number, to: number, restLow: string, restHigh: string): string[][] =>
    from > to ? [] : digitRows(restLow, restHigh).map((row) => [`[${from}-${to}]`, ...row]);
  if (first === last) return under(first, last, low.slice(1), high.slice(1));
  const [cutLow, cutHigh] = [low.slice(1) !== zeros, high.slice(1) !== nines];
  return [
    ...(cutLow ? under(first, first, low.slice(1), nines) : []),
    ...under(first + Number(cutLow), last - Number(cutHigh), zeros, nines),
    ...(cutHigh ? under(last, last, zeros, high.slice(1)) : []),
  ];
}

/** The integers from `low` to `high`, neither negative, written with a point before the last `places` digits. */
function unsigned(low: number, high: number, places: number): string[] {
  const pad = (value: number): string => String(value).padStart(places + 1, "0");
  const rows: string[][] = [];
  for (let from = low; from <= high; from = 10 ** pad(from).length) {
    rows.push(...digitRows(pad(from), pad(Math.min(high, 10 ** pad(from).length - 1))));
  }
  return rows.map((row) => (places > 0 ? row.toSpliced(-places, 0, '"."') : row).join(" "));
}

/** GBNF alternatives that match only numbers within the bounds. There are none if no such number is short enough. */
export function numberChoices(bounds: Bounds, integer: boolean): string[] {
  const { minimum = -MAGNITUDE_MAX, maximum = MAGNITUDE_MAX } = bounds;
  const { exclusiveMinimum = Number.NEGATIVE_INFINITY, exclusiveMaximum = Number.POSITIVE_INFINITY } = bounds;
  return Array.from({ length: integer ? 1 : PLACES_MAX + 1 }, (_, places) => {
    const scale = 10 ** places;
    let low = Math.round(Math.max(minimum, exclusiveMinimum, -MAGNITUDE_MAX) * scale);
    let high = Math.round(Math.min(maximum, exclusiveMaximum, MAGNITUDE_MAX) * scale);
    if (low / scale < minimum || low / scale <= exclusiveMinimum) low++;
    if (high / scale > maximum || high / scale >= exclusiveMaximum) high--;
    const negative = unsigned(Math.max(1, -high), -low, places).map((row) => `"-" ${row}`);
    return [...unsigned(Math.max(0, low), high, places), ...negative];
  }).flat();
}
