import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import { reset } from "../kernel/net/reset.js";
import { CLOSE } from "./protocol.js";

const CLOSE_WAIT_MS = 500;

export interface WireListener {
  frame(text: string): void;
  /** A binary frame that starts with a zero, as no JSON does. Without this, it is read as text like any other. */
  bytes?(data: Buffer): void;
  /** A ping or a pong has come. */
  alive(): void;
  /** `code` is given when this end closed it. */
  closed(reason: string, code?: number): void;
}

/** What a link runs on: a WebSocket, or a simulation of one. */
export interface Wire {
  /** What has been sent and has not left yet. */
  readonly backlogBytes: number;
  listen(listener: WireListener): void;
  /** Bytes go as a binary frame. */
  send(data: string | Buffer): void;
  ping(): void;
  close(code: number, reason: string): void;
}

export class SocketWire implements Wire {
  constructor(
    private readonly ws: WebSocket,
    private readonly below?: Duplex,
  ) {}

  get backlogBytes(): number {
    return this.ws.bufferedAmount;
  }

  listen(listener: WireListener): void {
    const alive = (): void => listener.alive();
    this.ws
      .on("message", (data: Buffer, isBinary) =>
        isBinary && data[0] === 0 && listener.bytes ? listener.bytes(data) : listener.frame(data.toString()),
      )
      .on("ping", alive)
      .on("pong", alive)
      .on("error", ({ message }) => {
        if (/payload size/i.test(message)) listener.closed("it sent an oversized frame", CLOSE.tooBig);
        else listener.closed(message, CLOSE.protocol);
        // `ws` has begun to close, and would wait half a minute for the peer.
        this.close(CLOSE.protocol, "");
      })
      .on("close", (code, reason) => listener.closed(`it hung up (${[code, reason.toString()].join(" ").trim()})`));
  }

  send(data: string | Buffer): void {
    this.ws.send(data);
  }

  ping(): void {
    this.ws.ping();
  }

  close(code: number, reason: string): void {
    const { ws, below } = this;
    // A peer that is silent would not answer a close either, and must not be sent old requests when it returns.
    if (code === CLOSE.silent) return void (below ? reset(below) : ws.terminate());
    // A close frame holds 123 bytes of reason.
    ws.close(code, reason.replace(/[^ -~]/g, "?").slice(0, 123));
    setTimeout(() => ws.terminate(), CLOSE_WAIT_MS).unref();
  }
}
