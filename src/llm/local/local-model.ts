import { abortable } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import {
  type CompleteOptions,
  type Completion,
  type Model,
  ModelError,
  type ModelRequest,
  type Profile,
} from "../model.js";
import { describeProgress, type ModelStore } from "../store/store.js";
import { promptTokens } from "../tokens.js";
import { awaitDownload, type NamedDownload } from "./download.js";
import { CHOOSE_A_MODEL } from "./gguf-file.js";
import { Host, type HostOptions, probeEngine, type Target } from "./host.js";
import { buildPrompt, scaffoldTokens } from "./prompt.js";
import { ReplyReader } from "./reply-reader.js";

export { probeEngine };

/** After an overflow, aim a little under what would just have fitted. */
const OVERFLOW_MARGIN = 0.9;

/** How much of the catalogue's resident size a model needs even with the smallest context. */
const RESIDENT_SHARE_MIN = 0.75;

export interface LocalModelOptions extends HostOptions {
  store: Pick<ModelStore, "locate" | "pull">;
}

export interface LocalStatus {
  name: string;
  state: "off" | "downloading" | "unloaded" | "loading" | "loaded";
  /** The download's progress, or why the last request failed. */
  detail?: string;
  /** Of the worker. */
  pid?: number;
}

/** A GGUF model, run by node-llama-cpp in a child process. */
export class LocalModel implements Model {
  readonly #host: Host;
  /** One for each request in progress, so that `close` can end them all. */
  readonly #requests = new Set<AbortController>();
  #closed: ModelError | undefined;
  #probe: Promise<string | undefined> | undefined;
  #download: NamedDownload | undefined;
  #problem: string | undefined;
  /** What an overflow taught us. It holds only for the settings that it was learned under. */
  #fit: { settings: string; contextTokens: number } | undefined;

  constructor(private readonly options: LocalModelOptions) {
    this.#host = new Host(options);
  }

  get status(): LocalStatus {
    const name = this.options.config.LLM_LOCAL_MODEL;
    const { resident } = this.#host;
    if (isOff(name)) return { name, state: "off" };
    if (this.#download) {
      return { name, state: "downloading", detail: describeProgress(this.#download.name, this.#download.progress) };
    }
    const state = resident ? (resident.target ? "loaded" : "loading") : "unloaded";
    return { name, state, detail: this.#problem, pid: resident?.pid };
  }

  profile(): Profile {
    const { LLM_LOCAL_MODEL: name, LLM_LOCAL_CONTEXT: size } = this.options.config;
    const learned = this.#fit?.settings === this.#settings() ? this.#fit.contextTokens : undefined;
    return { name, tier: "local", contextTokens: learned ?? size - scaffoldTokens(size) };
  }

  complete(request: ModelRequest, { signal, onText, onStatus }: CompleteOptions): Promise<Completion> {
    const { config, clock } = this.options;
    return this.#attempt(signal, async (signal) => {
      const waitMs = config.MODEL_WAIT_S * 1000;
      const target = await this.#obtain(signal, (download) =>
        awaitDownload(download, { clock, waitMs, signal, onStatus }),
      );
      const { opening, ...prompt } = buildPrompt(request, target.contextTokens);
      const reader = new ReplyReader(request.tools, opening, onText);
      const { replyTokensMax } = request;
      const input = { ...prompt, path: target.path, replyTokensMax };
      const output = await this.#host.use(target, signal, (worker) =>
        worker.run(
          "generate",
          { ...input, threads: config.LLM_LOCAL_THREADS },
          { signal, onText: (text) => reader.push(text) },
        ),
      );
      if (output.end === "overflow") throw this.#overflow(request, output);
      return { message: reader.finish(), truncated: output.end === "length", usage: output.usage };
    });
  }

  /** Downloads the model if need be, however long that takes, and loads it. */
  preload(): Promise<void> {
    return this.#attempt(undefined, async (signal) => {
      const target = await this.#obtain(signal, ({ done }) => done);
      await this.#host.use(target, signal, async () => {});
    });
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

  /** Runs `work` under a signal that both the caller and `close` abort, and rejects as soon as either does. */
  async #attempt<T>(outer: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    outer?.throwIfAborted();
    if (this.#closed) throw this.#closed;
    const abort = new AbortController();
    const forward = (): void => abort.abort(outer?.reason);
    outer?.addEventListener("abort", forward);
    this.#requests.add(abort);
    try {
      const result = await abortable(work(abort.signal), abort.signal);
      this.#problem = undefined;
      return result;
    } catch (error) {
      if (error instanceof ModelError && (error.kind === "missing" || error.kind === "down"))
        this.#problem = error.message;
      throw error;
    } finally {
      outer?.removeEventListener("abort", forward);
      this.#requests.delete(abort);
    }
  }

  /** Finds the file that the settings name now, starting its download if it is not here. */
  async #obtain(signal: AbortSignal, wait: (download: NamedDownload) => Promise<string>): Promise<Target> {
    const { config, store } = this.options;
    const { LLM_LOCAL_MODEL: ref, LLM_LOCAL_CONTEXT: contextTokens } = config;
    if (isOff(ref)) {
      throw new ModelError("missing", `There is no local model. ${CHOOSE_A_MODEL} Or set LLM_REMOTE_URL.`);
    }
    const { name, path, present, downloadable, residentMb } = await (async () => store.locate(ref))().catch(asMissing);
    if (present || !downloadable) return { name, path, contextTokens };

    // Hundreds of megabytes are not worth fetching for a model that cannot run.
    if (!this.#download && !this.#host.resident) this.#host.checkRoom(name, residentMb * MB * RESIDENT_SHARE_MIN);
    await this.#checkEngine();
    signal.throwIfAborted();
    const { progress, done } = store.pull(ref);
    const download = { name, progress, done: done.catch(asMissing) };
    this.#download = download;
    download.done
      .catch((error) => {
        this.#problem = messageOf(error);
      })
      .finally(() => {
        if (this.#download === download) this.#download = undefined;
      });
    return { name, path: await wait(download), contextTokens };
  }

  async #checkEngine(): Promise<void> {
    this.#probe ??= probeEngine(this.options.workerPath, this.options.clock).catch(messageOf);
    const problem = await this.#probe;
    if (problem === undefined) return;
    this.#probe = undefined;
    throw new ModelError("missing", problem);
  }

  /** The caller fits prompts by estimate, so its budget shrinks by as much as the estimate fell short. */
  #overflow(request: ModelRequest, real: { promptTokens: number; contextTokens: number }): ModelError {
    const { replyTokensMax } = request;
    const scaffold = scaffoldTokens(this.options.config.LLM_LOCAL_CONTEXT);
    const share = (real.contextTokens - replyTokensMax - scaffold) / Math.max(1, real.promptTokens - scaffold);
    const fitted = Math.floor(replyTokensMax + promptTokens(request) * Math.max(0, share) * OVERFLOW_MARGIN);
    const contextTokens = Math.min(fitted, real.contextTokens - scaffold, this.profile().contextTokens);
    this.#fit = { settings: this.#settings(), contextTokens };
    return new ModelError(
      "overflow",
      `A prompt of ${real.promptTokens} tokens and a reply of ${replyTokensMax} do not fit the local model's ${real.contextTokens + 1}. Send less, or raise LLM_LOCAL_CONTEXT.`,
    );
  }

  #settings(): string {
    const { LLM_LOCAL_MODEL, LLM_LOCAL_CONTEXT } = this.options.config;
    return `${LLM_LOCAL_CONTEXT} ${LLM_LOCAL_MODEL}`;
  }
}

function isOff(ref: string): boolean {
  return ref === "none" || ref === "";
}

function asMissing(error: unknown): never {
  throw new ModelError("missing", messageOf(error));
}
