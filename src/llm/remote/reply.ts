import * as z from "zod/mini";
import { isRecord, isTooDeep } from "../../kernel/json.js";
import { explainIssues } from "../../kernel/zod.js";
import type { AssistantMessage, Completion, Message } from "../model.js";
import { CallDrafts, callDeltaSchema } from "./call-drafts.js";
import { BadReply, Refusal } from "./faults.js";

/** The message fields that providers want back. Echoing any other risks a 400. */
const NATIVE_FIELD = /^(reasoning|thinking|thought|extra_content)|signature/;

const partSchema = z.object({ text: z.optional(z.string()) });

const deltaSchema = z.looseObject({
  content: z.nullish(z.union([z.string(), z.array(partSchema)])),
  refusal: z.nullish(z.string()),
  tool_calls: z.nullish(z.array(callDeltaSchema)),
});

const count = z.nullish(z.number());

const usageSchema = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  prompt_tokens_details: z.nullish(z.object({ cached_tokens: count })),
  prompt_cache_hit_tokens: count,
  cache_read_input_tokens: count,
});

const choiceSchema = z.object({
  delta: z.nullish(deltaSchema),
  message: z.nullish(deltaSchema),
  finish_reason: z.nullish(z.string()),
});

const eventSchema = z.object({
  choices: z.nullish(z.array(choiceSchema)),
  // Odd accounting is no reason to lose an answer.
  usage: z.catch(z.nullish(usageSchema), undefined),
  timings: z.catch(z.nullish(z.object({ cache_n: count })), undefined),
});

export interface ReplyListener {
  onText(delta: string): void;
  /** The model wrote something: text, reasoning or part of a call. Pings and empty deltas do not count. */
  onProgress(): void;
}

/** One reply, built up from stream events or from a single JSON document. */
export class Reply {
  /** The server has sent at least one choice, so it does speak this protocol. */
  begun = false;
  finishReason = "";
  #content = "";
  #usage: Completion["usage"] = {};
  readonly #calls = new CallDrafts();
  readonly #fields: Record<string, unknown> = {};

  constructor(private readonly listener: ReplyListener) {}

  add(event: unknown): void {
    if (isTooDeep(event)) throw new BadReply("sent JSON that is nested too deeply");
    if (isRecord(event) && (event.error || event.object === "error")) throw Refusal.inReply(event.error ?? event);
    const parsed = z.safeParse(eventSchema, event);
    if (!parsed.success) throw new BadReply(`sent a malformed reply (${explainIssues(parsed.error)})`);
    const { choices, usage, timings } = parsed.data;
    if (usage) this.#usage = usageOf(usage, timings?.cache_n);
    const choice = choices?.[0];
    if (!choice) return;
    const { delta, message, finish_reason } = choice;
    if (delta) this.#addDelta(delta);
    // After deltas, a whole message only repeats them. In one, each entry is a call of its own.
    else if (message && !this.begun) {
      this.#addDelta({ ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) });
    }
    this.begun = true;
    this.finishReason = finish_reason || this.finishReason;
  }

  finish(issuer: string, history: readonly Message[]): Completion {
    if (this.finishReason === "content_filter") throw new Refusal(400, "Its content filter stopped the reply.");
    if (/error|abort|insufficient/.test(this.finishReason)) throw new BadReply("gave up in the middle of its reply");
    const truncated = /length|max_tokens/i.test(this.finishReason);
    const takenIds = history.flatMap((message) => (message.role === "tool" ? [message.callId] : []));
    const calls = this.#calls.finish(takenIds, truncated);
    const byCall = calls.filter(({ fields }) => Object.keys(fields).length > 0).map(({ id, fields }) => [id, fields]);
    const fields = { ...this.#fields, ...(byCall.length > 0 && { tool_calls: Object.fromEntries(byCall) }) };
    const message: AssistantMessage = { role: "assistant", content: this.#content };
    if (calls.length > 0) message.calls = calls.map(({ id, name, args }) => ({ id, name, args }));
    if (Object.keys(fields).length > 0) message.native = { issuer, fields };
    return { message, truncated, usage: this.#usage };
  }

  #addDelta({ content, refusal, tool_calls, ...rest }: z.infer<typeof deltaSchema>): void {
    const text = (Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content) || refusal || "";
    let progressed = Boolean(text || content?.length);
    for (const [name, value] of Object.entries(rest)) {
      if (value === null || !NATIVE_FIELD.test(name)) continue;
      this.#fields[name] = joined(this.#fields[name], value);
      progressed ||= JSON.stringify(value).length > "{}".length;
    }
    for (const call of tool_calls ?? []) progressed = this.#calls.add(call) || progressed;
    if (progressed) this.listener.onProgress();
    this.#content += text;
    if (text) this.listener.onText(text);
  }
}

/** A field that arrives in pieces, as it would have been had it come whole. */
function joined(sofar: unknown, piece: unknown): unknown {
  if (typeof sofar === "string" && typeof piece === "string") return sofar + piece;
  if (isRecord(sofar) && isRecord(piece)) return { ...sofar, ...piece };
  if (!Array.isArray(sofar) || !Array.isArray(piece)) return piece;
  for (const block of piece) {
    const last: unknown = sofar.at(-1);
    // A signature covers a whole block of reasoning, so the fragments of one have to go back as one.
    if (isRecord(last) && isRecord(block) && "text" in last && last.type === block.type && last.index === block.index) {
      Object.assign(last, block, { text: `${last.text ?? ""}${block.text ?? ""}` });
    } else sofar.push(block);
  }
  return sofar;
}

function usageOf(usage: z.infer<typeof usageSchema>, reusedTokens: number | null | undefined): Completion["usage"] {
  const replyTokens = usage.completion_tokens ?? undefined;
  const counted = usage.prompt_tokens ?? undefined;
  const cached =
    usage.prompt_tokens_details?.cached_tokens ??
    usage.prompt_cache_hit_tokens ??
    usage.cache_read_input_tokens ??
    reusedTokens ??
    undefined;
  if (counted === undefined || cached === undefined) return { promptTokens: counted, replyTokens };
  // Most servers count cached tokens as part of the prompt, and a few beside it.
  const promptTokens = cached > counted ? cached + counted : counted;
  return { promptTokens, evaluatedTokens: promptTokens - cached, replyTokens };
}
