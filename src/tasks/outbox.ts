import type { Author, TaskParts } from "./parts.js";

export class Outbox {
  constructor(readonly parts: TaskParts) {}
  async tell(to: Author, content: string): Promise<void> {
    await this.parts.bus.notify(to, content);
  }
  start(): void {}
  stop(): void {}
}
