import type { Outcome } from "../kernel/frames.js";
import { listOf } from "../kernel/text.js";
import type { Observed } from "./control.js";
import type { Command, Device, Verb } from "./device.js";
import type { Age, Home } from "./home.js";
import { withUnit } from "./kinds/rules.js";
import { KINDS, rangeOf } from "./kinds.js";
import { fold } from "./names.js";

/** Past this many, a reply counts devices. */
const NAMED_MAX = 8;
/** A reading this young is simply "now". */
const FRESH_MS = 60_000;

/** `%` stands for the devices and `#` for the argument. */
const VERB_FORMS: Record<Verb, { toDo: string; done: string; state?: string; begun: string }> = {
  on: { toDo: "turn on %", done: "Turned on %", state: "on", begun: "turn on" },
  off: { toDo: "turn off %", done: "Turned off %", state: "off", begun: "turn off" },
  open: { toDo: "open %", done: "Opened %", state: "open", begun: "open" },
  close: { toDo: "close %", done: "Closed %", state: "closed", begun: "close" },
  stop: { toDo: "stop %", done: "Stopped %", state: "still", begun: "stop" },
  lock: { toDo: "lock %", done: "Locked %", state: "locked", begun: "lock" },
  unlock: { toDo: "unlock %", done: "Unlocked %", state: "unlocked", begun: "unlock" },
  set: { toDo: "set % to #", done: "Set % to #", state: "at #", begun: "move to #" },
  color: { toDo: "make % #", done: "Made % #", state: "#", begun: "change colour" },
  white: { toDo: "set % to #", done: "Set % to #", state: "at #", begun: "change its shade of white" },
  temperature: { toDo: "set % to #", done: "Set % to #", state: "set to #", begun: "be set to a temperature" },
  mode: { toDo: "put % in # mode", done: "Put % in # mode", state: "in # mode", begun: "change mode" },
  play: { toDo: "resume %", done: "Resumed %", state: "playing", begun: "play" },
  pause: { toDo: "pause %", done: "Paused %", state: "paused", begun: "pause" },
  next: { toDo: "skip ahead on %", done: "Skipped ahead on %", begun: "skip ahead" },
  previous: { toDo: "skip back on %", done: "Skipped back on %", begun: "skip back" },
  mute: { toDo: "mute %", done: "Muted %", state: "muted", begun: "mute" },
  unmute: { toDo: "unmute %", done: "Unmuted %", state: "unmuted", begun: "unmute" },
  start: { toDo: "start %", done: "Started %", state: "running", begun: "start" },
  dock: { toDo: "send % to its dock", done: "Sent % to its dock", state: "docked", begun: "dock" },
  run: { toDo: "trigger %", done: "Triggered %", begun: "be triggered" },
  add: { toDo: "add # to %", done: "Added # to %", begun: "add items" },
  complete: { toDo: "tick off # on %", done: "Ticked off # on %", begun: "tick items off" },
  remove: { toDo: "remove # from %", done: "Removed # from %", begun: "remove items" },
};

/** What `#` stands for. */
function argumentOf({ verb, value, text = "" }: Command, [device]: readonly Device[]): string {
  if (value !== undefined) return withUnit(value, device && rangeOf(device, verb)?.unit);
  return verb === "color" || verb === "mode" ? text.replaceAll("_", " ") : JSON.stringify(text);
}

export function spanOf(ms: number): string {
  const units = [
    ["day", 86_400_000],
    ["hour", 3_600_000],
    ["minute", 60_000],
  ] as const;
  const [unit, length] = units.find(([, each]) => ms >= each) ?? ["second", 1000];
  const count = Math.floor(ms / length);
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}

/** "5 minutes ago". Undefined when nothing can be said. */
function ageText({ ms, isExact, isStale }: Age): string | undefined {
  if (isExact) return `${spanOf(ms)} ago`;
  return isStale ? `at least ${spanOf(ms)} ago` : undefined;
}

const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
const isPlural = ({ name }: Device): boolean => /s$/i.test(name) && !/([sui'’]|\bga|ma|\Bstair)s$/i.test(name);
const withArticle = (name: string): string => (/^(the|my|our) |^\S+['’]s /i.test(name) ? name : `the ${name}`);

/** "in the Den", "in Anna's Room". */
export const inRoom = (area: string): string => `in ${withArticle(area)}`;

const PLURALS: Record<string, string> = { is: "are", was: "were", has: "have", does: "do", reports: "report" };

/** Gives `why` its subject. Only its first sentence is about the devices: the rest quotes an error. */
function because(why: string, many: boolean): string {
  if (!many) return `it ${why}`;
  const agreed = why.replace(/^\w+/, (verb) => PLURALS[verb] ?? verb);
  return `they ${agreed.replace(/^([^.]*) it is /, "$1 they are ").replace(/^([^.]*) its /, "$1 their ")}`;
}

/** The device's state in a word or two: "on at 40%", "21.5 °C", "offline". */
export function stateText(device: Device): string {
  return device.available ? (KINDS[device.kind].describe(device.state, device) ?? "unknown") : "offline";
}

/** Puts devices, commands and observations into sentences. */
export class Wording {
  constructor(private readonly home: Home) {}

  /** "the Lamp", with its room if another device has the same name. */
  name(device: Device): string {
    const isShared = this.home
      .named(fold(device.name))
      .some(({ id, name }) => name === device.name && id !== device.id);
    return `${withArticle(device.name)}${isShared && device.area ? ` ${inRoom(device.area)}` : ""}`;
  }

  names(devices: readonly Device[], conjunction = "and"): string {
    const named = devices.slice(0, NAMED_MAX).map((device) => this.name(device));
    return listOf(devices.length > NAMED_MAX ? [...named, `${devices.length - NAMED_MAX} more`] : named, conjunction);
  }

  /** "unlock the Front Door" */
  toDo(devices: readonly Device[], command: Command): string {
    return this.#fill(VERB_FORMS[command.verb].toDo, devices, command);
  }

  state(device: Device): string {
    const text = stateText(device);
    if (text === "unknown")
      return `The state of ${this.name(device)} is unknown: ${because("has not reported one", isPlural(device))}.`;
    const subject = capitalised(this.name(device));
    const age = device.available ? this.home.ageOf(device.id) : undefined;
    if (age?.isStale)
      return `${subject} ${isPlural(device) ? "were" : "was"} ${text} ${ageText(age)}. That reading is stale.`;
    const sentence = `${subject} ${isPlural(device) ? "are" : "is"} ${text}`;
    if (!age || !KINDS[device.kind].measures || (age.isExact && age.ms < FRESH_MS)) return `${sentence}.`;
    return age.isExact ? `${sentence}, as of ${ageText(age)}.` : `${sentence}, by a stored reading of unknown age.`;
  }

  /** The state in a few words, with a warning if it is stale. */
  brief(device: Device): string {
    const age = device.available ? this.home.ageOf(device.id) : undefined;
    return age?.isStale ? `${stateText(device)} (stale: ${ageText(age)})` : stateText(device);
  }

  /** Says what a device can do, to someone who asked it for something else. */
  abilities(device: Device): string {
    const can = listOf(
      device.verbs.map((verb) => (verb === "set" ? "be set to a level" : VERB_FORMS[verb].begun)),
      "or",
    );
    return `Nothing was changed: ${this.name(device)} can only ${can || "be read"}.`;
  }

  /** One sentence for each way that the command ended. */
  report(command: Command, observed: readonly Observed[]): string {
    const groups = new Map<string, Observed[]>();
    for (const each of observed) {
      const key = "why" in each ? `${each.status} ${each.why}` : each.status;
      groups.set(key, [...(groups.get(key) ?? []), each]);
    }
    return [...groups.values()].map((group) => this.#sentence(command, group)).join(" ");
  }

  #fill(form: string, devices: readonly Device[], command: Command): string {
    return form.replace(/[%#]/g, (mark) => (mark === "%" ? this.names(devices) : argumentOf(command, devices)));
  }

  #sentence(command: Command, group: Observed[]): string {
    const devices = group.map(({ device }) => device);
    const names = this.names(devices);
    const forms = VERB_FORMS[command.verb];
    const many = devices.length > 1 || devices.some(isPlural);
    const [first] = group;
    const why = first && "why" in first ? because(first.why, many) : "";
    switch (first?.status) {
      case "confirmed":
        return `${this.#fill(forms.done, devices, command)}.`;
      case "already":
        return `${capitalised(names)} ${many ? "were" : "was"} already ${this.#fill(forms.state ?? "", devices, command)}.`;
      case "started":
        return `${capitalised(names)} ${many ? "have" : "has"} started to ${this.#fill(forms.begun, devices, command)}.`;
      case "unconfirmed":
        return `Unconfirmed: I sent the command to ${this.toDo(devices, command)}, but ${why}.`;
      default:
        return `Failed to ${this.toDo(devices, command)}: ${why}.`;
    }
  }
}

/** The outcome of a command to several devices is that of the one that fared worst. */
export function worstOutcome(observed: readonly Observed[]): Exclude<Outcome, "refused"> {
  const statuses = new Set(observed.map(({ status }) => status));
  return (["failed", "unconfirmed", "started"] as const).find((status) => statuses.has(status)) ?? "confirmed";
}
