import * as z from "zod/mini";
import type { Area } from "../../device.js";
import { mark } from "../../marks.js";
import type { Connection } from "./connection.js";
import { DOMAINS } from "./domains.js";
import { domainOf, type Entity, lenient } from "./entity.js";
import { type Reach, reachOfScript } from "./risk.js";

/** Aliases come only with whole entries, of about a kilobyte each. */
const ENTRIES_PER_REQUEST = 100;

/** What Home Assistant exposes until it has stored a choice for an entity. */
const EXPOSED_BY_DEFAULT = new Set([
  ..."climate cover fan humidifier light media_player scene switch todo vacuum water_heater".split(" "),
  ..."door garage_door lock motion opening presence window".split(" ").map((name) => `binary_sensor ${name}`),
  ..."aqi carbon_monoxide carbon_dioxide humidity pm10 pm25 temperature volatile_organic_compounds"
    .split(" ")
    .map((name) => `sensor ${name}`),
]);

const text = z.nullish(z.string());
const aliases = lenient(z.array(z.nullable(z.string())));
const pairs = lenient(z.array(z.array(z.unknown())));
const digits = lenient(z.int().check(z.gte(0), z.lte(20)));

const configSchema = z.object({ state: text, unit_system: lenient(z.object({ temperature: z.string() })) });
const floorsSchema = z.array(z.object({ floor_id: z.string(), name: z.string(), aliases }));
const areasSchema = z.array(z.object({ area_id: z.string(), name: z.string(), aliases, floor_id: text }));
const devicesSchema = z.array(
  z.object({ id: z.string(), area_id: text, parent_device_id: text, identifiers: pairs, connections: pairs }),
);
const entrySchema = z.object({
  entity_id: z.string(),
  platform: text,
  unique_id: lenient(z.string()),
  area_id: text,
  device_id: text,
  hidden_by: text,
  entity_category: text,
  options: lenient(
    z.object({
      conversation: lenient(z.object({ should_expose: z.boolean() })),
      sensor: lenient(z.object({ display_precision: digits, suggested_display_precision: digits })),
    }),
  ),
});
const entriesSchema = z.array(entrySchema);
const aliasesSchema = z.record(z.string(), z.nullable(z.object({ aliases })));
const exposedSchema = z.object({
  exposed_entities: z.record(z.string(), z.object({ conversation: z.optional(z.boolean()) })),
});
const exposeNewSchema = z.object({ expose_new: z.boolean() });
const scriptSchema = z.object({ config: z.unknown() });

type Entry = z.infer<typeof entrySchema>;
type Hardware = z.infer<typeof devicesSchema>[number];

/** What the registries say of one exposed entity. */
export interface Listing {
  area?: string;
  aliases?: string[];
  isAuxiliary?: boolean;
  marks?: string[];
  /** How many decimals Home Assistant shows. */
  precision?: number;
  /** For a script. */
  reach?: Reach;
}

export interface Registry {
  /** While it starts, some of its entities have yet to appear. */
  isStarting: boolean;
  temperatureUnit?: string;
  areas: Area[];
  exposed: Map<string, Listing>;
  /** The entities that have no registry entry. */
  loose: string[];
  marks: Set<string>;
}

/** A null stands for the entity's own name. */
const namesOf = (list?: (string | null)[]): string[] | undefined => list?.filter((name) => name !== null);

/** Those for which a choice to expose them is stored. */
export async function loadChosen(connection: Connection): Promise<Set<string>> {
  const { exposed_entities: all } = await connection.ask({ type: "homeassistant/expose_entity/list" }, exposedSchema);
  return new Set(Object.keys(all).filter((id) => all[id]?.conversation));
}

/** Asks for one thing at a time, so that the large replies are never in memory together. */
export async function loadRegistry(connection: Connection, entities: ReadonlyMap<string, Entity>): Promise<Registry> {
  const config = await connection.ask({ type: "get_config" }, configSchema);
  const chosen = await loadChosen(connection);
  const newOnes = { type: "homeassistant/expose_new_entities/get", assistant: "conversation" };
  const exposesNew = (await connection.askIfAble(newOnes, exposeNewSchema))?.expose_new ?? false;
  const areas = await loadAreas(connection);
  const deviceList = await connection.ask({ type: "config/device_registry/list" }, devicesSchema);
  const devices = new Map(deviceList.map((device) => [device.id, device]));
  const entries = await connection.ask({ type: "config/entity_registry/list" }, entriesSchema);

  const exposed = new Map<string, Listing>();
  const marks = new Set<string>();
  const loose = new Set(entities.keys());
  for (const entry of entries) {
    const { entity_id: id, options } = entry;
    const device = devices.get(entry.device_id ?? "");
    loose.delete(id);
    const own = marksOf(entry, device);
    for (const one of own) marks.add(one);
    if (!(options?.conversation?.should_expose ?? (exposesNew && isExposedByDefault(entry, entities.get(id)))))
      continue;
    const areaId = entry.area_id ?? device?.area_id ?? devices.get(device?.parent_device_id ?? "")?.area_id;
    exposed.set(id, {
      area: areas.get(areaId ?? "")?.name,
      isAuxiliary: Boolean(entry.entity_category),
      marks: own,
      precision: options?.sensor?.display_precision ?? options?.sensor?.suggested_display_precision,
    });
  }
  await addAliases(connection, exposed);
  for (const id of loose) {
    const name = entities.get(id)?.attributes.friendly_name;
    if (name && DOMAINS.has(domainOf(id))) marks.add(mark.name(domainOf(id), name));
    // For these, a refusal looks the same as no choice, so no default applies.
    if (chosen.has(id)) exposed.set(id, {});
  }
  await addReaches(connection, exposed);
  return {
    isStarting: config.state !== "RUNNING",
    temperatureUnit: config.unit_system?.temperature,
    areas: [...areas].map(([areaId, area]) => ({
      ...area,
      hardware: deviceList.filter(({ area_id }) => area_id === areaId).map(({ id }) => id),
    })),
    exposed,
    loose: [...loose],
    marks,
  };
}

async function loadAreas(connection: Connection): Promise<Map<string, Area>> {
  const floorList = (await connection.askIfAble({ type: "config/floor_registry/list" }, floorsSchema)) ?? [];
  const named = (place: { name: string; aliases?: (string | null)[] }): Area => ({
    name: place.name,
    aliases: namesOf(place.aliases),
  });
  const floors = new Map(floorList.map((floor) => [floor.floor_id, named(floor)]));
  const areas = await connection.ask({ type: "config/area_registry/list" }, areasSchema);
  return new Map(areas.map((area) => [area.area_id, { ...named(area), floor: floors.get(area.floor_id ?? "") }]));
}

async function addAliases(connection: Connection, exposed: Map<string, Listing>): Promise<void> {
  const listings = [...exposed];
  for (let at = 0; at < listings.length; at += ENTRIES_PER_REQUEST) {
    const batch = listings.slice(at, at + ENTRIES_PER_REQUEST);
    const request = { type: "config/entity_registry/get_entries", entity_ids: batch.map(([id]) => id) };
    const entries = await connection.askIfAble(request, aliasesSchema);
    for (const [id, listing] of batch) listing.aliases = namesOf(entries?.[id]?.aliases);
  }
}

async function addReaches(connection: Connection, exposed: Map<string, Listing>): Promise<void> {
  for (const [id, listing] of exposed) {
    if (domainOf(id) !== "script") continue;
    const script = await connection.askIfAble({ type: "script/config", entity_id: id }, scriptSchema);
    listing.reach = reachOfScript(script?.config);
  }
}

function isExposedByDefault({ entity_id: id, hidden_by, entity_category }: Entry, entity?: Entity): boolean {
  const sorts = [domainOf(id), `${domainOf(id)} ${entity?.attributes.device_class}`];
  return !hidden_by && !entity_category && sorts.some((sort) => EXPOSED_BY_DEFAULT.has(sort));
}

/** Only what Home Assistant learns from the broker can also be seen there by Mote. */
function marksOf({ entity_id: id, platform, unique_id: uniqueId }: Entry, device?: Hardware): string[] {
  if (platform !== "mqtt" && platform !== "tasmota") return [];
  const ieee = (device?.identifiers ?? []).map(([, name]) => /^zigbee2mqtt_(0x[\da-f]{16})$/i.exec(String(name))?.[1]);
  const macs = (device?.connections ?? []).map(([type, address]) => (type === "mac" ? String(address) : undefined));
  const hardware = [...ieee, ...macs].flatMap((address) => (address ? mark.hardware(address) : []));
  return platform === "mqtt" && uniqueId ? [mark.entity(domainOf(id), uniqueId), ...hardware] : hardware;
}
