import { messageOf } from "../../kernel/errors.js";
import type { Outcome } from "../../kernel/frames.js";
import { clip } from "../../kernel/text.js";
import { type KeptStep, keepSteps, needApproval, type StepResult, takeStep } from "../steps.js";
import { Account } from "./account.js";
import type { Desk } from "./desk.js";
import type { Report } from "./job.js";
import { devicesOf, isCommand, isSafe, type Job, lateLimitS, presentIn } from "./job.js";
import { narrowed, reversalOf } from "./reversal.js";
import { SLACK_MS } from "./timing.js";

/** How long an "off" waits for its device. Much later, someone may have switched it on by hand. */
const WAIT_MS = 3_600_000;
const END_WAIT_MS = 24 * WAIT_MS;

type Begun = NonNullable<Job["run"]>;

const hasFailed = ({ outcome }: StepResult): boolean => outcome === "refused" || outcome === "failed";

/** One run of one job. Each step is marked on the disk before it is taken, so none is ever taken twice. */
export class Run {
  readonly report: Report = { lines: [], endings: [] };
  readonly #account: Account;

  constructor(
    private readonly job: Job,
    private readonly desk: Desk,
    private readonly signal: AbortSignal,
    /** Someone is waiting for the reply. */
    private readonly isAsked = false,
  ) {
    this.#account = new Account(desk, job.author.language);
  }

  /** The run stays on the disk until `tell` is done, so a kill can repeat its notice but cannot lose it. */
  async perform(tell?: (report: Report) => Promise<void>): Promise<Report> {
    const run = this.job.run ?? this.#begin();
    const left = await this.#takeSteps(run);
    const report = left ? this.#leave(left) : this.report;
    await tell?.(report);
    if (!left) this.#end();
    return report;
  }

  /** Gives what is left for the next start, if Mote is stopping. */
  async #takeSteps(run: Begun): Promise<Begun | undefined> {
    const { job, desk } = this;
    const lateMs = desk.timing.lateMs(run.due);
    for (const [n, step] of job.steps.entries()) {
      // Whatever there was to say is said at the end, which a run that was cut off never reached.
      if (n < run.step && !("say" in step)) continue;
      if (!desk.store.get(job.id)) break;
      const limitS = lateLimitS(job, step, desk.parts.config.SCHEDULE_LATE_S);
      if (n === run.step && run.isUnderWay) this.#note("unknown", this.#account.say("cutOff", step));
      else if (lateMs > limitS * 1000 + SLACK_MS) this.#note("refused", this.#account.skipped(step, limitS));
      else if ("say" in step)
        this.report.lines.push({ step, outcome: "done", text: this.#account.reminder(job, step) });
      else if (!(await this.#take(step, n, { ...run, step: n, isUnderWay: true }))) return { ...run, step: n };
    }
    if (job.steps.length === 0) this.#ring(lateMs);
    const remark = this.#account.lateness(lateMs, this.report);
    if (remark) this.#note("done", remark);
    return undefined;
  }

  #begin(): Begun {
    const { job } = this;
    const { store, timing } = this.desk;
    const { due = timing.after(0) } = job;
    const lateMs = job.isWaiting ? 0 : timing.overdueMs(job, due);
    const missedMs = -timing.leftMs(due);
    if (!job.isWaiting && missedMs > lateMs + SLACK_MS) this.#note("refused", this.#account.missed(job, missedMs));
    const change = timing.following(job, lateMs);
    if (change.problem) this.#note("failed", this.#account.stalled(job, change.problem));
    const run = { due: timing.after(-lateMs), step: 0, isUnderWay: false };
    store.patch(job.id, { ...change, run });
    return run;
  }

  #ring(lateMs: number): void {
    const { late_s = Number.POSITIVE_INFINITY } = this.job;
    if (lateMs > late_s * 1000 + SLACK_MS) this.#note("refused", this.#account.skipped(this.job, late_s));
    else this.report.lines.push({ step: { say: "" }, outcome: "done", text: this.#account.ring(this.job) });
  }

  /** False if Mote is stopping, and the step is left for the next start. */
  async #take(whole: KeptStep, n: number, run: Job["run"]): Promise<boolean> {
    const { job, signal, isAsked } = this;
    const { store, parts } = this.desk;
    if (signal.aborted && !isAsked) return false;
    const step = this.#withoutAbsent(whole);
    if (!step) return true;
    const endings = job.for_s ? this.#endingsOf(step, n, job.for_s) : [];
    for (const ending of endings) store.put(ending);
    store.patch(job.id, { run });
    const problem = store.flush();
    const mustBeMarked = endings.length > 0 || !(isSafe(step) || job.ends);
    const result: StepResult =
      problem && mustBeMarked
        ? { step, outcome: "refused", text: this.#account.say("unmarked", step, { problem }) }
        : await takeStep(
            step,
            { author: job.author, cause: clip(this.#account.cause(job, isAsked), 120), signal, isEnding: !!job.ends },
            parts,
          );
    this.#settle(result, endings);
    if (signal.aborted && !isAsked && result.outcome === "refused") return false;
    const text = result.outcome === "refused" && !isAsked && !problem ? this.#account.refused(result) : result.text;
    this.report.lines.push({ ...result, text });
    return true;
  }

  /** An "off" is not spent on a device that is away, as after a power cut that the router takes longer to get over. */
  #withoutAbsent(step: KeptStep): KeptStep | undefined {
    const { job } = this;
    const { store, timing, parts } = this.desk;
    const isThere = presentIn(parts.home);
    const mayWait = lateLimitS(job, step, 0) > 0 && job.late_s === undefined && !this.isAsked;
    const hasGivenUp = job.isWaiting && job.due && timing.leftMs(job.due) <= 0;
    if (!isCommand(step) || !mayWait || hasGivenUp || step.devices.every(isThere)) return step;
    const steps = narrowed([step], (id) => !isThere(id), parts.home, job.author.language);
    const waitMs = job.ends ? END_WAIT_MS : WAIT_MS;
    const { author, ends } = job;
    const when = { in_s: waitMs / 1000 };
    this.#release(devicesOf(steps), (other) => other.isWaiting === true);
    store.put({ id: store.newId(), author, ends, when, steps, isWaiting: true, due: timing.after(waitMs) });
    for (const absent of steps) this.#note("failed", this.#account.absent(absent, waitMs));
    return narrowed([step], isThere, parts.home, author.language)[0];
  }

  #endingsOf(step: KeptStep, n: number, forS: number): Job[] {
    const { author, back, name } = this.job;
    const { store, timing, parts } = this.desk;
    let steps = back?.[n] ?? [];
    try {
      // What the device goes back to depends on what it is now, but only what was approved may be risky.
      const fresh = keepSteps(reversalOf(step, parts.home, store.all), author, parts);
      if (!needApproval(fresh)) steps = fresh;
    } catch (error) {
      parts.log.debug(`jobs: ${messageOf(error)}`);
    }
    const ends = this.#account.what({ steps: [step], for_s: forS });
    const isQuiet = this.#account.isFrequent(this.job) || undefined;
    const when = { in_s: forS };
    return [{ id: store.newId(), name, author, ends, when, steps, isQuiet, due: timing.after(forS * 1000) }];
  }

  /** Only now is it known whether the new ending or the one before it is the one to keep. */
  #settle(result: StepResult, endings: readonly Job[]): void {
    const { store, parts } = this.desk;
    const all = devicesOf([result.step]);
    const isThere = presentIn(parts.home);
    // A command to several has failed if one of them did, and the rest have still to be reversed.
    const moved = !hasFailed(result) ? all : result.outcome === "failed" && all.length > 1 ? all.filter(isThere) : [];
    const isNew = ({ id }: Job): boolean => endings.some((ending) => ending.id === id);
    if (hasFailed(result) && moved.length === 0) for (const { id } of endings) store.drop(id);
    else if (isCommand(result.step)) {
      const isOlder = (other: Job): boolean => endings.length > 0 && other.ends !== undefined && !isNew(other);
      this.#release(moved, (other) => other.isWaiting === true || isOlder(other));
      this.#release(
        all.filter((id) => !moved.includes(id)),
        isNew,
      );
    }
    this.report.endings = [...this.report.endings, ...endings].flatMap(({ id }) => store.get(id) ?? []);
  }

  /** Takes these devices out of other jobs. */
  #release(ids: readonly string[], isMeant: (job: Job) => boolean): void {
    const { store, parts } = this.desk;
    for (const other of store.all.filter((each) => each.id !== this.job.id && isMeant(each))) {
      if (!devicesOf(other.steps).some((id) => ids.includes(id))) continue;
      const steps = narrowed(other.steps, (id) => !ids.includes(id), parts.home, other.author.language);
      if (steps.length > 0) store.put({ ...other, steps });
      else store.drop(other.id);
    }
  }

  #leave(run: Begun): Report {
    this.desk.store.patch(this.job.id, { run: { ...run, isUnderWay: false } });
    this.desk.store.flush();
    return { ...this.report, lines: this.report.lines.filter(({ step }) => !step || !("say" in step)) };
  }

  #end(): void {
    const { store } = this.desk;
    const { due, problem, pausedLeftMs } = store.get(this.job.id) ?? {};
    if (due || problem || pausedLeftMs !== undefined) store.patch(this.job.id, { run: undefined });
    else store.drop(this.job.id);
    store.flush();
  }

  #note(outcome: Outcome, text: string): void {
    this.report.lines.push({ outcome, text });
  }
}
