import type { Cancel, Clock } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import type { Status } from "../kernel/health.js";

const RETRY_MS = { first: 500, max: 60_000 };
/** A failure this long after the last one is retried quickly again. A model that keeps dying is loaded seldom. */
const CALM_MS = 10 * RETRY_MS.max;

/** Loads a model ahead of its use, tries again when that fails or its process dies, and reports on it as a unit. */
export class Preloader {
  #status: Status | undefined;
  #cancelRetry: Cancel | undefined;
  #attempts = 0;
  #failure = { atMs: Number.NEGATIVE_INFINITY, waitMs: 0 };

  constructor(
    private readonly clock: Clock,
    private readonly load: () => Promise<void>,
  ) {}

  start(status: Status): void {
    this.#status = status;
    this.again();
  }

  /** Does nothing unless started. */
  again(): void {
    const status = this.#status;
    if (!status) return;
    this.#cancelRetry?.();
    const serial = ++this.#attempts;
    // The late end of an earlier model's download says nothing about the one that is set now.
    const isCurrent = (): boolean => serial === this.#attempts && status === this.#status;
    this.load().then(
      () => isCurrent() && status.up(),
      (error) => isCurrent() && this.fail(error),
    );
  }

  /** Does nothing unless started. */
  fail(error: unknown): void {
    if (!this.#status) return;
    const atMs = this.clock.uptimeMs();
    const isCalm = atMs - this.#failure.atMs > CALM_MS;
    const waitMs = isCalm ? RETRY_MS.first : Math.min(2 * this.#failure.waitMs, RETRY_MS.max);
    this.#failure = { atMs, waitMs };
    this.#attempts++;
    this.#status.down(messageOf(error));
    this.#cancelRetry?.();
    this.#cancelRetry = this.clock.after(waitMs, () => this.again());
  }

  stop(): void {
    this.#status = undefined;
    this.#cancelRetry?.();
  }
}
