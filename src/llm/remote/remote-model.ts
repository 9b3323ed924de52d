import type { Dispatcher } from "undici";
import { abortable, type Clock, sleep } from "../../kernel/clock.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { messageOf } from "../../kernel/errors.js";
import type { Log } from "../../kernel/log.js";
import type { CompleteOptions, Completion, Model, ModelRequest, Profile } from "../model.js";
import { ContextGauge } from "./context-gauge.js";
import { type Endpoint, endpointOf } from "./endpoint.js";
import { explain, Refusal, retryAfterMs } from "./faults.js";
import { readErrorBody, readReply } from "./read-reply.js";
import { Reply } from "./reply.js";
import { type Quirk, quirksIn, requestBody } from "./request-body.js";
import { watchdog } from "./watchdog.js";

/** A longer Retry-After goes to the router, which has another model to offer. */
const WAIT_MAX_MS = 5_000;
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

/** How a server wants to be asked. */
interface Dialect {
  path: string;
  quirks: readonly Quirk[];
}

/** The server that the settings name, and what it has shown about itself. */
interface Server {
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

  constructor(private readonly options: RemoteModelOptions) {}

  profile(): Profile {
    const { endpoint, context } = this.#server();
    return { name: endpoint.model || new URL(endpoint.origin).host, tier: "remote", contextTokens: context.tokens };
  }

  async complete(request: ModelRequest, options: CompleteOptions): Promise<Completion> {
    const { config, redact } = this.options;
    const server = this.#server();
    const { context, endpoint } = server;
    try {
      const completion = await this.#negotiate(server, request, options);
      this.#warnOfLosses(server, request, completion);
      return completion;
    } catch (error) {
      options.signal.throwIfAborted();
      if (error instanceof Refusal && error.isOverflow) context.overflowed(request, error.contextTokens);
      throw explain(error, { origin: endpoint.origin, proxied: config.PROXY_URL !== "", redact });
    }
  }

  /**
   * The problem and its fix, or nothing when all is well. It asks for a few tokens, because servers list their
   * models to anyone: only a completion proves the path, the key and the model's name.
   */
  async check(signal: AbortSignal): Promise<string | undefined> {
    try {
      await this.complete(PROBE, { signal, onText() {}, onStatus() {} });
      return undefined;
    } catch (error) {
      return signal.aborted ? "The remote model did not answer in time. Check LLM_REMOTE_URL." : messageOf(error);
    }
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.dispatcher.destroy();
  }

  #server(): Server {
    const { config, clock } = this.options;
    const settings = [
      config.LLM_REMOTE_URL,
      config.LLM_REMOTE_KEY,
      config.LLM_REMOTE_MODEL,
      config.LLM_REMOTE_CONTEXT,
    ].join("\n");
    if (this.#known?.settings !== settings || this.#known.expiresAtMs <= clock.uptimeMs()) {
      const endpoint = endpointOf(config);
      this.#known = {
        settings,
        expiresAtMs: clock.uptimeMs() + LESSONS_LAST_MS,
        endpoint,
        dialect: { path: endpoint.paths[0], quirks: [] },
        context: new ContextGauge(config.LLM_REMOTE_CONTEXT),
        warnedOfTools: false,
      };
    }
    return this.#known;
  }

  /** Servers drop the start of a long prompt, or all of the tools, and answer as if nothing had happened. */
  #warnOfLosses(server: Server, request: ModelRequest, { message, usage }: Completion): void {
    const { log } = this.options;
    if (server.context.answered(request, usage)) {
      log.warn(
        `The remote model read only ${usage.promptTokens} tokens of a longer prompt, so Mote now sends less. ` +
          "Give the server more context (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower LLM_REMOTE_CONTEXT.",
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
  async #negotiate(server: Server, request: ModelRequest, options: CompleteOptions): Promise<Completion> {
    let { dialect } = server;
    let waits = 0;
    for (;;) {
      const outcome = await this.#exchange(server.endpoint, dialect, request, options);
      if (!(outcome instanceof Refusal)) {
        server.dialect = dialect;
        return outcome;
      }
      const adapted = adapt(dialect, outcome, server.endpoint);
      const waitMs = outcome.retryAfterMs;
      if (adapted) dialect = adapted;
      else if (waitMs !== undefined && waitMs <= WAIT_MAX_MS && waits++ < WAITS_MAX) {
        options.onStatus(`The remote model is busy. Asking again in ${Math.ceil(waitMs / 1000)} s.`);
        await sleep(this.options.clock, waitMs, options.signal);
      } else throw outcome;
    }
  }

  /** One HTTP request. A refusal is returned only when no text has gone out, so that asking again is safe. */
  async #exchange(
    endpoint: Endpoint,
    { path, quirks }: Dialect,
    request: ModelRequest,
    options: CompleteOptions,
  ): Promise<Completion | Refusal> {
    const { config, clock } = this.options;
    const dispatcher = await this.#dispatcher();
    options.signal.throwIfAborted();
    const { signal, feed, stop } = watchdog(clock, config.LLM_REMOTE_TIMEOUT_S, options.signal);
    try {
      const sent = dispatcher.request({
        method: "POST",
        origin: endpoint.origin,
        path,
        headers: { ...endpoint.headers },
        body: requestBody(request, endpoint, quirks),
        signal,
        // undici's own limits would cap LLM_REMOTE_TIMEOUT_S at five minutes.
        headersTimeout: 0,
        bodyTimeout: 0,
      });
      // undici does not act on an abort until it has a connection.
      const { statusCode, headers, body } = await abortable(sent, signal);
      if (statusCode >= 300) {
        return new Refusal(statusCode, await readErrorBody(body), retryAfterMs(headers, clock.now()));
      }
      const reply = new Reply({ onText: (text) => options.onText(text), onProgress: feed });
      await readReply(body, reply, request.replyTokensMax);
      return reply.finish(endpoint.issuer, request.messages);
    } finally {
      stop();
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

/** The next thing to try after a refusal. Paths and quirks only ever advance, so this runs out. */
function adapt(dialect: Dialect, refusal: Refusal, { paths }: Endpoint): Dialect | undefined {
  const path = paths[paths.indexOf(dialect.path) + 1];
  if (refusal.isWrongPath && path) return { ...dialect, path };
  if (!refusal.blamesRequest || refusal.isOverflow) return undefined;
  const found = quirksIn(refusal.body).filter((quirk) => !dialect.quirks.includes(quirk));
  return found.length > 0 ? { ...dialect, quirks: [...dialect.quirks, ...found] } : undefined;
}
