import { jsonrepair } from "jsonrepair";
import { isRecord, isTooDeep, parseJson } from "../kernel/json.js";
import type { ToolCall } from "../toolbox/tool.js";

const OBJECTS_MAX = 64;
/** Mending takes more than linear time. */
const MENDED_CHARS_MAX = 4 * 1024;

/** The wrappers that chat templates put round a call. A model that runs out of tokens leaves the last one open. */
const TAGGED =
  /<(tool_calls?|function_calls?)\b[^>]{0,200}>.*?(?:<\/\1>|$)|<function=.*?(?:<\/function>|$)|\[TOOL_CALLS\].*/gs;
const EMPTY_WRAPPER = /```\w*\s*\0[\0\s,]*(?:```|$)|\[\s*\0[\0\s,]*\]|\0|<\/(?:tool_calls?|function_calls?)>/g;
const NAME_KEY = /\bname["']?\s*:/;
const ARGUMENTS_KEY = /\b(arguments|parameters)["']?\s*:/;

interface Parsed {
  /** What is left to show. */
  text: string;
  calls: ToolCall[];
  /** There was the markup of a call with no call to be read from it. */
  isBroken: boolean;
}

/** Drops the reasoning that some models write before their answer, finished or not. */
export function withoutThoughts(text: string): string {
  return text.replace(/<think>.*?(?:<\/think>|$)/gs, "").replace(/^.*<\/think>/s, "");
}

/** Where the object that opens at `start` ends, or the end of the text if it never does. */
function endOfObject(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (inString && char === "\\") at++;
    else if (char === '"') inString = !inString;
    else if (!inString && char === "{") depth++;
    else if (!inString && char === "}" && --depth === 0) return at + 1;
  }
  return text.length;
}

function parseLoosely(source: string): unknown {
  // Prompt templates escape braces by doubling them, and models copy that.
  const single = source
    .replace(/<\/\w+>\s*$|```\s*$/, "")
    .replace(/^\{\s*(\{.*\})\s*\}$/s, "$1")
    .replace(/^\{\s*\{/, "{");
  try {
    return parseJson(single) ?? (single.length < MENDED_CHARS_MAX ? JSON.parse(jsonrepair(single)) : undefined);
  } catch {
    return undefined;
  }
}

/** The first JSON object in a model's text, mended if need be. */
export function objectIn(content: string): unknown {
  const text = withoutThoughts(content);
  const start = text.indexOf("{");
  return start === -1 ? undefined : parseLoosely(text.slice(start, endOfObject(text, start)));
}

function asCall(value: unknown): ToolCall | undefined {
  if (!isRecord(value) || isTooDeep(value)) return undefined;
  if (isRecord(value.function)) return asCall(value.function);
  const name = value.name ?? value.tool ?? value.function;
  const args = value.arguments ?? value.parameters ?? value.args ?? value.input;
  return typeof name === "string" ? { name, args } : undefined;
}

/** Replaces each JSON object that `take` accepts with a NUL. */
function extract(text: string, take: (source: string) => boolean): string {
  let kept = "";
  let at = 0;
  for (let count = 0; count < OBJECTS_MAX; count++) {
    const start = text.indexOf("{", at);
    if (start === -1) break;
    const end = endOfObject(text, start);
    kept += text.slice(at, start) + (take(text.slice(start, end)) ? "\0" : text.slice(start, end));
    at = end;
  }
  return kept + text.slice(at);
}

/** Finds the calls that a model wrote as text. JSON outside a call's tags is a call only if it names a real tool. */
export function parseTextCalls(content: string, toolNames: readonly string[]): Parsed {
  const calls: ToolCall[] = [];
  let isBroken = false;
  const untagged = withoutThoughts(content)
    .replaceAll("\0", "")
    .replace(TAGGED, (markup) => {
      const before = calls.length;
      extract(markup, (source) => {
        const call = asCall(parseLoosely(source));
        return call !== undefined && calls.push(call) > 0;
      });
      isBroken ||= calls.length === before;
      return "\0";
    });
  const bare = extract(untagged, (source) => {
    const isWholeReply = source.length === untagged.trim().length;
    if (!isWholeReply && !toolNames.some((name) => source.includes(name))) return false;
    const call = asCall(parseLoosely(source));
    if (call && toolNames.includes(call.name)) return calls.push(call) > 0;
    const looksLikeCall = (!call || isWholeReply) && NAME_KEY.test(source) && ARGUMENTS_KEY.test(source);
    isBroken ||= looksLikeCall;
    return looksLikeCall;
  });
  return { text: bare.replace(EMPTY_WRAPPER, "").trim(), calls, isBroken };
}
