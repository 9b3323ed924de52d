import type { Inbox } from "../../kernel/bus.js";
import { type FinalFrame, isFinal, type OutFrame } from "../../kernel/frames.js";
import { type Chat, chatKey, type Scope } from "../../kernel/trust.js";
import type { Runtime } from "../../runtime.js";
import { CHANNEL, callerOf, type Exchange } from "../route.js";
import type { EventStream } from "./wire.js";

type Asker = Pick<Exchange<unknown>, "runtime" | "visitor"> & { scope?: Scope };

interface Message {
  content: string;
  chat_id: string | number;
  area?: string;
  id?: string | number;
}

const unanswered = new Set<{ runtime: Runtime; key: string }>();

export const feeds = new Set<{ runtime: Runtime; sender: string; stream: EventStream }>();

/** Always with its courier. Without one, the bus would hand a notice to the last turn, which hands it back for ever. */
export function inboxOf(runtime: Runtime): Inbox {
  const inbox = runtime.bus.inbox(CHANNEL);
  inbox.onNotice(async (frame, { sender }) => {
    const theirs = [...feeds].filter((feed) => feed.runtime === runtime && feed.sender === sender);
    return theirs.filter(({ stream }) => stream.send(frame, "notice")).length > 0;
  });
  return inbox;
}

export function isRunning(runtime: Runtime, chat: Chat): boolean {
  return [...unanswered].some((turn) => turn.runtime === runtime && turn.key === chatKey(chat));
}

/** Sends a notice to the visitor's event streams, or keeps it until one opens. */
export function tell({ agenda, log }: Runtime, chat: Chat, content: string): void {
  agenda
    .outbox()
    .then((outbox) => outbox.tell(chat, content))
    .catch((error) => log.warn(`http: a notice was lost: ${error}`));
}

/** Gives the message's one final frame, and never rejects. The turn goes on to its end even if the client leaves. */
export function runTurn(asker: Asker, message: Message, onProgress?: (frame: OutFrame) => void): Promise<FinalFrame> {
  const { runtime, visitor } = asker;
  const caller = callerOf(visitor, String(message.chat_id));
  const turn = { runtime, key: chatKey(caller) };
  unanswered.add(turn);
  return new Promise<FinalFrame>((resolve) => {
    const send = (frame: OutFrame): void => {
      if (isFinal(frame)) resolve(frame);
      else if (frame.type === "notice") tell(runtime, caller, frame.content);
      else onProgress?.(frame);
    };
    const origin = { sender: caller.sender, role: caller.role, scope: asker.scope, defaultChat: caller.chat, send };
    inboxOf(runtime).offer(JSON.stringify({ ...message, type: "message" }), origin);
  }).finally(() => unanswered.delete(turn));
}

/** Stops the chat's running and waiting messages. Each still gets its final frame. */
export function cancelTurns({ runtime, visitor: { sender, role } }: Asker, chat: string): void {
  inboxOf(runtime).offer('{"type":"cancel"}', { sender, role, defaultChat: chat, send() {} });
}
