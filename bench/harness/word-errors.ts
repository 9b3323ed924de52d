import { lexiconOf } from "../../src/understand/words/lexicon.js";
import { tokenize } from "../../src/understand/words/tokens.js";

export interface WordErrors {
  errors: number;
  words: number;
}

const SPELT: Record<string, string> = { "%": "percent", "°": "degrees", mr: "mister" };

/** Case, punctuation and the choice between digits and words are no errors. */
function wordsOf(text: string): string[] {
  const numberOf = (words: string): string | undefined =>
    lexiconOf("en")
      .entries.get(words)
      ?.find(({ meaning }) => meaning.length === 1 && meaning[0]?.tag === "number")?.meaning[0]?.value;
  const words = tokenize(text).flatMap(({ type, word }) =>
    type === "mark" || type === "sign" ? [] : (SPELT[word] ?? word),
  );
  for (let at = 0; at < words.length; at++) {
    const pair = numberOf(`${words[at]} ${words[at + 1]}`);
    const number = pair ?? numberOf(words[at] ?? "");
    if (number) words.splice(at, pair ? 2 : 1, number);
  }
  return words;
}

/** Words changed, left out or put in, over pairs of what was said and what was heard. */
export function wordErrors(pairs: (readonly [said: string, heard: string])[]): WordErrors {
  const total = { errors: 0, words: 0 };
  for (const [said = [], heard = []] of pairs.map((pair) => pair.map(wordsOf))) {
    let row = [...heard.keys(), heard.length];
    for (const [i, word] of said.entries()) {
      const next = [i + 1];
      for (const [j, other] of heard.entries()) {
        next.push(Math.min((row[j] ?? 0) + Number(word !== other), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
      }
      row = next;
    }
    total.errors += row.at(-1) ?? 0;
    total.words += said.length;
  }
  return total;
}

export const describeErrors = ({ errors, words }: WordErrors): string =>
  `${errors} of ${words} (${((100 * errors) / words).toFixed(1)}%)`;
