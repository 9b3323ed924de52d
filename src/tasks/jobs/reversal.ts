/** What ends a "for twenty minutes". */
import type { Command, Device, Verb } from "../../home/device.js";
import type { Home } from "../../home/home.js";
import { KINDS, ruleFor, verbFor } from "../../home/kinds.js";
import { DEVICE_SET } from "../../home/select.js";
import { Wording } from "../../home/wording.js";
import { isRecord } from "../../kernel/json.js";
import type { Step } from "../../understand/later/forms.js";
import type { KeptStep } from "../steps.js";
import { refusal } from "../time/words.js";
import { isCommand, type Job, type ToolStep } from "./job.js";

/** These end in their opposite whatever the device was before. The rest end in what it was. */
const OPPOSITES: Record<string, Verb[]> = {
  on: ["off", "stop"],
  open: ["close"],
  close: ["open"],
  lock: ["unlock"],
  unlock: ["lock"],
  mute: ["unmute"],
  unmute: ["mute"],
  play: ["pause", "stop"],
  pause: ["play", "start"],
  start: ["dock", "stop"],
};
const OPPOSITE_TOOLS: Record<string, string> = {
  music_play: "music_stop",
  music_resume: "music_pause",
  music_pause: "music_resume",
};

/** Its arguments were checked when it was kept. */
function commandOf({ args }: ToolStep): Command {
  const { action = "set", value, text } = isRecord(args) ? args : {};
  return { verb: action, value, text } as Command;
}

function reverse(device: Device, step: ToolStep, pending: readonly Job[]): Command | undefined {
  const command = commandOf(step);
  const verb = verbFor(device, command.verb) ?? command.verb;
  const firstOf = (verbs: Verb[] = []): Command | undefined =>
    verbs.flatMap((each) => verbFor(device, each) ?? []).map((each) => ({ verb: each }))[0];
  if (verb in OPPOSITES) return firstOf(OPPOSITES[verb]);
  const before = KINDS[device.kind].restore?.(device.state, device, { ...command, verb });
  if (verb === "off") return before && before.verb !== "off" ? before : firstOf(["on"]);
  // What it is now is the doing of an earlier "for", which knows what it was.
  const earlier = pending
    .flatMap((job) => (job.ends ? job.steps.filter(isCommand) : []))
    .find(({ devices }) => devices.includes(device.id));
  if (earlier) return commandOf(earlier);
  const isAsAsked = before?.verb === verb && before.value === command.value && before.text === command.text;
  if (before && !isAsAsked) return before;
  return verb === "temperature" || verb === "stop" ? before : firstOf(["off", "close"]);
}

/** The calls that would end a step if it ran now. Throws if there are none. */
export function reversalOf(step: KeptStep, home: Home, pending: readonly Job[]): Step[] {
  if ("say" in step) return [];
  if ("ask" in step) throw refusal("irreversible", { summary: step.ask });
  const { summary } = step;
  if (step.tool !== DEVICE_SET) {
    const tool = OPPOSITE_TOOLS[step.tool];
    if (tool) return [{ tool }];
    throw refusal("irreversible", { summary });
  }
  const groups = new Map<string, string[]>();
  for (const id of step.devices) {
    const device = home.get(id);
    const command = device && reverse(device, step, pending);
    if (!command) throw refusal("irreversible", { summary });
    const key = JSON.stringify({ action: command.verb, value: command.value, text: command.text });
    groups.set(key, [...(groups.get(key) ?? []), id]);
  }
  return [...groups].map(([key, name]) => ({ tool: DEVICE_SET, args: { ...JSON.parse(key), name } }));
}

/** A command to only those of its devices that pass. Other steps stay as they are. */
export function narrowed(
  steps: readonly KeptStep[],
  passes: (id: string) => boolean,
  home: Home,
  language?: string,
): KeptStep[] {
  return steps.flatMap((step) => {
    if (!isCommand(step) || step.devices.every(passes)) return step;
    const devices = step.devices.filter(passes);
    if (devices.length === 0) return [];
    const known = devices.flatMap((id) => home.get(id) ?? []);
    const command = commandOf(step);
    const isNameable = known.length === devices.length && String(command.verb) !== "toggle";
    const summary = isNameable ? new Wording(home, language).toDo(known, command) : step.summary;
    return { ...step, devices, summary, args: { ...Object(step.args), name: devices } };
  });
}

/** Its devices are already as it would leave them. */
export function isMoot(step: KeptStep, home: Home): boolean {
  if (!isCommand(step)) return false;
  const command = commandOf(step);
  const isThere = (device?: Device): boolean | undefined =>
    device && ruleFor(device, command.verb)?.isReached(device.state, command, device, device.state);
  return step.devices.every((id) => isThere(home.get(id)));
}
