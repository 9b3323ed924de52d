import { MoteError } from "../../../kernel/errors.js";
import { DAY_MS, instantOf, localTime } from "../../../kernel/zone.js";
import { readDuration } from "../../../understand/later/when.js";
import type { TaskParts } from "../../parts.js";
import { isGood, progressOf } from "../state.js";
import type { Task } from "../task.js";

/** No log is so long, and no time in ms so early. */
const TIME_MS_MIN = 1e11;
const LOCAL_TIME = /^(?:(\d{4})-(\d\d)-(\d\d)[T ])?([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/;

/** Not a number if it is no time. One with no offset is in the home's zone, and one with no date is the latest such. */
function wallMsOf(text: string, { clock, config }: TaskParts): number {
  const ago = /^(.+) ago$/i.exec(text)?.[1];
  if (ago) return clock.now() - (readDuration(ago) ?? Number.NaN) * 1000;
  const [year, month, day] = /^(\d{4})-(\d\d)-(\d\d)/.exec(text)?.slice(1).map(Number) ?? [];
  const date = year && month && day ? { year, month, day } : undefined;
  if (date && new Date(Date.UTC(date.year, date.month - 1, date.day)).getUTCMonth() !== date.month - 1)
    return Number.NaN;
  const [hour, minute, second = 0] = LOCAL_TIME.exec(text)?.slice(4).filter(Boolean).map(Number) ?? [];
  if (hour === undefined) return date ? Date.parse(text) : Number.NaN;
  const on = (wallMs: number): number =>
    instantOf({ ...(date ?? localTime(wallMs, config.TIME_ZONE)), hour, minute, second }, config.TIME_ZONE);
  return on(clock.now()) <= clock.now() ? on(clock.now()) : on(clock.now() - DAY_MS);
}

/** The id of the last log entry that a rollback leaves standing. */
export function pointOf({ id, entries }: Task, to: string | number, parts: TaskParts): number {
  const text = String(to).trim();
  if (/^start$/i.test(text)) return 1;
  if (/^last[_ -]success$/i.test(text)) {
    const ends = [...progressOf(entries).values()].flatMap(({ end }) => (end && isGood(end.outcome) ? end.id : []));
    return Math.max(1, ...ends);
  }
  const number = /^\d+$/.test(text) ? Number(text) : undefined;
  if (number !== undefined && number < TIME_MS_MIN) {
    if (entries.some((entry) => entry.id === number)) return number;
    throw new MoteError("invalid", `The log of task ${id} has no entry ${number}. Its last is ${entries.at(-1)?.id}.`);
  }
  const wallMs = number ?? wallMsOf(text, parts);
  if (wallMs <= parts.clock.now()) return entries.findLast(({ at }) => at <= wallMs)?.id ?? 1;
  const forms = 'start, last_success, a log id, or a time such as 06:30, 2030-03-01T06:30:00Z or "5 minutes ago"';
  throw new MoteError(
    "invalid",
    `"${text}" is ${wallMs ? "in the future" : "no point to roll back to"}. Give ${forms}.`,
  );
}
