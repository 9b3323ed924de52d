import { errandTools } from "../../agent/later-tools.js";
import { clip } from "../../kernel/text.js";
import { orderOf } from "../../llm/order.js";
import { understand } from "../../understand/understand.js";
import type { Author, TaskParts } from "../parts.js";
import { isQualified } from "./goal.js";
import { chain, type Node, referencesOf } from "./plan.js";
import type { Submission } from "./submission.js";

export function takesModel(words: string): string {
  const lack = `I know no device or command that fits "${clip(words, 200)}", and there is no model to work it out.`;
  const later = isQualified(words)
    ? " A task starts at once: for a time or an event, use mote jobs or mote rules."
    : "";
  return `${lack} Say it as plain commands, or set up a model.${later}`;
}

/** The calls that the interpreter or an errand makes of words that reflex could not read. */
export async function readErrand(
  words: string,
  { area }: Author,
  parts: TaskParts,
  signal: AbortSignal,
): Promise<Node[] | undefined> {
  const { config, home, registry, skills, models: helpers } = parts;
  if (isQualified(words) || referencesOf({ do: words }).length > 0) return undefined;
  const beyond = async () => ({ tools: await errandTools(registry), skills: await skills() });
  const { plan } = await understand(words, { home, area }, { config, helpers, signal, beyond, onStatus() {} });
  if (!plan?.calls.length || plan.question) return undefined;
  return chain(plan.calls.map(({ name, args }) => [{ tool: name, args }]));
}

/** Why a task cannot be carried out for want of a model, if that is so. It is better said before any of it has run. */
export async function lackOfModel(
  { steps, author }: Submission,
  parts: TaskParts,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (orderOf(parts.config, {}).length > 0) return undefined;
  for (const step of steps.filter((each) => "do" in each)) {
    if (step.agent) return `Step ${step.id} is for the agent ${step.agent}, and there is no model to run it.`;
    if (!(await readErrand(step.do, author, parts, signal))) return takesModel(step.do);
  }
  return undefined;
}
