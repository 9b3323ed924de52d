/** Boils a request down to what it says, so that two wordings can be compared by code. */
import { existsSync } from "node:fs";
import * as z from "zod/mini";
import { readLanguageFile } from "../../kernel/languages.js";
import { packagePath } from "../../kernel/paths.js";
import { expand, type Lexicon, lexiconOf } from "../../understand/words/lexicon.js";
import { has, type Meaning } from "../../understand/words/tags.js";
import { tokenize } from "../../understand/words/tokens.js";
import { termsOf } from "../search/terms.js";

const PHRASE_WORDS_MAX = 8;
const SILENT = ["filler", "request", "stating", "wishing", "pronoun", "here"] as const;
const MARKED = ["question", "guard", "chat", "moment"] as const;
const DEGREES = ["low", "high", "lower", "higher", "raise", "reduce"] as const;

const pattern = z.union([z.string(), z.array(z.string())]);
const format = z.object({
  roles: z.partialRecord(z.enum([...SILENT, ...MARKED]), pattern),
  scales: z.record(z.string(), z.partialRecord(z.enum(DEGREES), pattern)),
  /** Those of the scales' words that may be praise. */
  mild: pattern,
  synonyms: z.record(z.string(), pattern),
});

/** A word or phrase. A `cue` asks for more or less of something, an `act` is a verb or a value, and a `word` is any other. */
export interface Unit {
  role: (typeof SILENT | typeof MARKED)[number] | "cue" | "act" | "target" | "fix" | "word";
  /** The same for all that mean the same. Empty if it tells nothing. */
  symbol: string;
  /** Its words, with no spaces. */
  said: string;
  clause: number;
  degree?: (typeof DEGREES)[number];
  isMild?: boolean;
}
type Sense = Pick<Unit, "role" | "symbol" | "degree" | "isMild">;

export interface Gist {
  units: Unit[];
  /** Those that tell something, by their symbols, in order. */
  telling: Map<string, Unit>;
  /** Its language has no list of what may be passed over, so only courtesies are. */
  isLiteral: boolean;
}

const tables = new Map<string, Map<string, Sense>>();

function tableOf(code: string): Map<string, Sense> {
  const known = tables.get(code);
  if (known) return known;
  const table = new Map<string, Sense>();
  const path = packagePath("languages", "experience", `${code}.json`);
  const add = (phrases: string | string[] | undefined, sense: Sense): void => {
    for (const phrase of expand(phrases ?? [])) table.set(phrase, sense);
  };
  if (existsSync(path)) {
    const { roles, scales, mild, synonyms } = readLanguageFile(path, format);
    for (const role of [...SILENT, ...MARKED]) add(roles[role], { role, symbol: "" });
    for (const [symbol, phrases] of Object.entries(synonyms)) add(phrases, { role: "word", symbol: `~${symbol}` });
    for (const [symbol, scale] of Object.entries(scales))
      for (const degree of DEGREES) add(scale[degree], { role: "cue", symbol, degree });
    for (const word of expand(mild)) add(word, { ...(table.get(word) as Sense), isMild: true });
  }
  tables.set(code, table);
  return table;
}

/** Most of reflex's small phrases are left out, since they swallow words that matter here: the "up" of "up in the". */
function senseOf(meaning: Meaning, isLiteral: boolean): Sense | undefined {
  const symbol = meaning.flatMap(({ tag, value }) => (value || tag === "many" ? `${tag}:${value}` : [])).join(" ");
  if (has(meaning, "undo", "fix", "cancel")) return { role: "fix", symbol: "" };
  if (has(meaning, "later", "tomorrow") || (isLiteral && has(meaning, "if"))) return { role: "moment", symbol: "" };
  if (has(meaning, "not", "except", "but", "keep", "if", "no")) return { role: "guard", symbol: "" };
  if (has(meaning, "ask")) return { role: "question", symbol: "" };
  if (has(meaning, "do", "number", "unit", "level", "size", "color", "white", "nth")) return { role: "act", symbol };
  if (has(meaning, "noun", "room")) return { role: "target", symbol };
  if (has(meaning, "all", "both", "everything", "everywhere", "more", "by")) return { role: "guard", symbol: "" };
  if (!isLiteral) return undefined;
  if (has(meaning, "it", "them", "other", "also")) return { role: "chat", symbol: "" };
  return has(meaning, "please", "request") ? { role: "request", symbol: "" } : undefined;
}

/** The longest phrase that starts at `from`. */
function unitAt(words: string[], from: number, lexicon: Lexicon): [Omit<Unit, "clause">, number] {
  const table = tableOf(lexicon.code);
  for (let to = Math.min(words.length, from + PHRASE_WORDS_MAX); to > from; to--) {
    const phrase = words.slice(from, to).join(" ");
    const meaning = lexicon.entries.get(phrase)?.find(({ tail }) => !tail)?.meaning;
    const sense = table.get(phrase) ?? (meaning && senseOf(meaning, table.size === 0));
    if (!sense) continue;
    const said = phrase.replace(/[ ^$]/g, "");
    const isSilent = (SILENT as readonly string[]).includes(sense.role);
    return [{ ...sense, said, symbol: sense.symbol || (isSilent ? "" : `!${said}`) }, to];
  }
  const said = words[from] ?? "";
  if (said === "^" || said === "$") return [{ role: "filler", symbol: "", said: "" }, from + 1];
  if (/\d/.test(said))
    return [{ role: said.includes(":") ? "moment" : "act", symbol: `number:${said}`, said }, from + 1];
  // What has been done is no inflection of what is wanted.
  const isKept = table.size === 0 || said.endsWith("ed");
  return [{ role: "word", symbol: (!isKept && termsOf(said)[0]) || said, said }, from + 1];
}

/** "Up to 2" is not "up 2", "let the sun in" is not "in the sun", and the "all" of "all fogged up" takes in nothing. */
function beside(unit: Unit, next: Unit | undefined): Unit {
  if (unit.said === "to" && next?.symbol.startsWith("number:")) return { ...unit, role: "guard", symbol: "!to" };
  if (unit.said === "in" && (!next || next.said === "please")) return { ...unit, role: "guard", symbol: "!in" };
  const isIdle = unit.said === "all" && (next?.role === "cue" || next?.role === "word");
  return isIdle ? { ...unit, role: "filler", symbol: "" } : unit;
}

/** "It is cold" and "make it warm" both ask for +heat, and "make it cold" for -heat. */
function directed(unit: Unit, before: Unit[], clause: Unit[]): Unit {
  const { degree, symbol } = unit;
  const mood = before.findLast(({ role }) => role === "stating" || role === "wishing")?.role;
  // "Nice and warm" is praise only where it is no wish.
  if (unit.said === "niceand" && mood === "wishing") return { ...unit, role: "filler", symbol: "" };
  if (!degree) return unit;
  const isWished = mood ? mood === "wishing" : degree.endsWith("er") || clause.some(({ said }) => said === "please");
  const last = before.at(-1);
  const isStressed = last?.role === "filler" || last?.said.endsWith("too");
  // "It is warmer" and "it is warm" need be no complaints.
  if (!isWished && (degree.endsWith("er") || (unit.isMild && !isStressed))) return { ...unit, symbol: `=${unit.said}` };
  const isMore = degree === "raise" || (degree !== "reduce" && degree.startsWith("high") === isWished);
  return { ...unit, symbol: `${isMore ? "+" : "-"}${symbol}` };
}

function clausesOf(text: string, { clitic }: Lexicon, isKnown: (word: string) => boolean): string[][] {
  const clauses: string[][] = [[]];
  for (const { type, word, from, to } of tokenize(text)) {
    const ending = clitic && /['’](s|re)$/i.exec(text.slice(from, to))?.[1]?.toLowerCase();
    const clause = clauses.at(-1) ?? [];
    if (type === "mark") clauses.push([]);
    // "We're" is no past, and "the kitchen's cold" has no plural.
    else if (ending === "re") clause.push(word.slice(0, -2), "are");
    else if (clitic && ending && !isKnown(word)) clause.push(word.slice(0, -1), clitic);
    else if (word !== "and" || clause.length > 0 || clauses.length === 1) clause.push(word);
  }
  return clauses.filter(({ length }) => length > 0);
}

export function gistOf(text: string, language: string): Gist {
  const [lexicon, table] = [lexiconOf(language), tableOf(language)];
  const isKnown = (word: string): boolean => table.has(word) || lexicon.entries.has(word);
  const units = clausesOf(text, lexicon, isKnown).flatMap((said, clause) => {
    const words = ["^", ...said, "$"];
    const found: Unit[] = [];
    for (let at = 0; at < words.length; ) {
      const [unit, to] = unitAt(words, at, lexicon);
      if (unit.said) found.push({ ...unit, clause });
      at = to;
    }
    return found.map((unit, n) => directed(beside(unit, found[n + 1]), found.slice(0, n), found));
  });
  if (/[?？]/.test(text) && !units.some(({ role }) => role === "request" || role === "question"))
    units.push({ role: "question", symbol: "!?", said: "?", clause: 0 });
  const telling = units.flatMap((unit) =>
    (unit.role === "target" ? unit.symbol.split(" ") : [unit.symbol]).map((symbol) => [symbol, unit] as const),
  );
  return { units, telling: new Map(telling.filter(([symbol]) => symbol)), isLiteral: table.size === 0 };
}

export const says = ({ units }: Gist, ...roles: Unit["role"][]): boolean =>
  units.some(({ role }) => roles.includes(role));

/** The words that tell two requests apart when nothing may be passed over but courtesy and punctuation. */
export const wordingOf = ({ units }: Gist): string =>
  units.flatMap(({ role, said }) => (role === "request" || said === "please" ? [] : said)).join(" ");
