import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** No ping of MQTT or WebSocket is longer. */
const HEARTBEAT_BYTES_MAX = 8;
/** What was held comes a packet at a time, so a cancel need not arrive together with its request. */
const RESEND_MS = 150;

/** What one end has sent and the other has not got yet. */
interface Lane {
  to: Socket;
  /** Null is the end of the stream. */
  held: (Buffer | null)[];
  isReset: boolean;
  isResending?: boolean;
}

/**
 * A loopback proxy that stands for the network between Mote and a peer. While it hangs it keeps what is sent, as the
 * sender's kernel would, and delivers it afterwards, even if the sender has closed since. Only a reset withdraws it.
 */
export class Line {
  /** Called once, in the middle of the next request: half of its first packet has passed. */
  onRequest: (() => void) | undefined;
  #state: "open" | "hang" | "close" | "reset" = "open";
  readonly #lanes = new Set<Lane>();
  readonly #server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => this.#accept(socket));

  /** `isCalledBack`: requests come from the end that listens. */
  constructor(
    private readonly peerPort: () => number,
    private readonly isCalledBack: boolean,
  ) {}

  /** Resolves to its host and port. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  get isInUse(): boolean {
    return this.#lanes.size > 0;
  }

  set(state: "open" | "hang" | "close" | "reset"): void {
    this.#state = state;
    for (const lane of this.#lanes) this.#flush(lane);
  }

  close(): void {
    this.set("reset");
    this.#server.close();
  }

  #accept(near: Socket): void {
    const far = connect({ host: "127.0.0.1", port: this.peerPort(), allowHalfOpen: true, noDelay: true });
    this.#carry(near, far, !this.isCalledBack);
    this.#carry(far, near, this.isCalledBack);
  }

  #carry(from: Socket, to: Socket, hasRequests: boolean): void {
    const lane: Lane = { to, held: [], isReset: false };
    const pass = (chunk: Buffer | null): void => {
      lane.held.push(chunk);
      this.#flush(lane);
    };
    this.#lanes.add(lane);
    from.on("end", () => pass(null));
    from.on("error", () => this.#flush(Object.assign(lane, { held: [], isReset: true })));
    from.on("data", (chunk: Buffer) => {
      const { onRequest } = this;
      if (!onRequest || !hasRequests || chunk.length <= HEARTBEAT_BYTES_MAX) return pass(chunk);
      this.onRequest = undefined;
      pass(chunk.subarray(0, chunk.length >> 1));
      onRequest();
      pass(chunk.subarray(chunk.length >> 1));
    });
    to.on("close", () => this.#lanes.delete(lane));
    this.#flush(lane);
  }

  #flush(lane: Lane): void {
    const { to, held } = lane;
    if (this.#state === "hang" || to.destroyed) return;
    if (lane.isReset || this.#state !== "open") {
      const isGentle = this.#state === "close" || to.readyState === "opening" || to.writableEnded;
      return void (isGentle ? to.destroy() : to.resetAndDestroy());
    }
    if (lane.isResending) return;
    for (const chunk of held.splice(0, 1)) chunk ? to.write(chunk) : to.end();
    lane.isResending = held.length > 0;
    if (lane.isResending) setTimeout(() => this.#flush(Object.assign(lane, { isResending: false })), RESEND_MS);
  }
}
