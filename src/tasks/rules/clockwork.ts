import type { Cancel } from "../../kernel/clock.js";
import { DAY_MS } from "../../kernel/zone.js";
import type { When } from "../../understand/later/forms.js";
import { isSafe } from "../jobs/job.js";
import type { TaskParts } from "../parts.js";
import { alarm, wait } from "../time/alarm.js";
import { Telling } from "../time/telling.js";
import { nextRun, repeats } from "../time/when.js";
import type { Marks } from "./marks.js";
import { Phrasing, sentence } from "./phrasing.js";
import { causeOf, type Rule } from "./rule.js";
import type { Occurrence } from "./runner.js";

/** A mark this far ahead was made by a clock that was wrong, and must not silence the rule until then. */
const AHEAD_MS_MAX = 30 * DAY_MS;

/** When a time trigger is next due, which may be in the past. */
export function dueMsOf(rule: Rule, when: When, marks: Marks, { config, clock }: TaskParts): number | undefined {
  const { throughMs } = marks.of(rule);
  if (!repeats(when)) return throughMs === undefined ? nextRun(when, rule.sinceMs, config) : undefined;
  const afterMs = throughMs ?? rule.sinceMs;
  const aheadMaxMs = "every_s" in when ? 0 : AHEAD_MS_MAX;
  return nextRun(when, afterMs - clock.now() > aheadMaxMs ? clock.now() : afterMs, config);
}

/** Fires a rule at each of its times, once. One that is long past is made up for as a job would be: only to switch off and to tell. */
export function keepTime(
  rule: Rule,
  when: When,
  marks: Marks,
  parts: TaskParts,
  fire: (at: Occurrence) => void,
  onSpent: () => void,
): Cancel {
  const { clock, config, tell } = parts;
  let cancel: Cancel | undefined;
  /** A run counts as skipped only once that is told, so that a kill cannot hush it up. */
  let told = Promise.resolve();

  const ring = (dueMs: number, lateMs: number): void => {
    const nowMs = clock.now();
    const graceMs = config.SCHEDULE_LATE_S * 1000;
    const telling = new Telling(config.TIME_ZONE, nowMs);
    const isTimely =
      lateMs <= graceMs || (repeats(when) && (nextRun(when, nowMs - graceMs, config) ?? Infinity) <= nowMs);
    const source = (): string => new Phrasing(rule, parts).trigger();
    const news = (): string =>
      `it is ${isTimely ? `${telling.time(nowMs)}, time` : "past the time"} for ${causeOf(rule)}`;
    const mark = { throughMs: nowMs };
    const occurrence = { source, news, mark: () => mark };
    const safe = rule.steps.filter(isSafe);
    const due = `${causeOf(rule)} was due ${telling.moment(dueMs)}`;
    marks.note(rule, mark);
    if (!isTimely && safe.length > 0) {
      const which = safe.length < rule.steps.length ? "only its steps that do no harm late" : "it";
      fire({ ...occurrence, steps: [{ say: sentence(`${due}, so I am running ${which} now`) }, ...safe] });
    } else {
      if (lateMs > graceMs) told = tell(rule.author, `I skipped a run: ${due}, which is too long ago.`);
      if (isTimely) fire(occurrence);
    }
    if (lateMs > graceMs) void told.then(() => marks.write(rule, mark));
    plan();
  };

  const plan = (): void => {
    const dueMs = dueMsOf(rule, when, marks, parts);
    if (dueMs === undefined && !repeats(when)) void told.then(onSpent);
    if (dueMs === undefined) return;
    const leftMs = dueMs - clock.now();
    // A span of time lasts as long however the wall clock is set.
    const isSpan = "every_s" in when || ("in_s" in when && leftMs > 0);
    if (isSpan) cancel = wait(clock, Math.max(0, leftMs), () => ring(dueMs, 0));
    else cancel = alarm(clock, dueMs, (lateMs) => ring(dueMs, lateMs), plan);
  };

  plan();
  return () => cancel?.();
}
