import { abortable } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError } from "../kernel/errors.js";

const WAITING_MAX = 1024;

/** Called before each back end is asked, with whether it is the local model, which serves one request at a time. */
export type Claim = (isLocal: boolean) => void;
type Work<T> = (signal: AbortSignal, claim: Claim) => Promise<T>;

const busy = (): MoteError =>
  new MoteError("busy", "Too many requests are waiting for a model. Try again soon, or raise LLM_QUEUE_MAX.");

/** Admits requests to the models. People come first, and never find their place taken by background work. */
export class ModelQueue {
  #people = 0;
  #background = 0;
  readonly #waiting = new Set<() => void>();
  /** Background requests that have the local model, or stand in line for it. */
  readonly #onLocal = new Set<AbortController>();

  constructor(private readonly config: Config) {}

  async forPerson<T>(signal: AbortSignal, work: Work<T>): Promise<T> {
    if (this.#people >= this.config.LLM_QUEUE_MAX) throw busy();
    this.#people++;
    try {
      return await work(signal, (isLocal) => {
        if (isLocal) for (const request of this.#onLocal) request.abort();
      });
    } finally {
      this.#people--;
      this.#admit();
    }
  }

  /** Waits until no person is being served. If one then needs the local model, `work` is cancelled and begun again. */
  async inBackground<T>(signal: AbortSignal, work: Work<T>): Promise<T> {
    for (;;) {
      while (!this.#hasRoom) await this.#change(signal);
      this.#background++;
      const request = new AbortController();
      try {
        return await work(AbortSignal.any([signal, request.signal]), (isLocal) => {
          this.#onLocal[isLocal ? "add" : "delete"](request);
          if (isLocal && this.#people > 0) request.abort();
        });
      } catch (error) {
        if (signal.aborted || !request.signal.aborted) throw error;
      } finally {
        this.#onLocal.delete(request);
        this.#background--;
        this.#admit();
      }
    }
  }

  get #hasRoom(): boolean {
    return this.#people === 0 && this.#background < Math.max(1, this.config.LLM_QUEUE_MAX - 1);
  }

  #change(signal: AbortSignal): Promise<void> {
    if (this.#waiting.size >= WAITING_MAX) throw busy();
    let wake: () => void;
    const change = new Promise<void>((resolve) => {
      wake = resolve;
      this.#waiting.add(wake);
    });
    return abortable(change, signal).finally(() => this.#waiting.delete(wake));
  }

  #admit(): void {
    if (this.#hasRoom) for (const wake of this.#waiting) wake();
  }
}
