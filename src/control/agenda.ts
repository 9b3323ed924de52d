import { abortable } from "../kernel/clock.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import { parseJson } from "../kernel/json.js";
import type { Runtime } from "../runtime.js";
import { describeEntry } from "../tasks/planned/report.js";
import { isApprovedBy, OWNER } from "./call.js";
import type { Params, Result } from "./methods.js";

export async function list({ agenda }: Runtime, { of }: Params<"agenda">): Promise<Result<"agenda">> {
  return of === "tasks" ? (await agenda.require(of)).views() : (await agenda.require(of)).list();
}

export async function submitTask(
  runtime: Runtime,
  { args, approve }: Params<"submitTask">,
): Promise<Result<"submitTask">> {
  const tasks = await runtime.agenda.require("tasks");
  let needsApprovalTo: string | undefined;
  const isApproved = (summary: string): boolean => {
    if (!isApprovedBy(approve, summary)) needsApprovalTo = summary;
    return !needsApprovalTo;
  };
  try {
    const { id } = await tasks.submit(parseJson(args), OWNER, isApproved);
    return { outcome: "done", text: id, id };
  } catch (error) {
    if (!(error instanceof MoteError)) throw error;
    return { outcome: "refused", text: messageOf(error), needsApprovalTo };
  }
}

/** With `waits`, it answers only once there is an entry to give, or the task is over. */
export async function readTask(
  { agenda }: Runtime,
  { name, query, waits }: Params<"readTask">,
  { signal }: { signal: AbortSignal },
): Promise<Result<"readTask">> {
  const tasks = await agenda.require("tasks");
  const task = tasks.get(name, OWNER);
  while (waits && !task.isFinished && tasks.logs(task, query).length === 0) {
    let unsubscribe: (() => void) | undefined;
    const entry = new Promise((logged) => {
      unsubscribe = tasks.subscribe(logged);
    });
    await abortable(entry, signal).finally(unsubscribe);
  }
  const entries = query ? tasks.logs(task, query) : [];
  return { view: tasks.view(task), isFinished: task.isFinished, entries, lines: entries.map(describeEntry) };
}
