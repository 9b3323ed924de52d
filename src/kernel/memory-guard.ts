import type { Cancel, Clock } from "./clock.js";
import type { Config } from "./config/symbols.gen.js";
import { MoteError } from "./errors.js";
import type { Log } from "./log.js";
import type { MemoryReading } from "./memory-probe.js";
import type { Tally } from "./tally.js";

export const MB = 1024 * 1024;

const POLL_MS = 2000;
const POLL_UNDER_PRESSURE_MS = 250;
/** V8 spends its time collecting well before the heap is full. */
const HEAP_SHARE_MAX = 0.85;

const STAGES = ["caches", "model"] as const;
type Stage = (typeof STAGES)[number];

/** Bytes that can still be used before the reserve is touched, and the limit that says so. */
export interface Room {
  bytes: number;
  limit: string;
}

interface MemoryGuardOptions {
  config: Config;
  clock: Clock;
  log: Log;
  read(): MemoryReading;
  tally?: Pick<Tally, "memory">;
}

/** Keeps a reserve free. While it is breached, each look sheds one more thing: caches, the model, new requests. */
export class MemoryGuard {
  /** Of the process tree, at the last look. */
  rssBytes = 0;
  readonly #shedders: Record<Stage, (() => void)[]> = { caches: [], model: [] };
  /** How many looks in a row have found the reserve breached. */
  #strikes = 0;
  #limit = "";
  #cancelPoll: Cancel | undefined;

  constructor(private readonly options: MemoryGuardOptions) {}

  onPressure(stage: Stage, shed: () => void): void {
    this.#shedders[stage].push(shed);
  }

  /** The room for a child process, which the V8 heap's limit does not bind. */
  room(reading = this.options.read()): Room {
    const { MEMORY_BUDGET_MB, MEMORY_RESERVE_MB } = this.options.config;
    const tightest = [
      { bytes: MEMORY_BUDGET_MB * MB - reading.treeRss, limit: `MEMORY_BUDGET_MB (${MEMORY_BUDGET_MB})` },
      { bytes: reading.cgroupFree, limit: "the cgroup's memory limit" },
      { bytes: reading.systemFree, limit: "the machine's available memory" },
    ].reduce((a, b) => (b.bytes < a.bytes ? b : a));
    return { ...tightest, bytes: tightest.bytes - MEMORY_RESERVE_MB * MB };
  }

  /** Throws `busy` while shedding everything else has not been enough. */
  admit(): void {
    if (this.#strikes <= STAGES.length) return;
    throw new MoteError("busy", `Mote is short of memory under ${this.#limit}. Try again shortly, or raise the limit.`);
  }

  start(): void {
    // Nothing is loaded yet, so a budget that is already spent must refuse the very first request.
    do this.#look();
    while (this.#strikes > 0 && this.#strikes <= STAGES.length);
    this.#schedule();
  }

  stop(): void {
    this.#cancelPoll?.();
  }

  #schedule(): void {
    this.#cancelPoll = this.options.clock.after(this.#strikes > 0 ? POLL_UNDER_PRESSURE_MS : POLL_MS, () => {
      this.#look();
      this.#schedule();
    });
  }

  #look(): void {
    const { log, read, tally } = this.options;
    const reading = read();
    this.rssBytes = reading.treeRss;
    tally?.memory(reading.treeRss);
    const room = this.room(reading);
    const heapFull = reading.heapUsed > reading.heapLimit * HEAP_SHARE_MAX;
    if (room.bytes >= 0 && !heapFull) {
      if (this.#strikes > STAGES.length) log.info("memory: back within its limits");
      this.#strikes = 0;
      return;
    }
    this.#limit = heapFull ? "the V8 heap limit (--max-old-space-size)" : room.limit;
    const shedding = [...STAGES, "new requests"][this.#strikes++];
    if (shedding) log.warn(`memory: short under ${this.#limit}; shedding ${shedding}`);
    for (const stage of STAGES.slice(0, this.#strikes)) for (const shed of this.#shedders[stage]) shed();
  }
}
