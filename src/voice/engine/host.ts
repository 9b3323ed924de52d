import { abortable, type Cancel } from "../../kernel/clock.js";
import { MoteError } from "../../kernel/errors.js";
import { MB, type MemoryGuard } from "../../kernel/memory-guard.js";
import { packagePath } from "../../kernel/paths.js";
import type { VoiceBase } from "../speech.js";
import { WorkerProcess } from "./worker-process.js";

/** Node and ONNX Runtime, before any model. */
const WORKER_BYTES = 70 * MB;

const JOBS_MAX = 16;

/** After this many crashes in a row, each start waits twice as long as the last. */
const QUICK_RESTARTS = 3;
const BACK_OFF_MS = { first: 1000, max: 60_000 };
/** A crash this long after the last one begins a new row. */
const ROW_GAP_MS = 2 * BACK_OFF_MS.max;

export interface EngineOptions extends VoiceBase {
  guard: Pick<MemoryGuard, "room">;
  /** Another build of the worker, such as one with a stub for sherpa-onnx. */
  workerPath?: string;
}

/** What is about to be loaded. */
export interface Need {
  name: string;
  bytes: number;
  /** Another way to make do, beside more memory. */
  otherwise: string;
}

/** Decides when the speech process lives, and gives it one slow job at a time. */
export class Host {
  #worker: WorkerProcess | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #jobs = 0;
  #holders = 0;
  #cancelIdle: Cancel | undefined;
  #crashes: { count: number; atMs: number; message: string } | undefined;
  #isClosed = false;

  constructor(private readonly options: EngineOptions) {}

  get living(): WorkerProcess | undefined {
    return this.#worker?.isAlive ? this.#worker : undefined;
  }

  /** The living worker or a new one, provided that there is room for `need` in it. */
  async workerFor({ name, bytes, otherwise }: Need): Promise<WorkerProcess> {
    // The room is measured only once the last worker's memory is back.
    if (!this.living) await this.#worker?.exited;
    if (this.#isClosed) throw stopping();
    const room = this.options.guard.room();
    const shortMb = Math.ceil((bytes + (this.living ? 0 : WORKER_BYTES) - room.bytes) / MB);
    if (shortMb <= 0) return this.living ?? this.#start();
    const cause = `${name} needs about ${shortMb} MB more memory than ${room.limit} leaves.`;
    throw new MoteError("unavailable", `${cause} Allow more, or ${otherwise}.`);
  }

  /** Runs `work` after all earlier work. Native work cannot be stopped, so an abort frees only the caller. */
  async enqueue<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.#jobs >= JOBS_MAX) throw new MoteError("busy", "The speech engine has too much to do. Try again shortly.");
    this.#jobs++;
    const release = this.hold();
    const result = this.#queue
      .then(async () => {
        signal.throwIfAborted();
        const output = await work();
        this.#crashes = undefined;
        return output;
      })
      .finally(() => {
        this.#jobs--;
        release();
      });
    this.#queue = result.catch(() => {});
    return abortable(result, signal);
  }

  /** Keeps the worker from being unloaded as idle, until the result is called. */
  hold(): Cancel {
    const { config, clock } = this.options;
    this.#cancelIdle?.();
    this.#holders++;
    return () => {
      if (--this.#holders > 0 || !this.living || config.SPEECH_IDLE_S === 0) return;
      this.#cancelIdle = clock.after(config.SPEECH_IDLE_S * 1000, () => void this.stop("it was idle"));
    };
  }

  async stop(why: string): Promise<void> {
    this.#cancelIdle?.();
    if (this.living) this.options.log.debug(`speech: unloading the engine, because ${why}`);
    await this.#worker?.stop(new MoteError("unavailable", `The speech engine was unloaded, because ${why}.`));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelIdle?.();
    await this.#worker?.stop(stopping());
    await this.#queue;
  }

  #start(): WorkerProcess {
    const { config, clock, log, workerPath: path = packagePath("dist", "speech-worker.js") } = this.options;
    this.#checkBackOff();
    const onCrash = ({ message }: Error): void => {
      const [last, atMs] = [this.#crashes, clock.uptimeMs()];
      this.#crashes = { count: last && atMs - last.atMs < ROW_GAP_MS ? last.count + 1 : 1, atMs, message };
      if (this.#crashes.count === 1 || message !== last?.message) log.warn(`speech: ${message}`);
    };
    this.#worker = new WorkerProcess({ path, clock, stallMs: () => config.SPEECH_TIMEOUT_S * 1000, onCrash });
    return this.#worker;
  }

  #checkBackOff(): void {
    if (!this.#crashes || this.#crashes.count < QUICK_RESTARTS) return;
    const { count, atMs, message } = this.#crashes;
    const waitMs = Math.min(BACK_OFF_MS.first * 2 ** (count - QUICK_RESTARTS), BACK_OFF_MS.max);
    if (this.options.clock.uptimeMs() - atMs >= waitMs) return;
    throw new MoteError("unavailable", `${message} It keeps failing, so it rests for ${waitMs / 1000} s.`);
  }
}

function stopping(): MoteError {
  return new MoteError("cancelled", "The speech engine has been closed.");
}
