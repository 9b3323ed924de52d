import {
  type CompleteOptions,
  type Completion,
  type Model,
  ModelError,
  type ModelRequest,
  type Profile,
} from "../model.js";
import { promptTokens } from "../tokens.js";
import { awaitDownload } from "./download.js";
import { buildPrompt, scaffoldTokens } from "./prompt.js";
import { ReplyReader } from "./reply-reader.js";
import { GENERAL } from "./role.js";
import { type Patience, Runner, type RunnerOptions } from "./runner.js";

export { probeEngine } from "./host.js";

/** After an overflow, aim a little under what would just have fitted. */
const OVERFLOW_MARGIN = 0.9;

/** A GGUF model, run by node-llama-cpp in a child process. */
export class LocalModel implements Model {
  readonly #runner: Runner;
  /** What an overflow taught us. It holds only for the settings that it was learned under. */
  #fit: { settings: string; contextTokens: number } | undefined;

  constructor(private readonly options: RunnerOptions) {
    this.#runner = new Runner(options, GENERAL);
  }

  get isResident(): boolean {
    return this.#runner.isResident;
  }

  profile(): Profile {
    const { LLM_LOCAL_MODEL: name, LLM_LOCAL_CONTEXT: size } = this.options.config;
    const learned = this.#fit?.settings === this.#settings() ? this.#fit.contextTokens : undefined;
    return { name, tier: "local", contextTokens: learned ?? size - scaffoldTokens(size) };
  }

  complete(request: ModelRequest, { signal, onText, onStatus }: CompleteOptions): Promise<Completion> {
    const { config, clock } = this.options;
    const waitMs = config.MODEL_WAIT_S * 1000;
    const wait: Patience["wait"] = (download, signal) => awaitDownload(download, { clock, waitMs, signal, onStatus });
    return this.#runner.use({ signal, wait }, async (worker, { contextTokens }, signal) => {
      const { opening, ...prompt } = buildPrompt(request, contextTokens);
      const reader = new ReplyReader(request.tools, opening, onText);
      const input = { ...prompt, replyTokensMax: request.replyTokensMax, threads: config.LLM_LOCAL_THREADS };
      const output = await worker.run("generate", input, { signal, onText: (text) => reader.push(text) });
      if (output.end === "overflow") throw this.#overflow(request, output);
      return { message: reader.finish(), truncated: output.end === "length", usage: output.usage };
    });
  }

  /** Downloads the model if need be, however long that takes, and loads it. */
  preload(): Promise<void> {
    return this.#runner.use({}, async () => {});
  }

  unload(): void {
    this.#runner.unload();
  }

  close(): Promise<void> {
    return this.#runner.close();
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
