import { isRecord } from "../../kernel/json.js";
import type { AssistantMessage, Message, ModelRequest, Picture } from "../model.js";
import type { Endpoint } from "./endpoint.js";

/** Ways in which servers depart from the common request, each with the complaint that gives it away. */
const QUIRKS = {
  maxCompletionTokens: /max_completion_tokens|\bmax_tokens\b.{0,40}(not supported|unsupported)/i,
  noStreamOptions: /stream_options|include_usage/i,
  noToolChoice: /tool.choice/i,
  noNativeFields: /^(?=.*(reasoning|thinking))(?=.*(unsupported|not (permitted|allowed)|unknown|unrecognized))/is,
};

export type Quirk = keyof typeof QUIRKS;

export function quirksIn(complaint: string): Quirk[] {
  return (Object.keys(QUIRKS) as Quirk[]).filter((quirk) => QUIRKS[quirk].test(complaint));
}

export function requestBody(
  request: ModelRequest,
  { model, issuer }: Endpoint,
  quirks: readonly Quirk[],
  reasoning: object,
): string {
  const { messages, picture, tools, toolChoice, replyTokensMax } = request;
  const required = tools.length > 0 && toolChoice === "required" && !quirks.includes("noToolChoice");
  const ownIssuer = quirks.includes("noNativeFields") ? undefined : issuer;
  return JSON.stringify({
    ...(model && { model }),
    messages: messages.map((message) =>
      picture && message === messages.at(-1) ? wirePicture(message, picture) : wireMessage(message, ownIssuer),
    ),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        type: "function",
        function: { name, description, parameters },
      })),
    }),
    ...(required && { tool_choice: "required" }),
    [quirks.includes("maxCompletionTokens") ? "max_completion_tokens" : "max_tokens"]: replyTokensMax,
    ...reasoning,
    stream: true,
    ...(!quirks.includes("noStreamOptions") && { stream_options: { include_usage: true } }),
  });
}

function wirePicture({ role, content: text }: Message, { bytes, type }: Picture): object {
  const url = `data:${type};base64,${bytes.toString("base64")}`;
  return {
    role,
    content: [
      { type: "text", text },
      { type: "image_url", image_url: { url } },
    ],
  };
}

function wireMessage(message: Message, issuer: string | undefined): object {
  if (message.role === "assistant") return wireAssistant(message, issuer);
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.content };
  return { role: message.role, content: message.content };
}

function wireAssistant({ content, calls = [], native }: AssistantMessage, issuer: string | undefined): object {
  const { tool_calls: byCall, ...fields } = native && native.issuer === issuer ? native.fields : {};
  const toolCalls = calls.map(({ id, name, args }) => ({
    ...(isRecord(byCall) && isRecord(byCall[id]) && byCall[id]),
    id,
    type: "function",
    // Servers parse the arguments of past calls, so one broken call would fail every later request of its chat.
    function: { name, arguments: JSON.stringify(isRecord(args) ? args : {}) },
  }));
  return { ...fields, role: "assistant", content, ...(calls.length > 0 && { tool_calls: toolCalls }) };
}
