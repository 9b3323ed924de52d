import type { KnownDevice } from "../../../home/home.js";
import { isEntrance } from "../../../home/kinds.js";
import { prefer } from "../../../home/select.js";
import { Wording } from "../../../home/wording.js";
import { clip, nearest } from "../../../kernel/text.js";
import { candidatesFor, roomsOf } from "../../candidates.js";
import { type Clause, clausesOf, describes, isPlural, says } from "../../clause.js";
import type { Scene } from "../../scene.js";
import { Sieve } from "../../sieve.js";
import type { Wish } from "../../wish.js";
import { type Lattice, means } from "../../words/lattice.js";
import { addMisheard } from "../../words/misheard.js";
import { pathsThrough } from "../../words/paths.js";
import { latticeOf } from "../../words/reading.js";
import type { Sense } from "../../words/tags.js";
import { type Devices, holds } from "../../words/vocabulary.js";
import type { Grammar } from "./grammar.js";

const READINGS_MAX = 32;
const COMPARED_MAX = 256;
const CLOSEST_MAX = 3;
const NAMING: Sense["tag"][] = [
  ...(["noun", "room", "of", "lean", "the", "in", "skip", "many", "all", "both", "any", "one"] as const),
  ...(["it", "them", "here", "everywhere", "everything"] as const),
];

export interface Context {
  grammar: Grammar;
  scene: Scene;
  /** The answers to "Which one?" so far, as ids. */
  picks?: readonly string[][];
}

export interface Problem {
  problem: string;
  /** One of these would settle it. */
  choices?: Devices;
  /** None of the words is of the home, so the sentence may be about something else. */
  isForeign?: boolean;
  /** More is wrong than this, so the sentence may have been cut up in the wrong places. */
  isDoubtful?: boolean;
}

interface Wanted {
  /** How well a device suits what is said of it: 0 not at all, and more is better. */
  fit(device: KnownDevice, property: Wish["property"]): number;
  /** A noun that the rest of the sentence implies, such as `motion`. With it, there need be no words. */
  noun?: string;
}

export interface Subject {
  devices: Devices;
  property?: Wish["property"];
  /** All of them are meant together, and not whichever one. */
  isEach?: boolean;
}

function namingClauses(lattice: Lattice): Clause[] {
  return [...pathsThrough(lattice, READINGS_MAX)].flatMap((path) => {
    const isNaming = path.every(
      ({ type, meaning }) => type !== "item" && meaning.every(({ tag }) => NAMING.includes(tag)),
    );
    const [clause, ...others] = isNaming ? clausesOf(path) : [];
    return clause && others.length === 0 ? clause : [];
  });
}

/** In "lock the front door when it closes", the sensor that shares the lock's name is the one to know. */
function pointedAt({ home, recent = [] }: Scene, { fit }: Wanted): KnownDevice[] {
  const own = recent.flatMap((id) => home.get(id) ?? []);
  if (own.some((device) => fit(device, undefined) > 0)) return own;
  const isKin = (a: string, b: string): boolean => `${a} `.startsWith(`${b} `) || `${b} `.startsWith(`${a} `);
  return home.devices.filter((device) => own.some(({ name }) => isKin(name, device.name)));
}

/** Those that the user has picked from these, if any. */
export const pickedFrom = (devices: Devices, { picks = [] }: Context): Devices =>
  devices.filter(({ id }) => picks.some((ids) => ids.includes(id)));

function poolOf(clause: Clause, lattice: Lattice, { scene }: Context, wanted: Wanted): KnownDevice[] {
  const [{ home, area }, { noun }] = [scene, wanted];
  const rooms = roomsOf(clause, home.areaKeyOf(area));
  const isPointing = says(clause, "it", "them") && !describes(clause);
  if (clause.slots.room || (!describes(clause) && !rooms && !isPointing && !noun && !clause.slots.of)) return [];
  const pool = isPointing ? pointedAt(scene, wanted) : candidatesFor(clause, { verb: "read" }, lattice, rooms);
  return noun ? pool.filter((device) => holds(lattice.vocabulary.ofNoun(noun, lattice.lexicon).all, device)) : pool;
}

function best(devices: KnownDevice[], score: (device: KnownDevice) => number): KnownDevice[] {
  const top = devices.reduce((most, device) => Math.max(most, score(device)), 0);
  return devices.filter((device) => score(device) === top);
}

function narrow(able: KnownDevice[], clause: Clause, lattice: Lattice, { scene }: Context, wanted: Wanted): Devices {
  const search = {
    clause,
    lattice,
    scene,
    wish: { verb: "read" } as const,
    recent: [],
    spared: [],
    followsRead: false,
  };
  const isPlaced = clause.pieces.some(({ rooms }) => rooms);
  const { devices } = new Sieve(search, isPlaced).narrow(able);
  const fittest = best([...devices], (device) => wanted.fit(device, clause.slots.of as Wish["property"]));
  // "The garage" that opens is its door, and not its window.
  const isRoom = clause.nouns.length === 0 && clause.pieces.every((piece) => !piece.devices);
  return isRoom ? prefer(fittest, (device) => device.deviceClass === "garage_door" || isDoor(device)) : fittest;
}

const isDoor = (device: KnownDevice): boolean => device.kind === "cover" && isEntrance(device);

function missing(words: string, lattice: Lattice, { grammar, scene: { home } }: Context, { fit }: Wanted): Problem {
  const wording = new Wording(home, grammar.code);
  const fitting = home.devices.filter((device) => fit(device, undefined) > 0);
  const able = prefer(fitting, (device) => fit(device, undefined) > 1).slice(0, COMPARED_MAX);
  const names = wording.list(nearest(words, new Set(able.map(({ name }) => name)), CLOSEST_MAX));
  const hint = home.outage ?? (names && wording.say("closestDevices", { names }));
  const isForeign = !lattice.all.some(
    (piece) => piece.rooms || (piece.devices && !piece.isWeak) || means(piece, "noun", "room"),
  );
  return {
    problem: wording.sentences([grammar.say("noSuchDevice", { said: clip(words, 64) }), hint]).trim(),
    isForeign,
  };
}

function findIn(lattice: Lattice, words: string, context: Context, wanted: Wanted): Subject | Problem | undefined {
  const { grammar, scene } = context;
  const wording = new Wording(scene.home, grammar.code);
  let unable: KnownDevice[] = [];
  for (const clause of namingClauses(lattice)) {
    const property = clause.slots.of as Wish["property"];
    const pool = poolOf(clause, lattice, context, wanted);
    const able = pool.filter((device) => wanted.fit(device, property) > 0);
    if (unable.length === 0 && clause.pieces.some(({ type }) => type === "name")) unable = pool;
    if (able.length === 0) continue;
    const devices = narrow(able, clause, lattice, context, wanted);
    const isAny = says(clause, "any", "one") || (wanted.noun !== undefined && !says(clause, "all"));
    if (devices.length === 1 || isAny || isPlural(clause)) return { devices, property, isEach: !isAny };
    const picked = pickedFrom(devices, context);
    if (picked.length > 0) return { devices: picked, property };
    const problem = grammar.say("which", { said: clip(words, 64), names: wording.names(devices, "or") });
    return { problem, choices: devices };
  }
  const [first] = unable;
  return first && { problem: grammar.say("cannotTell", { name: wording.name(first), state: wording.state(first) }) };
}

/** The devices that words such as "any window upstairs" name, among those of which the rest can be said. */
export function findSubject(words: string, context: Context, wanted: Wanted): Subject | Problem {
  const { grammar, scene } = context;
  const lattice = latticeOf(words, { home: scene.home }, grammar.code);
  const found =
    findIn(lattice, words, context, wanted) ??
    (addMisheard(lattice) ? findIn(lattice, words, context, wanted) : undefined);
  return found ?? either(words, context, wanted) ?? missing(words, lattice, context, wanted);
}

/** "The front door or the back door", and "the front or back door". */
function either(words: string, context: Context, wanted: Wanted): Subject | Problem | undefined {
  const { one, other } = context.grammar.first("either", words) ?? {};
  if (!one || !other) return undefined;
  const shared = findSubject(`${one} ${other.split(" ").at(-1)}`, context, wanted);
  const sides = ["problem" in shared ? findSubject(one, context, wanted) : shared, findSubject(other, context, wanted)];
  const devices = sides.flatMap((side) => ("problem" in side ? [] : side.devices));
  return sides.find((side) => "problem" in side) ?? { devices: [...new Set(devices)] };
}

/** The same, with "it" meaning these. */
export const about = (context: Context, recent: readonly string[] | undefined): Context => ({
  ...context,
  scene: { ...context.scene, recent },
});

export const isProblem = (result: object | undefined): result is Problem => result !== undefined && "problem" in result;

/** Those of the devices that share a room with one that was just spoken of. */
export function nearRecent(devices: readonly KnownDevice[], { home, recent = [] }: Scene): KnownDevice[] {
  const rooms = recent.map((id) => home.get(id)?.areaKey);
  return devices.filter(({ areaKey }) => areaKey && rooms.includes(areaKey));
}
