import type { Kind, Verb } from "../home/device.js";
import type { KnownDevice } from "../home/home.js";
import { isRisky, rangeOf, verbFor } from "../home/kinds.js";
import { clamp } from "../kernel/bounds.js";
import { hasSetting, isRelative, KINDS_WITH, type Order, verbOf, type Wish } from "./wish.js";

/** Why a device that could obey is given no order. */
type Hitch = "noLevel" | "atLimit";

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

const SOUND_SWITCHES: Partial<Record<Verb, Verb>> = { on: "unmute", off: "mute" };
/** The verbs that can come with a value: "turn it on at half". */
const WITH_SETTINGS = ["on", "open", "close", "mode"];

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

function levelOf({ kind, state }: KnownDevice): number | undefined {
  if (kind === "climate") return state.target;
  return kind !== "media_player" && (state.value === "off" || state.value === "closed") ? 0 : state.level;
}

/** One degree as it was said, in the thermostat's own. */
function degreeIn(scale: Wish["scale"], unit: string | undefined): number {
  if (scale === "F" && unit === "°C") return 5 / 9;
  return scale === "C" && unit === "°F" ? 9 / 5 : 1;
}

function converted(degrees: number, { scale }: Wish, { unit }: KnownDevice): number {
  const size = degreeIn(scale, unit);
  if (size === 1) return degrees;
  return scale === "F" ? Math.round((degrees - 32) * size * 2) / 2 : Math.round(degrees * size + 32);
}

function stepOf({ kind, unit, levelStep = 1 }: KnownDevice, { amount, unit: said, scale, size }: Wish): number {
  if (amount !== undefined && said !== "step") return amount * degreeIn(scale, unit);
  const step = STEPS[kind]?.[size === "bit" || said === "step" ? 0 : size === "lot" ? 2 : 1] ?? 0;
  return (amount ?? 1) * (kind === "climate" ? step * (unit === "°F" ? 2 : 1) : Math.max(step, levelStep));
}

function fitsUnit({ kind, levelStep = 1 }: KnownDevice, wish: Wish): boolean {
  const { unit, property, amount = 0 } = wish;
  if (kind === "climate") return unit !== "percent" && unit !== "level";
  if (unit !== undefined || amount === 0 || amount > SMALL_NUMBER_MAX) return unit !== "degrees";
  // "The TV to 5" may be a channel, and "the fan to 2" is its second speed, if it has such.
  if (kind === "media_player") return property !== undefined || isRelative(wish);
  return kind !== "fan" || (levelStep >= SMALL_NUMBER_MAX && Math.round(levelStep * amount) <= 100);
}

function setTo(device: KnownDevice, wish: Wish, amount: number): Order {
  if (device.kind === "climate") return { action: "temperature", value: converted(amount, wish, device) };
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
  if (wish.size === "all") return { action, value: sign > 0 ? high : Math.max(low, Number(isDimmer)) };
  // A lamp that has just come on may not have said how bright it is, and most come on at full.
  const now = levelOf(device) ?? (isDimmer && state.value === "on" ? high - Number(sign > 0) : undefined);
  if (now === undefined) return "noLevel";
  const step = stepOf(device, wish);
  // To dim a lamp that is off is to have it dim, and no dimming puts one out.
  if (kind === "light" && state.value === "off" && sign < 0 && !wish.size) return { action, value: step };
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

/** Whether a number that comes with a direction is where to go. A thermostat's tells by its size: "up 2", "up to 22". */
function isDestination(device: KnownDevice, { amount = 0, unit, isGoal = false }: Wish): boolean {
  if (device.kind !== "climate") return isGoal || unit === "level";
  return amount > SMALL_NUMBER_MAX || (isGoal && amount >= (rangeOf(device, "temperature")?.low ?? 0));
}

function amountOrder(device: KnownDevice, wish: Wish): Order | Hitch | undefined {
  const { amount, unit, size = "all" } = wish;
  const sign = signOf(wish);
  if (sign && (device.kind === "cover" || device.kind === "valve") && amount === undefined && size === "all") {
    // An awning comes down to open.
    const isOpening = device.deviceClass === "awning" ? sign < 0 : sign > 0;
    return plainOrder(device, { verb: isOpening ? "open" : "close" }, false);
  }
  const isDark = device.kind === "light" && device.state.value === "off";
  if (sign > 0 && isDark && amount === undefined && wish.size !== "all")
    return plainOrder(device, { verb: "on" }, false);
  if (!verbFor(device, "set") || !fitsUnit(device, wish)) return undefined;
  if (amount !== undefined && unit !== "step" && (!sign || isDestination(device, wish)))
    return setTo(device, wish, amount);
  return sign ? moved(device, wish, sign) : undefined;
}

/** The direction of a relative change. To open something a bit is one. */
function signOf({ verb, size = "all" }: Wish): number {
  if (verb === "up" || (verb === "open" && size !== "all")) return 1;
  return verb === "down" || (verb === "close" && size !== "all") ? -1 : 0;
}

function plainOrder(device: KnownDevice, { verb, lean, property }: Wish, isStretched: boolean): Order | undefined {
  if (verb === "toggle") return verbFor(device, "on") && { action: verb };
  if (!verb || verb === "read" || verb === "up" || verb === "down") return undefined;
  const meant = (property === "volume" && SOUND_SWITCHES[verb]) || verb;
  const stretch = STRETCHES[device.kind]?.[verb];
  const [own, stretched] = [verbFor(device, meant), stretch && verbFor(device, stretch)];
  // A valve that is told to stop is to stop the water, not to stay half open.
  const action = device.kind === "valve" ? (stretched ?? own) : (own ?? (isStretched ? stretched : undefined));
  const hasChoice = ["heat", "cool"].every((mode) => device.modes?.includes(mode));
  return (action === "on" && lean && hasChoice && modeOrder(device, lean)) || (action && { action });
}

/** An order for each value in the wish. Undefined stands for one that the device cannot take. */
function settingsFor(device: KnownDevice, wish: Wish): (Order | Hitch | undefined)[] {
  const { property, amount, unit, color, white, mode } = wish;
  const isWhite = white !== undefined || unit === "kelvin" || (property === "white" && isRelative(wish));
  const hasAmount = (amount !== undefined && unit !== "kelvin") || (signOf(wish) !== 0 && property !== "white");
  return [
    ...(mode ? [modeOrder(device, mode)] : []),
    ...(color ? [colorOrder(device, color)] : []),
    ...(isWhite ? [whiteOrder(device, wish)] : []),
    ...(hasAmount ? [amountOrder(device, wish)] : []),
  ];
}

/** The orders that would grant a wish on this device. Undefined if it cannot. */
export function ordersFor(device: KnownDevice, wish: Wish, isStretched = false): (Order | Hitch)[] | undefined {
  const { verb = "set", property, mode, items } = wish;
  if (verb === "read") return [];
  if (property && !KINDS_WITH[property].includes(device.kind)) return undefined;
  const settings = settingsFor(device, wish);
  const plain = plainOrder(device, hasSetting(wish) ? { ...wish, property: undefined } : wish, isStretched);
  if (settings.length === 0) return plain && (items?.map((text) => ({ ...plain, text })) ?? [plain]);
  if (verb !== "set" && !isRelative(wish) && !WITH_SETTINGS.includes(plain?.action ?? "")) return undefined;
  // A thermostat or a player takes a setting while it is off, and stays off.
  const staysOff = device.state.value === "off" && ["climate", "media_player"].includes(device.kind);
  const orders = verb === "on" && staysOff && !mode ? [plain, ...settings] : settings;
  return orders.every((order) => order !== undefined) ? orders : undefined;
}

export function isRiskyWish(device: KnownDevice, wish: Wish): boolean {
  const orders = ordersFor(device, wish, true) ?? [];
  return orders.some((order) => typeof order !== "string" && isRisky(device, { ...order, verb: verbOf(order) }));
}
