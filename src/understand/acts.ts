import type { Verb } from "../home/device.js";
import type { KnownDevice } from "../home/home.js";

/** What the interpreter can choose for a device. Its head was trained on this order. */
export const ACTS = [
  ...(["read", "on", "off", "up", "down", "set", "heat", "cool", "open", "close", "stop", "lock", "unlock"] as const),
  ...(["play", "pause", "next", "previous", "mute", "unmute", "start", "dock", "run"] as const),
  ...(["add", "complete", "remove"] as const),
];
export type Act = (typeof ACTS)[number];

/** What it can choose instead: no change is wanted, it is not about the home, or the home has no such device. */
export const VERDICTS = ["nothing", "other", "missing"] as const;
export type Verdict = (typeof VERDICTS)[number];

const NEEDS: Partial<Record<Act, Verb[]>> = {
  up: ["set", "temperature"],
  down: ["set", "temperature"],
  set: ["set", "temperature", "color", "white"],
  heat: ["mode"],
  cool: ["mode"],
};

export function actsOf({ verbs }: KnownDevice): Act[] {
  return ACTS.filter((act) => act === "read" || verbs.some((verb) => NEEDS[act]?.includes(verb) ?? verb === act));
}
