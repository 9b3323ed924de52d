import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { MoteError } from "../errors.js";
import { isFilter, isTopic } from "../net/topics.js";
import { packagePath } from "../paths.js";
import { clip, listOf, nearest } from "../text.js";
import { check } from "../zod.js";
import { closestZone, isZone } from "../zone.js";
import type { Config } from "./symbols.gen.js";

export const valueSchema = z.union([z.boolean(), z.number(), z.string(), z.array(z.string())]);
export type Value = boolean | number | string | readonly string[];
export type SymbolName = keyof Config;

export const declarationSchema = z.strictObject({
  menu: z.string(),
  type: z.enum(["bool", "int", "decimal", "string", "choice", "list"]),
  default: valueSchema,
  range: z.optional(z.tuple([z.int(), z.int()])),
  /** All that a choice can be, or the words that a URL can be as well. */
  choices: z.optional(z.array(z.string())),
  format: z.optional(z.enum(["url", "topic", "filter", "prices", "zone"])),
  schemes: z.optional(z.array(z.string())),
  dependsOn: z.optional(z.string()),
  /** It exists this many times: A_URL, then A2_URL and so on. Each depends on the symbol with its own number. */
  instances: z.optional(z.int()),
  secret: z.optional(z.boolean()),
  apply: z.enum(["live", "restart"]),
  help: z.string(),
});
export type Declaration = z.infer<typeof declarationSchema>;

const kconfig = check(
  z.object({ symbols: z.record(z.string(), declarationSchema) }),
  JSON.parse(readFileSync(packagePath("Kconfig.json"), "utf8")),
  "setting",
  "Kconfig.json",
);

export function numbered(name: string, number: number): string {
  return name.replace(/_[A-Z]+$/, `${number}$&`);
}

/** The symbols as they are written, without their numbered instances. */
export const DECLARED = Object.entries(kconfig.symbols);

const instances = DECLARED.flatMap(([name, { instances: count = 1, dependsOn, ...symbol }]) =>
  Array.from({ length: count - 1 }, (_, n) => n + 2).map((number) => ({
    number,
    entry: [numbered(name, number), { ...symbol, dependsOn: dependsOn && numbered(dependsOn, number) }] as const,
  })),
).sort((a, b) => a.number - b.number);

/** `Config` is generated from the same file, and a test keeps the two in step. */
export const SYMBOLS = Object.fromEntries([...DECLARED, ...instances.map(({ entry }) => entry)]) as Record<
  SymbolName,
  Declaration
>;
export const SYMBOL_NAMES = Object.keys(SYMBOLS) as SymbolName[];

/** People write `ws-port` and `MOTE_WS_PORT` for `WS_PORT`. */
export function canonicalName(raw: string): string {
  return raw
    .trim()
    .toUpperCase()
    .replaceAll("-", "_")
    .replace(/^MOTE_/, "");
}

export function symbolNamed(raw: string, source: string): SymbolName {
  const name = canonicalName(raw);
  const found = SYMBOL_NAMES.find((symbol) => symbol === name);
  if (found) return found;
  const [closest] = nearest(name, SYMBOL_NAMES);
  throw new MoteError("setting", `${source}: unknown symbol ${clip(raw, 64)}; the closest is ${closest}.`);
}

/** Whether the feature that a symbol belongs to is switched on. */
export function isActive(name: SymbolName, config: Config): boolean {
  const { dependsOn } = SYMBOLS[name];
  return !dependsOn || ![false, "", "none"].includes(config[symbolNamed(dependsOn, "Kconfig.json")] as string);
}

/** A reader returns the value, or throws the end of a sentence that says what was expected. */
class Expected extends Error {}

const BOOLEANS: Record<string, boolean> = {
  ...{ true: true, yes: true, y: true, on: true, 1: true },
  ...{ false: false, no: false, n: false, off: false, 0: false },
};

function readInt(text: string, [low, high]: [number, number] = [0, Number.MAX_SAFE_INTEGER]): number {
  const value = /^[+-]?\d+$/.test(text) ? Number(text) : Number.NaN;
  if (value >= low && value <= high) return value;
  const closest = Math.min(high, Math.max(low, Math.round(Number.parseFloat(text))));
  throw new Expected(
    `a whole number from ${low} to ${high}${Number.isNaN(closest) ? "" : `; the closest is ${closest}`}`,
  );
}

const DECIMAL = /^(\d{1,9}(\.\d{1,12})?|\.\d{1,12})$/;

function readDecimal(text: string): number {
  // A small number that has been through JSON comes back with an exponent.
  if (DECIMAL.test(text.replace(/e-\d+$/, ""))) return Number(text);
  throw new Expected("a number that is not negative, such as 0.5");
}

function isPrices(text: string): boolean {
  const prices = text.split("/");
  return [2, 3].includes(prices.length) && prices.every((price) => DECIMAL.test(price.trim()));
}

function readChoice(text: string, choices: string[]): string {
  if (choices.includes(text.toLowerCase())) return text.toLowerCase();
  throw new Expected(`${listOf(choices, "or")}; the closest is ${nearest(text, choices)[0]}`);
}

function readText(text: string, { format, schemes = [], choices = [], default: standard }: Declaration): string {
  if (choices.includes(text.toLowerCase())) return text.toLowerCase();
  if (text === "" && standard === "") return text;
  if (format === "topic" && !isTopic(text)) throw new Expected("an MQTT topic with no + or #");
  if (format === "filter" && !isFilter(text)) throw new Expected("an MQTT topic filter, such as home/+/set or home/#");
  if (format === "prices" && !isPrices(text)) throw new Expected("INPUT/OUTPUT or INPUT/CACHED/OUTPUT, such as 0.5/2");
  if (format === "zone" && !isZone(text)) throw new Expected(`a time zone; the closest is ${closestZone(text)}`);
  const url = format === "url" && URL.canParse(text) ? new URL(text) : undefined;
  if (format === "url" && !(url?.host && schemes.includes(url.protocol.slice(0, -1)))) {
    throw new Expected(listOf([...schemes.map((scheme) => `${scheme}://HOST`), ...choices], "or"));
  }
  if (text === "" || /\p{Cc}/u.test(text)) throw new Expected("one line of text");
  return text;
}

function read(raw: unknown, symbol: Declaration): Value {
  const parsed = valueSchema.safeParse(raw);
  if (!parsed.success || (Array.isArray(raw) && symbol.type !== "list")) {
    throw new Expected(symbol.type === "list" ? "a list of strings" : `a single ${symbol.type} value`);
  }
  const text = String(parsed.data).trim();
  switch (symbol.type) {
    case "bool":
      return Object.hasOwn(BOOLEANS, text.toLowerCase())
        ? BOOLEANS[text.toLowerCase()] === true
        : readChoice(text, ["true", "false"]);
    case "int":
      return readInt(text, symbol.range);
    case "decimal":
      return readDecimal(text);
    case "choice":
      return readChoice(text, symbol.choices ?? []);
    case "string":
      return readText(text, symbol);
    case "list":
      return (Array.isArray(parsed.data) ? parsed.data : text.split(","))
        .map((item) => item.trim())
        .filter(Boolean)
        .map((item) => readText(item, symbol));
  }
}

/** Turns what a file, variable or flag says into the symbol's value, or throws an error that names all three. */
export function parseValue(name: SymbolName, raw: unknown, source: string): Value {
  const symbol = SYMBOLS[name];
  try {
    return read(raw, symbol);
  } catch (error) {
    if (!(error instanceof Expected)) throw error;
    // A URL that does not parse may hold a password where no pattern would find it.
    const hidden = symbol.secret || (symbol.format === "url" && /[@?]/.test(JSON.stringify(raw)));
    const shown = hidden ? "this value" : clip(JSON.stringify(raw), 80);
    throw new MoteError("setting", `${source}: ${name} cannot be ${shown}. Expected ${error.message}.`);
  }
}
