import * as z from "zod/mini";
import { type Kind, VERBS, type Verb } from "../home/device.js";
import type { KnownDevice } from "../home/home.js";
import { rangeOf, verbFor } from "../home/kinds.js";

const maybeNumber = z.optional(z.number());
const maybeText = z.optional(z.string());

/** What is wanted, before it is known of which device. Sessions store it. */
export const wishSchema = z.object({
  verb: z.optional(z.enum([...VERBS, "toggle", "up", "down", "read"])),
  property: z.optional(z.enum(["brightness", "white", "color", "volume", "speed", "position", "temperature"])),
  amount: maybeNumber,
  /** A `level` is a word such as "half". */
  unit: z.optional(z.enum(["percent", "degrees", "kelvin", "step", "level"])),
  /** The amount is where to go, not how far. */
  isGoal: z.optional(z.boolean()),
  size: z.optional(z.enum(["bit", "lot", "all"])),
  color: maybeText,
  white: maybeNumber,
  mode: maybeText,
  /** The mode that switching on should give a thermostat that has several: "turn on the heat". */
  lean: maybeText,
  items: z.optional(z.array(z.string())),
});
export type Wish = z.infer<typeof wishSchema>;

/** The arguments of `device_set`, less the devices. */
export interface Order {
  action: Verb | "toggle";
  value?: number;
  text?: string;
}

/** The verb that a device must take to obey. */
export const verbOf = ({ action }: Order): Verb => (action === "toggle" ? "on" : action);

export function wishBehind({ action, value, text }: Order): Wish {
  if (action === "color" || action === "mode") return { [action]: text };
  if (value === undefined) return { verb: action, items: text === undefined ? undefined : [text] };
  return { amount: value, unit: action === "white" ? "kelvin" : action === "temperature" ? "degrees" : "percent" };
}

/** Why a device that could obey is given no order. */
export type Hitch = "noLevel" | "atLimit";

export const KINDS_WITH: Record<NonNullable<Wish["property"]>, Kind[]> = {
  brightness: ["light"],
  white: ["light"],
  color: ["light"],
  volume: ["media_player"],
  speed: ["fan"],
  position: ["cover", "valve"],
  temperature: ["climate"],
};

/** What a verb can stand for when no device that fits takes it as it is: to stop a fan is to turn it off. */
const STRETCHES: Partial<Record<Kind, Partial<Record<Verb, Verb>>>> = {
  light: { start: "on", stop: "off" },
  switch: { start: "on", run: "on", stop: "off" },
  fan: { start: "on", run: "on", stop: "off" },
  climate: { start: "on", run: "on", stop: "off" },
  valve: { start: "open", run: "open", stop: "close" },
  cover: { lock: "close" },
  lock: { open: "unlock", close: "lock" },
  media_player: { stop: "pause" },
};

/** How far "a bit", no word at all, and "a lot" go. */
const STEPS: Partial<Record<Kind, [number, number, number]>> = {
  light: [20, 25, 45],
  media_player: [10, 10, 20],
  fan: [25, 25, 50],
  cover: [20, 20, 50],
  valve: [20, 20, 50],
  climate: [1, 1, 3],
};
const KELVIN_STEP = 700;
const PLAIN_WHITE_KELVIN = 4000;
/** A number up to this, with no unit, could be a fan's own speed or a change of temperature. */
const SMALL_NUMBER_MAX = 10;

const clamp = (value: number, low: number, high: number): number => Math.min(high, Math.max(low, value));

export function hasSetting({ amount, color, white, mode }: Wish): boolean {
  return (amount ?? color ?? white ?? mode) !== undefined;
}

function levelOf({ kind, state }: KnownDevice): number | undefined {
  if (kind === "climate") return state.target;
  return kind !== "media_player" && (state.value === "off" || state.value === "closed") ? 0 : state.level;
}

function stepOf({ kind, unit, levelStep = 1 }: KnownDevice, { amount, unit: said, size }: Wish): number {
  if (amount !== undefined && said !== "step") return amount;
  const step = STEPS[kind]?.[size === "bit" || said === "step" ? 0 : size === "lot" ? 2 : 1] ?? 0;
  return (amount ?? 1) * (kind === "climate" ? step * (unit === "°F" ? 2 : 1) : Math.max(step, levelStep));
}

function fitsUnit(device: KnownDevice, { unit, property, amount = 0, verb }: Wish): boolean {
  if (device.kind === "climate") return unit !== "percent" && unit !== "level";
  if (unit === "degrees") return false;
  if (unit !== undefined || amount === 0) return true;
  // "The TV to 5" may be a channel, and "the fan to 2" is not 2%.
  if (device.kind === "media_player") return Boolean(property || verb === "up" || verb === "down" || amount > 12);
  return (
    device.kind !== "fan" || amount > SMALL_NUMBER_MAX || (device.levelStep ?? 1) * amount <= 100.5 * +isStepped(device)
  );
}

const isStepped = ({ levelStep = 1 }: KnownDevice): boolean => levelStep >= SMALL_NUMBER_MAX;

function setTo(device: KnownDevice, wish: Wish, amount: number): Order {
  if (device.kind === "climate") return { action: "temperature", value: amount };
  const isSpeed = device.kind === "fan" && wish.unit === undefined && amount <= SMALL_NUMBER_MAX;
  // "Close it three quarters" leaves a quarter open.
  const value = wish.verb === "close" && !wish.isGoal ? 100 - amount : amount;
  return { action: "set", value: isSpeed ? Math.round(value * (device.levelStep ?? 1)) : value };
}

function moved(device: KnownDevice, wish: Wish, sign: number): Order | Hitch {
  const { kind, state } = device;
  const action = kind === "climate" ? "temperature" : "set";
  const { low = 0, high = 100 } = rangeOf(device, action) ?? {};
  const isDimmer = kind === "light" || kind === "fan";
  if (wish.size === "all") return { action, value: sign > 0 ? high : Math.max(low, +isDimmer) };
  const now = levelOf(device);
  if (now === undefined) return "noLevel";
  const step = stepOf(device, wish);
  // To dim a lamp that is off is to have it dim, and no dimming puts one out.
  if (kind === "light" && state.value === "off" && sign < 0) return { action, value: step };
  const floor = isDimmer ? Math.max(1, wish.amount === undefined ? Math.ceil(now / 2) : 1) : low;
  const value = clamp(now + sign * step, Math.min(floor, now), Math.max(high, now));
  return value === now
    ? "atLimit"
    : { action, value: kind === "climate" ? Math.round(value * 10) / 10 : Math.round(value) };
}

function whiteOrder(device: KnownDevice, { verb, white, amount, unit }: Wish): Order | Hitch | undefined {
  const range = device.verbs.includes("white") ? rangeOf(device, "white") : undefined;
  if (!range) return undefined;
  if (unit === "kelvin") return { action: "white", value: amount };
  const moved = (device.state.kelvin ?? PLAIN_WHITE_KELVIN) + (verb === "up" ? KELVIN_STEP : -KELVIN_STEP);
  // A named white is a matter of taste, so it gives way to what the lamp can show.
  return { action: "white", value: clamp(white ?? moved, range.low, range.high) };
}

function colorOrder(device: KnownDevice, color: string): Order | Hitch | undefined {
  if (device.verbs.includes("color")) return { action: "color", text: color };
  return color === "white" ? whiteOrder(device, { white: PLAIN_WHITE_KELVIN }) : undefined;
}

function modeOrder({ modes = [], verbs }: KnownDevice, mode: string): Order | undefined {
  const twin = { auto: "heat_cool", heat_cool: "auto" }[mode];
  const text = [mode, twin].find((each) => each && modes.includes(each));
  return text && verbs.includes("mode") ? { action: "mode", text } : undefined;
}

function amountOrder(device: KnownDevice, wish: Wish): Order | Hitch | undefined {
  const { verb, amount, unit, isGoal, size } = wish;
  const isCover = device.kind === "cover" || device.kind === "valve";
  const sign = { up: 1, down: -1, ...(size && size !== "all" && { open: 1, close: -1 }) }[verb as string];
  if (sign && isCover && amount === undefined && (size ?? "all") === "all") {
    // An awning comes down to open.
    return plainOrder(device, { verb: sign > 0 === (device.deviceClass !== "awning") ? "open" : "close" }, false);
  }
  if (!verbFor(device, "set") || !fitsUnit(device, wish)) return undefined;
  const isWarmth = device.kind === "climate" && (amount ?? 0) > SMALL_NUMBER_MAX;
  if (amount !== undefined && unit !== "step" && (!sign || isGoal || unit === "level" || isWarmth)) {
    return setTo(device, wish, amount);
  }
  return sign ? moved(device, wish, sign) : undefined;
}

function plainOrder(device: KnownDevice, { verb, lean }: Wish, isStretched: boolean): Order | undefined {
  if (verb === "toggle") return verbFor(device, "on") && { action: verb };
  if (!verb || verb === "read" || verb === "up" || verb === "down") return undefined;
  // A valve that is told to stop is to stop the water, not to stay half open.
  const stretch = isStretched || device.kind === "valve" ? STRETCHES[device.kind]?.[verb] : undefined;
  const action =
    (stretch && !(device.kind === "media_player" && verbFor(device, verb)) && verbFor(device, stretch)) ||
    verbFor(device, verb);
  const hasChoice = ["heat", "cool"].every((mode) => device.modes?.includes(mode));
  return (action === "on" && lean && hasChoice && modeOrder(device, lean)) || (action && { action });
}

/** The orders that would grant a wish on this device. Undefined if it cannot. */
export function ordersFor(device: KnownDevice, wish: Wish, isStretched = false): (Order | Hitch)[] | undefined {
  const { verb, property, amount, unit, size, color, white, mode, items } = wish;
  if (verb === "read") return [];
  if (property && !KINDS_WITH[property].includes(device.kind)) return undefined;
  if (property === "volume" && !hasSetting(wish) && (verb === "on" || verb === "off")) {
    return ordersFor(device, { verb: verb === "on" ? "unmute" : "mute" });
  }
  const isRelative = verb === "up" || verb === "down";
  const isWhite = white !== undefined || unit === "kelvin" || (property === "white" && isRelative);
  const isPartly = (verb === "open" || verb === "close") && size !== undefined && size !== "all";
  const hasAmount = (amount !== undefined && unit !== "kelvin") || isPartly || (isRelative && property !== "white");
  const settings = [
    ...(mode ? [modeOrder(device, mode)] : []),
    ...(color ? [colorOrder(device, color)] : []),
    ...(isWhite ? [whiteOrder(device, wish)] : []),
    ...(hasAmount ? [amountOrder(device, wish)] : []),
  ];
  const plain = plainOrder(device, wish, isStretched);
  if (settings.length === 0) return plain && (items?.map((text) => ({ ...plain, text })) ?? [plain]);
  if (
    !isRelative &&
    verb &&
    verb !== "set" &&
    !["on", "open", "close"].includes(plain?.action ?? "") &&
    plain?.action !== "mode"
  )
    return undefined;
  // A thermostat or a player takes a setting while it is off, and stays off.
  const needsPower =
    !mode && verb === "on" && device.state.value === "off" && ["climate", "media_player"].includes(device.kind);
  const orders = needsPower ? [plain, ...settings] : settings;
  return orders.every((order) => order !== undefined) ? orders : undefined;
}
