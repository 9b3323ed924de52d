import { DEVICE_GET, select } from "../../../home/select.js";
import { isRecord } from "../../../kernel/json.js";
import type { Step } from "../forms.js";
import { readSteps } from "../steps.js";
import { readDuration } from "../when.js";
import type { Context, Problem } from "./subject.js";

type Steps = { steps: Step[] } | Problem | undefined;

function together(parts: Steps[]): Steps {
  if (!parts.every((part) => part !== undefined)) return undefined;
  const steps = parts.flatMap((part) => ("steps" in part ? part.steps : []));
  return parts.find((part) => "problem" in part) ?? { steps };
}

const isDeed = (read: Steps): read is { steps: Step[] } =>
  read !== undefined && "steps" in read && read.steps.every((step) => "tool" in step && step.tool !== DEVICE_GET);

/** In "close the valve and turn on the lamp for a minute", the minute is only the lamp's. */
function lastOrderIn(words: string, { grammar, scene }: Context): { earlier?: string; last: string } {
  const { earlier, last = "" } = grammar.first("lastOrder", words) ?? {};
  return earlier && isDeed(readSteps(last, scene)) ? { earlier, last } : { last: words };
}

/** What a rule is to do. An order with a length or a delay becomes a job of its own. */
export function actionsIn(words: string, context: Context): Steps {
  const { grammar, scene } = context;
  for (const { order = "", span = "", rest, delayed } of grammar.all("timed", words)) {
    const seconds = readDuration(span, grammar.code);
    if (!seconds) continue;
    const { earlier, last } = lastOrderIn(order, context);
    const read = readSteps(last, scene);
    if (read && "problem" in read) return read;
    if (!isDeed(read)) continue;
    const args = { ...(delayed === undefined ? { for_s: seconds } : { when: { in_s: seconds } }), ...read };
    const around = (part?: string): Steps => (part ? actionsIn(part, context) : { steps: [] });
    return together([around(earlier), { steps: [{ tool: "schedule_add", args }] }, around(rest)]);
  }
  return readSteps(words, scene);
}

/** The ids of the devices that steps act on, also where they are the steps of a step. */
export function devicesIn(steps: unknown, context: Context): string[] {
  return [steps ?? []].flat().flatMap((step) => {
    if (!isRecord(step) || !isRecord(step.args)) return [];
    const { name, steps: inner } = step.args;
    if (!String(step.tool).startsWith("device_")) return devicesIn(inner, context);
    return select(context.scene.home, { name: [name ?? []].flat().map(String) }).map(({ id }) => id);
  });
}
