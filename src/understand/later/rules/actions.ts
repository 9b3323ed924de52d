import { DEVICE_GET, select } from "../../../home/select.js";
import { isRecord } from "../../../kernel/json.js";
import { Planner } from "../../plan.js";
import { reflex } from "../../reflex.js";
import type { Step } from "../forms.js";
import { readSteps, stepsOf } from "../steps.js";
import { readDuration } from "../when.js";
import { about, type Context, nearRecent, type Problem, pickedFrom } from "./subject.js";

type Steps = { steps: Step[] } | Problem | undefined;

function together(parts: Steps[]): Steps {
  if (!parts.every((part) => part !== undefined)) return undefined;
  const steps = parts.flatMap((part) => ("steps" in part ? part.steps : []));
  return parts.find((part) => "problem" in part) ?? { steps };
}

const isDeed = (read: Steps): read is { steps: Step[] } =>
  read !== undefined && "steps" in read && read.steps.every((step) => "tool" in step && step.tool !== DEVICE_GET);

export function delayed(steps: Step[], delayS: number | undefined): Step[] {
  return delayS ? [{ tool: "schedule_add", args: { when: { in_s: delayS }, steps } }] : steps;
}

/** Settles "Which one?" by the user's answer, or else by the room of the device that sets the rule off. */
function settled(words: string, context: Context): Steps {
  const { grammar, scene } = context;
  const plan = reflex(words, scene);
  if (!plan?.question) {
    const { first, last } = grammar.first("lastOrder", words) ?? {};
    return first && last ? together([plainly(first, context), plainly(last, context)]) : undefined;
  }
  const { devices, wish, isProposal } = plan.question;
  if (isProposal) return undefined;
  const near = nearRecent(devices, scene);
  const picked = near.length === 1 ? near : pickedFrom(devices, context);
  if (picked.length === 0) return { problem: plan.text ?? "", choices: devices };
  const { calls } = new Planner(scene.home).grant(picked, wish);
  return calls.length > 0 ? { steps: stepsOf({ calls: [...plan.calls, ...calls] }) } : undefined;
}

/** A rule has no model to ask, so "tell me the mail came" can only be something to say. */
function plainly(words: string, context: Context): Steps {
  const read = readSteps(words, context.scene);
  if (!read || "problem" in read) return read && (settled(words, context) ?? read);
  const steps = read.steps.map((step) => {
    const say = "ask" in step ? context.grammar.first("told", step.ask)?.text : undefined;
    return say ? { say } : step;
  });
  return { steps };
}

/** The context in which "it" is what these words act on. */
function following(words: string | undefined, context: Context): Context {
  const read = words ? plainly(words, context) : undefined;
  return isDeed(read) ? about(context, devicesIn(read.steps, context)) : context;
}

/** In "close the valve and turn on the lamp for a minute", the minute is only the lamp's. */
function lastOrderIn(words: string, context: Context): { first?: string; last: string } {
  const { first, last = "" } = context.grammar.first("lastOrder", words) ?? {};
  return first && isDeed(plainly(last, following(first, context))) ? { first, last } : { last: words };
}

/** What a rule is to do. An order with a length or a delay becomes a job of its own. */
export function actionsIn(said: string, context: Context): Steps {
  const { grammar } = context;
  const { start = said, end = "" } = grammar.first("urgent", said) ?? {};
  const words = `${start} ${end}`.trim();
  const [timed] = grammar.all("timed", words).flatMap((found) => {
    const seconds = readDuration(found.span ?? "", grammar.code);
    return seconds ? { found, seconds } : [];
  });
  if (!timed) return plainly(words, context);
  const { found, seconds } = timed;
  const { order = "", rest } = found;
  const isDelayed = found.delayed !== undefined;
  const { first, last } = found.waits === undefined ? lastOrderIn(order, context) : { first: found.first, last: order };
  const read = plainly(last, following(first, context));
  if (!read || "problem" in read) return read;
  if (!isDeed(read) && found.waits === undefined) return plainly(words, context);
  const steps = isDelayed
    ? delayed(read.steps, seconds)
    : [{ tool: "schedule_add", args: { for_s: seconds, ...read } }];
  const around = (part?: string): Steps => (part ? actionsIn(part, context) : { steps: [] });
  return together([around(first), { steps }, around(rest)]);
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
