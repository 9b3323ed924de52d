import { clip } from "../kernel/text.js";
import type { Message } from "../llm/model.js";
import { estimateTokens, messageTokens } from "../llm/tokens.js";

/** The window moves this many turns at a time, so that a model's cache is lost now and then, not on every turn. */
const WINDOW_STEP = 4;
const CUT_MARK = "\n[cut to fit the context]";

export function tokensOf(messages: readonly Message[]): number {
  return messages.reduce((sum, message) => sum + messageTokens(message), 0);
}

/** Makes messages acceptable to the strictest server: every call has its result, and every result its call. */
export function repair(messages: readonly Message[]): Message[] {
  return messages.flatMap((message, at): Message[] => {
    if (message.role === "tool") return [];
    if (message.role !== "assistant" || !message.calls) return [message];
    const end = messages.findIndex((later, n) => n > at && later.role !== "tool");
    const results = messages.slice(at + 1, end === -1 ? undefined : end);
    const resultOf = (callId: string, name: string): Message =>
      results.find((result) => result.role === "tool" && result.callId === callId) ?? {
        role: "tool",
        callId,
        name,
        content: "The result was lost, so the outcome is unknown.",
      };
    return [message, ...message.calls.map(({ id, name }) => resultOf(id, name))];
  });
}

/** Shortens the longest results until the messages fit, as far as that can be done. Every cut is marked. */
export function cutResults(messages: readonly Message[], tokensMax: number): Message[] {
  let cut = [...messages];
  for (let each = tokensMax; tokensOf(cut) > tokensMax && each >= 8; each = Math.floor(each * 0.8)) {
    cut = messages.map((message) => {
      const tokens = message.role === "tool" ? estimateTokens(message.content) : 0;
      if (tokens <= each) return message;
      return {
        ...message,
        content: clip(message.content, Math.ceil((message.content.length * each) / tokens)) + CUT_MARK,
      };
    });
  }
  return cut;
}

/** The newest earlier turns that fit, each whole, so a call and its results stay or go together. */
export function recall(turns: readonly (readonly Message[])[], tokensMax: number): Message[] {
  const kept: Message[][] = [];
  let left = tokensMax;
  let start = turns.length;
  for (; start > 0; start--) {
    const turn = finished(repair(turns[start - 1] ?? []));
    const fitted = cutResults(turn, Math.floor(tokensMax / 2));
    left -= tokensOf(fitted);
    if (left < 0) break;
    kept.unshift(fitted);
  }
  const toStep = (WINDOW_STEP - (start % WINDOW_STEP)) % WINDOW_STEP;
  return kept.slice(kept.length >= 2 * WINDOW_STEP ? toStep : 0).flat();
}

/** A request that got nowhere is left out, lest a model carry it out late. One that was cut off is closed. */
function finished(turn: Message[]): Message[] {
  const end = turn.findLastIndex(({ role }) => role !== "user");
  const said = turn.slice(0, end + 1);
  return said.at(-1)?.role === "tool" ? [...said, { role: "assistant", content: "I was interrupted." }] : said;
}
