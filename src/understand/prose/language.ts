import { COLORS } from "../../home/color.js";
import type { Verb } from "../../home/device.js";
import { fold } from "../../home/names.js";
import en from "./english.json" with { type: "json" };

const NUMBERS = new Map<string, number>(Object.entries(en.numbers));
const NUMBER = `(?:\\d+|${[...NUMBERS.keys()].join("|")})`;

/** Words such as "list" and "script" say nothing of the home by themselves. */
const DEVICE_NOUNS = en.nouns.filter(({ isCommon }) => !isCommon);

const SLOTS: Record<string, string> = {
  number: NUMBER,
  color: `(?<color>${[...COLORS.keys()].join("|")})`,
  white: `(?<white>${Object.keys(en.whites).join("|")})`,
  state: `(?:${en.states})`,
  one: `(?:${DEVICE_NOUNS.flatMap(({ one }) => one).join("|")})`,
  many: `(?:${DEVICE_NOUNS.flatMap(({ many }) => many).join("|")})`,
};

const fill = (pattern: string): string =>
  pattern.replace(/\{([a-z]+)\}/g, (_, slot: string) => fill(SLOTS[slot] ?? ""));
const whole = (pattern: string): RegExp => new RegExp(`^(?:${fill(pattern)})$`);
const leading = (pattern: string): RegExp => new RegExp(`^(?:${fill(pattern)})(?: |$)`);
const anywhere = (pattern: string, flags = ""): RegExp => new RegExp(`\\b(?:${fill(pattern)})\\b`, flags);

/** The English by which the general model's requests and replies are judged. Patterns match folded text, except for `fileName`, `offer`, `joiner` and the two that cut text up. */
export const WORDS = {
  nouns: en.nouns,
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
  composing: leading(en.composing),
  wishing: leading(en.wishing),
  offer: new RegExp(`\\b(?:${en.offer}) (.+)`, "i"),
  joiner: new RegExp(`^\\s*(?:(?:${en.joiners})\\s+)+`, "i"),
  perusal: leading(en.perusal),
  fileName: new RegExp(en.fileName, "i"),
  group: anywhere(en.group),
  loneState: whole("(?:back )?{state}"),
  pronoun: anywhere(en.pronouns.join("|")),
  room: anywhere(`${en.prepositions[0]} (?:${en.definite}) (?!${en.everywhere.join("|")})\\S+`),
  chore: leading(en.chores),
  errand: anywhere(en.errand),
  fiction: anywhere(en.fiction),
  negated: leading(en.negation),
  negatedVerb: anywhere(`(?:${en.negation})(?: (?:${en.negationLinks})){0,4} (?:${en.imperatives})`),
  exception: leading(en.exception),
  hedge: anywhere(en.hedge),
  later: anywhere(en.later),
  level: new RegExp(`^(?:${en.level})$`),
  laterFirst: leading(en.later),
  ordering: anywhere(`(?:${en.imperatives})(?: on| off| up| down)? (?:the|my|all|it|them|everything)`),
  switching: anywhere(en.switching),
  indefiniteLast: new RegExp(` (?:${en.indefinite})$`),
  clauseBreak: new RegExp(`(?<=[.!?？;,])\\s|\\n|\\s(?=(?:${en.joiners}|${en.exception})\\s)`, "i"),
  partBreak: new RegExp(`[,;:]\\s|[—–]|\\s(?:-|${en.claims.partJoiners})\\s`, "i"),
  yes: whole(en.yes),
  no: whole(en.no),
  stateWord: anywhere(en.states),
  stateSynonyms: new Map<string, string>(Object.entries(en.stateSynonyms)),
  whites: new Map<string, number>(Object.entries(en.whites)),
  percent: anywhere(en.percent),
  levels: anywhere(`{number}(?: point \\d+| {number})?k?`, "g"),
  verbHints: Object.entries(en.verbHints).map(([verb, words]) => ({ verb: verb as Verb, pattern: anywhere(words) })),
  claims: {
    deed: anywhere(en.claims.deed),
    anyDeed: anywhere(en.claims.anyDeed),
    promise: whole(en.claims.promise),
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
    terse: leading(en.claims.terse),
    perfect: anywhere(en.claims.perfect),
    passive: anywhere(en.claims.passive),
    looking: anywhere(en.claims.looking),
    writing: anywhere(en.claims.writing),
    salutation: leading(en.claims.salutation),
    citing: anywhere(en.claims.citing),
  },
};

export interface Bare {
  text: string;
  /** It began "can you", "I'd like you to" or the like. */
  isRequest: boolean;
  /** It has a question mark that is more than politeness. */
  isAsked: boolean;
}

export function hasQuestionMark(text: string): boolean {
  return /[?？¿]/.test(text);
}

export function filesIn(text: string): string[] {
  return text.match(new RegExp(WORDS.fileName, "gi")) ?? [];
}

/** Folds a clause and takes the politeness off both ends. */
export function bare(clause: string): Bare {
  // Folded, "we're freezing" would start as a question does.
  const folded = fold(clause.replace(/(?<=\d ?)°/g, " degrees ").replace(/\b(we)['’]re\b/gi, "$1 are"));
  const text = folded.replace(WORDS.before, "").replace(WORDS.after, "");
  const rest = text.replace(WORDS.request, "").replace(WORDS.before, "");
  const isRequest = rest !== text;
  const isPolite = isRequest || (WORDS.please.test(folded) && WORDS.imperative.test(rest));
  return { text: rest, isRequest, isAsked: hasQuestionMark(clause) && !isPolite };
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
