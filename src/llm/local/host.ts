import { type Cancel, type Clock, systemClock } from "../../kernel/clock.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { messageOf } from "../../kernel/errors.js";
import type { Log } from "../../kernel/log.js";
import { MB, type MemoryGuard } from "../../kernel/memory-guard.js";
import { packagePath } from "../../kernel/paths.js";
import { ModelError } from "../model.js";
import { ggufBytes } from "./gguf-file.js";
import type { Gpu, Target } from "./protocol.js";
import type { Role } from "./role.js";
import { WorkerProcess } from "./worker-process.js";

const WORKER_PATH = packagePath("dist", "model-worker.js");

export interface HostOptions {
  config: Config;
  clock: Clock;
  log: Log;
  guard: Pick<MemoryGuard, "room">;
  /** Another build of the worker, such as one with a stub engine. */
  workerPath?: string;
  /** Holds a fault for `mote doctor`, until it is called with none. */
  warn?(name: string, problem: string | undefined): void;
  /** A model that had been loaded is gone, and not because it was unloaded. */
  onCrash?(error: Error): void;
}

/** Why the engine cannot run here and what to do about it, or `undefined` if it can. */
export async function probeEngine(
  config: Config,
  path = WORKER_PATH,
  clock = systemClock,
): Promise<string | undefined> {
  const worker = new WorkerProcess({ path, clock, stallMs: () => config.LLM_LOCAL_STALL_S * 1000 });
  const problem = await worker.run("start", {}).then(() => undefined, messageOf);
  await worker.stop();
  return problem;
}

/** Decides when a worker lives, and lends it to one user at a time. */
export class Host {
  #worker: WorkerProcess | undefined;
  #loaded: Target | undefined;
  /** What was asked for at the last load, whether it was to be had or not. */
  #gpu: Gpu | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #users = 0;
  #retired = false;
  #cancelIdle: Cancel | undefined;

  constructor(
    private readonly options: HostOptions,
    private readonly role: Role,
  ) {}

  get isResident(): boolean {
    return this.#worker?.isAlive === true;
  }

  /** Runs `work` after all earlier work, with `target` loaded. A load outlives a cancel: the next user will want it. */
  use<T>(target: Target, signal: AbortSignal, work: (worker: WorkerProcess) => Promise<T>): Promise<T> {
    this.#cancelIdle?.();
    this.#users++;
    const result = this.#queue
      .then(() => this.#ready(target, signal))
      .then(work)
      .finally(() => {
        this.#users--;
        this.#rest();
      });
    this.#queue = result.catch(() => {});
    return result;
  }

  /** At once if memory is short; otherwise when the work in hand is done. */
  unload(): void {
    if (!this.#worker?.isAlive) return;
    const { bytes, limit } = this.options.guard.room();
    this.#retired = true;
    if (bytes >= 0 && this.#users > 0) return;
    const fix = this.role.waysToFit(this.#loaded?.name);
    void this.#worker.stop(
      new ModelError("missing", `The local model was unloaded: memory ran short under ${limit}. ${fix}`),
    );
  }

  checkRoom(name: string, neededBytes: number): void {
    const { bytes, limit } = this.options.guard.room();
    if (neededBytes <= bytes) return;
    const shortMb = Math.ceil((neededBytes - bytes) / MB);
    const fix = this.role.waysToFit(name);
    throw new ModelError(
      "missing",
      `The local model ${name} needs at least ${shortMb} MB more memory than ${limit} leaves. ${fix}`,
    );
  }

  async close(): Promise<void> {
    this.#cancelIdle?.();
    this.#retired = true;
    await this.#worker?.stop();
    await this.#queue;
  }

  #rest(): void {
    const { config, clock, log } = this.options;
    if (this.#retired) void this.#worker?.stop();
    const idleS = this.role.idleS(config);
    if (this.#users > 0 || !this.#worker?.isAlive || idleS === 0) return;
    this.#cancelIdle = clock.after(idleS * 1000, () => {
      log.debug(`local model: ${this.#loaded?.name} is idle, so unloaded`);
      void this.#worker?.stop();
    });
  }

  async #ready(target: Target, signal: AbortSignal): Promise<WorkerProcess> {
    signal.throwIfAborted();
    const same = this.#loaded?.path === target.path && this.#loaded.contextTokens === target.contextTokens;
    const gpu = this.role.gpu?.(this.options.config);
    if (this.#worker?.isAlive && same && gpu === this.#gpu) return this.#worker;
    // The room is measured only once the last worker's memory is back.
    await this.#worker?.stop();
    this.checkRoom(target.name, this.role.workerBytes + (await ggufBytes(target)));
    signal.throwIfAborted();
    if (gpu !== this.#gpu) this.options.warn?.("gpu", undefined);
    this.#gpu = gpu;
    return gpu ? this.#loadOnGpu(target, gpu) : this.#load(target);
  }

  /** The CPU gets a worker of its own, since a driver that fails can take its process along. */
  async #loadOnGpu(target: Target, gpu: Gpu): Promise<WorkerProcess> {
    const { warn } = this.options;
    try {
      const worker = await this.#load(target, gpu);
      warn?.("gpu", undefined);
      return worker;
    } catch (error) {
      if (this.#retired) throw error;
      // If this fails too, the GPU was not at fault.
      const worker = await this.#load(target);
      const fix = "Set it to off, or correct this:";
      warn?.("gpu", `LLM_LOCAL_GPU is ${gpu}, but the model runs on the CPU. ${fix} ${messageOf(error)}`);
      return worker;
    }
  }

  async #load(target: Target, gpu?: Gpu): Promise<WorkerProcess> {
    const { config, clock, log, onCrash, workerPath: path = WORKER_PATH } = this.options;
    const startedMs = clock.uptimeMs();
    const worker = new WorkerProcess({
      path,
      clock,
      nodeFlags: this.role.nodeFlags,
      usesGpu: gpu !== undefined,
      stallMs: () => config.LLM_LOCAL_STALL_S * 1000,
      onCrash: (error) => this.#loaded && onCrash?.(error),
    });
    this.#worker = worker;
    this.#loaded = undefined;
    this.#retired = false;
    try {
      await worker.run("start", { gpu });
      await this.role.load(worker, target, (bytes) => this.checkRoom(target.name, bytes));
    } catch (error) {
      await worker.stop();
      throw error;
    }
    this.#loaded = target;
    log.debug(`local model: loaded ${target.name} in ${Math.round(clock.uptimeMs() - startedMs)} ms`);
    return worker;
  }
}
