/** A phrase keeps what was wished, and nothing of the state that the home was in when it was taught. */
import type { Home, KnownDevice } from "../../home/home.js";
import { rangeOf } from "../../home/kinds.js";
import { DEVICE_SET } from "../../home/select.js";
import type { ToolCall } from "../../toolbox/tool.js";
import type { Plan } from "../../understand/plan.js";
import { isRelative } from "../../understand/wish.js";

/** The home with every level midway and nothing running, so that no state picks a device or puts one at its limit. */
export function atRest(home: Home): Home {
  const stateOf = (device: KnownDevice): KnownDevice["state"] => {
    const { low = 0, high = 0 } = rangeOf(device, "temperature") ?? {};
    // These two take a setting and stay off, so "on at 21" has to be both orders.
    const value = device.kind === "climate" || device.kind === "media_player" ? "off" : undefined;
    return { value, level: 50, target: Math.round((low + high) / 2) };
  };
  return home.copyWith(home.devices.map((device) => ({ ...device, available: true, state: stateOf(device) })));
}

/** The calls of a plan that reflex made in a home at rest, with the wish in the place of each that hangs on a level. */
export function lastingCalls(plan: Plan): ToolCall[] {
  return (plan.parts ?? [plan]).flatMap(({ calls, devices, wish }) => {
    const isStep = wish && !wish.isGoal && wish.size !== "all" && (isRelative(wish) || wish.size !== undefined);
    // "Lower the blinds" is all the way.
    const isLevel = devices.some(({ kind }) => kind !== "cover" && kind !== "valve") || (wish?.size ?? wish?.amount);
    return isStep && isLevel ? [{ name: DEVICE_SET, args: { name: devices.map(({ id }) => id), wish } }] : calls;
  });
}
