import type { Skill } from "../../toolbox/skills/library.js";
import type { ToolCall } from "../../toolbox/tool.js";
import type { Offerable } from "./relevance.js";

const CALLS_MAX = 6;

/**
 * What can be done of a skill with no model that follows prose: the readings that it names and that take no argument,
 * in its order. One alone is no routine, since it will be there for the sake of another step.
 */
export function routineOf({ body }: Skill, tools: readonly Offerable[]): ToolCall[] {
  const isReading = ({ effect, keywords, parameters }: Offerable): boolean =>
    effect === "read" && keywords?.length !== 0 && ![parameters.required ?? []].flat().length;
  const named = new Set(body.match(/\b[A-Za-z]\w*_[\w-]+/g));
  const calls = [...named].filter((name) => tools.some((tool) => tool.name === name && isReading(tool)));
  return calls.length > 1 ? calls.slice(0, CALLS_MAX).map((name) => ({ name, args: {} })) : [];
}
