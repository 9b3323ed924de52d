import type { Cancel, Clock } from "../kernel/clock.js";

export const CATCH_UP_MS = 2000;

/** Makes a write again that the disk has refused, so that a restart after it has healed loses and repeats nothing. */
export class CatchUp {
  #cancel: Cancel | undefined;
  #isStopped = false;

  /** If `write` fails again, it has to call `soon`. */
  constructor(
    private readonly clock: Clock,
    private readonly write: () => unknown,
  ) {}

  soon(): void {
    if (!this.#isStopped) this.#cancel ??= this.clock.after(CATCH_UP_MS, () => this.#run());
  }

  /** Makes a last try, if one is due. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#cancel?.();
    if (this.#cancel) await this.#run();
  }

  #run(): unknown {
    this.#cancel = undefined;
    return this.write();
  }
}
