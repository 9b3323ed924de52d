import type { Cancel, Clock } from "../kernel/clock.js";
import type { ConfigInputs } from "../kernel/config/layers.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { messageOf } from "../kernel/errors.js";
import type { Status } from "../kernel/health.js";
import type { Log } from "../kernel/log.js";
import type { MemoryGuard } from "../kernel/memory-guard.js";
import type { LocalModel } from "./local/local-model.js";
import type { Models } from "./model.js";
import type { RemoteModel } from "./remote/remote-model.js";
import type { Router } from "./router.js";
import { parseReference } from "./store/reference.js";
import type { ModelStore } from "./store/store.js";

const PRELOAD_RETRY_MS = 60_000;

/** Lets the settings refuse a model that the catalogue does not have. */
export const MODEL_CHECKS: ConfigInputs["checks"] = { LLM_LOCAL_MODEL: (value) => parseReference(value, "") };

export interface BackendsOptions {
  config: Config;
  clock: Clock;
  log: Log;
  redact(text: string): string;
  guard: MemoryGuard;
  workerPath?: string;
}

/** The router and its back ends, each imported on first use: a home that needs only reflex pays for none. */
export class Backends implements Models {
  #router: Router | undefined;
  #store: ModelStore | undefined;
  #local: LocalModel | undefined;
  #remote: RemoteModel | undefined;
  #preloadStatus: Status | undefined;
  #cancelRetry: Cancel | undefined;
  #preloads = 0;
  #isClosed = false;

  constructor(private readonly options: BackendsOptions) {}

  readonly complete: Models["complete"] = async (build, options) => {
    const { Router } = await import("./router.js");
    const backends = { local: () => this.#loadLocal(), remote: () => this.#loadRemote() };
    this.#router ??= new Router({ ...this.options, backends });
    return this.#router.complete(build, options);
  };

  /** Loads the local model now and after each change of it, and tries again while that fails. */
  keepLoaded(status: Status): void {
    this.#preloadStatus = status;
    this.#cancelRetry?.();
    const load = async (): Promise<void> => {
      if (this.options.config.LLM_LOCAL_MODEL !== "none") await (await this.#loadLocal()).preload();
    };
    const serial = ++this.#preloads;
    // The late end of an earlier model's download says nothing about the one that is set now.
    const isCurrent = (): boolean => serial === this.#preloads && !this.#isClosed;
    load().then(
      () => isCurrent() && status.up(),
      (error) => {
        if (!isCurrent()) return;
        status.down(messageOf(error));
        this.#cancelRetry = this.options.clock.after(PRELOAD_RETRY_MS, () => this.keepLoaded(status));
      },
    );
  }

  unload(): void {
    this.#local?.unload();
  }

  onSettingsChanged(changed: readonly string[]): void {
    this.#router?.reset();
    if (!changed.includes("LLM_LOCAL_MODEL") && !changed.includes("LLM_LOCAL_CONTEXT")) return;
    this.unload();
    if (this.#preloadStatus) this.keepLoaded(this.#preloadStatus);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelRetry?.();
    await Promise.all([this.#local?.close(), this.#remote?.close(), this.#store?.close()]);
  }

  async #loadLocal(): Promise<LocalModel> {
    const [{ LocalModel }, { ModelStore }] = await Promise.all([
      import("./local/local-model.js"),
      import("./store/store.js"),
    ]);
    this.#store ??= new ModelStore(this.options);
    this.#local ??= new LocalModel({ ...this.options, store: this.#store });
    // The import may have outlasted the runtime, and then nothing else would end the worker.
    if (this.#isClosed) await this.#local.close();
    return this.#local;
  }

  async #loadRemote(): Promise<RemoteModel> {
    const { RemoteModel } = await import("./remote/remote-model.js");
    this.#remote ??= new RemoteModel(this.options);
    return this.#remote;
  }
}
