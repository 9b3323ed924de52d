import type { Home, KnownDevice } from "../../home/home.js";
import { isEntrance } from "../../home/kinds.js";
import { hasPhrase } from "../../home/names.js";
import { WORDS } from "./language.js";

type Noun = (typeof WORDS.nouns)[number];

function nounsFor(word: string): Noun[] {
  return WORDS.nouns.filter(({ one, many }) => [...one, ...many].includes(word));
}

function isDeviceNoun(word: string): boolean {
  return nounsFor(word).some(({ isCommon }) => !isCommon);
}

export function hasDeviceNoun(text: string): boolean {
  return text.split(" ").some(isDeviceNoun);
}

function isA(device: KnownDevice, { one, kinds, classes, orNamed }: Noun): boolean {
  // Many a fan is only a switch that is called one.
  const isCalledSo = (key: string): boolean => one.some((word) => ` ${key}`.endsWith(` ${word}`));
  if (orNamed?.includes(device.kind) && device.keys.some(isCalledSo)) return true;
  if (!kinds.some((kind) => kind === device.kind)) return false;
  // A garage door that announces no class is still no blind.
  const deviceClass = device.deviceClass ?? (device.kind === "cover" && isEntrance(device) ? "door" : "");
  return !classes || classes.includes(deviceClass);
}

/** The devices of the kinds that a folded text has a word for. */
export function ofKindsIn(text: string, devices: readonly KnownDevice[]): KnownDevice[] {
  const nouns = [...new Set(text.split(" "))].flatMap(nounsFor);
  return devices.filter((device) => nouns.some((noun) => isA(device, noun)));
}

/** The keys of the rooms that a folded text names, by name, alias or floor. */
export function roomsIn(text: string, home: Home): string[] {
  return [...home.places].flatMap(([said, keys]) => (hasPhrase(text, said) ? keys : []));
}

interface Mentions {
  devices: KnownDevice[];
  /** The text less the names, whose words mean nothing else: "Front Door Lock" locks nothing. */
  rest: string;
}

/** The devices that a folded text mentions, by name or by room and kind. "A lamp" is no lamp of this home. */
export function mentionsIn(text: string, home: Home): Mentions {
  const present = new Set(home.devices.flatMap(({ keys }) => keys.filter((key) => hasPhrase(text, key))));
  const said = new Set<string>();
  let rest = ` ${text} `;
  // Longest first, so that "desk lamp" is not also "lamp".
  for (const key of [...present].sort((a, b) => b.length - a.length)) {
    const sides = rest.split(` ${key} `);
    if (sides.slice(0, -1).some((before) => !WORDS.indefiniteLast.test(before))) said.add(key);
    rest = sides.join(" _ ");
  }
  const rooms = roomsIn(text, home);
  const isInNamedRoom = ({ areaKey }: KnownDevice): boolean => rooms.includes(areaKey);
  const named = home.devices.filter(({ keys }) => keys.some((key) => said.has(key)));
  const placed = new Set(named.filter(isInNamedRoom).map(({ name }) => name));
  const devices =
    named.length > 0
      ? named.filter((device) => !placed.has(device.name) || isInNamedRoom(device))
      : ofKindsIn(
          rest,
          home.devices.filter((device) => device.inAll && isInNamedRoom(device)),
        );
  return { devices, rest: rest.trim() };
}
