/** Whether two notes say the same, cannot both hold, or may. In doubt they may: a true note must not be lost. */
import { type Language, languages, type WordClass } from "./language.js";

type Relation = "same" | "conflict" | undefined;

const HAN = /[\u3400-\u9fff]/;
const WORD =
  /[\u3400-\u9fff]|(?:(?<!\S)-(?=\d))?[a-z\dß-\u1fff\u3040-\u30ff\uac00-\ud7af]+(?:[.:,]\d+)*[+#]*|[°%$€£]|[\ud800-\udfff]{2}/g;
const TIMES = ["day", "date", "hour"] as const;
const TELLTALES = ["filler", "link", "change", "sole", "negation", "asking"] as const;
const FACT_CHARS_MAX = 300;

/** A sentence such as "the gate code is 4417", taken apart. */
interface Slot {
  subject: string;
  value: string;
  /** The value as it was written. */
  literal: string;
  /** A password or code, of which every character counts. */
  isSecret: boolean;
  /** The subject has one value at a time, whatever that is. */
  isSole: boolean;
  /** It says outright that the value has changed. */
  isChange: boolean;
  /** What the value tells. A subject has one of each at a time. */
  aspects: string[];
}

/** The telling words, with a space on either side of each. */
function wordsOf(said: string, language: Language): string {
  const words = said.replace(/'s\b/g, "").replace(language.pattern("filler"), " ").match(WORD) ?? [];
  return ` ${words.map((word) => word.replace(/(?<=^[a-z]{2,}[a-rt-z])s$/, "")).join(" ")} `;
}

/** "The code for the gate" is "the gate code". */
function subjectOf(said: string, language: Language): string {
  return wordsOf(said.split(language.pattern("of")).reverse().join(" "), language);
}

/** None unless the value is a time and no more: "at piano on Monday" is not. */
function timesIn(value: string, language: Language): string[] {
  const rest = [...TIMES, "timely" as const].reduce((left, name) => left.replace(language.pattern(name), ""), value);
  return /^[\d\s.,-]*$/.test(rest) ? TIMES.filter((time) => language.has(value, time)) : [];
}

function aspectOf(subject: string, link: string, value: string, language: Language): string {
  if (language.has(language.code === "zh" ? link + value : value, "place", "^")) {
    // Someone can be in the choir and in the chess club.
    const isThing = language.has(subject, "definite", "^") && !language.has(subject, "person", "", "$");
    return isThing ? "place" : `remark ${value}`;
  }
  if (language.has(value, "colour", "^", "$")) return "like a colour";
  const isRemark = language.has(value, "remark", "^", "$") || language.has(value, "place", " ");
  return `${isRemark ? "remark" : "like"} ${value.replace(/\d+([.,]\d+)*/g, "0")}`;
}

function linkIn(said: string, language: Language): { at: number; link: string; kind?: WordClass } | undefined {
  const links = (["change", "sole", "link"] as const).flatMap((kind) =>
    [...said.matchAll(language.pattern(kind))].map(({ 0: link, index: at }) => ({ at, link, kind })),
  );
  const colon = /: |：| = /.exec(said);
  const [first] = links.filter(({ at }) => at > 0).sort((a, b) => a.at - b.at);
  return first ?? (colon ? { at: colon.index, link: colon[0] } : undefined);
}

function slotOf(text: string, language: Language): Slot | undefined {
  const said = language.respell(text).replace(/[.。]$/, "");
  const { at, link = "", kind } = linkIn(said, language) ?? {};
  if (!at) return undefined;
  const subject = said.slice(0, at).trim();
  const value = said
    .slice(at + link.length)
    .trim()
    .replace(/^(now|actually|still|jetzt|nun|ahora) | now$/g, "");
  const from = text.toLowerCase().lastIndexOf(value);
  const literal = (from === -1 ? value : text.slice(from, from + value.length)).replace(/^["“„«']|["”“»']$/g, "");
  const head = subjectOf(subject, language)
    .trim()
    .replace(/ (?=[\u3400-\u9fff])/g, "");
  const is = (name: WordClass): boolean => [head, subject].some((each) => language.has(each, name, "", "$"));
  const times = is("secret") ? [] : timesIn(value, language);
  const key = times.length > 0 ? subjectOf(subject.replace(language.pattern("dayWord"), ""), language).trim() : "";
  // What opens at 9 on Monday may open at 10 on Sunday.
  const days = kind === "sole" && times.includes("hour") ? (value.match(language.pattern("day")) ?? []) : [];
  const aspects = times.length > 0 ? times : [aspectOf(subject, link, value, language)];
  const isPlain = aspects[0]?.startsWith("like") ?? false;
  // "My boss is Tom" names one, and "my boss is vegetarian" does not.
  const isNamed = !is("role") || /^[A-Z\d+]/.test(literal) || language.has(value, "title");
  return {
    subject: [key || head, ...(kind === "sole" ? [link.slice(0, 3)] : []), ...days].join(" "),
    value: wordsOf(value, language),
    literal,
    isSecret: isPlain && is("secret"),
    isSole: isPlain && isNamed && (kind === "sole" || is("secret") || is("attribute")),
    isChange: kind === "change",
    aspects,
  };
}

/** One statement, so that nothing else goes when it does. */
function isSingle(text: string, language: Language): boolean {
  const said = language.respell(text).replace(/\b(dr|mrs?|ms|st|\d+)\. |, (?=\d{4})/g, "");
  return !/[.!?;,] .|[。；，]./.test(said) && !language.has(said, "joining");
}

function overrules(now: Slot, old: Slot): boolean {
  const isOfAKind = (old.isSole && now.isSole) || (now.isChange && old.aspects[0]?.startsWith("like"));
  return isOfAKind || old.aspects.every((aspect) => now.aspects.includes(aspect));
}

function relationIn(language: Language, older: string, newer: string): Relation {
  const [was = "", is = ""] = [older, newer].map((text) => language.respell(text));
  const [old, now] = [older, newer].map((text) => slotOf(text, language));
  const isAlike = (pattern: RegExp, mark: string): boolean =>
    wordsOf(was.replace(pattern, mark), language) === wordsOf(is.replace(pattern, mark), language);
  const isOfOne = old && now && old.subject === now.subject && old.subject !== "";
  if (isAlike(language.pattern("negation"), " not ") || (isOfOne && old.value === now.value)) {
    return old?.isSecret && old.literal !== now?.literal ? "conflict" : "same";
  }
  const denials = [was, is].filter((said) => language.has(said, "negation")).length;
  if (denials === 1 && isAlike(language.pattern("negation"), " ")) return "conflict";
  if (denials > 0 || language.has(is, "adding") || !isSingle(older, language)) return undefined;
  const isAnotherWarmth = isAlike(language.pattern("degrees", "[\\d.,]+ ?"), " ° ");
  return isAnotherWarmth || (isOfOne && overrules(now, old)) ? "conflict" : undefined;
}

/** The one whose small words the text has most of, since "son" and "die" are words of two. */
function languageOf(text: string): Language {
  const count = (language: Language): number => {
    if (language.code === "zh") return HAN.test(text) ? Number.POSITIVE_INFINITY : -1;
    const found = TELLTALES.flatMap((name) => text.toLowerCase().match(language.pattern(name)) ?? []);
    return found.length + (language.code === "en" ? 0.5 : 0);
  };
  const counted = languages().map((language) => ({ language, count: count(language) }));
  return counted.reduce((best, each) => (each.count > best.count ? each : best)).language;
}

/** Makes the judge of older notes against a new one. */
export function against(newer: string): (older: string) => Relation {
  const language = languageOf(newer);
  const topic = slotOf(newer, language)?.subject ?? language.respell(newer);
  const lasting = topic
    .replace(language.pattern("negation"), " ")
    .replace(language.pattern("degrees", "[\\d.,]+ ?"), " ");
  const cues = wordsOf(lasting, language).match(/[^\s.,°]+/g) ?? [];
  return (older) => {
    if (older === newer) return "same";
    if (cues.length === 0 || Math.max(older.length, newer.length) > FACT_CHARS_MAX) return undefined;
    // Far cheaper than taking each of thousands of notes apart.
    const said = language.respell(older);
    return cues.every((cue) => said.includes(cue)) ? relationIn(language, older, newer) : undefined;
  };
}

/** 0: the note lacks a word that was asked for. 1: it may be meant. 2: it has every word. 3: it is about just that. 4: it is that. */
export function fitOf(query: string): (note: string) => number {
  const language = languageOf(query);
  const said = language.respell(query);
  const bare = said.replace(language.pattern("asking"), " ");
  const parts = bare.replace(language.pattern("filler"), " ").split(/\s+/);
  const wanted = parts.map((part) => wordsOf(part, language)).filter((words) => words.trim());
  const isNarrow = wanted.length > 1 || language.has(said, "mine");
  const unspaced = (words: string): string => words.replace(/ /g, "");
  const names = [wordsOf(bare, language), subjectOf(said, language)].map(unspaced);
  return (note) => {
    if (note === query) return 4;
    const words = wordsOf(language.respell(note), language);
    // Respelling may have put the note in other words than the query has.
    const held = words + wordsOf(note.toLowerCase(), language);
    if (wanted.length === 0 || !wanted.every((each) => held.includes(each))) return 0;
    const subject = unspaced(slotOf(note, languageOf(note))?.subject ?? "");
    if (words === wordsOf(said, language) || names.includes(subject)) return 3;
    // "The wifi password" is not the guest wifi password, nor "my birthday" Anna's.
    return isNarrow && names.some((name) => subject.endsWith(name)) ? 1 : 2;
  };
}

/** The parts of a note that would give it away in other words: its value, and whatever looks like a code. */
export function secretsOf(text: string): string[] {
  const { literal = "", isSecret, aspects = [] } = slotOf(text, languageOf(text)) ?? {};
  const isCommon = literal.length < 4 || ["like a colour", "day", "hour"].includes(aspects.join());
  const codes = text.match(/[!-~]{4,}/g)?.filter((word) => /\d|\w[@_]\w/.test(word)) ?? [];
  return [...(isSecret || !isCommon ? [literal] : []), ...codes.map((code) => code.replace(/^["'(]|["').,;]+$/g, ""))];
}
