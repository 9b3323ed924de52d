import type { Outcome } from "../kernel/frames.js";
import { listOf } from "../kernel/text.js";
import type { Observed } from "./control.js";
import type { Command, Device, Verb } from "./device.js";
import type { Home } from "./home.js";
import { fold } from "./names.js";

/** Past this many, a reply counts devices. */
const NAMED_MAX = 8;

/** `%` stands for the devices and `#` for the level. */
const VERB_FORMS: Record<Verb, { toDo: string; done: string; state: string; begun: string }> = {
  on: { toDo: "turn on %", done: "Turned on %", state: "on", begun: "turn on" },
  off: { toDo: "turn off %", done: "Turned off %", state: "off", begun: "turn off" },
  open: { toDo: "open %", done: "Opened %", state: "open", begun: "open" },
  close: { toDo: "close %", done: "Closed %", state: "closed", begun: "close" },
  stop: { toDo: "stop %", done: "Stopped %", state: "still", begun: "stop" },
  lock: { toDo: "lock %", done: "Locked %", state: "locked", begun: "lock" },
  unlock: { toDo: "unlock %", done: "Unlocked %", state: "unlocked", begun: "unlock" },
  set: { toDo: "set % to #", done: "Set % to #", state: "at #", begun: "move to #" },
};

/** What on and off mean for a binary sensor of each class. */
const BINARY_STATES: [classes: string[], on: string, off: string][] = [
  [["door", "garage_door", "window", "opening"], "open", "closed"],
  [["lock"], "unlocked", "locked"],
  [["moisture"], "wet", "dry"],
  [["battery"], "low", "normal"],
  [["connectivity"], "connected", "disconnected"],
  [["motion", "occupancy", "presence", "smoke", "gas", "carbon_monoxide", "vibration"], "triggered", "clear"],
];

function fill(form: string, names: string, { value }: Command): string {
  return form.replace(/[%#]/g, (mark) => (mark === "%" ? names : `${value}%`));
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
export function stateText({ kind, deviceClass = "", unit, available, state: { value, level } }: Device): string {
  if (!available) return "offline";
  if (value === undefined) return level === undefined ? "unknown" : `at ${Math.round(level)}%`;
  if (kind === "sensor") return unit ? `${value}${unit === "%" ? "" : " "}${unit}` : value;
  const binary = kind === "binary_sensor" && BINARY_STATES.find(([classes]) => classes.includes(deviceClass));
  if (binary) return binary[value === "on" ? 1 : 2];
  const showsLevel = level !== undefined && value !== "off" && value !== "closed" && (kind === "light" || level < 100);
  return showsLevel ? `${value} at ${Math.round(level)}%` : value;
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
    return fill(VERB_FORMS[command.verb].toDo, this.names(devices), command);
  }

  state(device: Device): string {
    const text = stateText(device);
    if (text === "unknown")
      return `The state of ${this.name(device)} is unknown: ${because("has not reported one", isPlural(device))}.`;
    return `${capitalised(this.name(device))} ${isPlural(device) ? "are" : "is"} ${text}.`;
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

  #sentence(command: Command, group: Observed[]): string {
    const devices = group.map(({ device }) => device);
    const names = this.names(devices);
    const forms = VERB_FORMS[command.verb];
    const many = devices.length > 1 || devices.some(isPlural);
    const [first] = group;
    const why = first && "why" in first ? because(first.why, many) : "";
    switch (first?.status) {
      case "confirmed":
        return `${fill(forms.done, names, command)}.`;
      case "already":
        return `${capitalised(names)} ${many ? "were" : "was"} already ${fill(forms.state, names, command)}.`;
      case "started":
        return `${capitalised(names)} ${many ? "have" : "has"} started to ${fill(forms.begun, names, command)}.`;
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
