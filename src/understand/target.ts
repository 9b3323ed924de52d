import type { KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import { candidatesFor, namedBy, nounsOf, roomsOf } from "./candidates.js";
import { type Clause, describes, isPlural, piecesOf, says } from "./clause.js";
import { isSuggested } from "./clues.js";
import { isRiskyWish, ordersFor } from "./orders.js";
import type { Scene } from "./scene.js";
import type { Wish } from "./wish.js";
import type { Lattice } from "./words/lattice.js";
import { isModifier } from "./words/nouns.js";
import { wordsOf } from "./words/tokens.js";
import { type Devices, holds, inAll } from "./words/vocabulary.js";

export interface Target {
  /** `unable`: they were named, and cannot do it. `unknown`: the home has nothing of the sort. */
  type: "found" | "ambiguous" | "unable" | "unknown";
  devices: Devices;
}

/** What the rest of the sentence and the chat add to a clause. */
export interface Hints {
  /** What "it" means. */
  recent: Devices;
  /** Devices of the sort that it means, and whether they were a group. */
  like?: { devices: Devices; isGroup: boolean };
  /** The rooms that a neighbouring clause names. */
  rooms?: readonly string[];
  spared?: Devices;
}

const FEW_LIGHTS_MAX = 3;
const PLAYBACK: Wish["verb"][] = ["play", "pause", "stop", "next", "previous", "mute", "unmute"];

/** Finds the devices of one clause. */
export class Finder {
  readonly #speakerRoom: string;

  constructor(
    private readonly clause: Clause,
    private readonly wish: Wish,
    private readonly lattice: Lattice,
    private readonly scene: Scene,
    private readonly hints: Hints,
  ) {
    this.#speakerRoom = scene.home.areaKeyOf(scene.area);
  }

  /** Undefined if its words are too little to go on. */
  find(): Target | undefined {
    const { clause, wish, lattice, hints } = this;
    if (this.#isVague()) return undefined;
    const rooms = roomsOf(clause, this.#speakerRoom);
    const pointed = this.#pointedAt();
    if (pointed) return pointed;
    const isNamed = namedBy(clause, wish, lattice).length > 0;
    const like = hints.like?.devices ?? (says(clause, "other") && !isNamed ? hints.recent : undefined);
    if (!isNamed && !rooms && !like?.length && !this.#impliesKind()) return undefined;
    if (clause.slots.room) return { type: "unknown", devices: [] };
    const alike = this.#within(rooms, like);
    const isOwn = alike.length === 0 && like && piecesOf(clause, "term").some(({ isWeak }) => !isWeak);
    const fitting = (isOwn ? this.#within(rooms, undefined) : alike).filter((device) => this.#isReachable(device));
    const able = this.#able(fitting);
    if (able.length > 0) return this.#narrow(able, rooms, isNamed);
    const isUnable = isNamed && fitting.length > 0 && !isPlural(clause);
    return isUnable ? { type: "unable", devices: fitting } : { type: "unknown", devices: [] };
  }

  /** "Any light", "back off". */
  #isVague(): boolean {
    const { clause, wish } = this;
    const terms = piecesOf(clause, "term");
    const isFirm =
      !clause.nouns.every(isModifier) ||
      says(clause, "one") ||
      piecesOf(clause, "name").length > 0 ||
      wish.property !== undefined;
    if (terms.length + clause.nouns.length > 0 && !isFirm && terms.every(({ isWeak }) => isWeak) && !this.hints.like)
      return true;
    return says(clause, "any") && says(clause, "all") && wish.verb !== "read";
  }

  /** "Louder" and "pause" need no noun. "Off" does. */
  #impliesKind(): boolean {
    const { verb, property, unit, mode, color } = this.wish;
    if (says(this.clause, "everything", "all", "everywhere")) return true;
    if (verb === "read") return property !== undefined;
    const isSpecific = PLAYBACK.includes(verb) || ["dock", "complete", "lock"].includes(verb ?? "");
    return Boolean(
      property || unit === "degrees" || mode || isSpecific || (color && this.#speakerRoom && says(this.clause, "verb")),
    );
  }

  /** What "it", or no word at all, means. */
  #pointedAt(): Target | undefined {
    const { clause, wish, hints } = this;
    if (describes(clause) || says(clause, "here", "everything", "everywhere", "other")) return undefined;
    if (says(clause, "all") && !says(clause, "it", "them")) return undefined;
    // "Put the dishwasher on" is no item, whatever came before.
    if (wish.items && piecesOf(clause, "tail").length > 0 && !says(clause, "it", "also")) return undefined;
    const isMeasured = wish.verb === "read" && wish.property === "temperature";
    const able = isMeasured ? hints.recent.filter(({ kind }) => kind === "climate") : this.#able(hints.recent);
    if (able.length > 0) return { type: "found", devices: able };
    if (this.#impliesKind() || wish.verb === "read") return undefined;
    return hints.recent.length > 0 ? { type: "unable", devices: hints.recent } : undefined;
  }

  #within(rooms: readonly string[] | undefined, like: Devices | undefined): KnownDevice[] {
    const { clause, wish, lattice, hints } = this;
    const find = (where?: readonly string[]): KnownDevice[] => candidatesFor(clause, wish, lattice, where, like);
    if (!rooms) {
      const near = hints.rooms && !says(clause, "everywhere") ? find(hints.rooms) : [];
      return near.length > 0 ? near : find();
    }
    const inside = find(rooms);
    if (inside.length > 0 || wish.verb === "read") return inside;
    // A vacuum goes everywhere, and one thermostat heats the whole of a floor.
    const isHeat = clause.nouns.every((noun) => noun === "heating") && piecesOf(clause, "term").length === 0;
    const roaming = find().filter(({ kind }) => kind === "vacuum" || (kind === "climate" && isHeat));
    const shared = this.#onFloorOf(rooms, roaming);
    return shared.length === 1 || roaming.every(({ kind }) => kind === "vacuum") ? shared : [];
  }

  #onFloorOf(rooms: readonly string[], devices: KnownDevice[]): KnownDevice[] {
    const floors = [...this.scene.home.places.values()].filter((floor) => rooms.every((room) => floor.includes(room)));
    return prefer(devices, ({ areaKey }) => floors.some((floor) => floor.includes(areaKey)));
  }

  /** A part of a name is too little to run a script: "the heater" is not "Heater Restart". */
  #isReachable(device: KnownDevice): boolean {
    const { clause, hints, wish } = this;
    const isByName = piecesOf(clause, "name").length > 0 || this.#isCalled(device);
    if (says(clause, "other") && hints.recent.includes(device)) return false;
    if (isByName || wish.verb === "read") return true;
    if (this.lattice.vocabulary.isAccessory(device) && clause.pieces.some(({ isMisheard }) => isMisheard)) return false;
    const isSaid = clause.nouns.includes(device.kind) || hints.like !== undefined;
    if (device.verbs.includes("run") && !(isSaid && (device.kind === "scene" || piecesOf(clause, "term").length > 0)))
      return false;
    const isByKind = piecesOf(clause, "term").length === 0;
    return !isByKind || (device.inAll && (!this.lattice.vocabulary.isAccessory(device) || this.#isNounInName()));
  }

  #isNounInName(): boolean {
    return !isPlural(this.clause) && this.clause.nouns.length > 1;
  }

  #able(devices: Devices): KnownDevice[] {
    const plainly = devices.filter((device) => ordersFor(device, this.wish));
    return plainly.length > 0 ? plainly : devices.filter((device) => ordersFor(device, this.wish, true));
  }

  /** Whether the words said are all of its name, in any order, with or without its room. */
  #isCalled(device: KnownDevice, rooms = ""): boolean {
    const { tokens } = this.lattice;
    const naming = this.clause.pieces.filter(
      ({ type, meaning }) => type !== "word" || meaning.some(({ tag }) => tag === "noun"),
    );
    const said = [
      ...naming.flatMap(({ from, to }) => tokens.slice(from, to).map(({ word }) => word)),
      ...wordsOf(rooms),
    ]
      .sort()
      .join(" ");
    return [device.name, ...(device.aliases ?? [])].some((name) => wordsOf(name).sort().join(" ") === said);
  }

  #narrow(able: KnownDevice[], rooms: readonly string[] | undefined, isNamed: boolean): Target {
    const { clause, wish, hints } = this;
    const { vocabulary } = this.lattice;
    if (able.length === 1 && !isPlural(clause) && !hints.spared?.length) return { type: "found", devices: able };
    const isAll =
      says(clause, "all", "both", "everywhere", "everything") || (wish.verb === "read" && says(clause, "any", "which"));
    const here = vocabulary.inRooms([this.#speakerRoom]);
    const near = rooms || isAll ? [] : able.filter((device) => holds(here, device));
    const main = prefer(this.#likeliest(able, near), (device) => !vocabulary.isAccessory(device));
    const left = main.filter((device) => !hints.spared || !holds(hints.spared, device));
    if (wish.verb === "read") return { type: "found", devices: this.#bestNamed(left, isAll) };
    const isLit =
      main.every(({ kind }) => kind === "light") &&
      (rooms !== undefined ||
        near.length > 0 ||
        (hints.rooms !== undefined && new Set(main.map(({ areaKey }) => areaKey)).size === 1));
    const isRoomLight =
      isLit &&
      piecesOf(clause, "term").length + piecesOf(clause, "name").length === 0 &&
      clause.nouns.every((noun) => noun === "light");
    const isLockUp = wish.verb === "lock" && !isNamed;
    const isGroup = isPlural(clause) || hints.like?.isGroup === true || isRoomLight || isLockUp;
    if (!isGroup) return this.#single(left, able);
    const devices = this.#bestNamed(left, isAll).filter(({ inAll }, _, all) => inAll || all.length === 1);
    return { type: this.#isDoubtful(devices, !rooms && !isAll && near.length === 0) ? "ambiguous" : "found", devices };
  }

  /** Those in the speaker's room, and those that the nouns fit best. */
  #likeliest(able: KnownDevice[], near: KnownDevice[]): KnownDevice[] {
    const { vocabulary, lexicon } = this.lattice;
    const strong = inAll([
      able,
      ...nounsOf(this.clause, this.wish).map((noun) => vocabulary.ofNoun(noun, lexicon).strong),
    ]);
    const isStrong = (device: KnownDevice): boolean => holds(strong, device);
    const pool = near.length > 0 ? near : able;
    const like = this.hints.like?.devices ?? (says(this.clause, "other") ? this.hints.recent : []);
    const words = new Set(like.map(({ name }) => wordsOf(name).at(-1)));
    const isAlike = ({ name, kind }: KnownDevice): boolean =>
      (kind !== "light" || !this.hints.like?.isGroup) && words.has(wordsOf(name).at(-1));
    const classed = prefer(prefer(pool, isStrong), ({ deviceClass }) =>
      like.some((each) => each.deviceClass === deviceClass),
    );
    return like.length > 0 ? prefer(classed, isAlike) : classed;
  }

  /** A device that is called just what was said comes before others of its kind. */
  #bestNamed(devices: KnownDevice[], isAll: boolean): KnownDevice[] {
    if (isAll) return devices;
    const isLone = !isPlural(this.clause) && this.wish.verb !== "off";
    return prefer(devices, (device) => this.#isCalled(device) || (isLone && this.#isCalled(device, this.scene.area)));
  }

  #isDoubtful(devices: Devices, isUnplaced: boolean): boolean {
    const { clause, wish } = this;
    if (devices.length < 2) return false;
    const isPartOfRoomName = piecesOf(clause, "place").some(({ isWeak }) => isWeak) && !says(clause, "all", "both");
    if (isPartOfRoomName && new Set(devices.map(({ areaKey }) => areaKey)).size > 1) return true;
    // "The lights" are not those of the whole house, unless the speaker is in no room and they are few or to go off.
    const isMany = devices.every(
      ({ kind }) => kind === "cover" || (kind === "light" && devices.length > FEW_LIGHTS_MAX),
    );
    const isOfRooms = isMany && new Set(devices.map(({ areaKey }) => areaKey)).size > 1;
    const isWide = this.#speakerRoom ? wish.verb !== "lock" : isOfRooms && wish.verb !== "off";
    if (isUnplaced && isWide && piecesOf(clause, "term").length === 0 && clause.nouns.length < 2) return true;
    return (
      (says(clause, "both") && devices.length > 2) ||
      devices.some(({ verbs, kind }) => verbs.includes("run") || kind === "todo")
    );
  }

  #single(near: KnownDevice[], able: KnownDevice[]): Target {
    const { wish, clause } = this;
    const suggests = (device: KnownDevice): boolean => isSuggested(device, wish);
    const isPlayback = PLAYBACK.includes(wish.verb) || wish.property === "volume";
    // What is playing in the next room comes before what is silent in this one, unless a sort was named.
    const isUnnamed =
      clause.nouns.every((noun) => noun === "music" || noun === "player") && piecesOf(clause, "term").length === 0;
    const playing = isPlayback
      ? [near, isUnnamed ? able : []].map((each) => each.filter(suggests)).find(({ length }) => length > 0)
      : undefined;
    let devices = playing ?? this.#bestNamed(near, false);
    if (this.#speakerRoom && devices.every(({ kind }) => kind === "climate"))
      devices = this.#onFloorOf([this.#speakerRoom], devices);
    // A door is never opened on a guess, and a name that several rooms share is always asked about.
    const isRisky = devices.some((device) => isRiskyWish(device, wish));
    if (!isRisky && new Set(devices.map(({ name }) => name)).size > 1) {
      devices = prefer(prefer(devices, suggests), (device) => this.hints.recent.includes(device));
    }
    return { type: devices.length > 1 ? "ambiguous" : "found", devices };
  }
}
