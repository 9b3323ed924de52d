import type { Tool } from "../../toolbox/tool.js";
import type { Experience } from "../experience/experience.js";

export function teachingTools(_experience: Experience): Tool[] {
  return [];
}
