import type { DeviceSpec } from "../../device.js";
import { fold } from "../../names.js";
import { oneLine } from "./fields.js";

type Traits = Pick<DeviceSpec, "kind" | "deviceClass" | "verbs">;

/** Words that say what an entity is, and not which one. */
const KIND_WORDS = "light lamp switch relay outlet plug socket power cover blind blinds shutter curtain lock state";
const READING_WORDS =
  "sensor status temperature humidity pressure battery voltage current energy illuminance motion occupancy contact " +
  "door window signal rssi linkquality uptime level total today child led left right center top bottom channel";
const IS_KIND = new Set(KIND_WORDS.split(" "));
const IS_GENERIC = new Set([...IS_KIND, ...READING_WORDS.split(" ")]);

function titled(key: string): string {
  return oneLine(key.replace(/[_-]+/g, " ").replace(/^\w/, (first) => first.toUpperCase()));
}

/** What follows `prefix` in `name`, or `undefined` if it does not start with those words. */
function after(prefix: string, name: string): string | undefined {
  const rest = name.slice(prefix.length);
  const starts = name.slice(0, prefix.length).toLowerCase() === prefix.toLowerCase() && /^([ _:-]|$)/.test(rest);
  return starts ? rest.replace(/^[ _:-]+/, "") : undefined;
}

interface NameSources {
  /** The entity's own name. Null says that it is the device itself. */
  own: string | null | undefined;
  device: string | undefined;
  objectId: string;
}

/** The device's name and then the entity's, as in Home Assistant, and the shorter names that a person would use. */
export function namesOf({ own, device, objectId }: NameSources, traits: Traits): Pick<DeviceSpec, "name" | "aliases"> {
  const { kind, deviceClass = "" } = traits;
  const isSensor = kind === "sensor" || kind === "binary_sensor";
  const entity = own ?? (own === undefined && isSensor ? titled(deviceClass) : "");
  if (!device || !entity) return { name: device || entity || titled(objectId) || titled(kind) };

  const short = after(device, entity) ?? entity;
  const name = short === entity ? `${device} ${entity}` : entity;
  const words = fold(short).split(" ");
  const isGeneric = (word: string): boolean =>
    IS_GENERIC.has(word) || /^l?\d*$/.test(word.replace(/^\D{2,}(?=\d)/, ""));
  // "Desk Plug Switch" is the desk plug, but "Desk Plug Power", a sensor, is not.
  if (!isSensor && words.every((word) => IS_KIND.has(word))) return { name, aliases: [device] };
  return words.every(isGeneric) || fold(short) === fold(deviceClass) ? { name } : { name, aliases: [short] };
}
