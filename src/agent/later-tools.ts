/** The tools of jobs, rules, tasks and memory. An owner's tool may have such a name too, so they are known by their supplier. */
import type { Registry } from "../toolbox/registry.js";
import type { Tool, ToolCall } from "../toolbox/tool.js";

const OF_MEMORY = ["notes", "knowledge", "experience"];
const UNITS = ["jobs", "rules", "tasks", ...OF_MEMORY];
const PLANNED_BY_REFLEX = /^(?:schedule|rule|task|memory|knowledge)_|^device_why$/;

export function unitOf(tool: Tool, registry: Registry): string | undefined {
  return UNITS.find((unit) => unit === registry.supplierOf(tool));
}

export const isOfMemory = ({ unit = "" }: { name: string; unit?: string }): boolean => OF_MEMORY.includes(unit);

/** Memory has had its say before any errand, and its everyday keywords, such as "forget", would rule one out. */
export async function errandTools(registry: Registry): ReturnType<Registry["described"]> {
  const tools = await registry.described();
  return tools.filter(({ name }) => !OF_MEMORY.includes(registry.supplierOf(registry.named(name)) ?? ""));
}

/** Whether a call that was meant for one of them would go to a tool of the owner's. */
export async function missesUnit(calls: readonly ToolCall[], registry: Registry): Promise<boolean> {
  for (const { name } of calls.filter((call) => PLANNED_BY_REFLEX.test(call.name))) {
    await registry.update(name);
    if (registry.all().some((tool) => tool.name === name && !unitOf(tool, registry))) return true;
  }
  return false;
}
