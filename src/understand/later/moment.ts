import { isTime, type Word } from "./marked.js";

/** What the marks of one time say, by key. */
export type Marks = Partial<Record<string, string>>;

export interface Moment {
  start: Marks;
  /** What follows "until". */
  end?: Marks;
}

export const WEEK = [0, 1, 2, 3, 4, 5, 6];
export const OF_CLOCK = ["at", "half", "part", "sun", "offset"];
export const OF_DAY = ["day", "days", "next", "months", "date", "nthday", "repeat"];

const pick = (marks: Marks, keys: string[]): Marks =>
  Object.fromEntries(Object.entries(marks).filter(([key]) => keys.includes(key)));

export const has = (marks: Marks, ...keys: string[]): boolean => keys.some((key) => marks[key] !== undefined);

/** "1*3600+20*60" is 4800. A minus at the start is that of the whole. */
export function sumOf(terms = ""): number {
  if (terms.startsWith("-")) return -sumOf(terms.slice(1));
  const product = (term: string): number => term.split("*").reduce((all, factor) => all * Number(factor), 1);
  return Math.round(terms.split("+").reduce((all, term) => all + product(term), 0) * 1000) / 1000;
}

/** From "1,4", "1-5" or "-6,7", which is all but those. Sunday is 0 or 7. */
export function weekdaysOf({ days }: Marks): number[] | undefined {
  if (days === undefined) return undefined;
  const ranges = days
    .replace(/^-/, "")
    .split(",")
    .map((range) => range.split("-").map(Number));
  const isNamed = (day: number): boolean =>
    ranges.some(([from = 0, to = from]) => (day - from + 7) % 7 <= (to - from + 7) % 7);
  return WEEK.filter((day) => isNamed(day) !== days.startsWith("-"));
}

export const repeats = (marks: Marks): boolean => has(marks, "repeat") || (weekdaysOf(marks)?.length ?? 0) > 1;

/** Undefined if two of the marks contradict each other. */
export function momentOf(words: readonly Word[]): Moment | undefined {
  const start: Marks = {};
  let end: Marks | undefined;
  for (const [, key = "", value = ""] of words.flatMap(({ word }) => [...word.matchAll(/<(\w+)=([^>]*)>/g)])) {
    // The day of "from 7 to 9 tomorrow" is that of both.
    const isOfEnd = OF_CLOCK.includes(key) || (OF_DAY.includes(key) && !has(start, "at", "sun"));
    const marks = end && isOfEnd && !(has(end, "at", "sun") && (key === "at" || key === "sun")) ? end : start;
    if (key === "until") end = {};
    else if (marks[key] === undefined || marks[key] === value) marks[key] = value;
    else return undefined;
  }
  // "From 7 to 9 pm" starts in the evening too.
  const [startHour = 0, endHour = 0] = [start, end].map((marks) => Number.parseInt(marks?.at ?? "", 10) % 12);
  if (end?.half && !has(start, "half", "part") && startHour < endHour) start.half = end.half;
  return { start, end };
}

/** "On at 7 and off at 9 on weekdays" names the days of both. */
export function momentsOf(groups: readonly (readonly Word[])[]): Moment[] | undefined {
  const moments = groups.map((words) => momentOf(words.filter(isTime)));
  if (!moments.every((moment) => moment !== undefined)) return undefined;
  const dated = moments.findIndex(({ start }) => has(start, ...OF_DAY));
  const days = pick(moments[dated]?.start ?? {}, OF_DAY);
  // What happens once follows on from the time before it, which may be on the eve.
  const isShared = (start: Marks, n: number): boolean =>
    has(start, ...OF_CLOCK) && !has(start, ...OF_DAY) && (has(days, "repeat") || (n < dated && !has(start, "half")));
  return moments.map(({ start, end }, n) => ({ start: isShared(start, n) ? { ...days, ...start } : start, end }));
}
