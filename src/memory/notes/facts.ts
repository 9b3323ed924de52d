/** Whether two notes say the same, cannot both hold, or may. In doubt they may: a true note must not be lost. */
import { type Language, languages } from "./language.js";

export type Relation = "same" | "conflict" | undefined;

const HAN = /[\u3400-\u9fff]/;
const WORD = /[\u3400-\u9fff]|(?:(?<!\S)-(?=\d))?[a-z\dß-\u1fff\u3040-\u30ff\uac00-\ud7af]+(?:[.:,]\d+)*[+#]*|[°%$€£]/g;
const TIMES = ["day", "date", "hour"] as const;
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

const hasTime = (said: string, language: Language): boolean => TIMES.some((time) => language.has(said, time));

function aspectsOf(subject: string, link: string, value: string, language: Language): string[] {
  const times = TIMES.filter((time) => language.has(value, time));
  if (times.length > 0) return times;
  if (language.has(language.code === "zh" ? link + value : value, "place", "^")) {
    // Someone can be in the choir and in the chess club.
    const isThing = language.has(subject, "definite", "^") && !language.has(subject, "person", "", "$");
    return [isThing ? "place" : `at ${value}`];
  }
  if (language.has(value, "colour", "^", "$")) return ["colour"];
  return [language.has(value, "remark", "^", "$") ? `remark ${value}` : `like ${value.replace(/\d+([.,]\d+)*/g, "0")}`];
}

function slotOf(text: string, language: Language): Slot | undefined {
  const said = language.respell(text).replace(/[.。]$/, "");
  const [link, kind] =
    (["change", "sole", "link"] as const)
      .map((name) => [[...said.matchAll(language.pattern(name))].find(({ index }) => index > 0), name] as const)
      .concat([[[...said.matchAll(/: |：| = /g)][0], "link"]])
      .filter(([match]) => match)
      .sort(([a], [b]) => (a?.index ?? 0) - (b?.index ?? 0))[0] ?? [];
  if (!link) return undefined;
  const subject = said.slice(0, link.index).trim();
  const rest = said.slice(link.index + link[0].length).trim();
  const value = rest.replace(language.pattern("filler", "^(?=now|jetzt|nun|ahora|actually|still)", " "), "");
  const aspects = aspectsOf(subject, link[0], value, language);
  const isTimed = TIMES.some((time) => aspects.includes(time));
  const name = subjectOf(subject, language);
  const head = name.trim().replace(language.code === "zh" ? / /g : /^$/, "");
  const isSecret = language.has(head, "secret", "", "$");
  const isAttribute =
    isSecret || language.has(head, "attribute", "", "$") || language.has(subject, "attribute", "", "$");
  const isPlain = !/^(place|at |remark )/.test(aspects[0] ?? "") && (!isTimed || isSecret);
  const key = isTimed ? subjectOf(subject.replace(language.pattern("dayWord"), ""), language).trim() || name : name;
  const at = text.toLowerCase().lastIndexOf(value);
  return {
    subject: `${key.trim()}${kind === "sole" ? ` ${link[0].slice(0, 3)}` : ""}`,
    value: wordsOf(value, language),
    literal: (at === -1 ? value : text.slice(at, at + value.length)).replace(/^["“„«']|["”“»']$/g, ""),
    isSecret: isSecret && isPlain,
    isSole: kind === "sole" ? !isTimed : isPlain && (isAttribute || kind === "change"),
    aspects,
  };
}

/** One statement, so that nothing else goes when it does. */
function isSingle(text: string, language: Language): boolean {
  const said = language.respell(text).replace(/\b(dr|mrs?|ms|st|\d+)\. |, (?=\d{4})/g, "");
  return !/[.!?;,] .|[。；，]./.test(said) && !language.has(said, "joining");
}

function relationIn(language: Language, older: string, newer: string): Relation {
  const [was = "", is = ""] = [older, newer].map((text) => language.respell(text));
  const [old, now] = [older, newer].map((text) => slotOf(text, language));
  const isAlike = (change: (said: string) => string): boolean =>
    wordsOf(change(was), language) === wordsOf(change(is), language);
  const isOfOne = old && now && old.subject === now.subject && old.subject !== "";
  if (isAlike((said) => said) || (isOfOne && old.value === now.value)) {
    return old?.isSecret && old.literal !== now?.literal ? "conflict" : "same";
  }
  const [wasDenied, isDenied] = [was, is].map((said) => language.has(said, "negation"));
  if (isAlike((said) => said.replace(language.pattern("negation"), " "))) {
    return wasDenied === isDenied ? "same" : "conflict";
  }
  if (wasDenied || isDenied || language.has(is, "adding") || !isSingle(older, language)) return undefined;
  if (isAlike((said) => said.replace(language.pattern("degrees", "[\\d.,]+ ?"), " ° "))) return "conflict";
  if (!isOfOne) return undefined;
  return (old.isSole && now.isSole) || old.aspects.every((aspect) => now.aspects.includes(aspect))
    ? "conflict"
    : undefined;
}

/** The languages that a text may be in. */
const languagesOf = (text: string): Language[] => languages().filter(({ code }) => (code === "zh") === HAN.test(text));

/** Makes the judge of older notes against a new one. */
export function against(newer: string): (older: string) => Relation {
  const rules = languagesOf(newer);
  // Far cheaper than taking each of thousands of notes apart.
  const words = newer.toLowerCase().match(/[a-zß-ÿ]{3}(?<![a-zß-ÿ]{4})|[\u3400-\u9fff]/g) ?? [];
  const cues = words.filter((word) => !/^(the|der|die|das|los|las|是|在|的)$/.test(word));
  return (older) => {
    if (older === newer) return "same";
    const lower = older.toLowerCase();
    if (Math.max(older.length, newer.length) > FACT_CHARS_MAX || !cues.some((cue) => lower.includes(cue)))
      return undefined;
    const relations = rules.map((language) => relationIn(language, older, newer));
    return relations.includes("conflict") ? "conflict" : relations.find(Boolean);
  };
}

/** 0: the note lacks a word that was asked for. 1: it may be meant. 2: it has every word. 3: it is about just that. */
export function fitOf(query: string): (note: string) => number {
  const fits = languagesOf(query).map((language) => {
    const said = language.respell(query);
    const bare = said.replace(language.pattern("asking"), " ");
    const parts = bare.replace(language.pattern("filler"), " ").split(/\s+/);
    const wanted = parts.map((part) => wordsOf(part, language)).filter((words) => words.trim());
    const isNarrow = wanted.length > 1 || language.has(said, "mine");
    return (note: string): number => {
      const words = wordsOf(language.respell(note), language);
      if (wanted.length === 0 || !wanted.every((each) => words.includes(each))) return 0;
      const subject = ` ${slotOf(note, language)?.subject} `;
      const asked = wordsOf(bare, language);
      if (words === wordsOf(said, language) || [asked, subjectOf(said, language)].includes(subject)) return 3;
      // "The wifi password" is not the guest wifi password, nor "my birthday" Anna's.
      return isNarrow && subject.endsWith(asked) ? 1 : 2;
    };
  });
  return (note) => {
    const scores = fits.map((fit) => fit(note));
    return note === query ? 4 : scores.includes(1) && !scores.includes(3) ? 1 : Math.max(...scores);
  };
}

/** The parts of a note that would give it away in other words: its value, and whatever looks like a code. */
export function secretsOf(text: string): string[] {
  const values = languagesOf(text).flatMap((language) => {
    const slot = slotOf(text, language);
    if (!slot || slot.isSecret) return slot?.literal ?? [];
    const isCommon = slot.aspects[0] === "colour" || (hasTime(slot.value, language) && !/\d/.test(slot.value));
    return isCommon || slot.literal.length < 4 ? [] : slot.literal;
  });
  const codes = text.match(/[!-~]{4,}/g)?.filter((word) => /\d|\w[@_]\w/.test(word)) ?? [];
  return [...values, ...codes.map((code) => code.replace(/^["'(]|["').,;]+$/g, ""))];
}
