import type { Home } from "../home/home.js";
import { hasRisk } from "../home/kinds.js";
import type { ToolCall } from "../toolbox/tool.js";
import { isRiskyWish } from "./orders.js";
import type { Wish } from "./wish.js";

/** All that a sentence is read against. */
export interface Scene {
  home: Home;
  /** The codes of the languages that it may be in, the likeliest first. English when absent. */
  languages?: readonly string[];
  /** The room that the speaker is in. */
  area?: string;
  /** The ids of the devices that the chat last dealt with. */
  recent?: readonly string[];
  /** What was last asked of them. */
  wish?: Wish;
  /** The calls that would take that back. */
  undo?: readonly ToolCall[];
}

/** The calls that take the last request back, unless they could open a way in: a change of mind unlocks no door. */
export function harmlessUndo({ home, recent = [], wish = {}, undo = [] }: Scene): readonly ToolCall[] {
  const devices = recent.flatMap((id) => home.get(id) ?? []);
  return devices.some((device) => hasRisk(device) && !isRiskyWish(device, wish)) ? [] : undo;
}
