/** Whether a device, or the time of day, passes a rule's test. */
import type { State } from "../../home/device.js";
import type { Home } from "../../home/home.js";
import { localTime } from "../../kernel/zone.js";
import type { Condition } from "../../understand/later/forms.js";
import type { TaskParts } from "../parts.js";
import { sunTime } from "../time/when.js";
import { idsOf, type Test } from "./rule.js";

export type Reading = number | string;
export type Part = NonNullable<Test["part"]>;
type Span = Exclude<Condition, { device: unknown }>;

const NO_READING = ["", "unavailable", "unknown"];
const DAY_MINUTES = 1440;

export function asReading(text = ""): Reading | undefined {
  const word = text.trim().toLowerCase();
  if (NO_READING.includes(word)) return undefined;
  return Number.isFinite(Number(word)) ? Number(word) : word;
}

export function readingIn(state: State, part: Part = "value"): Reading | undefined {
  if (part === "value") return asReading(state.value);
  // A lamp that is off keeps the level that it would come back to.
  return part === "level" && state.value === "off" ? 0 : state[part];
}

/** Undefined if the device is missing, offline or silent. */
export function readingOf(home: Home, id: string, part?: Part): Reading | undefined {
  const device = home.get(id);
  return device?.available && !home.ageOf(id)?.isStale ? readingIn(device.state, part) : undefined;
}

export const isThreshold = ({ above, below }: Test): boolean => above !== undefined || below !== undefined;
export const isAnyChange = (test: Test): boolean => test.is === undefined && !isThreshold(test);

/** Undefined if the reading cannot tell. */
export function passes({ is, above = -Infinity, below = Infinity }: Test, reading?: Reading): boolean | undefined {
  if (reading === undefined) return undefined;
  if (is !== undefined) return [is].flat().some((state) => asReading(state) === reading);
  return typeof reading === "number" ? reading > above && reading < below : undefined;
}

function isWithin({ after, before, days }: Span, { config, clock }: TaskParts): boolean {
  const minuteAt = (wallMs?: number): number => {
    const local = wallMs === undefined ? undefined : localTime(wallMs, config.TIME_ZONE);
    return local ? local.hour * 60 + local.minute + local.second / 60 : Number.NaN;
  };
  const minuteOf = (time: string): number => {
    if (time === "sunrise" || time === "sunset") return minuteAt(sunTime(time, clock.now(), config));
    const [hour = 0, minute = 0] = time.split(":").map(Number);
    return hour * 60 + minute;
  };
  const [now, from, to] = [minuteAt(clock.now()), after ? minuteOf(after) : 0, before ? minuteOf(before) : DAY_MINUTES];
  // From sunset to 21:00 is no time at all in June, and not the whole night and day.
  const isMixed = after?.startsWith("sun") !== before?.startsWith("sun");
  const crossesMidnight = from > to && !(isMixed && from < DAY_MINUTES / 2 === to < DAY_MINUTES / 2);
  const isInside = crossesMidnight ? now >= from || now < to : now >= from && now < to;
  const { weekday } = localTime(clock.now(), config.TIME_ZONE);
  // The small hours belong to the night that began the day before.
  return isInside && (days?.includes(crossesMidnight && now < to ? (weekday + 6) % 7 : weekday) ?? true);
}

export function isMet(condition: Condition, parts: TaskParts): boolean {
  if (!("device" in condition)) return isWithin(condition, parts);
  return idsOf(condition).some((id) => passes(condition, readingOf(parts.home, id, condition.part)));
}
