import type { Verb } from "../home/device.js";
import type { Home, KnownDevice } from "../home/home.js";
import { withUnit } from "../home/kinds/rules.js";
import { rangeOf, verbFor } from "../home/kinds.js";
import { DEVICE_GET, DEVICE_SET, handleOf } from "../home/select.js";
import { Wording } from "../home/wording.js";
import { listOf, nearest } from "../kernel/text.js";
import type { ToolCall } from "../toolbox/tool.js";
import { WORDS } from "./language.js";
import type { Target } from "./target.js";

export const CANNOT_WAIT = "Nothing was changed: I can only do that now, not later or for a time.";
export const LEFT_ALONE = "All right, nothing was changed.";

/** The arguments of `device_set`, less the devices. */
export interface Order {
  action: Verb | "toggle";
  value?: number;
  text?: string;
}

export type Plan =
  | { type: "calls"; calls: ToolCall[]; devices: KnownDevice[] }
  /** More than one device fits. */
  | { type: "ask"; text: string; devices: KnownDevice[]; order: Order }
  /** It was understood, and there is nothing to do but say why. `isUnknown`: the home has no such device. */
  | { type: "say"; text: string; isUnknown?: boolean };

/** The verb that a device must take to obey. */
export function verbOf({ action }: Order): Verb {
  return action === "toggle" ? "on" : action;
}

/** The call that gives these devices an order, or with none, reads them. */
export function callPlan(devices: KnownDevice[], home: Home, order?: Order): Plan {
  const handles = devices.map((device) => handleOf(home, device));
  const args = { name: handles.length === 1 ? handles[0] : handles, ...order };
  return { type: "calls", calls: [{ name: order ? DEVICE_SET : DEVICE_GET, args }], devices };
}

function unknownReply(phrase: string, room: string | undefined, home: Home, verb: Verb): string {
  if (home.devices.length === 0) return "I know no devices yet, so nothing was changed. Run mote doctor to see why.";
  const able = home.devices.filter(({ verbs }) => verbs.includes(verb)).map(({ name }) => name);
  const said = phrase.replace(WORDS.definite, "");
  const devices = able.length > 0 ? ` The closest devices: ${listOf(nearest(said, able, 3))}.` : "";
  if (!room) return `I found no "${said}" that can do that, so nothing was changed.${devices}`;
  const rooms = home.areas.size > 0 ? ` The closest rooms: ${listOf(nearest(room, home.areas.values(), 3))}.` : "";
  return `I don't know a room or device called "${room}", so nothing was changed.${rooms}${devices}`;
}

/** The order in the device's own verb: to turn on a scene is to run it. */
export function orderFor(device: KnownDevice, order: Order): Order {
  return order.action === "toggle" ? order : { ...order, action: verbFor(device, order.action) ?? order.action };
}

function outOfRange(device: KnownDevice, order: Order, wording: Wording): string[] {
  const range = rangeOf(device, verbOf(orderFor(device, order)));
  const { value } = order;
  if (!range || value === undefined || (value >= range.low && value <= range.high)) return [];
  return [
    `Nothing was changed: ${wording.name(device)} can go from ${range.low} to ${withUnit(range.high, range.unit)}.`,
  ];
}

export function orderPlan(target: Target, phrase: string, order: Order, home: Home): Plan {
  const wording = new Wording(home);
  if (target.type === "unknown") {
    return { type: "say", text: unknownReply(phrase, target.room, home, verbOf(order)), isUnknown: true };
  }
  const { type, devices } = target;
  const [first] = devices;
  if (type === "unable" && first) return { type: "say", text: wording.abilities(first) };
  const limits = devices.flatMap((device) => outOfRange(device, order, wording));
  if (limits[0] && (type === "found" || limits.length === devices.length)) return { type: "say", text: limits[0] };
  if (type === "found" && first) return callPlan(devices, home, orderFor(first, order));
  return { type: "ask", text: `Which one do you mean: ${wording.names(devices, "or")}?`, devices, order };
}
