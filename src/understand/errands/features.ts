/** What the two linear models see. Any change here needs `npm run train:errands`. */
import type { Piece } from "./pieces.js";

export const SENTENCE_BUCKETS = 2 ** 14;
export const SPAN_BUCKETS = 2 ** 17;
export const VECTOR_SIZE = 384;

const STEM_CHARS = 4;
const OPENERS = new Set(
  "please pls hey hi mote ok okay , can could would will you just kindly now so and um".split(" "),
);

/** FNV-1a. */
function bucketOf(feature: string, buckets: number): number {
  let hash = 0x811c9dc5;
  for (let n = 0; n < feature.length; n++) hash = Math.imul(hash ^ feature.charCodeAt(n), 0x01000193);
  return ((hash >>> 0) ^ (hash >>> 17)) & (buckets - 1);
}

/**
 * Words and their pairs; parts of words, which survive a slip of typing; and how the sentence opens, since what is to be
 * saved or found may hold any word.
 */
export function sentenceFeatures(pieces: readonly Piece[]): number[] {
  const keys = pieces.map(({ key }) => key).filter((key) => !/^[.?!]$/.test(key));
  const [first, second] = keys.slice(
    Math.max(
      0,
      keys.findIndex((key) => !OPENERS.has(key)),
    ),
  );
  const features = [
    "bias",
    `first ${first}`,
    `opening ${first} ${second}`,
    `last ${keys.at(-1)}`,
    ...keys.flatMap((key, n) => [key, `stem ${key.slice(0, STEM_CHARS)}`, `${keys[n - 1]} ${key}`]),
    ...keys.flatMap((key) =>
      /^[a-z]{5,}$/.test(key) ? [`letters ${[...key].sort().join("")}`, `ending ${key.slice(-STEM_CHARS)}`] : [],
    ),
    `numbers ${Math.min(3, keys.filter((key) => key === "<number>").length)}`,
  ];
  return [...new Set(features.map((feature) => bucketOf(feature, SENTENCE_BUCKETS)))];
}

/** A span's features are those of where it starts, of where it ends, of each piece in it, and of the whole. */
export interface SpanFeatures {
  absent: number[];
  starts: number[][];
  ends: number[][];
  insides: number[][];
  /** By the number of pieces, less one. Longer spans have the last. */
  lengths: number[][];
}

const LENGTHS = 6;

/** Each is learned for the tool's own slot, for all slots of that name, and for all slots. */
export function spanFeatures(pieces: readonly Piece[], tool: string, slot: string): SpanFeatures {
  const hashed = (...features: string[]): number[] =>
    features.flatMap((feature) =>
      [`${tool} ${slot}`, slot, ""].map((scope) => bucketOf(`${scope} ${feature}`, SPAN_BUCKETS)),
    );
  const at = (n: number): string => pieces[n]?.key ?? "<edge>";
  const capitals = (n: number): string => `${n > 1 && pieces[n - 1]?.isCapital} ${n > 0 && pieces[n]?.isCapital}`;
  return {
    absent: hashed("absent"),
    starts: pieces.map((_, n) =>
      hashed(
        `first ${at(n)}`,
        `after ${at(n - 1)}`,
        `after ${at(n - 2)} ${at(n - 1)}`,
        `soon after ${at(n - 2)}`,
        `opens ${at(n - 1)} ${at(n)}`,
        `starts ${capitals(n)}`,
      ),
    ),
    ends: pieces.map((_, n) =>
      hashed(
        `last ${at(n)}`,
        `before ${at(n + 1)}`,
        `before ${at(n + 1)} ${at(n + 2)}`,
        `soon before ${at(n + 2)}`,
        `closes ${at(n)} ${at(n + 1)}`,
        `ends ${capitals(n + 1)}`,
      ),
    ),
    insides: pieces.map((_, n) => hashed(`holds ${at(n)}`, "holds")),
    lengths: Array.from({ length: LENGTHS }, (_, n) => hashed(`length ${n}`)),
  };
}
