/** Which jobs a person's words mean. */
import { fold } from "../../home/names.js";
import { MoteError } from "../../kernel/errors.js";
import { clip, distance } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import { readDuration, readWhen } from "../../understand/later/when.js";
import { nextRun, repeats, spanOf } from "../time/when.js";
import { Account } from "./account.js";
import type { Desk } from "./desk.js";
import { devicesOf, isVisible, type Job, type JobKind, kindOf } from "./job.js";
import { lengthOf } from "./timing.js";

interface Wanted {
  name?: string;
  kind?: JobKind;
  /** A date on which it runs, or "next" for any. */
  day?: string;
  all?: boolean;
}

type Test = (job: Job) => boolean;

const CHOICES_MAX = 6;
const NOUNS = ["timer", "alarm", "reminder"];
const FILLER =
  /^(the|my|a|an|our|that|this|to|for|about|of|at|in|and|called|named|one|(job|schedule|plan|timer|alarm|reminder)s?|scheduled)$/;

const wordsOf = (text: string): string[] =>
  (fold(text).match(/[\p{L}]+|\d+/gu) ?? []).map((word) => word.replace(/^0+(?=\d)/, ""));

/** The soonest first. One that has had its last run is not among them, even while that run lasts. */
export function pending({ store, timing }: Desk, caller?: Caller): Job[] {
  const leftMs = ({ due, pausedLeftMs }: Job): number =>
    due && pausedLeftMs === undefined ? timing.leftMs(due) : Number.MAX_SAFE_INTEGER;
  return store.all
    .filter((job) => (job.due || job.problem || job.pausedLeftMs !== undefined) && (!caller || isVisible(job, caller)))
    .sort((a, b) => leftMs(a) - leftMs(b));
}

function isAlike(said: string, word: string): boolean {
  if (said === word || (said > "\u2e80" && word.includes(said))) return true;
  if (/\d/.test(said) || Math.min(said.length, word.length) < 3) return false;
  const [shorter = "", longer = ""] = [said, word].sort((a, b) => a.length - b.length);
  return (
    /^(e?s|.?ing)$/.test(longer.startsWith(shorter) ? longer.slice(shorter.length) : "") ||
    (shorter.length > 4 && distance(said, word) < 2)
  );
}

/** Tests, the strictest first. */
function readings(name: string, desk: Desk): Record<"byName" | "byTime", Test[]> {
  const { home, config, clock } = desk.parts;
  const account = new Account(desk);
  const said = wordsOf(name).filter((word) => !FILLER.test(word));
  const rest = name.replace(/\b(the|my|for|at|timers?|alarms?|reminders?)\b/gi, " ").trim();
  const covers = (text: string): boolean => said.every((each) => wordsOf(text).some((word) => isAlike(each, word)));
  const devices = (job: Job): unknown[] =>
    devicesOf(job.steps)
      .map((id) => home.get(id))
      .flatMap((device) => [device?.name, device?.area, device?.aliases]);
  const content = (job: Job): string => [job.name, account.what(job), job.ends, ...devices(job)].join(" ");
  const timeOfDay = (): string | undefined => {
    // A day alone would be given an hour that nobody said.
    if (/day\b/i.test(rest)) return undefined;
    const read = readWhen(`at ${rest}`, { nowMs: clock.now(), zone: config.TIME_ZONE });
    const atMs = read && "when" in read ? nextRun(read.when, clock.now(), config) : undefined;
    return atMs === undefined ? undefined : account.telling.time(atMs);
  };
  const byName: Test[] = [
    (job) => job.name !== undefined && job.name.toLowerCase() === name.toLowerCase(),
    (job) =>
      said.length > 0 &&
      wordsOf(job.name ?? "")
        .filter((word) => !FILLER.test(word))
        .join() === said.join(),
    (job) => wordsOf(name).length > 0 && covers(content(job)),
  ];
  const byTime: Test[] = [
    (job) => lengthOf(job.when) === (readDuration(rest.replace(/(\w)-(?=(sec|min|hour))/, "$1 ")) ?? 0) * 1000,
    (job) => said.length > 0 && covers(`${content(job)} ${account.label(job)} ${account.when(job)}`),
    (job) =>
      job.due !== undefined && job.due.uptimeMs === undefined && account.telling.time(job.due.wallMs) === timeOfDay(),
  ];
  return { byName, byTime };
}

/** Where to look, the likeliest first. The last may hold other kinds than the one that was named. */
function poolsFor({ name, kind, all }: Wanted, jobs: Job[]): { pool: Job[]; isOther?: boolean }[] {
  const said = wordsOf(name ?? "").map((word) => word.replace(/s$/, ""));
  const noun = said.find((word) => NOUNS.includes(word)) ?? kind;
  const ofKind = jobs.filter((job) => !noun || kindOf(job) === (noun === "alarm" ? "timer" : noun));
  // An alarm is a timer for a time of day, and nobody who clears their timers means to oversleep.
  const likeliest = ofKind.filter(
    (job) => kindOf(job) !== "timer" || !noun || !lengthOf(job.when) === (noun === "alarm"),
  );
  if (all) return [{ pool: likeliest }];
  // "The timer" is also what people call the countdown of a sprinkler.
  const countdowns = jobs.filter((job) => noun === "timer" && "in_s" in job.when && kindOf(job) === "action");
  const rest = said.every((word) => FILLER.test(word)) ? countdowns : jobs;
  return [{ pool: likeliest }, { pool: ofKind }, { pool: rest, isOther: true }];
}

function runsOn({ when, due, pausedLeftMs }: Job, day: string, { timing, parts }: Desk): boolean {
  if (!due || pausedLeftMs !== undefined) return false;
  const [fromMs, toMs] = spanOf(day, parts.config);
  const nextMs = timing.wallMs(due);
  if (nextMs >= fromMs || !repeats(when)) return nextMs >= fromMs && nextMs < toMs;
  const lengthMs = lengthOf(when);
  if (lengthMs) return nextMs + Math.ceil((fromMs - nextMs) / lengthMs) * lengthMs < toMs;
  return (nextRun(when, fromMs - 1, parts.config) ?? toMs) < toMs;
}

export function matching(wanted: Wanted, caller: Caller, desk: Desk): Job[] {
  const { name, day = "next" } = wanted;
  const jobs = pending(desk, caller).filter((job) => day === "next" || runsOn(job, day, desk));
  const byId = jobs.filter(({ id }) => id === name?.toLowerCase());
  if (byId.length > 0) return byId;
  const { byName, byTime } = name === undefined ? { byName: [() => true], byTime: [] } : readings(name, desk);
  for (const { pool, isOther } of poolsFor(wanted, jobs)) {
    // "The dentist alarm" may be a reminder, but "the nine o'clock alarm" is not whatever else happens at nine.
    for (const test of isOther ? byName : [...byName, ...byTime]) {
      const found = pool.filter(test);
      if (found.length > 0) return found;
    }
  }
  return [];
}

/** Sentences for jobs, with ids where words would not tell them apart. */
export function listed(jobs: readonly Job[], account: Account, countMax: number): string {
  const keys = jobs.slice(0, countMax).map((job) => account.label(job) + JSON.stringify(job.when));
  const lines = jobs.slice(0, countMax).map((job, n) => {
    const isTwin = keys.filter((key) => key === keys[n]).length > 1;
    return isTwin ? account.sentence("withId", { line: account.status(job), id: job.id }) : account.status(job);
  });
  if (jobs.length > countMax) lines.push(account.sentence("more", { count: jobs.length - countMax }));
  return lines.join(lines.length > 3 ? "\n" : " ");
}

export function noneOf({ name, kind, day = "next" }: Wanted, caller: Caller, desk: Desk): string {
  const account = new Account(desk, caller.language);
  if (day !== "next") return account.sentence("noneThatDay");
  const none =
    name === undefined
      ? account.sentence(kind ? `no_${kind}` : "nothing")
      : account.sentence("noneNamed", { name: clip(name, 64) });
  return `${none} ${listed(name === undefined ? [] : pending(desk, caller), account, CHOICES_MAX)}`.trim();
}

/** One, or with `all` at least one. It throws rather than guess. */
export function chosen(wanted: Wanted, caller: Caller, desk: Desk): Job[] {
  const found = matching(wanted, caller, desk);
  if (found.length === 0) throw new MoteError("not_found", noneOf(wanted, caller, desk));
  if (found.length === 1 || wanted.all) return found;
  const account = new Account(desk, caller.language);
  throw new MoteError("invalid", account.sentence("which", { choices: listed(found, account, CHOICES_MAX) }));
}
