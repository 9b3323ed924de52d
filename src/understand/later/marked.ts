import type { Scene } from "../scene.js";
import { lexiconOf } from "../words/lexicon.js";
import { latticeOf, TEXT_CHARS_MAX } from "../words/reading.js";
import { tokenize } from "../words/tokens.js";
import { type Frame, type Grammar, TIME_KEYS } from "./grammar.js";

/** A word, or marks such as `<at=6:30>` in place of several, and where it stands in the text. */
export interface Word {
  word: string;
  from: number;
  to: number;
}

export type Groups = Partial<Record<string, Word[]>>;

const TIME = new RegExp(`^<(${TIME_KEYS})=`);

export const isTime = ({ word }: Word): boolean => TIME.test(word);

const merged = (words: readonly Word[], word: string): Word => ({
  word,
  from: words[0]?.from ?? 0,
  to: words.at(-1)?.to ?? 0,
});

/** "Twenty five" is 25. */
function withDigits(words: Word[], language: string): Word[] {
  const { entries } = lexiconOf(language);
  for (let from = 0; from < words.length; from++) {
    let found: [count: number, value: string] | undefined;
    for (let key = words[from]?.word ?? "", to = from + 1; entries.has(key); key += ` ${words[to++]?.word}`) {
      const [sense] = entries.get(key)?.find(({ meaning: [a, b] }) => a?.tag === "number" && !b)?.meaning ?? [];
      if (sense) found = [to - from, sense.value];
    }
    if (found) words.splice(from, found[0], merged(words.slice(from, from + found[0]), found[1]));
  }
  return words;
}

/** No word of a device's name or of a quotation is a time: "run Friday Night at 7". */
function withoutNames(words: Word[], text: string, scene: Scene, language: string): Word[] {
  const { all, tokens } = latticeOf(text, scene, language);
  const quoted = [...text.matchAll(/(?<!^)["“„«][^"“”«»]+["“”»]/g)].map(({ 0: said, index }) =>
    words.filter(({ from }) => from > index && from < index + said.length),
  );
  const named = all.flatMap(({ type, from, to }) => (type === "name" && to - from > 1 ? [tokens.slice(from, to)] : []));
  const names = [...quoted, ...named].map((each) => merged(each, "_"));
  return words.flatMap((word) => {
    const name = names.find(({ from, to }) => from <= word.from && word.to <= to);
    return name ? (name.from === word.from ? name : []) : word;
  });
}

/** A sentence in which the language's words for times and lengths are marks that mean the same in every language. */
export class Marked {
  readonly words: Word[];

  constructor(
    readonly text: string,
    readonly grammar: Grammar,
    scene?: Scene,
  ) {
    const words = tokenize(text).filter(({ type, word }) => type !== "mark" && !/^["“”„«»]$/.test(word));
    const hasNames = scene && text.length <= TEXT_CHARS_MAX;
    this.words = withDigits(hasNames ? withoutNames(words, text, scene, grammar.code) : words, grammar.code);
    let line = this.#lineOf(this.words);
    for (const [pattern, mark] of grammar.marks) {
      const matches = [...line.text.matchAll(pattern)].reverse();
      for (const match of matches) {
        const [from, to] = line.spanOf(match.index, match.index + match[0].length);
        const word = mark.replace(/\$(\d)/g, (_, n: string) => match[Number(n)] ?? "");
        this.words.splice(from, to - from, merged(this.words.slice(from, to), word));
      }
      if (matches.length > 0) line = this.#lineOf(this.words);
    }
  }

  /** The named groups of the frame's first pattern that accounts for all of these words. */
  match(frame: Frame, words: readonly Word[] = this.words): Groups | undefined {
    const { text, spanOf } = this.#lineOf(words);
    for (const pattern of this.grammar.patternsOf(frame, text)) {
      const indices = pattern.exec(text)?.indices;
      if (!indices) continue;
      const groups = Object.entries(indices.groups ?? {}).filter(([, span]) => span);
      return Object.fromEntries(
        groups.map(([name, span]) => [name, span[1] > span[0] ? words.slice(...spanOf(...span)) : []]),
      );
    }
    return undefined;
  }

  /** As they were said, with any quote or bracket that closes one of their own. */
  said(words: readonly Word[] = []): string {
    const { from, to } = merged(words, "");
    const start = /["“„«($€£#@]*$/.exec(this.text.slice(0, from))?.[0] ?? "";
    const end = /^(?:[.!?]*["”“»)]|\+)*/.exec(this.text.slice(to))?.[0] ?? "";
    return words.length === 0
      ? ""
      : `${start}${this.text.slice(from, to)}${end}`.replace(/^["“„«]([^"“”]*)["”“»]$/, "$1");
  }

  /** The text of these words, less some of them. A question mark at the end is kept, since it changes the sense. */
  without(words: readonly Word[], dropped: readonly Word[]): string {
    const runs: Word[][] = [[]];
    for (const word of words) dropped.includes(word) ? runs.push([]) : runs.at(-1)?.push(word);
    const text = runs.flatMap((run) => this.said(run) || []).join(this.grammar.file.spacer);
    return text && /[?？]\s*$/.test(this.text) && words.at(-1) === this.words.at(-1) ? `${text}?` : text;
  }

  isJoiner(word: Word | undefined): boolean {
    return word !== undefined && this.grammar.file.joiners.includes(word.word);
  }

  /** Whether a clause may start at this word: after an "and", or after punctuation. */
  isBreak(at: number): boolean {
    const [previous, word] = [this.words[at - 1], this.words[at]];
    if (!previous || !word || this.isJoiner(word)) return false;
    return this.isJoiner(previous) || /[,;.，；。]/.test(this.text.slice(previous.to, word.from));
  }

  /** Less the joiners at either end. */
  trimmed(words: readonly Word[]): Word[] {
    const isOwn = (word: Word): boolean => !this.isJoiner(word);
    return words.slice(Math.max(0, words.findIndex(isOwn)), words.findLastIndex(isOwn) + 1);
  }

  #lineOf(words: readonly Word[]): { text: string; spanOf(from: number, to: number): [number, number] } {
    let text = "";
    const starts = words.map(({ word }) => {
      if (text !== "") text += /\w$/.test(text) && /^\w/.test(word) ? " " : this.grammar.file.spacer;
      text += word;
      return text.length - word.length;
    });
    const before = (at: number): number => starts.filter((start) => start < at).length;
    return { text, spanOf: (from, to) => [before(text[from] === " " ? from + 2 : from + 1) - 1, before(to)] };
  }
}
