import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { jsonBytes } from "../../kernel/json.js";
import { clip, utf8Head } from "../../kernel/text.js";
import type { Chat } from "../../kernel/trust.js";
import { CONSOLE, FORWARD, type Forward, forwardSchema, NOTICE_CHARS_MAX, REPLY_CHARS_MAX } from "../forward.js";
import type { HubUnit, Member, MeshParts, Peer } from "../parts.js";
import { nodeSay, quote } from "./forwarding-tool.js";
import { Quota } from "./limits.js";

/** In a minute. */
const NOTICES_MAX = { each: 20, all: 600 };
/** An openvela node reads 8191 bytes of a frame. */
const PAYLOAD_BYTES_MAX = 8000;
const CHAT_ID_BYTES_MAX = { openvela: 31, mote: 256 };

/**
 * What is said to a node goes on this channel, in a chat named `ROUND:CHANNEL:CHAT` after the one that asked. So what
 * the node adds later finds its way there, even after a restart of this hub.
 */
const SAY_CHANNEL = "hub";
const SAY_CHAT = /^\d+:([^:]+):(.*)$/s;

const requestSchema = z.object({ payload: forwardSchema });
const TAKEN = { type: "ok" };

type Place = Pick<Chat, "channel" | "chat">;

/** openvela has one console and one speaker, whatever it calls the chats there. */
const OPENVELA_ONLY: Place[] = [CONSOLE, { channel: "voice", chat: "board" }];

/** Kept across links, since a reply may come by the next one. */
interface Account {
  /** Goes up when a reply is owed, which could otherwise be taken for the reply to the next message. */
  round: number;
  waiting: Map<string, (reply: string) => void>;
}

/** Says things to nodes, and sends out what they forward. Nothing that a node forwards is ever run. */
export class Forwarding implements HubUnit {
  readonly #listening = new Set<Peer>();
  readonly #accounts = new Map<string, Account>();
  readonly #quota: Quota;

  constructor(private readonly parts: MeshParts) {
    this.#quota = new Quota(parts.clock, NOTICES_MAX);
    const tool = nodeSay(this.#listening, (...message) => this.say(...message));
    parts.registry.addSupplier({
      name: tool.name,
      open: async () => async () => (this.#listening.size > 0 ? [tool] : []),
      warn: (problem) => parts.warn(tool.name, problem),
    });
  }

  join(peer: Peer): void {
    peer.link.on(FORWARD, requestSchema, ({ payload }) => this.#take(peer.member, payload));
    if (peer.member.dialect === "openclaw") return;
    this.#listening.add(peer);
    peer.link.onEnd(() => this.#listening.delete(peer));
  }

  forget({ id }: Member): void {
    this.#accounts.delete(id);
  }

  /** The node's reply, if one comes within TOOL_TIMEOUT_S. A later one goes to `from` as a notice. Throws if unsent. */
  async say(peer: Peer, text: string, signal: AbortSignal, from: Place = CONSOLE): Promise<string | undefined> {
    const { clock, config } = this.parts;
    const { member, link } = peer;
    const account = this.#account(member);
    signal.throwIfAborted();
    if (account.waiting.has(chatIdFor(member, account, from))) account.round++;
    const chatId = chatIdFor(member, account, from);
    const payload = { channel: SAY_CHANNEL, chat_id: chatId, content: text };
    requireSendable(peer, payload);
    return new Promise((resolve) => {
      const settle = (reply?: string): void => {
        for (const cancel of cancels) cancel();
        signal.removeEventListener("abort", giveUp);
        account.waiting.delete(chatId);
        if (reply === undefined) account.round++;
        resolve(reply);
      };
      const giveUp = (): void => settle();
      const cancels = [clock.after(config.TOOL_TIMEOUT_S * 1000, giveUp), link.onEnd(giveUp)];
      signal.addEventListener("abort", giveUp);
      account.waiting.set(chatId, settle);
      link.emit(FORWARD, payload);
    });
  }

  async #take(member: Member, { channel, chat_id, content, notice }: Forward): Promise<object> {
    const chat = String(chat_id);
    const answer = channel === SAY_CHANNEL && !notice ? this.#accounts.get(member.id)?.waiting.get(chat) : undefined;
    if (answer) {
      answer(clip(content, REPLY_CHARS_MAX));
      return TAKEN;
    }
    this.#admit(member, content);
    const text = quote(member, clip(content, NOTICE_CHARS_MAX));
    for (const place of placesOf(member, { channel, chat })) {
      // The protocol names no sender. Channels that have several find a chat without one.
      if (await this.parts.bus.notify({ ...place, sender: "owner" }, text)) return TAKEN;
    }
    const where = `the chat ${JSON.stringify(clip(chat, 64))} of the channel ${JSON.stringify(clip(channel, 32))}`;
    // A Mote keeps what nobody got and tries it again and again, which must fill neither its quota nor the log.
    if (member.dialect === "mote") this.#quota.giveBack(member.id);
    else this.parts.log.info(`hub: nobody got a message that ${member.name} sent to ${where}.`);
    throw new MoteError("unavailable", `Nobody got it: nobody is in ${where} on the hub.`);
  }

  #admit({ id }: Member, content: string): void {
    if (this.parts.config.HUB_NODE_ROLE === "none") {
      throw new MoteError("refused", "This hub takes no messages from nodes. Its owner can change HUB_NODE_ROLE.");
    }
    if (content.trim() === "") throw new MoteError("invalid", "The message is empty.");
    if (!this.#quota.take(id)) {
      const rule = `A node may send ${NOTICES_MAX.each} messages a minute, and all of them ${NOTICES_MAX.all}`;
      throw new MoteError("busy", `${rule}. Send it again later.`);
    }
  }

  #account({ id }: Member): Account {
    const account = this.#accounts.get(id) ?? { round: 0, waiting: new Map() };
    this.#accounts.set(id, account);
    return account;
  }
}

function chatIdFor({ dialect }: Member, { round }: Account, { channel, chat }: Place): string {
  const bytesMax = dialect === "openvela" ? CHAT_ID_BYTES_MAX.openvela : CHAT_ID_BYTES_MAX.mote;
  return utf8Head(Buffer.from(`${round}:${channel}:${chat}`), bytesMax).toString();
}

function requireSendable({ member: { name, dialect }, link }: Peer, payload: Forward): void {
  if (dialect === "openclaw") throw new MoteError("refused", `${name} is an OpenClaw node, which takes no chat.`);
  if (link.endedBecause) throw new MoteError("unavailable", `${name} is offline: ${link.endedBecause}.`);
  if (payload.content.trim() === "") throw new MoteError("invalid", "The message is empty.");
  if (jsonBytes(payload) > PAYLOAD_BYTES_MAX) {
    throw new MoteError("too_large", `A message to a node holds ${PAYLOAD_BYTES_MAX} bytes. Send less text.`);
  }
}

/** Where a message may go, best first. */
function placesOf({ dialect }: Member, named: Place): Place[] {
  if (named.channel === SAY_CHANNEL) {
    const [, channel, chat] = SAY_CHAT.exec(named.chat) ?? [];
    // It answers nothing that was said, so it is from a job, rule or task that a call has left on the node.
    if (!channel && dialect === "mote") return [CONSOLE];
    return channel && chat && channel !== SAY_CHANNEL ? [{ channel, chat }] : [];
  }
  const channel = named.channel.toLowerCase().replace(/^ws$/, "websocket");
  const only = dialect === "openvela" ? OPENVELA_ONLY.filter((place) => place.channel === channel) : [];
  return channel === SAY_CHANNEL
    ? []
    : [{ channel, chat: named.chat }, ...only.filter(({ chat }) => chat !== named.chat)];
}
