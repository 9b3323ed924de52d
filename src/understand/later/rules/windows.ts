import { twoDigits } from "../../../kernel/zone.js";
import type { Condition } from "../forms.js";
import { numberOf } from "./amounts.js";
import type { Found, Grammar } from "./grammar.js";
import type { Problem } from "./subject.js";

export type Window = Exclude<Condition, { device: unknown }>;

export const EVERY_DAY = [0, 1, 2, 3, 4, 5, 6];
const EVENING = "17:00";
const MORNING = "06:00";

const PERIODS: Record<string, Window> = {
  dark: { after: "sunset", before: "sunrise" },
  light: { after: "sunrise", before: "sunset" },
  // By the clock, so that they need no latitude.
  night: { after: "22:00", before: MORNING },
  daytime: { after: MORNING, before: "22:00" },
  morning: { after: "05:00", before: "12:00" },
  afternoon: { after: "12:00", before: "18:00" },
  evening: { after: "18:00", before: "00:00" },
  always: {},
};

interface Moment {
  /** Or, for a time by the clock, its hour and minute. */
  sun?: string;
  hour: number;
  minute: number;
  /** Absent if the words leave it open. */
  isLate?: boolean;
}

function momentOf(words: string, grammar: Grammar): Moment | undefined {
  for (const { sun, hour: said = "0", minute = "0", half } of grammar.all("moment", words)) {
    const hour = numberOf(said, grammar) ?? Number.NaN;
    if (!Number.isInteger(hour) || hour > 24 || Number(minute) > 59) continue;
    const isPlain = hour > 12 || half === "clock" || (!half && said.startsWith("0"));
    const isLate = isPlain ? hour >= 12 && hour < 24 : half ? half === "pm" : undefined;
    return { sun, hour: hour % 12, minute: Number(minute), isLate };
  }
  return undefined;
}

/** A time with no "am" or "pm" is taken from the other end of its span, so that the span is the shorter one. */
function timeOf(moment: Moment, other: Moment | undefined, isStart: boolean): string | undefined {
  const { sun, hour, minute } = moment;
  const isInOrder = other && (isStart ? hour < other.hour : other.hour < hour);
  const isLate = moment.isLate ?? (other?.isLate === undefined || other.sun ? undefined : other.isLate === isInOrder);
  return sun ?? (isLate === undefined ? undefined : `${twoDigits(hour + (isLate ? 12 : 0))}:${twoDigits(minute)}`);
}

function daysOf(words: string, grammar: Grammar): number[] | undefined {
  const { day, through, rest } = grammar.first("days", words) ?? {};
  if (!day) return undefined;
  const others = rest ? daysOf(rest, grammar) : [];
  const [first, last] = [Number(day), others?.[0] ?? 0];
  const length = through === undefined ? 0 : (last - first + 7) % 7;
  const between = Array.from({ length }, (_, n) => (first + n) % 7);
  return others && [...new Set([...[...day].map(Number), ...between, ...others])];
}

/** Words for a part of the day or the week. Undefined if they are none. */
export function windowOf(found: Found, grammar: Grammar): Window | Problem | undefined {
  if (found.period) return PERIODS[found.period];
  if (!found.days) return hoursOf(found, grammar);
  const days = daysOf(found.days, grammar);
  return days && { days: days.sort() };
}

function hoursOf({ from, until }: Found, grammar: Grammar): Window | Problem | undefined {
  const [start, end] = [from, until].map((words) => (words ? momentOf(words, grammar) : undefined));
  const unread = (!start && from) || (!end && until);
  if (unread) return /^\d+:\d\d$/.test(unread) ? { problem: grammar.say("noSuchTime", { said: unread }) } : undefined;
  const [after, before] = [start && timeOf(start, end, true), end && timeOf(end, start, false)];
  if ((start && !after) || (end && !before))
    return { problem: grammar.say("whichHalf", { said: (start && !after ? from : until) ?? "" }) };
  return { ...(after && { after }), ...(before && { before }) };
}

export function opposite({ after, before, days }: Window): Window {
  if (days) return { days: EVERY_DAY.filter((day) => !days.includes(day)) };
  return { ...(before && { after: before }), ...(after && { before: after }) };
}

/** Puts "after 10 pm" and "before 6 am" together. Whoever says only "after sunset" does not mean it to end at midnight. */
export function joined(windows: readonly Window[]): Window[] {
  const kept: Window[] = [];
  for (const window of windows.filter((each) => Object.keys(each).length > 0)) {
    const partner = kept.find((other) => Object.keys(window).every((key) => !(key in other)));
    if (partner) Object.assign(partner, window);
    else kept.push({ ...window });
  }
  return kept.map((window) => {
    const { after = MORNING, before } = window;
    if (before || after === "sunrise") return window;
    if (after === "sunset") return { ...window, before: "sunrise" };
    return after >= EVENING || after === "00:00" ? { ...window, before: MORNING } : window;
  });
}
