import { MoteError } from "../kernel/errors.js";
import { clip, listOf, nearest } from "../kernel/text.js";
import type { Kind, Verb } from "./device.js";
import type { Home, KnownDevice } from "./home.js";
import { KINDS, ruleFor, verbFor } from "./kinds.js";
import { fold, hasPhrase } from "./names.js";
import { inRoom, Wording } from "./wording.js";

/** The tools that reflex and models both use to reach devices. */
export const DEVICE_SET = "device_set";
export const DEVICE_GET = "device_get";

interface Selector {
  /** Names or ids. */
  name?: string | string[];
  area?: string;
  kind?: Kind;
}

/** The devices with exactly this folded name, or failing that, those whose name and room hold all of its words. */
export function matchName(devices: readonly KnownDevice[], phrase: string): KnownDevice[] {
  if (phrase === "") return [];
  const exact = devices.filter(({ keys }) => keys.includes(phrase));
  if (exact.length > 0) return exact;
  const words = phrase.split(" ");
  const fits = (key: string, areaKey: string): boolean =>
    words.some((word) => hasPhrase(key, word)) &&
    words.every((word) => hasPhrase(key, word) || hasPhrase(areaKey, word));
  return devices.filter(({ keys, areaKey }) => keys.some((key) => fits(key, areaKey)));
}

/** Those that pass the test, or all of them if none does. */
export function prefer<T>(items: T[], test: (item: T) => boolean): T[] {
  const passing = items.filter(test);
  return passing.length > 0 ? passing : items;
}

/** What to call a device in a tool call: its name, unless that could mean another. */
export function handleOf(home: Home, device: KnownDevice): string {
  const [key = ""] = device.keys;
  const isUnique = key !== "" && home.named(key).length === 1;
  return isUnique && !home.get(device.name) ? device.name : device.id;
}

function unknown(home: Home, what: string, said: string, known: Iterable<string>, where = ""): MoteError {
  const close = nearest(said, known, 3);
  const closest = `The closest ${close.length > 1 ? "are" : "is"} ${listOf(close)}.`;
  const hint = close.length > 0 ? closest : "To see what is known, run mote devices.";
  return new MoteError("not_found", `There is no ${what} called "${clip(said, 64)}"${where}. ${home.outage ?? hint}`);
}

function ambiguous(home: Home, said: string, found: KnownDevice[]): MoteError {
  const wording = new Wording(home);
  const looksAlike = new Set(found.map((device) => wording.name(device))).size === 1;
  const ids = listOf(
    found.slice(0, 8).map(({ id }) => id),
    "or",
  );
  const choices = looksAlike ? `more than one device: use the id ${ids}` : wording.names(found, "or");
  return new MoteError("invalid", `"${clip(said, 64)}" could mean ${choices}. Nothing was changed; say which.`);
}

function roomsOf(home: Home, area: string): readonly string[] {
  const said = fold(area).replace(/^the /, "");
  const rooms = home.places.get(said) ?? home.places.get(`the ${said}`);
  if (!rooms) throw unknown(home, "room", area, home.areas.values());
  return rooms;
}

/** What a room or a kind means with no names. It never mixes kinds, except to switch those that "everything" covers. */
function groupFor(pool: KnownDevice[], verb: Verb, kind?: Kind): KnownDevice[] {
  const isSwitching = !kind && (verb === "on" || verb === "off");
  const takes = (device: KnownDevice): boolean =>
    isSwitching
      ? KINDS[device.kind].isInEverything === true && device.verbs.includes(verb)
      : verbFor(device, verb) !== undefined;
  const group = pool.filter((device) => device.inAll && takes(device));
  const kinds = [...new Set(group.map((device) => device.kind))];
  if (kinds.length > 1 && !isSwitching) {
    throw new MoteError("invalid", `Nothing was changed: that could mean the kind ${listOf(kinds, "or")}. Say which.`);
  }
  if (group.length > 1 && group.some((device) => ruleFor(device, verbFor(device, verb) ?? verb)?.isEvent)) {
    throw new MoteError("invalid", "Nothing was changed: name the one that is meant.");
  }
  return group;
}

/** Finds the devices that a tool call means. It throws rather than guess, and never widens a selection. */
export function select(home: Home, { name = [], area, kind }: Selector, verb?: Verb, speakerArea = ""): KnownDevice[] {
  const rooms = area === undefined ? undefined : roomsOf(home, area);
  const isHere = (key: string): boolean => !rooms || rooms.includes(key);
  const isAble = (device: KnownDevice): boolean => !verb || verbFor(device, verb) !== undefined;
  const isInScope = (device: KnownDevice): boolean => isHere(device.areaKey) && (!kind || device.kind === kind);
  const pool = (): KnownDevice[] => home.devices.filter(isInScope);
  const names = [name].flat();
  if (names.length === 0) return verb ? groupFor(pool(), verb, kind) : pool();

  const chosen = names.flatMap((said) => {
    const byId = home.get(said);
    const key = fold(said);
    const exact = byId ? [byId] : home.named(key).filter((device) => key !== "" && isInScope(device));
    const named = exact.length > 0 ? exact : matchName(pool(), key);
    if (named.length === 0) {
      const known = pool().map(({ name }) => name);
      throw unknown(home, kind?.replace("_", " ") ?? "device", said, known, area ? ` ${inRoom(area)}` : "");
    }
    if (!verb) return named;
    const able = prefer(named, isAble);
    const found = speakerArea ? prefer(able, (device) => device.areaKey === home.areaKeyOf(speakerArea)) : able;
    if (found.length === 1) return found;
    throw ambiguous(home, said, found);
  });
  return [...new Set(chosen)];
}
