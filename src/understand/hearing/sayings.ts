/** What can be said to a home, found by sound. */
import type { Lexicon } from "../words/lexicon.js";
import { wordsOf } from "../words/tokens.js";
import { file, type Vocabulary } from "../words/vocabulary.js";
import { outlineOf, phonesOf, runTogether, soundDistance } from "./phones.js";

const NAME_WORDS_MAX = 3;
const PHRASE_WORDS_MAX = 2;
const LENGTH_GAP_MAX = 2;
/** Sounds that are right excuse some that are wrong, up to this many. */
const EXCUSING_MAX = 9;

export interface Saying {
  words: readonly string[];
  phones: string;
  outline: number;
  /** It is from the name of a device or a room. */
  isName: boolean;
}

/** By the number of sounds. */
type Index = Map<number, Saying[]>;

const indexes = new WeakMap<Lexicon | Vocabulary, Index>();

export const isSayable = (word: string): boolean => /^[a-z]{1,24}$/.test(word);

function indexOf(phrases: string[][], wordsMax: number, isName: boolean): Index {
  const [index, seen, sounds]: [Index, Set<string>, Map<string, string>] = [new Map(), new Set(), new Map()];
  for (const phrase of phrases) {
    for (const word of phrase) if (!sounds.has(word)) sounds.set(word, phonesOf(word));
    for (const from of phrase.keys()) {
      for (let to = from + 1; to <= Math.min(from + wordsMax, phrase.length); to++) {
        const words = phrase.slice(from, to);
        if (seen.has(words.join()) || !words.every(isSayable)) continue;
        seen.add(words.join());
        const phones = runTogether(words.map((word) => sounds.get(word) ?? ""));
        file(index, phones.length, { words, phones, outline: outlineOf(phones), isName });
      }
    }
  }
  return index;
}

/** An article runs into the word after it: "the pendants" sounds like "dependence". */
const withArticles = (name: string[]): string[][] => [name, ...name.map((word) => ["the", word])];

function indexesOf(lexicon: Lexicon, vocabulary: Vocabulary): Index[] {
  const { devices, places } = vocabulary.home;
  const names = (): string[] => [...devices.flatMap(({ name, aliases = [] }) => [name, ...aliases]), ...places.keys()];
  const phrases = (): string[][] => Array.from(lexicon.entries.keys(), (key) => key.split(" "));
  const own = indexes.get(vocabulary) ?? indexOf(names().map(wordsOf).flatMap(withArticles), NAME_WORDS_MAX, true);
  const common = indexes.get(lexicon) ?? indexOf(phrases(), PHRASE_WORDS_MAX, false);
  indexes.set(vocabulary, own).set(lexicon, common);
  return [own, common];
}

/** What sounds like these words, each with how far off it is: 0 for the very same sounds, and at most `max`. */
export function soundingLike(
  words: readonly string[],
  max: number,
  { lexicon, vocabulary }: { lexicon: Lexicon; vocabulary: Vocabulary },
): Map<Saying, number> {
  const phones = runTogether(words.map(phonesOf));
  const outline = outlineOf(phones);
  const found = new Map<Saying, number>();
  for (const index of indexesOf(lexicon, vocabulary)) {
    for (let length = phones.length - LENGTH_GAP_MAX; length <= phones.length + LENGTH_GAP_MAX; length++) {
      const scale = (Math.min(length, phones.length, EXCUSING_MAX) + 2) / 4;
      for (const saying of index.get(length) ?? []) {
        // More than two families of consonants differ if a bit outlasts this.
        let bits = outline ^ saying.outline;
        bits &= bits - 1;
        if (bits & (bits - 1)) continue;
        const remoteness = soundDistance(phones, saying.phones, max * scale) / scale;
        if (remoteness <= max) found.set(saying, remoteness);
      }
    }
  }
  return found;
}
