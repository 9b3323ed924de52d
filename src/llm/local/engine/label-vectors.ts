import { keepLatest } from "../../../kernel/bounds.js";
import type { Job } from "../protocol.js";

/** Labels past this are never found by meaning. */
const LABELS_MAX = 8192;

/** Room for a whole list and for the shortlists beside it, so that neither pushes the other out. */
const CACHED_MAX = LABELS_MAX + 1024;

/** How many new labels of a list one request waits for. */
const NEW_LABELS_MAX = 64;

/** The vectors of recently used labels. What a request has no time for is worked out before the next one. */
export class LabelVectors {
  /** The least recently used first. */
  readonly #cache = new Map<string, Float32Array>();
  #backlog: string[] = [];
  #isServing = false;
  #filling: Promise<void> | undefined;

  constructor(private readonly embed: (label: string) => Promise<Float32Array>) {}

  /** Runs one request ahead of the backlog. */
  async ahead<T>(request: () => Promise<T>): Promise<T> {
    this.#isServing = true;
    await this.#filling;
    try {
      return await request();
    } finally {
      this.#isServing = false;
      // A label that fails here fails again, and is reported, when a request needs it.
      this.#filling = this.#fill().catch(() => {});
    }
  }

  async get(label: string, job?: Job): Promise<Float32Array> {
    job?.signal.throwIfAborted();
    const vector = this.#cache.get(label) ?? (await this.embed(label));
    keepLatest(this.#cache, label, vector, CACHED_MAX);
    return vector;
  }

  /** The vectors that are known or quickly had, by their labels' indexes. The rest become the backlog. */
  async getSome(labels: readonly string[], job: Job): Promise<Map<number, Float32Array>> {
    const found = new Map<number, Float32Array>();
    let newLabels = 0;
    this.#backlog = [];
    for (const [index, label] of labels.slice(0, LABELS_MAX).entries()) {
      if (this.#cache.has(label) || newLabels++ < NEW_LABELS_MAX) found.set(index, await this.get(label, job));
      else this.#backlog.push(label);
    }
    return found;
  }

  async #fill(): Promise<void> {
    while (!this.#isServing) {
      const label = this.#backlog.pop();
      if (label === undefined) return;
      await this.get(label);
    }
  }
}
