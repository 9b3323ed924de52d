import type { Caller } from "../../kernel/trust.js";
import type { Tool, ToolCall } from "../../toolbox/tool.js";
import type { Plan } from "../../understand/plan.js";
import type { Heard, MemoryParts, MemoryUnit } from "../parts.js";

export class Experience implements MemoryUnit {
  readonly tools: Tool[] = [];

  constructor(readonly parts: MemoryParts) {}

  /** The plan of a lesson that fits the request and still applies. */
  async replay(_heard: Heard): Promise<Plan | undefined> {
    return undefined;
  }

  /** Keeps a phrase that the user has taught, in the place of any with the same words. */
  teach(_phrase: string, _calls: readonly ToolCall[], _caller: Caller): void {}

  list(_query?: string): unknown {
    return {};
  }

  stop(): void {}
}
