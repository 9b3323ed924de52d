import type { Verb } from "../home/device.js";
import { fold } from "../home/names.js";
import en from "./languages/en.json" with { type: "json" };

const SLOTS: Record<string, string> = {
  target: "(?<target>.+?)",
  place: "(?<place>(?:in|at) .+|here)",
  level: "(?<level>(?:minus )?\\w+(?: (?!percent)\\w+){0,2}?)",
  state: `(?:${en.states})`,
};

const whole = (pattern: string): RegExp =>
  new RegExp(`^(?:${pattern.replace(/\{(target|place|level|state)\}/g, (_, slot: string) => SLOTS[slot] ?? "")})$`);
const leading = (pattern: string): RegExp => new RegExp(`^(?:${pattern})(?: |$)`);
const anywhere = (pattern: string): RegExp => new RegExp(`\\b(?:${pattern})\\b`);

export interface CommandPattern {
  verb: Verb | "toggle";
  pattern: RegExp;
  /** It has no verb of its own, so with a question mark it is a question. */
  terse: boolean;
}

/** The language's words, compiled. Patterns match folded text. */
export const WORDS = {
  ...en,
  before: new RegExp(`^(?:(?:${en.fillers.before})(?: |$))+`),
  after: new RegExp(`(?: (?:${en.fillers.after})){1,4}$`),
  request: leading(en.request),
  inquiry: leading(en.inquiry),
  question: leading(en.question),
  imperative: leading(en.imperatives),
  negated: leading(en.negation),
  negation: anywhere(en.negation),
  hedge: anywhere(en.hedge),
  later: anywhere(en.later),
  switching: anywhere(en.switching),
  joiners: new RegExp(`\\s(?:${en.joiners})\\s`, "i"),
  yes: whole(en.yes),
  no: whole(en.no),
  time: whole(en.time),
  statement: whole(en.statement),
  states: new RegExp(`\\b(?:${en.states})\\b`, "g"),
  questions: en.questions.map(whole),
  readings: en.readings.map(({ say, class: noun }) => ({ noun, pattern: whole(say) })),
  commands: en.commands.flatMap(({ verb, say, terse = [] }): CommandPattern[] =>
    [...say, ...terse].map((source) => ({
      verb: verb as CommandPattern["verb"],
      pattern: whole(source.replace(/\{level\}$/, "{level}(?: percent)?(?: brightness)?")),
      terse: terse.includes(source),
    })),
  ),
  verbHints: Object.entries(en.verbHints).map(([verb, words]) => ({ verb: verb as Verb, pattern: anywhere(words) })),
  claims: {
    deed: anywhere(en.claims.deed),
    assent: anywhere(en.claims.assent),
    inability: anywhere(en.claims.inability),
  },
};

export interface Bare {
  text: string;
  /** It began "can you", "I'd like you to" or the like, so a question mark does not make it a question. */
  isRequest: boolean;
}

/** Folds a clause and takes the politeness off both ends. */
export function bare(clause: string): Bare {
  const text = fold(clause).replace(WORDS.before, "").replace(WORDS.after, "");
  const rest = text.replace(WORDS.request, "");
  return { text: rest.replace(WORDS.before, ""), isRequest: rest !== text };
}

/** Cuts text at the ends of sentences, at commas and at "and". Each piece keeps its question mark. */
export function clausesOf(text: string): string[] {
  return text
    .split(/(?<=[.!?;,])\s|\n/)
    .flatMap((piece) => piece.split(WORDS.joiners))
    .filter((clause) => bare(clause).text !== "" && ` ${fold(clause)}`.replace(WORDS.after, "") !== "");
}

/** "40", "forty five" or "half" as a number, or undefined. */
export function readNumber(text: string): number | undefined {
  if (/^(minus )?\d+( point \d+)?$/.test(text)) return Number(text.replace("minus ", "-").replace(" point ", "."));
  const numbers = new Map<string, number>(Object.entries(en.numbers));
  const [tens = Number.NaN, ones = Number.NaN, ...rest] = text.split(" ").map((word) => numbers.get(word));
  const isCompound = tens >= 20 && tens <= 90 && ones < 10 && rest.length === 0;
  return numbers.get(text) ?? (isCompound ? tens + ones : undefined);
}
