/** What a transcript is, before it is taken for a request: the wake word, a call to stop, or an echo. */
import { fold } from "../home/names.js";
import { distance } from "../kernel/text.js";
import { phonesOf, runTogether } from "../understand/hearing/phones.js";

/** The share of its sounds that may differ, by how much else speaks for it. */
const SLACK = { wake: 0.26, knownWake: 0.45, same: 0.3 };
const ECHO_WORDS_MIN = 6;
const ECHO_SHARE_MIN = 0.7;
const STOP = /\b(stop+|cancel|quiet|shut up|enough|never ?mind|halt|ruhe|basta|callate|silencio)\b|停|别说/;
const WORD = /\p{Script=Han}|[\p{L}\p{N}'’]+/gu;

const wordsOf = (text: string): string[] => fold(text).match(WORD) ?? [];
const soundOf = (words: readonly string[]): string =>
  runTogether(words.map((word) => (/^[a-z]+$/.test(word) ? phonesOf(word) : word)));

function unlikeness(heard: readonly string[], meant: readonly string[]): number {
  const [a, b] = [soundOf(heard), soundOf(meant)];
  return distance(a, b) / Math.max(1, b.length);
}

export function soundsSame(a: string, b: string): boolean {
  return unlikeness(wordsOf(a), wordsOf(b)) <= SLACK.same;
}

/** What follows the wake word, or undefined if the text does not start with it. `isKnown`: a detector has heard it. */
export function afterWakeWord(text: string, phrase: string, isKnown = false): string | undefined {
  const meant = wordsOf(phrase.replace(/_v[\d.]+$/, "").replaceAll("_", " "));
  const words = [...text.matchAll(WORD)].slice(0, meant.length + (isKnown ? 5 : 2));
  const keys = words.map(([word]) => fold(word));
  let best = { slips: Number.POSITIVE_INFINITY, end: 0 };
  // An "um" may come first, and a detector's stream may begin in other talk.
  for (let from = 0; from <= (isKnown ? 4 : 1); from++) {
    for (const [last, { index, 0: word }] of [...words.entries()].slice(from)) {
      const slips = unlikeness(keys.slice(from, last + 1), meant);
      const slack = isKnown && from === 0 ? SLACK.knownWake : SLACK.wake;
      if (slips <= slack && slips < best.slips) best = { slips, end: index + word.length };
    }
  }
  return best.end > 0 ? text.slice(best.end).replace(/^[\s\p{P}]+/u, "") : undefined;
}

/** Whether someone has called on Mote to stop, in a word that was not among its own. */
export function saysStop(text: string, said: readonly string[]): boolean {
  const [word] = fold(text).match(STOP) ?? [];
  return word !== undefined && !said.some((sentence) => fold(sentence).includes(word));
}

/** Whether the text is a long stretch of what Mote said. An answer may well repeat a short one: "the hall lamp". */
export function isEcho(text: string, said: readonly string[]): boolean {
  const [heard, own] = [wordsOf(text), said.map(wordsOf)];
  const all = own.flat();
  const isMostOf = (sentence: string[]): boolean =>
    heard.length > 1 && heard.length >= sentence.length * ECHO_SHARE_MIN;
  const sources = heard.length >= ECHO_WORDS_MIN ? [all] : own.filter(isMostOf);
  return sources.some((words) =>
    words.some((_, n) => unlikeness(heard, words.slice(n, n + heard.length)) <= SLACK.same),
  );
}
