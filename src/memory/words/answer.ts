import type { Plan } from "../../understand/plan.js";
import type { Memory } from "../memory.js";
import type { Heard } from "../parts.js";

export async function answer(_heard: Heard, _memory: Memory): Promise<Plan | undefined> {
  return undefined;
}
