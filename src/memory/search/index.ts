import { dot } from "../../llm/dot.js";
import { Embeddings, type IndexParts, TEXT_CHARS_MAX } from "./embeddings.js";
import { type Digest, digest, match } from "./keywords.js";
import { type Evidence, type Gauge, gaugeOf, judge, type Meaning, STRANGERS } from "./relevance.js";
import { languageOf } from "./terms.js";

export { RELEVANCE_MIN } from "./relevance.js";

interface Hit {
  group: string;
  /** Its place among the texts of its group. */
  position: number;
  /** From 0 to 1, and comparable between searches. */
  relevance: number;
  /** The share of the query's telling words that it has, from 0 to 1. */
  coverage: number;
  /** Undefined if there was no usable vector for it or for the query. */
  cosine?: number;
}

export interface SearchOptions {
  count: number;
  signal: AbortSignal;
  within?(group: string): boolean;
  /** Both when absent. */
  by?: "keywords" | "embeddings";
}

/** How many texts each of the two methods puts forward, at least, to be weighed exactly. */
const SHORTLIST = 64;

/** The places of the `count` highest values above `least`, in no order. Sorting a typed array is native code. */
function highest(values: Float32Array, count: number, least: number): number[] {
  const bar = values.slice().sort().at(-count) ?? least;
  const [above, level]: [number[], number[]] = [[], []];
  // From the end, so that the newer of two equals is put forward.
  for (let at = values.length - 1; at >= 0; at--) {
    const value = values[at] ?? least;
    if (value > least && value >= bar && (value > bar || level.length < count)) (value > bar ? above : level).push(at);
  }
  return [...above, ...level].slice(0, count);
}

/** Finds texts by their words and their meaning. It keeps no text, and all that it stores can be made again. */
export class Index {
  readonly #groups = new Map<string, Digest>();
  readonly #embeddings: Embeddings;
  /** By model and language. */
  readonly #gauges = new Map<string, Gauge>();

  /** Its vectors rest in `index/NAME.vectors`. `read` gives the texts of a group as they now stand. */
  constructor(name: string, read: (group: string) => readonly string[], parts: IndexParts) {
    this.#embeddings = new Embeddings(name, this.#groups, read, parts);
  }

  /** Makes a group hold just these texts: none removes it. Their words count at once, and their vectors follow. */
  set(group: string, texts: readonly string[]): void {
    if (texts.length === 0) return void this.#groups.delete(group);
    this.#groups.set(group, digest(texts, this.#groups.get(group)));
    this.#embeddings.changed(group);
  }

  /** The best first. With no embedder, or a failing one, it goes by keywords alone. */
  async search(query: string, { count, signal, within, by }: SearchOptions): Promise<Hit[]> {
    signal.throwIfAborted();
    const visible = (): [string, Digest][] => [...this.#groups].filter(([group]) => within?.(group) ?? true);
    if (count < 1 || !query.trim() || visible().length === 0) return [];
    const text = query.slice(0, TEXT_CHARS_MAX);
    const meaning = by === "keywords" ? undefined : await this.#meaningOf(text, signal);
    if (meaning && by === "embeddings") meaning.trust = 1;
    // Groups may have changed during the wait. Nothing waits from here on, so the positions are current.
    return this.#weigh(by === "embeddings" ? "" : text, meaning?.trust ? meaning : undefined, visible(), count)
      .filter((hit) => hit.relevance > 0)
      .sort((a, b) => b.relevance - a.relevance || b.position - a.position)
      .slice(0, count);
  }

  /** Resolves when every text has its vector, or none can be had. */
  settle(signal: AbortSignal, onProgress?: (done: number, total: number) => void): Promise<void> {
    return this.#embeddings.settle(signal, onProgress);
  }

  /** Leaves nothing on disk of the texts that no group holds. Every group must have been set. */
  purge(): void {
    this.#embeddings.purge();
  }

  stop(): void {
    this.#embeddings.stop();
  }

  async #meaningOf(query: string, signal: AbortSignal): Promise<Meaning | undefined> {
    const language = languageOf(query);
    const id = (): string => `${language} ${this.#embeddings.model}`;
    const strangers = this.#gauges.has(id()) ? [] : STRANGERS[language];
    const [row, ...rows] = (await this.#embeddings.prepare([query, ...strangers], signal)) ?? [];
    if (rows.length > 0) this.#gauges.set(id(), gaugeOf(rows));
    const gauge = this.#gauges.get(id());
    return row && gauge && { ...gauge, row };
  }

  #weigh(query: string, meaning: Meaning | undefined, groups: [string, Digest][], wanted: number): Hit[] {
    const digests = groups.map(([, digest]) => digest);
    const total = digests.reduce((sum, { keys }) => sum + keys.length, 0);
    const count = Math.max(SHORTLIST, wanted);
    const { scores, coverage, misses } = match(query, digests, total);
    const near = meaning ? highest(this.#embeddings.store.estimate(meaning.row, digests, total), count, -Infinity) : [];
    const places = [...new Set([...highest(scores, count, 0), ...near])].sort((a, b) => a - b);
    const best: (Omit<Hit, "relevance"> & Evidence)[] = [];
    let first = 0;
    for (const [group, { keys }] of groups) {
      for (let at = places[best.length]; at !== undefined && at < first + keys.length; at = places[best.length]) {
        const row = meaning && this.#embeddings.store.row(keys[at - first] ?? 0);
        const [score, cosine] = [scores[at] ?? 0, row && dot(row, meaning.row)];
        const hit = { group, position: at - first, coverage: Math.min(1, coverage[at] ?? 0) };
        best.push({ ...hit, score, cosine, isAnothers: misses[at] === 1 });
      }
      first += keys.length;
    }
    const relevances = judge(best, total, languageOf(query), meaning);
    return best.map(({ score, isAnothers, ...hit }, n) => ({ ...hit, relevance: relevances[n] ?? 0 }));
  }
}
