import type { Inbound } from "../kernel/bus.js";
import { sentencesOf } from "../understand/prose/sentence.js";
import { withoutThoughts } from "./text-calls.js";
import type { Truth } from "./truth.js";

/** What is held back is read again at each sentence, so streaming stops here and the rest comes with the response. */
const HELD_CHARS_MAX = 16 * 1024;
const THOUGHT_END = "</think>";
const MAYBE_A_CALL = /[<{]|```|\[(?:TOOL|\s*\{|\s*$)/;

/** A thought that is still open stays, and holds back what follows it, as any tag does. */
function withoutEndedThoughts(text: string): string {
  const at = text.lastIndexOf(THOUGHT_END);
  const end = at === -1 ? 0 : at + THOUGHT_END.length;
  return withoutThoughts(text.slice(0, end)) + text.slice(end);
}

/**
 * Passes a model's text on a sentence at a time, since only a whole sentence can be checked before it is heard.
 * `streamed` is kept for the turn: a later step, or a back end that takes over, may say the same again.
 */
export function streamTo(emit: Inbound["emit"], truth: Truth, streamed = new Set<string>()): (delta: string) => void {
  const earlier = new Set(streamed);
  const allows = truth.judge();
  let held = "";
  let hasBegun = false;
  return (delta) => {
    if (held.length > HELD_CHARS_MAX) return;
    const endsSentence = /[.!?]\s|\n/.test(held.slice(-1) + delta);
    held += delta;
    if (!endsSentence) return;
    held = hasBegun ? withoutEndedThoughts(held) : withoutEndedThoughts(held).trimStart();
    const [plain = ""] = held.split(MAYBE_A_CALL, 1);
    // The extra letter makes the last piece an unfinished one, even when the text ends with a full stop and a space.
    for (const content of sentencesOf(`${plain}x`).slice(0, -1)) {
      held = held.slice(content.length);
      hasBegun = true;
      if (!allows(content) || earlier.has(content.trim())) continue;
      streamed.add(content.trim());
      emit({ type: "delta", content });
    }
  };
}
