/** Tasks in words. All of it is built from the log and from what devices report. */

import { spanOf, Wording } from "../../home/wording.js";
import { capitalised, clip, counted, listOf, squeeze } from "../../kernel/text.js";
import type { TaskParts } from "../parts.js";
import type { Entry, PlanStep, Status } from "./format.js";
import { entriesOf, isGood, type Metrics, metricsOf, progressOf, stepsLeft, unmended } from "./state.js";
import type { Task } from "./task.js";

const LINE_CHARS_MAX = 200;
const RESULT_CHARS_MAX = 4000;
const AT_REST = ["off", "closed", "closing", "locked", "locking", "idle", "paused", "docked", "returning"];
const MAY_REST = ["light", "switch", "fan", "cover", "valve", "lock", "climate", "media_player", "vacuum"];

const sentence = (text: string): string => (/[.!?…]["')]?$/.test(text) ? text : `${text}.`);
const line = (text: string): string => clip(squeeze(text), LINE_CHARS_MAX);

export const titleOf = ({ id, goal }: Task): string => `Task ${id} (${clip(line(goal), 80)})`;

/** Seconds are kept where rounding them away would misstate a wait. */
function lengthOf(seconds: number): string {
  const unit = [86_400, 3600, 60].find((each) => seconds >= each) ?? 1;
  const rest = seconds % unit;
  if (unit === 1) return `${Number(seconds.toFixed(3))} second${seconds === 1 ? "" : "s"}`;
  return `${spanOf((seconds - rest) * 1000)}${rest >= 1 ? ` ${lengthOf(rest)}` : ""}`;
}

/** Worded to follow "Shall I". */
export function describeStep(step: PlanStep): string {
  if ("tool" in step) return step.summary;
  if ("wait_s" in step) return `wait ${lengthOf(step.wait_s)}`;
  if ("say" in step) return `say "${line(step.say)}"`;
  return step.agent ? `ask the ${step.agent} agent: "${line(step.do)}"` : `work out "${line(step.do)}"`;
}

/** What it switched on, opened or unlocked and is so still, and what it cannot be sure of. Empty if there is none. */
export function leftOpen(task: Task, { home }: Pick<TaskParts, "home">): string {
  const sent = task.deeds.filter(
    ({ isRead, end }) => !isRead && end?.outcome !== "refused" && end?.outcome !== "failed",
  );
  const ids = new Set(sent.flatMap(({ devices, end }) => [...devices, ...Object.keys(end?.devices ?? {})]));
  const lines = [...ids].map((id) => {
    const device = home.get(id);
    const last = sent.findLast(({ devices, end }) => devices.includes(id) || end?.devices[id]);
    if (!last || (device && !MAY_REST.includes(device.kind))) return "";
    const name = device ? new Wording(home).name(device) : id;
    const value = device?.state.value;
    const isUnsure = !value || ["unknown", "unconfirmed"].includes(last.end?.outcome ?? "unknown");
    const isPutBack = (last.undoes || last.isUndone) && !isUnsure;
    if (value && !AT_REST.includes(value) && !isPutBack) {
      return `${capitalised(name)} is left ${value}.`;
    }
    return isUnsure ? `Check ${name}: my last command was to ${last.summary}, and I cannot tell how it is left.` : "";
  });
  return lines.filter(Boolean).join(" ");
}

/** What came of a task: each change and fault, the results that nothing else used, and what never ran. */
export function account(task: Task, status: Status, why: string): string {
  const { steps, entries, deeds } = task;
  const progress = progressOf(entries);
  const results = steps.flatMap((step) => {
    const { outcome, text = "" } = progress.get(step.id)?.end ?? {};
    const changes = deeds.filter((deed) => deed.step === step.id && !deed.isRead && !deed.undoes && !deed.isUndone);
    const isUsed = steps.some((other) => other.needs.includes(step.id) && ("do" in other || "say" in other));
    const isTold = ("tool" in step || "do" in step) && (!isGood(outcome) || !isUsed);
    const told = isTold || ("tool" in step && changes.length > 0) ? text : "";
    const rest = "tool" in step && outcome ? [] : changes.map(({ end }) => end?.text ?? "");
    return [...rest.filter((each) => !told.includes(each)).map(line), clip(told.trim(), RESULT_CHARS_MAX)];
  });
  const said = [why, ...results].filter((text, n, all) => text && (n > 0 || !all.includes(text, 1)));
  const faults = unmended(deeds).map(({ end }) => line(end?.text ?? ""));
  const untold = faults.filter((fault) => !said.some((text) => line(text) === fault || text.includes(fault)));
  const left = stepsLeft(task).map(describeStep);
  const isUnsure = status === "completed" && deeds.some(({ end }) => end?.outcome === "unconfirmed");
  const verdict =
    status === "failed" ? "has failed" : `is ${status}${isUnsure ? ", but not all of it is confirmed" : ""}`;
  const undone = left.length > 0 ? [`Not done: ${clip(listOf(left), RESULT_CHARS_MAX)}`] : [];
  return [`${titleOf(task)} ${verdict}`, ...said, ...untold, ...undone].filter(Boolean).map(sentence).join(" ");
}

export function headline(task: Task, nowMs: number): string {
  const { steps, steps_done } = metricsOf(task, nowMs);
  const held = task.holds.length > 0 ? ` by ${listOf(task.holds)}` : "";
  const status = task.status.replace("_", " the ") + held;
  return `${titleOf(task)}: ${status}, priority ${task.priority}, ${steps_done} of ${steps} steps done.`;
}

/** A task as JSON. */
export function viewOf(task: Task, nowMs: number) {
  const { id, goal, status, holds, entries, steps } = task;
  const [submitted] = entriesOf(entries, "submitted");
  const progress = progressOf(entries);
  return {
    ...{ id, goal, status, holds, priority_level: task.priority, agent_config: task.config },
    ...{ metadata: submitted?.metadata, parent: task.parent?.id, submitted_at: submitted?.at },
    steps: steps.map((step) => {
      const { begin, end } = progress.get(step.id) ?? {};
      const state = end?.outcome ?? (task.isFinished ? "not done" : begin ? "begun" : "to do");
      const agent = "do" in step ? (begin?.agent ?? step.agent) : undefined;
      return { id: step.id, needs: step.needs, what: describeStep(step), agent, state, text: end?.text };
    }),
    result: task.isFinished ? entriesOf(entries, "status").at(-1)?.text : undefined,
    metrics: metricsOf(task, nowMs),
  };
}
export type TaskView = ReturnType<typeof viewOf>;

/** The metrics in words, which may be spoken, so what is zero is left out. */
function effortOf(metrics: Metrics): string {
  const times = (["running", "queued", "paused"] as const).flatMap((state) => {
    const seconds = Math.round(metrics[`${state}_ms`] / 1000);
    return seconds > 0 ? `${lengthOf(seconds)} ${state}` : [];
  });
  const { calls, model_calls, prompt_tokens, reply_tokens, replans } = metrics;
  const counts = {
    "tool call": calls,
    "model call": model_calls,
    token: prompt_tokens + reply_tokens,
    "re-plan": replans,
  };
  const all = [...times, ...Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? counted(count, noun) : []))];
  return all.length > 0 ? `It has taken ${listOf(all)}.` : "";
}

export function details(task: Task, nowMs: number): string {
  const { steps, result, metadata, metrics } = viewOf(task, nowMs);
  const after = (needs: string[]): string => (needs.length > 0 ? ` (after ${needs.join(", ")})` : "");
  return [
    headline(task, nowMs),
    ...steps.map(({ id, what, needs, state }) => `  ${id}: ${what}${after(needs)}: ${state}`),
    result,
    metadata && `Metadata: ${JSON.stringify(metadata)}`,
    effortOf(metrics),
  ]
    .filter(Boolean)
    .join("\n");
}

export function gistOf(entry: Entry): string {
  switch (entry.kind) {
    case "submitted":
      return entry.goal;
    case "status":
      return [entry.status, entry.text].filter(Boolean).join(": ");
    case "plan":
      return entry.steps.map(describeStep).join("; ");
    case "action_begin":
      return entry.undoes ? `${entry.summary} (undoes ${entry.undoes})` : entry.summary;
    case "model":
      return `${entry.model}: ${entry.promptTokens} tokens in, ${entry.replyTokens} out`;
    default:
      return "outcome" in entry ? `${entry.outcome}: ${entry.text}` : entry.text;
  }
}

export function describeEntry(entry: Entry): string {
  const { id, at, kind, step, agent } = entry;
  const where = [step && `step ${step}`, agent].filter(Boolean).join(", ");
  return `${id} ${new Date(at).toISOString()} ${kind}${where && ` [${where}]`} ${line(gistOf(entry))}`;
}
