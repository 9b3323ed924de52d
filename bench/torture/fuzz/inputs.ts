/** Makes bad input out of good samples. Bytes are held as Latin-1 text, so that one set of edits serves both. */
import fc from "fast-check";
import { parseJson } from "../../../src/kernel/json.js";
import type { Dice } from "./dice.js";

/** One input at any size: the same fragment, repeated to about that many characters. */
export type Pump = (size: number) => string;

const INHERITED = ["__proto__", "constructor", "prototype", "toString", "valueOf", "length", "hasOwnProperty"];
const PIECES = [
  ..." \n\t\r\0.,;:!?-_*#%&/\\\"'`<>()[]{}=+~|@$01a中，é😀ﷺİ\u202e\u0301\ud83d\xff\x80\x7f",
  ...["-1", "1e999", "NaN", "9007199254740993", "\xff\xff\xff\xff", "\xff\xff\xff\x7f", "\0\0\0\0", "%zz", "$&", "$1"],
  ...INHERITED,
];
const NESTS = ["[ ]", '{"a": }', "( )", "<div> </div>", "<think> </think>", "{%if(1)%} {%endif%}", "-( )"];
const ODD_VALUES: unknown[] = [null, true, 0, -1, 1e308, 0.5, "", [], [[]], [null], {}, { toString: 1 }, ...INHERITED];
const HOLE = "@@hole@@";

const times = (fragment: string, size: number): string => fragment.repeat(Math.floor(size / (fragment.length || 1)));

type Holder = Record<string, unknown>;
const placesIn = (value: unknown): [Holder, string][] =>
  typeof value === "object" && value !== null
    ? Object.entries(value).flatMap(([key, inner]) => [[value, key] as [Holder, string], ...placesIn(inner)])
    : [];

export class Inputs {
  /** `ways` gives the pieces of text that nearly matches one of the parser's own regular expressions. */
  constructor(
    private readonly dice: Dice,
    private readonly samples: readonly string[],
    private readonly ways: () => string[],
  ) {}

  next(): string {
    const { dice } = this;
    if (dice.below(12) === 0) return dice.draw(fc.oneof(fc.string({ unit: "binary" }), fc.json()))[0] ?? "";
    let text = dice.pick(this.samples);
    for (let edits = 1 + dice.below(3); edits > 0; edits--) text = this.#editJson(text) ?? this.#editText(text);
    return text;
  }

  pump(): Pump {
    const sample = this.dice.pick(this.samples);
    const hole = this.#hole(sample);
    if (!hole) return this.#pumpText(sample);
    const { value, key, fill } = hole;
    if (typeof value === "string" && this.dice.below(4) > 0) {
      const inner = this.#pumpText(value);
      return (size) => fill(JSON.stringify(inner(size)));
    }
    const item = JSON.stringify(Array.isArray(value) ? (value[0] ?? 1) : value);
    const many = (size: number, make: (n: number) => string): string =>
      Array.from({ length: size / (make(1000).length + 1) }, (_, n) => make(n)).join();
    return this.dice.pick<Pump>([
      (size) => fill(`${times("[", size / 2)}${times("]", size / 2)}`),
      (size) => fill(`${`{"${key}":`.repeat(size / (key.length + 5))}1${"}".repeat(size / (key.length + 5))}`),
      (size) => fill(`[${many(size, (n) => item.replaceAll("001", String(n)))}]`),
      (size) => fill(`{${many(size, (n) => `"${key}${n}":${item}`)}}`),
      (size) => fill(`${JSON.stringify(value)},${many(size, (n) => `"${key}${n}":${item}`)}`),
    ]);
  }

  #pumpText(sample: string): Pump {
    const { dice } = this;
    const at = dice.pick([0, sample.length, dice.below(sample.length), dice.below(sample.length)]);
    const [head, tail] = [sample.slice(0, at), sample.slice(at)];
    const kind = dice.below(8);
    if (kind === 0) {
      const [open = "", close = ""] = dice.pick(NESTS).split(" ");
      const depth = (size: number): number => size / (open + close).length;
      return (size) => `${head}${open.repeat(depth(size))}1${close.repeat(depth(size))}${tail}`;
    }
    const way = kind < 4 ? this.ways() : [];
    const from = dice.below(2) * dice.below(way.length);
    const own = dice.pick([dice.pick(PIECES), " ", `${sample} `, `${sample}\n`, tail.slice(0, 1 + dice.below(12))]);
    const fragment = way.slice(from, from + 1 + dice.below(2) * dice.below(way.length)).join("") || own;
    const end = dice.pick(["", "x", "\n"]);
    return (size) => head + way.slice(0, from).join("") + times(fragment, size) + end + tail;
  }

  /** Cuts one value out of a JSON text, most of the time. */
  #hole(text: string): { value: unknown; key: string; fill(json: string): string } | undefined {
    const json = parseJson(text);
    const places = placesIn(json);
    if (places.length === 0 || this.dice.below(8) === 0) return undefined;
    const [holder, key] = this.dice.pick(places);
    const value = holder[key];
    holder[key] = HOLE;
    return { value, key, fill: (filling) => JSON.stringify(json).replace(`"${HOLE}"`, () => filling) };
  }

  #editJson(text: string): string | undefined {
    const { dice } = this;
    const hole = this.#hole(text);
    if (!hole) return undefined;
    const { value, key, fill } = hole;
    const odd = JSON.stringify(dice.pick(ODD_VALUES));
    const same = JSON.stringify(value);
    return dice.pick([
      () => fill(odd),
      () => fill(typeof value === "string" ? JSON.stringify(this.#editText(value)) : odd),
      () => fill(`${same},"${dice.pick(INHERITED)}":${dice.pick([odd, same, '{"polluted":1}'])}`),
      () => fill(same).replace(`"${key}":`, `"${dice.pick(INHERITED)}":`),
    ])();
  }

  #editText(text: string): string {
    const { dice } = this;
    const at = dice.below(text.length + 1);
    const [head, tail] = [text.slice(0, at), text.slice(at)];
    const other = dice.pick(this.samples);
    const piece = dice.pick(PIECES);
    return dice.pick([
      () => head,
      () => head + piece + tail,
      () => head + piece + tail.slice(piece.length),
      () => head + tail.slice(1 + dice.below(8)),
      () => head + other.slice(dice.below(other.length)),
      () => head + this.ways().join("") + tail,
      () => head.replace(/\w{0,40}$/, "") + dice.pick(INHERITED) + tail.replace(/^\w+/, ""),
    ])();
  }
}
