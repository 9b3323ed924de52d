/** Wall time as the home reads it. The zone "" is the machine's, which needs no `Intl` and so none of its megabytes. */
import { nearest } from "./text.js";

export const DAY_MS = 86_400_000;

export interface LocalTime {
  year: number;
  /** January is 1. */
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
  /** Sunday is 0. */
  weekday: number;
}
type Reading = Pick<LocalTime, "year" | "month" | "day"> & Partial<LocalTime>;

const formats = new Map<string, Intl.DateTimeFormat>();

function formatOf(zone: string): Intl.DateTimeFormat {
  const format = formats.get(zone) ?? new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  formats.set(zone, format);
  return format;
}

export function isZone(name: string): boolean {
  try {
    return Boolean(formatOf(name));
  } catch {
    return false;
  }
}

export function closestZone(name: string): string | undefined {
  const zones = Intl.supportedValuesOf("timeZone");
  const cityOf = (zone: string): string => zone.slice(zone.lastIndexOf("/") + 1);
  const [city] = nearest(cityOf(name), zones.map(cityOf));
  return zones.find((zone) => cityOf(zone) === city);
}

/** How far the zone's clocks are ahead of UTC. */
function offsetMs(wallMs: number, zone: string): number {
  if (zone === "") return new Date(wallMs).getTimezoneOffset() * -60_000;
  const [, sign, hours = 0, minutes = 0] = /GMT(\D)(\d+):(\d+)/.exec(formatOf(zone).format(wallMs)) ?? [];
  return (sign === "+" ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

export function localTime(wallMs: number, zone: string): LocalTime {
  const date = new Date(wallMs + offsetMs(wallMs, zone));
  return {
    year: date.getUTCFullYear(),
    month: date.getUTCMonth() + 1,
    day: date.getUTCDate(),
    hour: date.getUTCHours(),
    minute: date.getUTCMinutes(),
    second: date.getUTCSeconds(),
    weekday: date.getUTCDay(),
  };
}

/**
 * When the zone's clocks show this: the first time if they show it twice, and the moment that they jump if they skip it.
 * Fields overflow, so `day + 1` is always the next day.
 */
export function instantOf({ year, month, day, hour = 0, minute = 0, second = 0 }: Reading, zone: string): number {
  const shown = Date.UTC(year, month - 1, day, hour, minute, second);
  const offsets = [offsetMs(shown - DAY_MS, zone), offsetMs(shown + DAY_MS, zone)];
  const fitting = offsets.find((offset) => offsetMs(shown - offset, zone) === offset);
  if (fitting !== undefined) return shown - fitting;
  let jump = Math.floor((shown - Math.max(...offsets)) / 60_000) * 60_000;
  while (jump < shown + DAY_MS && offsetMs(jump, zone) === offsets[0]) jump += 60_000;
  return jump;
}

export const twoDigits = (count: number): string => String(count).padStart(2, "0");
