import type { Outcome } from "../../kernel/frames.js";
import type { Caller } from "../../kernel/trust.js";
import type { Assessment, ToolResult } from "../../toolbox/tool.js";
import { type KeptStep, needApproval } from "../steps.js";
import { repeats } from "../time/when.js";
import { Account } from "./account.js";
import { skipped } from "./change.js";
import type { Desk } from "./desk.js";
import type { Draft } from "./draft.js";
import { listed } from "./find.js";
import { devicesOf, type Job, kindOf } from "./job.js";
import { isMoot } from "./reversal.js";
import type { Runner } from "./runner.js";
import { lengthOf } from "./timing.js";

const NAMED_MAX = 4;
/** Runs that are closer together than this come with a warning. */
const WEARING_S = 10;
const WORST_FIRST: Outcome[] = ["unknown", "refused", "failed", "unconfirmed", "started", "confirmed"];

const cancelling = ({ id }: Job): { name: string; args: unknown } => ({ name: "schedule_cancel", args: { name: id } });

export function guarded(steps: KeptStep[]): Pick<Assessment, "risky" | "wants"> {
  return {
    risky: steps.some((step) => "tool" in step && step.risky),
    wants: needApproval(steps) ? "approval" : undefined,
  };
}

export const allSteps = ({ steps, back = [] }: Job): KeptStep[] => [...steps, ...back.flat()];

/** What has to be said of any job that is kept. */
export function withCaveats(sentences: unknown[], [job]: Job[], account: Account, { parts, timing }: Desk): string {
  const caveats = [
    job?.late_s !== undefined && account.sentence("mayBeLate", { span: account.telling.span(job.late_s) }),
    job && account.isFrequent(job) && account.onlyActs(job) && account.sentence("willBeQuiet"),
    job && account.isFrequent(job, WEARING_S) && account.sentence("wearsDisk"),
    job && !timing.isClockSet && lengthOf(job.when) === undefined && account.sentence("clockUnset"),
    !parts.isTicking() && account.sentence("notTicking"),
  ];
  return account.joined([...sentences, ...caveats]);
}

export function assessAdding({ job, isNow }: Draft, caller: Caller, desk: Desk): Assessment {
  const account = new Account(desk, caller.language);
  const back = job.back?.flat() ?? [];
  const what =
    kindOf(job) === "timer" ? account.telling.say("toRing", { label: account.label(job) }) : account.what(job);
  const timed = isNow ? what : account.telling.say("toDoWhen", { what, when: account.when(job) });
  const summary = needApproval(back)
    ? account.telling.say("andThen", { first: timed, second: account.what({ steps: back }) })
    : timed;
  return { summary, devices: isNow ? devicesOf(job.steps) : undefined, ...guarded(allSteps(job)) };
}

export async function beginNow({ job }: Draft, signal: AbortSignal, desk: Desk, runner: Runner): Promise<ToolResult> {
  const report = await runner.runNow(job, signal);
  const account = new Account(desk, job.author.language);
  const text = account.notice(job, report, true);
  const worst = WORST_FIRST.find((each) => report.lines.some(({ outcome }) => outcome === each));
  const back = report.endings.flatMap(({ steps }) =>
    steps.flatMap((step) => ("tool" in step ? { name: step.tool, args: step.args } : [])),
  );
  return {
    text: report.endings.length > 0 ? withCaveats([text], [], account, desk) : text,
    outcome: worst === "refused" ? "failed" : worst,
    // They are made from last to first, so the device is seen to before the job that would see to it goes.
    undo: [...report.endings.map(cancelling), ...back],
  };
}

export function keep({ job, reading }: Draft, desk: Desk, runner: Runner): ToolResult {
  const account = new Account(desk, job.author.language);
  const gist = ({ name, author, when, steps, for_s, late_s, pausedLeftMs }: Job): string =>
    JSON.stringify([name, author.channel, author.sender, author.chat, when, steps, for_s, late_s, pausedLeftMs]);
  // Said twice, "feed the fish at eight" is still one feed.
  const twin =
    (repeats(job.when) || !lengthOf(job.when)) &&
    desk.store.all.find((other) => other.due && gist(other) === gist(job));
  if (twin)
    return { text: withCaveats([account.sentence("already"), account.status(twin)], [twin], account, desk), undo: [] };
  const made = account.made(job);
  desk.store.commit([...desk.store.all, job]);
  runner.look();
  return { text: withCaveats([made, reading], [job], account, desk), undo: [cancelling(job)] };
}

/** With a day, those that repeat only leave that day out. */
export const keptOf = (chosen: readonly Job[], day: string | undefined, desk: Desk): Job[] =>
  chosen.flatMap((job) => (day && repeats(job.when) ? skipped(job, day, desk) : []));

export function cancel(chosen: readonly Job[], caller: Caller, desk: Desk, runner: Runner, day?: string): string {
  const account = new Account(desk, caller.language);
  const kept = keptOf(chosen, day, desk);
  const gone = chosen.filter((job) => !kept.some(({ id }) => id === job.id));
  desk.store.commit(desk.store.with(kept).filter((job) => !gone.includes(job)));
  runner.look();
  const steps = gone.flatMap((job) => (job.ends ? job.steps.filter((step) => !isMoot(step, desk.parts.home)) : []));
  return account.joined([
    gone.length > 0 && account.sentence("cancelled", { label: labelOf(gone, account) }),
    steps.length > 0 && account.sentence("staysAsItIs", { what: account.what({ steps }) }),
    kept.length > 0 && account.sentence("skippedOnce"),
    listed(kept, account, NAMED_MAX),
  ]);
}

export function labelOf(jobs: readonly Job[], account: Account): string {
  if (jobs.length > NAMED_MAX) return account.telling.say("counted", { count: jobs.length });
  return account.telling.list(jobs.map((job) => account.label(job)));
}
