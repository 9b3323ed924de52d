import type { Message, ModelRequest } from "./model.js";

/** What a chat template adds around one message. */
const MESSAGE_TOKENS = 6;

/**
 * A guess on the high side that needs no tokenizer: words cost a token for each four letters, digits and marks one
 * each, and other scripts up to one for every two bytes.
 */
export function estimateTokens(text: string): number {
  let tokens = 0;
  for (const [piece] of text.matchAll(/[A-Za-z]+|[^\0-\x7f]+|[^ ]| {2,}/g)) {
    tokens += Math.ceil(Buffer.byteLength(piece) / (piece.charCodeAt(0) > 0x7f ? 2 : 4));
  }
  return tokens;
}

export function messageTokens(message: Message): number {
  const extra = message.role === "assistant" ? [message.calls, message.native?.fields].filter(Boolean) : [];
  return MESSAGE_TOKENS + estimateTokens(message.content + extra.map((part) => JSON.stringify(part)).join(""));
}

export function promptTokens({ messages, tools }: Pick<ModelRequest, "messages" | "tools">): number {
  return messages.reduce((sum, message) => sum + messageTokens(message), estimateTokens(JSON.stringify(tools)));
}
