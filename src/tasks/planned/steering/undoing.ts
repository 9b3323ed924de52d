/** What a rollback has to do, worked out from the log, the journal and how things are now. */

import { DEVICE_SET } from "../../../home/select.js";
import { isRecord } from "../../../kernel/json.js";
import type { Recorded } from "../../../toolbox/journal.js";
import type { ToolCall } from "../../../toolbox/tool.js";
import type { TaskParts } from "../../parts.js";
import { deviceMark, differ, fileMark } from "../marks.js";
import type { Deed, Task } from "../task.js";
import { changesOf, devicesOf, lastChange, namesOf, orderIn } from "./orders.js";

/** Commands that set the same thing, of which only the earliest value matters. The rest set power and level. */
const ASPECTS: Record<string, string> = {
  ...{ color: "color", white: "color", temperature: "target", mute: "muted", unmute: "muted" },
  ...{ play: "playing", pause: "playing" },
};

export interface Undo {
  deed: Deed;
  /** Absent if there is no way back. */
  call?: ToolCall;
  device?: string;
  file?: string;
  /** Later deeds on the same device that this takes back too. Replayed one by one, they would open a valve to close it. */
  covers: Deed[];
  /** Why it must be left as it is. */
  obstacle?: string;
}

export const causeOf = ({ id }: Task): string => `the rollback of task ${id}`;

function undosOf(deed: Deed, { workspace }: TaskParts): Undo[] {
  const { outcome = "unknown", undo } = deed.end ?? {};
  if (undo) {
    return undo.map((call) => {
      const { name, path } = isRecord(call.args) ? call.args : {};
      const device = call.name === DEVICE_SET ? String(name) : undefined;
      const file = typeof path === "string" && /file/.test(call.name) ? workspace.nameOf(path) : undefined;
      return { deed, call, device, file, covers: [] };
    });
  }
  const devices = devicesOf(deed);
  const obstacle =
    outcome === "unknown"
      ? "its outcome is unknown"
      : `${devices.length > 0 ? "no earlier state is known to go back to" : `${deed.tool} has no undo`}`;
  if (outcome === "failed") return [];
  return (devices.length > 0 ? devices : [undefined]).map((device) => ({ deed, device, covers: [], obstacle }));
}

/** Undefined where each command has to be taken back by itself, as on a list. */
function aspectOf({ call, device }: Undo, { home }: TaskParts): string | undefined {
  const { action = "set" } = orderIn(call?.args);
  const { kind } = home.get(device ?? "") ?? {};
  if (!call || !device || kind === "todo") return undefined;
  return `${device} ${kind === "media_player" && action === "set" ? "volume" : (ASPECTS[action] ?? "value")}`;
}

function hasMoved(task: Task, id: string, parts: TaskParts): boolean {
  const { outcome, devices = {} } = lastChange(task, id)?.end ?? {};
  return differ(devices[id] ?? "", deviceMark(id, parts), outcome);
}

function isOverruled(task: Task, { deed, device = "" }: Undo, journal: readonly Recorded[]): boolean {
  return journal.some(
    ({ at, devices, cause = "", end }) =>
      at > deed.at &&
      devices?.includes(device) &&
      !["refused", "failed"].includes(end?.outcome ?? "") &&
      !cause.startsWith(`the task ${task.id} `) &&
      !cause.endsWith(causeOf(task)),
  );
}

/** Asked just before each undo, since the one before it has to have put the file back to where this one left it. */
export function fileObstacle(task: Task, { deed, file }: Undo, parts: TaskParts): string | undefined {
  if (file === undefined) return undefined;
  const [then = "", now] = [deed.end?.files[file], fileMark(file, parts)];
  const last = changesOf(task).findLast(({ end }) => end?.files[file] !== undefined);
  // A large file is marked by its size and time, and an undo moves the time.
  const isRestored = last?.undoes && last.end?.files[file] === now && then.split("@")[0] === now.split("@")[0];
  return then === now || isRestored ? undefined : `${file} has been changed since`;
}

/** For the deeds after entry `to` that still stand, newest first. */
export function planUndoing(task: Task, to: number, parts: TaskParts): Undo[] {
  const changes = changesOf(task);
  const all = changes.filter(({ undoes }) => !undoes).flatMap((deed) => undosOf(deed, parts));
  // One whose outcome is unknown counts, since it must not be repeated.
  const undoneAt = ({ deed, device, file }: Undo): number =>
    changes.findLast(
      ({ undoes, end, devices, files }) =>
        undoes === deed.id &&
        end?.outcome !== "failed" &&
        (!device || devices.includes(device)) &&
        (!file || files.includes(file)),
    )?.id ?? 0;
  const isAlike = (a: Undo, b: Undo): boolean => a === b || (aspectOf(a, parts) ?? a) === aspectOf(b, parts);
  const undone = all.map((undo) => ({ undo, at: undoneAt(undo) })).filter(({ at }) => at > 0);
  const isSettled = (each: Undo): boolean =>
    undone.some(({ undo, at }) => undo.deed.id <= each.deed.id && at > each.deed.id && isAlike(undo, each));
  const open = all.filter((undo) => undo.deed.id > to && !isSettled(undo));
  const journal = open.some(({ device }) => device) ? parts.journal.read() : [];
  const plan: Undo[] = [];
  for (const undo of open) {
    const { device } = undo;
    if (device && aspectOf(undo, parts) && (hasMoved(task, device, parts) || isOverruled(task, undo, journal))) {
      undo.obstacle = `${namesOf([device], parts.home)} has been changed since`;
    }
    // Going back only part of the way could stop at "open".
    const lost = plan.find((each) => device && each.device === device && !each.call);
    if (lost && aspectOf(undo, parts)) undo.obstacle ??= "it is not known how the device was before the task";
    const first = undo.obstacle ? undefined : plan.find((each) => !each.obstacle && isAlike(each, undo));
    if (first) first.covers.push(undo.deed);
    else plan.push(undo);
  }
  return plan.reverse();
}
