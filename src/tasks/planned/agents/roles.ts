import type { TaskParts } from "../../parts.js";

export interface Role {
  name: string;
  /** Tasks look for the types planner, executor and critic. */
  type: string;
  description: string;
}

/** Synchronous, because a plan's agents are checked while its call is assessed. */
export function loadRoles(_parts: TaskParts): Role[] {
  return [];
}
