import * as z from "zod/mini";
import { fill, type Slots } from "../../home/phrasebook.js";
import { perLanguage, readLanguage, readLanguageFile } from "../../kernel/languages.js";
import { TEXT_CHARS_MAX } from "../../understand/words/reading.js";
import { isIdeographic, languageOf, termsOf } from "../search/terms.js";

/** In the order in which they are tried. */
export const ORDERS = [
  ...(["pass", "chore", "last", "refuse", "clear", "empty", "manual", "forget", "recall", "know"] as const),
  ...(["remember", "jot", "dismiss", "both"] as const),
];
const TESTS = [
  ...(["statement", "own", "live", "light", "where", "place", "when", "time", "copula", "owner"] as const),
  ...(["shopping", "claim", "personal", "learned", "asker", "definite"] as const),
];
const REPLIES = ["note", "off", "noDocuments", "what", "unread", "remindMe", "nothing", "closest"] as const;

export type Frame = (typeof ORDERS)[number] | "question" | "amend";
export type Test = (typeof TESTS)[number];

const format = z.object({
  replies: z.record(z.enum(REPLIES), z.string()),
  spacer: z.string(),
  parts: z.record(z.string(), z.union([z.string(), z.array(z.string())])),
  frames: z.partialRecord(z.enum([...ORDERS, "question", "amend"]), z.array(z.string())),
  tests: z.record(z.enum(TESTS), z.string()),
});

/** What a space in a pattern stands for. The sign of "-18" and the dot of ".env" belong to their words. */
const PAUSE = "(?:[\\s,:;，：；、。！¿¡…]|[-–—.!]{1,3}\\s)";
/** It takes the whole of a pause, or a long one could be split in very many ways. */
const GAP = `(?:(?<![\\s,:;，：；、。！¿¡…])${PAUSE}+(?!${PAUSE}))`;

/** The user's own words, by the groups of a frame. */
export interface Match {
  text: string;
  /** The marks that close the sentence, if they follow `text` directly and are not those of a polite question. */
  end: string;
  /** Whose manual. */
  of?: string;
  /** A request that comes before. */
  first?: string;
}

/** Lower case with no accents, and each character in its place. */
function plainOf(text: string): string {
  const unaccented = text.replace(/[À-ž]/g, (letter) => letter.normalize("NFD").charAt(0));
  return unaccented.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replaceAll("’", "'");
}

/** How one language speaks of notes and manuals. docs/languages.md describes its file. */
export class Grammar {
  readonly #file: z.infer<typeof format>;
  readonly #cue: RegExp;
  readonly #compiled = new Map<string, RegExp>();

  constructor(
    readonly code: string,
    path: string,
  ) {
    this.#file = readLanguageFile(path, format);
    // Not from the lexicon, which is slow to build and which a model's turn may do without.
    this.#cue = new RegExp(
      readLanguage(code, z.object({ memoryCues: z.optional(z.array(z.string())) })).memoryCues?.join("|") ?? "",
      "i",
    );
  }

  say(key: (typeof REPLIES)[number], slots?: Slots): string {
    return fill(this.#file.replies[key], slots);
  }

  isCued(sentence: string): boolean {
    return this.#cue.test(sentence.slice(0, TEXT_CHARS_MAX));
  }

  /** The whole sentence, politeness aside. */
  match(frame: Frame, sentence: string): Match | undefined {
    const { frames, spacer } = this.#file;
    const said = sentence.trim();
    // The rest of a longer sentence can only be more of its `text`.
    const head = plainOf(said.slice(0, TEXT_CHARS_MAX));
    // Politeness is cut off apart, since compiling it into every frame would take most of the time.
    const lead = this.#regex(`^ ?(?:{before}${spacer}){0,6}`).exec(head)?.[0].length ?? 0;
    const closing =
      said.length > TEXT_CHARS_MAX ? undefined : this.#regex(`(?:${spacer}{after}){0,3}[\\s.!?…。！？]*$`);
    const close = Math.max(lead, closing?.exec(head)?.index ?? head.length);
    for (const pattern of frames[frame] ?? []) {
      const regex = this.#regex(`(?:${pattern})$`, "dsy");
      regex.lastIndex = lead;
      const found = regex.exec(head.slice(0, close));
      if (!found) continue;
      const groups = found.indices?.groups ?? {};
      const [of, first] = [groups.of, groups.first].map((span) => span && said.slice(...span));
      const [from, to] = groups.text ?? [0, 0];
      const rest = to === close ? said.slice(to) : "";
      const end = !closing || /^[.!?…。！？]+$/.test(rest) ? rest : "";
      return { text: said.slice(from, to), end: lead > 0 && /^[?？]+$/.test(end) ? "" : end, of, first };
    }
    return undefined;
  }

  has(test: Test, text: string): boolean {
    return this.indexOf(test, text) !== -1;
  }

  indexOf(test: Test, text: string): number {
    return plainOf(text).search(this.#regex(this.#file.tests[test], "g"));
  }

  without(test: Test, text: string): string {
    return plainOf(text).replace(this.#regex(this.#file.tests[test], "g"), " ");
  }

  #regex(pattern: string, flags = ""): RegExp {
    const regex = this.#compiled.get(pattern) ?? new RegExp(this.#expand(pattern).replaceAll(" ", GAP), flags);
    this.#compiled.set(pattern, regex);
    return regex;
  }

  #expand(pattern: string): string {
    return pattern.replace(/\{([a-z]+)\}/g, (_, name: string) =>
      name === "text" ? "(?<text>\\S.*?)" : `(?:${this.#expand([this.#file.parts[name] ?? []].flat().join("|"))})`,
    );
  }
}

export const grammarsOf = perLanguage("memory", (code, path) => new Grammar(code, path));

/** The terms that an answer must have. Pairs of Chinese characters may straddle two words, and are left out. */
export function tellingTerms(text: string, grammar = grammarsOf([languageOf(text)])[0]): string[] {
  const terms = termsOf(grammar?.without("light", text) ?? text);
  return [...new Set(terms.filter((term) => !isIdeographic(term) || term.length === 1))];
}

export function lacking(terms: readonly string[], text: string): string[] {
  const held = termsOf(text);
  return terms.filter((term) => !held.includes(term));
}
