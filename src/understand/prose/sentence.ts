import type { Home, KnownDevice } from "../../home/home.js";
import { fold } from "../../home/names.js";
import { hasQuestionMark, WORDS } from "./language.js";
import { hasDeviceNoun, mentionsIn, ofKindsIn, roomsIn } from "./nouns.js";

/** What one part of a model's sentence asserts. Parts are judged apart: "no worries, it is closed" denies nothing. */
export interface Part {
  /** Its words, folded. */
  text: string;
  /** "I" did something, to whatever thing. */
  ownsDeed: boolean;
  /** It has the form of a report with no subject: "Skipped", "Now playing". */
  isTerse: boolean;
  /** It, or an earlier part, has a word such as "says". */
  cites: boolean;
  hasFile: boolean;
  /** It says that something was done, or is being done. */
  claimsDeed: boolean;
  /** "Done", "all set". */
  saysDone: boolean;
  /** "Sure", "of course". */
  assents: boolean;
  asks: boolean;
  /** It says what did not or cannot happen. */
  denies: boolean;
  /** The devices that it is about, which an earlier part may have named. */
  named: KnownDevice[];
  /** What it speaks of without a name: "the doors", "everything", a room. */
  described?: readonly KnownDevice[];
  /** It speaks of each of them, not of one. */
  isOfAll: boolean;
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

function describedIn(text: string, home: Home): readonly KnownDevice[] | undefined {
  const { claims } = WORDS;
  if (claims.some.test(text)) return undefined;
  const rooms = roomsIn(text, home);
  const pool = home.devices.filter(({ areaKey }) => rooms.length === 0 || rooms.includes(areaKey));
  if (claims.definite.test(text)) return ofKindsIn(text, pool);
  return claims.whole.test(text) || rooms.length > 0 ? pool : undefined;
}

function readPart(piece: string, home: Home, previous?: Part): Part {
  const { claims } = WORDS;
  const text = fold(piece);
  const { devices, rest } = mentionsIn(text, home);
  const hasFile = WORDS.fileName.test(piece);
  const hasObject = devices.length > 0 || hasDeviceNoun(rest) || hasFile;
  const claimsDeed = claims.deed.test(rest) || (hasObject && claims.anyDeed.test(rest));
  const described = devices.length === 0 ? describedIn(text, home) : undefined;
  const isOfNone = claims.none.test(rest);
  const denies = !claimsDeed && claims.inability.test(rest);
  // "The lamp and the fan are on", and "the lamp is old but it is on".
  const isContinued =
    previous && ((devices.length === 0 && !described) || (previous.states.length === 0 && !previous.denies));
  const isFirstPerson = claims.speaker.test(rest);
  return {
    text,
    ownsDeed: (claimsDeed && isFirstPerson) || (!denies && claims.anyDeed.test(rest)),
    isTerse: !denies && claims.terse.test(rest),
    cites: previous?.cites || claims.citing.test(rest),
    hasFile,
    claimsDeed,
    denies,
    saysDone: !denies && claims.done.test(rest),
    assents: !denies && claims.assent.test(rest),
    asks: !claimsDeed && hasQuestionMark(piece),
    named: [...new Set([...(isContinued ? previous.named : []), ...devices])],
    described,
    isOfAll: claims.plural.test(rest) || claims.whole.test(rest),
    hasDeviceNoun: hasDeviceNoun(rest),
    hasPronoun: claims.pronoun.test(rest),
    hasStateWord: WORDS.stateWord.test(rest),
    // A name is a "_" by now, and one at the start needs no verb: "Lamp on."
    states: [...rest.replace(/^_ /, "").matchAll(claims.state)].map(([phrase, word = ""]) => ({
      word: WORDS.stateSynonyms.get(word) ?? word,
      holds: claims.negative.test(phrase) === isOfNone,
    })),
  };
}

export function partsOf(sentence: string, home: Home): Part[] {
  const parts: Part[] = [];
  for (const piece of sentence.split(WORDS.partBreak)) parts.push(readPart(piece, home, parts.at(-1)));
  return parts;
}
