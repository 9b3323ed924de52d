import { clip } from "../../../kernel/text.js";
import type { Caller } from "../../../kernel/trust.js";
import type { Action, Proposal } from "../../../toolbox/action.js";
import type { ToolCall } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import { isGood } from "../state.js";
import type { Deed, Task } from "../task.js";
import { changesOf } from "./orders.js";
import { causeOf, fileObstacle, planUndoing, type Undo } from "./undoing.js";

const REPORT_CHARS_MAX = 4000;

export interface Asker {
  caller: Caller;
  signal?: AbortSignal;
  hasLeave(undo: Undo): boolean;
}

/** What a call would do, unless it would be refused. That is left for the action path to say. */
export function foresee(call: ToolCall | undefined, caller: Caller, { toolbox }: TaskParts): Proposal | undefined {
  try {
    return call && toolbox.foresee(call, caller);
  } catch {
    return undefined;
  }
}

/** Logs that a deed is taken back with no call of its own, so that its step is really taken again. */
function strike(task: Task, { id: undoes, tool, summary }: Deed): void {
  const intent = { tool, key: "", summary: `take back "${summary}"`, isRead: true, devices: [], files: [], undoes };
  const { id: of } = task.note({ kind: "action_begin", ...intent });
  task.note({ kind: "action_end", of, outcome: "done", text: "It needs no call of its own.", devices: {}, files: {} });
}

function report({ id }: Task, to: number, done: string[], left: string[]): string {
  const point = to > 1 ? `log entry ${to}` : "its start";
  if (done.length + left.length === 0) return `Task ${id} has nothing to undo after ${point}.`;
  const extent = left.length === 0 ? "" : done.length > 0 ? "partly " : "not ";
  const rest = left.length > 0 ? `Not undone: ${left.join("; ")}.` : "";
  const lists = [done.join(" "), rest].filter(Boolean).map((list) => clip(list, REPORT_CHARS_MAX));
  return [`Task ${id} is ${extent}rolled back to ${point}.`, ...lists].join(" ");
}

/** Undoes what a task that is not running did after entry `to`. It is whole if nothing had to be left. */
export async function rollBack(
  task: Task,
  to: number,
  { signal, hasLeave, ...asker }: Asker,
  parts: TaskParts,
): Promise<{ text: string; isWhole: boolean; isUntrusted: boolean }> {
  const caller = { ...asker.caller, cause: [asker.caller.cause ?? [], causeOf(task)].flat().join(", in ") };
  const done: Action[] = [];
  const left = new Map<Undo, string>();
  for (const undo of planUndoing(task, to, parts)) {
    const { deed, call, file, covers } = undo;
    const isStuck = file !== undefined && [...left.keys()].some((later) => later.file === file);
    const obstacle = undo.obstacle ?? (isStuck ? "a later change of it stands" : fileObstacle(task, undo, parts));
    const request = { caller, signal, undoes: deed.id, isApproved: () => hasLeave(undo) };
    const action = call && !obstacle ? await task.perform(call, request) : undefined;
    if (action && isGood(action.outcome)) {
      done.push(action);
      for (const each of covers) strike(task, each);
    } else left.set(undo, `${deed.summary} (${(action?.text ?? obstacle ?? "").replace(/^Not done: |\.$/g, "")})`);
  }
  const idle = changesOf(task).filter(({ undoes, isUndone, end }) => !undoes && !isUndone && end?.undo?.length === 0);
  for (const deed of idle.filter(({ id }) => id > to)) strike(task, deed);
  const data = { undone: done.map(({ text }) => text), left: [...new Set(left.values())] };
  const text = report(task, to, data.undone, data.left);
  task.note({ kind: "rollback", to, text, data });
  if (task.status === "completed") await (await import("../cards.js")).settleCards(task);
  return { text, isWhole: left.size === 0, isUntrusted: done.some(({ untrusted }) => untrusted) };
}

/**
 * Nobody is there to approve. `rollback_on_failure` is leave to put back the task's own changes to files, but not to
 * unlock or open anything, nor for what policy.json wants asked.
 */
export async function rollBackFailure(task: Task, parts: TaskParts): Promise<string | undefined> {
  if (!task.config.rollback_on_failure) return undefined;
  // The undo of an edit may be a write, which the task itself need not be allowed.
  const caller = { ...task.caller, scope: undefined };
  const hasLeave = ({ call, file }: Undo): boolean => {
    const proposal = foresee(call, caller, parts);
    return proposal !== undefined && !proposal.rule && !proposal.wants && (file !== undefined || !proposal.risky);
  };
  return (await rollBack(task, 1, { caller, hasLeave }, parts)).text;
}
