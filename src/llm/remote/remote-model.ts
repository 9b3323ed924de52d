import type { Dispatcher } from "undici";
import { abortable, type Clock, sleep } from "../../kernel/clock.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import type { Log } from "../../kernel/log.js";
import type { Budget } from "../budget.js";
import {
  type CompleteOptions,
  type Completion,
  type Model,
  ModelError,
  type ModelRequest,
  type Profile,
} from "../model.js";
import { ContextGauge } from "./context-gauge.js";
import { adapt, type Dialect, effortFor } from "./dialect.js";
import { type Endpoint, endpointOf } from "./endpoint.js";
import { explain, Refusal, Runaway, retryAfterMs } from "./faults.js";
import { readErrorBody, readReply } from "./read-reply.js";
import { type Effort, reasoningFields } from "./reasoning.js";
import { Reply } from "./reply.js";
import { requestBody } from "./request-body.js";
import { inTermsOf, type Slot, slotsOf } from "./slots.js";
import { guessPrompt } from "./usage.js";
import { watchdog } from "./watchdog.js";

/** A longer Retry-After goes to the router, which has another model to offer. */
const WAIT_MS_MAX = 5_000;
const WAITS_MAX = 2;
/** A server can be restarted with more context, and nothing would show it. */
const LESSONS_LAST_MS = 3_600_000;

const PROBE: ModelRequest = {
  messages: [{ role: "user", content: "Say OK." }],
  tools: [],
  toolChoice: "auto",
  replyTokensMax: 16,
};

export interface RemoteModelOptions {
  config: Config;
  clock: Clock;
  log: Log;
  redact(text: string): string;
}

/** The server that the settings name, and what it has shown about itself. */
interface Server {
  slot: Slot;
  settings: string;
  expiresAtMs: number;
  endpoint: Endpoint;
  dialect: Dialect;
  context: ContextGauge;
  warnedOfTools: boolean;
}

/** A model behind an OpenAI-compatible chat completions server. */
export class RemoteModel implements Model {
  #known: Server | undefined;
  #client: { proxyUrl: string; dispatcher: Dispatcher } | undefined;

  /** `find` gives the back end as the settings stand. Without a budget, nothing is counted or capped. */
  constructor(
    private readonly options: RemoteModelOptions,
    private readonly find: (config: Config) => Slot | undefined = (config) => slotsOf(config)[0],
    private readonly budget?: Budget,
  ) {}

  profile(): Profile {
    const { endpoint, context } = this.#server();
    return { name: endpoint.model || new URL(endpoint.origin).host, tier: "remote", contextTokens: context.tokens };
  }

  async complete(request: ModelRequest, options: CompleteOptions): Promise<Completion> {
    const server = this.#server();
    try {
      return await this.#answer(server, request, options);
    } catch (error) {
      options.signal.throwIfAborted();
      if (error instanceof Refusal && error.isOverflow) server.context.overflowed(request, error.contextTokens);
      throw this.#explain(error, server);
    }
  }

  /**
   * The problem and its fix, or nothing when all is well. It asks for a few tokens, because servers list their
   * models to anyone: only a completion proves the path, the key and the model's name.
   */
  async check(signal: AbortSignal): Promise<string | undefined> {
    const server = this.#server();
    try {
      await this.#negotiate(server, PROBE, "default", { signal, onText() {}, onStatus() {} });
      return undefined;
    } catch (error) {
      if (signal.aborted)
        return inTermsOf(server.slot, "The remote model did not answer in time. Check LLM_REMOTE_URL.");
      // A few tokens are too few for a model that thinks first.
      return error instanceof Runaway ? undefined : this.#explain(error, server).message;
    }
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.dispatcher.destroy();
  }

  #server(): Server {
    const { config, clock } = this.options;
    const slot = this.find(config);
    if (!slot) throw new ModelError("missing", "That remote model is no longer set up.");
    const settings = [slot.url, slot.key, slot.model, slot.contextTokens].join("\n");
    if (this.#known?.settings !== settings || this.#known.expiresAtMs <= clock.uptimeMs()) {
      const endpoint = endpointOf(slot);
      this.#known = {
        slot,
        settings,
        expiresAtMs: clock.uptimeMs() + LESSONS_LAST_MS,
        endpoint,
        dialect: { path: endpoint.paths[0], quirks: [], refusedEfforts: [] },
        context: new ContextGauge(slot.contextTokens),
        warnedOfTools: false,
      };
    }
    return Object.assign(this.#known, { slot });
  }

  #explain(error: unknown, { slot, endpoint: { origin } }: Server): ModelError {
    const { config, redact } = this.options;
    if (error instanceof ModelError) return error;
    const { kind, message, retryAfterMs } = explain(error, { origin, proxied: config.PROXY_URL !== "", redact });
    return new ModelError(kind, inTermsOf(slot, message), retryAfterMs);
  }

  /** A model that loses itself in reasoning is asked once more without, if it can be and has said nothing yet. */
  async #answer(server: Server, request: ModelRequest, options: CompleteOptions): Promise<Completion> {
    const effort = this.options.config.LLM_REASONING;
    let hasSpoken = false;
    const onText = (text: string): void => {
      hasSpoken = true;
      options.onText(text);
    };
    try {
      return await this.#negotiate(server, request, effort, { ...options, onText });
    } catch (error) {
      const canStopThinking = effort !== "none" && effortFor(server.dialect, "none") === "none";
      if (!(error instanceof Runaway) || hasSpoken || !canStopThinking) throw error;
      options.onStatus("The model was reasoning for too long. Asking it for a direct answer.");
      return this.#negotiate(server, request, "none", options);
    }
  }

  /** Servers drop the start of a long prompt, or all of the tools, and answer as if nothing had happened. */
  #warnOfLosses(server: Server, request: ModelRequest, { message, usage }: Completion): void {
    const { log } = this.options;
    if (server.context.answered(request, usage)) {
      log.warn(
        `The remote model read only ${usage.promptTokens} tokens of a longer prompt, so Mote now sends less. ` +
          inTermsOf(
            server.slot,
            "Give the server more context (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower LLM_REMOTE_CONTEXT.",
          ),
      );
    }
    if (request.toolChoice === "required" && !message.calls && !server.warnedOfTools) {
      server.warnedOfTools = true;
      log.warn(
        "The remote model made no tool call where one was required. If it never does, serve a model whose chat " +
          "template supports tools (llama-server also needs --jinja).",
      );
    }
  }

  /** Asks again for as long as a refusal says what to change or how long to wait. A change is kept only if it works. */
  async #negotiate(
    server: Server,
    request: ModelRequest,
    wanted: Effort,
    options: CompleteOptions,
  ): Promise<Completion> {
    let { dialect } = server;
    let waits = 0;
    for (;;) {
      const effort = effortFor(dialect, wanted);
      const outcome = await this.#exchange(server, dialect, request, effort, options).catch((error: unknown) => {
        if (error instanceof Runaway) server.dialect = dialect;
        throw error;
      });
      if (!(outcome instanceof Refusal)) {
        server.dialect = dialect;
        return outcome;
      }
      const adapted = adapt(dialect, outcome, server.endpoint, effort);
      const waitMs = outcome.retryAfterMs;
      if (adapted) dialect = adapted;
      else if (waitMs !== undefined && waitMs <= WAIT_MS_MAX && waits++ < WAITS_MAX) {
        options.onStatus(`The remote model is busy. Asking again in ${Math.ceil(waitMs / 1000)} s.`);
        await sleep(this.options.clock, waitMs, options.signal);
      } else throw outcome;
    }
  }

  /** One HTTP request. A refusal is returned only when no text has gone out, so that asking again is safe. */
  async #exchange(
    server: Server,
    { path, quirks }: Dialect,
    request: ModelRequest,
    effort: Effort,
    options: CompleteOptions,
  ): Promise<Completion | Refusal> {
    const { config, clock } = this.options;
    const { slot, endpoint, context } = server;
    const promptTokens = guessPrompt(request);
    // Servers count reasoning against the reply's limit, so reasoning that was asked for gets room of its own.
    const spareTokens = ["default", "none"].includes(effort)
      ? 0
      : context.tokens - promptTokens - request.replyTokensMax;
    const roomTokens = Math.max(0, Math.min(spareTokens, config.LLM_REASONING_TOKENS));
    const replyTokensMax = request.replyTokensMax + roomTokens;
    const reasoning = reasoningFields(slot.style, effort, roomTokens);
    const payload = requestBody({ ...request, replyTokensMax }, endpoint, quirks, reasoning);
    const dispatcher = await this.#dispatcher();
    const settle = await this.budget?.admit(slot, { promptTokens, replyTokens: replyTokensMax }, options.signal);
    const { signal, feed, stop } = watchdog(clock, config.LLM_REMOTE_TIMEOUT_S, options.signal);
    const reply = new Reply({ onText: (text) => options.onText(text), onProgress: feed }, config.LLM_REASONING_TOKENS);
    let isAccepted = false;
    try {
      options.signal.throwIfAborted();
      const { origin, headers: ours } = endpoint;
      // undici's own limits would cap LLM_REMOTE_TIMEOUT_S at five minutes.
      const limits = { signal, headersTimeout: 0, bodyTimeout: 0 };
      const sent = dispatcher.request({ method: "POST", origin, path, headers: { ...ours }, body: payload, ...limits });
      // undici does not act on an abort until it has a connection.
      const { statusCode, headers, body } = await abortable(sent, signal);
      if (statusCode >= 300) {
        return new Refusal(statusCode, await readErrorBody(body), retryAfterMs(headers, clock.now()));
      }
      isAccepted = true;
      await readReply(body, reply, replyTokensMax);
      const completion = reply.finish(endpoint.issuer, request.messages);
      this.#warnOfLosses(server, request, completion);
      return { ...completion, usage: reply.spent(request) };
    } finally {
      stop();
      settle?.(reply.begun || (isAccepted && signal.aborted) ? reply.spent(request) : undefined);
    }
  }

  async #dispatcher(): Promise<Dispatcher> {
    const { createDispatcher } = await import("../../kernel/net/http-client.js");
    const proxyUrl = this.options.config.PROXY_URL;
    if (this.#client?.proxyUrl !== proxyUrl) {
      const stale = this.#client;
      this.#client = { proxyUrl, dispatcher: createDispatcher(proxyUrl) };
      // Closing lets the requests that it still carries finish.
      stale?.dispatcher.close(() => {});
    }
    return this.#client.dispatcher;
  }
}
