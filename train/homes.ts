/** Invents homes, from a bedsit to a tinkerer's house. */
import type { Area, DeviceSpec, Kind, State, Verb } from "../src/home/device.js";
import { Home, type KnownDevice } from "../src/home/home.js";
import { KIND_NAMES, KINDS } from "../src/home/kinds.js";
import { fold } from "../src/home/names.js";
import { PARTS, SORTS, type Sort, THINGS, type Thing } from "./corpus.js";
import type { Random } from "./random.js";

export interface Room extends Area {
  sort: string;
  key: string;
  said: string[];
}

/** A device, with what only the generator knows of it. */
export interface Item {
  device: KnownDevice;
  /** A key of things.json, or `sibling`. */
  thing: string;
  said: string[];
  /** Where it stands, even if the home has not been told. */
  room: Room;
}

export interface World {
  home: Home;
  rooms: Room[];
  items: Item[];
}

type Draft = Omit<Item, "device"> & { spec: DeviceSpec };

/** How likely an owner's habits are to show in each device. */
interface Style {
  roomless: number;
  roomInName: number;
  siblings: number;
  plainName: number;
}

const CORE_ROOMS = ["living", "kitchen", "bedroom", "bathroom", "hall", "office", "garden", "garage"];
const FLOORS: Record<Sort["floor"], string[]> = {
  down: ["Downstairs", "Ground Floor", "Main Floor", "Lower Level"],
  up: ["Upstairs", "First Floor", "Top Floor", "Second Floor"],
  out: ["Outside", "Outdoors"],
};
/** Of a room that could have one. Any other thing is about as likely as not to be somewhere in a full home. */
const PER_ROOM: Record<string, number> = {
  ...{ "ceiling-light": 1.3, lamp: 0.7, "bedside-lamp": 0.7, "desk-lamp": 0.4, "outdoor-light": 0.8, strip: 0.3 },
  ...{ blind: 0.4, curtain: 0.2, speaker: 0.3, tv: 0.4, temperature: 0.35, radiator: 0.2, "room-fan": 0.2 },
  ...{ "door-lock": 0.4, "door-contact": 0.3, window: 0.2, motion: 0.15, humidity: 0.12, plug: 0.12, thermostat: 0.35 },
};
const OPTIONAL_VERBS: Partial<Record<Kind, Partial<Record<Verb, number>>>> = {
  light: { set: 0.85, color: 0.5, white: 0.6 },
  fan: { set: 0.75 },
  cover: { set: 0.8, stop: 0.9 },
  valve: { set: 0.2, stop: 0.2 },
  climate: { mode: 0.85 },
  media_player: { next: 0.9, previous: 0.9, stop: 0.9 },
};
/** A device that is offline is still the one that is meant. */
const OFFLINE_ONE_IN = 25;
const PAIRS = [
  ["Left", "Right"],
  ["1", "2", "3"],
  ["Front", "Back", "Side"],
  ["North", "South"],
  ["Big", "Small"],
];
const VALUES: Partial<Record<Kind, string[]>> = {
  cover: ["open", "closed"],
  valve: ["closed", "closed", "closed", "open"],
  lock: ["locked", "locked", "unlocked"],
  climate: ["heat", "heat", "cool", "off", "auto"],
  media_player: ["off", "off", "idle", "idle", "paused", "playing"],
  vacuum: ["docked", "docked", "docked", "cleaning", "idle"],
  weather: ["sunny", "rainy", "cloudy"],
  sensor: ["3", "21.5", "64"],
  todo: ["0", "4"],
  scene: ["ready"],
  script: ["ready"],
  button: ["ready"],
};

const titled = (text: string): string => text.replace(/(?<=^| )[a-z]/g, (letter) => letter.toUpperCase());

export function randomState(random: Random, { kind, verbs }: DeviceSpec, given?: string): State {
  const value = given ?? random.pick(VALUES[kind] ?? ["on", "off", "off"]);
  const level = value === "closed" ? 0 : random.pick([100, 100, random.between(5, 95), random.between(20, 70)]);
  if (kind === "climate") return { value, target: random.between(17, 24), temperature: random.between(15, 27) };
  if (kind === "media_player") return { value, level: random.between(5, 70), muted: random.chance(0.05) };
  return verbs.includes("set") ? { value, level } : { value };
}

function buildRooms(random: Random, count: number): Room[] {
  const floors = random.chance(0.6)
    ? new Map(Object.entries(FLOORS).map(([key, names]) => [key, random.pick(names)]))
    : undefined;
  const rooms = new Map<string, Room>();
  for (let n = 0; n < count; n++) {
    const sort = (random.chance(0.8) && CORE_ROOMS[n]) || random.pick(Object.keys(SORTS));
    const { floor, names, said } = SORTS[sort] as Sort;
    const name = random
      .pick(random.chance(0.45) ? names.slice(0, 1) : names)
      .replace("{Person}", random.pick(PARTS.people));
    const floorName = floors?.get(floor);
    rooms.set(fold(name), {
      ...{ name, sort, said, key: fold(name) },
      aliases: random.chance(0.25) ? [random.pick([...said, ...names.filter((each) => !each.includes("{"))])] : [],
      floor: floorName ? { name: floorName, aliases: random.chance(0.5) ? FLOORS[floor].slice(0, 1) : [] } : undefined,
    });
  }
  return [...rooms.values()];
}

function nameFor(random: Random, { names, said, kind }: Thing, room: Room, style: Style): string {
  // The lists go from everyday names to model numbers and nicknames.
  const everyday = [
    ...names.slice(0, Math.ceil(names.length / 2)),
    ...(kind === "scene" ? [] : [titled(random.pick(said))]),
  ];
  const name = random.pick(random.chance(style.plainName) ? everyday : names);
  const isBare = !name.includes("{") && !fold(name).includes(room.key) && !["scene", "todo", "weather"].includes(kind);
  const template = isBare && random.chance(style.roomInName) ? `{Room} ${name}` : name;
  return template.replace("{Room}", room.name).replace("{Person}", random.pick(PARTS.people));
}

function specFor(random: Random, kind: Kind, name: string, area: string | undefined): DeviceSpec {
  const verbs = (Object.keys(KINDS[kind].verbs) as Verb[]).filter((verb) =>
    random.chance(OPTIONAL_VERBS[kind]?.[verb] ?? 1),
  );
  const modes = verbs.includes("mode") ? ["off", "heat", "cool", "auto"] : undefined;
  return { id: "", source: "homeassistant", kind, name, area, verbs, modes, reports: ["value"], send: async () => {} };
}

function siblingsOf(random: Random, { spec, room }: Draft): Draft[] {
  return Array.from({ length: random.between(1, 3) }, () => random.pick(PARTS.siblings)).flatMap((sibling) => {
    const kind = KIND_NAMES.find((each) => each === sibling.kind);
    if (!kind || spec.verbs.includes("run") || ["todo", "weather"].includes(spec.kind)) return [];
    const deviceClass = ["battery", "power", "energy"].find((each) => each === fold(sibling.name));
    const own = specFor(random, kind, `${spec.name} ${sibling.name}`, spec.area);
    return { thing: "sibling", said: [], room, spec: { ...own, deviceClass } };
  });
}

/** One device, or a few that a word tells apart, with their siblings. */
function install(random: Random, key: string, thing: Thing, room: Room, style: Style): Draft[] {
  const name = nameFor(random, thing, room, style);
  const isSet = key in PER_ROOM && !/\d|Left|Right|Front|Back|Side/.test(name) && random.chance(0.08);
  const isLeading = random.chance(0.5);
  const names = isSet
    ? random.pick(PAIRS).map((tag) => (isLeading && tag.length > 1 ? `${tag} ${name}` : `${name} ${tag}`))
    : [name];
  const isPlaceless =
    ["todo", "weather"].includes(thing.kind) || (["scene", "vacuum"].includes(thing.kind) && random.chance(0.6));
  const area = isPlaceless || random.chance(style.roomless) ? undefined : room.name;
  const isOnRelay = thing.kind === "light" && /lamp|light/i.test(name) && random.chance(0.04);
  const kind =
    thing.kind === "scene" ? random.weighted({ scene: 6, script: 3, button: 0.5 }) : isOnRelay ? "switch" : thing.kind;
  const said = [...new Set([...thing.said, ...(thing.kind === "light" ? ["light"] : [])])];
  return names.flatMap((each) => {
    const spec = specFor(random, kind, random.chance(0.03) ? fold(each).replaceAll(" ", "_") : each, area);
    if (random.chance(thing.kind.endsWith("sensor") ? 0.92 : 0.7)) spec.deviceClass = thing.class;
    if (random.chance(0.08)) spec.aliases = [nameFor(random, thing, room, { ...style, roomInName: 0 })];
    const draft = { thing: key, said, room, spec };
    return [draft, ...(random.chance(style.siblings) ? siblingsOf(random, draft) : [])];
  });
}

export function buildWorld(random: Random): World {
  const size = random.weighted({ flat: 2.5, house: 6, tinkerer: 1.5 });
  const rooms = buildRooms(
    random,
    { flat: random.between(2, 5), house: random.between(5, 11), tinkerer: random.between(11, 18) }[size],
  );
  const density = { flat: 0.55, house: 0.6, tinkerer: 0.9 }[size] * (0.5 + random.next());
  const style: Style = {
    roomless: random.pick([0, 0, 0.03, 0.1, 0.1, 0.3, 0.9]),
    roomInName: random.pick([0, 0.1, 0.4, 0.9]),
    siblings: random.pick(size === "tinkerer" ? [0.15, 0.3] : [0, 0, 0.05, 0.2]),
    plainName: random.pick(size === "tinkerer" ? [0, 0.5] : [0.4, 0.8, 1]),
  };
  const drafts = Object.entries(THINGS).flatMap(([key, thing]) => {
    const fitting = thing.kind === "weather" ? rooms : rooms.filter(({ sort }) => thing.rooms.includes(sort));
    const perHome = ["todo", "vacuum", "weather"].includes(thing.kind) || key === "garage-door" ? 1 : 0.4;
    const chosen = fitting.filter(() => random.chance(density * (PER_ROOM[key] ?? perHome / fitting.length)));
    return chosen.flatMap((room) => install(random, key, thing, room, style));
  });
  // A source lists its devices in no useful order.
  const unique = new Map(
    drafts.map((draft) => [`${draft.spec.kind} ${draft.spec.name} ${draft.spec.area}`, { draft, at: random.next() }]),
  );
  const shuffled = [...unique.values()].sort((a, b) => a.at - b.at).map(({ draft }) => draft);
  const home = new Home(shuffled.length);
  home.setAreas(rooms);
  for (const [n, { spec }] of shuffled.entries()) {
    spec.id = `${spec.kind}.${n}`;
    home.put(spec);
    home.report(spec.id, randomState(random, spec), true);
    home.setAvailable(spec.id, n % OFFLINE_ONE_IN !== OFFLINE_ONE_IN - 1);
  }
  return {
    home,
    rooms,
    items: shuffled.map(({ spec, ...rest }) => ({ ...rest, device: home.get(spec.id) as KnownDevice })),
  };
}
