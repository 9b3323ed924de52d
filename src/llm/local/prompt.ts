import type { Call, Message, ModelRequest, ToolSpec } from "../model.js";
import { messageTokens } from "../tokens.js";
import { EXAMPLES } from "./examples.js";
import type { Input, Turn } from "./protocol.js";
import { keywordsOf, literal, SchemaGrammar, writeJson } from "./schema-grammar.js";

/** A reply that starts with this is a call: `@read_file {"path": "a.txt"}`. So the first token makes the choice. */
export const CALL_MARK = "@";

const ANSWER_RULE = String.raw`[^${CALL_MARK} \t\r\n] .*`;

/** Added to the mark's logit. Left alone, a small model makes up what a tool would say, and repeats its calls. */
const CALL_BIAS = { first: 3, afterResult: -4 };

/** In a smaller context the examples would crowd out the request. */
const EXAMPLES_CONTEXT_MIN = 1024;
const DESCRIBED_DEPTH_MAX = 3;

const EXAMPLE_TURNS = EXAMPLES.flatMap(({ messages, tools }) => render(messages, tools));

interface Prompt extends Pick<Input<"generate">, "turns" | "grammar" | "firstToken"> {
  /** The start of the reply, which the prompt already holds. */
  opening: string;
}

function examplesFor(contextTokens: number): Turn[] {
  return contextTokens >= EXAMPLES_CONTEXT_MIN ? EXAMPLE_TURNS : [];
}

/** How much of the context `buildPrompt` takes for itself. */
export function scaffoldTokens(contextTokens: number): number {
  return examplesFor(contextTokens).reduce((sum, { text }) => sum + messageTokens({ role: "user", content: text }), 0);
}

/** Only the three plain roles are used, so that every chat template can render the result. */
export function buildPrompt({ messages, tools, toolChoice }: ModelRequest, contextTokens: number): Prompt {
  const mustCall = toolChoice === "required" && tools.length > 0;
  const only = mustCall && tools.length === 1 ? tools[0] : undefined;
  const opening = mustCall ? CALL_MARK + (only?.name ?? "") : "";
  // With one tool there is nothing to choose and the grammar spells out its keys. A description only misleads.
  const rendered = render(messages, only ? [] : tools);
  const start = rendered[0]?.role === "system" ? 1 : 0;
  const turns: Turn[] = [
    ...rendered.toSpliced(start, 0, ...examplesFor(contextTokens)),
    { role: "assistant", text: opening },
  ];

  const grammar = new SchemaGrammar();
  const calls = tools.map(({ name, parameters }) => {
    const args = grammar.value({ ...parameters, type: "object" });
    return `${literal(`${CALL_MARK}${name} `.slice(opening.length))} ${args}`;
  });
  const bias = messages.at(-1)?.role === "tool" ? CALL_BIAS.afterResult : CALL_BIAS.first;
  return {
    turns,
    opening,
    // In a SentencePiece vocabulary, a word carries the space before it.
    grammar: grammar.finish(mustCall ? calls.join(" | ") : `" "? (${[...calls, ANSWER_RULE].join(" | ")})`),
    firstToken: mustCall || tools.length === 0 ? undefined : { text: CALL_MARK, bias },
  };
}

/** The tools change with each request, so they go into the latest user message, behind all that a cache can hold. */
function render(messages: Message[], tools: ToolSpec[]): Turn[] {
  const latest = messages.findLastIndex(({ role }) => role === "user");
  return messages.map((message, index): Turn => {
    switch (message.role) {
      case "system":
        return { role: "system", text: message.content };
      case "user":
        return { role: "user", text: index === latest ? requestText(message.content, tools) : message.content };
      case "tool":
        return { role: "user", text: `Result: ${message.content}\n\nNow answer me in words.` };
      default:
        return { role: "assistant", text: message.calls?.map(writeCall).join("\n") || message.content };
    }
  });
}

function writeCall({ name, args }: Call): string {
  return `${CALL_MARK}${name} ${writeJson(args)}`;
}

/** A small model acts on what it read last, so the user's words move behind the [note] that closes the message. */
function requestText(content: string, tools: ToolSpec[]): string {
  const noteAt = content.endsWith("]") ? content.lastIndexOf("\n\n[") : -1;
  const [words, note] = noteAt < 0 ? [content, ""] : [content.slice(0, noteAt), content.slice(noteAt + 2)];
  const offer = tools.map(
    ({ name, description, parameters }) => `Tool: ${CALL_MARK}${name} ${outline(parameters)} - ${description}`,
  );
  return [note, offer.join("\n"), words].filter(Boolean).join("\n\n");
}

/** A schema in a few tokens: `{path: string, mode?: add|replace}`. */
function outline(schema: unknown, depth = 0): string {
  const { type = "any", const: only, enum: values, anyOf, oneOf, properties, required, items } = keywordsOf(schema);
  const inner = (part: unknown): string => (depth < DESCRIBED_DEPTH_MAX ? outline(part, depth + 1) : "any");
  if (properties) {
    const members = Object.entries(properties).map(
      ([key, part]) => `${key}${required?.includes(key) ? "" : "?"}: ${inner(part)}`,
    );
    return `{${members.join(", ")}}`;
  }
  const choices = (only === undefined ? values : [only])?.map(writeJson) ?? (anyOf ?? oneOf)?.map(inner);
  return choices?.join("|") ?? (items ? `[${inner(items)}]` : [type].flat().join("|"));
}
