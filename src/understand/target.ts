import type { Verb } from "../home/device.js";
import type { Home, KnownDevice } from "../home/home.js";
import { KINDS, ruleFor, verbFor } from "../home/kinds.js";
import { hasPhrase } from "../home/names.js";
import { matchName, prefer } from "../home/select.js";
import { WORDS } from "./language.js";
import { isA, isDeviceNoun, nounsFor, roomsIn } from "./nouns.js";

export interface Scene {
  home: Home;
  /** The room that the speaker is in. */
  area?: string;
  /** The ids of the devices that the chat last dealt with. */
  recent?: readonly string[];
}

/** What stood in for the thing itself: a `room` ("the den"), or a `fragment` of its name ("the desk"). */
type Shorthand = "room" | "fragment";

export type Target =
  | { type: "found" | "ambiguous" | "unable"; devices: KnownDevice[]; shorthand?: Shorthand }
  /** It has the shape of a device or room, and the home has none such. */
  | { type: "unknown"; room?: string };

interface Placed {
  words: string[];
  /** The keys of the rooms that it names. */
  rooms?: readonly string[] | "everywhere";
}

interface Match {
  devices: KnownDevice[];
  /** All of them are meant, not one of them. */
  isGroup?: boolean;
  shorthand?: Shorthand;
}

const wordsOf = (text: string): string[] => text.split(" ").filter((word) => word && !WORDS.articles.includes(word));
const can = (device: KnownDevice, verb?: Verb): boolean => !verb || verbFor(device, verb) !== undefined;

/** "Turn off the kitchen" means its lights, not its fridge. */
const ROOM_VERBS: Verb[] = ["on", "off", "set", "color", "white"];

/** Takes the place out of a phrase: "in the den", "den", "here", "everywhere". */
function takePlace(words: string[], { home, area }: Scene): Placed {
  const places = [
    ...[...home.places].map(([key, rooms]) => ({ said: wordsOf(key).join(" "), rooms })),
    ...(area ? WORDS.here.map((said) => ({ said, rooms: [home.areaKeyOf(area)] })) : []),
    ...WORDS.everywhere.map((said) => ({ said, rooms: "everywhere" as const })),
  ];
  const text = ` ${words.join(" ")} `;
  const [place] = places.filter(({ said }) => hasPhrase(text, said)).sort((a, b) => b.said.length - a.said.length);
  if (!place) return { words };
  const at = text.lastIndexOf(` ${place.said} `);
  const before = wordsOf(text.slice(0, at));
  if (WORDS.prepositions.includes(before.at(-1) ?? "")) before.pop();
  return { words: [...before, ...wordsOf(text.slice(at + place.said.length + 1))], rooms: place.rooms };
}

/** Whether a phrase is a place and nothing more. */
export function namesPlace(phrase: string, scene: Scene): boolean {
  const { words, rooms } = takePlace(wordsOf(phrase), scene);
  return words.length === 0 && rooms !== undefined;
}

/** One word for a kind of device: "lights", "door". A device that is called just that comes first, after the room. */
function matchKind(ofKind: KnownDevice[], word: string, speakerKey: string, verb?: Verb): Match {
  if (nounsFor(word).some(({ many }) => many.some((each) => each === word))) return { devices: ofKind, isGroup: true };
  // "The script" is too little to run one, even the only one.
  const open = ofKind.filter(({ inAll, verbs, keys }) => (inAll && !verbs.includes("run")) || keys.includes(word));
  const near = prefer(open, ({ areaKey }) => speakerKey !== "" && areaKey === speakerKey);
  const busy = prefer(near, ({ state }) => state.value === (verb === "play" ? "paused" : "playing"));
  return { devices: prefer(busy, ({ keys }) => keys.includes(word)) };
}

function isInEverything({ kind, verbs }: KnownDevice, verb?: Verb): boolean {
  if (!verb) return !verbs.includes("run");
  if (verb === "on" || verb === "off") return KINDS[kind].isInEverything === true;
  if (verb === "start" || verb === "run") return false;
  return verb === "set" ? kind === "light" : kind !== "valve" && verbs.includes(verb);
}

/** Part of a name is too little to run a script or to stretch a verb: "the heater" is not "Heater Restart". */
function needsWholeName(device: KnownDevice, verb?: Verb): boolean {
  const own = verb && verbFor(device, verb);
  return own !== undefined && (own !== verb || own === "run" || device.kind === "todo");
}

function matchWords(all: readonly KnownDevice[], words: string[], speakerKey: string, verb?: Verb): Match {
  const last = words.at(-1) ?? "";
  const nouns = nounsFor(last).filter(({ isReadOnly }) => !verb || !isReadOnly);
  const ofKind = all.filter((device) => nouns.some((noun) => isA(device, noun)));
  if (words.length === 1 && WORDS.everything.includes(last)) {
    return { devices: all.filter((device) => isInEverything(device, verb)), isGroup: true };
  }
  if (words.length === 1 && ofKind.length > 0) return matchKind(ofKind, last, speakerKey, verb);

  const pool = all.filter((device) => !needsWholeName(device, verb) || device.keys.includes(words.join(" ")));
  const named = matchName(pool, words.join(" "));
  const hasHead = ({ keys }: KnownDevice): boolean => keys.some((key) => words.includes(key.split(" ").at(-1) ?? ""));
  if (named.length > 0) return { devices: named, shorthand: named.some(hasHead) ? undefined : "fragment" };
  // "The desk lamps" are those named "desk lamp", and "the desk light" is the light with "desk" in its name.
  const isGroup = WORDS.plural.test(last);
  const singular = matchName(pool, words.join(" ").replace(WORDS.plural, ""));
  return { devices: singular.length > 0 ? singular : matchName(ofKind, words.slice(0, -1).join(" ")), isGroup };
}

function match({ words, rooms = "everywhere" }: Placed, home: Home, speakerKey: string, verb?: Verb): Match {
  const pool = rooms === "everywhere" ? home.devices : home.devices.filter(({ areaKey }) => rooms.includes(areaKey));
  if (words.length > 0) return matchWords(pool, words, speakerKey, verb);
  const isSwitched = rooms !== "everywhere" && verb && ROOM_VERBS.includes(verb);
  return { devices: pool.filter(({ kind }) => isSwitched && kind === "light"), isGroup: true, shorthand: "room" };
}

function narrow({ devices, isGroup, shorthand }: Match, speakerKey: string, verb?: Verb): Target {
  const able = devices.filter((device) => can(device, verb));
  if (able.length === 0) return isGroup ? { type: "unknown" } : { type: "unable", devices };
  const near = able.filter(({ areaKey }) => speakerKey !== "" && areaKey === speakerKey);
  const meant = near.length > 0 ? near : able;
  const isEvent = (device: KnownDevice): boolean =>
    Boolean(verb && ruleFor(device, verbFor(device, verb) ?? verb)?.isEvent);
  // "The lights", said in a room that has none, does not mean those of the whole house.
  const isWhole = isGroup && !meant.some(isEvent) && (speakerKey === "" || near.length > 0);
  // Reading several devices does no harm, so only a command has to choose.
  return { type: isWhole || !verb || meant.length === 1 ? "found" : "ambiguous", devices: meant, shorthand };
}

/** Whether words that match nothing still name a device: "the cellar lights", "the lights in the cellar". */
function unknownTarget({ words, rooms }: Placed): Target | undefined {
  const at = words.findIndex((word) => isDeviceNoun(word) || WORDS.everything.includes(word));
  const before = words.slice(0, at);
  const [preposition, ...room] = words.slice(at + 1);
  const text = words.join(" ");
  if (at === -1 || at > 2 || WORDS.hedge.test(text) || WORDS.joiner.test(text)) return undefined;
  if (before.some((word) => WORDS.prepositions.includes(word))) return undefined;
  if (!preposition) return { type: "unknown", room: !rooms && at > 0 ? before.join(" ") : undefined };
  const isRoom = at === 0 && !rooms && preposition === WORDS.prepositions[0];
  return isRoom && [1, 2].includes(room.length) ? { type: "unknown", room: room.join(" ") } : undefined;
}

/** A phrase that is no device's name: some of a quantifier, a place, and a kind or part of a name. */
function resolveDescription(phrase: string, scene: Scene, verb?: Verb): Target | undefined {
  const said = wordsOf(phrase.replace(WORDS.indefinite, ""));
  const words = said.filter((word) => !WORDS.quantifiers.includes(word));
  const isAll = words.length < said.length;
  const placed = takePlace(words, scene);
  // A room's word can also be part of a name elsewhere: "garage door" for a door that has no room.
  const isRoomOnly = placed.words.length === 0 && verb && ROOM_VERBS.includes(verb);
  for (const reading of isRoomOnly ? [placed] : [placed, { words }]) {
    const speakerKey = isAll || reading.rooms ? "" : scene.home.areaKeyOf(scene.area);
    const found = match(reading, scene.home, speakerKey, verb);
    if (found.devices.length === 0) continue;
    const isGroup = found.isGroup || isAll;
    const devices = found.devices.filter(({ inAll }) => inAll || !isGroup);
    const target = narrow({ ...found, devices, isGroup }, speakerKey, verb);
    const isMiscounted = verb && target.type === "found" && said.includes(WORDS.pair) && target.devices.length > 2;
    return isMiscounted ? { ...target, type: "ambiguous" } : target;
  }
  return unknownTarget(placed);
}

/** Something that the home has, in a room that it has not: "the heater in the cellar". */
function misplaced(phrase: string, scene: Scene, verb?: Verb): Target | undefined {
  const { thing, room } = phrase.match(WORDS.roomLast)?.groups ?? {};
  if (!thing || !room || roomsIn(room, scene.home).length > 0) return undefined;
  return resolveTarget(thing, scene, verb) && { type: "unknown", room };
}

/** Finds what a folded phrase refers to. Undefined unless every word of it is accounted for. */
export function resolveTarget(phrase: string, scene: Scene, verb?: Verb): Target | undefined {
  const { home, recent = [] } = scene;
  if (WORDS.pronouns.includes(phrase)) {
    const devices = recent.flatMap((id) => home.get(id) ?? []);
    return devices.length > 0 ? narrow({ devices, isGroup: devices.length > 1 }, "", verb) : undefined;
  }
  const name = phrase.replace(WORDS.definite, "") || phrase;
  const speakerKey = home.areaKeyOf(scene.area);
  const exact = [...new Set([...home.named(phrase), ...home.named(name)])];
  // A device's own name comes first, whatever words it holds, but "the light" is the one in the speaker's room.
  const isKindHere = (device: KnownDevice): boolean =>
    device.inAll && device.areaKey === speakerKey && nounsFor(name).some((noun) => isA(device, noun));
  const isElsewhere =
    speakerKey !== "" && exact.every(({ areaKey }) => areaKey !== speakerKey) && home.devices.some(isKindHere);
  if (exact.some((device) => can(device, verb)) && !isElsewhere) return narrow({ devices: exact }, speakerKey, verb);
  // "Any light" can be asked about, but it is not an order to switch them all.
  if (verb && WORDS.vague.test(phrase)) return undefined;
  const target = resolveDescription(phrase, scene, verb) ?? misplaced(phrase, scene, verb);
  return exact.length > 0 && (!target || target.type === "unknown") ? { type: "unable", devices: exact } : target;
}
