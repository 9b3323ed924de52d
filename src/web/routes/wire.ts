/** Bodies in, and JSON, errors and event streams out. */
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { systemClock, within } from "../../kernel/clock.js";
import { type ErrorCode, MoteError } from "../../kernel/errors.js";
import type { Exchange } from "../route.js";

const BODY_WAIT_MS = 10_000;
/** A reply is held in memory until its client has read it. */
const READ_WAIT_MS = 30_000;
const KEEP_ALIVE_MS = 15_000;
const BACKLOG_BYTES_MAX = 256 * 1024;

export const EVENT_STREAM = "text/event-stream";

export const STATUS: Record<ErrorCode, number> = {
  ...{ bad_frame: 400, too_deep: 400, usage: 400, invalid: 400, refused: 403, not_found: 404, cancelled: 409 },
  ...{ too_large: 413, busy: 429, internal: 500, setting: 503, unavailable: 503, storage: 503, timeout: 504 },
};

/** A fault whose status does not follow from its code. */
export class HttpError extends MoteError {
  constructor(
    readonly status: number,
    code: ErrorCode,
    message: string,
  ) {
    super(code, message);
  }
}

/** A copy with no secret in any text. A password may be a common word, so names of the format are left alone. */
export function hideSecrets<T>({ settings }: Exchange<unknown>["runtime"], value: T): T {
  const hide = (key: string, each: unknown): unknown =>
    typeof each === "string" && !["role", "expects"].includes(key) ? settings.redact(each) : each;
  return JSON.parse(JSON.stringify(value, hide));
}

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  const patience = status === 429 && { "Retry-After": "1" };
  response.writeHead(status, { "Content-Type": "application/json", "Cache-Control": "no-store", ...patience });
  response.setTimeout(READ_WAIT_MS).end(JSON.stringify(value));
}

/** Empty if there is none. `wanted` is the media type that it must have. */
export async function readBody(request: IncomingMessage, wanted: string, bytesMax: number): Promise<Buffer> {
  const { "content-type": type = "", "content-length": length = 0, "transfer-encoding": coding } = request.headers;
  if (!coding && Number(length) === 0) return Buffer.alloc(0);
  if (
    type
      .split(";")[0]
      ?.trim()
      .toLowerCase()
      .replace(/x-wav|wave/, "wav") !== wanted
  ) {
    throw new HttpError(415, "invalid", `The body must be ${wanted}. Send the header Content-Type: ${wanted}`);
  }
  const pieces: Buffer[] = [];
  let bytes = 0;
  // What is too much is read and dropped, because a client that is cut off while it sends never sees the reason.
  request.on("data", (piece: Buffer) => {
    bytes += piece.length;
    if (bytes <= bytesMax) pieces.push(piece);
  });
  const ended = await within(systemClock, BODY_WAIT_MS, once(request, "end"));
  if (bytes > bytesMax) throw new MoteError("too_large", `The body is larger than ${bytesMax / 1024} KB. Send less.`);
  if (!ended) throw new HttpError(408, "timeout", `The body took over ${BODY_WAIT_MS / 1000} s. Send it again.`);
  return Buffer.concat(pieces);
}

/** Server-sent events, until `end` or the exchange's signal. A client that falls too far behind is cut off. */
export class EventStream {
  readonly #response: ServerResponse;

  constructor({ response, signal }: Pick<Exchange<unknown>, "response" | "signal">) {
    signal.throwIfAborted();
    this.#response = response;
    response.writeHead(200, { "Content-Type": EVENT_STREAM, "Cache-Control": "no-store", "X-Accel-Buffering": "no" });
    this.#write(": open");
    const keepAlive = setInterval(() => this.#write(": alive"), KEEP_ALIVE_MS).unref();
    const end = (): void => this.end();
    signal.addEventListener("abort", end);
    response.once("close", () => {
      clearInterval(keepAlive);
      signal.removeEventListener("abort", end);
    });
  }

  /** The client has yet to take what was sent, so hold back whatever can wait. */
  get isBehind(): boolean {
    return this.#response.writableNeedDrain;
  }

  /** An object is sent as JSON, and one line of text as it is. False if the stream is over. */
  send(data: object | string, event?: string): boolean {
    return this.#write(
      `${event ? `event: ${event}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}`,
    );
  }

  end(): void {
    this.#response.end();
  }

  #write(block: string): boolean {
    const response = this.#response;
    if (response.writableLength > BACKLOG_BYTES_MAX) response.destroy();
    if (response.destroyed || response.writableEnded) return false;
    response.write(`${block}\n\n`);
    return true;
  }
}
