import { COLORS } from "../../home/color.js";
import type { Verb } from "../../home/device.js";
import { fold } from "../../home/names.js";
import en from "./english.json" with { type: "json" };

const NUMBERS = new Map<string, number>(Object.entries(en.numbers));
const NUMBER = `(?:\\d+|${[...NUMBERS.keys()].join("|")})`;

/** Words such as "list" and "script" say nothing of the home by themselves. */
const DEVICE_NOUNS = en.nouns.filter(({ isCommon }) => !isCommon);

const SLOTS: Record<string, string> = {
  target: "(?<target>.+?)",
  place: `(?<place>(?:${en.prepositions.join("|")}) .+|${[...en.here, ...en.everywhere].join("|")})`,
  level: `(?<level>(?:minus )?${NUMBER}(?: point \\d+| ${NUMBER})??)`,
  number: NUMBER,
  speed: en.speed,
  degrees: `(?:${en.degrees})`,
  color: `(?<color>${[...COLORS.keys()].join("|")})`,
  white: `(?<white>${Object.keys(en.whites).join("|")})`,
  mode: "(?<mode>\\S+(?: \\S+)??)",
  item: "(?<item>.+)",
  imperative: `(?:${en.imperatives})`,
  state: `(?:${en.states})`,
  one: `(?:${DEVICE_NOUNS.flatMap(({ one }) => one).join("|")})`,
  many: `(?:${DEVICE_NOUNS.flatMap(({ many }) => many).join("|")})`,
};

const fill = (pattern: string): string =>
  pattern.replace(/\{([a-z]+)\}/g, (_, slot: string) => fill(SLOTS[slot] ?? ""));
const whole = (pattern: string): RegExp => new RegExp(`^(?:${fill(pattern)})$`);
const leading = (pattern: string): RegExp => new RegExp(`^(?:${fill(pattern)})(?: |$)`);
const anywhere = (pattern: string, flags = ""): RegExp => new RegExp(`\\b(?:${fill(pattern)})\\b`, flags);

export interface CommandPattern {
  verb: Verb | "toggle";
  pattern: RegExp;
  /** It has no verb of its own, as in "lamp off", so other talk can look like it. */
  isTerse: boolean;
  /** The only kinds that it is said of: "dim" sets no volume. */
  kinds?: string[];
  /** What it is about when it names only a place, or nothing: "pause". */
  noun?: string;
  /** Its number has no unit, so only the device can tell what is meant, and a room cannot. */
  isLoose?: boolean;
}

/** The language's words, compiled. Patterns match folded text, except for `fileName` and the two that cut text up. */
export const WORDS = {
  ...en,
  before: new RegExp(`^(?:(?:${en.fillers.before})(?: |$)){1,8}`),
  after: new RegExp(`(?:(?:^| )(?:${en.fillers.after})){1,4}$`),
  request: leading(en.request),
  please: anywhere(en.please),
  inquiry: leading(en.inquiry),
  explaining: leading(en.explaining),
  question: leading(en.question),
  notQuestion: leading(en.notQuestion),
  musing: leading(en.musing),
  copula: anywhere(en.copula),
  consequence: leading(en.consequence),
  imperative: leading(en.imperatives),
  bidding: leading(en.bidding),
  keeping: leading(en.keeping),
  notTerse: anywhere(
    [
      en.question,
      en.inquiry,
      en.negation,
      en.keeping,
      en.copula,
      en.amounts,
      `(?!light|switch|lock)(?:${en.imperatives})`,
    ].join("|"),
  ),
  perusal: leading(en.perusal),
  fileName: new RegExp(en.fileName, "i"),
  group: anywhere(en.group),
  loneState: whole("(?:back )?{state}"),
  pronoun: anywhere(en.pronouns.join("|")),
  roomLast: new RegExp(`^(?<thing>.+) ${en.prepositions[0]} (?:${en.definite}) (?<room>\\S+(?: \\S+)?)$`),
  room: anywhere(`${en.prepositions[0]} (?:${en.definite}) (?!${en.everywhere.join("|")})\\S+`),
  chore: leading(en.chores),
  errand: anywhere(en.errand),
  fiction: anywhere(en.fiction),
  negated: leading(en.negation),
  negatedVerb: anywhere(`(?:${en.negation})(?: (?:${en.negationLinks})){0,4} (?:${en.imperatives})`),
  exception: leading(en.exception),
  hedge: anywhere(en.hedge),
  later: anywhere(en.later),
  laterFirst: leading(en.later),
  switching: anywhere(en.switching),
  definite: leading(en.definite),
  indefinite: leading(en.indefinite),
  indefiniteLast: new RegExp(` (?:${en.indefinite})$`),
  vague: anywhere(en.vague),
  plural: new RegExp(`(?:${en.plural})$`),
  placeLast: new RegExp(` ${SLOTS.place}$`),
  joiner: anywhere(en.joiners),
  clauseBreak: new RegExp(`(?<=[.!?？;,])\\s|\\n|\\s(?=(?:${en.joiners}|${en.exception})\\s)`, "i"),
  partBreak: new RegExp(`[,;:]\\s|[—–]|\\s(?:-|${en.claims.partJoiners})\\s`, "i"),
  yes: whole(en.yes),
  no: whole(en.no),
  time: whole(en.time),
  stateWord: anywhere(en.states),
  stateSynonyms: new Map<string, string>(Object.entries(en.stateSynonyms)),
  whites: new Map<string, number>(Object.entries(en.whites)),
  modeSynonyms: new Map<string, string>(Object.entries(en.modeSynonyms)),
  percent: anywhere(en.percent),
  notItem: anywhere(en.notItem),
  levels: anywhere(`{number}(?: point \\d+| {number})?k?`, "g"),
  questions: en.questions.map(whole),
  inquiries: en.inquiries.map(whole),
  readings: en.readings.map(({ say, class: noun }) => ({ noun, pattern: whole(say) })),
  commands: en.commands.flatMap(({ verb, say, terse = [], ...limits }): CommandPattern[] =>
    [...say, ...terse].map((source) => ({
      ...limits,
      verb: verb as CommandPattern["verb"],
      pattern: whole(source),
      isTerse: terse.includes(source),
    })),
  ),
  verbHints: Object.entries(en.verbHints).map(([verb, words]) => ({ verb: verb as Verb, pattern: anywhere(words) })),
  claims: {
    deed: anywhere(en.claims.deed),
    anyDeed: anywhere(en.claims.anyDeed),
    whole: anywhere(en.claims.whole),
    definite: anywhere(en.claims.definite),
    none: leading(en.claims.none),
    some: anywhere(en.claims.some),
    plural: anywhere(en.claims.plural),
    done: anywhere(en.claims.done),
    assent: anywhere(en.claims.assent),
    inability: anywhere(en.claims.inability),
    state: anywhere(en.claims.state, "g"),
    negative: anywhere(en.claims.negative),
    speaker: leading(en.claims.speaker),
    pronoun: anywhere(en.claims.pronoun),
    citing: anywhere(en.claims.citing),
  },
};

export interface Bare {
  text: string;
  /** As the user wrote it. */
  raw: string;
  /** It began "can you", "I'd like you to" or the like. */
  isRequest: boolean;
  /** It has a question mark that is more than politeness. */
  isAsked: boolean;
}

export function hasQuestionMark(text: string): boolean {
  return /[?？¿]/.test(text);
}

/** Folds a clause and takes the politeness off both ends. */
export function bare(clause: string): Bare {
  const folded = fold(clause.replace(/(?<=\d ?)°/g, " degrees "));
  const text = folded.replace(WORDS.before, "").replace(WORDS.after, "");
  const rest = text.replace(WORDS.request, "").replace(WORDS.before, "");
  const isRequest = rest !== text;
  const isPolite = isRequest || (WORDS.please.test(folded) && WORDS.imperative.test(rest));
  return { text: rest, raw: clause, isRequest, isAsked: hasQuestionMark(clause) && !isPolite };
}

/** Cuts text after sentences and commas, and before "and" or "but". Each piece keeps its marks. */
export function clausesOf(text: string): string[] {
  return text.split(WORDS.clauseBreak).filter((clause) => bare(clause).text !== "");
}

/** "40", "forty five" or "half" as a number, or undefined. */
export function readNumber(text: string): number | undefined {
  if (/^(minus )?\d+( point \d+)?$/.test(text)) return Number(text.replace("minus ", "-").replace(" point ", "."));
  const [tens = Number.NaN, ones = Number.NaN, ...rest] = text.split(" ").map((word) => NUMBERS.get(word));
  const isCompound = tens >= 20 && tens <= 90 && ones < 10 && rest.length === 0;
  return NUMBERS.get(text) ?? (isCompound ? tens + ones : undefined);
}
