import { keepLatest } from "./bounds.js";
import type { Cancel, Clock } from "./clock.js";
import { messageOf } from "./errors.js";
import type { Address, Notice } from "./frames.js";
import type { Log } from "./log.js";
import type { Caller, Chat } from "./trust.js";

/** Of each channel, so that a flood on one makes no other forget. */
const CHATS_MAX = 1024;
const UNDER_WAY_MAX = 256;
/** Long enough for a notice that is spoken. */
const DELIVERY_WAIT_MS = 60_000;

/** Takes a notice to a chat that may not have spoken since Mote started. False, or a rejection, if nobody got it. */
export type Courier = (frame: Notice & Address, to: Chat) => Promise<boolean>;

interface WayBack {
  send(frame: Notice & Address): void | Promise<void>;
}

interface LastMessage {
  caller: Caller;
  /** As the client wrote it, which may be a number. */
  chatId: Address["chat_id"];
  origin?: WayBack;
}

interface Post {
  courier?: Courier;
  chats: Map<string, LastMessage>;
}

interface NoticesOptions {
  clock: Clock;
  log: Log;
  onSend(caller: Caller, frame: Notice & Address): void;
}

const keyOf = ({ sender, chat }: Chat): string => `${sender.length}:${sender}${chat}`;

/** Finds the way to a chat for what Mote says unasked, and tells when a chat can be reached again. */
export class Notices {
  readonly #posts = new Map<string, Post>();
  readonly #listeners = new Set<(chat: Chat) => void>();
  readonly #underWay = new Set<(isDelivered: boolean) => void>();
  #isClosed = false;

  constructor(private readonly options: NoticesOptions) {}

  setCourier(channel: string, courier: Courier): void {
    this.#post(channel).courier = courier;
  }

  heard(caller: Caller, chatId: Address["chat_id"], origin: WayBack): void {
    const { chats, courier } = this.#post(caller.channel);
    // An origin holds on to its connection, so it is kept only where there is no other way.
    keepLatest(chats, keyOf(caller), { caller, chatId, origin: courier ? undefined : origin }, CHATS_MAX);
    this.reachable(caller);
  }

  reachable({ channel, sender, chat }: Chat): void {
    for (const listener of this.#listeners) {
      // Once the channel has learnt from `offer` which chat this is, and still ahead of the turn's reply.
      Promise.resolve({ channel, sender, chat })
        .then(listener)
        .catch((error) => this.options.log.warn(`a chat listener failed: ${messageOf(error)}`));
    }
  }

  onChat(listener: (chat: Chat) => void): Cancel {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  send(to: Chat, content: string): Promise<boolean> {
    const { clock, log } = this.options;
    if (this.#isClosed || this.#underWay.size >= UNDER_WAY_MAX) return Promise.resolve(false);
    return new Promise((resolve) => {
      const settle = (isDelivered: boolean): void => {
        disarm();
        this.#underWay.delete(settle);
        resolve(isDelivered === true);
      };
      const disarm = clock.after(DELIVERY_WAIT_MS, () => settle(false));
      this.#underWay.add(settle);
      this.#deliver(to, content).then(settle, (error) => {
        log.debug(`${to.channel}: a notice was not sent: ${messageOf(error)}`);
        settle(false);
      });
    });
  }

  close(): void {
    this.#isClosed = true;
    for (const settle of this.#underWay) settle(false);
  }

  async #deliver(to: Chat, content: string): Promise<boolean> {
    const post = this.#posts.get(to.channel);
    const last = post?.chats.get(keyOf(to));
    const frame = { type: "notice", content, chat_id: last?.chatId ?? to.chat } as const;
    this.options.onSend(last?.caller ?? { role: "guest", ...to }, frame);
    if (post?.courier) return post.courier(frame, to);
    await last?.origin?.send(frame);
    return last?.origin !== undefined;
  }

  #post(channel: string): Post {
    let post = this.#posts.get(channel);
    if (!post) {
      post = { chats: new Map() };
      this.#posts.set(channel, post);
    }
    return post;
  }
}
