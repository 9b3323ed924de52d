import * as z from "zod/mini";
import { type Brief, unfold } from "../../../agent/brief.js";
import { objectIn } from "../../../agent/text-calls.js";
import { MoteError } from "../../../kernel/errors.js";
import { isRecord, isTooDeep } from "../../../kernel/json.js";
import { explainIssues } from "../../../kernel/zod.js";
import type { AssistantMessage, Build } from "../../../llm/model.js";
import { promptTokens } from "../../../llm/tokens.js";
import type { AgentResult } from "./assignment.js";

const TRIES_MAX = 2;

/** Not every server makes a call that is required, so the object is also looked for in the text. */
function givenIn({ calls, content }: AssistantMessage): unknown {
  const given = calls?.[0]?.args ?? content;
  const value = typeof given === "string" ? objectIn(given) : given;
  if (isTooDeep(value)) return undefined;
  return isRecord(value) && value.name === "answer" ? (value.arguments ?? value.parameters) : value;
}

/** Has a model fill in one object. A local model's grammar holds it to the schema. */
export async function askFor<Answer>(
  schema: z.core.$ZodType<Answer>,
  question: string,
  brief: Brief,
  signal: AbortSignal,
): Promise<AgentResult<Answer>> {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  const tools = [{ name: "answer", description: "Give your answer.", parameters }];
  let fault = "";
  const build: Build = (profile) => {
    const words = fault ? `${question}\n\nYour last answer would not do: ${fault}` : question;
    const replyTokensMax = Math.min(brief.replyTokensMax, Math.floor(profile.contextTokens / 4));
    const bare = [brief.instructions, words].map((content) => ({ role: "user" as const, content }));
    // The only tool is not shown to a local model.
    const bareTokens = promptTokens({ messages: bare, tools: profile.tier === "local" ? [] : tools });
    const spare = profile.contextTokens - replyTokensMax - bareTokens;
    if (spare < 0) {
      const fix = "Shorten it, or raise LLM_LOCAL_CONTEXT or LLM_REMOTE_CONTEXT";
      throw new MoteError("too_large", `The assignment is too long for the model's context. ${fix}.`);
    }
    const { material, knowledge } = unfold(brief, profile, spare);
    const system = { role: "system" as const, content: brief.instructions + knowledge };
    const messages = [system, { role: "user" as const, content: material + words }];
    return { messages, tools, toolChoice: "required", replyTokensMax };
  };
  for (let tries = 0; tries < TRIES_MAX; tries++) {
    const options = { signal, request: question, takesText: true, onText() {}, onStatus() {} };
    const { message, truncated } = await brief.complete(build, options);
    // What was cut off could be mended into something that was never meant.
    const given = truncated ? undefined : givenIn(message);
    const parsed = given === undefined ? undefined : z.safeParse(schema, given);
    if (parsed?.success) return { outcome: "done", text: JSON.stringify(parsed.data), answer: parsed.data };
    fault = parsed ? `${explainIssues(parsed.error)}.` : `it was ${truncated ? "too long" : "no JSON object"}.`;
  }
  return { outcome: "failed", text: `The model gave no usable answer: ${fault}` };
}
