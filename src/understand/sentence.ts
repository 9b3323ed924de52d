import type { Home, KnownDevice } from "../home/home.js";
import { fold } from "../home/names.js";
import { devicesNamedIn, hasDeviceNoun } from "./intent.js";
import { WORDS } from "./language.js";

const SYNONYMS: Record<string, string> = { opened: "open", shut: "closed" };

/** What one sentence of a model's reply asserts. */
export interface Sentence {
  /** It says that something was done, or is being done. */
  claimsDeed: boolean;
  /** "Sure", "done", "all set". */
  assents: boolean;
  /** It only asks, or only says what did not or cannot happen. */
  asks: boolean;
  denies: boolean;
  isFirstPerson: boolean;
  /** It has a year in it, so it is more likely history than a report. */
  isDated: boolean;
  named: KnownDevice[];
  hasDeviceNoun: boolean;
  hasPronoun: boolean;
  /** The states that it says hold, or do not. */
  states: { word: string; holds: boolean }[];
}

/** Each sentence keeps the space after it, so that joining them gives the text back. */
export function sentencesOf(text: string): string[] {
  return text.split(/(?<=[.!?]\s|\n)/);
}

function statesIn(text: string): Sentence["states"] {
  const levels = [...text.matchAll(/\b\d+ percent\b/g)];
  return [...text.matchAll(WORDS.states), ...levels].flatMap(({ 0: word, index }) => {
    const before = text.slice(Math.max(0, index - 32), index);
    const isPlace = word === "on" && /^on (the|your|a) /.test(text.slice(index)) && !/(turn|switch)\w* $/.test(before);
    return isPlace ? [] : { word: SYNONYMS[word] ?? word, holds: !/(not|isnt|arent)( \w+)? $/.test(before) };
  });
}

export function readSentence(sentence: string, home: Home): Sentence {
  const text = fold(sentence);
  const claimsDeed = WORDS.claims.deed.test(text);
  // In "it didn't answer, but it is on now" the last part is the one that counts.
  const denies = !claimsDeed && WORDS.claims.inability.test(text.split(/ (?:but|and|so) /).at(-1) ?? "");
  return {
    claimsDeed,
    denies,
    assents: !denies && WORDS.claims.assent.test(text),
    asks: !claimsDeed && sentence.trimEnd().endsWith("?") && !/[,;:]/.test(sentence.split(WORDS.states, 2)[1] ?? ""),
    isFirstPerson: /^(\S+ ){0,3}(i|ive|im|ill|let me) /.test(text),
    isDated: /\b\d{4}\b/.test(text),
    named: devicesNamedIn(text, home),
    hasDeviceNoun: hasDeviceNoun(text),
    hasPronoun: /\b(it|its|they|theyre)\b/.test(text),
    states: statesIn(text),
  };
}
