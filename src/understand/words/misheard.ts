import { distance } from "../../kernel/text.js";
import type { Lexicon } from "./lexicon.js";
import { NOUNS } from "./nouns.js";
import { isHan } from "./tokens.js";
import type { Vocabulary } from "./vocabulary.js";

const CHARS_MIN = 4;
const CHARS_MAX = 32;
/** From this length, a word may be two slips away. */
const LONG_CHARS = 9;

type Index = Map<string, { word: string; sound: string }[]>;

const indexes = new WeakMap<Vocabulary, Map<Lexicon, Index>>();

/** Numbers are never guessed at: "lamp 3" is not "Lamp 2". */
function isGuessable(word: string): boolean {
  return word.length >= (isHan(word) ? 2 : CHARS_MIN) && word.length <= CHARS_MAX && !/\d/.test(word);
}

/** By their first sound, which a mishearing seldom changes, and which is all that tells "dryer" from "fryer". */
function indexOf(vocabulary: Vocabulary, lexicon: Lexicon): Index {
  const known = indexes.get(vocabulary) ?? new Map<Lexicon, Index>();
  const ready = known.get(lexicon);
  if (ready) return ready;
  const index: Index = new Map();
  const nouns = Object.keys(NOUNS).flatMap((noun) => lexicon.phrases.get(`noun:${noun}`) ?? []);
  const { names, terms, places } = vocabulary;
  for (const word of new Set([...names.keys(), ...terms.keys(), ...places.keys(), ...nouns].filter(isGuessable))) {
    const sound = lexicon.soundOf(word);
    const key = sound.charAt(0) + word.length;
    index.get(key)?.push({ word, sound }) ?? index.set(key, [{ word, sound }]);
  }
  indexes.set(vocabulary, known.set(lexicon, index));
  return index;
}

/** The home's words that could have been heard as this. With `slipsMax` 0, only those that sound just the same. */
export function heardAs(said: string, slipsMax: number, vocabulary: Vocabulary, lexicon: Lexicon): string[] {
  if (!isGuessable(said)) return [];
  const index = indexOf(vocabulary, lexicon);
  const sound = lexicon.soundOf(said);
  const allowed = isHan(said) ? 0 : Math.min(slipsMax, said.length < LONG_CHARS ? 1 : 2);
  const scored = [0, -1, 1, -2, 2, -3, 3].flatMap((longer) =>
    (index.get(sound.charAt(0) + (said.length + longer)) ?? []).flatMap((each) => {
      if (each.word === said) return [];
      if (each.sound === sound) return { word: each.word, slips: 0 };
      const isNear = Math.abs(longer) <= allowed && allowed > 0;
      const slips = isNear ? distance(said, each.word) : Number.POSITIVE_INFINITY;
      return slips <= allowed ? { word: each.word, slips } : [];
    }),
  );
  const least = Math.min(...scored.map(({ slips }) => slips));
  return scored.flatMap(({ word, slips }) => (slips === least ? word : []));
}
