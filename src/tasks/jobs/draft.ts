/** From the arguments of a call to a job. Whatever could not work is refused here, while someone is listening. */

import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import { STEPS_MAX, type Step, seconds, type When, whenSchema } from "../../understand/later/forms.js";
import { readSteps } from "../../understand/later/steps.js";
import { readWhen, splitLength } from "../../understand/later/when.js";
import { authorOf, type TaskParts } from "../parts.js";
import { readWritten, sceneOf, stepsInput, words } from "../step-input.js";
import { keepSteps } from "../steps.js";
import { checkWhen, shortestGapS } from "../time/when.js";
import { refusal } from "../time/words.js";
import { isAgendas } from "../units.js";
import type { Desk } from "./desk.js";
import { type Job, kindOf } from "./job.js";
import { reversalOf } from "./reversal.js";

export const nameInput = z
  .string()
  .check(z.trim(), z.minLength(1), z.maxLength(80), z.regex(/^[^\p{Cc}]*$/u, "must be one line"));
export const whenInput = z.union(
  [words, whenSchema],
  'expected words, or one of {"in_s"}, {"every_s"}, {"at"}, {"cron"} and {"sun"}, with seconds above 0 and up to a year',
);
export const lateInput = z.number().check(z.minimum(0), z.maximum(366 * 86_400));

export const addInput = z.strictObject({
  when: z.optional(whenInput),
  name: z.optional(nameInput),
  steps: z.optional(stepsInput),
  for_s: z.optional(seconds),
  late_s: z.optional(lateInput),
});
export type AddInput = z.infer<typeof addInput>;

const CRON = /^(@[a-z]+|[\d*][\d*/,-]*\s+[\d*][\d*/,-]*(\s+[\w*/,#?+-]+){3,5})$/;

function readAny(
  text: string,
  { config, clock }: TaskParts,
  language?: string,
  replaces?: When,
): { when: When; reading?: string } {
  const written = whenSchema.safeParse(parseJson(text)).data;
  if (written) return { when: written };
  if (/^\d{4}-\d\d?-\d\d?[T ]\d\d?:\d\d\S*$/i.test(text)) return { when: { at: text } };
  if (CRON.test(text) && (text.includes("*") || text.startsWith("@"))) return { when: { cron: text } };
  const read = readWhen(text, { nowMs: clock.now(), zone: config.TIME_ZONE, language, replaces });
  if (read && "problem" in read) throw new MoteError("invalid", read.problem);
  if (read) return read;
  if (CRON.test(text)) return { when: { cron: text } };
  throw refusal("unreadWhen", { text: clip(text, 64) });
}

/** `reading` says how unclear words were taken. */
export function whenOf(
  said: When | string,
  parts: TaskParts,
  { language }: Caller,
  replaces?: When,
): { when: When; reading?: string } {
  const read = typeof said === "string" ? readAny(said, parts, language, replaces) : { when: said };
  if (!whenSchema.safeParse(read.when).success) throw refusal("tooFar");
  checkWhen(read.when, parts.config, parts.clock.now());
  return read;
}

/** The "for 20 minutes" in the words of the time, or of the only step, is `for_s`. */
export function withLength(input: AddInput, { home, config }: TaskParts): AddInput {
  const { when, steps: [step, ...others] = [] } = input;
  if (input.for_s || !step) return input;
  const ofTime = typeof when === "string" && splitLength(when);
  if (ofTime) return { ...input, when: ofTime.rest || undefined, for_s: ofTime.for_s };
  const text = typeof step === "string" ? step : "do" in step ? step.do : undefined;
  const ofStep = text !== undefined && others.length === 0 && splitLength(text);
  // A reminder to walk for 20 minutes keeps its words.
  const isRead = ofStep && "steps" in (readSteps(text, { home, languages: config.LANGUAGES }) ?? {});
  return ofStep && !isRead ? { ...input, steps: [ofStep.rest], for_s: ofStep.for_s } : input;
}

export function stepsOf({ steps = [] }: AddInput, parts: TaskParts, caller: Partial<Caller> = {}): Step[] {
  const all = readWritten(steps, sceneOf(caller, parts), (text) => refusal("unreadStep", { text }));
  if (all.length > STEPS_MAX) throw refusal("tooManySteps", { count: STEPS_MAX });
  return all.filter((step) => !("say" in step) || step.say !== "");
}

export function checkRest({ when, for_s }: Pick<Job, "when" | "for_s">, { config, clock }: TaskParts): void {
  if (for_s && for_s >= shortestGapS(when, config, clock.now())) throw refusal("noRest");
}

export interface Draft {
  job: Job;
  /** It is a "for" that begins at once. */
  isNow: boolean;
  reading?: string;
}

export function draft(given: AddInput, caller: Caller, { parts, store, timing }: Desk): Draft {
  const input = withLength(given, parts);
  if (input.for_s !== undefined && !seconds.safeParse(input.for_s).success) throw refusal("badLength");
  const steps = keepSteps(stepsOf(input, parts, caller), caller, parts);
  const isAction = kindOf({ steps }) === "action";
  // "A timer for ten minutes" is as easily written this way.
  const said = input.when ?? (!isAction && input.for_s ? { in_s: input.for_s } : undefined);
  const for_s = isAction ? input.for_s : undefined;
  if (!said && !for_s) throw refusal("noWhen");
  if (input.when && input.for_s && !isAction) throw refusal("nothingToEnd");
  // The yes would cover whatever its words came to mean by then.
  if (steps.some((step) => "tool" in step && step.risky && isAgendas(step.tool))) throw refusal("nested");
  const { when, reading } = said ? whenOf(said, parts, caller) : { when: { in_s: 1 }, reading: undefined };
  checkRest({ when, for_s }, parts);
  if (store.all.length >= parts.config.SCHEDULE_MAX)
    throw refusal("full", { count: parts.config.SCHEDULE_MAX }, "busy");
  const back = for_s
    ? steps.map((step) => keepSteps(reversalOf(step, parts.home, store.all), caller, parts))
    : undefined;
  const name = (steps.length === 0 ? input.name?.replace(/(^|\s+)(timer|alarm)$/i, "") : input.name) || undefined;
  const due = said ? timing.next(when) : timing.after(0);
  const job = {
    id: store.newId(),
    name,
    author: authorOf(caller),
    when,
    steps,
    for_s,
    back,
    late_s: input.late_s,
    due,
  };
  return { job, isNow: !said, reading };
}
