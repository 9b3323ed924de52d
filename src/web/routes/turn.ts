import { type FinalFrame, isFinal, type OutFrame } from "../../kernel/frames.js";
import { type Chat, chatKey, type Scope } from "../../kernel/trust.js";
import type { Runtime } from "../../runtime.js";
import { CHANNEL, callerOf, type Exchange } from "../route.js";

type Asker = Pick<Exchange<unknown>, "runtime" | "visitor"> & { scope?: Scope };

export interface Message {
  content: string;
  chat_id: string | number;
  area?: string;
  id?: string | number;
}

const unanswered = new Set<{ runtime: Runtime; key: string }>();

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
    runtime.bus.inbox(CHANNEL).offer(JSON.stringify({ ...message, type: "message" }), origin);
  }).finally(() => unanswered.delete(turn));
}

/** Stops the chat's running and waiting messages. Each still gets its final frame. */
export function cancelTurns({ runtime, visitor: { sender, role } }: Asker, chat: string): void {
  runtime.bus.inbox(CHANNEL).offer('{"type":"cancel"}', { sender, role, defaultChat: chat, send() {} });
}
