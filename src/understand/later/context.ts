import type { ToolCall } from "../../toolbox/tool.js";
import { type Plan, Planner } from "../plan.js";
import type { Scene } from "../scene.js";
import type { Wish } from "../wish.js";
import type { Marked } from "./marked.js";
import type { Problem, Setting, Timing } from "./timing.js";

export type Pending = NonNullable<Wish["later"]>;

/** One sentence about later, and all that it is read against. */
export interface Context extends Setting {
  marked: Marked;
  scene: Scene;
  /** The sentence, and the answers that it has had. */
  pending: Pending;
  /** Reads the command inside it. */
  read(words: string, scene: Scene): Plan | undefined | Promise<Plan | undefined>;
}

export function planOf({ scene, grammar }: Context, parts: Partial<Plan>): Plan {
  return new Planner(scene.home, grammar.code).of({ ...parts, isLater: true });
}

export const refusal = (context: Context, { problem }: Problem): Plan => planOf(context, { text: problem });

/** The answer comes back as `pending.answer`. */
export function asking(context: Context, key: "when" | "howLong"): Plan {
  const wish = { later: context.pending };
  return planOf(context, { text: context.grammar.say(key), question: { devices: [], wish } });
}

/** A plan of calls, whose reply starts by saying how unclear times were taken. */
export function scheduling(context: Context, calls: ToolCall[], timings: readonly Partial<Timing>[]): Plan {
  const readings = timings.flatMap(({ reading }) => reading ?? []);
  return planOf(context, { calls, text: readings.join(context.grammar.file.spacer) || undefined });
}

export const adding = (args: Record<string, unknown>): ToolCall => ({ name: "schedule_add", args });
