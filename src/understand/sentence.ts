import type { Home, KnownDevice } from "../home/home.js";
import { fold } from "../home/names.js";
import { hasQuestionMark, WORDS } from "./language.js";
import { hasDeviceNoun, mentionsIn } from "./nouns.js";

/** What one part of a model's sentence asserts. Parts are judged apart: "no worries, it is closed" denies nothing. */
export interface Part {
  /** It says that something was done, or is being done. */
  claimsDeed: boolean;
  /** "Done", "all set". */
  saysDone: boolean;
  /** "Sure", "of course". */
  assents: boolean;
  asks: boolean;
  /** It says what did not or cannot happen. */
  denies: boolean;
  isFirstPerson: boolean;
  /** The devices that it is about, which an earlier part may have named. */
  named: KnownDevice[];
  hasDeviceNoun: boolean;
  hasPronoun: boolean;
  /** It has a word such as "on" or "closed", in whatever role. */
  hasStateWord: boolean;
  /** The states that it says hold, or do not. */
  states: { word: string; holds: boolean }[];
}

/** Each sentence keeps the space after it, so that joining them gives the text back. */
export function sentencesOf(text: string): string[] {
  return text.split(/(?<=[.!?]\s|\n)/);
}

function readPart(piece: string, home: Home, previous?: Part): Part {
  const { claims } = WORDS;
  const text = fold(piece);
  const { devices, rest } = mentionsIn(text, home);
  const claimsDeed = claims.deed.test(rest);
  const denies = !claimsDeed && claims.inability.test(rest);
  // "The lamp and the fan are on", and "the lamp is old but it is on".
  const isContinued = previous && (devices.length === 0 || (previous.states.length === 0 && !previous.denies));
  return {
    claimsDeed,
    denies,
    saysDone: !denies && claims.done.test(rest),
    assents: !denies && claims.assent.test(rest),
    asks: !claimsDeed && hasQuestionMark(piece),
    isFirstPerson: claims.speaker.test(rest),
    named: [...new Set([...(isContinued ? previous.named : []), ...devices])],
    hasDeviceNoun: hasDeviceNoun(rest),
    hasPronoun: claims.pronoun.test(rest),
    hasStateWord: WORDS.stateWord.test(rest),
    // A name is a "_" by now, and one at the start needs no verb: "Lamp on."
    states: [...rest.replace(/^_ /, "").matchAll(claims.state)].map(([phrase, word = ""]) => ({
      word: WORDS.stateSynonyms.get(word) ?? word,
      holds: !claims.negative.test(phrase),
    })),
  };
}

export function partsOf(sentence: string, home: Home): Part[] {
  const parts: Part[] = [];
  for (const piece of sentence.split(WORDS.partBreak)) parts.push(readPart(piece, home, parts.at(-1)));
  return parts;
}
