import type { Inbox } from "../kernel/bus.js";
import { type FinalFrame, isFinal, type OutFrame } from "../kernel/frames.js";
import type { Role } from "../kernel/trust.js";

export interface SpokenRequest {
  text: string;
  role: Role;
  chat: string;
  area?: string;
  /** Cancels the turn. */
  signal: AbortSignal;
  /** Gets the frames that come before the last one, and any notice that follows it. */
  onFrame?(frame: OutFrame): void;
}

/** Puts a transcript on the bus, as any channel would. */
export function takeTurn(
  inbox: Inbox,
  { text, role, chat, area, signal, onFrame }: SpokenRequest,
): Promise<FinalFrame> {
  const origin = { sender: "speaker", role, defaultChat: chat, isSpoken: true };
  const cancel = (): void => void inbox.offer('{"type":"cancel"}', { ...origin, send() {} });
  signal.addEventListener("abort", cancel);
  return new Promise<FinalFrame>((resolve) => {
    const send = (frame: OutFrame): void => (isFinal(frame) ? resolve(frame) : onFrame?.(frame));
    inbox.offer(JSON.stringify({ type: "message", content: text, area }), { ...origin, send });
  }).finally(() => signal.removeEventListener("abort", cancel));
}
