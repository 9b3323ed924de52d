/** A task as it is submitted, and the entries of its operation log, which is all that is stored of it. */
import * as z from "zod/mini";
import { OUTCOMES } from "../../kernel/frames.js";
import { isRecord } from "../../kernel/json.js";
import { clip, listOf } from "../../kernel/text.js";
import { seconds } from "../../understand/later/forms.js";
import { authorSchema } from "../parts.js";

export const PRIORITIES = { low: 2, normal: 5, medium: 5, high: 8, urgent: 10, critical: 10 };
const LEVELS = "expected 1 (the lowest) to 10, or low, normal, high or urgent";

/** For what people write: a key that it lacks is refused with those that it has. */
export function objectOf<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  const keys = listOf(Object.keys(shape));
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `there is no key "${clip(issue.keys[0] ?? "", 64)}". The keys are ${keys}`
        : `expected an object, whose keys are ${keys}`,
  });
}

const name = z.string().check(z.trim(), z.minLength(1), z.maxLength(64));
const agent = name.check(z.toLowerCase());
const names = z.array(name).check(z.maxLength(256));
const words = z.string().check(z.trim(), z.minLength(1), z.maxLength(4000));
const count = (least: number, most: number): z.ZodMiniOptional<z.ZodMiniInt> =>
  z.optional(z.int().check(z.minimum(least), z.maximum(most)));
const strings = z.array(z.string());

/** One of `tool`, `do`, `wait_s` and `say`. `do` is read by reflex, or with `agent` is that agent's assignment. */
export const draftStepSchema = objectOf({
  id: z.optional(z.union([name, z.int()])),
  needs: z.optional(z.array(z.union([name, z.int()])).check(z.maxLength(256))),
  tool: z.optional(name),
  args: z.optional(z.unknown()),
  do: z.optional(words),
  agent: z.optional(agent),
  wait_s: z.optional(seconds),
  say: z.optional(words),
});
export type DraftStep = z.infer<typeof draftStepSchema>;

/** A list, or an object with the list as `steps`. A step that is only words follows the one before it. */
function stepsIn(plan: unknown): unknown {
  const steps = isRecord(plan) && "steps" in plan ? plan.steps : plan;
  if (!Array.isArray(steps)) return steps;
  return steps.map((step, n) =>
    typeof step === "string" ? { do: step, needs: n ? [steps[n - 1]?.id ?? n] : [] } : step,
  );
}

function levelOf(level: unknown): unknown {
  const said = String(level).trim().toLowerCase();
  return Object.entries(PRIORITIES).find(([word]) => word === said)?.[1] ?? (/^\d+$/.test(said) ? Number(said) : level);
}

export const requestSchema = objectOf({
  goal: words,
  priority_level: z.optional(
    z.pipe(z.transform(levelOf), z.int(LEVELS).check(z.minimum(1, LEVELS), z.maximum(10, LEVELS))),
  ),
  agent_config: z.optional(
    objectOf({
      agents: z.optional(z.array(agent).check(z.maxLength(256))),
      tools: z.optional(names),
      plan: z.optional(z.pipe(z.transform(stepsIn), z.array(draftStepSchema).check(z.minLength(1)))),
      impact_control: z.optional(z.boolean()),
      rollback_on_failure: z.optional(z.boolean()),
      max_replans: count(0, 10),
      max_calls: count(1, 1000),
      timeout_s: z.optional(seconds),
    }),
  ),
  metadata: z.optional(z.record(z.string(), z.unknown())),
});
export type TaskRequest = z.infer<typeof requestSchema>;
/** As a program writes it. */
export type TaskInput = Omit<TaskRequest, "priority_level"> & { priority_level?: number | keyof typeof PRIORITIES };
export type AgentConfig = Omit<NonNullable<TaskRequest["agent_config"]>, "plan">;

const node = { id: z.string(), needs: strings };
const stepSchema = z.union([
  z.object({
    ...node,
    tool: z.string(),
    args: z.unknown(),
    summary: z.string(),
    devices: strings,
    risky: z.boolean(),
    /** An owner said yes to it when the task was submitted. */
    approved: z.boolean(),
    /** A model that had read text from outside chose it. */
    tainted: z.optional(z.boolean()),
  }),
  z.object({ ...node, wait_s: z.number() }),
  z.object({ ...node, say: z.string() }),
  /** With no agent, words that are still to be planned. */
  z.object({ ...node, do: z.string(), agent: z.optional(z.string()) }),
]);
export type PlanStep = z.infer<typeof stepSchema>;

export const STATUSES = [
  ...(["queued", "planning", "validating_plan", "running", "validating_result", "paused"] as const),
  ...(["completed", "failed", "cancelled"] as const),
];
export type Status = (typeof STATUSES)[number];

/** Ids count up from 1 within a task. */
const stamp = { id: z.int(), at: z.number(), step: z.optional(z.string()), agent: z.optional(z.string()) };
const result = { outcome: z.enum(OUTCOMES), text: z.string(), untrusted: z.optional(z.boolean()) };
const marks = z.record(z.string(), z.string());

export const entrySchema = z.discriminatedUnion("kind", [
  z.object({
    ...stamp,
    kind: z.literal("submitted"),
    goal: z.string(),
    priority_level: z.int(),
    agent_config: z.custom<AgentConfig>((config) => requestSchema.shape.agent_config.safeParse(config).success),
    metadata: z.optional(z.record(z.string(), z.unknown())),
    author: authorSchema,
    /** The task that submitted it, and how many stand above it. */
    parent: z.optional(z.object({ id: z.string(), depth: z.int() })),
    /** All that it may use, where that is less than its author's role allows. */
    reach: z.object({ tools: z.optional(strings), devices: z.optional(strings) }),
    /** Whoever submitted it had read text from outside. */
    untrusted: z.optional(z.boolean()),
    /** As far as code could plan it then. */
    steps: z.array(stepSchema),
  }),
  /** `holds` are those who keep it paused. A final status has the result as its text. */
  z.object({
    ...stamp,
    kind: z.literal("status"),
    status: z.enum(STATUSES),
    holds: z.optional(strings),
    /** On an ending, until its notice is delivered or kept. The entry is then written again without. */
    isUntold: z.optional(z.boolean()),
    text: z.optional(z.string()),
  }),
  z.object({ ...stamp, kind: z.literal("plan"), steps: z.array(stepSchema) }),
  /** A plan or a result was found wanting, for this reason. */
  z.object({ ...stamp, kind: z.literal("replan"), text: z.string() }),
  z.object({ ...stamp, kind: z.literal("step_begin"), text: z.string() }),
  z.object({ ...stamp, kind: z.literal("step_end"), ...result }),
  z.object({
    ...stamp,
    kind: z.literal("action_begin"),
    tool: z.string(),
    /** A digest of the call, by which a repeat is known. */
    key: z.string(),
    summary: z.string(),
    isRead: z.boolean(),
    devices: strings,
    /** Paths within the workspace. */
    files: strings,
    /** The id of the `action_begin` that this one takes back. */
    undoes: z.optional(z.int()),
  }),
  z.object({
    ...stamp,
    kind: z.literal("action_end"),
    /** The id of its `action_begin`. */
    of: z.int(),
    ...result,
    /** None if it changed nothing. Absent if it cannot be reversed. */
    undo: z.optional(z.array(z.object({ name: z.string(), args: z.unknown() }))),
    /** What each was left as, from `marks.ts`. */
    devices: marks,
    files: marks,
  }),
  z.object({
    ...stamp,
    kind: z.literal("model"),
    model: z.string(),
    promptTokens: z.number(),
    replyTokens: z.number(),
  }),
  /** The steps that began or ended after entry `to` are to be taken again. What was not undone is not repeated. */
  z.object({ ...stamp, kind: z.literal("rollback"), to: z.int(), text: z.string(), data: z.optional(z.unknown()) }),
  /** The plan starts over, and its actions may run again, except one whose outcome is unknown. */
  z.object({ ...stamp, kind: z.literal("restart"), text: z.string() }),
  /** These change nothing in how the task runs. */
  z.object({
    ...stamp,
    kind: z.literal(["message", "impact", "note"]),
    text: z.string(),
    data: z.optional(z.unknown()),
    untrusted: z.optional(z.boolean()),
  }),
]);
export type Entry = z.infer<typeof entrySchema>;
export const KINDS: string[] = entrySchema.def.options.flatMap(({ shape }) => shape.kind.def.values);
export type EntryOf<Kind extends Entry["kind"]> = Extract<Entry, { kind: Kind }>;
type Unstamped<Each> = Each extends Entry ? Omit<Each, "id" | "at"> : never;
export type NewEntry = Unstamped<Entry>;
