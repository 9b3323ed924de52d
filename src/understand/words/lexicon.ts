import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { readLanguage } from "../../kernel/languages.js";
import { FLAGS, JOINERS, type Meaning, type Sense, SLOTS } from "./tags.js";
import { isHan, tokenize } from "./tokens.js";

const format = z.object({
  name: z.string(),
  words: z.record(z.string(), z.union([z.string(), z.array(z.string())])),
  sounds: z.record(z.string(), z.string()),
  /** How "twenty one" is put together. */
  tens: z.string(),
  plurals: z.array(z.string()),
  /** The word that "'s" stands for where it shows no owner. */
  clitic: z.optional(z.string()),
  /** Words that people say around a list's item, by which the interpreter tells where that starts and ends. */
  listTalk: z.optional(z.array(z.string())),
  /** Words that only an accent tells from an order, such as "apagué", which is past. */
  accented: z.optional(z.array(z.string())),
  /** Matches every sentence that may be about later. No other is shown to the grammar in languages/later. */
  laterCues: z.optional(z.array(z.string())),
  /** The same for languages/memory and languages/teaching. */
  memoryCues: z.optional(z.array(z.string())),
  teachingCues: z.optional(z.array(z.string())),
  /** What may stand between the parts of a compound word. Absent if the language writes them apart. */
  links: z.optional(z.array(z.string())),
});

const TAGS: readonly string[] = [...FLAGS, ...JOINERS, ...SLOTS];
const SOUND_CHARS_MAX = 4;

/** What every language writes the same way. */
const COMMON: Record<string, string> = {
  "unit:percent": "%",
  "unit:degrees": "°",
  "unit:degrees scale:C": "°c|℃",
  "unit:degrees scale:F": "°f|℉",
  and: "、",
  comma: ",",
};

export interface Entry {
  meaning: Meaning;
  /** The words that must follow later in the sentence: the "off" of "shut the pump off". */
  tail?: string;
}

/** "a|b(c|d)" is a, bc and bd. */
export function expand(pattern: string | string[]): string[] {
  const symbols = [pattern]
    .flat()
    .join("|")
    .split(/([(|)])/)
    .reverse();
  const choices = (): string[] => {
    const done: string[] = [];
    let open = [""];
    for (let symbol = symbols.pop(); symbol !== undefined && symbol !== ")"; symbol = symbols.pop()) {
      const next = symbol === "(" ? choices() : [symbol];
      if (symbol === "|") done.push(...open);
      open = symbol === "|" ? [""] : open.flatMap((start) => next.map((end) => start + end));
    }
    return [...done, ...open];
  };
  return choices();
}

function meaningOf(key: string, code: string): Meaning {
  return key.split(" ").map((part) => {
    const [tag = "", value = ""] = part.split(":");
    if (TAGS.includes(tag)) return { tag, value } as Sense;
    throw new MoteError("setting", `languages/${code}.json has the unknown tag "${tag}". See docs/languages.md.`);
  });
}

function keyOf(phrase: string): string {
  const trimmed = phrase.trim();
  return /^[a-z]+( [a-z]+)*$/.test(trimmed) ? trimmed : Array.from(tokenize(phrase), ({ word }) => word).join(" ");
}

/** One language's words. */
export class Lexicon {
  readonly name: string;
  readonly plurals: readonly string[];
  readonly accented: readonly string[];
  readonly listTalk: readonly string[];
  readonly laterCue: RegExp | undefined;
  readonly memoryCue: RegExp | undefined;
  readonly teachingCue: RegExp | undefined;
  readonly clitic: string | undefined;
  readonly links: readonly string[] | undefined;
  /** By words with spaces between them. The start of a longer phrase is here too, with no entries. */
  readonly entries = new Map<string, readonly Entry[]>();
  /** The phrases of each noun and room, such as "noun:tv", with no spaces. */
  readonly phrases = new Map<string, string[]>();
  readonly #sounds: Record<string, string>;
  #codes: Map<string, string> | undefined;

  constructor(readonly code: string) {
    const {
      name,
      words,
      sounds,
      tens,
      plurals,
      links,
      clitic,
      laterCues,
      memoryCues,
      teachingCues,
      accented = [],
      listTalk = [],
    } = readLanguage(code, format);
    this.name = name;
    this.plurals = plurals;
    this.links = links;
    this.clitic = clitic;
    [this.laterCue, this.memoryCue, this.teachingCue] = [laterCues, memoryCues, teachingCues].map(
      (cues) => cues && new RegExp(cues.join("|"), "i"),
    );
    this.listTalk = expand(listTalk);
    this.accented = expand(accented);
    this.#sounds = sounds;
    for (const [key, pattern] of [...Object.entries(COMMON), ...Object.entries(words)]) this.#add(key, expand(pattern));
    const said = (number: number): string[] => expand(words[`number:${number}`] ?? "");
    for (let number = 21; number < 100; number++) {
      if (number % 10 === 0) continue;
      const pattern = tens.replaceAll("{tens}", `(${said(number - (number % 10)).join("|")})`);
      this.#add(`number:${number}`, expand(pattern.replaceAll("{ones}", `(${said(number % 10).join("|")})`)));
    }
  }

  knows(words: string): boolean {
    return Boolean(this.entries.get(words)?.some(({ tail }) => !tail));
  }

  /** The same for words that sound the same. */
  soundOf(word: string): string {
    this.#codes ??= new Map(
      Object.entries(this.#sounds).flatMap(([code, spellings]) =>
        (isHan(spellings) ? [...spellings] : spellings.split("|")).map((spelling) => [spelling, code] as const),
      ),
    );
    let sound = "";
    for (let rest = `${word}$`; rest !== ""; ) {
      let length = Math.min(SOUND_CHARS_MAX, rest.length);
      while (length > 1 && !this.#codes.has(rest.slice(0, length))) length--;
      sound += this.#codes.get(rest.slice(0, length)) ?? rest.charAt(0);
      rest = rest.slice(length);
    }
    return sound.replace("$", "").replace(/(\D)\1+/g, "$1");
  }

  #add(key: string, phrases: string[]): void {
    const meaning = meaningOf(key, this.code);
    const alone: readonly Entry[] = [{ meaning }];
    const [named, ...others] = meaning.filter(({ tag }) => tag === "noun" || tag === "room");
    const isName = named && others.length === 0 && !meaning.some(({ tag }) => tag === "do" || tag === "ask");
    const names = isName ? `${named.tag}:${named.value}` : undefined;
    for (const phrase of phrases) {
      const [head = "", tail] = phrase.split("*").map(keyOf);
      const [before = [], added] = [this.entries.get(head), tail ? [{ meaning, tail }] : alone];
      this.entries.set(head, before.length > 0 ? [...before, ...added] : added);
      for (let at = head.indexOf(" "); at !== -1; at = head.indexOf(" ", at + 1)) {
        if (!this.entries.has(head.slice(0, at))) this.entries.set(head.slice(0, at), NONE);
      }
      const squashed = head.replaceAll(" ", "");
      if (names) this.phrases.get(names)?.push(squashed) ?? this.phrases.set(names, [squashed]);
    }
  }
}

const NONE: readonly Entry[] = [];
const loaded = new Map<string, Lexicon>();

export function lexiconOf(code: string): Lexicon {
  const lexicon = loaded.get(code) ?? new Lexicon(code);
  loaded.set(code, lexicon);
  return lexicon;
}

/** The phrases of a noun or room. Makers name their devices in English, so those count in every language. */
export function phrasesOf(lexicon: Lexicon, name: string): string[] {
  return [...new Set([lexicon, lexiconOf("en")])].flatMap(({ phrases }) => phrases.get(name) ?? []);
}
