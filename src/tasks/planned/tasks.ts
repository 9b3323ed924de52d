import type { TaskParts, TaskUnit } from "../parts.js";

export class Tasks implements TaskUnit {
  readonly tools = [];
  constructor(readonly parts: TaskParts) {}
  start(): void {}
  stop(): void {}
}
