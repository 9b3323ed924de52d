/** The arithmetic of the two models, which training shares. */
import { SENTENCE_BUCKETS, type SpanFeatures, VECTOR_SIZE } from "./features.js";

/** A row of weights for each bucket and each part of the vector, with a column for each label. */
export const ROWS = SENTENCE_BUCKETS + VECTOR_SIZE;

/** Gives a vector of length 1 as much say as a sentence's words. */
const VECTOR_GAIN = 6;

type Weights = ArrayLike<number>;

/** Rows and how strongly each is present. */
export function inputsOf(features: readonly number[], vector: readonly number[] = []): [row: number, value: number][] {
  const each = 3 / Math.sqrt(features.length + 8);
  return [
    ...features.map((row): [number, number] => [row, each]),
    ...vector.map((value, n): [number, number] => [SENTENCE_BUCKETS + n, value * VECTOR_GAIN]),
  ];
}

export function softmax(logits: readonly number[]): number[] {
  const most = logits.reduce((a, b) => Math.max(a, b));
  const powers = logits.map((logit) => Math.exp(logit - most));
  const total = powers.reduce((a, b) => a + b);
  return powers.map((power) => power / total);
}

export function logitsOf(inputs: readonly [number, number][], weights: Weights): number[] {
  const labels = weights.length / ROWS;
  const logits = new Array<number>(labels).fill(0);
  for (const [row, value] of inputs) {
    for (let n = 0; n < labels; n++) logits[n] = (logits[n] ?? 0) + value * (weights[row * labels + n] ?? 0);
  }
  return logits;
}

/** The pieces from `first` to `last`. With none, `last` is before `first`. */
export interface Span {
  first: number;
  last: number;
  score: number;
}

/** Every span, after the one that stands for a slot's absence. */
export function spansOf({ absent, starts, ends, insides, lengths }: SpanFeatures, weights: Weights): Span[] {
  const sum = (features: number[]): number => features.reduce((total, bucket) => total + (weights[bucket] ?? 0), 0);
  const [opening = [], closing = [], holding = [], lasting = []] = [starts, ends, insides, lengths].map((all) =>
    all.map(sum),
  );
  const spans = [{ first: 0, last: -1, score: sum(absent) }];
  for (const [first, start] of opening.entries()) {
    for (let last = first, held = 0; last < opening.length; last++) {
      held += holding[last] ?? 0;
      const length = lasting[Math.min(last - first, lasting.length - 1)] ?? 0;
      spans.push({ first, last, score: start + held + (closing[last] ?? 0) + length });
    }
  }
  return spans;
}
