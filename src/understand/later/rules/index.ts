import type { Plan } from "../../plan.js";
import type { Scene } from "../../scene.js";
import type { Condition, Step, Trigger } from "../forms.js";
import type { Now } from "../when.js";

export interface RuleData {
  trigger: Trigger;
  conditions: Condition[];
  steps: Step[];
}

/** A sentence that is a standing rule and nothing else. */
export function readRule(_words: string, _scene: Scene, _now: Now): RuleData | { problem: string } | undefined {
  return undefined;
}

/** The plan for a sentence that makes or manages a rule, or asks why a device changed. */
export function rulePlan(_text: string, _scene: Scene, _now: Now): Plan | undefined {
  return undefined;
}
