import { distance } from "../../kernel/text.js";
import type { Lexicon } from "./lexicon.js";
import { NOUNS } from "./nouns.js";
import { isHan } from "./tokens.js";
import { file, type Vocabulary } from "./vocabulary.js";

const CHARS_MIN = 4;
const CHARS_MAX = 32;
/** The lengths from which a word that sounds different may be one slip away, and two. */
const SLIP_CHARS = [5, 10];

interface Index {
  bySound: Map<string, string[]>;
  /** By length and first sound. A mishearing seldom changes that sound, and it is all that tells "dryer" from "fryer". */
  byShape: Map<string, { word: string; letters: number }[]>;
}

const indexes = new WeakMap<Vocabulary, Map<Lexicon, Index>>();

/** Numbers are never guessed at: "lamp 3" is not "Lamp 2". */
function isGuessable(word: string): boolean {
  return word.length >= (isHan(word) ? 2 : CHARS_MIN) && word.length <= CHARS_MAX && !/\d/.test(word);
}

/** A bit for each letter. One slip changes at most two, which rules out most words at no cost. */
function lettersOf(word: string): number {
  return [...word].reduce((bits, letter) => bits | (1 << letter.charCodeAt(0)), 0);
}

function differBy(a: number, b: number, bitsMax: number): boolean {
  let bits = a ^ b;
  for (let n = 0; n < bitsMax; n++) bits &= bits - 1;
  return bits === 0;
}

function buildIndex({ names, terms, places }: Vocabulary, lexicon: Lexicon): Index {
  const index: Index = { bySound: new Map(), byShape: new Map() };
  const nouns = Object.keys(NOUNS).flatMap((noun) => lexicon.phrases.get(`noun:${noun}`) ?? []);
  // A short everyday word is one slip from too many others: "look" and "lock", "bike" and "back".
  const isTelling = (word: string): boolean => word.length > CHARS_MIN || places.has(word) || !lexicon.knows(word);
  for (const word of new Set([...names.keys(), ...terms.keys(), ...places.keys(), ...nouns])) {
    if (!isGuessable(word) || !isTelling(word)) continue;
    const sound = lexicon.soundOf(word);
    file(index.bySound, sound, word);
    file(index.byShape, sound.charAt(0) + word.length, { word, letters: lettersOf(word) });
  }
  return index;
}

/** The home's words that could have been heard as this: those that sound the same, or else those that are nearest. */
export function heardAs(said: string, vocabulary: Vocabulary, lexicon: Lexicon): string[] {
  if (!isGuessable(said)) return [];
  const known = indexes.get(vocabulary) ?? new Map<Lexicon, Index>();
  const index = known.get(lexicon) ?? buildIndex(vocabulary, lexicon);
  indexes.set(vocabulary, known.set(lexicon, index));
  const sound = lexicon.soundOf(said);
  const alike = index.bySound.get(sound)?.filter((word) => word !== said) ?? [];
  const slipsMax = isHan(said) ? 0 : SLIP_CHARS.filter((chars) => said.length >= chars).length;
  const letters = lettersOf(said);
  for (let slips = 1; slips <= slipsMax && alike.length === 0; slips++) {
    for (let length = said.length - slips; length <= said.length + slips; length++) {
      for (const each of index.byShape.get(sound.charAt(0) + length) ?? []) {
        if (differBy(letters, each.letters, 2 * slips) && distance(said, each.word) === slips) alike.push(each.word);
      }
    }
  }
  return alike;
}
