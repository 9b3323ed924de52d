import { messageOf } from "../../kernel/errors.js";
import { chatKey, isSamePerson, type Person } from "../../kernel/trust.js";
import { localTime } from "../../kernel/zone.js";
import type { Tool } from "../../toolbox/tool.js";
import type { When } from "../../understand/later/forms.js";
import type { Author, TaskParts, TaskUnit } from "../parts.js";
import type { KeptStep } from "../steps.js";
import { say } from "../time/words.js";
import { Account } from "./account.js";
import { cronTools } from "./cron-tools.js";
import type { Desk } from "./desk.js";
import { pending } from "./find.js";
import { OWNER } from "./heartbeat.js";
import { type JobKind, kindOf, lateLimitS } from "./job.js";
import { Runner } from "./runner.js";
import { Store } from "./store.js";
import { Timing } from "./timing.js";
import { scheduleTools } from "./tools.js";

const TOLD_CHATS_MAX = 16;

interface JobInfo {
  id: string;
  name?: string;
  kind: JobKind;
  /** All of it in a sentence. */
  text: string;
  when: When;
  steps: KeptStep[];
  for_s?: number;
  /** How late it may still run. Absent if however late. */
  late_s?: number;
  paused: boolean;
  /** The next run in UTC, as ISO 8601. Absent while it is paused or cannot run. */
  next?: string;
  left_s?: number;
  author: Author;
}

/** Timers, reminders and schedules. */
export class Jobs implements TaskUnit {
  readonly tools: Tool[];
  readonly #desk: Desk;
  readonly #runner: Runner;

  constructor(parts: TaskParts) {
    this.#desk = { parts, store: new Store(parts), timing: new Timing(parts.clock, parts.config) };
    this.#runner = new Runner(this.#desk);
    this.tools = [...scheduleTools(this.#desk, this.#runner), ...cronTools(this.#desk, this.#runner)];
    if (this.#desk.store.damage) this.#tellOfDamage();
  }

  start(): void {
    const { clock, config, warn } = this.#desk.parts;
    try {
      if (this.#desk.store.all.some(({ due }) => due?.uptimeMs === undefined)) localTime(clock.now(), config.TIME_ZONE);
    } catch (error) {
      warn("TIME_ZONE", messageOf(error));
    }
    this.#runner.start();
  }

  stop(): Promise<void> {
    return this.#runner.stop();
  }

  /** Everyone's, the soonest first. */
  list(): JobInfo[] {
    const { parts, timing } = this.#desk;
    const account = new Account(this.#desk);
    return pending(this.#desk).map((job) => {
      const { id, name, when, steps, for_s, author, due, pausedLeftMs } = job;
      const paused = pausedLeftMs !== undefined;
      const coming = paused ? undefined : due;
      const lateS = job.late_s ?? Math.min(...steps.map((step) => lateLimitS(job, step, parts.config.SCHEDULE_LATE_S)));
      return {
        ...{ id, name, kind: kindOf(job), text: account.status(job), when, steps, for_s, paused, author },
        late_s: Number.isFinite(lateS) ? lateS : undefined,
        next: coming && new Date(timing.wallMs(coming)).toISOString(),
        left_s: coming && Math.round(timing.leftMs(coming) / 1000),
      };
    });
  }

  /** Removes someone's jobs, but not what ends something that they began. */
  dismiss(person: Person): void {
    const { store, parts } = this.#desk;
    for (const job of store.all.filter(({ author, ends }) => !ends && isSamePerson(author, person))) {
      parts.log.info(`Removed ${new Account(this.#desk).label(job)}: ${person.sender} is revoked.`);
      store.drop(job.id);
    }
    store.flush();
    this.#runner.look();
  }

  /** Those with a job are told too, because the owner's terminal may stay shut for months. */
  #tellOfDamage(): void {
    const { parts, store } = this.#desk;
    const text = say(store.damage === "lost" ? "damagedLost" : "damagedRestored");
    const chats = new Map([OWNER, ...store.all.map(({ author }) => author)].map((chat) => [chatKey(chat), chat]));
    for (const chat of [...chats.values()].slice(0, TOLD_CHATS_MAX)) void parts.tell(chat, text);
  }
}
