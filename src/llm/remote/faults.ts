import { clamp } from "../../kernel/bounds.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import { isRecord, parseJson } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import { ModelError } from "../model.js";

const QUOTE_CHARS_MAX = 240;
/** A mistaken header must not shut a server out until the next restart. */
const RETRY_AFTER_MS_MAX = 3_600_000;

const OVERFLOW =
  /context.(length|size|window)|maximum context|(prompt|input) is too long|too many tokens|input token count|token limit|reduce the length/i;

/** The ways in which servers state the size of their context, most exact first. */
const CONTEXT_FIGURES = [
  /"n_ctx":\s*(\d+)/,
  /\b(\d+) maximum/i,
  /(?:context (?:length|size|window)|tokens allowed|limit)(?: is| of)?(?: only)?[ :(]+(\d[\d,]*)/i,
];

/** The server said no, with an HTTP status or inside a stream. It can hold secrets, so it never leaves this folder. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly body: string,
    readonly retryAfterMs?: number,
  ) {
    super(complaintIn(parseJson(body)) ?? (body.trimStart().startsWith("<") ? "" : body));
  }

  /** An error inside a 200 response often carries the status that it would have had. */
  static inReply(error: unknown): Refusal {
    const { code, type } = isRecord(error) ? error : {};
    const fallback = type === "invalid_request_error" ? 400 : 500;
    return new Refusal(Number(code) >= 400 && Number(code) < 600 ? Number(code) : fallback, JSON.stringify({ error }));
  }

  /** The request is at fault, so another one may well succeed. */
  get blamesRequest(): boolean {
    return [400, 413, 422].includes(this.status);
  }

  get isOverflow(): boolean {
    return this.status === 413 || ((this.blamesRequest || this.status === 500) && OVERFLOW.test(this.body));
  }

  get contextTokens(): number | undefined {
    const figure = CONTEXT_FIGURES.map((pattern) => pattern.exec(this.body)?.[1]).find(Boolean);
    return figure ? Number(figure.replaceAll(",", "")) : undefined;
  }

  /** Nothing is served at this path. A 404 can also mean that the model is unknown. */
  get isWrongPath(): boolean {
    return [404, 405].includes(this.status) && !/\bmodel\b/i.test(this.message);
  }
}

/** A response that cannot be used. The message completes "The remote model ...". */
export class BadReply extends Error {}

/** The model reasoned instead of answering. */
export class Runaway extends BadReply {
  constructor(symbol: "LLM_REASONING_TOKENS" | "LLM_REPLY_TOKENS") {
    super(`was cut off while it was still reasoning. Set LLM_REASONING lower, or raise ${symbol}`);
  }
}

function complaintIn(body: unknown): string | undefined {
  const outer = Array.isArray(body) ? body[0] : body;
  const error = isRecord(outer) ? (outer.error ?? outer) : outer;
  const text = isRecord(error) ? (error.message ?? error.detail) : error;
  return typeof text === "string" ? text : undefined;
}

/** Reads Retry-After. A date is measured from the server's own, because a board with no RTC can be hours out. */
export function retryAfterMs(headers: Record<string, unknown>, nowMs: number): number | undefined {
  const value = String(headers["retry-after"] ?? "").trim();
  const serverNowMs = Date.parse(String(headers.date)) || nowMs;
  const standardMs = /^-?\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - serverNowMs;
  // OpenAI's own client prefers this header.
  const waitMs = Number(headers["retry-after-ms"]) || standardMs;
  return Number.isNaN(waitMs) ? undefined : clamp(waitMs, 0, RETRY_AFTER_MS_MAX);
}

interface Circumstances {
  origin: string;
  proxied: boolean;
  redact(text: string): string;
}

/** Says what went wrong and which setting to look at. */
export function explain(error: unknown, { origin, proxied, redact }: Circumstances): ModelError {
  // Redacting comes first: a secret that was cut short would no longer be recognised.
  const said = clip(
    redact(messageOf(error))
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
    QUOTE_CHARS_MAX,
  ).replace(/\.$/, "");
  const subject = `The remote model at ${origin}`;
  if (error instanceof MoteError) return new ModelError("down", `${said}.`);
  if (error instanceof BadReply)
    return new ModelError(error instanceof Runaway ? "rejected" : "down", `${subject} ${said}.`);
  if (!(error instanceof Refusal)) return new ModelError("down", `${subject} ${unreachable(error, said, proxied)}`);
  // Providers quote part of a key that they refuse, and a part cannot be redacted.
  const quote = said && !blamesKey(error) ? `: ${said}` : "";
  const kind = error.isOverflow ? "overflow" : error.blamesRequest ? "rejected" : "down";
  const message = `${subject} answered ${error.status}${quote}. ${adviceFor(error)}`.trim();
  return new ModelError(kind, message, error.retryAfterMs);
}

function blamesKey({ status, message }: Refusal): boolean {
  return status === 401 || ([400, 403].includes(status) && /api.?key/i.test(message));
}

function adviceFor(refusal: Refusal): string {
  const { status, message } = refusal;
  if (refusal.isOverflow) return "Set LLM_REMOTE_CONTEXT to the size of its context.";
  if (blamesKey(refusal)) return "It did not accept the API key. Check LLM_REMOTE_KEY.";
  if (status === 403) return "Check that LLM_REMOTE_KEY may use LLM_REMOTE_MODEL.";
  if (status === 407) return "Check the user and password in PROXY_URL.";
  if (status < 400) return "Set LLM_REMOTE_URL to the address that it redirects to.";
  if (refusal.isWrongPath) return "Check the path in LLM_REMOTE_URL, and LLM_REMOTE_MODEL.";
  if (status === 429 || status >= 500) return "Try again later.";
  return /\bmodel\b|support tools/i.test(message) ? "Check LLM_REMOTE_MODEL." : "";
}

function unreachable(error: unknown, said: string, proxied: boolean): string {
  const code = errnoOf(error) ?? "";
  const settings = proxied ? "LLM_REMOTE_URL and PROXY_URL" : "LLM_REMOTE_URL";
  if (/CERT|SIGNATURE|PRX_TLS/.test(code)) {
    const fix = `Check this device's date, then ${settings}. For a private CA, set NODE_EXTRA_CA_CERTS.`;
    return `has a certificate that cannot be trusted (${said}). ${fix}`;
  }
  if (/^ERR_SSL|EPROTO/.test(code)) return `failed to set up TLS (${code}). Check for http or https in ${settings}.`;
  if (/^proxy/i.test(said)) return `was not reached through the proxy (${said}). Check PROXY_URL or HTTPS_PROXY.`;
  if (/authorization header/.test(said)) return "was not asked: LLM_REMOTE_KEY has a character that HTTP cannot carry.";
  if (/UND_ERR_SOCKET|ECONNRESET|EPIPE/.test(code)) return "dropped the connection before its reply was complete.";
  const what = code === "ECONNREFUSED" ? "refused the connection" : "cannot be reached";
  return `${what} (${said || code}). Check that it is running, and check ${settings}.`;
}
