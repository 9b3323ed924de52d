import { utf8Head } from "../kernel/text.js";
import type { Message, ModelRequest } from "./model.js";

/** What a chat template adds around one message. */
const MESSAGE_TOKENS = 6;

const PIECES = /[A-Za-z]+|[^\0-\x7f]+|[^ ]| {2,}/g;

const costOf = (piece: string): number => Math.ceil(Buffer.byteLength(piece) / (piece.charCodeAt(0) > 0x7f ? 2 : 4));

/**
 * A guess on the high side that needs no tokenizer: words cost a token for each four letters, digits and marks one
 * each, and other scripts up to one for every two bytes.
 */
export function estimateTokens(text: string): number {
  let tokens = 0;
  for (const [piece] of text.matchAll(PIECES)) tokens += costOf(piece);
  return tokens;
}

/** The longest start of a text that fits, and ends between two characters. */
export function headOf(text: string, tokensMax: number): string {
  let left = Math.max(0, Math.floor(tokensMax));
  for (const { 0: piece, index } of text.matchAll(PIECES)) {
    const cost = costOf(piece);
    // Some scripts have no spaces, so one piece may be a whole page.
    if (cost > left) return text.slice(0, index) + utf8Head(Buffer.from(piece), left * 2);
    left -= cost;
  }
  return text;
}

export function messageTokens(message: Message): number {
  const extra = message.role === "assistant" ? [message.calls, message.native?.fields].filter(Boolean) : [];
  return MESSAGE_TOKENS + estimateTokens(message.content + extra.map((part) => JSON.stringify(part)).join(""));
}

export function promptTokens({ messages, tools }: Pick<ModelRequest, "messages" | "tools">): number {
  return messages.reduce((sum, message) => sum + messageTokens(message), estimateTokens(JSON.stringify(tools)));
}
