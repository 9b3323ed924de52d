import * as z from "zod/mini";
import type { ModelRequest, Usage } from "../model.js";
import { promptTokens } from "../tokens.js";

/** Providers charge from under a hundred to a few thousand. */
const PICTURE_TOKENS = 1000;

export const countSchema = z.nullish(z.number().check(z.minimum(0), z.maximum(1e9)));

export const usageSchema = z.object({
  prompt_tokens: countSchema,
  completion_tokens: countSchema,
  prompt_tokens_details: z.nullish(z.object({ cached_tokens: countSchema })),
  completion_tokens_details: z.nullish(z.object({ reasoning_tokens: countSchema })),
  prompt_cache_hit_tokens: countSchema,
  cache_read_input_tokens: countSchema,
});

/** Most servers count a part within its whole, and a few beside it. */
const wholeOf = (whole: number, part = 0): number => (part > whole ? part + whole : whole);

export function reportedUsage(usage: z.infer<typeof usageSchema>, reusedTokens: number | null | undefined): Usage {
  const reasoningTokens = usage.completion_tokens_details?.reasoning_tokens ?? undefined;
  const written = usage.completion_tokens ?? undefined;
  const reply = { replyTokens: written === undefined ? undefined : wholeOf(written, reasoningTokens), reasoningTokens };
  const counted = usage.prompt_tokens ?? undefined;
  const cached =
    usage.prompt_tokens_details?.cached_tokens ??
    usage.prompt_cache_hit_tokens ??
    usage.cache_read_input_tokens ??
    reusedTokens ??
    undefined;
  if (counted === undefined || cached === undefined) return { promptTokens: counted, ...reply };
  const total = wholeOf(counted, cached);
  return { promptTokens: total, evaluatedTokens: total - cached, ...reply };
}

export function guessPrompt(request: ModelRequest): number {
  return promptTokens(request) + (request.picture ? PICTURE_TOKENS : 0);
}
