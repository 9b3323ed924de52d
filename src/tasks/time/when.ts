/** What a `When` means in the home's zone and place. */
import { Cron } from "croner";
import { getTimes } from "suncalc";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { messageOf } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import { DAY_MS, instantOf, localTime } from "../../kernel/zone.js";
import type { When } from "../../understand/later/forms.js";
import { Telling } from "./telling.js";
import { refusal } from "./words.js";

export type Place = Pick<Config, "TIME_ZONE" | "LOCATION">;
type SunWhen = Extract<When, { sun: string }>;

const INTERVAL_S_MIN = 1;
/** Outlasts any polar day or night. */
const SUN_DAYS_MAX = 370;
const DATE_TIME = /^(\d{4})-(\d\d?)-(\d\d?)[T ](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)?$/i;
const DEGREES = /^\s*([+-]?\d+(?:\.\d+)?)°?\s*([NS]?)[\s,;]+([+-]?\d+(?:\.\d+)?)°?\s*([EW]?)\s*$/i;

export function repeats(when: When): boolean {
  return "every_s" in when || "every_days" in when || "cron" in when || ("sun" in when && when.days !== undefined);
}

function coordinates({ LOCATION }: Place): [latitude: number, longitude: number] {
  if (LOCATION === "") throw refusal("noLocation", {}, "setting");
  const [, north, pole = "", east, side = ""] = DEGREES.exec(LOCATION.toUpperCase().replace("\u2212", "-")) ?? [];
  const [latitude, longitude] = [Number(north) * (pole === "S" ? -1 : 1), Number(east) * (side === "W" ? -1 : 1)];
  if (Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180) return [latitude, longitude];
  throw refusal("badLocation", { text: clip(LOCATION, 64) }, "setting");
}

/** On the home's day that holds `dayMs`. Undefined in a polar day or night. */
export function sunTime(event: SunWhen["sun"], dayMs: number, config: Place): number | undefined {
  const noonMs = instantOf({ ...localTime(dayMs, config.TIME_ZONE), hour: 12, minute: 0, second: 0 }, config.TIME_ZONE);
  const time = getTimes(new Date(noonMs), ...coordinates(config))[event];
  return time ? Math.round(time.getTime() / 1000) * 1000 : undefined;
}

function nextSun({ sun, offset_s = 0, days, on }: SunWhen, afterMs: number, config: Place): number | undefined {
  if (on) {
    const eventMs = sunTime(sun, instantIn(`${on}T12:00`, config.TIME_ZONE), config);
    return eventMs !== undefined && eventMs + offset_s * 1000 > afterMs ? eventMs + offset_s * 1000 : undefined;
  }
  const today = localTime(afterMs, config.TIME_ZONE);
  // Yesterday's sunset may lie after midnight.
  for (let ahead = -2; ahead < SUN_DAYS_MAX; ahead++) {
    if (days && !days.includes((today.weekday + ahead + 7) % 7)) continue;
    const eventMs = sunTime(sun, instantOf({ ...today, day: today.day + ahead, hour: 12 }, config.TIME_ZONE), config);
    if (eventMs !== undefined && eventMs + offset_s * 1000 > afterMs) return eventMs + offset_s * 1000;
  }
  return undefined;
}

function instantIn(at: string, zone: string): number {
  const found = DATE_TIME.exec(at);
  if (!found) throw refusal("badAt", { text: clip(at, 64) });
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = found.slice(1, 7).map((n) => Number(n ?? 0));
  const utc = new Date(Date.UTC(year, month - 1, day, hour, minute, second));
  if (hour > 23 || minute > 59 || second > 59) throw refusal("noSuchTime", { text: at });
  if (utc.getUTCMonth() !== month - 1) throw refusal("noSuchDate", { text: at.replace(/[T ].*/i, "") });
  const given = found[7]?.toUpperCase().replace(/(\d\d)(\d\d)/, "$1:$2");
  if (!given) return instantOf({ year, month, day, hour, minute, second }, zone);
  const instantMs = Date.parse(utc.toISOString().replace("Z", given));
  if (Number.isNaN(instantMs)) throw refusal("noSuchTime", { text: at });
  return instantMs;
}

/** From the start of a date such as 2030-03-01 to that of the next. */
export function spanOf(date: string, { TIME_ZONE }: Place): [fromMs: number, toMs: number] {
  const [year = 0, month = 0, day = 0] = date.split("-").map(Number);
  return [instantOf({ year, month, day }, TIME_ZONE), instantOf({ year, month, day: day + 1 }, TIME_ZONE)];
}

function nextOfDays(days: number, fromMs: number, afterMs: number, zone: string): number {
  const first = localTime(fromMs, zone);
  // A day that is short or long by a change of the clocks cannot put this ahead of the one that is wanted.
  for (let n = Math.max(0, Math.floor((afterMs - fromMs) / (days * DAY_MS))); ; n++) {
    const runMs = instantOf({ ...first, day: first.day + n * days }, zone);
    if (runMs > afterMs) return runMs;
  }
}

function cronOf(pattern: string, zone: string): Cron {
  // For a wrong zone it throws an error that names the nearest, which the library does not.
  localTime(0, zone);
  // The library would take it for a date.
  if (pattern.includes(":")) throw refusal("badCron", { text: clip(pattern, 64), why: "it has a colon" });
  try {
    return new Cron(pattern, { timezone: zone || undefined, fixedTimeRule: "no-wildcard" });
  } catch (error) {
    const why = clip(messageOf(error).replace(/^\w+: |\.$/g, ""), 200);
    throw refusal("badCron", { text: clip(pattern, 64), why });
  }
}

/** The first run after `afterMs`, if there is one. `in_s` and `every_s` count from then. */
export function nextRun(when: When, afterMs: number, config: Place): number | undefined {
  if ("in_s" in when) return afterMs + when.in_s * 1000;
  if ("every_s" in when) return afterMs + when.every_s * 1000;
  if ("sun" in when) return nextSun(when, afterMs, config);
  if ("cron" in when) return cronOf(when.cron, config.TIME_ZONE).nextRun(new Date(afterMs))?.getTime();
  const atMs = instantIn("at" in when ? when.at : when.from, config.TIME_ZONE);
  if ("from" in when) return nextOfDays(when.every_days, atMs, afterMs, config.TIME_ZONE);
  return atMs > afterMs ? atMs : undefined;
}

/** The shortest time between two of the next runs. */
export function shortestGapS(when: When, config: Place, nowMs: number): number {
  if ("every_s" in when) return when.every_s;
  if ("every_days" in when) return (when.every_days * DAY_MS) / 1000;
  if (!("cron" in when)) return repeats(when) ? DAY_MS / 1000 : Number.POSITIVE_INFINITY;
  const runs = cronOf(when.cron, config.TIME_ZONE).nextRuns(8, new Date(nowMs));
  return Math.min(...runs.slice(1).map((run, n) => (Number(run) - Number(runs[n])) / 1000));
}

/** Throws the reason why it could never run, or should not. */
export function checkWhen(when: When, config: Place, nowMs: number): void {
  const telling = new Telling(config.TIME_ZONE, nowMs);
  if (nextRun(when, nowMs, config) === undefined) {
    if ("sun" in when && when.on) throw refusal("sunPast", { sun: when.sun, date: when.on });
    if (!("at" in when)) throw refusal("never", { when: describeWhen(when, config, nowMs) });
    throw refusal("past", { when: telling.moment(instantIn(when.at, config.TIME_ZONE)), now: telling.time(nowMs) });
  }
  if (shortestGapS(when, config, nowMs) < INTERVAL_S_MIN) throw refusal("tooOften");
}

/** "every weekday at 06:30", "in 10 minutes", "tomorrow at 07:00". */
export function describeWhen(when: When, config: Place, nowMs: number, language?: string): string {
  const telling = new Telling(config.TIME_ZONE, nowMs, language);
  if ("in_s" in when) return telling.say("in", { span: telling.span(when.in_s) });
  if ("every_s" in when) return telling.every(when.every_s);
  if ("at" in when) return telling.moment(instantIn(when.at, config.TIME_ZONE));
  if ("from" in when) return telling.everyDays(when.every_days, instantIn(when.from, config.TIME_ZONE));
  if ("sun" in when) return telling.sun(when);
  const described = (): string => cronOf(when.cron, config.TIME_ZONE).describe() ?? when.cron;
  return (
    telling.cron(when.cron) ??
    described()
      .replace(/^(At (?=every))|\.$/g, "")
      .replace(/^./, (first) => first.toLowerCase())
  );
}
