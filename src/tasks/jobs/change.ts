import * as z from "zod/mini";
import type { Caller } from "../../kernel/trust.js";
import { dateSchema, YEAR_S } from "../../understand/later/forms.js";
import { checkWhen, repeats, spanOf } from "../time/when.js";
import { refusal } from "../time/words.js";
import { Account } from "./account.js";
import type { Desk } from "./desk.js";
import { checkRest, lateInput, nameInput, whenInput, whenOf } from "./draft.js";
import { JOB_KINDS, type Job } from "./job.js";
import { lengthOf, onceAt } from "./timing.js";

export const wantedInput = {
  name: z.optional(z.string().check(z.trim(), z.maxLength(256))),
  kind: z.optional(z.enum(JOB_KINDS)),
  day: z.optional(z.union([z.literal("next"), dateSchema], 'expected "next" or a date such as 2030-03-01')),
};

export const changeInput = z.strictObject({
  ...wantedInput,
  all: z.optional(z.boolean()),
  when: z.optional(whenInput),
  by_s: z.optional(z.number().check(z.minimum(-YEAR_S), z.maximum(YEAR_S))),
  restart: z.optional(z.boolean()),
  paused: z.optional(z.boolean()),
  rename: z.optional(nameInput),
  late_s: z.optional(lateInput),
});
export type ChangeInput = z.infer<typeof changeInput>;

/** Of a job that repeats, only the next run moves. */
function shifted(job: Job, byMs: number, desk: Desk): Job {
  const { due, when, pausedLeftMs, lastMs = 0 } = job;
  const leftMs = (pausedLeftMs ?? (due ? desk.timing.leftMs(due) : 0)) + byMs;
  const isLength = lengthOf(when) !== undefined;
  if (pausedLeftMs !== undefined && !isLength) throw refusal("resumeFirst");
  if (leftMs <= 0) throw refusal("tooShort", { span: new Account(desk).telling.roughly(leftMs - byMs) });
  if ("in_s" in when && when.in_s + byMs / 1000 > YEAR_S) throw refusal("tooFar");
  const longer = "in_s" in when ? { in_s: Math.max(when.in_s + byMs / 1000, leftMs / 1000) } : when;
  if (pausedLeftMs !== undefined) return { ...job, when: longer, pausedLeftMs: leftMs };
  if (isLength || !due) return { ...job, when: longer, due: desk.timing.after(leftMs) };
  const moved = desk.timing.at(due.wallMs + byMs);
  return repeats(when)
    ? { ...job, due: moved, lastMs: Math.max(lastMs, due.wallMs) }
    : { ...job, due: moved, when: onceAt(moved.wallMs) };
}

/** A job that repeats, less its next run, or its runs on the day of that one. */
export function skipped(job: Job, day: string, desk: Desk): Job {
  const { timing, parts } = desk;
  const { when, due } = job;
  if (!due || job.pausedLeftMs !== undefined) throw refusal("resumeFirst");
  const nextMs = timing.wallMs(due);
  const [fromMs, toMs] = day === "next" ? [nextMs, nextMs + 1] : spanOf(day, parts.config);
  if (nextMs < fromMs) throw refusal("skipNext", { next: new Account(desk).telling.moment(nextMs) });
  const lengthMs = lengthOf(when);
  if (lengthMs) return shifted(job, Math.ceil((toMs - nextMs) / lengthMs) * lengthMs, desk);
  return { ...job, lastMs: toMs - 1, due: timing.next(when, toMs - 1) };
}

function resumed(job: Job, { timing, parts }: Desk): Job {
  const { when, pausedLeftMs, lastMs } = job;
  if (pausedLeftMs === undefined) return job;
  checkWhen(when, parts.config, parts.clock.now());
  const due = lengthOf(when) === undefined ? timing.next(when, lastMs) : timing.after(pausedLeftMs);
  return { ...job, due, pausedLeftMs: undefined, problem: undefined };
}

function paused(job: Job, { timing }: Desk): Job {
  if (job.ends || job.isWaiting) throw refusal("endsStay");
  return { ...job, pausedLeftMs: job.pausedLeftMs ?? Math.max(0, job.due ? timing.leftMs(job.due) : 0) };
}

export function changed(old: Job, input: ChangeInput, caller: Caller, desk: Desk): { job: Job; reading?: string } {
  const { when: said, by_s, rename = old.name, late_s = old.late_s } = input;
  if ([said, by_s, input.paused, input.rename, input.late_s].every((part) => part === undefined))
    throw refusal("noChange");
  let job: Job = { ...old, name: rename, late_s };
  const { when, reading } = said ? whenOf(said, desk.parts, caller, old.when) : { when: undefined, reading: undefined };
  if (when) {
    if (old.ends && repeats(when)) throw refusal("endsStay");
    const fresh = { lastMs: undefined, problem: undefined, pausedLeftMs: undefined, isWaiting: undefined };
    job = { ...job, ...fresh, when, due: desk.timing.next(when) };
    checkRest(job, desk.parts);
  }
  if (input.paused === false) job = resumed(job, desk);
  if (by_s) job = shifted(job, by_s * 1000, desk);
  return { job: input.paused ? paused(job, desk) : job, reading };
}

/** Holds nothing that changes with the time, because an approval is of these very words. */
export function summaryOf(
  old: Job,
  job: Job,
  { when, by_s, paused, rename, late_s }: ChangeInput,
  account: Account,
): string {
  const { telling } = account;
  const changes = [
    when && account.when(job),
    by_s && telling.say(by_s > 0 ? "later" : "earlier", { span: telling.span(Math.abs(by_s)) }),
    paused !== undefined && telling.say(paused ? "toPause" : "toResume"),
    rename && telling.say("toRename", { name: rename }),
    late_s !== undefined && telling.say("toAllowLate", { span: telling.span(late_s) }),
  ];
  return telling.say("toChange", {
    label: account.label(old),
    changes: telling.list(changes.flatMap((each) => each || [])),
  });
}

/** The arguments that take a change back. A countdown that was replaced cannot be had again. */
export function reversed(old: Job, { when, by_s, paused, rename, late_s }: ChangeInput): ChangeInput | undefined {
  if ((when && "in_s" in old.when) || (rename && !old.name) || (late_s !== undefined && old.late_s === undefined))
    return undefined;
  return {
    name: old.id,
    when: when && old.when,
    by_s: by_s && !when ? -by_s : undefined,
    paused: paused === undefined && !when ? undefined : old.pausedLeftMs !== undefined,
    rename: rename && old.name,
    late_s: late_s === undefined ? undefined : old.late_s,
  };
}
