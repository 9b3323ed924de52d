import type { KnownDevice } from "../../../home/home.js";
import { KINDS_WITH, type Wish } from "../../wish.js";
import { lexiconOf } from "../../words/lexicon.js";
import { tokenize } from "../../words/tokens.js";
import type { Found, Grammar } from "./grammar.js";
import { isNumeric } from "./states.js";

/** Each unit as a multiple of its quantity's first, and where its zero lies in that. */
const UNITS: Record<string, [quantity: string, factor: number, zero?: number]> = {
  c: ["temperature", 1],
  f: ["temperature", 5 / 9, -160 / 9],
  w: ["power", 1],
  kw: ["power", 1000],
  wh: ["energy", 1],
  kwh: ["energy", 1000],
};

function wholeOf(words: readonly string[], code: string): number | undefined {
  const { entries } = lexiconOf(code);
  let sum: number | undefined;
  for (let from = 0, to = words.length; from < words.length; ) {
    const [sense] =
      entries.get(words.slice(from, to).join(" "))?.find(({ meaning }) => meaning[0]?.tag === "number")?.meaning ?? [];
    if (sense) {
      const value = Number(sense.value);
      if (sum !== undefined && value !== 100 && sum % 100 !== 0) return undefined;
      sum = value === 100 ? (sum ?? 1) * 100 : (sum ?? 0) + value;
      [from, to] = [to, words.length];
    } else if (--to === from) return undefined;
  }
  return sum;
}

/** "12", "1,500", "twenty one point five". It has no sign. */
export function numberOf(words: string, grammar: Grammar): number | undefined {
  if (grammar.first("grouped", words)) return Number(words.replace(/\D/g, ""));
  if (/^\d*[.,]?\d+$/.test(words)) return Number(words.replace(",", "."));
  const { whole = words, times = "1", rest, decimals, half } = grammar.first("compound", words) ?? {};
  const plain = (text: string): number =>
    /^\d+$/.test(text)
      ? Number(text)
      : (wholeOf(
          tokenize(text).map(({ word }) => word),
          grammar.code,
        ) ?? Number.NaN);
  const fraction = decimals ? Number(`0.${decimals.split(" ").map(plain).join("")}`) : half === undefined ? 0 : 0.5;
  const number = plain(whole || "1") * Number(times) + (rest ? (numberOf(rest, grammar) ?? Number.NaN) : 0) + fraction;
  return Number.isNaN(number) ? undefined : number;
}

interface Amount {
  number: number;
  /** In lower case, as devices write it, less the "°" and with `percent` for "%". `degrees` is either scale. */
  unit?: string;
}

export function amountOf(words: string, grammar: Grammar): Amount | undefined {
  for (const { number: said, minus, unit } of grammar.all("amount", words)) {
    const number = numberOf(said ?? "0", grammar);
    if (number !== undefined) return { number: minus === undefined ? number : -number, unit: unit?.toLowerCase() };
  }
  return undefined;
}

interface Reading {
  part?: "level" | "temperature" | "target";
  unit: string;
  quantity?: string;
  /** How likely it is to be what a bare number is about. */
  rank: number;
}

const RANKS: Record<string, number> = { temperature: 7, humidity: 4, battery: 2 };

function numberIn(device: KnownDevice, isTarget: boolean): Reading | undefined {
  const { kind, deviceClass = "", verbs } = device;
  const unit = (device.unit ?? "").replace("°", "").replace("%", "percent").toLowerCase();
  if (kind === "sensor") {
    const quantity = UNITS[unit]?.[0] ?? (device.unit === "°" ? "temperature" : deviceClass);
    return isNumeric(device) && !isTarget ? { unit, quantity, rank: RANKS[quantity] ?? 3 } : undefined;
  }
  if (kind === "climate" || kind === "weather")
    return {
      part: isTarget ? "target" : "temperature",
      unit,
      quantity: "temperature",
      rank: kind === "climate" ? 6 : 5,
    };
  return verbs.includes("set") ? { part: "level", unit: "percent", rank: 1 } : undefined;
}

/** The number that a device has, if it is of the sort that the words ask for. */
export function readingOf(
  device: KnownDevice,
  { unit: said }: Amount,
  found: Found,
  property: Wish["property"],
): Reading | undefined {
  const { kind } = device;
  const reading = numberIn(device, found.target !== undefined);
  if (!reading) return undefined;
  const isHeat = said === "degrees" || property === "temperature";
  const quantity = found.quantity ?? (isHeat ? "temperature" : UNITS[said ?? ""]?.[0]);
  // A sensor that gives no unit and no class could be measuring anything.
  const isBlank = kind === "sensor" && !reading.unit && !reading.quantity;
  if (quantity && reading.quantity !== quantity && !isBlank) return undefined;
  if (property && !isHeat && kind !== "sensor" && !KINDS_WITH[property].includes(kind)) return undefined;
  return !said || said === "degrees" || UNITS[said] || !reading.unit || reading.unit === said ? reading : undefined;
}

/** The amount in the reading's own unit. */
export function inUnitOf({ number, unit = "" }: Amount, reading: Reading): number {
  const [from, to] = [UNITS[unit], UNITS[reading.unit]];
  if (!from || !to || from === to) return number;
  return Math.round(((number * from[1] + (from[2] ?? 0) - (to[2] ?? 0)) / to[1]) * 100) / 100;
}
