import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { packagePath } from "../../kernel/paths.js";
import { check } from "../../kernel/zod.js";
import { SPAN_BUCKETS, sentenceFeatures, spanFeatures } from "./features.js";
import { inputsOf, logitsOf, type Span, softmax, spansOf } from "./linear.js";
import { type Piece, piecesOf } from "./pieces.js";

/** In logits. */
const NEEDED_LEAD = 2;

const labelSchema = z.object({
  /** Or, in brackets, what the request is instead. */
  tool: z.string(),
  /** Arguments that the wording implies. */
  given: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  /** Arguments that are copied out of the words. */
  slots: z.array(z.string()),
});
const manifestSchema = z.object({ labels: z.array(labelSchema), sentenceScale: z.number(), spanScale: z.number() });

export type Label = z.infer<typeof labelSchema>;
export type Manifest = z.infer<typeof manifestSchema>;

export interface Guess {
  label: Label;
  /** Of the tool, under whichever label. */
  probability: number;
}

/** Two linear models in one byte a weight: which tool a sentence asks for, and which of its words fill each argument. */
export class ErrandModel {
  readonly #spanWeights: Int8Array;
  readonly #sentenceWeights: Int8Array;

  constructor(
    private readonly manifest: Manifest,
    weights: Int8Array,
  ) {
    this.#spanWeights = weights.subarray(0, SPAN_BUCKETS);
    this.#sentenceWeights = weights.subarray(SPAN_BUCKETS);
  }

  static load(): ErrandModel {
    const [json, weights] = ["labels.json", "weights.bin"].map((name) =>
      readFileSync(packagePath("models/errands", name)),
    ) as [Buffer, Buffer];
    const manifest = check(manifestSchema, JSON.parse(json.toString()), "internal", "models/errands/labels.json");
    return new ErrandModel(manifest, new Int8Array(weights.buffer, weights.byteOffset, weights.length));
  }

  knows(tool: string): boolean {
    return this.manifest.labels.some((label) => label.tool === tool);
  }

  /** It was trained with and without the encoder's vector, so it works on a board that has no room for that. */
  guess(text: string, vector?: readonly number[]): Guess {
    const { labels, sentenceScale } = this.manifest;
    const logits = logitsOf(inputsOf(sentenceFeatures(piecesOf(text)), vector), this.#sentenceWeights);
    const shares = softmax(logits.map((logit) => logit * sentenceScale));
    const massOf = (tool: string): number =>
      shares.reduce((sum, share, n) => sum + (labels[n]?.tool === tool ? share : 0), 0);
    const guesses = labels.map((label, n) => ({ label, probability: massOf(label.tool), share: shares[n] ?? 0 }));
    return guesses.reduce((a, b) => ((b.probability - a.probability || b.share - a.share) > 0 ? b : a));
  }

  /** The words of each slot that the text fills. The surest slot chooses first, and no two share a word. */
  fill(text: string, { tool, slots }: Label, required: readonly unknown[] = []): Map<string, string> {
    const pieces = piecesOf(text);
    const ranked = slots.map((slot) => ({ slot, spans: this.#ranked(pieces, tool, slot) }));
    const lead = ({ spans: [best, next] }: (typeof ranked)[number]): number => (best?.score ?? 0) - (next?.score ?? 0);
    const filled = new Map<string, string>();
    const taken: Span[] = [];
    for (const { slot, spans } of ranked.sort((a, b) => lead(b) - lead(a))) {
      const free = spans.filter(({ first, last }) => taken.every((other) => last < other.first || first > other.last));
      const [best, next] = free;
      // A slot that the tool needs is more likely to be oddly worded than left out.
      const isClose =
        best && next && required.includes(slot) && (best.score - next.score) * this.manifest.spanScale < NEEDED_LEAD;
      const span = best && best.last < best.first && isClose ? next : best;
      if (!span || span.last < span.first) continue;
      taken.push(span);
      filled.set(slot, text.slice(pieces[span.first]?.start, pieces[span.last]?.end));
    }
    return filled;
  }

  #ranked(pieces: readonly Piece[], tool: string, slot: string): Span[] {
    return spansOf(spanFeatures(pieces, tool, slot), this.#spanWeights).sort((a, b) => b.score - a.score);
  }
}
