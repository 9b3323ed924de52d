import { reflex } from "../reflex.js";
import type { Scene } from "../scene.js";
import type { Step } from "./forms.js";

/** Commands, "tell me ..." and "remind me ...", as steps. A bare "tell me" is an empty `say`. */
export function readSteps(words: string, scene: Scene): { steps: Step[] } | { problem: string } | undefined {
  const plan = reflex(words, scene);
  if (!plan) return undefined;
  if (plan.question || plan.calls.length === 0) return { problem: plan.text ?? "" };
  return { steps: plan.calls.map(({ name, args }) => ({ tool: name, args })) };
}
