import { DEVICE_GET } from "../../home/select.js";
import { messageOf } from "../../kernel/errors.js";
import { capitalised, clip } from "../../kernel/text.js";
import type { KeptStep, StepResult } from "../steps.js";
import { Telling } from "../time/telling.js";
import { describeWhen, repeats, shortestGapS } from "../time/when.js";
import type { Key, Slots } from "../time/words.js";
import type { Desk } from "./desk.js";
import type { Report } from "./job.js";
import { type Job, kindOf } from "./job.js";
import { lengthOf } from "./timing.js";

const LABEL_CHARS_MAX = 120;
/** Nobody minds, or wants to hear, that a run was less late than this. */
const NOTABLY_LATE_MS = 60_000;
/** It was timed by a clock that had not been set. */
const UNBELIEVABLY_LATE_MS = 3650 * 86_400_000;
const FREQUENT_S = 3600;

/** Puts jobs, and what came of them, into the sentences of one language. */
export class Account {
  readonly telling: Telling;

  constructor(
    private readonly desk: Desk,
    language?: string,
  ) {
    this.telling = new Telling(desk.parts.config.TIME_ZONE, desk.parts.clock.now(), language);
  }

  sentence(key: Key, slots?: Slots): string {
    return capitalised(this.telling.say(key, slots));
  }

  joined(sentences: readonly unknown[]): string {
    return sentences.filter(Boolean).join(this.telling.say("betweenSentences"));
  }

  /** A sentence about a step. */
  say(key: Key, step: KeptStep, slots?: Slots): string {
    return this.sentence(key, { what: this.what({ steps: [step] }), ...slots });
  }

  /** "turn on the Pump for 20 minutes" */
  what({ steps, for_s }: Pick<Job, "steps" | "for_s">): string {
    const { telling } = this;
    const each = steps.map((step) =>
      "tool" in step ? step.summary : "say" in step ? telling.say("toSay", step) : telling.say("toAsk", step),
    );
    return for_s ? telling.say("forSpan", { what: telling.list(each), span: telling.span(for_s) }) : telling.list(each);
  }

  when({ when }: Pick<Job, "when">): string {
    const { config } = this.desk.parts;
    return describeWhen(when, config, this.telling.nowMs, this.telling.language);
  }

  /** "the pasta timer", "the plan to turn off the Lamp" */
  label(job: Job): string {
    const { name, when, steps } = job;
    const { telling } = this;
    const lengthMs = lengthOf(when);
    if (steps.length === 0 && name) return telling.say(lengthMs ? "namedTimer" : "namedAlarm", { name });
    if (steps.length === 0)
      return lengthMs ? telling.say("timer", { span: telling.span(lengthMs / 1000) }) : telling.say("alarm");
    if (kindOf(job) === "reminder") return telling.say("reminderOf", { text: clip(textOf(job), LABEL_CHARS_MAX) });
    return telling.say(name ? "namedPlan" : "plan", {
      name: name ?? "",
      what: clip(this.what(job), 2 * LABEL_CHARS_MAX),
    });
  }

  /** "in 10 minutes", or "every day at 06:30, next tomorrow at 06:30". */
  timing(job: Job): string {
    const { telling } = this;
    const { due, when } = job;
    if (!due) return this.when(job);
    const leftMs = this.desk.timing.leftMs(due);
    const next =
      due.uptimeMs === undefined ? telling.moment(due.wallMs) : telling.say("in", { span: telling.roughly(leftMs) });
    if (repeats(when)) return telling.say("next", { when: this.when(job), next });
    return "sun" in when ? telling.say("thatIs", { when: this.when(job), next }) : next;
  }

  /** The reply to making it. */
  made(job: Job): string {
    const { name, when, steps } = job;
    if (steps.length === 0 && "in_s" in when) {
      return this.sentence(name ? "namedTimerSet" : "timerSet", {
        name: name ?? "",
        span: this.telling.span(when.in_s),
      });
    }
    const slots = { when: this.timing(job), label: this.label(job), text: textOf(job), what: this.what(job) };
    return this.sentence(
      ({ timer: "alarmSet", reminder: "reminderSet", action: "scheduled" } as const)[kindOf(job)],
      slots,
    );
  }

  /** Its line in a list. */
  status(job: Job): string {
    const { due, problem, pausedLeftMs, isWaiting, when } = job;
    const label = this.label(job);
    const leftMs = pausedLeftMs ?? (due ? this.desk.timing.leftMs(due) : 0);
    const slots = { label, span: this.telling.roughly(Math.abs(leftMs)) };
    try {
      if (problem) return this.stalled(job, problem);
      if (isWaiting) return this.sentence("waiting", slots);
      if (pausedLeftMs !== undefined) return this.sentence("in_s" in when ? "pausedWith" : "paused", slots);
      if (leftMs < -1000) return this.sentence("overdue", slots);
      if ("in_s" in when && kindOf(job) === "timer") return this.sentence("timeLeft", slots);
      const isNear = due?.uptimeMs === undefined && leftMs < 12 * 3_600_000;
      return this.sentence(isNear ? "dueIn" : "due", { ...slots, when: this.timing(job) });
    } catch (error) {
      // A wrong zone must not hide the timers, which need none.
      return this.sentence("due", { label, when: messageOf(error).replace(/\.$/, "") });
    }
  }

  ring(job: Job): string {
    return this.sentence(lengthOf(job.when) ? "timerDone" : "alarmRings", { label: this.label(job) });
  }

  reminder(job: Job, step: { say: string }): string {
    return kindOf(job) === "reminder" ? this.sentence("reminder", { text: stopped(step.say) }) : stopped(step.say);
  }

  skipped(subject: KeptStep | Job, limitS: number): string {
    const what = "id" in subject ? this.label(subject) : this.what({ steps: [subject] });
    return this.sentence("skipped", { what, span: this.telling.span(limitS) });
  }

  missed(job: Job, sinceMs: number): string {
    return this.sentence("missed", { label: this.label(job), span: this.telling.roughly(sinceMs) });
  }

  stalled(job: Job, problem: string): string {
    return this.sentence("stalled", { label: this.label(job), problem });
  }

  absent(step: KeptStep, waitMs: number): string {
    return this.say("absent", step, { span: this.telling.roughly(waitMs) });
  }

  /** A refusal is worded for someone who has just asked, and so does not say what for. */
  refused({ step, text }: StepResult): string {
    return this.say("couldNot", step, { problem: text });
  }

  lateness(lateMs: number, { lines }: Report): string | undefined {
    if (lateMs < NOTABLY_LATE_MS || lateMs > UNBELIEVABLY_LATE_MS || lines.length === 0) return undefined;
    return this.sentence("wasDue", { span: this.telling.roughly(Math.round(lateMs / 60_000) * 60_000) });
  }

  /** What the journal gives as the reason. */
  cause(job: Job, isAsked: boolean): string {
    const { telling } = new Account(this.desk);
    if (job.ends) return telling.say("causeEnd", { what: job.ends });
    return telling.say(isAsked ? "causeRequest" : "causeJob", { what: (!isAsked && job.name) || this.what(job) });
  }

  /** The reply to a "for" that began at once, and the notice of any other run. */
  notice(
    { name, ends, steps }: Pick<Job, "name" | "ends" | "steps">,
    { lines, endings }: Report,
    isAsked = false,
  ): string {
    const hasActed = lines[0]?.step !== undefined && kindOf({ steps }) === "action" && !isAsked;
    const lead = hasActed && this.sentence(ends ? "timeIsUp" : name ? "asNamed" : "asScheduled", { name: name ?? "" });
    return this.joined([lead, ...lines.map(({ text }) => text), ...endings.map((ending) => this.made(ending))]);
  }

  isFrequent({ when, problem }: Job, gapS = FREQUENT_S): boolean {
    try {
      return !problem && shortestGapS(when, this.desk.parts.config, this.telling.nowMs) < gapS;
    } catch {
      return false;
    }
  }

  /** Nothing in it was asked for so as to be heard. */
  onlyActs({ steps }: Job): boolean {
    const reads = (name: string): boolean =>
      name === DEVICE_GET ||
      this.desk.parts.registry.all().some((tool) => tool.name === name && tool.effect === "read");
    return steps.length > 0 && steps.every((step) => "tool" in step && !reads(step.tool));
  }
}

const stopped = (text: string): string =>
  /[.!?。！？]$/.test(text) ? text : text + (/[\u4e00-\u9fff]$/.test(text) ? "。" : ".");

const textOf = ({ steps }: Job): string =>
  steps.flatMap((step) => ("say" in step ? step.say.replace(/[.。]$/, "") : [])).join("; ");
