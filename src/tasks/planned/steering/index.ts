/** Decides which tasks run. */
import type { TaskParts } from "../../parts.js";
import type { Board, Steering } from "../task.js";
import { Countermands } from "./countermand.js";
import { Impact } from "./impact.js";
import { unread } from "./mail.js";
import { rollBackFailure } from "./rollback.js";
import { steeringTools } from "./tools.js";

export function steer(board: Board, parts: TaskParts): Steering {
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
    onFailure: (task) => rollBackFailure(task, parts),
    takeMail: unread,
    stop() {
      impact.stop();
      countermands?.stop();
    },
  };
}
