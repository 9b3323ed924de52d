import type { Tool } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import type { Board } from "../task.js";

export function agentTools(_board: Board, _parts: TaskParts): Tool[] {
  return [];
}
