import * as z from "zod/mini";
import { isRecord, isTooDeep } from "../../kernel/json.js";
import { explainIssues } from "../../kernel/zod.js";
import type { AssistantMessage, Completion, Message, ModelRequest, Usage } from "../model.js";
import { estimateTokens } from "../tokens.js";
import { CallDrafts, callDeltaSchema } from "./call-drafts.js";
import { BadReply, Refusal, Runaway } from "./faults.js";
import { Thoughts } from "./reasoning.js";
import { countSchema, guessPrompt, reportedUsage, usageSchema } from "./usage.js";

/** The message fields that providers want back. Echoing any other risks a 400. */
const NATIVE_FIELD = /^(reasoning|thinking|thought|extra_content)|signature/;

const partSchema = z.object({ text: z.optional(z.string()) });

const deltaSchema = z.looseObject({
  content: z.nullish(z.union([z.string(), z.array(partSchema)])),
  refusal: z.nullish(z.string()),
  tool_calls: z.nullish(z.array(callDeltaSchema)),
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
  timings: z.catch(z.nullish(z.object({ cache_n: countSchema })), undefined),
});

interface ReplyListener {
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
  #usage: Usage = {};
  readonly #calls = new CallDrafts();
  readonly #fields: Record<string, unknown> = {};
  readonly #thoughts = new Thoughts();

  constructor(
    private readonly listener: ReplyListener,
    private readonly reasoningTokensMax: number,
  ) {}

  /** What `request` has cost so far, however it ends. A count that the server left out, or gave as 0, is guessed. */
  spent(request: ModelRequest): Usage {
    const { promptTokens, evaluatedTokens, replyTokens, reasoningTokens } = this.#usage;
    const thought = this.#thoughts.tokens;
    const written = estimateTokens(this.#content + this.#calls.text) + thought;
    const reply = replyTokens || written;
    return {
      promptTokens: promptTokens || guessPrompt(request),
      evaluatedTokens: promptTokens ? evaluatedTokens : undefined,
      replyTokens: reply,
      reasoningTokens: reasoningTokens ?? (Math.min(thought, reply) || undefined),
      isEstimated: !promptTokens || (!replyTokens && written > 0) || undefined,
    };
  }

  add(event: unknown): void {
    if (isTooDeep(event)) throw new BadReply("sent JSON that is nested too deeply");
    if (isRecord(event) && (event.error || event.object === "error")) throw Refusal.inReply(event.error ?? event);
    const parsed = z.safeParse(eventSchema, event);
    if (!parsed.success) throw new BadReply(`sent a malformed reply (${explainIssues(parsed.error)})`);
    const { choices, usage, timings } = parsed.data;
    if (usage) this.#usage = reportedUsage(usage, timings?.cache_n);
    const choice = choices?.[0];
    if (!choice) return;
    const { delta, message, finish_reason } = choice;
    const isFirst = !this.begun;
    this.begun = true;
    if (delta) this.#addDelta(delta);
    // After deltas, a whole message only repeats them. In one, each entry is a call of its own.
    else if (message && isFirst) {
      this.#addDelta({ ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) });
    }
    this.finishReason = finish_reason || this.finishReason;
  }

  finish(issuer: string, history: readonly Message[]): Completion {
    if (this.finishReason === "content_filter") throw new Refusal(400, "Its content filter stopped the reply.");
    if (/error|abort|insufficient/.test(this.finishReason)) throw new BadReply("gave up in the middle of its reply");
    const truncated = /length|max_tokens/i.test(this.finishReason);
    const takenIds = history.flatMap((message) => (message.role === "tool" ? [message.callId] : []));
    const calls = this.#calls.finish(takenIds, truncated);
    this.#show(this.#thoughts.remainder);
    if (truncated && this.#thoughts.tokens > 0 && this.#content === "" && this.#calls.text === "") {
      throw new Runaway("LLM_REPLY_TOKENS");
    }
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
    const natives = Object.entries(rest).filter(([name, value]) => value !== null && NATIVE_FIELD.test(name));
    const thoughtBefore = this.#thoughts.tokens;
    this.#thoughts.addFields(natives.filter(([name]) => !name.includes("signature")).map(([, value]) => value));
    for (const [name, value] of natives) {
      this.#fields[name] = joined(this.#fields[name], value);
      progressed ||= JSON.stringify(value).length > "{}".length;
    }
    for (const call of tool_calls ?? []) progressed = this.#calls.add(call) || progressed;
    if (progressed) this.listener.onProgress();
    const shown = this.#thoughts.sift(text);
    this.#show(shown);
    // Reasoning that comes together with its answer is paid for already.
    const isOnlyThinking = this.#thoughts.tokens > thoughtBefore && shown.trim() === "" && !tool_calls?.length;
    if (isOnlyThinking && this.#thoughts.tokens > this.reasoningTokensMax) throw new Runaway("LLM_REASONING_TOKENS");
  }

  #show(text: string): void {
    // The blank lines that follow reasoning are no part of the answer.
    const shown = this.#content === "" && this.#thoughts.tokens > 0 ? text.trimStart() : text;
    this.#content += shown;
    if (shown) this.listener.onText(shown);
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
