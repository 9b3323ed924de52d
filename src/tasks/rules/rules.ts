import type { IncomingMessage, ServerResponse } from "node:http";
import type { TaskParts, TaskUnit } from "../parts.js";

export class Rules implements TaskUnit {
  readonly tools = [];
  constructor(readonly parts: TaskParts) {}
  start(): void {}
  stop(): void {}
  async serveHook(_request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.writeHead(404).end();
  }
}
