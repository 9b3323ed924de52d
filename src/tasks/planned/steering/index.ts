import type { Tool } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import type { Input } from "../agents/assignment.js";
import type { Task } from "../task.js";
import type { Tasks } from "../tasks.js";
import { closeAll } from "./closing.js";
import { Countermands } from "./countermand.js";
import { Impact } from "./impact.js";
import { unread } from "./mail.js";
import { rollBackFailure } from "./rollback.js";
import { steeringTools } from "./tools.js";

/**
 * Decides which tasks run: nothing else calls `Task.start`. To roll one back, pause it, `perform` each deed's undo with
 * `undoes`, and `note` a rollback entry.
 */
export interface Steering {
  tools: Tool[];
  /** Called soon after the service starts, and after any task is submitted, queued, paused or ended. Never while stopped. */
  review(): void;
  /** Takes the steps that would have shut what a task leaves on, unless that is `taken`, or set by a task that holds it. */
  makeSafe(task: Task, taken: readonly string[]): Promise<void>;
  /** Called before a task's failure is logged and told. What it gives, such as a rollback's report, joins the result. */
  onFailure(task: Task): Promise<string | undefined>;
  /** What other tasks have sent. It is given to the task's next agent. */
  takeMail(task: Task): Input[];
  stop(): void;
}

export function steer(board: Tasks, parts: TaskParts): Steering {
  const impact = new Impact(board, parts);
  let countermands: Countermands | undefined;
  return {
    tools: steeringTools(board, parts),
    review() {
      countermands ??= new Countermands(board, parts);
      // The sort is stable, so among equals the oldest goes first.
      const tasks = board
        .list()
        .filter(({ isFinished }) => !isFinished)
        .sort((a, b) => b.priority - a.priority);
      for (const task of tasks) {
        const active = tasks.filter(({ isActive }) => isActive);
        for (const high of active) impact.hold(task, high);
        const rivals = active.filter(({ priority }) => priority >= task.priority || !impact.isOnFor(task));
        if (rivals.length < parts.config.TASKS_RUNNING_MAX) task.start();
      }
      for (const task of tasks) impact.tend(task);
    },
    makeSafe: (task, taken) => closeAll(task, [...taken, ...impact.taken(task)], parts),
    onFailure: (task) => rollBackFailure(task, parts),
    takeMail: unread,
    stop() {
      impact.stop();
      countermands?.stop();
    },
  };
}
