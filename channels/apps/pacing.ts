import { type Clock, type Fault, jittered, MoteError, sleep } from "../../src/api/index.js";

const FIRST_WAIT_MS = 1000;
const WAIT_MS_MAX = 60_000;

export const faultOf = (error: unknown): Fault =>
  error instanceof MoteError ? error : new MoteError("unavailable", `The connection failed: ${error}.`);

export const backOffMs = (failures: number): number => jittered(Math.min(FIRST_WAIT_MS * 2 ** failures, WAIT_MS_MAX));

/** Gives `work` a signal of its own. `AbortSignal.any` would leave something on `parent` each time, for good. */
export async function bounded<T>(
  clock: Clock,
  waitMs: number,
  parent: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  parent.throwIfAborted();
  const own = new AbortController();
  const abort = (): void => own.abort(parent.reason);
  const disarm = clock.after(waitMs, () => own.abort(new MoteError("timeout", "That took too long. Try again.")));
  parent.addEventListener("abort", abort);
  try {
    return await work(own.signal);
  } finally {
    disarm();
    parent.removeEventListener("abort", abort);
  }
}

/** Every wait between two tries. */
export class Retries {
  readonly #sleepers = new Set<() => void>();

  constructor(private readonly clock: Clock) {}

  /** What the server has asked for is waited in full, and only the back-off can be cut short. */
  async wait({ waitMs = 0 }: Fault, backOff: number, signal: AbortSignal): Promise<void> {
    if (waitMs > 0) return sleep(this.clock, waitMs, signal);
    const hurry = new AbortController();
    const wake = (): void => hurry.abort();
    signal.throwIfAborted();
    signal.addEventListener("abort", wake);
    this.#sleepers.add(wake);
    await sleep(this.clock, backOff, hurry.signal).catch(() => {});
    this.#sleepers.delete(wake);
    signal.removeEventListener("abort", wake);
    signal.throwIfAborted();
  }

  cutShort(): void {
    for (const wake of this.#sleepers) wake();
  }
}

/** Runs the work of one key in order, and keys side by side. */
export class Lanes {
  readonly #lanes = new Map<string, { last: Promise<unknown>; depth: number }>();
  #depth = 0;

  constructor(private readonly depthMax: number) {}

  /** Undefined if there is no room. One key gets at most half of it. */
  run<T>(key: string, work: () => Promise<T>): Promise<T> | undefined {
    const lane = this.#lanes.get(key) ?? { last: Promise.resolve(), depth: 0 };
    if (this.#depth >= this.depthMax || 2 * lane.depth >= this.depthMax) return undefined;
    this.#lanes.set(key, lane);
    this.#depth++;
    lane.depth++;
    const done = lane.last.then(work).finally(() => {
      this.#depth--;
      if (--lane.depth === 0) this.#lanes.delete(key);
    });
    lane.last = done.catch(() => {});
    return done;
  }

  idle(): Promise<unknown> {
    return Promise.all([...this.#lanes.values()].map(({ last }) => last));
  }
}
