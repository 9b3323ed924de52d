import { connect, type Socket } from "node:net";
import * as z from "zod/mini";
import { type Clock, sleep } from "../../kernel/clock.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import { type Data, EventReader, encodeEvent, PART_BYTES_MAX, type WyomingEvent } from "./wire.js";

const RETRY_MS_MIN = 500;
const RETRY_MS_MAX = 15_000;
const CHUNK_SAMPLES = 1024;

export const formatSchema = z.object({
  rate: z.int().check(z.gte(4000), z.lte(192_000)),
  width: z.int().check(z.gte(1), z.lte(4)),
  channels: z.int().check(z.gte(1), z.lte(8)),
});

interface PeerOptions {
  clock: Clock;
  /** How long one read or write may take before the connection is given up. */
  patienceMs: number;
  signal: AbortSignal;
  bytesMax?: number;
}

/** One connection. Its faults are clauses, for `explain` to make a sentence of. */
export class Peer {
  readonly #reader: EventReader;

  constructor(
    private readonly socket: Socket,
    private readonly options: PeerOptions,
  ) {
    const { signal, bytesMax = PART_BYTES_MAX } = options;
    const close = (): void => this.close();
    signal.addEventListener("abort", close);
    // An error reaches whoever reads or writes next.
    socket.on("error", () => {}).once("close", () => signal.removeEventListener("abort", close));
    this.#reader = new EventReader(socket.setNoDelay()[Symbol.asyncIterator](), bytesMax);
  }

  static dial(url: string, options: PeerOptions): Peer {
    options.signal.throwIfAborted();
    const { hostname, port } = new URL(url);
    if (!port) throw new MoteError("setting", "its address has no port");
    return new Peer(connect(Number(port), hostname.replace(/^\[|\]$/g, "")), options);
  }

  /** Whether the other end has left this much unread. */
  isBehind(bytes: number): boolean {
    return this.socket.writableLength > bytes;
  }

  read(): Promise<WyomingEvent> {
    return this.#patiently(this.#reader.read());
  }

  /** The next event of one of these types. Others do not extend the wait, and an `error` is thrown. */
  expect(...types: string[]): Promise<WyomingEvent> {
    const find = async (): Promise<WyomingEvent> => {
      for (;;) {
        const event = await this.#reader.read();
        if (types.includes(event.type)) return event;
        if (event.type === "error") throw new Error(`it said "${textOf(event).slice(0, 200)}"`);
      }
    };
    return this.#patiently(find());
  }

  /** Resolves once the event has left. */
  send(type: string, data?: Data, payload?: Uint8Array): Promise<void> {
    return this.#patiently(
      new Promise((resolve, reject) => {
        this.socket.write(encodeEvent(type, data, payload), (error) =>
          error ? reject(this.socket.errored ?? error) : resolve(),
        );
      }),
    );
  }

  /** Sends without waiting. A failure ends the connection, which its reader finds. */
  post(type: string, data?: Data, payload?: Uint8Array): void {
    this.send(type, data, payload).catch(() => {});
  }

  /** Calls `beat` now and at each interval, while the connection lasts. */
  every(intervalMs: number, beat: () => void): void {
    let cancel = (): void => {};
    const tick = (): void => {
      if (this.socket.destroyed) return;
      cancel = this.options.clock.after(intervalMs, tick);
      beat();
    };
    this.socket.once("close", () => cancel());
    tick();
  }

  close(): void {
    this.socket.destroy();
  }

  #patiently<T>(work: Promise<T>): Promise<T> {
    const { clock, patienceMs } = this.options;
    const giveUp = (): void =>
      void this.socket.destroy(new MoteError("timeout", `it did not answer in ${patienceMs / 1000} s`));
    return work.finally(clock.after(patienceMs, giveUp));
  }
}

export function dataOf<T>({ type, data }: WyomingEvent, schema: z.ZodMiniType<T>): T {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  throw new MoteError("bad_frame", `its ${type} event has no valid ${result.error.issues[0]?.path.join(".")}`);
}

export function textOf({ data }: WyomingEvent): string {
  return typeof data.text === "string" ? data.text : "";
}

export function monoAt(rate: number): z.infer<typeof formatSchema> {
  return { rate, width: 2, channels: 1 };
}

/** The payloads of a sound's `audio-chunk` events, as views of it. */
export function* chunksOf(samples: Int16Array): Generator<Uint8Array> {
  for (let start = 0; start < samples.length; start += CHUNK_SAMPLES) {
    const { buffer, byteOffset, byteLength } = samples.subarray(start, start + CHUNK_SAMPLES);
    yield new Uint8Array(buffer, byteOffset, byteLength);
  }
}

export function explain(error: unknown, what: string, url: string, settings: string): MoteError {
  const isOurs = error instanceof MoteError;
  const cause = (!isOurs && errnoOf(error)) || messageOf(error);
  const text = `The Wyoming ${what} at ${new URL(url).host} failed: ${cause}. Check that it runs, and check ${settings}.`;
  return new MoteError(isOurs && error.code === "timeout" ? "timeout" : "unavailable", text);
}

/** Runs `session` on one connection after another until the signal aborts, with longer pauses while they fail early. */
export async function keepDialling(
  url: string,
  options: PeerOptions,
  session: (peer: Peer) => Promise<never>,
  onLoss: (error: unknown) => void,
): Promise<void> {
  const { clock, signal } = options;
  for (let pauseMs = RETRY_MS_MIN; !signal.aborted; pauseMs = Math.min(2 * pauseMs, RETRY_MS_MAX)) {
    const startMs = clock.uptimeMs();
    let peer: Peer | undefined;
    try {
      peer = Peer.dial(url, options);
      await session(peer);
    } catch (error) {
      peer?.close();
      if (!signal.aborted) onLoss(error);
    }
    if (clock.uptimeMs() - startMs > 2 * RETRY_MS_MAX) pauseMs = RETRY_MS_MIN;
    await sleep(clock, pauseMs, signal).catch(() => {});
  }
}
