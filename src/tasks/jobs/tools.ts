import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import type { Outcome } from "../../kernel/frames.js";
import type { Caller } from "../../kernel/trust.js";
import { type Assessment, defineTool, type Tool, type ToolResult } from "../../toolbox/tool.js";
import { type KeptStep, needApproval, toolsOf } from "../steps.js";
import { repeats } from "../time/when.js";
import { Account } from "./account.js";
import { changed, changeInput, summaryOf, wantedInput } from "./change.js";
import type { Desk } from "./desk.js";
import { type AddInput, addInput, type Draft, draft, stepsOf } from "./draft.js";
import { listed, matching, noneOf, theOne } from "./find.js";
import { devicesOf, JOB_KINDS, type Job, kindOf } from "./job.js";
import type { Runner } from "./runner.js";
import { lengthOf } from "./timing.js";

const LISTED_MAX = 30;
const NAMED_MAX = 4;
const WORST_FIRST: Outcome[] = ["unknown", "refused", "failed", "unconfirmed", "started", "confirmed"];
const TRAITS = { effect: "act", role: "member", speaks: true } as const;

/** Models are shown less than is accepted: words serve them better than five forms of a time, and cost fewer tokens. */
const [TEXT, NUMBER] = [{ type: "string" }, { type: "number" }];
const shown = (properties: object): Record<string, unknown> => ({ type: "object", properties });
const WANTED = { name: TEXT, kind: { enum: JOB_KINDS } };

const cancelling = ({ id }: Job): { name: string; args: unknown } => ({ name: "schedule_cancel", args: { name: id } });

function guarded(steps: KeptStep[]): Pick<Assessment, "risky" | "wants"> {
  return {
    risky: steps.some((step) => "tool" in step && step.risky),
    wants: needApproval(steps) ? "approval" : undefined,
  };
}

const allSteps = ({ steps, back = [] }: Job): KeptStep[] => [...steps, ...back.flat()];

/** What has to be said of any job that is kept. */
function withCaveats(sentences: unknown[], job: Job, account: Account, { parts, timing }: Desk): string {
  const caveats = [
    job.late_s !== undefined && account.sentence("mayBeLate", { span: account.telling.span(job.late_s) }),
    account.isFrequent(job) && account.onlyActs(job) && account.sentence("willBeQuiet"),
    !timing.isClockSet && lengthOf(job.when) === undefined && account.sentence("clockUnset"),
    !parts.isTicking() && account.sentence("notTicking"),
  ];
  return [...sentences, ...caveats].filter(Boolean).join(account.telling.say("betweenSentences"));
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

async function beginNow({ job }: Draft, signal: AbortSignal, desk: Desk, runner: Runner): Promise<ToolResult> {
  const report = await runner.runNow(job, signal);
  const account = new Account(desk, job.author.language);
  const text = account.notice(job, report, true);
  const worst = WORST_FIRST.find((each) => report.lines.some(({ outcome }) => outcome === each));
  const back = report.endings.flatMap(({ steps }) =>
    steps.flatMap((step) => ("tool" in step ? { name: step.tool, args: step.args } : [])),
  );
  return {
    text: report.endings.length > 0 ? withCaveats([text], job, account, desk) : text,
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
    return { text: withCaveats([account.sentence("already"), account.status(twin)], twin, account, desk), undo: [] };
  const made = account.made(job);
  desk.store.commit([...desk.store.all, job]);
  runner.look();
  return { text: withCaveats([made, reading], job, account, desk), undo: [cancelling(job)] };
}

export function cancel(jobs: readonly Job[], caller: Caller, desk: Desk, runner: Runner): string {
  const account = new Account(desk, caller.language);
  desk.store.commit(desk.store.all.filter((job) => !jobs.includes(job)));
  runner.look();
  const endings = jobs.filter(({ ends }) => ends).flatMap(({ steps }) => steps);
  const stays = endings.length > 0 ? [account.sentence("staysAsItIs", { what: account.what({ steps: endings }) })] : [];
  return [account.sentence("cancelled", { label: labelOf(jobs, account) }), ...stays].join(
    account.telling.say("betweenSentences"),
  );
}

function labelOf(jobs: readonly Job[], account: Account): string {
  if (jobs.length > NAMED_MAX) return account.telling.say("counted", { count: jobs.length });
  return account.telling.list(jobs.map((job) => account.label(job)));
}

function neededBy(input: AddInput, { parts }: Desk): string[] {
  try {
    return toolsOf(stepsOf(input, parts));
  } catch {
    // Words that take the speaker's room to be understood are about devices, whose tools are always there.
    return toolsOf(input.steps?.flatMap((step) => (typeof step === "string" || "do" in step ? [] : step)));
  }
}

export function scheduleTools(desk: Desk, runner: Runner): Tool[] {
  const add = defineTool({
    ...TRAITS,
    name: "schedule_add",
    description: "Set a timer (no steps), a reminder or a later action. for_s reverses the steps after that long.",
    input: addInput,
    parameters: shown({
      when: { ...TEXT, description: '"in 10 minutes", "weekdays at 6:30", "at sunset" or cron' },
      name: TEXT,
      steps: {
        type: "array",
        items: shown({
          do: { ...TEXT, description: "A device command" },
          say: TEXT,
          ask: { ...TEXT, description: "Any other request" },
        }),
      },
      for_s: NUMBER,
      late_s: NUMBER,
    }),
    keywords: ["timer", "remind", "reminder", "schedule", "alarm", "wake me"],
    needs: (input) => neededBy(input, desk),
    assess: (input, { caller }) => assessAdding(draft(input, caller, desk), caller, desk),
    run(input, { caller, signal }) {
      const drafted = draft(input, caller, desk);
      return drafted.isNow ? beginNow(drafted, signal, desk, runner) : keep(drafted, desk, runner);
    },
  });

  const list = defineTool({
    name: "schedule_list",
    description: "List timers, reminders and schedules, with the time left.",
    input: z.strictObject(wantedInput),
    parameters: shown(WANTED),
    effect: "read",
    role: "guest",
    speaks: true,
    keywords: ["timers", "reminders", "schedules", "scheduled", "time left"],
    run(input, { caller }) {
      const account = new Account(desk, caller.language);
      const jobs = matching(input, caller, desk);
      if (jobs.length === 0) return noneOf(input, caller, desk);
      return [
        listed(jobs, account, LISTED_MAX),
        ...(desk.parts.isTicking() ? [] : [account.sentence("notTicking")]),
      ].join(" ");
    },
  });

  const change = defineTool({
    ...TRAITS,
    name: "schedule_change",
    description: "Move, extend (by_s), pause or rename a timer, reminder or schedule.",
    input: changeInput,
    parameters: shown({
      ...WANTED,
      when: TEXT,
      by_s: NUMBER,
      paused: { type: "boolean" },
      rename: TEXT,
      late_s: NUMBER,
    }),
    keywords: ["reschedule", "postpone", "extend the timer", "pause the timer", "change the reminder"],
    assess(input, { caller }) {
      const old = theOne(input, caller, desk);
      const { job } = changed(old, input, caller, desk);
      const account = new Account(desk);
      const summary = summaryOf(old, job, input, account);
      // An approval was for a time, as much as for a step.
      const isMoved = input.when || input.by_s || input.paused === false || input.late_s !== undefined;
      return isMoved && needApproval(allSteps(old)) ? { summary, ...guarded(allSteps(old)) } : { summary };
    },
    run(input, { caller }) {
      const { job, reading } = changed(theOne(input, caller, desk), input, caller, desk);
      const account = new Account(desk, caller.language);
      desk.store.commit(desk.store.all.map((each) => (each.id === job.id ? job : each)));
      runner.look();
      const renamed = input.rename && kindOf(job) === "reminder" && account.sentence("renamed", { name: input.rename });
      return withCaveats([account.status(job), renamed, reading], job, account, desk);
    },
  });

  const cancelInput = z.strictObject({ ...wantedInput, all: z.optional(z.boolean()) });
  const doomed = (input: z.infer<typeof cancelInput>, caller: Caller): Job[] => {
    if (!input.all) return [theOne(input, caller, desk)];
    const jobs = matching(input, caller, desk, true);
    if (jobs.length === 0) throw new MoteError("not_found", noneOf(input, caller, desk));
    return jobs;
  };
  const remove = defineTool({
    ...TRAITS,
    name: "schedule_cancel",
    description: "Cancel a timer, reminder or schedule.",
    input: cancelInput,
    parameters: shown({ ...WANTED, all: { type: "boolean" } }),
    keywords: ["cancel", "unschedule", "stop the timer", "delete the reminder"],
    assess(input, { caller }) {
      const account = new Account(desk);
      return { summary: account.telling.say("toCancel", { label: labelOf(doomed(input, caller), account) }) };
    },
    run: (input, { caller }) => cancel(doomed(input, caller), caller, desk, runner),
  });

  return [add, list, change, remove];
}
