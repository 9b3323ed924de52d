import type { Home, KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import { nounsOf } from "./candidates.js";
import { type Clause, isPlural, piecesOf, says } from "./clause.js";
import { isPlayback, isSuggested } from "./clues.js";
import { isRiskyWish } from "./orders.js";
import type { Scene } from "./scene.js";
import type { Wish } from "./wish.js";
import { type Lattice, means } from "./words/lattice.js";
import { wordsOf } from "./words/tokens.js";
import { type Devices, holds } from "./words/vocabulary.js";

export interface Target {
  /** `unable`: they were named, and cannot do it. `unknown`: the home has nothing of the sort. */
  type: "found" | "ambiguous" | "unable" | "unknown";
  devices: Devices;
}

/** One clause, and what the rest of the sentence and the chat add to it. */
export interface Search {
  clause: Clause;
  wish: Wish;
  lattice: Lattice;
  scene: Scene;
  /** What "it" means. */
  recent: Devices;
  /** They were only asked about. */
  followsRead: boolean;
  /** Devices of the sort that it means, and whether they were a group. */
  like?: { devices: Devices; isGroup: boolean };
  /** The rooms that a neighbouring clause names. */
  nearRooms?: readonly string[];
  spared: Devices;
}

const FEW_LIGHTS_MAX = 3;

const spansRooms = (devices: Devices): boolean => devices.some(({ areaKey }) => areaKey !== devices[0]?.areaKey);
const headOf = ({ name }: KnownDevice): string | undefined => wordsOf(name).at(-1);

/** Those on the floor that these rooms are on, or all if none is. */
export function onFloorOf(rooms: readonly string[], devices: KnownDevice[], home: Home): KnownDevice[] {
  const floors = [...home.places.values()].filter((floor) => rooms.every((room) => floor.includes(room)));
  return prefer(devices, ({ areaKey }) => floors.some((floor) => floor.includes(areaKey)));
}

/** Whether the words said, with `more`, are all of the device's name, in any order. */
export function isCalled(device: KnownDevice, { clause, lattice }: Search, more = ""): boolean {
  const naming = clause.pieces.filter((piece) => piece.devices || piece.rooms || means(piece, "noun"));
  const words = naming.flatMap(({ from, to }) => lattice.tokens.slice(from, to).map(({ word }) => word));
  const said = [...words, ...wordsOf(more)].sort().join(" ");
  return [device.name, ...(device.aliases ?? [])].some((name) => wordsOf(name).sort().join(" ") === said);
}

/** Narrows the devices that fit a clause's words to those that are meant. */
export class Sieve {
  readonly #speakerRoom: string;
  /** The clause takes in the whole home, wherever the speaker is. */
  readonly #isAll: boolean;
  readonly #hasTerm: boolean;

  constructor(
    private readonly search: Search,
    /** The clause names its room. */
    private readonly isPlaced: boolean,
  ) {
    const { clause, wish, scene } = search;
    this.#speakerRoom = scene.home.areaKeyOf(scene.area);
    this.#isAll =
      says(clause, "all", "both", "everywhere", "everything") || (wish.verb === "read" && says(clause, "any", "which"));
    this.#hasTerm = piecesOf(clause, "term").length > 0;
  }

  narrow(able: KnownDevice[]): Target {
    const { clause, wish, like, spared } = this.search;
    if (able.length === 1 && spared.length === 0) return { type: "found", devices: able };
    const near = this.#near(able);
    const likely = this.#likeliest(near.length > 0 ? near : able);
    const left = likely.filter((device) => !holds(spared, device));
    if (wish.verb === "read") return { type: "found", devices: this.#bestNamed(left) };
    const isInRoom = this.isPlaced || near.length > 0;
    const isLockUp = wish.verb === "lock" && !clause.pieces.some((piece) => piece.devices || means(piece, "noun"));
    if (!isPlural(clause) && !like?.isGroup && !isLockUp && !this.#isRoomLight(likely, isInRoom))
      return this.#single(left, able);
    const devices = this.#bestNamed(left).filter(({ inAll }, _, all) => inAll || all.length === 1);
    return { type: devices.length > 1 && this.#isDoubtful(devices, isInRoom) ? "ambiguous" : "found", devices };
  }

  #isStrong(device: KnownDevice): boolean {
    const { clause, wish, lattice } = this.search;
    return nounsOf(clause, wish).every((noun) =>
      holds(lattice.vocabulary.ofNoun(noun, lattice.lexicon).strong, device),
    );
  }

  /** Those in the speaker's room, unless they only roughly fit and one elsewhere is called just so. */
  #near(able: KnownDevice[]): KnownDevice[] {
    const here = this.search.lattice.vocabulary.inRooms([this.#speakerRoom]);
    const near = this.isPlaced || this.#isAll ? [] : able.filter((device) => holds(here, device));
    const isRough = near.length > 0 && !near.some((device) => this.#isStrong(device));
    return isRough && able.some((device) => !near.includes(device) && isCalled(device, this.search)) ? [] : near;
  }

  /** Those that the nouns fit best, or that are most like the devices whose noun the clause shares. */
  #likeliest(pool: KnownDevice[]): KnownDevice[] {
    const { clause, like, recent, lattice } = this.search;
    const models = like?.devices ?? (says(clause, "other") ? recent : []);
    const [heads, classes] = [new Set(models.map(headOf)), new Set(models.map(({ deviceClass }) => deviceClass))];
    const tests: ((device: KnownDevice) => boolean)[] = [
      (device) => this.#isStrong(device),
      ({ deviceClass }) => classes.has(deviceClass),
      (device) => !(device.kind === "light" && like?.isGroup) && heads.size > 0 && heads.has(headOf(device)),
      (device) => !lattice.vocabulary.isAccessory(device),
    ];
    return tests.reduce(prefer, pool);
  }

  /** A device that is called just what was said comes before others of its kind. */
  #bestNamed(devices: KnownDevice[]): KnownDevice[] {
    const { search } = this;
    // In the den, "the light" is the Den Light, but to turn off or dim that alone would leave the room lit.
    const room = !isPlural(search.clause) && search.wish.verb === "on" ? search.scene.area : undefined;
    const isMeant = (device: KnownDevice): boolean =>
      isCalled(device, search) || (room !== undefined && isCalled(device, search, room));
    return this.#isAll ? devices : prefer(devices, isMeant);
  }

  /** "The light" of a room is all of its lights. */
  #isRoomLight(devices: Devices, isInRoom: boolean): boolean {
    const { clause, nearRooms } = this.search;
    const isPlain = clause.nouns.every((noun) => noun === "light") && clause.pieces.every((piece) => !piece.devices);
    return (
      isPlain &&
      (isInRoom || (nearRooms !== undefined && !spansRooms(devices))) &&
      devices.every(({ kind }) => kind === "light")
    );
  }

  #isDoubtful(devices: Devices, isInRoom: boolean): boolean {
    const { clause, wish } = this.search;
    if (says(clause, "both") && devices.length > 2) return true;
    if (devices.some(({ verbs, kind }) => verbs.includes("run") || kind === "todo")) return true;
    if (this.#isAll) return false;
    // "One of the lights".
    if (clause.pieces.some((piece) => means(piece, "one") && !means(piece, "many"))) return true;
    // "The bedroom lights", where there are two bedrooms.
    if (piecesOf(clause, "place").some(({ isWeak }) => isWeak)) return spansRooms(devices);
    if (isInRoom || says(clause, "other") || this.#hasTerm || clause.nouns.length > 1) return false;
    // "The lights" are not those of the whole house, unless the speaker is in no room and they are few or to go off.
    const areEverywhere = devices.every(
      ({ kind }) => kind === "cover" || (kind === "light" && devices.length > FEW_LIGHTS_MAX),
    );
    return this.#speakerRoom ? wish.verb !== "lock" : areEverywhere && spansRooms(devices) && wish.verb !== "off";
  }

  #single(likely: KnownDevice[], able: KnownDevice[]): Target {
    const { wish, clause, recent, scene } = this.search;
    const suggests = (device: KnownDevice): boolean => isSuggested(device, wish);
    // What is playing in the next room comes before what is silent in this one, unless a sort was named.
    const isAnyPlayer = !this.#hasTerm && clause.nouns.every((noun) => noun === "music" || noun === "player");
    const pools =
      isPlayback(wish) && likely.some(({ kind }) => kind === "media_player") ? [likely, isAnyPlayer ? able : []] : [];
    let devices =
      pools.map((pool) => pool.filter(suggests)).find(({ length }) => length > 0) ?? this.#bestNamed(likely);
    if (this.#speakerRoom && devices.every(({ kind }) => kind === "climate"))
      devices = onFloorOf([this.#speakerRoom], devices, scene.home);
    // A door is never opened on a guess, and a name that several rooms share is always asked about.
    if (!devices.some((device) => isRiskyWish(device, wish)) && new Set(devices.map(({ name }) => name)).size > 1) {
      devices = prefer(prefer(devices, suggests), (device) => recent.includes(device));
    }
    return { type: devices.length > 1 ? "ambiguous" : "found", devices };
  }
}
