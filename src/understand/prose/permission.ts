/** Which changes the user's words allow a model to make. */
import type { Home } from "../../home/home.js";
import { DEVICE_SET } from "../../home/select.js";
import type { Clause } from "./clause.js";
import type { Intent } from "./intent.js";

/** The tools that keep something for later. */
export const DEFERRING = [
  "schedule_add",
  "schedule_change",
  "cron_add",
  "rule_add",
  "rule_change",
  "task_submit",
  "experience_teach",
];

const NOT_ASKED = "Not done: the request did not ask for that device to change.";

/** How many changes to this device the user's words spell out. */
export function changesAsked({ clauses }: Intent, id: string): number {
  const asks = ({ mood, isChange, verbs }: Clause): boolean => isChange || (mood === "statement" && verbs.length > 0);
  return clauses.filter((clause) => asks(clause) && clause.devices.some((device) => device.id === id)).length;
}

/** Why the user's words rule out a change to these devices, if they do. */
export function objectionTo(
  { clauses, objection, isForLater }: Intent,
  ids: readonly string[],
  home: Home,
  tool = DEVICE_SET,
): string | undefined {
  if (objection && !(isForLater && DEFERRING.includes(tool))) return objection;
  const reached = new Set(clauses.flatMap(({ reach }) => reach.map(({ id }) => id)));
  // A device with no room may be in any.
  if (new Set(ids.map((id) => home.get(id)?.areaKey || id)).size > 1 && !ids.every((id) => reached.has(id))) {
    return "Not done: the request did not ask for devices in several rooms. Say which room or devices you mean.";
  }
  // A command that names nothing may mean the device that was asked about.
  const isOpenEnded = clauses.some(({ mood, devices }) => mood === "command" && devices.length === 0);
  // "The plugs" is no name for the freezer's.
  if (ids.length > 1 && ids.some((id) => home.get(id)?.inAll === false && !reached.has(id))) return NOT_ASKED;
  const isSpared = (id: string): boolean => {
    const moods = clauses.filter(({ devices }) => devices.some((device) => device.id === id)).map(({ mood }) => mood);
    // The last word counts: "turn off the lights, but not the lamp".
    const last = moods.findLast((mood) => mood === "command" || mood === "negation");
    return last ? last === "negation" : moods.includes("question") && !isOpenEnded;
  };
  return ids.some(isSpared) ? NOT_ASKED : undefined;
}
