import type { Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { Status } from "../kernel/health.js";
import type { Log } from "../kernel/log.js";
import type { MemoryGuard } from "../kernel/memory-guard.js";
import type { Network } from "../kernel/net/network-watch.js";
import type { Embed, Helpers } from "./helpers.js";
import type { Encoders } from "./local/encoders.js";
import type { LocalModel } from "./local/local-model.js";
import type { RunnerOptions } from "./local/runner.js";
import type { Models, Picture } from "./model.js";
import { Preloader } from "./preloader.js";
import type { Routing } from "./routing.js";
import { ENCODER_SETTINGS, isOn, MODEL_SETTINGS } from "./store/settings.js";
import type { ModelStore } from "./store/store.js";

export { MODEL_CHECKS } from "./store/settings.js";

interface BackendsOptions {
  config: Config;
  clock: Clock;
  log: Log;
  redact(text: string): string;
  /** The data folder. */
  folder: string;
  guard: MemoryGuard;
  workerPath?: string;
  network?(): Network | undefined;
  warn?(name: string, problem: string | undefined): void;
}

/** The router, its back ends and the encoders, each imported on first use: a home that needs only reflex pays for none. */
export class Backends implements Models, Helpers {
  #routing: Routing | undefined;
  #store: ModelStore | undefined;
  #local: LocalModel | undefined;
  #encoders: Encoders | undefined;
  readonly #localPreloader: Preloader;
  readonly #encoderPreloader: Preloader;
  #isClosed = false;

  constructor(private readonly options: BackendsOptions) {
    const { config, clock } = options;
    this.#localPreloader = new Preloader(clock, async () => {
      if (isOn("LLM_LOCAL_MODEL", config)) await (await this.#loadLocal()).preload();
    });
    this.#encoderPreloader = new Preloader(clock, async () => {
      if (ENCODER_SETTINGS.some((setting) => isOn(setting, config))) await (await this.#loadEncoders()).preload();
    });
  }

  readonly complete: Models["complete"] = async (build, options) =>
    (await this.#loadRouting()).complete(build, options);

  /** By back end, since the start. */
  get used(): Routing["used"] {
    return this.#routing?.used ?? new Map();
  }

  async routes(): Promise<string[]> {
    return (await import("./order.js")).routesOf(this.options.config);
  }

  async describe(): Promise<string> {
    return (await this.#loadRouting()).describe();
  }

  async spending(): Promise<string> {
    return (await this.#loadRouting()).spending();
  }

  async see(picture: Picture, question: string, signal: AbortSignal): Promise<string> {
    return (await this.#loadRouting()).see({ picture, question, signal });
  }

  readonly score: Helpers["score"] = async (...request) =>
    isOn("INTERPRETER_MODEL", this.options.config) ? (await this.#loadEncoders()).score(...request) : undefined;

  readonly embed: Helpers["embed"] = async (...request) =>
    isOn("INTERPRETER_MODEL", this.options.config) ? (await this.#loadEncoders()).embed(...request) : undefined;

  readonly vectors: Embed = async (...request) =>
    isOn("EMBEDDING_MODEL", this.options.config) ? (await this.#loadEncoders()).vectors(...request) : undefined;

  readonly nearest: Helpers["nearest"] = async (...request) =>
    isOn("EMBEDDING_MODEL", this.options.config) ? (await this.#loadEncoders()).nearest(...request) : undefined;

  /** Loads the local model now and after each change of it, and tries again while that fails. */
  keepLoaded(status: Status): void {
    this.#localPreloader.start(status);
  }

  /** The same for the encoders. */
  keepEncodersLoaded(status: Status): void {
    this.#encoderPreloader.start(status);
  }

  /** Sheds the general model, or the encoders if that is gone already: they are smaller and serve more requests. */
  unload(): void {
    (this.#local?.isResident ? this.#local : this.#encoders)?.unload();
  }

  onSettingsChanged(changed: readonly string[]): void {
    this.#routing?.reset();
    this.#encoders?.reset();
    if (["LLM_LOCAL_MODEL", "LLM_LOCAL_CONTEXT", "LLM_LOCAL_GPU"].some((setting) => changed.includes(setting))) {
      this.#local?.unload();
      this.#localPreloader.again();
    }
    if (MODEL_SETTINGS.some((setting) => changed.includes(setting))) {
      this.#encoders?.unload();
      this.#encoderPreloader.again();
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#localPreloader.stop();
    this.#encoderPreloader.stop();
    await Promise.all([this.#local, this.#encoders, this.#routing, this.#store].map((part) => part?.close()));
  }

  async #runnerOptions(preloader: Preloader): Promise<RunnerOptions> {
    const { ModelStore } = await import("./store/store.js");
    this.#store ??= new ModelStore(this.options);
    return { ...this.options, store: this.#store, onCrash: (error) => preloader.fail(error) };
  }

  async #loadLocal(): Promise<LocalModel> {
    const [{ LocalModel }, options] = await Promise.all([
      import("./local/local-model.js"),
      this.#runnerOptions(this.#localPreloader),
    ]);
    this.#local ??= new LocalModel(options);
    // The import may have outlasted the runtime, and then nothing else would end the worker.
    if (this.#isClosed) await this.#local.close();
    return this.#local;
  }

  async #loadEncoders(): Promise<Encoders> {
    const [{ Encoders }, options] = await Promise.all([
      import("./local/encoders.js"),
      this.#runnerOptions(this.#encoderPreloader),
    ]);
    this.#encoders ??= new Encoders(options);
    if (this.#isClosed) await this.#encoders.close();
    return this.#encoders;
  }

  async #loadRouting(): Promise<Routing> {
    const { Routing } = await import("./routing.js");
    this.#routing ??= new Routing(this.options, () => this.#loadLocal());
    if (this.#isClosed) await this.#routing.close();
    return this.#routing;
  }
}
