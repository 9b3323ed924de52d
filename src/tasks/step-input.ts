/** The steps of a job or a rule as people and models write them. */
import * as z from "zod/mini";
import { MoteError } from "../kernel/errors.js";
import { clip } from "../kernel/text.js";
import type { Caller } from "../kernel/trust.js";
import { STEPS_MAX, type Step, stepSchema } from "../understand/later/forms.js";
import { readSteps } from "../understand/later/steps.js";
import type { Scene } from "../understand/scene.js";
import type { TaskParts } from "./parts.js";

export const words = z.string().check(z.trim(), z.minLength(1), z.maxLength(2000));
const FORMS = 'expected one of {"do"}, {"say"}, {"ask"} and {"tool","args"}';
export const stepsInput = z
  .array(z.union([...stepSchema.def.options, z.strictObject({ do: words }), words], FORMS))
  .check(z.maxLength(STEPS_MAX));

export function sceneOf({ area, language, scope }: Partial<Caller>, { home, config }: TaskParts): Scene {
  return {
    home: home.within(scope),
    area,
    languages: config.LANGUAGES.toSorted((a, b) => Number(b === language) - Number(a === language)),
  };
}

/** Makes steps of those that are words. `unread` is the refusal for words that mean nothing to reflex. */
export function readWritten(
  steps: z.infer<typeof stepsInput>,
  scene: Scene,
  unread: (text: string) => MoteError,
): Step[] {
  return steps.flatMap((step) => {
    if (typeof step !== "string" && !("do" in step)) return step;
    const text = typeof step === "string" ? step : step.do;
    const read = readSteps(text, scene);
    if (read && "steps" in read) return read.steps;
    throw read?.problem ? new MoteError("invalid", read.problem) : unread(clip(text, 200));
  });
}
