/** A rule as the tools take it, and what its words mean. */

import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { isRecord } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import { conditionSchema, type Step, triggerSchema, YEAR_S } from "../../understand/later/forms.js";
import { readAmendment } from "../../understand/later/rules/amendment.js";
import { readRule } from "../../understand/later/rules/index.js";
import type { TaskParts } from "../parts.js";
import { readWritten, sceneOf, stepsInput, words } from "../step-input.js";

const TRIGGERS =
  "{device, is | above | below, for_s?}, {topic, payload?}, {webhook} or {time: {cron | at | every_s | sun}}";
const CONDITIONS = '{device, is | above | below} or {after?, before?, days?}, with times as "22:00" or "sunset"';
const STEPS = "{do: words}, {say: text} or {tool, args}";

export const nameInput = z
  .string()
  .check(z.trim(), z.regex(/^[^\p{Cc}"]{1,64}$/u, "up to 64 characters, and no quotes"));

export const termsInput = z.strictObject({
  words: z.optional(words),
  trigger: z.optional(z.union(triggerSchema.def.options, `expected ${TRIGGERS}`)),
  conditions: z.optional(z.array(z.union(conditionSchema.def.options, `expected ${CONDITIONS}`)).check(z.maxLength(8))),
  steps: z.optional(stepsInput),
  cooldown_s: z.optional(z.number().check(z.minimum(0), z.maximum(YEAR_S))),
});
export type TermsInput = z.infer<typeof termsInput>;

/** What models are shown. The schemas above would take a thousand tokens. */
export const TERMS_SHOWN = {
  words: { type: "string", description: "The whole rule as one sentence, in place of trigger and steps" },
  trigger: { type: "object", description: TRIGGERS },
  conditions: { type: "array", items: { type: "object" }, description: CONDITIONS },
  steps: { type: "array", items: { type: "object" }, description: STEPS },
  cooldown_s: { type: "number" },
};

const unread = (said: string, fix: string): MoteError =>
  new MoteError("invalid", `I cannot read "${clip(said, 200)}" without a model. ${fix}`);

function understood<T extends object>(said: string, read: T | { problem: string } | undefined, fix: string): T {
  if (read && !("problem" in read)) return read;
  throw read?.problem ? new MoteError("invalid", read.problem) : unread(said, fix);
}

export function stepsIn(steps: z.infer<typeof stepsInput>, caller: Partial<Caller>, parts: TaskParts): Step[] {
  const fix = "Say it as a plain command, or give {tool, args}.";
  return readWritten(steps, sceneOf(caller, parts), (said) => unread(said, fix));
}

/** What is given outright stands over what the words say. For an `old` rule, they may give only what is to differ. */
export function termsIn(
  { words: said, trigger, conditions, steps }: TermsInput,
  caller: Partial<Caller>,
  parts: TaskParts,
  old?: Pick<TermsInput, "trigger">,
): Pick<TermsInput, "trigger" | "conditions"> & { steps?: Step[] } {
  const now = { nowMs: parts.clock.now(), zone: parts.config.TIME_ZONE };
  const fix = 'Say it as in "when the door opens, turn on the light", or give a trigger and steps.';
  const scene = sceneOf(caller, parts);
  const read =
    said === undefined
      ? undefined
      : understood(said, readRule(said, scene, now) ?? (old && readAmendment(said, old.trigger, scene)), fix);
  return {
    trigger: trigger ?? read?.trigger,
    conditions: conditions ?? read?.conditions,
    steps: steps ? stepsIn(steps, caller, parts) : read?.steps,
  };
}

/** The tools that some data names, also in the steps of its steps. */
export function toolsIn(data: unknown): string[] {
  if (Array.isArray(data)) return data.flatMap(toolsIn);
  if (!isRecord(data)) return [];
  const own = typeof data.tool === "string" ? [data.tool] : [];
  return [...own, ...("topic" in data ? ["mqtt_read"] : []), ...toolsIn(Object.values(data))];
}
