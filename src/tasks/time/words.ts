/** All that is said of times and jobs. A file in languages/jobs/ gives any of these forms in another language. */

import * as z from "zod/mini";
import { fill, type Slots } from "../../home/phrasebook.js";
import { DAYS, MONTHS } from "../../kernel/clock.js";
import { type ErrorCode, MoteError } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { packagePath } from "../../kernel/paths.js";
import { readIfPresent } from "../../kernel/storage/durable.js";
import { decodeText } from "../../kernel/text.js";

export type { Slots };

export const ENGLISH = {
  and: "{most} and {last}",
  spanJoin: "{most} and {last}",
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
  fortnightly: "every other {days} {at}",
  fromTo: "{every} from {from} to {to}",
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
  sunPast: "There is no {sun} still to come on {date}. Give a later day.",
  tooOften: "That is too often. Leave a second or more between runs.",
  badLength: "Nothing was scheduled: a length of time must be more than zero and at most a year.",
  tooFar: "That is too far off for a countdown. Give a date instead.",
  unreadWhen:
    'I cannot read "{text}" as a time. Say it like "in 10 minutes", "tomorrow at 7 am" or "every weekday at 6:30".',
  unreadStep:
    'I cannot make a command of "{text}". Name a device that mote devices lists, start it with "remind me to", or give it as "ask" to have it understood when it runs.',
  tooManySteps: "A job can have {count} steps at most.",
  noWhen: 'Nothing was scheduled: say when, or give "for_s".',
  nothingToEnd: 'Nothing was scheduled: "for_s" needs a command to reverse.',
  noRest: "Nothing was scheduled: it would start again before it had ended. Make it shorter, or less frequent.",
  irreversible:
    "Nothing was done: I could not take it back afterwards if I were to {summary}. Give each of the two commands a time.",
  nested: "Nothing was scheduled: schedule the risky step itself, so that it can be approved as it stands.",
  full: "I already keep {count} timers, reminders and schedules (SCHEDULE_MAX). Cancel one first.",
  noChange: "Nothing was changed: give a new time or name, or pause or resume it.",
  tooShort: "Nothing was changed: only {span} to go.",
  skipNext: "Nothing was changed: of something that repeats I can skip only the next run, which is {next}.",
  resumeFirst: "Nothing was changed: it is paused, so resume it first.",
  endsStay: "Nothing was changed: that switches a device back, once. It can be moved or cancelled.",
  cronLacks: 'A job of the type "{type}" needs {field}.',
  noSuchId: "There is no job {id}. cron_list gives the ids.",

  betweenSentences: " ",
  timer: "the timer for {span}",
  namedTimer: "the {name} timer",
  alarm: "the alarm",
  namedAlarm: "the {name} alarm",
  reminderOf: 'the reminder "{text}"',
  plan: "the plan to {what}",
  namedPlan: 'the plan "{name}" to {what}',
  counted: "{count} timers, reminders and schedules",
  toSay: 'tell you "{say}"',
  toAsk: 'see to "{ask}"',
  toRing: "ring {label}",
  toDoWhen: "{what} {when}",
  toCancel: "cancel {label}",
  toSkip: "skip {label} once",
  toChange: "change {label}: {changes}",
  toPause: "pause it",
  toResume: "resume it",
  toRename: 'call it "{name}"',
  toAllowLate: "let it run up to {span} late",
  later: "{span} later",
  earlier: "{span} earlier",
  forSpan: "{what} for {span}",
  andThen: "{first}, and then {second}",
  next: "{when}, next {next}",
  thatIs: "{when}, {next}",

  timerSet: "Timer set for {span}.",
  namedTimerSet: "{name} timer set for {span}.",
  alarmSet: "{label} will ring {when}.",
  reminderSet: "I will remind you {when}: {text}.",
  scheduled: "I will {what} {when}.",
  already: "That is already scheduled.",
  renamed: 'It is now called "{name}".',
  cancelled: "Cancelled {label}.",
  staysAsItIs: "I will not {what}, so it stays as it is.",
  skippedOnce: "Skipped once.",
  wearsDisk: "Each run is written to the disk, so at this rate it will wear out an SD card if it is left on.",
  mayBeLate: "It may run up to {span} late.",
  willBeQuiet: "I will report the first run, and after that only when something changes.",
  clockUnset: "My clock has not been set, so times of day are wrong until it is.",
  notTicking: "It fires only while mote run or a chat is running.",
  toThisChat: "Its results come to this chat.",

  timeLeft: "{label} has {span} left.",
  due: "{label}: {when}.",
  dueIn: "{label}: {when}, in {span}.",
  overdue: "{label} was due {span} ago.",
  paused: "{label} is paused.",
  pausedWith: "{label} is paused with {span} left.",
  waiting: "{label} is waiting for the device to be back.",
  stalled: "{label} cannot run again for now. {problem}",
  withId: "{line} Its id is {id}.",
  more: "And {count} more.",
  nothing: "Nothing is scheduled.",
  no_timer: "There is no timer.",
  no_reminder: "There is no reminder.",
  no_action: "No action is scheduled.",
  noneThatDay: "There is none on that day.",
  noneNamed: 'There is no timer, reminder or schedule like "{name}".',
  which: "There are several, so nothing was changed. {choices} Say it again with the name or the time.",

  timerDone: "{label} is done.",
  alarmRings: "{label} is ringing.",
  reminder: "Reminder: {text}",
  asScheduled: "As scheduled:",
  asNamed: "{name}:",
  timeIsUp: "Time is up:",
  wasDue: "It was due {span} ago.",
  skipped: "Skipped: {what}. Its time was missed, and it may run no more than {span} late.",
  missed: "{label} missed its earlier runs in the last {span}. They are skipped.",
  cutOff: "Mote stopped while it was about to {what}. The outcome is unknown, and I will not repeat it.",
  unmarked: "I did not {what}, because I could not note it down first. {problem}",
  couldNot: "I could not {what}. {problem}",
  absent: "I cannot {what} now, because the device cannot be reached. I will if it is back within {span}.",
  causeJob: 'the schedule "{what}"',
  causeRequest: "the request to {what}",
  causeEnd: 'the end of "{what}"',
  damagedRestored:
    "The file of timers and schedules, jobs.json, was damaged. It is kept aside, and I have loaded the last good copy.",
  damagedLost:
    "The file of timers and schedules, jobs.json, was damaged and so was its copy. It is kept aside in the data folder. Set them again.",
};
export type Key = keyof typeof ENGLISH;

const formsSchema = z.record(z.string(), z.string());
const translations = new Map<string, Record<string, string>>();

export function say(key: Key, slots?: Slots, language = "en"): string {
  if (!translations.has(language)) {
    const bytes = /^[\w-]+$/.test(language) && readIfPresent(packagePath("languages", "jobs", `${language}.json`));
    translations.set(language, (bytes && formsSchema.safeParse(parseJson(decodeText(bytes))).data) || {});
  }
  return fill(translations.get(language)?.[key] ?? ENGLISH[key], slots);
}

export function refusal(key: Key, slots?: Slots, code: ErrorCode = "invalid"): MoteError {
  return new MoteError(code, say(key, slots));
}
