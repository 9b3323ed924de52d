import type * as z from "zod/mini";
import type { Cancel, Clock } from "../kernel/clock.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import { isTooDeep, parseJson } from "../kernel/json.js";
import { check } from "../kernel/zod.js";
import { CLOSE, type Fault, type Frame, frameSchema, Refusal } from "./protocol.js";
import type { Wire, WireListener } from "./wire.js";

/** Of one frame between two Motes. Whatever could be longer is cut, or sent in pieces. */
export const FRAME_BYTES_MAX = 512 * 1024;
const BACKLOG_BYTES_MAX = 4 * FRAME_BYTES_MAX;
const REQUEST_WAIT_MS = 10_000;
/** The peer's requests that are being worked on, counted for each method, so that slow ones hold up no other sort. */
const SERVING_MAX = 64;

export interface LinkOptions {
  clock: Clock;
  /** Sees each frame before it is parsed, and a ping or a pong as "". It gives a reason to cut the link, if it has one. */
  police?(text: string): string | undefined;
}

interface Handler {
  schema: z.core.$ZodType;
  handle(params: unknown): unknown;
  serving: number;
}

type Answer = Extract<Frame, { type: "res" }>;

function faultOf(error: unknown): Fault {
  if (error instanceof Refusal) return error.fault;
  return { code: error instanceof MoteError ? error.code.toUpperCase() : "UNAVAILABLE", message: messageOf(error) };
}

/** One connection between a node and a hub, from either end: requests, events and a heartbeat. */
export class Link implements WireListener {
  /** Why it has ended, as a clause such as "it went silent". */
  endedBecause: string | undefined;
  /** The code that this end closed it with, if it did. */
  cutWith: number | undefined;
  /** A larger frame is not sent. */
  peerBytesMax = Number.POSITIVE_INFINITY;
  readonly #handlers = new Map<string, Handler>();
  readonly #waiting = new Map<Answer["id"], (answer: Answer | MoteError) => void>();
  readonly #mourners = new Set<(reason: string) => void>();
  #serial = 0;
  #silentBeats = 0;
  #signsOfLife = 0;
  /** If this end has not pinged again by then, the peer may have given the link up. */
  #pingDueMs = Number.POSITIVE_INFINITY;
  #stopBeating: Cancel | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly options: LinkOptions,
  ) {
    wire.listen(this);
  }

  /** Takes the peer's requests or events of this name. What `handle` returns or throws answers a request. */
  on<Params>(name: string, schema: z.core.$ZodType<Params>, handle: (params: Params) => unknown): void {
    this.#handlers.set(name, { schema, handle, serving: 0 });
  }

  /** The names that `on` was given. */
  served(): string[] {
    return [...this.#handlers.keys()];
  }

  onEnd(mourner: (reason: string) => void): Cancel {
    if (this.endedBecause === undefined) this.#mourners.add(mourner);
    else mourner(this.endedBecause);
    return () => this.#mourners.delete(mourner);
  }

  /** False if it is too large to be sent. */
  emit(event: string, payload: unknown): boolean {
    return this.#send({ type: "event", event, payload });
  }

  /** A request whose answer is not waited for. */
  tell(method: string, params: unknown): void {
    this.#send({ type: "req", id: String(++this.#serial), method, params });
  }

  /** Rejects with the peer's `Refusal`, or a `MoteError`: `unavailable` if it was never sent, else `timeout`. */
  request(method: string, params: unknown, waitMs = REQUEST_WAIT_MS): Promise<unknown> {
    if (this.endedBecause)
      return Promise.reject(new MoteError("unavailable", `The link is down: ${this.endedBecause}.`));
    return new Promise((resolve, reject) => {
      const id = String(++this.#serial);
      const settle = (answer: Answer | MoteError): void => {
        disarm();
        this.#waiting.delete(id);
        if (answer instanceof MoteError) reject(answer);
        else if (answer.ok) resolve(answer.payload);
        else reject(new Refusal(answer.error ?? { code: "UNAVAILABLE", message: "" }));
      };
      const disarm = this.options.clock.after(waitMs, () =>
        settle(new MoteError("timeout", `No answer came in ${waitMs / 1000} s.`)),
      );
      this.#waiting.set(id, settle);
      if (!this.#send({ type: "req", id, method, params })) settle(this.#tooLarge());
    });
  }

  /** Pings at each beat, and cuts the link when two pass with no sign of life. Beats are counted, so a short stall of our own is no silence. */
  beat(everyMs: number, onBeat?: () => void): void {
    this.#stopBeating?.();
    if (this.endedBecause) return;
    this.#pingDueMs = this.options.clock.uptimeMs() + 2 * everyMs;
    this.#stopBeating = this.options.clock.after(everyMs, () => {
      if (this.#cutIfStalled()) return;
      if (this.#silentBeats++ >= 2) return this.cut("it went silent", CLOSE.silent);
      this.beat(everyMs, onBeat);
      this.wire.ping();
      onBeat?.();
    });
  }

  /** Finds out sooner than the heartbeat would: cuts the link unless it shows a sign of life within `waitMs`. */
  probe(waitMs: number): Cancel {
    const before = this.#signsOfLife;
    this.wire.ping();
    return this.options.clock.after(
      waitMs,
      () => this.#signsOfLife > before || this.cut("it went silent", CLOSE.silent),
    );
  }

  cut(reason: string, code = CLOSE.policy): void {
    if (this.endedBecause) return;
    this.closed(reason, code);
    this.wire.close(code, reason);
  }

  alive(text = ""): void {
    if (this.endedBecause || this.#cutIfStalled()) return;
    this.#silentBeats = 0;
    this.#signsOfLife++;
    const offence = this.options.police?.(text);
    if (offence) this.cut(offence);
  }

  closed(reason: string, code?: number): void {
    if (this.endedBecause) return;
    this.endedBecause = reason;
    this.cutWith = code;
    this.#stopBeating?.();
    for (const settle of this.#waiting.values()) settle(new MoteError("timeout", `The link was lost: ${reason}.`));
    for (const mourner of this.#mourners) mourner(reason);
  }

  frame(text: string): void {
    this.alive(text);
    if (!this.endedBecause) this.#take(text);
  }

  /** An answer in bytes: a zero, the request's id, a zero, and then the payload. Only a node takes them. */
  takeBytes(data: Buffer): void {
    this.alive();
    const idEnd = data.indexOf(0, 1);
    const id = data.toString("utf8", 1, idEnd);
    if (idEnd < 0) this.cut("it sent something that is no frame", CLOSE.protocol);
    else this.#waiting.get(id)?.({ type: "res", id, ok: true, payload: data.subarray(idEnd + 1) });
  }

  /** What waited in the socket while this process stood still may have been given up, and must not be carried out. */
  #cutIfStalled(): boolean {
    const hasStalled = this.options.clock.uptimeMs() > this.#pingDueMs;
    if (hasStalled) this.cut("this board stood still for two heartbeats", CLOSE.silent);
    return hasStalled;
  }

  #take(text: string): void {
    const json = parseJson(text);
    const frame = isTooDeep(json) ? undefined : frameSchema.safeParse(json).data;
    if (!frame) this.cut("it sent something that is no frame", CLOSE.protocol);
    else if (frame.type === "res") this.#waiting.get(frame.id)?.(frame);
    else if (frame.type === "req") this.#serve(frame);
    // Peers send many events that are none of our business.
    else if (this.#handlers.has(frame.event)) void this.#hear(frame.event, frame.payload);
  }

  /** What needs no waiting is answered at once, so that a burst of such requests never counts as busy. */
  #serve({ id, method, params }: Extract<Frame, { type: "req" }>): void {
    const refuse = (error: unknown): void => {
      this.#send({ type: "res", id, ok: false, error: faultOf(error) });
      if (error instanceof Refusal && error.closeCode) this.cut(error.message, error.closeCode);
    };
    const answer = (payload: unknown): void => {
      const isSent =
        payload instanceof Uint8Array
          ? this.#write(Buffer.concat([Buffer.from(`\0${id}\0`), payload]))
          : this.#send({ type: "res", id, ok: true, payload: payload ?? { ok: true } });
      if (!isSent) refuse(this.#tooLarge());
    };
    try {
      const handler = this.#handlerOf(method);
      if (handler.serving >= SERVING_MAX) throw new MoteError("busy", "Too many requests are waiting. Send fewer.");
      const result = this.#dispatch(method, params);
      if (!(result instanceof Promise)) return void answer(result);
      handler.serving++;
      void result
        .then(answer)
        .catch(refuse)
        .finally(() => handler.serving--);
    } catch (error) {
      refuse(error);
    }
  }

  async #hear(event: string, payload: unknown): Promise<void> {
    try {
      await this.#dispatch(event, payload);
    } catch (error) {
      this.cut(messageOf(error), CLOSE.protocol);
    }
  }

  #handlerOf(name: string): Handler {
    const handler = this.#handlers.get(name);
    if (!handler) throw new Refusal({ code: "INVALID_REQUEST", message: "There is no such method here." });
    return handler;
  }

  #dispatch(name: string, params: unknown): unknown {
    const handler = this.#handlerOf(name);
    return handler.handle(check(handler.schema, params, "bad_frame", `Bad ${name}`));
  }

  /** False if the frame is more than the peer can read. */
  #send(frame: Frame): boolean {
    return this.#write(JSON.stringify(frame));
  }

  #write(data: string | Buffer): boolean {
    if (this.endedBecause) return true;
    if (Buffer.byteLength(data) > this.peerBytesMax) return false;
    if (this.wire.backlogBytes > BACKLOG_BYTES_MAX) this.cut("it does not read what it is sent", CLOSE.silent);
    else this.wire.send(data);
    return true;
  }

  #tooLarge(): MoteError {
    return new MoteError("unavailable", `It does not fit the ${this.peerBytesMax} bytes that the other end can read.`);
  }
}
