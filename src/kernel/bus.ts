import type { Clock } from "./clock.js";
import type { Config } from "./config/symbols.gen.js";
import { MoteError, messageOf } from "./errors.js";
import {
  type Address,
  type Failure,
  type Notice,
  type OutFrame,
  type Progress,
  type Response,
  readFrame,
} from "./frames.js";
import type { Log } from "./log.js";
import { type Courier, Notices } from "./notices.js";
import { type Caller, type Chat, chatKey, type Role, type Scope } from "./trust.js";

/** Of a chat that Mote sees only some of: its last turn here was the chat's last, others came since, or it began anew. */
export const THREADS = ["unbroken", "broken", "new"] as const;
export type Thread = (typeof THREADS)[number];

/** Where a frame came from, and the way back. */
export interface Origin {
  sender: string;
  role: Role;
  scope?: Scope;
  cause?: string;
  /** The chat of a frame that names none. */
  defaultChat: string;
  /** For a medium that anyone can publish to: plain text is a message, `type` is optional, and echoes are ignored. */
  lenient?: boolean;
  /** Its text is a transcript of speech, so words may have been misheard. */
  isSpoken?: boolean;
  /** For a chat in which another agent may have had a turn. */
  thread?: Thread;
  /** Resolves once the frame has left, which is how the bus sees a slow peer. */
  send(frame: OutFrame): void | Promise<void>;
}

/** A channel's door to the bus. */
export interface Inbox {
  /** Never waits or throws: a frame that is bad or finds no room is answered with an error. Returns its chat id. */
  offer(payload: Buffer | string, origin: Origin): string;
  /** Without a courier, a notice goes to the origin of its chat's last message. */
  onNotice(courier: Courier): void;
  /** Says that someone is now there to get this chat's notices. A message says so by itself. */
  reachable(chat: Omit<Chat, "channel">): void;
}

/** One admitted message, as the agent sees it. */
export interface Inbound {
  text: string;
  caller: Caller;
  isSpoken?: boolean;
  thread?: Thread;
  signal: AbortSignal;
  emit(frame: Progress | Notice): void;
}

export type BusEvent =
  { direction: "in"; caller: Caller; text: string } | { direction: "out"; caller: Caller; frame: OutFrame };

interface BusOptions {
  config: Config;
  clock: Clock;
  log: Log;
  redact(text: string): string;
  /** Throws to turn a new message away. */
  admit(): void;
  handle(inbound: Inbound): Promise<Response>;
}

interface Route {
  caller: Caller;
  address: Address;
  origin: Origin;
}

interface Job extends Route {
  text: string;
  abort: AbortController;
  isOver?: boolean;
}

const CANCEL_COMMAND = /^\/cancel$/i;

/** Runs each chat's messages in order and chats side by side, and ends every message in exactly one final frame. */
export class Bus {
  readonly #lanes = new Map<string, Job[]>();
  readonly #running = new Set<Promise<void>>();
  readonly #unsent = new Map<string, number>();
  readonly #taps = new Set<(event: BusEvent) => void>();
  readonly #notices: Notices;
  #depth = 0;
  #closed = false;

  constructor(private readonly options: BusOptions) {
    const { clock, log } = options;
    this.#notices = new Notices({
      clock,
      log,
      onSend: (caller, frame) => this.#publish({ direction: "out", caller, frame }),
    });
  }

  /** Messages that are running or waiting. */
  get depth(): number {
    return this.#depth;
  }

  inbox(channel: string): Inbox {
    return {
      offer: (payload, origin) => this.#offer(channel, payload, origin),
      onNotice: (courier) => this.#notices.setCourier(channel, courier),
      reachable: (chat) => this.#notices.reachable({ ...chat, channel }),
    };
  }

  /** Says something unasked. Resolves to whether it was delivered, and never rejects. */
  notify(to: Chat, content: string): Promise<boolean> {
    return this.#notices.send(to, content);
  }

  /**
   * Hears of each chat that sends a message or is opened, until the returned function is called. What the listener
   * passes to `notify` before its first `await` goes out ahead of the turn's reply.
   */
  onChat(listener: (chat: Chat) => void): () => void {
    return this.#notices.onChat(listener);
  }

  /** Sees all traffic, both ways, until the returned function is called. */
  tap(listener: (event: BusEvent) => void): () => void {
    this.#taps.add(listener);
    return () => this.#taps.delete(listener);
  }

  /** Cancels what is running, and resolves when each of those messages has had its last frame. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#notices.close();
    for (const key of this.#lanes.keys()) this.#cancel(key, "Mote is shutting down.");
    await Promise.all(this.#running);
  }

  #offer(channel: string, payload: Buffer | string, origin: Origin): string {
    const { sender, role, defaultChat, lenient = false } = origin;
    const bytesMax = this.options.config.FRAME_MAX_KB * 1024;
    const { address, request } = readFrame(payload, { bytesMax, defaultChat, lenient });
    const route: Route = { caller: { channel, sender, role, chat: String(address.chat_id) }, address, origin };
    if (origin.scope) route.caller.scope = origin.scope;
    if (origin.cause) route.caller.cause = origin.cause;
    if (request.type === "invalid") this.#send(route, this.#failure(request.error));
    if (request.type === "cancel") this.#cancel(chatKey(route.caller));
    if (request.type === "message") {
      route.caller.area = request.area;
      this.#publish({ direction: "in", caller: route.caller, text: request.text });
      this.#notices.heard(route.caller, address.chat_id, origin);
      this.#accept(route, request.text);
    }
    return route.caller.chat;
  }

  #accept(route: Route, text: string): void {
    const key = chatKey(route.caller);
    if (CANCEL_COMMAND.test(text) && this.#cancel(key)) {
      this.#send(route, { type: "response", tier: "command", content: "Cancelled." });
      return;
    }
    const lane = this.#lanes.get(key) ?? [];
    try {
      this.#checkRoom(lane);
    } catch (error) {
      this.#send(route, this.#failure(error));
      return;
    }
    this.#depth++;
    if (lane.push({ ...route, text, abort: new AbortController() }) > 1) return;
    this.#lanes.set(key, lane);
    const running: Promise<void> = this.#drain(key, lane).then(() => void this.#running.delete(running));
    this.#running.add(running);
  }

  #checkRoom(lane: Job[]): void {
    const { config, admit } = this.options;
    const busy = (what: string, symbol: string): MoteError =>
      new MoteError("busy", `${what} Wait for a reply and send it again, or raise ${symbol}.`);
    if (this.#closed) throw new MoteError("busy", "Mote is shutting down. Send it again once it is back.");
    if (lane.length >= config.CHAT_DEPTH_MAX) throw busy("This chat has too many messages waiting.", "CHAT_DEPTH_MAX");
    if (this.#depth >= config.INBOX_DEPTH_MAX) throw busy("Too many messages are waiting.", "INBOX_DEPTH_MAX");
    admit();
  }

  async #drain(key: string, lane: Job[]): Promise<void> {
    for (let job = lane[0]; job; job = lane[0]) {
      const last = await this.#run(job);
      // The room is given back first, so that a peer who has its reply can always send the next message.
      lane.shift();
      this.#depth--;
      if (lane.length === 0) this.#lanes.delete(key);
      this.#send(job, last);
    }
  }

  async #run(job: Job): Promise<Response | Failure> {
    const { config, clock, handle } = this.options;
    const { text, caller, abort } = job;
    const { isSpoken, thread } = job.origin;
    const disarm = clock.after((config.TURN_TIMEOUT_S + config.MODEL_WAIT_S) * 1000, () =>
      abort.abort(new MoteError("timeout", "The request took too long. Try again, or raise TURN_TIMEOUT_S.")),
    );
    try {
      abort.signal.throwIfAborted();
      const emit: Inbound["emit"] = (frame) => this.#emit(job, frame);
      return await handle({ text, caller, isSpoken, thread, signal: abort.signal, emit });
    } catch (error) {
      return this.#failure(error);
    } finally {
      job.isOver = true;
      disarm();
    }
  }

  #cancel(key: string, reason = "Cancelled."): boolean {
    const lane = this.#lanes.get(key) ?? [];
    for (const job of lane) job.abort.abort(new MoteError("cancelled", reason));
    return lane.length > 0;
  }

  #emit(job: Job, frame: Progress | Notice): void {
    // A notice comes after its turn has ended, so it carries no request id.
    if (frame.type === "notice") this.#send({ ...job, address: { chat_id: job.address.chat_id } }, frame);
    else if (!job.isOver && this.#backlog(job, 0) < this.options.config.OUTBOX_DEPTH_MAX) this.#send(job, frame);
  }

  #failure(error: unknown): Failure {
    const { log, redact } = this.options;
    if (error instanceof MoteError) return { type: "error", code: error.code, content: redact(error.message) };
    log.error(`turn failed: ${error instanceof Error ? error.stack : error}`);
    return { type: "error", code: "internal", content: "Mote hit a bug. Its log has the details." };
  }

  #send(route: Route, body: Response | Failure | Progress | Notice): void {
    const frame: OutFrame = { ...body, ...route.address };
    this.#publish({ direction: "out", caller: route.caller, frame });
    this.#backlog(route, +1);
    new Promise<void>((resolve) => resolve(route.origin.send(frame)))
      .catch((error) => this.options.log.debug(`${route.caller.channel}: a frame was not sent: ${messageOf(error)}`))
      .finally(() => this.#backlog(route, -1));
  }

  #backlog({ caller }: Route, change: number): number {
    const frames = (this.#unsent.get(caller.channel) ?? 0) + change;
    this.#unsent.set(caller.channel, frames);
    return frames;
  }

  #publish(event: BusEvent): void {
    for (const tap of this.#taps) {
      try {
        tap(event);
      } catch (error) {
        this.options.log.warn(`a bus tap failed: ${messageOf(error)}`);
      }
    }
  }
}
