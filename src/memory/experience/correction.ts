import { means } from "../../understand/words/lattice.js";
import { lexiconOf } from "../../understand/words/lexicon.js";
import { TEXT_CHARS_MAX } from "../../understand/words/reading.js";
import { tokenize } from "../../understand/words/tokens.js";

const PHRASE_WORDS_MAX = 4;
const PROTEST =
  /\b(?:wrong|not (?:that|this|those|what|the|there)|didn['’]?t (?:mean|ask|want)|the other|why did you)\b/i;

/** Why the chat's next message speaks against a turn, if it does. Long after, only an undo or a retry does. */
export function correctionIn(text: string, languages: readonly string[], isRecent: boolean): string | undefined {
  const command = /^\s*\/(undo|retry)\b/i.exec(text)?.[1]?.toLowerCase();
  if (command) return command === "undo" ? "it was undone" : "it was asked again with /retry";
  if (!isRecent || text.trimStart().startsWith("/")) return undefined;
  const words = tokenize(text.slice(0, TEXT_CHARS_MAX)).map(({ word }) => word);
  const entriesAt = (from: number, code: string) =>
    Array.from({ length: PHRASE_WORDS_MAX }, (_, n) => words.slice(from, from + n + 1).join(" ")).flatMap(
      (phrase) =>
        lexiconOf(code)
          .entries.get(phrase)
          ?.filter(({ tail }) => !tail) ?? [],
    );
  const entries = languages.flatMap((code) => words.flatMap((_, from) => entriesAt(from, code)));
  if (entries.some((entry) => means(entry, "undo"))) return "it was undone";
  // "Stop the vacuum" is a request of its own.
  const isNo =
    languages.some((code) => entriesAt(0, code).some((entry) => means(entry, "no"))) &&
    !/^\W*(?:stop|cancel|do) \w/i.test(text);
  return isNo || PROTEST.test(text) || entries.some((entry) => means(entry, "fix", "cancel"))
    ? "it was corrected"
    : undefined;
}
