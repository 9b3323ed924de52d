/** Works out which devices some words could mean to a listener who knows the home, whichever the speaker had in mind. */
import { fold, hasPhrase } from "../src/home/names.js";
import { prefer } from "../src/home/select.js";
import { type Act, actsOf } from "../src/understand/acts.js";
import type { Choice, Line } from "./corpus.js";
import type { Item, Room, World } from "./homes.js";

export interface Situation {
  world: World;
  speaker?: Room;
  recent: Item[];
}

export interface Place {
  said: string;
  keys: readonly string[];
  /** It is one room or floor, and not a word that fits several rooms. */
  isDefinite: boolean;
}

export interface Reference {
  noun: string;
  place?: Place;
  /** The words as they were said, if they could be a name. */
  whole?: string;
  isPlural?: boolean;
  isAll?: boolean;
}

/** No items means that the home has nothing that fits and can do it. Several, and not `isMany`, is a tie. */
export interface Meaning {
  act: Act;
  items: Item[];
  isMany: boolean;
}

/** The states that single a device out: "pause" is for the one that plays. */
const BUSY: Partial<Record<Act, string[]>> = {
  play: ["paused"],
  stop: ["playing", "cleaning", "opening", "closing"],
  dock: ["cleaning"],
  pause: ["playing", "cleaning"],
  ...Object.fromEntries(["next", "previous", "mute", "unmute", "up", "down", "set"].map((act) => [act, ["playing"]])),
};
/** What serves a room without standing in it. */
const HOUSE_WIDE = /thermostat|vacuum|scene|list|forecast|hot-water|wifi|water-main|gas-valve|outdoor-temp/;

export const stemmed = (text: string): string => fold(text).replace(/(?<=[a-z]{2}[^s ])s\b/g, "");
export const isAble = ({ device }: Item, act: Act): boolean => actsOf(device).includes(act);
export const isSubject = ({ thing, device }: Item, { subjects }: Choice): boolean =>
  subjects.some((each) => each === "any" || each === thing || each === device.kind);

export function placeOf({ home, rooms }: World, said: string): Place {
  const known = home.places.get(fold(said));
  const fitting = rooms.filter((room) => room.said.includes(said.toLowerCase()) || hasPhrase(room.key, fold(said)));
  const keys = known ?? fitting.map(({ key }) => key);
  return { said, keys, isDefinite: known !== undefined || keys.length === 1 };
}

export function isIn({ device }: Item, { said, keys }: Place): boolean {
  const isNamedFor = (name: string): boolean => device.keys.some((key) => hasPhrase(key, name));
  return device.areaKey === "" ? [fold(said), ...keys].some(isNamedFor) : keys.includes(device.areaKey);
}

function isBusy({ device: { kind, state } }: Item, act: Act): boolean {
  if (kind === "valve") return (act === "close" || act === "stop") && state.value === "open";
  return BUSY[act]?.includes(state.value ?? "") ?? false;
}

function isNamed({ device }: Item, words: string[]): boolean {
  return device.keys.some((key) => words.every((word) => hasPhrase(stemmed(key), word)));
}

const isCalled = ({ said }: Item, noun: string): boolean => said.some((each) => stemmed(each) === noun);

/** By what it is ("telly"), by words of its name, or by some of each ("sofa light" for the Sofa Lamp). */
export function fitting(items: Item[], noun: string): Item[] {
  const words = stemmed(noun).split(" ");
  const called = items.filter((item) => isCalled(item, words.join(" ")));
  const isBlend = (item: Item): boolean =>
    words.some((_, n) => n > 0 && isNamed(item, words.slice(0, n)) && isCalled(item, words.slice(n).join(" ")));
  const named = items.filter((item) => isNamed(item, words) || isBlend(item));
  // "The TV" is not the TV Backlight, while there is a TV.
  const isOfAKind = ({ device }: Item): boolean => called.some((each) => each.device.kind === device.kind);
  const alike = named.filter((item) => isOfAKind(item) && words.length > 1);
  return called.length > 0 ? [...new Set([...called, ...alike])] : prefer(named, ({ thing }) => thing !== "sibling");
}

function nearby(items: Item[], { speaker }: Situation): Item[] {
  return items.filter(({ device }) => device.areaKey === speaker?.key);
}

/** Of several that fit a word for one. */
function likeliest(items: Item[], noun: string, act: Act, isPlaced: boolean, { recent }: Situation): Item[] {
  const words = stemmed(noun).split(" ");
  const isJustThat = ({ device: { keys, areaKey } }: Item): boolean =>
    keys.some((key) => stemmed(key.replace(areaKey, "")) === words.join(" "));
  // Every light is a light, whether or not its name says so.
  const isTelling = words.length > 1 || (isPlaced && words[0] !== "light");
  const named = prefer(items, (item) => isTelling && isNamed(item, words));
  const exact = prefer(named, (item) => isPlaced && isJustThat(item));
  const busy = prefer(exact, (item) => isBusy(item, act));
  return prefer(busy, (item) => recent.includes(item));
}

export function meaningOf(reference: Reference, act: Act, pool: Item[], situation: Situation): Meaning {
  const { noun, place, whole = "", isPlural = false, isAll = false } = reference;
  const able = (items: Item[]): Item[] => items.filter((item) => isAble(item, act));
  const inPlace = pool.filter((item) => !place || isIn(item, place));
  const isGeneric = !whole.includes(" ") && pool.some((item) => isCalled(item, stemmed(whole)));
  const isExact = ({ device }: Item, name: string): boolean => device.keys.includes(fold(name));
  const exact = isGeneric || isAll ? [] : pool.filter((item) => isExact(item, whole));
  const fits = able(exact).length > 0 ? exact : fitting(inPlace, noun);
  const near = place || isAll ? [] : nearby(fits, situation);
  const items = able(able(near).length > 0 ? near : fits);
  if (isPlural && fits !== exact) {
    const isPlain = isAll || near.length > 0 || (place ? place.isDefinite : !situation.speaker);
    const isOneRoom = new Set(items.map(({ device }) => device.areaKey)).size === 1;
    return { act, items, isMany: items.length > 1 && (isPlain || isOneRoom) };
  }
  const likely = likeliest(items, noun, act, place !== undefined || near.length > 0, situation);
  return { act, items: prefer(likely, (item) => isExact(item, noun)), isMany: false };
}

/** Those whose names have the most words in the sentence: "lock the back door" has no slot, and still says which. */
function mentioned(items: Item[], text: string): Item[] {
  const count = ({ device, said }: Item): number => {
    const common = stemmed(`the to of my room ${said.join(" ")} ${device.areaKey}`);
    const own = stemmed(device.name)
      .split(" ")
      .filter((word) => word.length > 2 && !hasPhrase(common, word));
    return own.filter((word) => hasPhrase(text, word)).length;
  };
  const most = Math.max(...items.map(count));
  return items.filter((item) => count(item) === most);
}

/** For a line that names no device. `text` is the line with its choices settled. */
export function impliedMeaning(
  { choices }: Line,
  text: string,
  named: Place | undefined,
  situation: Situation,
): Meaning {
  const { world, speaker, recent } = situation;
  const isAll =
    /\b(every\w*|whole (house|place)|all (of )?(the |my )?\w+s)\b/.test(text) && !/everyone|everybody/.test(text);
  const place = named ?? (speaker && /\b(in here|this room)\b/.test(text) ? placeOf(world, speaker.name) : undefined);
  const options = choices.map((choice) => {
    const act = choice.answer as Act;
    const isImplied = (item: Item): boolean => item.thing !== "sibling" && (item.device.inAll || !isAll);
    return {
      act,
      items: world.items.filter((item) => isImplied(item) && isSubject(item, choice) && isAble(item, act)),
    };
  });
  const isHere = (item: Item): boolean => (place ? isIn(item, place) : !isAll && item.device.areaKey === speaker?.key);
  const isInReach = (item: Item): boolean => !place || isHere(item) || HOUSE_WIDE.test(item.thing);
  const tests: ((item: Item, act: Act) => boolean)[] = [
    (item, act) => !isAll && isBusy(item, act) && isHere(item),
    (item, act) => !isAll && isBusy(item, act) && isInReach(item),
    isHere,
    (item) => speaker !== undefined && item.thing === "thermostat",
    isInReach,
  ];
  const found = tests
    .flatMap((test) => options.map(({ act, items }) => ({ act, items: items.filter((item) => test(item, act)) })))
    .find(({ items }) => items.length > 0);
  if (!found) return { act: choices[0].answer as Act, items: [], isMany: false };

  const { act } = found;
  const isPlural =
    /\b(lights|lamps|blinds|shades|curtains|drapes|shutters|fans|doors|windows|speakers|radiators|sprinklers)\b/.test(
      text,
    );
  const called = prefer(
    found.items,
    ({ said }) => !/everything/.test(text) && said.some((each) => hasPhrase(stemmed(text), stemmed(each))),
  );
  const items =
    isAll || isPlural ? called : prefer(mentioned(called, stemmed(text)), (item) => !named && recent.includes(item));
  // A room is lit or shaded as a whole, and a door is never the worse for being locked.
  const isShared = items.every(
    (item) => isHere(item) && /light|lamp|strip|blind|curtain|shutter|radiator/.test(item.thing),
  );
  const isSingular = /\b(the|a|that) (\{bare-room\} )?(light|lamp|blind|shade|door|lock|deadbolt|bolt|latch)\b/.test(
    text,
  );
  const isWhole =
    isAll ||
    (isPlural && !speaker) ||
    (!isSingular && (isShared || act === "lock")) ||
    (isPlural && items.every(isHere));
  return { act, items, isMany: items.length > 1 && isWhole && place?.isDefinite !== false };
}
