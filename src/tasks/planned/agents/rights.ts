import { nearest } from "../../../kernel/text.js";
import type { Caller } from "../../../kernel/trust.js";
import type { Tool } from "../../../toolbox/tool.js";
import type { AgentContext } from "./assignment.js";
import type { Role } from "./roles.js";

export const DELEGATE = "delegate";
export const READ_RESULT = "read_result";

/** An agent starts or steers tasks only if its file says so. */
function matches(pattern: string, { name, effect }: Tool): boolean {
  if (pattern === "*" || pattern === "@read")
    return !name.startsWith("task_") && (pattern === "*" || effect === "read");
  return pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : pattern === name;
}

/** It may be a slip, or a tool that is off today, so the agent works without it. */
export function warnOfUnknownTools({ name, path, tools }: Role, { registry, warn }: AgentContext["parts"]): void {
  const all = registry.all();
  const unknown = tools.find((pattern) => !all.some((tool) => matches(pattern, tool)));
  const names = all.map((tool) => tool.name);
  warn(
    `agent ${name}`,
    unknown && `${path}: tools: there is no "${unknown}"; the closest is ${nearest(unknown, names)}.`,
  );
}

/** The parent, held to the role's tools as well as to its own limits. */
export function callerFor(role: Role, { parts, caller, task }: AgentContext): Caller {
  const barsTool = (name: string): string | undefined => {
    const tool = parts.registry.named(name);
    if (tool.asks) return "Refused: an agent cannot ask the user. Say in your reply what is missing.";
    // Outside a task, the calls of a script would be held only to the parent's scope.
    if (name === DELEGATE || (tool.delegates && !task)) return "Refused: an agent cannot hand its work on.";
    const isListed = name === READ_RESULT || role.tools.some((pattern) => matches(pattern, tool));
    return isListed ? undefined : `Refused: ${name} is not among the tools of the agent ${role.name}.`;
  };
  const { scope } = caller;
  return {
    ...caller,
    scope: {
      barsTool: (name) => scope?.barsTool(name) ?? barsTool(name),
      barsDevices: scope?.barsDevices?.bind(scope),
    },
  };
}
