/** Finds the action in the journal that a device's change came of. */

import type { Change } from "../../home/changes.js";
import { type State, VERBS, type Verb } from "../../home/device.js";
import type { Home, KnownDevice } from "../../home/home.js";
import { KINDS } from "../../home/kinds.js";
import { phrasebook } from "../../home/phrasebook.js";
import { DEVICE_SET } from "../../home/select.js";
import type { Recorded } from "../../toolbox/journal.js";
import type { TaskParts } from "../parts.js";
import { UNDER_WAY, withMembers } from "./traces.js";

/** How long a device can take to follow its group or scene, or a command that Mote gave up waiting for. */
const FOLLOW_MS = 5000;
const LATE_MS = 30_000;
const AT_REST = ["off", "closed", "closing", "standby"];

type Parts = Pick<TaskParts, "home" | "config">;

interface Reason {
  entry: Recorded;
  /** False if only the timing speaks for it. */
  isSure: boolean;
}

/** The journal keeps no arguments, but a command's summary is one of the phrasebook's forms. */
function verbsOf({ tool, summary }: Recorded, { config }: Parts): Verb[] {
  const fits = (form: string): boolean => {
    const pieces = form.split(/\{\w+\}/);
    const [start = "", end = ""] = [pieces[0], pieces.at(-1)];
    return summary.startsWith(start) && summary.endsWith(end) && pieces.every((piece) => summary.includes(piece));
  };
  for (const language of tool === DEVICE_SET ? new Set(["en", ...config.LANGUAGES]) : []) {
    const verbs = VERBS.filter((verb) => fits(phrasebook(language).replies.verbs[verb].toDo));
    if (verbs.length > 0) return verbs;
  }
  return [];
}

/** Whether an action could have left the device so. Of a scene or a raw message, the direction is not known. */
export function leadsTo(entry: Recorded, device: KnownDevice, state: State, parts: Parts): boolean {
  const { value = "" } = state;
  const verbs = verbsOf(entry, parts);
  const leads = (verb: Verb): boolean => {
    const rule = KINDS[device.kind].verbs[verb];
    if (!rule || verb === "mode") return verb === "run" || verb === "mode";
    if (rule.amount || rule.text) return !AT_REST.includes(value) || value === "closing" || /\D0%/.test(entry.summary);
    const isOpening = verb === "open" && value === "open";
    return isOpening || rule.via?.includes(value) === true || rule.isReached({ value }, { verb }, device, {});
  };
  return verbs.length === 0 || verbs.some(leads);
}

/** How an action bears on a device: it names it, reaches it through a group or scene, or ran something whose reach is hidden. */
export function reachOf(
  { devices = [], tool, end }: Recorded,
  { id }: KnownDevice,
  home: Home,
): "named" | "group" | "hidden" | undefined {
  const hasFailed = end?.outcome === "refused" || (end?.outcome === "failed" && devices.length <= 1);
  if (hasFailed || (tool !== DEVICE_SET && !tool.startsWith("mqtt_"))) return undefined;
  if (devices.includes(id)) return "named";
  if (withMembers(devices, home).has(id) || devices.some((other) => withMembers([id], home).has(other))) return "group";
  const isOpaque = (other: KnownDevice | undefined): boolean =>
    other?.verbs.includes("run") === true && !other.members?.length;
  return devices.some((other) => isOpaque(home.get(other))) ? "hidden" : undefined;
}

function slackMsOf({ end, tool }: Recorded, reach: string, { config }: Parts): number {
  if (end?.outcome === "started") return config.CONFIRM_NOTICE_S * 1000;
  if (reach !== "named" || tool !== DEVICE_SET) return FOLLOW_MS;
  // A command that was judged had its whole effect before it ended, or found the device already so.
  return end?.outcome === "confirmed" || end?.outcome === "failed" ? 0 : LATE_MS;
}

/** A timed order is carried out by a job, and the reason is whoever set that up: a rule, or a person who is still waiting. */
function withOrigin(entry: Recorded, journal: readonly Recorded[]): Recorded {
  const { cause, summary, sender, at } = entry;
  if (!cause || /^the (rule|task) /.test(cause)) return entry;
  const origin = journal.findLast(
    (each) =>
      each.tool === "schedule_add" &&
      each.at <= at &&
      each.sender === sender &&
      (cause.includes(each.summary) || each.summary.includes(summary)),
  );
  if (!origin) return entry;
  const isWithin = at <= (origin.end?.at ?? at);
  if (isWithin) return { ...entry, cause: origin.cause, summary: origin.summary };
  return origin.cause ? { ...entry, cause: `${origin.cause}, through ${cause}` } : entry;
}

export function reasonFor(
  arrival: Change,
  device: KnownDevice,
  journal: readonly Recorded[],
  parts: Parts,
): Reason | undefined {
  const { home } = parts;
  const from = arrival.before.value ?? "";
  // What moved a motor is what started it.
  const start = UNDER_WAY.includes(from)
    ? home.changesOf(device.id).find(({ now, before }) => now.value === from && before.value !== from)
    : undefined;
  const { wallMs, earlierMs = 0, now } = start && start.uptimeMs <= arrival.uptimeMs ? start : arrival;
  const reasons = journal.flatMap((entry) => {
    // A command that has had its effect once is not the reason for a second.
    const reach = entry.at <= wallMs && entry.at > earlierMs ? reachOf(entry, device, home) : undefined;
    const endMs = reach ? (entry.end?.at ?? wallMs) + slackMsOf(entry, reach, parts) : 0;
    if (!reach || wallMs > endMs || !leadsTo(entry, device, now, parts)) return [];
    const isLate =
      reach === "named" && wallMs > (entry.end?.at ?? wallMs) + FOLLOW_MS && entry.end?.outcome !== "started";
    return [{ entry, isSure: reach !== "hidden" && !isLate }];
  });
  const reason = reasons.find(({ isSure }) => isSure) ?? reasons.at(-1);
  return reason && { ...reason, entry: withOrigin(reason.entry, journal) };
}
