import type { Device, Kind } from "../../../home/device.js";

const SWITCHED = "on=on off,stopped,goesOff=off";
const MOVED = "open,opening=open,opening closed=closed closing=closing,closed stopped=stopped";

/** For each kind, states and the values that they stand for. */
const BY_KIND: Partial<Record<Kind, string>> = {
  light: SWITCHED,
  switch: SWITCHED,
  fan: SWITCHED,
  cover: MOVED,
  valve: `on=open,opening off,stopped,goesOff=closed ${MOVED}`,
  lock: "locked=locked unlocked=unlocked,open jammed,stuck=jammed",
  climate: "on=heat,cool,heat_cool,auto,dry,fan_only off,stopped,goesOff=off",
  media_player:
    "on=on,idle,playing,paused,buffering off,goesOff=off,standby playing=playing paused=paused " +
    "stopped=idle,paused,off,standby finished=idle,off,standby",
  vacuum:
    "on=cleaning off,stopped=idle,paused,docked finished=returning,docked docked=docked paused=paused stuck=error",
  // A sensor of words, such as a washer's programme.
  sensor:
    "on=on,run,running off,goesOff=off paused=pause,paused stopped=stop,stopped,idle,off,finished,done " +
    "finished=finished,finish,done,complete,completed,end,ended",
};

const CONTACT = "open,opening=on closed,closing=off";
const BY_CLASS: Record<string, string> = {
  door: CONTACT,
  garage_door: CONTACT,
  window: CONTACT,
  opening: CONTACT,
  lock: "unlocked=on locked=off",
  moisture: "wet=on dry=off",
  battery: "low=on",
  connectivity: "connected=on disconnected=off",
  running: "finished=off",
  // One that announces no class is what its owner calls it.
  "": `${CONTACT} wet=on dry,finished=off`,
};

export const isNumeric = ({ state: { value }, unit, deviceClass }: Device): boolean =>
  value === undefined ? Boolean(unit) || (deviceClass ?? "enum") !== "enum" : Number.isFinite(Number(value));

function tableOf(device: Device): string[][][] {
  const { kind, deviceClass = "" } = device;
  if (kind === "sensor" && isNumeric(device)) return [];
  const own = Object.hasOwn(BY_CLASS, deviceClass) ? BY_CLASS[deviceClass] : "";
  const table = kind === "binary_sensor" ? `on,triggered,goesOff=on off,clear,stopped=off ${own}` : BY_KIND[kind];
  return (table ?? "").split(" ").map((row) => row.split("=").map((side) => side.split(",")));
}

/** The values that mean that the device is in this state, or is not. Undefined if it cannot say. */
export function valuesOf(device: Device, state: string, isNegated = false): string[] | undefined {
  const table = tableOf(device);
  const values = table.find(([states]) => states?.includes(state))?.[1];
  if (!values || !isNegated) return values;
  const all = new Set(table.flatMap(([, each = []]) => each));
  return device.kind === "sensor" ? undefined : [...all].filter((value) => !values.includes(value));
}
