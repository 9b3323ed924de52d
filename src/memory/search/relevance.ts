import type { Language } from "./terms.js";

/**
 * Sentences about nothing in a home. A query's cosine with them is what the model gives to unrelated texts, which
 * differs widely between models, and between languages for a model that knows only one.
 */
export const STRANGERS: Record<Language, string[]> = {
  en: [
    "The treaty was signed by both empires.",
    "Every prime has exactly two divisors.",
    "Lava flowed down the northern slope.",
    "She argues that the poem is ironic.",
  ],
  de: [
    "Der Vertrag wurde von beiden Reichen unterzeichnet.",
    "Jede Primzahl hat genau zwei Teiler.",
    "Die Lava floss den Nordhang hinab.",
    "Sie hält das Gedicht für ironisch.",
  ],
  es: [
    "El tratado fue firmado por ambos imperios.",
    "Todo número primo tiene dos divisores.",
    "La lava bajó por la ladera norte.",
    "Ella sostiene que el poema es irónico.",
  ],
  zh: ["两个帝国签订了条约。", "每个质数都有两个因数。", "熔岩沿着山坡流下。", "她认为这首诗是讽刺。"],
};

export function cosineOf(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let n = 0; n < a.length; n++) sum += (a[n] ?? 0) * (b[n] ?? 0);
  return sum;
}

/** What a model's cosines are worth in one language. */
export interface Gauge {
  /** The mean of the strangers' vectors. */
  centre: Float32Array;
  /** From 0 to 1. MiniLM gets 1 in English, under a half in German and Spanish, and 0 in Chinese. */
  trust: number;
}

export interface Meaning extends Gauge {
  /** The query's vector. */
  row: Float32Array;
}

/** The more alike a model finds the strangers, the less it can read their language. */
export function gaugeOf(strangers: readonly Float32Array[]): Gauge {
  const { length } = strangers;
  const centre = Float32Array.from(strangers[0] ?? [], (_, n) =>
    strangers.reduce((sum, row) => sum + (row[n] ?? 0) / length, 0),
  );
  // For vectors of length 1, this is the mean cosine of all pairs.
  const likeness = (length * cosineOf(centre, centre) - 1) / (length - 1);
  return { centre, trust: Math.min(1, Math.max(0, (0.53 - likeness) / 0.33)) };
}

/** Below this, a hit has nothing to do with the query. */
export const RELEVANCE_MIN = 0.3;

/** Puts `bar` at RELEVANCE_MIN, and `full` near 1. */
function scaled(evidence: number, bar: number, full: number): number {
  if (evidence < bar) return (RELEVANCE_MIN * Math.max(0, evidence)) / bar;
  return RELEVANCE_MIN + (1 - RELEVANCE_MIN) * Math.tanh((1.5 * (evidence - bar)) / (full - bar));
}

/**
 * Gives a text's relevance from its BM25 share and its cosine. The bars rise with the number of texts, as the best
 * match that chance gives does. The numbers were chosen on bench/cases/recall/practice.jsonl.
 */
export function judge(
  language: Language,
  total: number,
  meaning?: Meaning,
): (score: number, cosine?: number) => number {
  const decades = Math.log10(total);
  // Chinese questions keep more characters that say nothing.
  const wordsBar = (0.33 + 0.035 * decades) * (language === "zh" ? 0.7 : 1);
  const floor = meaning ? Math.max(0, cosineOf(meaning.row, meaning.centre)) : 0;
  return (score, cosine) => {
    const byWords = scaled(score, wordsBar, 1);
    if (!meaning || cosine === undefined) return byWords;
    // A few shared words add little, but all of them are enough alone: no model knows what "E24" means.
    const evidence = (cosine - floor) / (1 - floor) + 0.2 * score + 0.35 * Math.min(1, score) ** 3;
    return meaning.trust * scaled(evidence, 0.33 + 0.055 * decades, 1.35) + (1 - meaning.trust) * byWords;
  };
}
