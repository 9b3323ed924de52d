import * as z from "zod/mini";
import type { Home } from "../../home/home.js";
import { DEVICE_SET } from "../../home/select.js";
import type { Outcome } from "../../kernel/frames.js";
import { isRecord } from "../../kernel/json.js";
import { type Caller, isSamePerson } from "../../kernel/trust.js";
import { whenSchema } from "../../understand/later/forms.js";
import { authorSchema } from "../parts.js";
import { type KeptStep, keptStepSchema } from "../steps.js";

export const JOB_KINDS = ["timer", "reminder", "action"] as const;
export type JobKind = (typeof JOB_KINDS)[number];

const dueSchema = z.object({
  wallMs: z.number(),
  /** What the wall clock showed when it was worked out, and in which boot. */
  setMs: z.number(),
  boot: z.string(),
  /** For a length of time, which the wall clock has no say in while this boot lasts. */
  uptimeMs: z.optional(z.number()),
  /** For a time of day: the zone and location that it was worked out for. */
  place: z.optional(z.string()),
});
export type Due = z.infer<typeof dueSchema>;

export const jobSchema = z.object({
  id: z.string(),
  name: z.optional(z.string()),
  author: authorSchema,
  when: whenSchema,
  steps: z.array(keptStepSchema),
  for_s: z.optional(z.number()),
  /** With `for_s`, what reverses each step, as it was judged and approved. */
  back: z.optional(z.array(z.array(keptStepSchema))),
  late_s: z.optional(z.number()),
  due: z.optional(dueSchema),
  /** The time of day that it last ran for. It runs for no earlier one, whatever the clock does. */
  lastMs: z.optional(z.number()),
  /** It is paused, with this much time to go. */
  pausedLeftMs: z.optional(z.number()),
  /** Why its next run cannot be worked out. */
  problem: z.optional(z.string()),
  /** It ends a "for": what that was. */
  ends: z.optional(z.string()),
  /** It runs as soon as one of its devices is back, and gives up when it is due. */
  isWaiting: z.optional(z.boolean()),
  /** Only trouble is worth a notice. */
  isQuiet: z.optional(z.boolean()),
  /** The run that has begun. It is on the disk before each step, and is how a step that was cut off is known. */
  run: z.optional(z.object({ due: dueSchema, step: z.int(), isUnderWay: z.boolean() })),
});
export type Job = z.infer<typeof jobSchema>;
export type ToolStep = Extract<KeptStep, { tool: string }>;

export function kindOf({ steps }: Pick<Job, "steps">): JobKind {
  if (steps.length === 0) return "timer";
  return steps.every((step) => "say" in step) ? "reminder" : "action";
}

export const isCommand = (step: KeptStep): step is ToolStep => "tool" in step && step.tool === DEVICE_SET;

export const devicesOf = (steps: readonly KeptStep[]): string[] =>
  steps.flatMap((step) => ("tool" in step ? step.devices : []));

export const presentIn =
  (home: Home) =>
  (id: string): boolean =>
    home.get(id)?.available === true;

/** The verb of a command. */
function actionOf(step: KeptStep): string | undefined {
  if (!isCommand(step) || !isRecord(step.args)) return undefined;
  const { action = "set", value } = step.args;
  return action === "set" && value === 0 ? "off" : String(action);
}

/** It does no harm late, and some if it is left out. */
export function isSafe(step: KeptStep): boolean {
  if (!("tool" in step)) return "say" in step;
  return step.tool === "music_stop" || ["off", "close", "lock", "stop", "dock"].includes(actionOf(step) ?? "");
}

/** How late a step may still run, in seconds. */
export function lateLimitS(job: Job, step: KeptStep, usualS: number): number {
  if (job.late_s !== undefined) return job.late_s;
  const starts = ["on", "open", "unlock", "start", "play"].includes(actionOf(step) ?? "");
  const restores = job.ends !== undefined && isCommand(step) && !step.risky && !starts;
  return (isSafe(step) && !job.for_s) || restores ? Number.POSITIVE_INFINITY : usualS;
}

/** Members share their timers and what they have planned for devices. Words, such as a reminder's, are the author's. */
export function isVisible({ author, steps }: Job, caller: Caller): boolean {
  const { role, scope } = caller;
  const isBarred = (step: KeptStep): boolean =>
    "tool" in step ? Boolean(scope?.barsTool(step.tool) ?? scope?.barsDevices?.(step.devices)) : "ask" in step;
  if (scope && steps.some(isBarred)) return false;
  if (role === "owner" || isSamePerson(author, caller)) return true;
  return author.role !== "owner" && steps.every((step) => "tool" in step && step.devices.length > 0);
}

/** What came of one run. */
export interface Report {
  /** One for each step that was taken, in order, and one for each thing that went wrong. */
  lines: { text: string; outcome: Outcome; step?: KeptStep }[];
  /** The jobs that will end it. */
  endings: Job[];
}
