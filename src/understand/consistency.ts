import type { KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import type { Act } from "./acts.js";
import { type Clause, hasAction, hasTarget, isPlural, says } from "./clause.js";
import type { Judgement } from "./judgement.js";
import { isImperative, isOrdering } from "./mood.js";
import { isRiskyWish, ordersFor } from "./orders.js";
import { Resolver } from "./resolve.js";
import type { Scene } from "./scene.js";
import { isWordy, type Segment } from "./segments.js";
import type { Wish } from "./wish.js";
import { LIST_VERBS } from "./words/items.js";
import { type Lattice, means, type Piece } from "./words/lattice.js";
import { type Devices, holds } from "./words/vocabulary.js";

/** The least confidence for acting. models/interpreter/README.md has the figures that these were chosen by. */
export const NEEDED = { agreed: 0.5, plain: 0.75, hedged: 0.85, risky: 0.9, never: 2 };

const OPPOSITES = ["on off", "up down", "open close", "lock unlock", "play pause", "mute unmute", "next previous"];
/** Acts that come to much the same, so that doubt between them is no doubt about what is wanted. */
const KIN = ["on up set", "open up set", "close down set", "stop pause off", "complete remove", "heat up", "cool down"];
/** What serves a room from outside it. */
const ROAMING = ["vacuum", "climate", "valve", "todo", "scene", "weather", "lock"];

const fellowsOf = (act: Act, groups: string[]): string[] =>
  groups.flatMap((group) => (group.split(" ").includes(act) ? group.split(" ") : [])).filter((each) => each !== act);

export interface Aim {
  clause: Clause;
  devices: Devices;
  /** They are all meant. Otherwise one of them is. */
  isSettled: boolean;
  /** The clause's own words lead to them. */
  isByWords: boolean;
}

/** Holds one judgement to the words that it was made of. */
export class Check {
  readonly aim: Aim;
  readonly #act: Act;

  constructor(
    private readonly judgement: Judgement,
    private readonly wish: Wish,
    private readonly segment: Segment,
    private readonly lattice: Lattice,
    private readonly scene: Scene,
  ) {
    this.#act = judgement.choice as Act;
    this.aim = this.#byWords() ?? (this.#act === "read" ? this.#toRead() : this.#byModel());
  }

  /** How likely it is that this is what was wanted of these devices. */
  get confidence(): number {
    const { devices, isByWords } = this.aim;
    const acts = [this.#act, ...fellowsOf(this.#act, KIN)];
    // Where code has accounted for every word, the model is asked only what to do.
    const isOwn = (device: KnownDevice): boolean =>
      holds(devices, device) ||
      (isByWords && !isWordy([this.aim.clause]) && devices.some(({ kind }) => kind === device.kind));
    const options = this.judgement.options.filter(
      ({ device, choice }) => device && acts.includes(choice) && isOwn(device),
    );
    return options.reduce((sum, { probability }) => sum + probability, 0);
  }

  /** What the plan must be certain to. */
  get level(): keyof typeof NEEDED {
    const pieces = this.segment.flatMap((clause) => clause.pieces);
    const verbs = pieces
      .filter(isOrdering)
      .flatMap(({ meaning }) => meaning.flatMap(({ tag, value }) => (tag === "do" ? value : [])));
    const isOpposed = verbs.length > 0 && verbs.every((verb) => fellowsOf(this.#act, OPPOSITES).includes(verb));
    if (this.#isNoOrder(verbs)) return "never";
    if (isOpposed || this.aim.devices.some((device) => isRiskyWish(device, this.wish))) return "risky";
    const isScene = this.#act === "run" && !this.segment.some(isImperative);
    if (isScene || this.#hasStrangeQualifier || this.segment.some((clause) => says(clause, "if"))) return "hedged";
    const { clause, isByWords } = this.aim;
    const isSaid = [this.#act, ...fellowsOf(this.#act, KIN)].includes(
      clause.slots.do ?? (hasAction(clause) ? "set" : ""),
    );
    const isFirst =
      clause.pieces.findIndex(isOrdering) < clause.pieces.findIndex(({ type }) => type === "unknown") ||
      !isWordy([clause]);
    const isAgreed =
      isByWords && isImperative(clause) && isSaid && isFirst && !this.segment.some((each) => says(each, "not"));
    // Much talk sounds like something to buy or do, but once a list is named, an item does little harm.
    if (LIST_VERBS.includes(this.#act)) return this.aim.isByWords || this.#act !== "add" ? "agreed" : "hedged";
    return isAgreed ? "agreed" : "plain";
  }

  /** The words name a room, and the devices are neither in it nor named for it. */
  get isElsewhere(): boolean {
    const { devices, clause } = this.aim;
    const { vocabulary, all } = this.lattice;
    const isOf = ({ devices: named = [] }: Piece): boolean => devices.some((device) => holds(named, device));
    // A device that is named outright is held only to a room in its own clause.
    const pieces = (clause.pieces.some(isOf) ? [clause] : this.segment).flatMap((each) => each.pieces);
    const places = pieces.filter(({ type, isWeak, isMisheard }) => type === "place" && !isWeak && !isMisheard);
    const isNamedFor = places.some((place) =>
      all.some((piece) => piece.from === place.from && piece.to === place.to && isOf(piece)),
    );
    const here =
      pieces.some((piece) => means(piece, "here")) && this.scene.area
        ? [this.scene.home.areaKeyOf(this.scene.area)]
        : [];
    const rooms = [...places.flatMap((place) => place.rooms ?? []), ...(clause.pieces.some(isOf) ? [] : here)];
    const inside = vocabulary.inRooms(rooms);
    const isOutside = (device: KnownDevice): boolean =>
      device.areaKey !== "" && !ROAMING.includes(device.kind) && !holds(inside, device);
    const isStrange =
      clause.slots.room !== undefined &&
      devices.every(({ kind, areaKey }) => areaKey !== "" && !ROAMING.includes(kind));
    return (
      !this.aim.isByWords &&
      !isNamedFor &&
      (rooms.length > 0 ? devices.every(isOutside) : isStrange && this.#act !== "read" && clause.pieces.some(isOf))
    );
  }

  /** Code owns groups and rooms, so its reading of the words stands wherever the model's favourite is part of it. */
  #byWords(): Aim | undefined {
    const { rivals, isGroup } = this.judgement;
    const isLoose = isWordy(this.segment);
    for (const clause of isLoose ? this.segment.filter(hasTarget) : this.segment) {
      const request = { clause, wish: this.wish, isException: false };
      const { type, devices = [] } = new Resolver([request], this.lattice, this.scene).targetOf(request) ?? {};
      if ((type !== "found" && type !== "ambiguous") || (isLoose && !holds(devices, rivals[0] as KnownDevice)))
        continue;
      // The words that code passed over may be the ones that tell: "the light over the sink".
      const isNarrower = isLoose && devices.length > 1 && rivals.length === 1 && !isPlural(clause) && !isGroup;
      // Nor is a bare plural among loose words enough for the whole house.
      const isWider =
        isLoose &&
        new Set(devices.map(({ areaKey }) => areaKey)).size > 1 &&
        rivals.length === 1 &&
        !says(clause, "all", "both", "everything");
      const isUnnamed =
        clause.nouns.length === 0 && !says(clause, "everything") && !clause.pieces.some((piece) => piece.devices);
      const isMixed = (isLoose || isUnnamed) && devices.some(({ kind }) => kind !== rivals[0]?.kind);
      if (!isNarrower && !isWider && !isMixed && (type === "found" || !this.#isOfAll))
        return { clause, devices, isSettled: type === "found", isByWords: true };
    }
    return undefined;
  }

  /** It wonders, reports a value, or would end a scene. */
  #isNoOrder(verbs: string[]): boolean {
    const [clause, ...others] = this.segment;
    const isBare = others.length === 0 && !says(clause, "request");
    if (isBare && (says(clause, "ask") || (this.#act === "set" && says(clause, "is") && !isImperative(clause))))
      return true;
    return (
      this.#act === "run" && (says(clause, "cancel") || verbs.some((verb) => ["stop", "off", "remove"].includes(verb)))
    );
  }

  /** "The pool heater" may be none of the heaters that the home has. */
  get #hasStrangeQualifier(): boolean {
    const { pieces } = this.aim.clause;
    const isAt = (n: number, tag: "the" | "noun"): boolean => pieces.slice(n, n + 1).some((piece) => means(piece, tag));
    return pieces.some(({ type }, n) => type === "unknown" && n > 0 && isAt(n - 1, "the") && isAt(n + 1, "noun"));
  }

  get #isOfAll(): boolean {
    return this.segment.some((clause) => says(clause, "both") || (says(clause, "all") && !says(clause, "is")));
  }

  /** To read too much does no harm, so the sorts of thing that the words name are read as well. */
  #toRead(): Aim {
    const { vocabulary, lexicon } = this.lattice;
    const { rivals, options } = this.judgement;
    const isEach = this.segment.some((clause) => isPlural(clause) || says(clause, "any", "which"));
    const rated = options.flatMap(({ choice, device }) => (choice === "read" && device) || []);
    const named = this.segment
      .flatMap(({ nouns }) => nouns)
      .flatMap((noun) => {
        const ofSort = rated.filter((device) => holds(vocabulary.ofNoun(noun, lexicon).strong, device));
        return isEach ? ofSort : ofSort.slice(0, 1);
      });
    return {
      clause: this.segment[0],
      devices: [...new Set([...rivals, ...named])],
      isSettled: false,
      isByWords: false,
    };
  }

  #byModel(): Aim {
    const { rivals, isGroup } = this.judgement;
    const rooms = this.segment.flatMap((clause) => clause.pieces).flatMap((piece) => piece.rooms ?? []);
    const able = prefer(rivals, (device) => ordersFor(device, this.wish, true) !== undefined);
    const devices = prefer(able, ({ areaKey }) => rooms.includes(areaKey));
    const [first] = devices;
    const isAll = this.#isOfAll;
    const isAlike = ({ areaKey, kind, inAll }: KnownDevice): boolean =>
      inAll && kind === first?.kind && (isAll || areaKey === first.areaKey);
    const isRoom = (isGroup || isAll) && devices.every(isAlike);
    return {
      clause: this.segment.find(hasTarget) ?? this.segment[0],
      devices,
      isSettled: devices.length === 1 || isRoom,
      isByWords: false,
    };
  }
}
