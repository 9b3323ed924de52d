import { instantOf, type LocalTime, localTime, twoDigits } from "../../kernel/zone.js";
import { TEXT_CHARS_MAX } from "../words/reading.js";
import { type When, YEAR_S } from "./forms.js";
import { type Grammar, grammarsOf } from "./grammar.js";
import { clockOf, DAY_MINUTES, minutesOf, usualOf } from "./hours.js";
import { isTime, Marked, type Word } from "./marked.js";
import { has, type Marks, momentOf, sumOf, WEEK, weekdaysOf } from "./moment.js";

export interface Now {
  nowMs: number;
  zone: string;
  language?: string;
  /** The time of the job that is being moved. A time of day alone keeps its days. */
  replaces?: When;
}

export interface Timing {
  when: When;
  /** A sentence that says how an unclear time was taken. */
  reading?: string;
  /** When it first comes, if that does not hang on the sun. A repeating one gives only the time of day. */
  firstMs?: number;
}

export interface Problem {
  problem: string;
}

export interface Setting extends Now {
  grammar: Grammar;
  /** The time before this one in the sentence, which this one follows. */
  afterMs?: number;
  isWaking?: boolean;
}

type Day = Pick<LocalTime, "year" | "month" | "day">;

const DAY_S = 86_400;
/** Far enough to reach a 29 February. */
const MONTHS_AHEAD = 96;
/** By these hours, today's is over wherever the sun rises and sets each day. */
const SUN_OVER = { sunrise: 10, sunset: 23 };

const repeats = (marks: Marks): boolean => has(marks, "repeat") || (weekdaysOf(marks)?.length ?? 0) > 1;
const dateOf = ({ year, month, day }: Day): Date => new Date(Date.UTC(year, month - 1, day));

function lengthOf(key: "in_s" | "every_s", terms: string | undefined, { grammar, nowMs }: Setting): Timing | Problem {
  const length = sumOf(terms);
  if (!(length > 0 && length <= YEAR_S)) return { problem: grammar.say("tooLong") };
  return key === "in_s" ? { when: { in_s: length }, firstMs: nowMs + length * 1000 } : { when: { every_s: length } };
}

function bySun(marks: Marks, { grammar, nowMs, zone }: Setting): Timing | Problem {
  const sun = marks.sun === "sunrise" ? "sunrise" : "sunset";
  const isNext = marks.day === undefined || marks.day === (localTime(nowMs, zone).hour >= SUN_OVER[sun] ? "1" : "0");
  if (has(marks, "date", "nthday") || !isNext || (has(marks, "days") && !repeats(marks)))
    return { problem: grammar.say("sunDay") };
  const offset = marks.offset && { offset_s: Math.round(sumOf(marks.offset)) };
  return { when: { sun, ...offset, ...(repeats(marks) && { days: weekdaysOf(marks) ?? WEEK }) } };
}

/** The days that the marks can mean, earliest first. None if there is no such date. */
function daysOf(marks: Marks, today: LocalTime): Day[] {
  const ahead = (count: number): Day => ({ ...today, day: today.day + count });
  const fits = (day: Day): boolean => weekdaysOf(marks)?.includes(dateOf(day).getUTCDay()) ?? true;
  if (marks.in) return [ahead(sumOf(marks.in) / DAY_S)];
  if (marks.day) return [ahead(Number(marks.day))].filter(fits);
  if (!marks.date)
    return [...WEEK, 7]
      .slice(Number(has(marks, "next")))
      .map(ahead)
      .filter(fits);
  const [day = 0, month, year] = marks.date.split("/").map(Number);
  const months = Array.from({ length: MONTHS_AHEAD }, (_, n) => (year ? n : today.month - 1 + n));
  return months
    .map((n) => ({ year: (year || today.year) + Math.floor(n / 12), month: (n % 12) + 1, day }))
    .filter((date) => dateOf(date).getUTCDate() === day && (!month || date.month === month))
    .slice(0, year ? 1 : 2)
    .filter(fits);
}

function cronOf(marks: Marks, minutes: number): string {
  const [day, month] = marks.date?.split("/") ?? [];
  // Friday night at one is on Saturday.
  const shifted = weekdaysOf(marks)?.map((each) => (each + Math.floor(minutes / DAY_MINUTES)) % 7);
  const weekdays = shifted?.sort().join(",").replace("1,2,3,4,5", "1-5") ?? "*";
  const nth = marks.nthday === undefined ? "" : `#${marks.nthday}`;
  return `${minutes % 60} ${Math.floor(minutes / 60) % 24} ${day || "*"} ${month || "*"} ${weekdays}${nth}`;
}

function onceAt(wallMs: number, zone: string): Timing {
  const { year, month, day, hour, minute } = localTime(wallMs, zone);
  const at = `${year}-${twoDigits(month)}-${twoDigits(day)}T${twoDigits(hour)}:${twoDigits(minute)}`;
  return { when: { at }, firstMs: wallMs };
}

function byClock(marks: Marks, setting: Setting): Timing | Problem {
  const { grammar, nowMs, zone, afterMs, isWaking } = setting;
  const choices = minutesOf(marks);
  if (choices.length === 0) return { problem: grammar.say("noSuchTime") };
  const sinceMs = afterMs ?? nowMs;
  const today = localTime(has(marks, "day", "in") ? nowMs : sinceMs, zone);
  // In the small hours, "tonight at 2" is still to come.
  const isTonight = marks.day === "0" && choices.every((each) => each >= DAY_MINUTES);
  const isOpen = isTonight || !has(marks, "day", "days", "date", "in", "repeat") || (afterMs && repeats(marks));
  const days = marks.date?.startsWith("L") ? [today] : daysOf(isOpen ? {} : marks, today);
  if (days.length === 0) return { problem: grammar.say("noSuchDate") };
  const isNext = (isOpen || marks.day === "0") && !(isWaking && usualOf(choices, true) >= 5 * 60);
  const runs = days.flatMap((day) =>
    (isNext ? choices : [usualOf(choices, isWaking)]).map((minutes) => {
      const minute = isOpen ? minutes % DAY_MINUTES : minutes;
      return { minutes, ms: instantOf({ ...day, hour: 0, minute, second: 0 }, zone) };
    }),
  );
  const run = runs.sort((a, b) => a.ms - b.ms).find(({ ms }) => ms > sinceMs) ?? (repeats(marks) ? runs[0] : undefined);
  if (!run) return { problem: grammar.say("passed") };
  const timing = repeats(marks)
    ? { when: { cron: cronOf(marks, run.minutes) }, firstMs: run.ms }
    : onceAt(run.ms, zone);
  if (marks.at && choices.length === 1) return timing;
  return { ...timing, reading: grammar.say(marks.at ? "took" : "tookDefault", clockOf(run.minutes, grammar)) };
}

/** Undefined if the marks make no time together. */
export function timingOf(marks: Marks, setting: Setting): Timing | Problem | undefined {
  const { afterMs, nowMs, grammar } = setting;
  const keys = Object.keys(marks).filter((key) => key !== "for");
  if (keys.length === 0 || (has(marks, "offset") && !has(marks, "sun"))) return undefined;
  if (marks.every)
    return keys.length === 1 ? lengthOf("every_s", marks.every, setting) : { problem: grammar.say("noSuchRepeat") };
  if (marks.after) {
    const terms = `${marks.after}+${((afterMs ?? nowMs) - nowMs) / 1000}`;
    return keys.length === 1 ? lengthOf("in_s", terms, setting) : undefined;
  }
  if (marks.in && keys.length === 1) return lengthOf("in_s", marks.in, setting);
  if (marks.in && (sumOf(marks.in) % DAY_S !== 0 || has(marks, "day", "days", "date", "repeat", "sun")))
    return undefined;
  if (has(marks, "day") && has(marks, "date", "repeat")) return undefined;
  if (marks.sun) return has(marks, "at") ? undefined : bySun(marks, setting);
  return byClock(marks, setting);
}

/** The marks of words that are a time and nothing else. "7" is "at 7", and "ten minutes" is "in ten minutes". */
export function timeWordsIn(text: string, grammar: Grammar): Word[] | undefined {
  if (text.length > TEXT_CHARS_MAX) return undefined;
  for (const each of [text, grammar.file.at + text]) {
    const marked = new Marked(each, grammar);
    const words = marked.match("when")?.when;
    if (words) return words.map((word) => ({ ...word, word: word.word.replace(/^<(length|for)=/, "<in=") }));
  }
  return undefined;
}

/** "Move it to 7:30" keeps the days, and the half of the day. */
function keepingDays(marks: Marks, { replaces, grammar }: Setting): Timing | undefined {
  if (!replaces || !marks.at || !Object.keys(marks).every((key) => ["at", "half", "part"].includes(key)))
    return undefined;
  const [, hour, days] = "cron" in replaces ? (/^\d+ (\d+) (\S+ \S+ \S+)$/.exec(replaces.cron) ?? []) : [];
  const [, date, oldHour = hour ?? 12] = "at" in replaces ? (/^(.+)T(\d+)/.exec(replaces.at) ?? []) : [];
  const offBy = (minutes: number): number => Math.abs(minutes - Number(oldHour) * 60);
  const [minutes, other] = minutesOf(marks).sort((a, b) => offBy(a) - offBy(b));
  const weekdays = days ?? ("sun" in replaces && replaces.days ? `* * ${replaces.days}` : undefined);
  if (minutes === undefined || !(weekdays || (date && minutes < DAY_MINUTES))) return undefined;
  const [newHour, minute] = [Math.floor(minutes / 60) % 24, minutes % 60];
  const when = weekdays
    ? { cron: `${minute} ${newHour} ${weekdays}` }
    : { at: `${date}T${twoDigits(newHour)}:${twoDigits(minute)}` };
  return { when, reading: other === undefined ? undefined : grammar.say("took", clockOf(minutes, grammar)) };
}

/** Words that are a time and nothing else. */
export function readWhen(words: string, now: Now): Pick<Timing, "when" | "reading"> | Problem | undefined {
  for (const grammar of grammarsOf([now.language ?? "en", "en"])) {
    const { start, end } = momentOf(timeWordsIn(words, grammar)?.filter(isTime) ?? []) ?? {};
    const setting = { ...now, grammar };
    const timing = start && !end ? (keepingDays(start, setting) ?? timingOf(start, setting)) : undefined;
    if (timing) return "problem" in timing ? timing : { when: timing.when, reading: timing.reading };
  }
  return undefined;
}

/** Words that are a length of time and nothing else, in seconds. */
export function readDuration(words: string, language = "en"): number | undefined {
  for (const grammar of grammarsOf([language, "en"])) {
    const { start = {} } = momentOf(timeWordsIn(words, grammar) ?? []) ?? {};
    if (start.in && Object.keys(start).length === 1) return sumOf(start.in) || undefined;
  }
  return undefined;
}
