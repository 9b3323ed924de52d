/** What a transcript is, before it is taken for a request: the wake word, a call to stop, or an echo. */
import { fold } from "../home/names.js";
import { distance } from "../kernel/text.js";
import { phonesOf, runTogether } from "../understand/hearing/phones.js";

/** The share of its sounds that may differ, by how much else speaks for it. */
const SLACK = { wake: 0.26, knownWake: 0.45, same: 0.3 };
const ECHO_WORDS_MIN = 6;
const ECHO_SHARE_MIN = 0.7;
const STOP = /\b(stop+|cancel|quiet|shut up|enough|never ?mind|halt|ruhe|basta|callate|silencio)\b|停|别说/g;
const ASSENT = /^(yes|yeah|yep|sure|ok|okay|no|nope|ja|nein|si|是|好|不)$/;
const WORD = /\p{Script=Han}|[\p{L}\p{N}'’]+/gu;

export const wordsOf = (text: string): string[] => fold(text).match(WORD) ?? [];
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

/** Whether the wake word is anywhere in the text. */
export function holdsWakeWord(text: string, phrase: string): boolean {
  return [...text.matchAll(WORD)].some(({ index }) => afterWakeWord(text.slice(index), phrase) !== undefined);
}

/** Whether someone has called on Mote to stop, in a word that was not among its own. */
export function saysStop(text: string, said: readonly string[]): boolean {
  const [heard, own] = [wordsOf(text), fold(said.join(" "))];
  // Among its other words, "top" may have been misheard. A call on its own has not been.
  const missing = heard.length > 2 ? wordsOf(own).filter((word) => !heard.includes(word)) : [];
  const isOwn = (call: string): boolean =>
    own.includes(call) || missing.some((word) => unlikeness([word], wordsOf(call)) <= SLACK.same);
  return (fold(text).match(STOP) ?? []).some((call) => !isOwn(call));
}

/** Whether Mote said these words, in this order. */
export function isAmong(words: readonly string[], said: readonly string[]): boolean {
  return ` ${said.flatMap(wordsOf).join(" ")} `.includes(` ${words.join(" ")} `);
}

/** Whether the text is a long stretch of what Mote said. An answer may well repeat a short one: "the hall lamp". */
export function isEcho(text: string, said: readonly string[]): boolean {
  const heard = wordsOf(text);
  const [opening = ""] = heard;
  if (heard.length < 2) return false;
  // However short, a piece of "say yes or no" must not pass for a yes.
  if (heard.some((word) => ASSENT.test(word)) && isAmong(heard, said)) return true;
  const own = said.map(wordsOf).flatMap((sentence) => sentence.map((word) => ({ word, sentence })));
  return own.some(({ word: first }, n) => {
    // "Yes, unlock the front door" is the question again, but for the word that matters.
    if (ASSENT.test(opening) && opening !== first) return false;
    const stretch = own.slice(n, n + heard.length);
    const isMostOf = (sentence: string[]): boolean =>
      stretch.filter((other) => other.sentence === sentence).length >= sentence.length * ECHO_SHARE_MIN;
    const isLong = heard.length >= ECHO_WORDS_MIN || stretch.some(({ sentence }) => isMostOf(sentence));
    const words = stretch.map(({ word }) => word);
    return isLong && unlikeness(heard, words) <= SLACK.same;
  });
}
