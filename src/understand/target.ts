import type { Verb } from "../home/device.js";
import type { Home, KnownDevice } from "../home/home.js";
import { isEntrance } from "../home/kinds.js";
import { fold, hasPhrase } from "../home/names.js";
import { matchName, prefer } from "../home/select.js";
import { WORDS } from "./language.js";

export interface Scene {
  home: Home;
  /** The room that the speaker is in. */
  area?: string;
  /** The ids of the devices that the chat last dealt with. */
  recent?: readonly string[];
}

export type Target =
  | { type: "found" | "ambiguous" | "unable"; devices: KnownDevice[] }
  /** It has the shape of a device or room, and the home has none such. */
  | { type: "unknown"; room?: string };

interface Parts {
  words: string[];
  /** "all", "every": the whole group is meant. */
  isGroup: boolean;
  /** Undefined when no place is named, and empty for the whole home. */
  areaKey?: string;
}

type Noun = (typeof WORDS.nouns)[number];

const isAmong = (list: readonly string[], word = ""): boolean => list.includes(word);
const withoutArticles = (words: string[]): string[] => words.filter((word) => !isAmong(WORDS.articles, word));

export function nounsFor(word: string): Noun[] {
  return WORDS.nouns.filter(({ one, many }) => isAmong(one, word) || isAmong(many, word));
}

export function isA(device: KnownDevice, { kinds, classes }: Noun): boolean {
  if (!isAmong(kinds, device.kind)) return false;
  // A garage door that announces no class is still no blind.
  const deviceClass = device.deviceClass ?? (device.kind === "cover" && isEntrance(device) ? "door" : "");
  return !classes || isAmong(classes, deviceClass);
}

/** Takes the place out of a phrase: "in the den", "den", "here", "everywhere". */
function takePlace(words: string[], { home, area }: Scene): Pick<Parts, "words" | "areaKey"> {
  const places: [said: string, key: string][] = [
    ...[...home.areas.keys()].map((key): [string, string] => [withoutArticles(key.split(" ")).join(" "), key]),
    ...(area ? WORDS.here : []).map((said): [string, string] => [said, fold(area ?? "")]),
    ...WORDS.everywhere.map((said): [string, string] => [said, ""]),
  ];
  const text = words.join(" ");
  const [place] = places.filter(([said]) => hasPhrase(text, said)).sort(([a], [b]) => b.length - a.length);
  if (!place) return { words };
  const [before = [], after = []] = ` ${text} `.split(` ${place[0]} `).map((side) => side.split(" ").filter(Boolean));
  if (isAmong(WORDS.prepositions, before.at(-1))) before.pop();
  return { words: [...before, ...after], areaKey: place[1] };
}

/** The devices that the words can mean, and whether they mean all of them. */
function candidates({ words, areaKey }: Parts, home: Home, verb?: Verb): { devices: KnownDevice[]; many: boolean } {
  const here = areaKey ? home.devices.filter((device) => device.areaKey === areaKey) : [...home.devices];
  const last = words.at(-1) ?? "";
  if (words.length === 1 && isAmong(WORDS.everything, last)) return { devices: here, many: true };
  // "Turn off the kitchen" means its lights, not its fridge.
  if (words.length === 0 && areaKey && (verb === "on" || verb === "off")) {
    return { devices: here.filter(({ kind }) => kind === "light"), many: true };
  }
  if (words.length === 0) return { devices: [], many: false };

  const nouns = nounsFor(last);
  const isPlural = nouns.some(({ many }) => isAmong(many, last));
  const ofKind = here.filter((device) => nouns.some((noun) => isA(device, noun)));
  if (words.length === 1 && isPlural && ofKind.length > 0) return { devices: ofKind, many: true };
  const named = matchName(here, words.join(" "));
  if (words.length === 1 && ofKind.length > 0) {
    return { devices: prefer(ofKind, ({ keys }) => keys.includes(last)), many: false };
  }
  if (named.length > 0) return { devices: named, many: false };
  // "The desk lamps" are those named "desk lamp", and "the desk light" is the light with "desk" in its name.
  const singular = matchName(here, words.join(" ").replace(/s$/, ""));
  if (last.endsWith("s") && singular.length > 0) return { devices: singular, many: true };
  return { devices: words.length > 1 ? matchName(ofKind, words.slice(0, -1).join(" ")) : [], many: isPlural };
}

function narrow(devices: KnownDevice[], many: boolean, speakerKey: string, verb?: Verb): Target {
  const able = devices.filter((device) => !verb || device.verbs.includes(verb));
  if (able.length === 0) return many ? { type: "unknown" } : { type: "unable", devices };
  const near = speakerKey ? prefer(able, ({ areaKey }) => areaKey === speakerKey) : able;
  // Reading several devices does no harm, so only a command has to choose.
  return { type: many || !verb || near.length === 1 ? "found" : "ambiguous", devices: near };
}

/** Whether words that match nothing still name a device: "the cellar lights", "the lights in the cellar". */
function unknownTarget(words: string[], hasPlace: boolean): Target | undefined {
  const at = words.findIndex((word) => nounsFor(word).length > 0 || isAmong(WORDS.everything, word));
  const [before, after] = [words.slice(0, at), words.slice(at + 1)];
  const isStray = (word: string): boolean => isAmong(WORDS.prepositions, word) || WORDS.hedge.test(word);
  if (at === -1 || at > 2 || before.some(isStray) || WORDS.joiners.test(` ${words.join(" ")} `)) return undefined;
  if (after.length === 0) return { type: "unknown", room: hasPlace ? undefined : before.join(" ") || undefined };
  const [preposition, ...room] = after;
  const isPlace = preposition === WORDS.prepositions[0] && room.length > 0 && room.length <= 2;
  return isPlace && at === 0 && !hasPlace ? { type: "unknown", room: room.join(" ") } : undefined;
}

/** Finds what a folded phrase refers to. Undefined unless every word of it is accounted for. */
export function resolveTarget(phrase: string, scene: Scene, verb?: Verb): Target | undefined {
  const { home, recent = [] } = scene;
  const speakerKey = fold(scene.area ?? "");
  if (isAmong(WORDS.pronouns, phrase)) {
    const devices = recent.flatMap((id) => home.get(id) ?? []);
    return devices.length > 0 ? narrow(devices, devices.length > 1, "", verb) : undefined;
  }
  // A device's own name comes first, whatever other words it holds.
  const name = phrase.replace(/^(the|my|our) /, "");
  const exact = home.devices.filter(({ keys }) => keys.includes(phrase) || keys.includes(name));
  if (exact.some((device) => !verb || device.verbs.includes(verb))) return narrow(exact, false, speakerKey, verb);

  const said = phrase.split(" ");
  const content = withoutArticles(said).filter((word) => !isAmong(WORDS.quantifiers, word));
  const isGroup = said.some((word) => isAmong(WORDS.quantifiers, word));
  const placed = { ...takePlace(content, scene), isGroup };
  // A room's word can also be part of a name elsewhere: "garage door" for a door that has no room.
  for (const parts of placed.areaKey === undefined ? [placed] : [placed, { words: content, isGroup }]) {
    const { devices, many } = candidates(parts, home, verb);
    if (devices.length === 0) continue;
    const isScoped = isGroup || parts.areaKey !== undefined;
    const target = narrow(devices, many || isGroup, isScoped ? "" : speakerKey, verb);
    // "The lights", said in a room that has none, does not mean those of the whole house.
    const isElsewhere = many && !isScoped && speakerKey && devices.every(({ areaKey }) => areaKey !== speakerKey);
    return verb && isElsewhere && target.type === "found" && target.devices.length > 1
      ? { ...target, type: "ambiguous" }
      : target;
  }
  if (exact.length > 0) return { type: "unable", devices: exact };
  return unknownTarget(placed.words, placed.areaKey !== undefined);
}
