import { clamp } from "../../kernel/bounds.js";
import { dot } from "../../llm/dot.js";
import type { Recollection } from "../parts.js";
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
  const likeness = (length * dot(centre, centre) - 1) / (length - 1);
  return { centre, trust: clamp((0.53 - likeness) / 0.33, 0, 1) };
}

/** Below this, a hit has nothing to do with the query. */
export const RELEVANCE_MIN = 0.3;

/** Puts `bar` at RELEVANCE_MIN, and `full` near 1. */
function scaled(evidence: number, bar: number, full: number): number {
  if (evidence < bar) return (RELEVANCE_MIN * Math.max(0, evidence)) / bar;
  return RELEVANCE_MIN + (1 - RELEVANCE_MIN) * Math.tanh((1.5 * (evidence - bar)) / (full - bar));
}

/** What is known of one text. */
export interface Evidence {
  /** Its share of BM25. */
  score: number;
  cosine: number | undefined;
  /** It lacks the name that the query asks about. One person's shoe size is very like another's, and no answer. */
  isAnothers: boolean;
}

/** The text of this rank shows how close chance comes: "where did I leave it?" resembles hundreds of notes. */
const CROWD_RANK = 30;
/** Or else nothing would stand out in a manual, whose passages all share a subject. */
const CROWD_MAX = 0.35;

/**
 * The relevance of each of the best texts out of `total`. Its bars rise with what chance alone would find. The
 * numbers were chosen on bench/cases/recall/practice.jsonl.
 */
export function judge(best: readonly Evidence[], total: number, language: Language, meaning?: Meaning): number[] {
  // Chinese questions keep more characters that say nothing.
  const wordsBar = (0.33 + 0.035 * Math.log10(total)) * (language === "zh" ? 0.7 : 1);
  const floor = meaning ? Math.max(0, dot(meaning.row, meaning.centre)) : 0;
  const closeness = (cosine = 0): number => Math.max(0, (cosine - floor) / (1 - floor));
  const crowd = Float32Array.from(best, ({ cosine }) => closeness(cosine)).sort();
  const bar = 0.37 + 0.6 * Math.min(CROWD_MAX, crowd.at(-CROWD_RANK) ?? 0);
  return best.map(({ score, cosine, isAnothers }) => {
    const share = isAnothers ? 0.5 : 1;
    const byWords = scaled(share * score, wordsBar, 1);
    if (!meaning || cosine === undefined) return byWords;
    // A few shared words add little, but all of them are enough alone: no model knows what "E24" means.
    const evidence = closeness(cosine) + 0.2 * score + 0.4 * Math.min(1, score) ** 3;
    return meaning.trust * scaled(share * evidence, bar, 1.4) + (1 - meaning.trust) * byWords;
  });
}

/** Those with at least `share` of the first one's relevance. */
export function nearBest(found: readonly Recollection[], share: number): Recollection[] {
  return found.filter(({ relevance }) => relevance >= (found[0]?.relevance ?? 0) * share);
}

/** What a reply may quote: the doubtful only if there is nothing else. */
export function quotable(found: readonly Recollection[]): Recollection[] {
  const sure = found.filter(({ isDoubtful }) => !isDoubtful);
  return nearBest(sure.length > 0 ? sure : found, 0.8);
}
