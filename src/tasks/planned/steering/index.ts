import type { TaskParts } from "../../parts.js";
import type { Board, Steering } from "../task.js";

export function steer(board: Board, { config }: TaskParts): Steering {
  return {
    tools: [],
    review() {
      const free = config.TASKS_RUNNING_MAX - board.list().filter(({ isActive }) => isActive).length;
      const queued = board.list().filter(({ status }) => status === "queued");
      for (const task of queued.sort((a, b) => b.priority - a.priority).slice(0, Math.max(0, free))) task.start();
    },
    onFailure: async () => undefined,
    takeMail: () => [],
    stop() {},
  };
}
