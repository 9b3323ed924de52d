/** The words of teaching, from languages/teaching/CODE.json, which has the form of the grammars of rules. */
import { existsSync } from "node:fs";
import { packagePath } from "../../kernel/paths.js";
import { Grammar } from "../../understand/later/rules/grammar.js";

/** After a space or a mark, or next to a Chinese character. */
const BOUNDARY = /(?<=[ ,:;"\u3400-\u9fff])(?! )|(?=[\u3400-\u9fff])/g;

const loaded = new Map<string, Grammar>();

/** English, for a language that has none. */
export function grammarOf(code = "en"): Grammar {
  const exists = (): boolean => existsSync(packagePath("languages", "teaching", `${code}.json`));
  const grammar = loaded.get(code) ?? (exists() ? new Grammar(code, "teaching") : grammarOf());
  loaded.set(code, grammar);
  return grammar;
}

/** With one kind of quotation mark, comma and space, and nothing at the end. */
export function tidy(text: string): string {
  return text
    .replace(/[，：；！？]/g, (mark) => mark.normalize("NFKC"))
    .replace(/[“”„«»「」『』]|(?<![a-zà-ÿ])['‘’](?=[^ ])|['’](?![a-zà-ÿ])(?<=(^|[^a-zà-ÿ])['‘].+)/gi, '"')
    .replace(/’/g, "'")
    .replace(/\s+/g, " ")
    .replace(/ [-–—]+ |(?<=")[.!?] /g, ", ")
    .replace(/^ |[ .!?。]+$/g, "");
}

export const bare = (words: string): string => words.replace(/^[ ",:;]+|[ ",:;.!?]+$/g, "");

/** Every way to cut the words in two, from the left. Speech has no comma to say where. */
export function cutsOf(words: string): [left: string, right: string][] {
  return [...words.matchAll(BOUNDARY)].flatMap(({ index }): [string, string][] => {
    const [left, right] = [words.slice(0, index).trim(), words.slice(index).replace(/^[ ,:;]+/, "")];
    const isInQuote = left.split('"').length % 2 === 0;
    return bare(left) && bare(right) && !isInQuote ? [[left, right]] : [];
  });
}
