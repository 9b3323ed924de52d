/** One order and its time, as calls. */
import { DEVICE_SET } from "../../home/select.js";
import { isRecord } from "../../kernel/json.js";
import { DAY_MS } from "../../kernel/zone.js";
import type { ToolCall } from "../../toolbox/tool.js";
import type { Plan } from "../plan.js";
import { adding, type Context } from "./context.js";
import type { Step } from "./forms.js";
import { has, type Marks, type Moment, sumOf } from "./moment.js";
import { stepsOf } from "./steps.js";
import { type Problem, type Timing, timingOf } from "./timing.js";

const PAIRS = ["on off", "open close", "lock unlock", "mute unmute", "play pause"].map((pair) => pair.split(" "));

/** A command's plan, with what to keep of it if that is not its calls. */
export type Order = Plan & { steps?: Step[] };

type Made = { calls: ToolCall[]; timings: Timing[] } | Problem | undefined;

export function oppositeOf({ name, args }: ToolCall): ToolCall | undefined {
  if (name !== DEVICE_SET || !isRecord(args)) return undefined;
  const action = PAIRS.find((pair) => pair.includes(String(args.action)))?.find((each) => each !== args.action);
  return action ? { name, args: { name: args.name, action } } : undefined;
}

/** Nobody knows yet how long it is to or from sunset, so the end is a job of its own. */
function bySun(order: Order, first: Timing | undefined, start: Marks, end: Marks, context: Context): Made {
  const days = has(start, "repeat") ? { repeat: "", ...(start.days && { days: start.days }) } : {};
  const evening = start.sun === "sunset" && !has(end, "half", "part", "sun") ? { part: "night" } : {};
  const last = timingOf({ ...days, ...evening, ...end }, context);
  if (!last || "problem" in last) return last;
  const opposites = order.calls.flatMap((call) => oppositeOf(call) ?? []);
  if (order.steps || opposites.length < order.calls.length) return { problem: context.grammar.say("noEnd") };
  const ending = adding({ when: last.when, steps: stepsOf({ calls: opposites }) });
  // The end is kept first, so that nothing starts that would not stop.
  const starting = first ? [adding({ when: first.when, steps: stepsOf(order) })] : order.calls;
  return { calls: [ending, ...starting], timings: first ? [first, last] : [last] };
}

/** `first` is absent if it starts now. */
function from(first: Timing | undefined, order: Order, { start, end }: Moment, context: Context): Made {
  const timings = first ? [first] : [];
  const args = { ...(first && { when: first.when }), steps: order.steps ?? stepsOf(order) };
  if (!end && !start.for) return { calls: first ? [adding(args)] : order.calls, timings };
  if (!end) return { calls: [adding({ ...args, for_s: sumOf(start.for) })], timings };
  if (has(start, "for")) return undefined;
  if (has(start, "sun") || has(end, "sun")) return bySun(order, first, start, end, context);
  const afterMs = first?.firstMs ?? context.nowMs;
  const last = timingOf(end, { ...context, afterMs });
  if (!last || "problem" in last) return last;
  const lengthMs = (last.firstMs ?? afterMs) - afterMs;
  if (lengthMs <= 0 || (has(start, "repeat") && lengthMs >= DAY_MS)) return undefined;
  return { calls: [adding({ ...args, for_s: Math.ceil(lengthMs / 1000) })], timings: [...timings, last] };
}

/** Undefined if the marks make no time together. */
export function callsOf(order: Order, moment: Moment, context: Context): Made {
  const { start, end } = moment;
  if (Object.keys(start).every((key) => key === "for")) return from(undefined, order, moment, context);
  // The end of "every hour from 9 to 5" is that of the runs, and not of the step.
  const [ofRuns, ofStep] = start.every ? [end, undefined] : [undefined, end];
  const first = timingOf(start, context, ofRuns);
  return first && "when" in first ? from(first, order, { start, end: ofStep }, context) : first;
}
