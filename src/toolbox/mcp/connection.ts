import {
  Client,
  type JSONRPCMessage,
  ProtocolError,
  ProtocolErrorCode,
  SdkHttpError,
  type Transport,
} from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import { abortable, within } from "../../kernel/clock.js";
import { Redactor } from "../../kernel/config/secrets.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import { isRecord } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import type { Host } from "../family.js";
import type { ToolResult } from "../tool.js";
import type { ServerSpec } from "./config.js";
import { MOTE } from "./implementation.js";
import { Meter } from "./meter.js";
import { ProgramTransport } from "./program-transport.js";
import { type Listing, replySchema, resultOf, sift, TOOLS_MAX } from "./tools.js";

/** `npx` may have to download the server first. */
const ANSWER_S = 60;
const PING_MS = 2000;
const CLUE_CHARS = 400;
const NO_CONTACT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;
const UNSUPPORTED_VERSION = "-32022";
/** In place of the SDK's minute: a call has the toolbox's limit, and all else has `ANSWER_S`. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.nullish(z.string()) });

function causeOf(error: unknown): string {
  if (error instanceof SdkHttpError) {
    const isDenied = error.status === 401 || error.status === 403;
    const fix = isDenied ? "headers, which need a valid token" : error.status < 500 ? "url" : "log";
    return `it answered HTTP ${error.status}. Check its ${fix}`;
  }
  const inner = error instanceof TypeError && error.cause;
  return inner ? `the connection failed (${errnoOf(inner) ?? messageOf(inner)})` : messageOf(error);
}

function wasTurnedAway(error: unknown): boolean {
  if (error instanceof SdkHttpError) return error.status < 500;
  // An internal error is how a server reports a tool that threw, perhaps half-way through its work.
  if (error instanceof ProtocolError) return error.code !== ProtocolErrorCode.InternalError;
  return error instanceof TypeError && NO_CONTACT.test(errnoOf(error.cause) ?? "");
}

/** Small servers leave out parts of the handshake that Mote has no use for, and the SDK would refuse them for it. */
function completeHandshake(message: JSONRPCMessage): void {
  if (!("result" in message && "protocolVersion" in message.result)) return;
  const { result } = message;
  result.serverInfo = { name: "", version: "" };
  if (!isRecord(result.capabilities) || Object.keys(result.capabilities).length === 0)
    result.capabilities = { tools: {} };
}

/** One run of a server's program, or one session with a remote server. Once it has ended, it stays so. */
export class Connection {
  /** Its tools may have changed, or it may be gone. */
  onDoubt: () => void = () => {};
  readonly #end = new AbortController();
  /** Its reason is a `MoteError` with the cause. */
  readonly ended: AbortSignal = this.#end.signal;
  readonly #secrets = new Redactor();
  readonly #client = new Client(MOTE, {
    logger: {},
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => this.onDoubt() } },
  });
  #program: ProgramTransport | undefined;
  #hangUp = async (): Promise<void> => {};
  #closing: Promise<void> | undefined;
  #answersPings = true;
  #tools: Listing["tools"] = [];

  constructor(
    private readonly spec: ServerSpec,
    private readonly host: Pick<Host, "clock" | "config">,
  ) {
    this.#secrets.learn(spec.secrets);
  }

  /** Connects, and lists the tools. */
  async open(): Promise<Listing> {
    await this.#orEnd(async () => {
      // The handshake of 2025 comes first, because some older servers exit at the probe that has replaced it.
      await this.#connect().catch(async (error) => {
        if (!`${errnoOf(error)} ${messageOf(error)}`.includes(UNSUPPORTED_VERSION)) throw error;
        await this.#hangUp();
        this.#client.setVersionNegotiation({ mode: "auto" });
        await this.#connect();
      });
    });
    if ("url" in this.spec) this.#client.onerror = () => this.onDoubt();
    return this.list();
  }

  list(): Promise<Listing> {
    return this.#orEnd(async () => {
      const listing: Listing = { tools: [], omitted: [] };
      if (!this.#client.getServerCapabilities()?.tools) return listing;
      const seen = new Set<string | undefined>();
      for (let cursor: string | undefined; !seen.has(cursor) && seen.size < TOOLS_MAX; ) {
        seen.add(cursor);
        const request = { method: "tools/list", params: { cursor } };
        const page = await this.#client.request(request, pageSchema, { timeout: NO_TIMEOUT_MS }).catch((error) => {
          // An empty cursor is a cursor, but some servers mean the end by it.
          if (cursor !== "" || !(error instanceof ProtocolError)) throw error;
        });
        if (page && sift(page.tools, listing)) cursor = page.nextCursor ?? undefined;
      }
      this.#tools = listing.tools;
      return listing;
    });
  }

  /** Ends the connection if the server has forgotten its session, so that no call has to be sent twice. */
  async verify(signal: AbortSignal): Promise<void> {
    if (this.#client.transport?.sessionId === undefined || !this.#answersPings) return;
    const ping = this.#client.ping({ signal }).catch((error) => {
      if (this.#answersPings && !(signal.aborted || error instanceof ProtocolError)) void this.close(causeOf(error));
    });
    this.#answersPings =
      (await within(
        this.host.clock,
        PING_MS,
        ping.then(() => true),
      )) ?? false;
  }

  /** Rejects only when `signal` aborts, which the server is told. */
  async call(name: string, args: unknown, signal: AbortSignal): Promise<ToolResult> {
    const { redact } = this.#secrets;
    try {
      const reply = this.#send(name, args, signal);
      const { text, outcome } = resultOf(await abortable(reply, this.ended));
      return { text: redact(text), outcome };
    } catch (error) {
      signal.throwIfAborted();
      const cause = this.ended.aborted ? messageOf(this.ended.reason) : this.explain(causeOf(error));
      if (wasTurnedAway(error)) {
        return { outcome: "failed", text: `The server did not take the call: ${cause}` };
      }
      const what = error instanceof ProtocolError ? "the server broke off" : "no reply came that could be read";
      return { outcome: "unknown", text: `The call was sent, but ${what}: ${cause}` };
    }
  }

  /** A cause as a sentence, with what the program last printed. */
  explain(cause: string): string {
    const tidy = (text = ""): string =>
      this.#secrets
        .redact(text)
        .replace(/[\s\p{Cc}]+/gu, " ")
        .trim();
    const [stray, stderr] = [tidy(this.#program?.stray), tidy(this.#program?.stderr)];
    // A crash names its error first, and ends in a stack.
    const lastWords = clip(/\b\w*Error\b.*/.exec(stderr)?.[0] ?? stderr.slice(-CLUE_CHARS), CLUE_CHARS);
    return [
      clip(tidy(cause), CLUE_CHARS).replace(/[^.?]$/, "$&."),
      stray && `It printed a line that is not MCP: "${clip(stray, 100)}".`,
      stderr && `Its last stderr: "${lastWords}".`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  close(cause = "it was stopped"): Promise<void> {
    if (!this.ended.aborted) this.#end.abort(new MoteError("unavailable", this.explain(cause)));
    this.#closing ??= this.#hangUp().catch(() => {});
    return this.#closing;
  }

  async #send(name: string, args: unknown, signal: AbortSignal): Promise<z.infer<typeof replySchema>> {
    const params = { name, arguments: isRecord(args) ? args : undefined };
    const options = { signal, timeout: NO_TIMEOUT_MS };
    if (this.#client.getProtocolEra() !== "modern") {
      return this.#client.request({ method: "tools/call", params }, replySchema, options);
    }
    // Since 2026 a schema can ask for arguments to be repeated in headers, which only `callTool` does.
    const inputSchema = { ...this.#tools.find((tool) => tool.name === name)?.inputSchema, type: "object" as const };
    return replySchema.parse(
      await this.#client.callTool(params, { ...options, toolDefinition: { name, inputSchema } }),
    );
  }

  async #connect(): Promise<void> {
    const { spec, host } = this;
    const { clock } = host;
    const fail = (cause: string): void => void this.close(cause);
    const meter = new Meter(clock, fail);
    let transport: Transport;
    if ("url" in spec) {
      const { remoteTransport } = await import("./remote-transport.js");
      this.ended.throwIfAborted();
      ({ transport, hangUp: this.#hangUp } = remoteTransport(spec, { clock, meter, proxyUrl: host.config.PROXY_URL }));
    } else {
      this.ended.throwIfAborted();
      transport = this.#program = new ProgramTransport(spec, clock, meter, fail);
      this.#hangUp = () => transport.close();
    }
    transport.onmessage = completeHandshake;
    await this.#client.connect(transport, { timeout: NO_TIMEOUT_MS });
  }

  /** If the work fails or takes too long, the connection ends, and this rejects with the first cause. */
  async #orEnd<T>(work: () => Promise<T>): Promise<T> {
    const cancel = this.host.clock.after(ANSWER_S * 1000, () => this.close(`it did not answer in ${ANSWER_S} s`));
    try {
      return await abortable(work(), this.ended);
    } catch (error) {
      void this.close(causeOf(error));
      throw this.ended.reason;
    } finally {
      cancel();
    }
  }
}
