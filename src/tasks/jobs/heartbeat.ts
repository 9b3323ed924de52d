import type { TaskParts } from "../parts.js";

export async function beat(_parts: TaskParts): Promise<void> {}
