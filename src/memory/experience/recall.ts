import type { Plan } from "../../understand/plan.js";
import type { Heard } from "../parts.js";
import type { Experience } from "./experience.js";

export async function recall(_heard: Heard, _experience: Experience): Promise<Plan | undefined> {
  return undefined;
}
