import type { Entry, Lexicon } from "./lexicon.js";
import { has, type Sense } from "./tags.js";
import type { Token } from "./tokens.js";
import type { Devices, Vocabulary } from "./vocabulary.js";

/** The tokens from `from` up to `to`. */
export interface Span {
  from: number;
  to: number;
}

/** One way to take a span. */
export interface Piece extends Span, Entry {
  /** A device's whole `name` or a `term` of it, a `place`, a list's `item`, the `tail` of a verb, or `unknown`. */
  type: "word" | "name" | "term" | "place" | "item" | "tail" | "unknown";
  cost: number;
  devices?: Devices;
  rooms?: readonly string[];
  /** A term that is also an ordinary word, or a place by another word or by part of its name. */
  isWeak?: boolean;
  isMisheard?: boolean;
  /** A term that ends in a noun, and so says what the thing is. */
  isHeaded?: boolean;
}

/** Each piece costs about 1, so the reading with the longest phrases comes first. */
export const COSTS = {
  name: 0.8,
  /** Each half of a verb with a gap. */
  split: 0.9,
  place: 0.95,
  word: 1,
  term: 1.15,
  part: 1.25,
  weak: 1.7,
  /** Words of a name taken together, which must not beat the same words taken apart. */
  run: 2.3,
  strangeRoom: 2.7,
  unknown: 3.2,
  /** Added for each likelier meaning that a phrase has. */
  rank: 0.2,
  /** Added for a mishearing. */
  misheard: 1.5,
  /** Added for each word of an item, so that it takes none that the rest of the sentence can use. */
  itemWord: 2,
};

export const SPAN_TOKENS_MAX = 18;

export const means = ({ meaning }: Entry, ...tags: Sense["tag"][]): boolean => has(meaning, ...tags);

/** It orders, and could not also describe ("off") or name ("vacuum"). */
export const isVerb = (entry: Entry): boolean => means(entry, "verb", "do") && !means(entry, "bare", "noun");

/** Every way in which a sentence's words can be taken, in one language and one home. */
export class Lattice {
  readonly all: Piece[] = [];
  readonly #starting: Piece[][];

  constructor(
    readonly text: string,
    readonly tokens: readonly Token[],
    readonly lexicon: Lexicon,
    readonly vocabulary: Vocabulary,
  ) {
    this.#starting = tokens.map(() => []);
  }

  put(parts: Omit<Piece, "meaning"> & Partial<Entry>): void {
    const piece = { meaning: [], ...parts };
    this.all.push(piece);
    this.#starting[piece.from]?.push(piece);
  }

  startingAt(at: number): readonly Piece[] {
    return this.#starting[at] ?? [];
  }

  inside({ from, to }: Span): Piece[] {
    return this.#starting.slice(from, to).flatMap((pieces) => pieces.filter((piece) => piece.to <= to));
  }

  /** Its words with no spaces, as the vocabulary files them. */
  keyOf({ from, to }: Span): string {
    return this.tokens.slice(from, to).reduce((key, { word }) => key + word, "");
  }

  /** As the user wrote it. */
  textOf({ from, to }: Span): string {
    return this.text.slice(this.tokens[from]?.from, this.tokens[to - 1]?.to);
  }

  /** It holds a word that must never be read as part of something else: the "not" of "Do not disturb". */
  isGuarded(span: Span): boolean {
    return this.inside(span).some((piece) => means(piece, "not", "if", "except"));
  }
}
