/** When jobs are due, on a board whose wall clock may be wrong, and may be set at any moment. */
import { randomUUID } from "node:crypto";
import type { Clock } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import { DAY_MS, localTime } from "../../kernel/zone.js";
import type { When } from "../../understand/later/forms.js";
import { nextRun, type Place, repeats, shortestGapS } from "../time/when.js";
import type { Due, Job } from "./job.js";

/** A clock that shows an earlier year was never set. */
const PLAUSIBLE_MS = Date.UTC(2020, 0);
/** Less than this is jitter, and not a clock that was set or a run that is late. */
export const SLACK_MS = 2000;
/** By now a clock that is going to be set after a start has been. */
export const SETTLE_MS = 3_600_000;
/** A run this far in the future was made by a clock that was wrong then. */
const DISBELIEF_MS = 2 * DAY_MS;
const EVERY_HOUR = /^(\S+ \*( \S+){3}|\S+ \S+ \*( \S+){3,4}|@hourly)$/;

export const lengthOf = (when: When): number | undefined =>
  "in_s" in when ? when.in_s * 1000 : "every_s" in when ? when.every_s * 1000 : undefined;

export const onceAt = (wallMs: number): When => ({ at: new Date(wallMs).toISOString() });

export class Timing {
  readonly #boot: string;
  readonly #place: string;
  readonly #start: { wallMs: number; uptimeMs: number };

  constructor(
    private readonly clock: Clock,
    private readonly config: Place,
  ) {
    this.#boot = clock.bootId?.() ?? randomUUID();
    const machine = [0, 6].map((month) => new Date(2030, month).getTimezoneOffset()).join();
    this.#place = `${config.TIME_ZONE || machine} ${config.LOCATION}`.trim();
    this.#start = { wallMs: clock.now(), uptimeMs: clock.uptimeMs() };
  }

  get isClockSet(): boolean {
    return this.clock.now() >= PLAUSIBLE_MS;
  }

  get runningMs(): number {
    return this.clock.uptimeMs() - this.#start.uptimeMs;
  }

  after(delayMs: number): Due {
    const [setMs, uptimeMs] = [this.clock.now(), this.clock.uptimeMs() + delayMs];
    return { wallMs: setMs + delayMs, setMs, boot: this.#boot, uptimeMs };
  }

  at(wallMs: number): Due {
    return { wallMs, setMs: this.clock.now(), boot: this.#boot, place: this.#place };
  }

  /** The first run from now, and after the one for `lastMs`. */
  next(when: When, lastMs = Number.NEGATIVE_INFINITY): Due | undefined {
    const lengthMs = lengthOf(when);
    if (lengthMs !== undefined) return this.after(lengthMs);
    const wallMs = nextRun(when, Math.max(this.clock.now(), lastMs), this.config);
    return wallMs === undefined ? undefined : this.at(wallMs);
  }

  /** Negative once it is due. */
  leftMs({ wallMs, setMs, boot, uptimeMs }: Due): number {
    if (uptimeMs !== undefined && boot === this.#boot) return uptimeMs - this.clock.uptimeMs();
    const byWallMs = wallMs - this.clock.now();
    if (uptimeMs === undefined) return byWallMs;
    // However far behind this boot's clock is, no more can be left than there was.
    return Math.min(byWallMs, wallMs - Math.max(setMs, this.#start.wallMs) - this.runningMs);
  }

  wallMs(due: Due): number {
    return due.uptimeMs === undefined ? due.wallMs : this.clock.now() + this.leftMs(due);
  }

  /** Of a run that has begun. If the board has since booted with its clock behind, nobody can say. */
  lateMs(due: Due): number {
    const isUnknown = due.boot !== this.#boot && this.clock.now() < due.setMs - SLACK_MS;
    return isUnknown ? Number.POSITIVE_INFINITY : Math.max(0, -this.leftMs(due));
  }

  /** Of a job that is due: how late the last of its runs is. Those before it are missed. */
  overdueMs({ when }: Job, due: Due): number {
    const overMs = -this.leftMs(due);
    if ("every_s" in when) return overMs % (when.every_s * 1000);
    if (!repeats(when) || overMs < SLACK_MS) return overMs;
    try {
      const nowMs = this.clock.now();
      // Halving finds it in some thirty steps, where a walk through a year of minutes would take half a million.
      let [low, high] = [due.wallMs, nowMs];
      while (high - low > 1000) {
        const middle = Math.floor((low + high) / 2);
        const run = nextRun(when, middle, this.config) ?? Number.POSITIVE_INFINITY;
        [low, high] = run <= nowMs ? [run, high] : [low, middle];
      }
      return nowMs - low;
    } catch {
      return overMs;
    }
  }

  /** What a job becomes once a run that is `lateMs` late has begun. */
  following({ when, lastMs }: Job, lateMs: number): Partial<Job> {
    if ("every_s" in when) return { due: this.after(when.every_s * 1000 - lateMs) };
    if (!repeats(when)) return { due: undefined };
    return this.#plan(when, Math.max(lastMs ?? 0, this.clock.now() - lateMs));
  }

  /** What has to change in a job because the clock, the zone or the location has. */
  realigned(job: Job): Partial<Job> | undefined {
    const { when, due, lastMs, problem, pausedLeftMs } = job;
    if (pausedLeftMs !== undefined) return undefined;
    if (!due) return problem === undefined ? undefined : planned(this.#plan(when, lastMs));
    if (due.uptimeMs === undefined) return this.isClockSet ? this.#replanned(job, due) : undefined;
    // The wall time is all that the next boot will have.
    const isOff = due.boot === this.#boot && Math.abs(this.clock.now() + this.leftMs(due) - due.wallMs) > SLACK_MS;
    return isOff ? { due: this.after(this.leftMs(due)) } : undefined;
  }

  #replanned({ when, lastMs }: Job, due: Due): Partial<Job> | undefined {
    const nowMs = this.clock.now();
    if (due.wallMs < PLAUSIBLE_MS) return planned(this.#plan("at" in when ? this.#sameTime(due) : when));
    if (due.place !== this.#place) {
      if ("at" in when) return planned(this.#plan(when, undefined, 0));
      return planned(this.#plan(when, lastMs, Math.max(Math.min(nowMs, due.wallMs - 1), lastMs ?? 0)));
    }
    // A boot that is merely behind will be put right, and the runs that it would plan have been.
    const isSetBack = nowMs < due.setMs - SLACK_MS && (due.boot === this.#boot || this.runningMs >= SETTLE_MS);
    if (!isSetBack || !repeats(when)) return undefined;
    const plan = this.#plan(when, this.#believed(when, lastMs));
    return plan.due && plan.due.wallMs < due.wallMs ? plan : undefined;
  }

  /** A pattern of every hour is an interval, and does not fall silent while the clock catches up. */
  #believed(when: When, lastMs = 0): number | undefined {
    const aheadMs = lastMs - this.clock.now();
    const isInterval = "cron" in when && EVERY_HOUR.test(when.cron);
    if (isInterval && aheadMs > shortestGapS(when, this.config, lastMs) * 1000) return undefined;
    return aheadMs > DISBELIEF_MS && this.runningMs >= SETTLE_MS ? undefined : lastMs;
  }

  /** "At seven", said in 1970, means the next time that it is seven. */
  #sameTime({ wallMs }: Due): When {
    try {
      const { hour, minute } = localTime(wallMs, this.config.TIME_ZONE);
      return onceAt(nextRun({ cron: `${minute} ${hour} * * *` }, this.clock.now(), this.config) ?? wallMs);
    } catch {
      return onceAt(wallMs);
    }
  }

  #plan(when: When, lastMs?: number, afterMs = Math.max(this.clock.now(), lastMs ?? 0)): Partial<Job> {
    try {
      const wallMs = nextRun(when, afterMs, this.config);
      return { when, lastMs, problem: undefined, due: wallMs === undefined ? undefined : this.at(wallMs) };
    } catch (error) {
      return { lastMs, problem: messageOf(error), due: undefined };
    }
  }
}

const planned = (change: Partial<Job>): Partial<Job> | undefined => (change.due ? change : undefined);
