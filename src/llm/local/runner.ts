import { abortable } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import { ModelError } from "../model.js";
import type { ModelStore } from "../store/store.js";
import type { NamedDownload } from "./download.js";
import { chooseModel } from "./gguf-file.js";
import { Host, type HostOptions, probeEngine } from "./host.js";
import type { Target } from "./protocol.js";
import type { Role } from "./role.js";
import type { WorkerProcess } from "./worker-process.js";

/** How much of the catalogue's resident size a model needs even with the smallest context. */
const RESIDENT_SHARE_MIN = 0.75;

export interface RunnerOptions extends HostOptions {
  store: Pick<ModelStore, "locate" | "pull">;
}

/** With neither of these, a request waits for a download however long that takes. */
export interface Patience {
  signal?: AbortSignal;
  wait?(download: NamedDownload, signal: AbortSignal): Promise<string>;
}

export type Work<T> = (worker: WorkerProcess, target: Target, signal: AbortSignal) => Promise<T>;

/** Takes the model that one setting names from the hub to a running worker. */
export class Runner {
  readonly #host: Host;
  /** One for each request in progress, so that `close` can end them all. */
  readonly #requests = new Set<AbortController>();
  #closed: ModelError | undefined;
  #probe: Promise<string | undefined> | undefined;
  #download: NamedDownload | undefined;

  constructor(
    private readonly options: RunnerOptions,
    private readonly role: Role,
  ) {
    this.#host = new Host(options, role);
  }

  get isResident(): boolean {
    return this.#host.isResident;
  }

  /** The download that is under way. */
  get download(): NamedDownload | undefined {
    return this.#download;
  }

  /** Runs `work` under a signal that both the caller and `close` abort, and rejects as soon as either does. */
  async use<T>({ signal: outer, wait = ({ done }) => done }: Patience, work: Work<T>): Promise<T> {
    outer?.throwIfAborted();
    if (this.#closed) throw this.#closed;
    const abort = new AbortController();
    const { signal } = abort;
    const forward = (): void => abort.abort(outer?.reason);
    outer?.addEventListener("abort", forward);
    this.#requests.add(abort);
    try {
      const target = await abortable(this.#obtain(signal, wait), signal);
      const result = this.#host.use(target, signal, (worker) => work(worker, target, signal));
      return await abortable(result, signal);
    } finally {
      outer?.removeEventListener("abort", forward);
      this.#requests.delete(abort);
    }
  }

  /** Gives the model's memory back. A request in flight finishes first, unless memory is short. */
  unload(): void {
    this.#host.unload();
  }

  close(): Promise<void> {
    this.#closed = new ModelError("missing", "The local model has been shut down.");
    for (const request of this.#requests) request.abort(this.#closed);
    return this.#host.close();
  }

  /** Finds the file that the settings name now, starting its download if it is not here. */
  async #obtain(signal: AbortSignal, wait: Required<Patience>["wait"]): Promise<Target> {
    const { config, store } = this.options;
    const { setting } = this.role;
    const [ref, contextTokens] = [config[setting], this.role.contextTokens(config)];
    if (ref === "none") {
      throw new ModelError("missing", `There is no local model. ${chooseModel(setting)} Or set LLM_REMOTE_URL.`);
    }
    const { name, path, present, downloadable, residentMb } = await (async () => store.locate(ref))().catch(asMissing);
    if (present || !downloadable) return { setting, name, path, contextTokens };

    // Hundreds of megabytes are not worth fetching for a model that cannot run.
    if (!this.#download && !this.isResident) this.#host.checkRoom(name, residentMb * MB * RESIDENT_SHARE_MIN);
    await this.#checkEngine();
    signal.throwIfAborted();
    const { progress, done } = store.pull(ref);
    const download = { name, progress, done: done.catch(asMissing) };
    const forget = (): void => {
      if (this.#download === download) this.#download = undefined;
    };
    this.#download = download;
    download.done.then(forget, forget);
    return { setting, name, path: await wait(download, signal), contextTokens };
  }

  async #checkEngine(): Promise<void> {
    this.#probe ??= probeEngine(this.options.config, this.options.workerPath, this.options.clock).catch(messageOf);
    const problem = await this.#probe;
    if (problem === undefined) return;
    this.#probe = undefined;
    throw new ModelError("missing", problem);
  }
}

function asMissing(error: unknown): never {
  throw new ModelError("missing", messageOf(error));
}
