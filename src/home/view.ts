import { type Area, type Device, type DeviceSpec, SOURCES } from "./device.js";
import { hasRisk } from "./kinds.js";
import { isNameMark } from "./marks.js";
import { fold } from "./names.js";
import { type Override, OverrideIndex } from "./overrides.js";
import { Places } from "./places.js";

/** Scenes can hold scenes, and scripts can call each other. */
const NESTING_MAX = 4;
const GUESSED_SOURCES = ["mqtt", "zigbee2mqtt", "tasmota"];

/** A device as the owner knows it: its source's description, with the owner's say laid over that. */
export interface KnownDevice extends Device {
  spec: DeviceSpec;
  /** Its name and aliases, folded. */
  keys: string[];
  areaKey: string;
  /** False if only its name can reach it, and never a group. */
  inAll: boolean;
  /** Why it cannot be seen or commanded. */
  hidden?: string;
  /** Another source has the same real thing. */
  isTwin?: boolean;
  staleAfterS?: number;
  /** The uptime of its last report. If that was stored state of unknown age, the uptime at which it was read. */
  seen?: { atMs: number; isExact: boolean };
}

export interface View {
  devices: KnownDevice[];
  byKey: Map<string, KnownDevice[]>;
  places: Places;
  unmatched: Override[];
}

export interface ViewInputs {
  areas: readonly Area[];
  claimed: ReadonlySet<string>;
  overrides: readonly Override[];
}

const rankOf = (source: string): number => (SOURCES as readonly string[]).indexOf(source);

/** For each device, the source that has the same real thing and comes before its own. */
function twinFinder(all: KnownDevice[], claimed: ReadonlySet<string>): (device: KnownDevice) => string | undefined {
  const first = new Map<string, number>();
  for (const { marks = [], source } of all) {
    if (source === SOURCES[0]) continue;
    for (const mark of marks.filter((each) => !isNameMark(each))) {
      first.set(mark, Math.min(rankOf(source), first.get(mark) ?? SOURCES.length));
    }
  }
  return ({ marks = [], source }) => {
    const rank = Math.min(...marks.map((mark) => (claimed.has(mark) ? 0 : (first.get(mark) ?? SOURCES.length))));
    return rank < rankOf(source) ? SOURCES[rank] : undefined;
  };
}

function describe(device: KnownDevice, said: Partial<Override>, area: string | undefined, places: Places): void {
  const { spec } = device;
  device.name = said.name ?? spec.name;
  // A renamed device stops answering to its old name, which the owner may have given to another.
  device.aliases =
    said.name || said.aliases ? [...(said.name ? [] : (spec.aliases ?? [])), ...(said.aliases ?? [])] : spec.aliases;
  device.keys = [...new Set([device.name, ...(device.aliases ?? [])].map(fold))];
  const why = said.hidden ? "overrides.json hides it" : "it is for configuration or diagnosis";
  device.hidden = (said.hidden ?? spec.isAuxiliary) ? why : undefined;
  const room = said.area ?? area ?? "";
  device.areaKey = device.hidden ? places.keyOf(room) : places.add(room);
  device.area = places.rooms.get(device.areaKey) ?? (room || undefined);
  // A new name must not talk a garage door out of its risk.
  const wasRisky =
    (said.name || said.area) && !hasRisk({ ...device, risky: undefined }) && hasRisk({ ...device, ...spec, area });
  device.risky = said.risky ?? spec.risky ?? (wasRisky || undefined);
  device.inAll = said.inAll ?? !said.risky;
  device.staleAfterS = said.staleAfterS;
}

/** Risk follows the effect: into what holds a risky device, and onto the other ways to reach one. */
function spreadRisk(all: KnownDevice[], byId: ReadonlyMap<string, KnownDevice>): void {
  const holders = all.filter(({ members }) => members?.length);
  for (let depth = 0; depth < NESTING_MAX; depth++) {
    for (const holder of holders) {
      const members = holder.members?.flatMap((id) => byId.get(id) ?? []) ?? [];
      if (members.some(hasRisk)) holder.risky ??= true;
      if (members.some(({ inAll }) => !inAll)) holder.inAll = false;
    }
  }
  const risky = new Set(all.flatMap((device) => (device.marks && hasRisk(device) ? device.marks : [])));
  for (const device of all) if (device.isTwin && device.marks?.some((mark) => risky.has(mark))) device.risky = true;
}

/** Works out each device's name, room, risk and visibility, in place, and indexes those that can be seen. */
export function buildView(byId: ReadonlyMap<string, KnownDevice>, { areas, claimed, overrides }: ViewInputs): View {
  const all = [...byId.values()];
  const places = new Places(areas);
  const index = new OverrideIndex(overrides);
  const twinOf = twinFinder(all, claimed);
  for (const device of all) {
    const twin = twinOf(device);
    device.isTwin = twin !== undefined;
    if (twin) Object.assign(device, { risky: device.spec.risky, hidden: `${twin} has the same device` });
    else if (device.spec.area && !device.spec.isAuxiliary) places.add(device.spec.area);
  }
  for (const device of all.filter(({ isTwin }) => !isTwin)) {
    const { spec } = device;
    const area = spec.area ?? (GUESSED_SOURCES.includes(spec.source) ? places.guess(spec.name) : undefined);
    describe(device, index.take(spec, area), area, places);
  }
  spreadRisk(all, byId);

  const devices = all.filter(({ hidden }) => !hidden);
  const byKey = new Map<string, KnownDevice[]>();
  for (const device of devices) for (const key of device.keys) byKey.get(key)?.push(device) ?? byKey.set(key, [device]);
  return { devices, byKey, places, unmatched: [...index.unmatched] };
}
