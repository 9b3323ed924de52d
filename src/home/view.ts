import type { KnownDevice } from "./device.js";
import { type Area, type DeviceSpec, LENT } from "./device.js";
import { hasRisk } from "./kinds.js";
import { fold } from "./names.js";
import { addNicknames, settleNamesakes } from "./namesakes.js";
import type { Override, OverrideIndex } from "./overrides.js";
import { Places } from "./places.js";
import { type Protections, spreadRisk } from "./protection.js";
import { twinFinder } from "./twins.js";

const GUESSED_SOURCES = ["mqtt", "zigbee2mqtt", "tasmota"];

export interface View {
  devices: KnownDevice[];
  byKey: Map<string, KnownDevice[]>;
  places: Places;
  unmatched: Override[];
}

export interface ViewInputs {
  areas: readonly Area[];
  claimed: ReadonlySet<string>;
  overrides: OverrideIndex;
  protections: Protections;
  /** The names that users have taught, by device id. */
  nicknames?: ReadonlyMap<string, readonly string[]>;
  ownArea?: string;
}

/** A renamed device stops answering to its old name, which the owner may have given to another. */
function aliasesOf({ aliases }: DeviceSpec, said: Partial<Override>): string[] | undefined {
  return said.name || said.aliases ? [...(said.name ? [] : (aliases ?? [])), ...(said.aliases ?? [])] : aliases;
}

function describe(device: KnownDevice, said: Partial<Override>, area: string | undefined, places: Places): void {
  const { spec } = device;
  device.name = said.name ?? spec.name;
  device.aliases = aliasesOf(spec, said);
  device.keys = [...new Set([device.name, ...(device.aliases ?? [])].map(fold))];
  const why = said.hidden ? "overrides.json hides it" : "it is for configuration or diagnosis";
  device.hidden = (said.hidden ?? spec.isAuxiliary) ? why : undefined;
  const room = said.area ?? area ?? "";
  device.areaKey = device.hidden ? places.keyOf(room) : places.add(room, spec.source === LENT && !said.area);
  device.area = places.rooms.get(device.areaKey) ?? (room || undefined);
  // A new name must not talk a garage door out of its risk.
  const wasRisky =
    (said.name || said.area) && !hasRisk({ ...device, risky: undefined }) && hasRisk({ ...device, ...spec, area });
  // Only the owner can lift a risk: a source that says false just knows of none.
  device.risky = said.risky ?? (spec.risky || wasRisky || undefined);
  device.inAll = said.inAll ?? (!said.risky && spec.inAll !== false);
  device.staleAfterS = said.staleAfterS;
}

/** Works out each device's name, room, risk and visibility, in place, and indexes those that can be seen. */
export function buildView(byId: ReadonlyMap<string, KnownDevice>, inputs: ViewInputs): View {
  const { areas, claimed, overrides, protections, ownArea } = inputs;
  const all = [...byId.values()];
  const places = new Places(areas);
  const unmatched = new Set(overrides.all);
  const twinOf = twinFinder(
    all.map(({ spec }) => spec),
    claimed,
  );
  // Rooms decide what is guessed of a name, and so which overrides apply: nodes have no say in that.
  const own = all.filter(({ source }) => source !== LENT);
  const lent = all.filter(({ source }) => source === LENT);
  for (const { spec } of own) if (spec.area && !spec.isAuxiliary && !twinOf(spec)) places.add(spec.area);
  const readings = [...own, ...lent].map((device) => {
    const { spec } = device;
    const area = spec.area ?? (GUESSED_SOURCES.includes(spec.source) ? places.guess(spec.name) : undefined);
    const said = overrides.find(spec, area, (override) => unmatched.delete(override));
    protections.learn(spec, said);
    return { device, area, said };
  });
  for (const { device, area, said } of readings) {
    const twin = twinOf(device.spec);
    const guarded = { ...protections.of(device.spec), ...said };
    device.isRoomless = !(guarded.area ?? area);
    describe(device, twin ? { ...guarded, hidden: true } : guarded, area || ownArea, places);
    device.isTwin = twin !== undefined;
    if (twin) device.hidden = `${twin} has the same device`;
  }
  if (inputs.nicknames?.size) addNicknames(all, inputs.nicknames, places);
  if (lent.length > 0) settleNamesakes(own, lent);
  spreadRisk(byId, protections);

  const devices = all.filter(({ hidden }) => !hidden);
  return { devices, byKey: indexOf(devices), places, unmatched: [...unmatched] };
}

export function indexOf(devices: readonly KnownDevice[]): View["byKey"] {
  const byKey = new Map<string, KnownDevice[]>();
  for (const device of devices) for (const key of device.keys) byKey.get(key)?.push(device) ?? byKey.set(key, [device]);
  return byKey;
}
