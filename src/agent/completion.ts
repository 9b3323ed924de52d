import type { AssistantMessage, Completion } from "../llm/model.js";
import { parseTextCalls } from "./text-calls.js";
import type { Turn } from "./turn.js";

const CALLS_PER_STEP_MAX = 16;

export interface Reading {
  /** With no markup left in its text, and any calls that were written there made into real ones. */
  message: AssistantMessage;
  /** The model tried to write a call, and none could be read. */
  isBroken: boolean;
}

export function readCompletion({ message, truncated }: Completion, turn: Turn, toolNames: string[]): Reading {
  const { text, calls: written, isBroken } = parseTextCalls(message.content, toolNames);
  // A model that quotes a file is not asking for what the file says.
  const results = written.length > 0 ? turn.session.entries.filter(({ message }) => message.role === "tool") : [];
  const read = results.flatMap(({ message }) => parseTextCalls(message.content, toolNames).calls);
  const quoted = new Set(read.map((call) => JSON.stringify(call)));
  const own = written.filter((call) => !quoted.has(JSON.stringify(call)));
  // A call that was cut off could be mended into one that was never meant.
  const recovered = truncated ? [] : own.map((call) => ({ id: turn.newCallId(), ...call }));
  const calls = (message.calls?.length ? message.calls : recovered).slice(0, CALLS_PER_STEP_MAX);
  return { message: { ...message, content: text, calls }, isBroken: isBroken || recovered.length < own.length };
}
