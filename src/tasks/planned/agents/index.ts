import type { Tool } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import type { Board } from "../task.js";
import { delegateTool } from "./delegate.js";

export function agentTools(board: Board, parts: TaskParts): Tool[] {
  return [delegateTool(board, parts)];
}
