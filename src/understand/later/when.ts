/** Words that are a time and nothing else. */
import { twoDigits } from "../../kernel/zone.js";
import { TEXT_CHARS_MAX } from "../words/reading.js";
import type { When } from "./forms.js";
import { type Grammar, grammarsOf } from "./grammar.js";
import { clockOf, DAY_MINUTES, minutesOf } from "./hours.js";
import { isTime, Marked, type Word } from "./marked.js";
import { type Marks, momentOf, OF_CLOCK, OF_DAY, sumOf } from "./moment.js";

import { type Now, onceAt, type Problem, type Setting, type Timing, timingOf } from "./timing.js";

export type { Now };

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

/** The time of day of a job, and the same job at another. */
function clockIn(when: When, zone: string): { minutes: number; at(hour: number, minute: number): When } | undefined {
  if ("sun" in when && when.days)
    return { minutes: when.sun === "sunrise" ? 360 : 1080, at: (h, m) => ({ cron: `${m} ${h} * * ${when.days}` }) };
  const [, minute, hour, days] = "cron" in when ? (/^(\d+) (\d+) (\S+ \S+ \S+)$/.exec(when.cron) ?? []) : [];
  if (days) return { minutes: Number(hour) * 60 + Number(minute), at: (h, m) => ({ cron: `${m} ${h} ${days}` }) };
  const written = "at" in when ? when.at : "from" in when ? when.from : "";
  if (written.endsWith("Z") && "at" in when) return clockIn(onceAt(Date.parse(written), zone).when, zone);
  const [, date, hours, minutes] = /^(.+)[T ](\d+):(\d+)/.exec(written) ?? [];
  const at = (h: number, m: number): When => {
    const moved = `${date}T${twoDigits(h)}:${twoDigits(m)}`;
    return "from" in when ? { ...when, from: moved } : { at: moved };
  };
  return date ? { minutes: Number(hours) * 60 + Number(minutes), at } : undefined;
}

/** "Move it to 7:30" keeps the days and the half of the day, and "move it to Monday" keeps the time. */
function moved(marks: Marks, replaces: When, setting: Setting): Timing | Problem | undefined {
  const isOnly = (keys: string[]): boolean => Object.keys(marks).every((key) => keys.includes(key));
  if (isOnly(OF_DAY) && "sun" in replaces)
    return timingOf({ ...marks, sun: replaces.sun, offset: replaces.offset_s?.toString() }, setting);
  const old = clockIn(replaces, setting.zone);
  if (old && isOnly(OF_DAY))
    return timingOf({ ...marks, at: `0${Math.floor(old.minutes / 60)}:${old.minutes % 60}` }, setting);
  if (!old || !marks.at || !isOnly(OF_CLOCK)) return undefined;
  const [minutes, other] = minutesOf(marks).sort((a, b) => Math.abs(a - old.minutes) - Math.abs(b - old.minutes));
  if (minutes === undefined || (minutes >= DAY_MINUTES && "at" in replaces)) return undefined;
  const reading = other === undefined ? undefined : setting.grammar.say("took", clockOf(minutes, setting.grammar));
  return { when: old.at(Math.floor(minutes / 60) % 24, minutes % 60), reading };
}

export function readWhen(words: string, now: Now): Pick<Timing, "when" | "reading"> | Problem | undefined {
  for (const grammar of grammarsOf([now.language ?? "en", "en"])) {
    const { start, end } = momentOf(timeWordsIn(words, grammar)?.filter(isTime) ?? []) ?? {};
    const setting = { ...now, grammar };
    const timing =
      start && ((now.replaces && !end && moved(start, now.replaces, setting)) || timingOf(start, setting, end));
    if (timing) return "problem" in timing ? timing : { when: timing.when, reading: timing.reading };
  }
  return undefined;
}

/** Takes "for 20 minutes" out of the words, if they have it. */
export function splitLength(words: string): { rest: string; for_s: number } | undefined {
  const [grammar] = grammarsOf();
  const marked = grammar && words.length <= TEXT_CHARS_MAX ? new Marked(words, grammar) : undefined;
  const length = marked?.words.find(({ word }) => word.startsWith("<for="));
  return marked && length && { rest: marked.without(marked.words, [length]), for_s: sumOf(length.word.slice(5, -1)) };
}

/** Words that are a length of time and nothing else, in seconds. */
export function readDuration(words: string, language = "en"): number | undefined {
  for (const grammar of grammarsOf([language, "en"])) {
    const { start = {} } = momentOf(timeWordsIn(words, grammar) ?? []) ?? {};
    if (start.in && Object.keys(start).length === 1) return sumOf(start.in) || undefined;
  }
  return undefined;
}
