import type { Tool } from "../../toolbox/tool.js";
import type { MemoryParts, MemoryUnit, RecallOptions, Recollection } from "../parts.js";

export class Knowledge implements MemoryUnit {
  readonly tools: Tool[] = [];

  constructor(readonly parts: MemoryParts) {}

  /** Only what is relevant and what the caller may see, the best first. */
  async recall(_query: string, _options: RecallOptions): Promise<Recollection[]> {
    return [];
  }

  list(_query?: string): unknown {
    return [];
  }

  stop(): void {}
}
