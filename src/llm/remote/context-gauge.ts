import type { Completion, ModelRequest } from "../model.js";
import { promptTokens } from "../tokens.js";

const CONTEXT_TOKENS_MIN = 512;
/** There is only one retry, so a guess has to be a long step down. */
const SHRINK_FACTOR = 0.6;
/** No server cuts prompts this short by default. A lower count is a placeholder, or what a cache did not hold. */
const CUT_TOKENS_MIN = 1000;
const WORD_CHARS_PER_TOKEN_MAX = 8;

/** Works out how much context a server really has from how it treats prompts. */
export class ContextGauge {
  /** The longest prompt that the server has counted. Its context is at least that. */
  #provenTokens = 0;

  constructor(public tokens: number) {}

  /** The server refused `request` as too long, and may have said what it has room for. */
  overflowed(request: ModelRequest, statedTokens: number | undefined): void {
    const sentTokens = promptTokens(request) + request.replyTokensMax;
    // A figure that the request seemed to fit means that our estimate was low, and would change nothing.
    this.#lowerTo(statedTokens && statedTokens < sentTokens ? statedTokens : sentTokens * SHRINK_FACTOR);
  }

  /** The server answered. Returns whether its count shows that it dropped part of the prompt without saying so. */
  answered(
    request: ModelRequest,
    { promptTokens: counted = 0, evaluatedTokens = counted }: Completion["usage"],
  ): boolean {
    this.#provenTokens = Math.max(this.#provenTokens, counted);
    // Cached tokens may or may not be in the count, so the server gets the benefit of the doubt.
    const creditedTokens = Math.max(this.#provenTokens, counted + (counted - evaluatedTokens));
    if (counted < CUT_TOKENS_MIN || creditedTokens >= fewestTokens(request)) return false;
    this.#lowerTo(this.#provenTokens);
    return true;
  }

  #lowerTo(tokens: number): void {
    this.tokens = Math.min(this.tokens, Math.max(CONTEXT_TOKENS_MIN, Math.floor(tokens)));
  }
}

/**
 * A count that any tokenizer would reach: one token a word. `promptTokens` errs the other way, by so much on numbers,
 * JSON and Chinese that an honest server would seem to be cutting.
 */
function fewestTokens({ messages, tools }: ModelRequest): number {
  const text = [...messages.map(({ content }) => content), ...tools.map(({ description }) => description)].join(" ");
  let words = 0;
  let chars = 0;
  for (const [word] of text.matchAll(/[\p{L}\p{M}\p{N}]+/gu)) {
    words++;
    chars += word.length;
  }
  return Math.max(words, chars / WORD_CHARS_PER_TOKEN_MAX);
}
