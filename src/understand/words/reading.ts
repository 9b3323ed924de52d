import type { Scene } from "../scene.js";
import { addItems, hasListVerb } from "./items.js";
import { Lattice, means } from "./lattice.js";
import { type Lexicon, lexiconOf } from "./lexicon.js";
import { addNames } from "./names.js";
import { addPhrases } from "./phrases.js";
import { isHan, type Token, tokenize } from "./tokens.js";
import { type Vocabulary, vocabularyOf } from "./vocabulary.js";

/** Far longer than any plain request, and short enough that no search can be slow on it. */
export const TEXT_CHARS_MAX = 300;
const PART_CHARS_MIN = 3;
const PARTS_MAX = 3;

/** "Wohnzimmerlampe" as "wohnzimmer" and "lampe". Empty unless each part is known. */
function partsOf(word: string, isKnown: (word: string) => boolean, links: readonly string[], max: number): string[] {
  if (isKnown(word)) return [word];
  for (let at = word.length - PART_CHARS_MIN; at >= PART_CHARS_MIN && max > 1; at--) {
    const start = word.slice(0, at);
    const stems = ["", ...links].flatMap((link) => (start.endsWith(link) ? start.slice(0, at - link.length) : []));
    const stem = stems.find((each) => each.length >= PART_CHARS_MIN && isKnown(each));
    const rest = stem ? partsOf(word.slice(at), isKnown, links, max - 1) : [];
    if (stem && rest.length > 0) return [stem, ...rest];
  }
  return [];
}

function split(tokens: Token[], lexicon: Lexicon, { terms, placeTerms }: Vocabulary): Token[] {
  const { links } = lexicon;
  if (!links) return tokens;
  const isKnown = (word: string): boolean => lexicon.knows(word) || terms.has(word) || placeTerms.has(word);
  return tokens.flatMap((token) => {
    const parts = token.type === "word" ? partsOf(token.word, isKnown, links, PARTS_MAX) : [];
    return parts.length > 1 ? parts.map((word) => ({ ...token, word })) : token;
  });
}

/** "The lamp's on" is a statement, and "the den's lamp" is in the den. Neither is a plural. */
function withoutClitic(token: Token, next: Token | undefined, lexicon: Lexicon, vocabulary: Vocabulary): Token[] {
  const isNoun = (word = ""): boolean => lexicon.entries.get(word)?.some((entry) => means(entry, "noun")) ?? false;
  const { clitic } = lexicon;
  const isOwnWord = lexicon.entries.has(token.word) && !isNoun(token.word);
  const isOwner = isNoun(next?.word) || (vocabulary.terms.has(next?.word ?? "") && !lexicon.knows(next?.word ?? ""));
  const isName = !isNoun(token.word) && (vocabulary.terms.has(token.word) || vocabulary.placeTerms.has(token.word));
  if (!clitic || isOwnWord || isName) return [token];
  const stem = { ...token, word: token.word.slice(0, -1) };
  return isOwner
    ? [stem]
    : [
        { ...stem, to: token.to - 2 },
        { ...token, word: clitic, from: token.to - 2 },
      ];
}

export function latticeOf(text: string, { home, wish }: Scene, language: string): Lattice {
  const [lexicon, vocabulary] = [lexiconOf(language), vocabularyOf(home)];
  const tokens = tokenize(text).flatMap((token, n, all): Token | Token[] => {
    const written = text.slice(token.from, token.to).toLowerCase();
    if (/['’]s$/.test(written)) return withoutClitic(token, all[n + 1], lexicon, vocabulary);
    return lexicon.accented.includes(written) ? { ...token, type: "sign", word: written } : token;
  });
  const lattice = new Lattice(text, split(tokens, lexicon, vocabulary), lexicon, vocabulary);
  addPhrases(lattice);
  addNames(lattice);
  if (wish?.items || hasListVerb(lattice)) addItems(lattice);
  return lattice;
}

/** Which of the words a language has, alone or in a phrase. */
function knownOf(words: string[], code: string): string[] {
  const { entries } = lexiconOf(code);
  const known = new Set<number>();
  for (const [from, word] of words.entries()) {
    for (let key = word, to = from + 1; entries.has(key); key += ` ${words[to++]}`) {
      if (entries.get(key)?.length) for (let at = from; at < to; at++) known.add(at);
    }
  }
  // "I'm" means nothing to reflex, but less its apostrophe it would make "I'm shivering" German.
  return words.filter((word, at) => known.has(at) || (code === "en" && word === "im"));
}

/** The languages that know most of the text's words, in the scene's order. */
export function languagesOf(text: string, { home, languages = ["en"] }: Scene): string[] {
  const words = tokenize(text.slice(0, TEXT_CHARS_MAX)).flatMap(({ type, word }) => (type === "word" ? word : []));
  // A device's name says little of the language around it.
  const weightOf = (word: string): number => (!isHan(word) && vocabularyOf(home).terms.has(word) ? 1 : 10);
  const scores = languages.map((code) => knownOf(words, code).reduce((sum, word) => sum + weightOf(word), 0));
  return languages.filter((_, n) => scores[n] === Math.max(...scores));
}
