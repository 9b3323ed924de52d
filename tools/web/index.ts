import type { Services, Tool } from "../../src/api/index.js";
import { pageTool } from "./page.js";
import { searchTools } from "./search.js";
import { weatherTool } from "./weather.js";

export default function webTools({ web }: Services): Tool[] {
  return [pageTool(web), ...searchTools(web), weatherTool(web)];
}
