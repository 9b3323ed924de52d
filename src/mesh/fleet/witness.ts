import { keepLatest } from "../../kernel/bounds.js";
import type { Cancel } from "../../kernel/clock.js";
import { readFrame } from "../../kernel/frames.js";
import type { MqttMessage } from "../../kernel/net/mqtt.js";
import { DEFAULT_CHAT, isNoRequest, replyTopic } from "../../kernel/net/mqtt-requests.js";
import { unshared } from "../../kernel/net/topics.js";
import { digest, type FleetParts } from "./parts.js";

const CHATS_MAX = 1024;
/** A longer message is not kept, and so is never handed over. */
const HANDED_BYTES_MAX = 4096;

/** One chat, as this agent has seen it go by. */
export class Thread {
  /** Messages that were published, less those that this agent took. */
  foreign = 0;
  /** `foreign` as of this agent's last turn. Undefined if others came so close behind that the order is in doubt. */
  mark: number | undefined = 0;
  /** What the agent remembers of this chat may be out of date. So it is at first: the chat may be older than this. */
  isStale = true;
  /** The last message that was published. */
  latest: { hash: string; topic: string; text?: string; isCancelled?: boolean } | undefined;
  /** This agent's last reply, unless it is at work on another. */
  reply: { isOpenEnded: boolean } | undefined;
  /** The chat is in a mode that only one agent knows of, so every message belongs there. */
  isPinned = false;
  /** Keeps the chat's messages in order while it is decided who takes them. */
  queue: Promise<void> = Promise.resolve();

  /** Whether others have taken exactly this many messages since this agent's last turn. */
  hasMissed(count: number): boolean {
    return this.mark !== undefined && this.foreign === this.mark + count;
  }

  /** The chat may move on unseen. Messages that are on their way still hold its thread, and must not trust it. */
  loseTrack(): void {
    this.mark = undefined;
    this.latest = undefined;
  }
}

/**
 * Reads the request topic a second time, unshared, and so sees what the broker gives to the others. That needs no new
 * access right and no word from them, so it holds beside an agent that is muted, hung or of an older version.
 */
export class Witness {
  /** Whether a request has been seen on this connection. */
  hasSeen = false;
  readonly #threads = new Map<string, Thread>();
  readonly #cancels: Cancel[];
  #running: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(private readonly parts: FleetParts) {
    const { side, config } = parts;
    this.#cancels = [
      // At QoS 0, which a broker does not hold back behind a window, so that `catchUp` cannot overtake it.
      side.subscribe(unshared(config.MQTT_TOPIC_IN), (message) => this.#hear(message)),
      side.onConnection(() => {
        this.hasSeen = false;
        for (const thread of this.#threads.values()) thread.loseTrack();
        this.#threads.clear();
      }),
    ];
  }

  read(payload: Buffer | string, topic: string): ReturnType<typeof readFrame> & { key: string } {
    const bytesMax = this.parts.config.FRAME_MAX_KB * 1024;
    const frame = readFrame(payload, { bytesMax, defaultChat: DEFAULT_CHAT, lenient: true });
    return { ...frame, key: digest(`${topic}\0${frame.address.chat_id}`) };
  }

  find(key: string): Thread | undefined {
    return this.#threads.get(key);
  }

  thread(key: string): Thread {
    const thread = this.#threads.get(key) ?? new Thread();
    keepLatest(this.#threads, key, thread, CHATS_MAX)?.loseTrack();
    return thread;
  }

  /** Resolves once all that the broker had passed on before this call has been seen. Callers share a round trip. */
  catchUp(): Promise<void> {
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      this.#running = this.parts.side.roundTrip();
      return this.#running;
    });
    return this.#next;
  }

  stop(): void {
    for (const cancel of this.#cancels) cancel();
  }

  #hear(message: MqttMessage): void {
    const { config, bus } = this.parts;
    const { topic, payload, retained, oversized } = message;
    if (retained || oversized || isNoRequest(message) || !replyTopic(message, config)) return;
    const { key, request } = this.read(payload, topic);
    if (request.type === "cancel") {
      // It has no reply, so every agent can obey it.
      const origin = { sender: topic, role: config.MQTT_ROLE, defaultChat: DEFAULT_CHAT, lenient: true };
      bus.inbox("mqtt").offer(payload, { ...origin, send() {} });
      const { latest } = this.find(key) ?? {};
      if (latest) latest.isCancelled = true;
    }
    if (request.type !== "message") return;
    const thread = this.thread(key);
    this.hasSeen = true;
    thread.foreign++;
    const text = payload.length <= HANDED_BYTES_MAX ? payload.toString() : undefined;
    thread.latest = { hash: digest(payload), topic, text };
    if (/^\/(plan\b|model\s+\S)/i.test(request.text)) thread.isPinned = true;
    if (/^\/(execute|cancel|model\s+default)$/i.test(request.text)) thread.isPinned = false;
  }
}
