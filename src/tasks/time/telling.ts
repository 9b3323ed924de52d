import { DAYS } from "../../kernel/clock.js";
import { DAY_MS, type LocalTime, localTime, twoDigits } from "../../kernel/zone.js";
import type { When } from "../../understand/later/forms.js";
import { WEEK } from "../../understand/later/moment.js";
import { type Key, type Slots, say } from "./words.js";

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;
const NAMED_DAYS: Record<string, Key> = { "0123456": "daily", "12345": "weekdays", "06": "weekends" };
const TIMES_MAX = 12;

const dayNumber = ({ year, month, day }: LocalTime): number => Date.UTC(year, month - 1, day) / DAY_MS;

const numberOfDay = (name: string): string =>
  String(DAYS.findIndex((day) => day.toLowerCase().startsWith(name.toLowerCase())));

/** The numbers of a cron field such as "1-3,5". */
function numbersIn(field = ""): number[] | undefined {
  if (!/^\d\d?(-\d\d?)?(,\d\d?(-\d\d?)?)*$/.test(field)) return undefined;
  return field.split(",").flatMap((range) => {
    const [from = 0, to = from] = range.split("-").map(Number);
    return Array.from({ length: (to < from ? 7 : to) - from + 1 }, (_, n) => from + n);
  });
}

/** Puts times into words that can be spoken, as of one moment. */
export class Telling {
  constructor(
    private readonly zone: string,
    readonly nowMs: number,
    readonly language?: string,
  ) {}

  say(key: Key, slots?: Slots): string {
    return say(key, slots, this.language);
  }

  list(items: readonly string[], key: "and" | "spanJoin" = "and"): string {
    if (items.length < 2) return items.join("");
    return this.say(key, { most: items.slice(0, -1).join(this.say("comma")), last: items.at(-1) ?? "" });
  }

  /** "1 hour and 30 minutes". */
  span(seconds: number): string {
    let rest = Math.max(1, Math.round(seconds));
    const parts = UNITS.flatMap(([unit, length]) => {
      const count = Math.floor(rest / length);
      rest %= length;
      return count === 0 ? [] : this.say(count === 1 ? unit : `${unit}s`, { count });
    });
    return this.list(parts, "spanJoin");
  }

  /** A span that was measured, in no more than two units. */
  roughly(ms: number): string {
    const grainS = ms >= DAY_MS ? 3600 : ms >= 3_600_000 ? 60 : 1;
    return this.span(Math.round(ms / 1000 / grainS) * grainS);
  }

  time(wallMs: number): string {
    const { hour, minute } = localTime(wallMs, this.zone);
    return `${twoDigits(hour)}:${twoDigits(minute)}`;
  }

  /** "tomorrow at 06:30", "on Friday at 06:30", "on 1 March 2031 at 06:30". */
  moment(wallMs: number): string {
    const local = localTime(wallMs, this.zone);
    const today = localTime(this.nowMs, this.zone);
    const ahead = dayNumber(local) - dayNumber(today);
    const slots = { time: this.time(wallMs), weekday: this.#name("weekdayNames", local.weekday) };
    const near = (["yesterday", "today", "tomorrow"] as const)[ahead + 1];
    if (near || (ahead > 0 && ahead < 7)) return this.say(near ?? "onWeekday", slots);
    const date = { ...slots, day: local.day, month: this.#name("monthNames", local.month - 1), year: local.year };
    return this.say(local.year === today.year ? "onDate" : "onDateOfYear", date);
  }

  every(seconds: number): string {
    const [unit] = UNITS.find(([, length]) => length === seconds) ?? [];
    return unit && unit !== "second" ? this.say(`every_${unit}`) : this.say("every", { span: this.span(seconds) });
  }

  everyDays(count: number, fromMs: number): string {
    const at = this.say("atTime", { time: this.time(fromMs) });
    const { weekday } = localTime(fromMs, this.zone);
    if (count === 1 || count === 7) return this.#onDays(count === 1 ? WEEK : [weekday], at);
    if (count === 14) return this.say("fortnightly", { at, days: this.#name("weekdayNames", weekday) });
    return `${this.every(count * 86_400)} ${at}`;
  }

  sun({ sun, offset_s = 0, days }: Extract<When, { sun: string }>): string {
    const key = offset_s === 0 ? "atSun" : offset_s < 0 ? "beforeSun" : "afterSun";
    const at = this.say(key, { sun: this.say(sun), span: this.span(Math.abs(offset_s)) });
    return days ? this.#onDays(days, at) : at;
  }

  /** The patterns that people say aloud. Undefined for the rest. */
  cron(pattern: string): string | undefined {
    const [minute, hour, day, month, weekday, ...more] = pattern.split(/\s+/);
    const at = more.length === 0 && (this.#interval(minute, hour) ?? this.#times(minute, hour));
    if (!at) return undefined;
    if (`${day}${month}${weekday}` === "***" && this.#interval(minute, hour)) return at;
    const days = numbersIn(weekday === "*" ? "0-6" : weekday?.replace(/[a-z]{3}/gi, numberOfDay));
    if (day === "*" && month === "*") return days && this.#onDays(days, at);
    if (weekday !== "*" || !/^\d+ (\d+|\*)$/.test(`${day} ${month}`)) return undefined;
    const slots = { at, day: Number(day), month: this.#name("monthNames", Number(month) - 1) };
    return this.say(month === "*" ? "monthly" : "yearly", slots);
  }

  #times(minute?: string, hour?: string): string | undefined {
    const [minutes, hours] = [numbersIn(minute), numbersIn(hour)];
    if (!minutes || !hours || minutes.length * hours.length > TIMES_MAX) return undefined;
    const times = hours.flatMap((h) => minutes.map((m) => `${twoDigits(h)}:${twoDigits(m)}`));
    return this.say("atTime", { time: this.list(times) });
  }

  /** "every 30 minutes from 09:00 to 16:30" */
  #interval(minute?: string, hour?: string): string | undefined {
    const [found, step = 60, past = 0, from, to] =
      /^(?:\*\/(\d+)|(\d+)) (?:\*|(\d+)-(\d+))$/.exec(`${minute} ${hour}`) ?? [];
    if (!found || 60 % Number(step) !== 0) return undefined;
    const every = this.every(Number(step) * 60);
    if (!from) return Number(past) === 0 ? every : undefined;
    const clock = (hours: unknown, minutes: number): string => `${twoDigits(Number(hours))}:${twoDigits(minutes)}`;
    return this.say("fromTo", {
      every,
      from: clock(from, Number(past)),
      to: clock(to, Number(past) + 60 - Number(step)),
    });
  }

  #onDays(days: readonly number[], at: string): string {
    const set = [...new Set(days.map((day) => day % 7))].sort();
    const names = this.list(set.map((day) => this.#name("weekdayNames", day)));
    return this.say(NAMED_DAYS[set.join("")] ?? "weekly", { at, days: names });
  }

  #name(key: "weekdayNames" | "monthNames", index: number): string {
    return this.say(key).split(" ")[index] ?? "";
  }
}
