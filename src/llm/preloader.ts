import type { Cancel, Clock } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import type { Status } from "../kernel/health.js";

const RETRY_MS = 60_000;

/** Loads a model ahead of its use, tries again while that fails, and reports on it as a unit. */
export class Preloader {
  #status: Status | undefined;
  #cancelRetry: Cancel | undefined;
  #attempts = 0;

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
      (error) => {
        if (!isCurrent()) return;
        status.down(messageOf(error));
        this.#cancelRetry = this.clock.after(RETRY_MS, () => this.again());
      },
    );
  }

  stop(): void {
    this.#status = undefined;
    this.#cancelRetry?.();
  }
}
