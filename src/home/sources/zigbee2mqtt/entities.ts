import type { DeviceSpec } from "../../device.js";
import { fold } from "../../names.js";
import { oneLine } from "../discovery/fields.js";
import { CONTROLS, toggle } from "./controls.js";
import { type Capability, can, type Feature, type Group, type Listing, REPORTED, SETTABLE } from "./listing.js";
import { binarySensor, sensor } from "./sensors.js";

const AUXILIARY_PER_DEVICE_MAX = 4;
/** The auxiliary entities most worth a place, best first. */
const WORTH_KEEPING = ["battery", "child_lock", "battery_low", "linkquality"];
const DIAGNOSTIC = /^(battery|linkquality|tamper|device_temperature|power_outage|uptime)/;
/** Few settings have a category, and "turn everything off" must not reach frost protection or a factory reset. */
const MAIN_SWITCH = /^(state|power|alarm|trigger|(switch|valve|relay|state)_?l?\d*)$/;
const ENTRANCE = /\b(garage|gate)\b/i;

export interface Entity extends Capability, Pick<DeviceSpec, "name" | "aliases" | "area" | "isAuxiliary" | "risky"> {
  /** Tells it from the device's other entities, and never changes. */
  key: string;
}

interface Candidate {
  capability: Capability;
  key: string;
  /** What it is, whatever its endpoint. */
  role: string;
  label: string;
  endpoint?: string | null;
  isAuxiliary: boolean;
}

function readable(text: string): string {
  const words = text.replace(text.includes(" ") ? /_/g : /[_-]/g, " ");
  return oneLine(words).replace(/^[a-z]/, (first) => first.toUpperCase());
}

function fromFeature(feature: Feature): Candidate | undefined {
  const { type, property, name = property, label, endpoint, category } = feature;
  const isBinary = type === "binary" && feature.value_on !== undefined && feature.value_off !== undefined;
  const isSettable = can(SETTABLE, feature);
  // A settable number or choice is a setting, and an action is an event: neither is a reading.
  const isReading = can(REPORTED, feature) && !isSettable && !/^action(_|$)/.test(name);
  let capability: Capability;
  if (isBinary && isSettable) capability = toggle(feature);
  else if (isBinary && isReading) capability = binarySensor(feature);
  else if (isReading && (type === "numeric" || type === "enum")) capability = sensor(feature);
  else return undefined;
  const isAuxiliary = Boolean(category) || (isSettable ? !MAIN_SWITCH.test(name) : DIAGNOSTIC.test(name));
  const words = [name === "state" && isSettable ? "Switch" : label || name, endpoint ?? []].flat().join(" ");
  return { capability, key: property, role: name, label: words, endpoint, isAuxiliary };
}

function fromGroup({ type, features, endpoint, category }: Group, loose: Feature[]): Candidate | undefined {
  const find = (name: string): Feature | undefined =>
    features.find((one) => (one.name ?? one.property) === name) ??
    (type === "cover" ? loose.find((one) => one.name === name && one.endpoint === endpoint) : undefined);
  const state = find("state") ?? features[0];
  if (!state) return undefined;
  // Child locks and thermostat options come dressed as locks and switches, and only their property gives them away.
  const isOption = type === "lock" ? /child|key|button/.test(state.property) : !/^state/.test(state.property);
  if (isOption && (type === "lock" || type === "switch")) {
    return fromFeature({ ...state, name: state.property, label: undefined, endpoint: undefined });
  }
  const capability = CONTROLS.get(type)?.(find);
  const key = endpoint ? `${type}_${endpoint}` : type;
  const label = endpoint ?? (type === "climate" ? "thermostat" : type);
  const isAuxiliary = Boolean(category ?? state.category);
  return capability && { capability, key, role: type, label, endpoint, isAuxiliary };
}

/** The functions that the device's bare name means: one, or the like channels of a device with several. */
function mainOf(shown: Candidate[]): Candidate[] {
  const whole = shown.filter(({ endpoint, role }) => !endpoint && CONTROLS.has(role));
  const kinds = [...CONTROLS.keys(), "binary_sensor"];
  for (const kind of kinds) {
    const found = (whole.length > 0 ? whole : shown).filter(({ capability }) => capability.traits.kind === kind);
    const plain = found.filter(({ endpoint, role }) => !endpoint && role === found[0]?.role);
    if (found.length > 0) return plain.length > 0 ? plain : found;
  }
  return shown.length === 1 ? shown : [];
}

/** The names of the device as a whole, with the usual one first, and the room that its friendly name gives. */
function identityOf({ friendly_name, ieee_address, definition }: Listing): { names: string[]; area?: string } {
  if (/^0x[\da-f]+$/i.test(friendly_name)) {
    const product = oneLine(`${definition?.vendor ?? ""} ${definition?.description ?? ""}`, 56);
    return { names: [`${product} ${friendly_name}`.trim(), friendly_name, product].filter(Boolean) };
  }
  const levels = friendly_name.split("/").map(readable).filter(Boolean);
  const [name = ieee_address, area] = levels.reverse();
  return { names: area ? [name, `${area} ${name}`] : [name], area };
}

function candidatesOf({ definition }: Listing): Candidate[] {
  const exposes = definition?.exposes ?? [];
  const loose = exposes.filter((one) => "property" in one);
  const all = exposes.flatMap((one) => ("property" in one ? fromFeature(one) : fromGroup(one, loose)) ?? []);
  return all.filter(({ key }, n) => all.findIndex((other) => other.key === key) === n);
}

/** What a device offers, under the names that a person would use. */
export function entitiesOf(listing: Listing): Entity[] {
  const all = candidatesOf(listing);
  const shown = all.filter(({ isAuxiliary }) => !isAuxiliary);
  const rank = ({ role }: Candidate): number => WORTH_KEEPING.indexOf(role) + 1 || WORTH_KEEPING.length + 1;
  const hidden = all.filter(({ isAuxiliary }) => isAuxiliary).sort((a, b) => rank(a) - rank(b));
  const main = mainOf(shown);
  const { names, area } = identityOf(listing);
  const isEntrance = ENTRANCE.test(listing.definition?.description ?? "");
  return [...shown, ...hidden.slice(0, AUXILIARY_PER_DEVICE_MAX)].map((one) => {
    const { capability, key, isAuxiliary } = one;
    const label = readable(one.label);
    const labelled = names.map((name) => (` ${fold(name)}`.endsWith(` ${fold(label)}`) ? name : `${name} ${label}`));
    const isOnly = main.length === 1 && main[0] === one;
    const [name = key, ...aliases] = new Set(
      isOnly ? [...names, ...labelled] : [...labelled, ...(main.includes(one) ? names : [])],
    );
    // Never false, which would vouch for a lock.
    const risky = (isEntrance && ["switch", "cover"].includes(capability.traits.kind)) || undefined;
    return { ...capability, key, name, aliases, area, isAuxiliary, risky };
  });
}
