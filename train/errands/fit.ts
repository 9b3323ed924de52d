/** Fits the two linear models by stochastic gradient descent on their cross-entropy. */
import {
  SPAN_BUCKETS,
  type SpanFeatures,
  sentenceFeatures,
  spanFeatures,
} from "../../src/understand/errands/features.js";
import { inputsOf, logitsOf, ROWS, type Span, softmax, spansOf } from "../../src/understand/errands/linear.js";
import type { Label } from "../../src/understand/errands/model.js";
import { type Piece, piecesOf } from "../../src/understand/errands/pieces.js";
import type { Random } from "../random.js";
import type { Sentence } from "./corpus.js";

const SENTENCE_STEPS = 400_000;
const SENTENCE_RATE = 0.25;
const SPAN_STEPS = 150_000;
const SPAN_RATE = 0.03;
/** Users have words that the corpus lacks, so training goes without some. */
const DROPPED = 0.2;
const UNKNOWN = 0.08;

export interface Example extends Sentence {
  vector: number[];
}

export function fitSentences(examples: readonly Example[], labels: readonly Label[], random: Random): Float32Array {
  const weights = new Float32Array(ROWS * labels.length);
  const rows = examples.map(({ text, label, vector }) => ({
    vector,
    right: labels.indexOf(label),
    features: sentenceFeatures(piecesOf(text)),
  }));
  for (let step = 0; step < SENTENCE_STEPS; step++) {
    const { features, vector, right } = random.pick(rows);
    const hasVector = random.chance(0.5);
    const kept = features.filter(() => !random.chance(hasVector ? 2 * DROPPED : DROPPED));
    const inputs = inputsOf(kept, hasVector ? vector : []);
    const rate = SENTENCE_RATE * (1 - step / SENTENCE_STEPS) * (hasVector ? 0.3 : 1);
    for (const [n, share] of softmax(logitsOf(inputs, weights)).entries()) {
      const error = Number(n === right) - share;
      if (Math.abs(error) < 1e-3) continue;
      for (const [row, value] of inputs) add(weights, row * labels.length + n, rate * error * value);
    }
  }
  return weights;
}

export function fitSpans(sentences: readonly Sentence[], random: Random): Float32Array {
  const weights = new Float32Array(SPAN_BUCKETS);
  const slotted = sentences.filter(({ label }) => label.slots.length > 0);
  for (let step = 0; step < SPAN_STEPS; step++) {
    const { text, label, places } = random.pick(slotted);
    const slot = random.pick(label.slots);
    const pieces = piecesOf(text).map(
      (piece): Piece => (/^\w/.test(piece.key) && random.chance(UNKNOWN) ? { ...piece, key: `unknown${step}` } : piece),
    );
    const [start, end] = places.get(slot) ?? [0, 0];
    const [first, last] = [
      pieces.findIndex((piece) => piece.end > start),
      pieces.findLastIndex((piece) => piece.start < end),
    ];
    const features = spanFeatures(pieces, label.tool, slot);
    const spans = spansOf(features, weights);
    const shares = softmax(spans.map(({ score }) => score));
    const rate = SPAN_RATE * (1 - step / SPAN_STEPS);
    for (const [n, span] of spans.entries()) {
      const error = Number(span.first === first && span.last === last) - (shares[n] ?? 0);
      if (Math.abs(error) > 1e-3) for (const bucket of bucketsOf(span, features)) add(weights, bucket, rate * error);
    }
  }
  return weights;
}

function bucketsOf({ first, last }: Span, { absent, starts, ends, insides, lengths }: SpanFeatures): number[] {
  if (last < first) return absent;
  const length = lengths[Math.min(last - first, lengths.length - 1)];
  return [starts[first] ?? [], ends[last] ?? [], length ?? [], ...insides.slice(first, last + 1)].flat();
}

function add(weights: Float32Array, index: number, amount: number): void {
  weights[index] = (weights[index] ?? 0) + amount;
}
