import type { Verb } from "../home/device.js";
import type { Home, KnownDevice } from "../home/home.js";
import { fold, hasPhrase } from "../home/names.js";
import { matchName, prefer } from "../home/select.js";
import { WORDS } from "./language.js";
import { isA, nounsFor, roomsIn } from "./nouns.js";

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
  /** Undefined when no place is named, and empty for the whole home. */
  areaKey?: string;
}

interface Match {
  devices: KnownDevice[];
  /** All of them are meant, not one of them. */
  isGroup?: boolean;
  shorthand?: Shorthand;
}

const wordsOf = (text: string): string[] => text.split(" ").filter((word) => word && !WORDS.articles.includes(word));
const can = (device: KnownDevice, verb?: Verb): boolean => !verb || device.verbs.includes(verb);

/** Takes the place out of a phrase: "in the den", "den", "here", "everywhere". */
function takePlace(words: string[], { home, area }: Scene): Placed {
  const places = [
    ...[...home.areas.keys()].map((key) => ({ said: wordsOf(key).join(" "), key })),
    ...(area ? WORDS.here.map((said) => ({ said, key: fold(area) })) : []),
    ...WORDS.everywhere.map((said) => ({ said, key: "" })),
  ];
  const text = ` ${words.join(" ")} `;
  const [place] = places.filter(({ said }) => hasPhrase(text, said)).sort((a, b) => b.said.length - a.said.length);
  if (!place) return { words };
  const at = text.lastIndexOf(` ${place.said} `);
  const before = wordsOf(text.slice(0, at));
  if (WORDS.prepositions.includes(before.at(-1) ?? "")) before.pop();
  return { words: [...before, ...wordsOf(text.slice(at + place.said.length + 1))], areaKey: place.key };
}

/** One word for a kind of device: "lights", "door". A device that is called just that comes first, after the room. */
function matchKind(ofKind: KnownDevice[], word: string, speakerKey: string): Match {
  if (nounsFor(word).some(({ many }) => many.some((each) => each === word))) return { devices: ofKind, isGroup: true };
  const near = prefer(ofKind, ({ areaKey }) => speakerKey !== "" && areaKey === speakerKey);
  return { devices: prefer(near, ({ keys }) => keys.includes(word)) };
}

function matchWords(pool: KnownDevice[], words: string[], speakerKey: string): Match {
  const last = words.at(-1) ?? "";
  const ofKind = pool.filter((device) => nounsFor(last).some((noun) => isA(device, noun)));
  if (words.length === 1 && WORDS.everything.includes(last)) return { devices: pool, isGroup: true };
  if (words.length === 1 && ofKind.length > 0) return matchKind(ofKind, last, speakerKey);

  const named = matchName(pool, words.join(" "));
  const hasHead = ({ keys }: KnownDevice): boolean => keys.some((key) => words.includes(key.split(" ").at(-1) ?? ""));
  if (named.length > 0) return { devices: named, shorthand: named.some(hasHead) ? undefined : "fragment" };
  // "The desk lamps" are those named "desk lamp", and "the desk light" is the light with "desk" in its name.
  const isGroup = WORDS.plural.test(last);
  const singular = matchName(pool, words.join(" ").replace(WORDS.plural, ""));
  return { devices: singular.length > 0 ? singular : matchName(ofKind, words.slice(0, -1).join(" ")), isGroup };
}

function match({ words, areaKey }: Placed, home: Home, speakerKey: string, verb?: Verb): Match {
  const pool = home.devices.filter((device) => !areaKey || device.areaKey === areaKey);
  if (words.length > 0) return matchWords(pool, words, speakerKey);
  // "Turn off the kitchen" means its lights, not its fridge.
  const isSwitched = areaKey && (verb === "on" || verb === "off");
  return { devices: pool.filter(({ kind }) => isSwitched && kind === "light"), isGroup: true, shorthand: "room" };
}

function narrow({ devices, isGroup, shorthand }: Match, speakerKey: string, verb?: Verb): Target {
  const able = devices.filter((device) => can(device, verb));
  if (able.length === 0) return isGroup ? { type: "unknown" } : { type: "unable", devices };
  const near = able.filter(({ areaKey }) => speakerKey !== "" && areaKey === speakerKey);
  const meant = near.length > 0 ? near : able;
  // "The lights", said in a room that has none, does not mean those of the whole house.
  const isWhole = isGroup && (speakerKey === "" || near.length > 0);
  // Reading several devices does no harm, so only a command has to choose.
  return { type: isWhole || !verb || meant.length === 1 ? "found" : "ambiguous", devices: meant, shorthand };
}

/** Whether words that match nothing still name a device: "the cellar lights", "the lights in the cellar". */
function unknownTarget({ words, areaKey }: Placed): Target | undefined {
  const at = words.findIndex((word) => nounsFor(word).length > 0 || WORDS.everything.includes(word));
  const before = words.slice(0, at);
  const [preposition, ...room] = words.slice(at + 1);
  const text = words.join(" ");
  if (at === -1 || at > 2 || WORDS.hedge.test(text) || WORDS.joiner.test(text)) return undefined;
  if (before.some((word) => WORDS.prepositions.includes(word))) return undefined;
  if (!preposition) return { type: "unknown", room: areaKey === undefined && at > 0 ? before.join(" ") : undefined };
  const isRoom = at === 0 && areaKey === undefined && preposition === WORDS.prepositions[0];
  return isRoom && [1, 2].includes(room.length) ? { type: "unknown", room: room.join(" ") } : undefined;
}

/** A phrase that is no device's name: some of a quantifier, a place, and a kind or part of a name. */
function resolveDescription(phrase: string, scene: Scene, verb?: Verb): Target | undefined {
  const said = wordsOf(phrase.replace(WORDS.indefinite, ""));
  const words = said.filter((word) => !WORDS.quantifiers.includes(word));
  const isAll = words.length < said.length;
  const placed = takePlace(words, scene);
  // A room's word can also be part of a name elsewhere: "garage door" for a door that has no room.
  for (const reading of [placed, { words }]) {
    const speakerKey = isAll || reading.areaKey !== undefined ? "" : fold(scene.area ?? "");
    const found = match(reading, scene.home, speakerKey, verb);
    if (found.devices.length === 0) continue;
    const target = narrow({ ...found, isGroup: found.isGroup || isAll }, speakerKey, verb);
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
  const speakerKey = fold(scene.area ?? "");
  const exact = [...new Set([...home.named(phrase), ...home.named(name)])];
  // A device's own name comes first, whatever words it holds, but "the light" is the one in the speaker's room.
  const isKindHere = (device: KnownDevice): boolean =>
    device.areaKey === speakerKey && nounsFor(name).some((noun) => isA(device, noun));
  const isElsewhere =
    speakerKey !== "" && exact.every(({ areaKey }) => areaKey !== speakerKey) && home.devices.some(isKindHere);
  if (exact.some((device) => can(device, verb)) && !isElsewhere) return narrow({ devices: exact }, speakerKey, verb);
  // "Any light" can be asked about, but it is not an order to switch them all.
  if (verb && WORDS.vague.test(phrase)) return undefined;
  const target = resolveDescription(phrase, scene, verb) ?? misplaced(phrase, scene, verb);
  return exact.length > 0 && (!target || target.type === "unknown") ? { type: "unable", devices: exact } : target;
}
