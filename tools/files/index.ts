import type { Services, Tool } from "../../src/api/index.js";
import { editTool } from "./edit.js";
import { listTool } from "./list.js";
import { readTool } from "./read.js";
import { globTool, grepTool } from "./search.js";
import { writeTool } from "./write.js";

export default function fileTools(services: Services): Tool[] {
  return [readTool, writeTool, editTool, listTool, globTool, grepTool].map((tool) => tool(services));
}
