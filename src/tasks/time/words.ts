/** All that is said of times and jobs. A file in languages/jobs/ gives any of these forms in another language. */
import * as z from "zod/mini";
import { fill, type Slots } from "../../home/phrasebook.js";
import { DAYS, MONTHS } from "../../kernel/clock.js";
import { type ErrorCode, MoteError } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { packagePath } from "../../kernel/paths.js";
import { readIfPresent } from "../../kernel/storage/durable.js";

export type { Slots };

export const ENGLISH = {
  and: "{most} and {last}",
  or: "{most} or {last}",
  comma: ", ",
  weekdayNames: DAYS.join(" "),
  monthNames: MONTHS.join(" "),
  second: "1 second",
  seconds: "{count} seconds",
  minute: "1 minute",
  minutes: "{count} minutes",
  hour: "1 hour",
  hours: "{count} hours",
  day: "1 day",
  days: "{count} days",
  in: "in {span}",
  yesterday: "yesterday at {time}",
  today: "today at {time}",
  tomorrow: "tomorrow at {time}",
  onWeekday: "on {weekday} at {time}",
  onDate: "on {weekday}, {day} {month} at {time}",
  onDateOfYear: "on {weekday}, {day} {month} {year} at {time}",
  atTime: "at {time}",
  every: "every {span}",
  every_minute: "every minute",
  every_hour: "every hour",
  every_day: "every 24 hours",
  daily: "every day {at}",
  weekdays: "every weekday {at}",
  weekends: "every Saturday and Sunday {at}",
  weekly: "every {days} {at}",
  monthly: "on day {day} of every month {at}",
  yearly: "every year on {day} {month} {at}",
  sunrise: "sunrise",
  sunset: "sunset",
  atSun: "at {sun}",
  beforeSun: "{span} before {sun}",
  afterSun: "{span} after {sun}",

  noLocation:
    "I cannot tell sunrise or sunset without the home's latitude and longitude. Set them, as in: mote config set LOCATION 52.52,13.40",
  badLocation: 'LOCATION is "{text}". Give the latitude and longitude in degrees, such as 52.52,13.40.',
  badAt: '"{text}" is not a date and time. Write it as 2030-03-01T06:30.',
  noSuchDate: "There is no such date as {text}. Give a day that the month has.",
  noSuchTime: "There is no such time as {text}. Give one from 00:00 to 23:59.",
  badCron: '"{text}" is not a cron pattern: {why}. Write minute, hour, day, month and weekday, as in 30 6 * * 1-5.',
  never: "That would never happen: no day to come fits {when}.",
  past: "That is in the past: it was {when}, and it is now {now}. Give a later time.",
  tooOften:
    "That is too often: each run is written to the disk, and would wear out an SD card. Leave {seconds} seconds or more between runs.",
};
export type Key = keyof typeof ENGLISH;

const formsSchema = z.record(z.string(), z.string());
const translations = new Map<string, Record<string, string>>();

export function say(key: Key, slots?: Slots, language = "en"): string {
  if (!translations.has(language)) {
    const bytes = /^[\w-]+$/.test(language) && readIfPresent(packagePath("languages", "jobs", `${language}.json`));
    translations.set(language, (bytes && formsSchema.safeParse(parseJson(String(bytes))).data) || {});
  }
  return fill(translations.get(language)?.[key] ?? ENGLISH[key], slots);
}

export function refusal(key: Key, slots?: Slots, code: ErrorCode = "invalid"): MoteError {
  return new MoteError(code, say(key, slots));
}
