import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { abortable, type Cancel, within } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import type { MemoryParts } from "../parts.js";
import { type Digest, keyOf } from "./keywords.js";
import { Store } from "./store.js";

export type IndexParts = Pick<MemoryParts, "config" | "clock" | "log" | "folder" | "embed" | "warn">;

/** More than an encoder reads. */
export const TEXT_CHARS_MAX = 2000;
/** The first is long enough for a small board to load the model. */
const QUERY_WAIT_MS = { first: 8000, later: 3000 };
const CATCH_UP_MS = 1000;
/** A command that only adds a note ends before this, and so starts no model. */
const FILL_DELAY_MS = 2000;
/** How long an embedder that failed, or was too slow, is left alone. */
const REST_MS = 30_000;
const BATCH_TEXTS = 8;
/** Texts for one read of their group and one write of the file. */
const ROUND_TEXTS = 256;
/** Vectors that no text has are kept up to this many, or as many as are in use: their texts may yet be set. */
const STRAYS_MAX = 1024;

/** Keeps a vector for every text of every group, as far as an embedder is there to make them. */
export class Embeddings {
  /** The one that answered last. */
  model: string | undefined;
  #store: Store | undefined;
  /** Groups that may have a text with no vector. */
  readonly #unfilled = new Set<string>();
  readonly #stopping = new AbortController();
  readonly #watchers = new Set<() => void>();
  #filling: Promise<void> | undefined;
  #cancelFill: Cancel | undefined;
  #restsUntilMs = 0;
  /** In a row. */
  #lateAnswers = 0;
  #waitingSearches = 0;
  #hasSearched = false;

  constructor(
    private readonly name: string,
    private readonly groups: ReadonlyMap<string, Digest>,
    private readonly read: (group: string) => readonly string[],
    private readonly parts: IndexParts,
  ) {
    // Each search that is under way listens.
    setMaxListeners(0, this.#stopping.signal);
  }

  get store(): Store {
    const { folder, config, warn } = this.parts;
    const path = join(folder, "index", `${this.name}.vectors`);
    this.#store ??= new Store(path, config.VECTOR_PRECISION, (problem) => warn(`${this.name} index`, problem));
    return this.#store;
  }

  changed(group: string): void {
    this.#unfilled.add(group);
    if (this.#stopping.signal.aborted) return;
    this.#cancelFill ??= this.parts.clock.after(FILL_DELAY_MS, () => void this.#fill());
  }

  /** The vectors of a query, or undefined if they are not to be had soon. Those of new texts get a moment to follow. */
  async prepare(texts: readonly string[], signal: AbortSignal): Promise<Float32Array[] | undefined> {
    const { clock } = this.parts;
    const rows = await abortable(this.#askInTime(texts), signal);
    if (!rows || this.#unfilled.size === 0) return rows;
    // A service works off a long backlog by itself. A short-lived command has only this one chance to.
    const isWorthWaiting = !this.#hasSearched || this.#progress().missing <= ROUND_TEXTS / 4;
    const { model } = this;
    this.#hasSearched = true;
    this.#waitingSearches++;
    try {
      const filling = this.#fill();
      if (isWorthWaiting) await abortable(within(clock, CATCH_UP_MS, filling), signal);
      return model === this.model ? rows : undefined;
    } finally {
      this.#waitingSearches--;
    }
  }

  async settle(signal: AbortSignal, onProgress?: (done: number, total: number) => void): Promise<void> {
    const report = (): void => {
      const { missing, total } = this.#progress();
      onProgress?.(total - missing, total);
    };
    // Only an answer shows whether the stored vectors are still the model's.
    if (this.groups.size === 0 || !(await abortable(this.#ask(["."], true), signal))) return;
    if (onProgress) this.#watchers.add(report);
    await abortable(this.#fill(), signal).finally(() => this.#watchers.delete(report));
  }

  purge(): void {
    const held = new Set<number>();
    for (const { keys } of this.groups.values()) for (const key of keys) held.add(key);
    this.store.keepOnly(held);
    this.store.save();
  }

  stop(): void {
    this.#stopping.abort();
    this.#cancelFill?.();
    if (this.#filling) this.#store?.save();
  }

  #progress(): { missing: number; total: number } {
    const { store } = this;
    let [missing, total] = [0, 0];
    for (const [group, { keys }] of this.groups) {
      total += keys.length;
      if (this.#unfilled.has(group)) missing += keys.reduce((sum, key) => sum + (store.has(key) ? 0 : 1), 0);
    }
    return { missing, total };
  }

  /** A late answer is not cancelled: a model that was only slow to load is then ready for the next search. */
  async #askInTime(texts: readonly string[]): Promise<Float32Array[] | undefined> {
    const asked = this.#ask(texts, false).then((rows) => ({ rows }));
    const waitMs = QUERY_WAIT_MS[this.model || this.#lateAnswers > 0 ? "later" : "first"];
    const answer = await within(this.parts.clock, waitMs, asked);
    if (answer?.rows) this.#lateAnswers = 0;
    if (answer) return answer.rows;
    this.#rest("it is slow");
    if (this.#lateAnswers++ === 0) void asked.then(({ rows }) => rows && this.#wake());
    return undefined;
  }

  #wake(): void {
    this.#restsUntilMs = 0;
  }

  /** Never rejects. After it, the store is of the model that answered. */
  async #ask(texts: readonly string[], isBackground: boolean): Promise<Float32Array[] | undefined> {
    const { signal } = this.#stopping;
    if (signal.aborted || this.parts.clock.uptimeMs() < this.#restsUntilMs) return undefined;
    try {
      const vectors = await abortable(this.parts.embed(texts, { signal, isBackground }), signal);
      if (!vectors) return undefined;
      if (vectors.rows.length !== texts.length) throw new Error("it gave the wrong number of vectors");
      this.model = vectors.model;
      if (this.store.adopt(vectors)) for (const group of this.groups.keys()) this.#unfilled.add(group);
      return vectors.rows;
    } catch (error) {
      if (!signal.aborted) this.#rest(messageOf(error));
      return undefined;
    }
  }

  #rest(reason: string): void {
    this.#restsUntilMs = this.parts.clock.uptimeMs() + REST_MS;
    this.parts.log.info(`The ${this.name} index does without the embedder for now: ${reason}`);
  }

  #fill(): Promise<void> {
    this.#cancelFill?.();
    this.#cancelFill = undefined;
    this.#filling ??= this.#work()
      .catch((error: unknown) => this.#rest(messageOf(error)))
      .finally(() => {
        this.#filling = undefined;
      });
    return this.#filling;
  }

  async #work(): Promise<void> {
    let hasAdded = false;
    // A set visits again what is added while it is being walked.
    for (const group of this.#unfilled) {
      for (let round = this.#missing(group); round.length > 0; round = this.#missing(group)) {
        if (!(await this.#embed(group, round))) return this.store.save();
        hasAdded = true;
      }
      this.#unfilled.delete(group);
    }
    if (!hasAdded) return;
    const { total } = this.#progress();
    if (this.store.size - total > Math.max(STRAYS_MAX, total)) this.purge();
    this.store.save();
  }

  /** The newest first. A text that has changed since it was set waits until it is set again. */
  #missing(group: string): [number, string][] {
    const { store } = this;
    const keys = this.groups.get(group)?.keys ?? [];
    const missing = new Map<number, string>();
    let texts: readonly string[] | undefined;
    for (let at = keys.length - 1; at >= 0 && missing.size < ROUND_TEXTS; at--) {
      const key = keys[at] ?? 0;
      if (store.has(key)) continue;
      texts ??= this.read(group);
      const text = texts[at] ?? "";
      if (keyOf(text) === key) missing.set(key, text.slice(0, TEXT_CHARS_MAX));
    }
    return [...missing];
  }

  /** Says whether the embedder kept answering. */
  async #embed(group: string, round: [number, string][]): Promise<boolean> {
    const before = this.groups.get(group);
    for (let at = 0; at < round.length && this.groups.get(group) === before; at += BATCH_TEXTS) {
      const batch = round.slice(at, at + BATCH_TEXTS);
      const rows = await this.#ask(
        batch.map(([, text]) => text),
        this.#waitingSearches === 0,
      );
      if (!rows) return false;
      const now = this.groups.get(group);
      for (const [n, [key]] of batch.entries()) {
        // A text that was forgotten meanwhile must not reach the disk after its purge.
        if (rows[n] && (now === before || now?.keys.includes(key))) this.store.add(key, rows[n]);
      }
      if (this.store.unsaved >= ROUND_TEXTS) this.store.save();
      for (const report of this.#watchers) report();
    }
    return true;
  }
}
