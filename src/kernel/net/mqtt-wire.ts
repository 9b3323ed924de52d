import { Duplex } from "node:stream";
import type { Clock } from "../clock.js";
import { PacketClipper } from "./mqtt-clipper.js";
import type { Transport } from "./mqtt-dial.js";
import { reset } from "./reset.js";

const PING_START = Buffer.of(0xc0);
const PING_END = Buffer.of(0x00);

/** Linux delays acknowledgements only while both sides are talking. */
const EXCHANGE_MS = 250;

interface WireOptions {
  clock: Clock;
  packetBytesMax: number;
  /** Whether the broker may have Nagle's algorithm on. */
  nudge: boolean;
}

/** The bytes between the MQTT client and the broker: bounded on the way in, one write per batch on the way out. */
export class Wire extends Duplex {
  /** It grows in the middle of a large packet too. */
  bytesHeard = 0;
  readonly #clipper: PacketClipper;
  /** Once the socket has connected. */
  #stream: Duplex | undefined;
  #wroteAtMs = 0;
  #owesAck = false;
  #midPing = false;

  constructor(
    private readonly transport: Transport,
    private readonly options: WireOptions,
  ) {
    super();
    this.#clipper = new PacketClipper(options.packetBytesMax);
    transport.socket.on("error", (error) => this.destroy(error)).once("connect", () => this.#begin());
  }

  override _read(): void {
    this.#stream?.resume();
  }

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    if (!this.#stream) return void this.transport.socket.once("connect", () => this._writev(chunks, done));
    const parts = chunks.map(({ chunk }) => chunk);
    if (this.#midPing) parts.unshift(PING_END);
    this.#midPing = false;
    this.#owesAck = false;
    this.#wroteAtMs = this.options.clock.uptimeMs();
    this.#stream.write(Buffer.concat(parts), done);
  }

  override _final(done: () => void): void {
    this.#stream?.end(done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const { socket } = this.transport;
    if (!this.#stream?.writableEnded) reset(socket);
    this.#stream?.destroy();
    socket.destroy();
    done(error);
  }

  #begin(): void {
    const close = (): void => void this.destroy();
    this.#stream = this.transport.layer();
    this.#stream.on("error", (error) => this.destroy(error)).on("data", (chunk: Buffer) => this.#receive(chunk));
    this.#stream.on("end", close).on("close", close);
  }

  #receive(chunk: Buffer): void {
    const { clock, nudge } = this.options;
    this.bytesHeard += chunk.length;
    if (nudge && !this.#owesAck && clock.uptimeMs() - this.#wroteAtMs < EXCHANGE_MS) {
      this.#owesAck = true;
      setImmediate(() => this.#nudge());
    }
    const kept = this.#clipper.feed(chunk);
    if (kept.length > 0 && !this.push(kept)) this.#stream?.pause();
  }

  /**
   * A broker with Nagle's algorithm on, as Mosquitto is by default, holds a device's report until TCP has acknowledged
   * the PUBACK before it, and Linux waits 40 ms for data to send that acknowledgement with. Node has no TCP_QUICKACK,
   * so give it data: a PINGREQ, one byte at a time. A whole one would only draw another reply to acknowledge.
   */
  #nudge(): void {
    if (!this.#owesAck || !this.writable) return;
    this.#stream?.write(this.#midPing ? PING_END : PING_START);
    this.#midPing = !this.#midPing;
    this.#owesAck = false;
  }
}
