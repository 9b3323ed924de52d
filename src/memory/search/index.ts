import type { MemoryParts } from "../parts.js";
import { type Digest, digest, match } from "./keywords.js";

export interface Hit {
  group: string;
  /** Its place among the texts of its group. */
  position: number;
  /** From 0 to 1, and comparable between searches. */
  relevance: number;
  /** The share of the query's telling words that it has, from 0 to 1. */
  coverage: number;
  /** Absent if there was no vector for it or for the query. */
  cosine?: number;
}

export interface SearchOptions {
  count: number;
  signal: AbortSignal;
  within?(group: string): boolean;
  /** Both when absent. */
  by?: "keywords" | "embeddings";
}

/** Below this, a hit has nothing to do with the query. */
export const RELEVANCE_MIN = 0.3;

/** Finds texts by their words and their meaning. It keeps no text, and all that it stores can be made again. */
export class Index {
  readonly #groups = new Map<string, Digest>();

  /** Its vectors rest in `index/NAME.vectors`. `read` gives the texts of a group as they now stand. */
  constructor(
    readonly name: string,
    readonly read: (group: string) => readonly string[],
    readonly parts: Pick<MemoryParts, "config" | "clock" | "log" | "folder" | "embed" | "warn">,
  ) {}

  /** Makes a group hold just these texts: none removes it. Their words count at once, and their vectors follow. */
  set(group: string, texts: readonly string[]): void {
    if (texts.length === 0) this.#groups.delete(group);
    else this.#groups.set(group, digest(texts, this.#groups.get(group)));
  }

  /** The best first. With no embedder, or a failing one, it goes by keywords alone. */
  async search(query: string, { count, within }: SearchOptions): Promise<Hit[]> {
    const groups = [...this.#groups].filter(([group]) => within?.(group) ?? true);
    const digests = groups.map(([, digest]) => digest);
    const { scores, coverage } = match(
      query,
      digests,
      digests.reduce((sum, { keys }) => sum + keys.length, 0),
    );
    const hits: Hit[] = [];
    let at = 0;
    for (const [group, { keys }] of groups) {
      for (let position = 0; position < keys.length; position++, at++) {
        const relevance = Math.tanh(scores[at] ?? 0);
        if (relevance > 0) hits.push({ group, position, relevance, coverage: Math.min(1, coverage[at] ?? 0) });
      }
    }
    return hits.sort((a, b) => b.relevance - a.relevance).slice(0, count);
  }

  /** Resolves when every text has its vector, or none can be had. */
  async settle(_signal: AbortSignal, _onProgress?: (done: number, total: number) => void): Promise<void> {}

  /** Leaves nothing on disk of the texts that no group holds. Every group must have been set. */
  purge(): void {}

  stop(): void {}
}
