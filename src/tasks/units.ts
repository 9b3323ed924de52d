import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError } from "../kernel/errors.js";

/** Each unit's symbol, and the names of its tools. */
export const UNITS = [
  { name: "jobs", symbol: "SCHEDULE", tools: /^(schedule|cron)_/ },
  { name: "rules", symbol: "RULES", tools: /^rule_|^device_why$/ },
  { name: "tasks", symbol: "TASKS", tools: /^task_|^delegate$/ },
] as const;

export const isAgendas = (tool: string): boolean => UNITS.some(({ tools }) => tools.test(tool));

/** Throws if this unit, or the one that has this tool, is switched off. */
export function requireOn(name: string, config: Config): void {
  const off = UNITS.find((unit) => (unit.name === name || unit.tools.test(name)) && !config[unit.symbol]);
  if (off) throw new MoteError("setting", `There are no ${off.name} while ${off.symbol} is off.`);
}
