/** A rule as rules.json keeps it: judged, and bound to the ids of its devices. */
import * as z from "zod/mini";
import { type Condition, conditionsSchema, type Trigger, triggerSchema } from "../../understand/later/forms.js";
import { authorSchema } from "../parts.js";
import { type KeptStep, keptStepSchema } from "../steps.js";

export const ruleSchema = z.object({
  id: z.string(),
  name: z.string(),
  author: authorSchema,
  enabled: z.boolean(),
  trigger: triggerSchema,
  conditions: conditionsSchema,
  steps: z.array(keptStepSchema),
  cooldown_s: z.optional(z.number()),
  /** What its devices were called, to speak of one that has gone. */
  names: z.record(z.string(), z.string()),
  /** Sets off its webhook, and grants nothing else. */
  secret: z.optional(z.string()),
  /** Its marks are kept under this. It is new whenever the rule starts afresh, as `sinceMs` is. */
  epoch: z.string(),
  sinceMs: z.number(),
});
export type Rule = z.infer<typeof ruleSchema>;

/** What a rule says, apart from whose it is. */
export type Terms = Pick<Rule, "trigger" | "conditions" | "steps" | "cooldown_s" | "names">;
export type Test = Extract<Trigger, { device: unknown }>;
export type Call = Extract<KeptStep, { tool: string }>;

/** Whoever can publish, or holds a secret, sets it off. */
export const isRemote = (trigger: Trigger): boolean => "topic" in trigger || "webhook" in trigger;

export const idsOf = (part: Trigger | Condition): string[] => ("device" in part ? [part.device].flat() : []);

export const callsOf = (steps: readonly KeptStep[]): Call[] => steps.filter((step) => "tool" in step);

export function devicesOf({ trigger, conditions, steps }: Omit<Terms, "names">): string[] {
  return [
    ...new Set([...[trigger, ...conditions].flatMap(idsOf), ...callsOf(steps).flatMap(({ devices }) => devices)]),
  ];
}

export const causeOf = ({ name }: Rule): string => `the rule "${name}"`;
