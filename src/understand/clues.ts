import type { KnownDevice } from "../home/home.js";
import { isMoving, ruleFor } from "../home/kinds.js";
import { ordersFor } from "./orders.js";
import type { Wish } from "./wish.js";

const RUNNING = ["on", "playing", "open", "cleaning", "heat", "cool", "heat_cool", "auto"];

const PLAYBACK: Wish["verb"][] = ["play", "pause", "stop", "next", "previous", "mute", "unmute"];

export const isPlayback = ({ verb, property }: Wish): boolean => PLAYBACK.includes(verb) || property === "volume";

export const isActive = ({ state }: KnownDevice): boolean => RUNNING.includes(state.value ?? "") || isMoving(state);

/** Whether the device's state makes it the one that this is likely to be asked of: "resume" is for what is paused. */
export function isSuggested(device: KnownDevice, wish: Wish): boolean {
  const orders = ordersFor(device, wish, true) ?? [];
  const [order] = orders;
  const { state, kind } = device;
  if (!order || typeof order === "string" || order.action === "toggle" || !device.available) return false;
  const { action } = order;
  if (action === "play") return state.value === "paused";
  if (action === "unmute") return state.muted ?? state.value === "playing";
  if (kind === "vacuum" && (action === "pause" || action === "stop")) return isActive(device);
  if (action === "stop" && kind === "cover") return isMoving(state);
  if (kind === "media_player" && action !== "on" && action !== "off") return state.value === "playing";
  if (wish.verb === "up" || wish.verb === "down") return action !== "set" || kind === "cover" || isActive(device);
  const rule = ruleFor(device, action);
  if (!rule || rule.isEvent || rule.amount || rule.text || state.value === undefined) return true;
  return !rule.isReached(state, { verb: action }, device, state);
}
