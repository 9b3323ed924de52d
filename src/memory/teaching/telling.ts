/** What is said about teaching, by reflex and by its tools alike. */

import { DEVICE_SET } from "../../home/select.js";
import { Wording } from "../../home/wording.js";
import type { Caller } from "../../kernel/trust.js";
import type { Grammar } from "../../understand/later/rules/grammar.js";
import { type Order, verbOf, type Wish } from "../../understand/wish.js";
import type { Devices } from "../../understand/words/vocabulary.js";
import { callOf, type Lesson, type Step } from "../experience/lesson.js";
import type { MemoryParts } from "../parts.js";
import { grammarOf } from "./sentence.js";

export const TEACH = "experience_teach";
export const FORGET = "experience_forget";

/** Why this caller can teach nothing, if that is so. */
export function obstacleTo({ role, cause }: Caller, grammar: Grammar, { config }: MemoryParts): string | undefined {
  if (config.EXPERIENCE !== "on") return grammar.say("setting", { setting: config.EXPERIENCE });
  return role === "guest" ? grammar.say("guest") : cause && grammar.say("unattended");
}

function wordWish({ verb, property, amount, unit }: Wish, devices: Devices, names: string, grammar: Grammar): string {
  const isLight = devices.every(({ kind }) => kind === "light") && property !== "white";
  const words = grammar.say(isLight ? (verb === "up" ? "brighten" : "dim") : String(verb), { names });
  return amount === undefined ? words : `${words} (${amount}${unit === "percent" ? "%" : ""})`;
}

/** "dim the Floor Lamp and close the Blinds" */
export function summaryOf(steps: readonly Step[], caller: Caller, { home, toolbox }: MemoryParts): string {
  const [wording, grammar] = [new Wording(home, caller.language), grammarOf(caller.language)];
  const told = steps.map((step) => {
    const { tool, args, wish } = step;
    const devices = step.devices?.flatMap((id) => home.get(id) ?? []) ?? [];
    const names = wording.names(devices);
    if (wish) return wordWish(wish, devices, names, grammar);
    const order = { action: "set", ...args } as Order;
    if (tool === DEVICE_SET && order.action === "toggle") return grammar.say("toggle", { names });
    if (tool === DEVICE_SET) return wording.toDo(devices, { ...order, verb: verbOf(order) });
    try {
      return toolbox.foresee(callOf(step, home), caller).summary;
    } catch {
      // This caller may not make the call, or its tool is gone.
      return tool;
    }
  });
  return wording.list(told);
}

export function describe({ said, source, steps, names }: Lesson, caller: Caller, parts: MemoryParts): string {
  const grammar = grammarOf(caller.language);
  if (source !== "name") return grammar.say("taught", { phrase: said, summary: summaryOf(steps, caller, parts) });
  const [[id = "", former = ""] = []] = Object.entries(names);
  const device = parts.home.get(id);
  return grammar.say("means", {
    name: said,
    device: device ? new Wording(parts.home, grammar.code).name(device) : former,
  });
}
