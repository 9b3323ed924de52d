/**
 * The words of rules, from languages/rules/CODE.json. A pattern there is a regular expression with three additions:
 * `{term}` stands for another term, `<name>` keeps the words that it covers, and `#name:value` notes what a branch means.
 */

import * as z from "zod/mini";
import { fill, type Slots } from "../../../home/phrasebook.js";
import { readLanguageFile } from "../../../kernel/languages.js";
import { packagePath } from "../../../kernel/paths.js";

const format = z.object({
  terms: z.record(z.string(), z.union([z.string(), z.array(z.string())])),
  replies: z.record(z.string(), z.string()),
});

/** What a pattern kept and noted. A note with no value is "". */
export type Found = Partial<Record<string, string>>;

interface Pattern {
  regex: RegExp;
  /** For each group, its name, and its value unless that is the words themselves. */
  groups: [name: string, value?: string][];
}

function read<T>(name: string, schema: z.core.$ZodType<T>, folder = "rules"): T {
  const path = packagePath("languages", folder, `${name}.json`);
  return readLanguageFile(path, schema);
}

export class Grammar {
  readonly #words: z.infer<typeof format>;
  readonly #compiled = new Map<string, Pattern[]>();

  constructor(
    readonly code: string,
    folder?: string,
  ) {
    this.#words = read(code, format, folder);
  }

  /** One result for each of the term's patterns that covers the whole text. */
  all(term: string, text: string): Found[] {
    const patterns = this.#compiled.get(term) ?? this.#patternsOf(term).map((each) => this.#compile(each));
    this.#compiled.set(term, patterns);
    return patterns.flatMap(({ regex, groups }) => {
      const match = regex.exec(text);
      if (!match) return [];
      const found: Found = {};
      for (const [n, [name, value]] of groups.entries()) {
        const words = match[n + 1];
        if (words !== undefined) found[name] = value ?? words.trim();
      }
      return [found];
    });
  }

  first(term: string, text: string): Found | undefined {
    return this.all(term, text)[0];
  }

  /** In English, if the language has no such reply. */
  say(key: string, slots?: Slots): string {
    return fill(this.#words.replies[key] ?? grammarFor().#words.replies[key] ?? key, slots);
  }

  #patternsOf(term: string): string[] {
    return [this.#words.terms[term] ?? []].flat();
  }

  #expand(pattern: string): string {
    return pattern.replace(/\{([a-z]+)\}/gi, (_, term) => `(${this.#expand(this.#patternsOf(term).join("|"))})`);
  }

  #compile(pattern: string): Pattern {
    const groups: Pattern["groups"] = [];
    const source = this.#expand(pattern).replace(
      /\((?!\?)|<(\w+)(?:=([^>]+))?>|#(\w+)(?::([\w.]+))?/g,
      (_, kept?: string, shape = ".+?", noted?: string, value = "") => {
        if (!kept && !noted) return "(?:";
        groups.push(kept ? [kept] : [noted ?? "", value]);
        return kept ? `(${shape.replace(/\((?!\?)/g, "(?:")})` : "()";
      },
    );
    return { regex: new RegExp(`^(?:${source})$`, "i"), groups };
  }
}

const loaded = new Map<string, Grammar>();
let cues: Map<string, RegExp> | undefined;

/** For each language that has a grammar, words of which every sentence of that grammar has one. */
function cueOf(code: string): RegExp | undefined {
  cues ??= new Map(
    Object.entries(read("cues", z.record(z.string(), z.string()))).map(([each, cue]) => [each, new RegExp(cue, "i")]),
  );
  return cues.get(code);
}

/** English, for a language that has none. */
export function grammarFor(language = "en"): Grammar {
  const code = cueOf(language) ? language : "en";
  const grammar = loaded.get(code) ?? new Grammar(code);
  loaded.set(code, grammar);
  return grammar;
}

/** Whether the language's grammar is worth loading for this text. */
export const hasCue = (text: string, language: string): boolean => cueOf(language)?.test(text) === true;
