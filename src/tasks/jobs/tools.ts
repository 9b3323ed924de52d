import * as z from "zod/mini";
import type { Caller } from "../../kernel/trust.js";
import { defineTool, type Tool } from "../../toolbox/tool.js";
import { needApproval, toolsOf } from "../steps.js";
import { Account } from "./account.js";
import { type ChangeInput, changed, changeInput, reversed, summaryOf, wantedInput } from "./change.js";
import type { Desk } from "./desk.js";
import { type AddInput, addInput, draft, stepsOf, withLength } from "./draft.js";
import { chosen, listed, matching, noneOf } from "./find.js";
import { JOB_KINDS, type Job, kindOf } from "./job.js";
import { allSteps, assessAdding, beginNow, cancel, guarded, keep, keptOf, labelOf, withCaveats } from "./keeping.js";
import type { Runner } from "./runner.js";

const LISTED_MAX = 30;
const TRAITS = { effect: "act", role: "member", speaks: true } as const;

/** Models are shown less than is accepted: words serve them better than five forms of a time, and cost fewer tokens. */
const [TEXT, NUMBER, FLAG] = ["string", "number", "boolean"].map((type) => ({ type }));
const shown = (properties: object): Record<string, unknown> => ({ type: "object", properties });
const WANTED = { name: TEXT, kind: { enum: JOB_KINDS } };

function neededBy(input: AddInput, { parts }: Desk): string[] {
  try {
    return toolsOf(stepsOf(withLength(input, parts), parts));
  } catch {
    // Words that take the speaker's room to be understood are about devices, whose tools are always there.
    return toolsOf(input.steps?.flatMap((step) => (typeof step === "string" || "do" in step ? [] : step)));
  }
}

function addTool(desk: Desk, runner: Runner): Tool {
  const step = shown({
    do: { ...TEXT, description: "A device command" },
    say: TEXT,
    ask: { ...TEXT, description: "Any other request" },
  });
  return defineTool({
    ...TRAITS,
    name: "schedule_add",
    description: "Set a timer (no steps), a reminder or a later action. for_s reverses the steps after that long.",
    input: addInput,
    parameters: shown({
      when: { ...TEXT, description: '"in 10 minutes", "weekdays at 6:30", "at sunset" or cron' },
      name: TEXT,
      steps: { type: "array", items: step },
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
}

function listTool(desk: Desk): Tool {
  return defineTool({
    name: "schedule_list",
    description: "List timers, reminders and schedules, with the time left.",
    input: z.strictObject(wantedInput),
    parameters: shown(WANTED),
    effect: "read",
    role: "member",
    speaks: true,
    keywords: ["timers", "reminders", "schedules", "scheduled", "time left"],
    run(input, { caller }) {
      const account = new Account(desk, caller.language);
      const ofKind = matching({ day: input.day }, caller, desk).filter(
        (job) => !input.name && kindOf(job) === input.kind,
      );
      const jobs = ofKind.length > 0 ? ofKind : matching(input, caller, desk);
      if (jobs.length === 0) return noneOf(input, caller, desk);
      const list = listed(jobs, account, LISTED_MAX);
      return desk.parts.isTicking() ? list : `${list}\n${account.sentence("notTicking")}`;
    },
  });
}

function changeTool(desk: Desk, runner: Runner): Tool {
  const plan = (input: ChangeInput, caller: Caller): { old: Job; asked: ChangeInput; job: Job; reading?: string }[] =>
    chosen(input, caller, desk).map((old) => {
      const asked = input.restart ? { when: old.when, ...input } : input;
      return { old, asked, ...changed(old, asked, caller, desk) };
    });
  return defineTool({
    ...TRAITS,
    name: "schedule_change",
    description: "Move, extend (by_s), pause or rename a timer, reminder or schedule.",
    input: changeInput,
    parameters: shown({ ...WANTED, when: TEXT, by_s: NUMBER, paused: FLAG, rename: TEXT, late_s: NUMBER }),
    keywords: ["reschedule", "postpone", "extend the timer", "pause the timer", "change the reminder"],
    assess(input, { caller }) {
      const changes = plan(input, caller);
      const account = new Account(desk);
      const summary = account.telling.list(changes.map(({ old, job, asked }) => summaryOf(old, job, asked, account)));
      const steps = changes.flatMap(({ old }) => allSteps(old));
      // An approval was for a time, as much as for a step.
      const isMoved = input.when || input.restart || input.by_s || input.paused === false || input.late_s !== undefined;
      return isMoved && needApproval(steps) ? { summary, ...guarded(steps) } : { summary };
    },
    run(input, { caller }) {
      const changes = plan(input, caller);
      const jobs = changes.map(({ job }) => job);
      const account = new Account(desk, caller.language);
      desk.store.commit(desk.store.with(jobs));
      runner.look();
      const sentences = [
        listed(jobs, account, LISTED_MAX),
        input.rename &&
          jobs.some((job) => kindOf(job) === "reminder") &&
          account.sentence("renamed", { name: input.rename }),
        changes[0]?.reading,
      ];
      const undo = changes.map(({ old, asked }) => ({ name: "schedule_change", args: reversed(old, asked) }));
      return {
        text: withCaveats(sentences, jobs, account, desk),
        undo: undo.every(({ args }) => args) ? undo : undefined,
      };
    },
  });
}

function cancelTool(desk: Desk, runner: Runner): Tool {
  return defineTool({
    ...TRAITS,
    name: "schedule_cancel",
    description: 'Cancel a timer, reminder or schedule. With day (a date or "next"), only that run.',
    input: z.strictObject({ ...wantedInput, all: z.optional(z.boolean()) }),
    parameters: shown({ ...WANTED, all: FLAG, day: TEXT }),
    keywords: ["unschedule", "cancel the timer", "stop the timer", "cancel the reminder", "delete the reminder"],
    assess(input, { caller }) {
      const account = new Account(desk);
      const jobs = chosen(input, caller, desk);
      const key = keptOf(jobs, input.day, desk).length > 0 ? "toSkip" : "toCancel";
      return { summary: account.telling.say(key, { label: labelOf(jobs, account) }) };
    },
    run: (input, { caller }) => cancel(chosen(input, caller, desk), caller, desk, runner, input.day),
  });
}

export function scheduleTools(desk: Desk, runner: Runner): Tool[] {
  return [addTool(desk, runner), listTool(desk), changeTool(desk, runner), cancelTool(desk, runner)];
}
