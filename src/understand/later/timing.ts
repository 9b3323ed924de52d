/** What the marks of a time come to. */
import { instantOf, type LocalTime, localTime, twoDigits } from "../../kernel/zone.js";
import { type When, YEAR_S } from "./forms.js";
import type { Grammar } from "./grammar.js";
import { clockOf, DAY_MINUTES, minutesOf, usualOf } from "./hours.js";
import { has, type Marks, OF_DAY, repeats, sumOf, WEEK, weekdaysOf } from "./moment.js";
import { cronOf, cronOfInterval } from "./patterns.js";

export interface Now {
  nowMs: number;
  zone: string;
  language?: string;
  /** The time of the job that is being moved. A time of day alone keeps its days, and days alone its time. */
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

const dateOf = ({ year, month, day }: Day): Date => new Date(Date.UTC(year, month - 1, day));
const isoOf = (day: Day): string => dateOf(day).toISOString().slice(0, 10);

function lengthOf(key: "in_s" | "every_s", terms: string | undefined, { grammar, nowMs }: Setting): Timing | Problem {
  const length = sumOf(terms);
  if (!(length > 0 && length <= YEAR_S)) return { problem: grammar.say("tooLong") };
  return key === "in_s" ? { when: { in_s: length }, firstMs: nowMs + length * 1000 } : { when: { every_s: length } };
}

function bySun(marks: Marks, setting: Setting): Timing | Problem {
  const sun = marks.sun === "sunrise" ? "sunrise" : "sunset";
  const when = { sun, ...(marks.offset && { offset_s: Math.round(sumOf(marks.offset)) }) } as const;
  if (repeats(marks) && has(marks, "date", "nthday")) return { problem: setting.grammar.say("noSuchRepeat") };
  if (repeats(marks)) return { when: { ...when, days: weekdaysOf(marks) ?? WEEK } };
  if (!has(marks, ...OF_DAY)) return { when };
  const on = dayOf(marks, setting);
  return on ? { when: { ...when, on } } : { problem: setting.grammar.say("noSuchDate") };
}

/** The days that the marks can mean, earliest first. None if there is no such date. */
function daysOf(marks: Marks, today: LocalTime): Day[] {
  const ahead = (count: number): Day => ({ ...today, day: today.day + count });
  const fits = (day: Day): boolean => weekdaysOf(marks)?.includes(dateOf(day).getUTCDay()) ?? true;
  if (marks.in) return [ahead(sumOf(marks.in) / DAY_S)];
  if (marks.day) return [ahead(Number(marks.day))].filter(fits);
  const skipped = marks.next === "week" ? 8 - (today.weekday || 7) : Number(has(marks, "next"));
  if (!marks.date) return [...WEEK, 7].map((count) => ahead(skipped + count)).filter(fits);
  const [day = 0, month, year] = marks.date.split("/").map(Number);
  const months = Array.from({ length: MONTHS_AHEAD }, (_, n) => (year ? n : today.month - 1 + n));
  return months
    .map((n) => ({ year: (year || today.year) + Math.floor(n / 12), month: (n % 12) + 1, day }))
    .filter((date) => dateOf(date).getUTCDate() === day && (!month || date.month === month))
    .slice(0, year ? 1 : 2)
    .filter(fits);
}

/** The first of them from today, as 2030-03-01. */
export function dayOf(marks: Marks, { nowMs, zone }: Now): string | undefined {
  const today = localTime(nowMs, zone);
  const days = daysOf(marks, today).map(isoOf);
  return days.find((day) => day >= isoOf(today)) ?? days[0];
}

/** "In 3 months" and "every month" count from today. */
function withMonths({ months, ...marks }: Marks, { nowMs, zone }: Now): Marks {
  const today = localTime(nowMs, zone);
  const last = dateOf({ ...today, month: today.month + Number(months) + 1, day: 0 });
  const day = Math.min(Number.parseInt(marks.date ?? "", 10) || today.day, last.getUTCDate());
  if (has(marks, "repeat")) return { date: `${day > 28 ? "L" : day}//`, ...marks };
  return { ...marks, date: `${day}/${last.getUTCMonth() + 1}/${last.getUTCFullYear()}` };
}

export function onceAt(wallMs: number, zone: string): Timing {
  const local = localTime(wallMs, zone);
  return { when: { at: `${isoOf(local)}T${twoDigits(local.hour)}:${twoDigits(local.minute)}` }, firstMs: wallMs };
}

function byClock(marks: Marks, setting: Setting): Timing | Problem {
  const { grammar, nowMs, zone, afterMs, isWaking } = setting;
  const choices = minutesOf(marks);
  if (choices.length === 0) return { problem: grammar.say("noSuchTime") };
  const sinceMs = afterMs ?? nowMs;
  const today = localTime(has(marks, "day", "in") ? nowMs : sinceMs, zone);
  // In the small hours, "tonight at 2" is still to come.
  const isTonight = marks.day === "0" && choices.every((each) => each >= DAY_MINUTES);
  const isOpen = isTonight || !has(marks, "day", "days", "next", "date", "in", "repeat") || (afterMs && repeats(marks));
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

/** An interval that comes with days or hours. */
function byInterval(marks: Marks, setting: Setting, end?: Marks): Timing | Problem | undefined {
  const { every, repeat: _repeat, for: _for, ...first } = marks;
  if (!end && Object.keys(first).length === 0) return lengthOf("every_s", every, setting);
  const every_days = sumOf(every) / DAY_S;
  const cron = every_days < 1 && cronOfInterval(marks, end);
  if (cron) return { when: { cron } };
  const fitsDays = Number.isInteger(every_days) && !end && (!first.days || every_days % 7 === 0);
  const timing = fitsDays ? timingOf(first, setting) : undefined;
  if (timing && "problem" in timing) return timing;
  if (timing && "at" in timing.when) return { ...timing, when: { every_days, from: timing.when.at } };
  return { problem: setting.grammar.say("noSuchRepeat") };
}

/** Undefined if the marks make no time together. Only an interval can have an `end`. */
export function timingOf(marks: Marks, setting: Setting, end?: Marks): Timing | Problem | undefined {
  const { afterMs, nowMs } = setting;
  const keys = Object.keys(marks).filter((key) => key !== "for");
  if (keys.length === 0 || (has(marks, "offset") && !has(marks, "sun"))) return undefined;
  if (marks.every) return byInterval(marks, setting, end);
  if (end) return undefined;
  if (marks.months) return timingOf(withMonths(marks, setting), setting);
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
