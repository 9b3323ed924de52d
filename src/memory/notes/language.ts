/** What is said of notes, and the words by which one is compared with another. Both rest in languages/notes/. */

import { readdirSync } from "node:fs";
import * as z from "zod/mini";
import { readLanguageFile } from "../../kernel/languages.js";
import { packagePath } from "../../kernel/paths.js";

const ENGLISH = {
  kept: 'Noted: "{text}".',
  keptToday: 'Noted for today: "{text}".',
  keptShared: 'Noted for the whole household: "{text}".',
  replaced: 'It replaces "{text}".',
  known: 'I already have that: "{text}".',
  note: "{text} (noted {day})",
  none: "I have no notes.",
  nothing: "I have no note about that.",
  closest: "I found no sure answer in my notes. The closest:",
  one: "I have 1 note:",
  all: "I have {count} notes:",
  latest: "I have {count} notes. The latest:",
  forgot: 'Forgot "{text}".',
  forgotMany: "Forgot {count} notes.",
  stillIn_jobs: "A reminder or schedule still has it, until you cancel that.",
  stillIn_rules: "A rule still has it, until you remove that.",
  stillIn_tasks: "The log of a task still has it.",
  unfitting: "No note fits that, so I forgot nothing.",
  unsure: "I forgot nothing, because I am not sure which note you mean. Give its words or its id:",
  takenBack: 'Took back the note "{text}".',
  restored: 'I have "{text}" again.',
  toKeep: 'remember "{text}"',
  toShare: 'remember "{text}" for the whole household',
  toForget: 'forget "{text}" for good',
  toForgetMany: "forget {count} notes for good",
  toLook: "look for a note to forget",
};

/** Each is a pattern: `link` joins a subject to its value, and `sole` is a verb with one value at a time. */
const CLASSES = [
  ...(["filler", "asking", "mine", "of", "negation", "adding", "joining", "link", "change", "sole", "secret"] as const),
  ...(["attribute", "remark", "person", "definite", "place", "day", "date", "hour", "dayWord", "colour"] as const),
  ...(["timely", "role", "title", "degrees"] as const),
] as const;
export type WordClass = (typeof CLASSES)[number];

const languageSchema = z.object({
  forms: z.record(z.string(), z.string()),
  spellings: z.array(z.tuple([z.string(), z.string()])),
  words: z.record(z.enum(CLASSES), z.string()),
});

export class Language {
  readonly #file: z.infer<typeof languageSchema>;
  readonly #patterns = new Map<string, RegExp>();

  constructor(readonly code: string) {
    const path = packagePath("languages", "notes", `${code}.json`);
    this.#file = readLanguageFile(path, languageSchema);
  }

  form(key: keyof typeof ENGLISH): string | undefined {
    return this.#file.forms[key];
  }

  /** In lower case, and with one spelling for what has several. */
  respell(text: string): string {
    const plain = text.toLowerCase().replace(/’/g, "'");
    return this.#file.spellings.reduce((said, [from, to]) => said.replace(this.#compile(from), to), plain);
  }

  /** Finds the words of a class. `before` and `after` are patterns that must stand round them. */
  pattern(name: WordClass, before = "", after = ""): RegExp {
    const [start, end] = this.code === "zh" ? ["", ""] : ["(?<![a-z\\dß-ÿ])", "(?:(?<= )|(?![a-z\\dß-ÿ]))"];
    return this.#compile(`${before}${start}(?:${this.#file.words[name]})${name === "place" ? "" : end}${after}`);
  }

  has(text: string, name: WordClass, before?: string, after?: string): boolean {
    return text.search(this.pattern(name, before, after)) !== -1;
  }

  #compile(source: string): RegExp {
    const pattern = this.#patterns.get(source) ?? new RegExp(source, "g");
    this.#patterns.set(source, pattern);
    return pattern;
  }
}

let all: Language[] | undefined;

export function languages(): Language[] {
  all ??= readdirSync(packagePath("languages", "notes")).map((file) => new Language(file.replace(".json", "")));
  return all;
}

export function say(
  language: string | undefined,
  key: keyof typeof ENGLISH,
  slots: Record<string, unknown> = {},
): string {
  const own = language && language !== "en" ? languages().find(({ code }) => code === language) : undefined;
  return (own?.form(key) ?? ENGLISH[key]).replace(/\{(\w+)\}/g, (_, slot: string) => String(slots[slot]));
}
