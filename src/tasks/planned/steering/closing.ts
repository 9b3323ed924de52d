/** A task that is held up, fails or is cancelled must not leave the water running. Its own closing steps see to that. */

import type { TaskParts } from "../../parts.js";
import { progressOf } from "../state.js";
import type { Task } from "../task.js";
import { type DeviceStep, isHazard, opening, orderIn, ordersAhead, shuts } from "./orders.js";

export interface Closing {
  step: DeviceStep;
  /** The deed that it ends. */
  undoes: number;
  dueUptimeMs: number;
}

/** When each step would be over if the task had not been paused, and only waits took time. */
function timetable(task: Task, { clock }: TaskParts): (id: string) => number {
  const progress = progressOf(task.entries);
  const uptimeAt = (wallMs: number): number => clock.uptimeMs() - Math.max(0, clock.now() - wallMs);
  const known = new Map<string, number>();
  const work = (id: string): number => {
    const { begin, end } = progress.get(id) ?? {};
    if (end) return uptimeAt(end.at);
    const step = task.steps.find((each) => each.id === id);
    const waitMs = step && "wait_s" in step ? step.wait_s * 1000 : 0;
    if (!begin) return Math.max(uptimeAt(task.entries[0]?.at ?? 0), ...(step?.needs ?? []).map(overAt)) + waitMs;
    return task.waitsUntilUptimeMs.get(begin.id) ?? uptimeAt(begin.at) + waitMs;
  };
  const overAt = (id: string): number => {
    if (!known.has(id)) known.set(id, work(id));
    return known.get(id) ?? 0;
  };
  return overAt;
}

/** The next step for each device that the task has left on, where that step shuts it and nobody has `taken` it over. */
export function closingsOf(task: Task, taken: readonly string[], parts: TaskParts): Closing[] {
  const overAt = timetable(task, parts);
  const ahead = ordersAhead(task).sort((a, b) => overAt(a.id) - overAt(b.id));
  return ahead.flatMap((step) => {
    const isNext = (id: string): boolean => ahead.find(({ devices }) => devices.includes(id)) === step;
    const free = step.devices.filter((id) => !taken.includes(id));
    const [deed] = free.flatMap((id) => (isNext(id) && isHazard(id, parts.home) && opening(task, id)) || []);
    if (!deed?.end || !shuts(orderIn(step.args))) return [];
    const args = { ...orderIn(step.args), name: free };
    return { step: { ...step, args, devices: free }, undoes: deed.id, dueUptimeMs: overAt(step.id) };
  });
}

/** Takes the step, though the task is paused. */
export async function close(task: Task, { step, undoes }: Closing, parts: TaskParts): Promise<void> {
  const request = { step: step.id, undoes, isTainted: step.tainted, isApproved: () => step.approved };
  task.note({ kind: "step_begin", step: step.id, text: step.summary });
  const { outcome, text } = await task.perform({ name: step.tool, args: step.args }, request);
  task.note({ kind: "step_end", step: step.id, outcome, text });
  if (outcome === "failed" || outcome === "refused") void parts.tell(task.author, `Task ${task.id}: ${text}`);
}

export async function closeAll(task: Task, taken: readonly string[], parts: TaskParts): Promise<void> {
  for (const closing of closingsOf(task, taken, parts)) await close(task, closing, parts);
}
