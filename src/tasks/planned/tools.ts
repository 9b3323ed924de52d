import * as z from "zod/mini";
import { clip, listOf } from "../../kernel/text.js";
import { defineTool, type Tool, type ToolResult } from "../../toolbox/tool.js";
import type { TaskParts } from "../parts.js";
import { lackOfModel } from "./errand.js";
import { requestSchema, STATUSES } from "./format.js";
import { describeEntry, describeStep, details, headline, titleOf, viewOf } from "./report.js";
import { isUntrusted } from "./state.js";
import { judge, reachOf, toolsNamed } from "./submission.js";
import type { Task } from "./task.js";
import type { Tasks } from "./tasks.js";

const LISTED_MAX = 30;
const ENTRIES_MAX = 50;
const WAITS = "No service is running, so it waits for one: start mote run.";

const name = z.optional(z.string().check(z.maxLength(256), z.describe("Its id, or words of its goal")));
const time = z.optional(
  z.string().check(z.refine((text) => !Number.isNaN(Date.parse(text)), "expected a time such as 2030-03-01T06:30:00Z")),
);
const READS = { effect: "read", role: "member", speaks: true } as const;

/** Models are shown only this. The rest of a task is for people and programs to write. */
const SUBMIT_PARAMETERS = {
  type: "object",
  properties: {
    goal: { type: "string" },
    priority_level: { type: "integer", description: "1 to 10, higher wins" },
    agent_config: { type: "object" },
    metadata: { type: "object" },
  },
  required: ["goal"],
};

const told = (text: string, task: Task): ToolResult => ({ text, untrusted: isUntrusted(task) || undefined });

function submitTool(tasks: Tasks, parts: TaskParts): Tool {
  return defineTool({
    name: "task_submit",
    description: "Start a background task for a goal of several steps. Its result comes later.",
    input: requestSchema,
    parameters: SUBMIT_PARAMETERS,
    effect: "act",
    role: "member",
    speaks: true,
    keywords: ["task"],
    needs: (request) => toolsNamed(request, parts),
    assess(request, { caller }) {
      const { steps } = judge(request, caller, tasks, parts);
      const calls = steps.filter((step) => "tool" in step);
      const asked = calls.filter(({ approved }) => approved).map(({ summary }) => summary);
      return {
        summary: `start the task "${clip(request.goal, 80)}"${asked.length > 0 ? `, which will ${listOf(asked)}` : ""}`,
        wants: asked.length > 0 ? "approval" : undefined,
        risky: calls.some(({ risky, approved }) => risky && approved),
        isOpenEnded: steps.some((step) => "do" in step),
      };
    },
    async run(request, { caller, signal }) {
      // Before any wait, so that these are the steps that were approved.
      const submission = judge(request, caller, tasks, parts);
      if (caller.scope) await parts.registry.update();
      const lack = await lackOfModel(submission, parts, signal);
      if (lack) return { outcome: "failed", text: `The task was not started. ${lack}` };
      const task = await tasks.add(
        { ...submission, reach: reachOf(caller, request.agent_config?.tools, parts) },
        request,
      );
      const plan = clip(task.steps.map(describeStep).join("; "), 600);
      return `${titleOf(task)} is submitted. Plan: ${plan}. ${parts.isTicking() ? "I will tell you how it ends." : WAITS}`;
    },
  });
}

function waiting(shown: Task[], parts: TaskParts): string[] {
  return parts.isTicking() || shown.every(({ isFinished }) => isFinished) ? [] : [WAITS];
}

function listTool(tasks: Tasks, parts: TaskParts): Tool {
  const { clock } = parts;
  return defineTool({
    ...READS,
    name: "task_list",
    description: "List background tasks.",
    input: z.strictObject({ status: z.optional(z.enum(STATUSES)) }),
    keywords: ["tasks"],
    run({ status }, { caller }) {
      const all = tasks.list(caller).filter((task) => (status ?? task.status) === task.status);
      const finished = all.filter(({ isFinished }) => isFinished);
      const shown = all.filter((task) => !finished.slice(0, -LISTED_MAX).includes(task));
      if (all.length === 0) return `There are no ${status ? `${status} ` : ""}tasks.`;
      const older = shown.length < all.length ? [`${all.length - shown.length} older ones are not shown.`] : [];
      const text = [...shown.map((task) => headline(task, clock.now())), ...older, ...waiting(shown, parts)].join("\n");
      return { text, untrusted: shown.some(({ caller }) => caller.isTainted) || undefined };
    },
  });
}

function showTool(tasks: Tasks, parts: TaskParts): Tool {
  const { clock } = parts;
  return defineTool({
    ...READS,
    name: "task_show",
    description: "Show a task's steps, result and metrics.",
    input: z.strictObject({ name, json: z.optional(z.boolean()) }),
    keywords: ["task"],
    run({ name, json }, { caller }) {
      if (!name && tasks.list(caller).length === 0) return { outcome: "failed", text: "There are no tasks." };
      const task = tasks.get(name, caller);
      const text = json
        ? JSON.stringify(viewOf(task, clock.now()))
        : [details(task, clock.now()), ...waiting([task], parts)].join("\n");
      return told(text, task);
    },
  });
}

function logsTool(tasks: Tasks): Tool {
  return defineTool({
    ...READS,
    name: "task_logs",
    description: "Read a task's operation log.",
    input: z.strictObject({
      name,
      id: z.optional(z.int()),
      after: z.optional(z.int()),
      since: time,
      until: time,
      kind: z.optional(z.string()),
      step: z.optional(z.string()),
      limit: z.optional(z.int().check(z.minimum(1))),
    }),
    keywords: [],
    run({ name, limit = ENTRIES_MAX, ...query }, { caller }) {
      const task = tasks.get(name, caller);
      const all = tasks.logs(task, query);
      const shown = query.after === undefined ? all.slice(-limit) : all.slice(0, limit);
      const more =
        shown.length < all.length ? [`${all.length - shown.length} more are not shown: raise the limit.`] : [];
      return told([...shown.map(describeEntry), ...more].join("\n") || "No entry fits.", task);
    },
  });
}

export function taskTools(tasks: Tasks, parts: TaskParts): Tool[] {
  return [submitTool, listTool, showTool, logsTool].map((make) => make(tasks, parts));
}
