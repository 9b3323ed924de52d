import type { Inbound } from "../kernel/bus.js";
import { sentencesOf } from "../understand/prose/sentence.js";
import { withoutThoughts } from "./text-calls.js";
import type { Truth } from "./truth.js";

/** Each sentence reads the text again from its start, so streaming stops here and the rest comes with the response. */
const STREAMED_CHARS_MAX = 16 * 1024;
const MAYBE_A_CALL = /[<{]|```|\[(?:TOOL|\s*\{|\s*$)/;

/**
 * Passes a model's text on a sentence at a time, since only a whole sentence can be checked before it is heard.
 * `streamed` is kept for the turn: a later step, or a back end that takes over, may say the same again.
 */
export function streamTo(emit: Inbound["emit"], truth: Truth, streamed = new Set<string>()): (delta: string) => void {
  const earlier = new Set(streamed);
  const allows = truth.judge();
  let text = "";
  let passed = 0;
  return (delta) => {
    if (text.length > STREAMED_CHARS_MAX) return;
    const endsSentence = /[.!?]\s|\n/.test(text.slice(-1) + delta);
    text += delta;
    if (!endsSentence) return;
    const [plain = ""] = withoutThoughts(text).trimStart().split(MAYBE_A_CALL, 1);
    // The extra letter makes the last piece an unfinished one, even when the text ends with a full stop and a space.
    const finished = sentencesOf(`${plain}x`).slice(0, -1);
    for (; passed < finished.length; passed++) {
      const content = finished[passed] ?? "";
      if (!allows(content) || earlier.has(content.trim())) continue;
      streamed.add(content.trim());
      emit({ type: "delta", content });
    }
  };
}
