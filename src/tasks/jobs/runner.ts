import { setMaxListeners } from "node:events";
import { type Cancel, sleep, within } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import { CATCH_UP_MS } from "../catch-up.js";
import { alarm } from "../time/alarm.js";
import { Account } from "./account.js";
import type { Desk } from "./desk.js";
import type { Report } from "./job.js";
import { devicesOf, isCommand, type Job, presentIn } from "./job.js";
import { Run } from "./run.js";
import { SETTLE_MS, SLACK_MS } from "./timing.js";

/** After a start, the sources of devices get this long to announce them. */
const DISCOVERY_MS = 20_000;
const POLL_MS = 500;
/** How long a late job waits for the one before it, if they share no device. */
const TURN_MS = 3000;

/** Starts each job when it is due. Jobs run side by side, except that those of one device keep their order. */
export class Runner {
  readonly #running = new Map<string, { devices: string[]; done: Promise<unknown> }>();
  /** What each frequent job last came to. */
  readonly #told = new Map<string, string>();
  readonly #stop = new AbortController();
  #isTicking = false;
  #cancel: Cancel | undefined;

  constructor(private readonly desk: Desk) {
    setMaxListeners(0, this.#stop.signal);
  }

  start(): void {
    this.#isTicking = true;
    this.look();
  }

  async stop(): Promise<void> {
    this.#isTicking = false;
    this.#cancel?.();
    this.#stop.abort();
    await Promise.allSettled([...this.#running.values()].map(({ done }) => done));
    this.desk.store.flush();
  }

  /** Call it after any change to the jobs. */
  look(): void {
    if (!this.#isTicking) return;
    const { store, timing, parts } = this.desk;
    const idle = (): Job[] => store.all.filter(({ id }) => !this.#running.has(id));
    for (const job of idle()) {
      const change = timing.realigned(job);
      if (change) store.patch(job.id, change);
    }
    const isBehind = store.flush() !== undefined;
    for (const id of this.#told.keys()) if (!store.get(id)) this.#told.delete(id);
    this.#startAll(idle().filter((job) => this.#waitMs(job) <= 0));
    const waits = idle().map((job) => Math.min(this.#waitMs(job), job.isWaiting ? POLL_MS : SETTLE_MS));
    const waitMs = Math.min(isBehind ? CATCH_UP_MS : SETTLE_MS, ...waits);
    const look = (): void => this.look();
    this.#cancel?.();
    this.#cancel =
      store.all.length > 0 || isBehind
        ? alarm(parts.clock, parts.clock.now() + Math.ceil(waitMs), look, look)
        : undefined;
  }

  /** Runs a job for someone who is waiting, and who gets the report in place of a notice. */
  runNow(job: Job, signal: AbortSignal): Promise<Report> {
    return this.#inTurn(job, () => {
      this.desk.store.put(job);
      return new Run(job, this.desk, signal, true).perform();
    });
  }

  /** In the order in which they should have run. What was begun, or has been waiting, is older than the rest. */
  #startAll(jobs: readonly Job[]): void {
    const { timing, parts } = this.desk;
    const queue = jobs.map((job) => {
      const lateMs = job.run || job.isWaiting || !job.due ? Number.MAX_SAFE_INTEGER : timing.overdueMs(job, job.due);
      return { job, lateMs, tenths: Math.round((parts.clock.now() - lateMs) / 100) };
    });
    let before: Promise<unknown> | undefined;
    for (const { job, lateMs } of queue.sort((a, b) => a.tenths - b.tenths)) {
      const isLate = lateMs > SLACK_MS;
      const turn = before && isLate ? within(parts.clock, TURN_MS, before) : undefined;
      const done = this.#inTurn(job, () => this.#fire(job.id), turn);
      if (isLate) before = done;
    }
  }

  #inTurn<T>(job: Job, work: () => Promise<T>, turn?: Promise<unknown>): Promise<T> {
    const devices = devicesOf(job.steps);
    const ahead = [...this.#running.values()].filter((other) => other.devices.some((id) => devices.includes(id)));
    const done = Promise.allSettled([turn, ...ahead.map((other) => other.done)])
      .then(work)
      .finally(() => {
        this.#running.delete(job.id);
        this.look();
      });
    this.#running.set(job.id, { devices, done });
    return done;
  }

  #waitMs({ run, due, pausedLeftMs, isWaiting, steps }: Job): number {
    if (run) return 0;
    if (!due || pausedLeftMs !== undefined) return Number.POSITIVE_INFINITY;
    return isWaiting && devicesOf(steps).some(presentIn(this.desk.parts.home)) ? 0 : this.desk.timing.leftMs(due);
  }

  async #fire(id: string): Promise<void> {
    const { store, timing, parts } = this.desk;
    const { signal } = this.#stop;
    const lacksDevices = (): boolean => !devicesOf(store.get(id)?.steps ?? []).every(presentIn(parts.home));
    while (timing.runningMs < DISCOVERY_MS && lacksDevices() && !signal.aborted) {
      await sleep(parts.clock, POLL_MS, signal).catch(() => {});
    }
    // It may have been changed or cancelled while it waited for its turn.
    const job = store.get(id);
    if (!job || signal.aborted || this.#waitMs(job) > 0) return;
    try {
      await new Run(job, this.desk, signal).perform((report) => this.#tell(job, report));
    } catch (error) {
      // It would otherwise be due again at once, for ever.
      store.patch(id, { due: undefined, run: undefined, pausedLeftMs: 0 });
      void parts.tell(job.author, new Account(this.desk).stalled(job, messageOf(error)));
    }
  }

  /** A job that runs all the time speaks when it has something to say, or when it fares otherwise than last time. */
  async #tell(job: Job, { lines, endings }: Report): Promise<void> {
    const { parts } = this.desk;
    const account = new Account(this.desk, job.author.language);
    if (
      job.isQuiet &&
      lines.every(({ outcome }) => outcome !== "failed" && outcome !== "refused" && outcome !== "unknown")
    )
      return;
    if (account.isFrequent(job)) {
      const gist = lines.map(({ step, outcome, text }) => (!step || isCommand(step) ? outcome : text)).join();
      const isNews = this.#told.get(job.id) !== gist;
      this.#told.set(job.id, gist);
      if (!isNews && account.onlyActs(job)) return;
    }
    const text = account.notice(job, { lines, endings });
    if (text) await parts.tell(job.author, text);
  }
}
