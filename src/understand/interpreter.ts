import type { KnownDevice } from "../home/home.js";
import type { HelperOptions, Helpers } from "../llm/helpers.js";
import type { Act } from "./acts.js";
import { roomsOf } from "./candidates.js";
import { type Clause, describes, hasTarget, isPlural, says } from "./clause.js";
import { completed, type Request } from "./gaps.js";
import { isAct, type Judgement, judge } from "./judgement.js";
import { isRiskyWish, ordersFor } from "./orders.js";
import { type Plan, Planner } from "./plan.js";
import { Resolver } from "./resolve.js";
import type { Scene } from "./scene.js";
import { isElliptical, isException, isForbidden, isForLater, type Segment, segmentsOf, textOf } from "./segments.js";
import { itemsIn, wishFor } from "./values.js";
import { hasSetting, type Wish } from "./wish.js";
import { LIST_VERBS } from "./words/items.js";
import type { Lattice } from "./words/lattice.js";
import { latticeOf } from "./words/reading.js";
import { has } from "./words/tags.js";
import { type Devices, holds } from "./words/vocabulary.js";

/** The least probability for each step. models/interpreter/README.md has the figures that they were chosen by. */
const SURE = { guess: 0.4, read: 0.45, act: 0.75, hedged: 0.9, risky: 0.95 };
const SEGMENTS_MAX = 6;
const READ_MAX = 8;
const OPPOSITES: Act[][] = [
  ["on", "off"],
  ["up", "down"],
  ["open", "close"],
  ["lock", "unlock"],
  ["play", "pause"],
  ["mute", "unmute"],
  ["next", "previous"],
];
/** What serves a room from outside it. */
const ROAMING = ["vacuum", "climate", "valve", "todo", "scene", "weather", "lock"];

export interface Interpretation {
  /** Absent if it is not about the home. */
  plan?: Plan;
  /** The plan only asks or declines, and a stronger model might do better. */
  isWeak: boolean;
  judgements: Judgement[];
}

/** Reads one loose English sentence: the model says what to do and with what, and code holds it to the words. */
export class Interpreter {
  readonly #lattice: Lattice;
  readonly #planner: Planner;
  readonly #judgements: Judgement[] = [];

  constructor(
    private readonly text: string,
    private readonly scene: Scene,
    private readonly helpers: Helpers,
    private readonly options: HelperOptions,
  ) {
    this.#lattice = latticeOf(text, scene, "en");
    this.#planner = new Planner(scene.home);
  }

  /** Undefined if there is no model. */
  async interpret(): Promise<Interpretation | undefined> {
    const whole = await this.#judge(this.text, this.scene);
    if (!whole) return undefined;
    const plan = await this.#planOf(whole);
    return { plan, isWeak: !plan?.wish && !plan?.question?.devices.at(1), judgements: this.#judgements };
  }

  async #judge(text: string, scene: Scene): Promise<Judgement | undefined> {
    const judgement = await judge(text, scene, this.helpers, this.options);
    if (judgement) this.#judgements.push(judgement);
    return judgement;
  }

  async #planOf(whole: Judgement): Promise<Plan | undefined> {
    const segments = segmentsOf(this.#lattice);
    const clauses = segments.flat();
    if (!clauses[0]) return undefined;
    const isSequel =
      segments.length === 1 &&
      isElliptical(segments[0] as Segment) &&
      this.scene.wish &&
      (says(clauses[0], "fix", "also") || clauses[0].joiner === "and");
    const isDeclined = whole.choice === "nothing" || whole.choice === "other";
    const isOne = segments.length === 1 || segments.length > SEGMENTS_MAX || LIST_VERBS.includes(whole.choice);
    const isPlain = clauses.every(
      ({ pieces, flags }) => !flags.has("not") && !flags.has("if") && pieces.every(({ type }) => type !== "unknown"),
    );
    const parts = isSequel || (!isOne && (!isDeclined || isPlain)) ? await this.#requestsOf(segments) : [];
    if (!Array.isArray(parts)) return parts;
    if (parts.length > 1 || isSequel) return this.#resolve(parts);
    if (!isAct(whole.choice) || whole.probability < SURE.guess) return this.#decline(whole, clauses);
    const request = this.#requestOf(whole, clauses as Segment, this.scene);
    return "clause" in request ? this.#resolve([request]) : request;
  }

  /** A request for each segment that makes one, or the plan that stops them all. */
  async #requestsOf(segments: Segment[]): Promise<Request[] | Plan> {
    const requests: Request[] = [];
    let { scene } = this;
    for (const segment of segments) {
      const [clause] = segment;
      const isSpared = isException(segment) || (isElliptical(segment) && requests.at(-1)?.isException === true);
      const text = textOf(segment, this.#lattice);
      const judgement = isSpared || isElliptical(segment) ? undefined : await this.#judge(text, scene);
      if (!judgement) requests.push({ clause, wish: {}, isException: isSpared });
      else if (isAct(judgement.choice) && judgement.probability >= SURE.guess) {
        const request = this.#requestOf(judgement, segment, scene);
        if (!("clause" in request)) return request;
        requests.push(request);
        scene = { ...scene, recent: judgement.rivals.map(({ id }) => id) };
      } else if (segment.some((each) => describes(each) && each.slots.do))
        return this.#decline(judgement, segment) ?? this.#planner.say("unsure");
    }
    return requests;
  }

  #resolve(drafts: Request[]): Plan {
    const requests = completed(drafts, this.scene);
    return (requests && new Resolver(requests, this.#lattice, this.scene).plan()) ?? this.#planner.say("unsure");
  }

  #decline({ choice, probability }: Judgement, clauses: Clause[]): Plan | undefined {
    const isAboutHome = clauses.some(describes);
    if (choice === "other" || (!isAboutHome && probability < SURE.act)) return undefined;
    if (choice === "missing") return { ...this.#planner.say("noSuchThing"), lacks: "device" };
    if (choice !== "nothing" || probability < SURE.read) return this.#planner.say("unsure");
    return this.#planner.say(isForLater(clauses as Segment) ? "cannotWait" : "noted");
  }

  /** The request that a judgement comes to, or what to say in its place. */
  #requestOf(judgement: Judgement, segment: Segment, scene: Scene): Request | Plan {
    const planner = this.#planner;
    const act = judgement.choice as Act;
    const wish = wishFor(act, segment, this.#lattice);
    if (LIST_VERBS.includes(act)) wish.items = itemsIn(act, this.#lattice, judgement.rivals[0]?.id ?? "");
    const { clause, devices, isSettled } = this.#targetOf(judgement, segment, wish, scene);
    const request = {
      clause: { ...clause, slots: { ...clause.slots, do: act } },
      wish,
      isException: false,
      chosen: devices,
    };
    const confidence = judgement.rated.reduce(
      (sum, { device, probability }) => sum + (holds(devices, device) ? probability : 0),
      0,
    );
    if (this.#isElsewhere(devices, segment)) return { ...planner.say("noSuchThing"), lacks: "device" };
    if (act === "read")
      return confidence >= SURE.read
        ? { ...request, clause, chosen: devices.slice(0, isSettled ? undefined : READ_MAX) }
        : planner.say("unsure");
    if (isForbidden(segment)) return planner.say("leftAlone");
    if (isForLater(segment)) return planner.say("cannotWait");
    if (act === "set" && !hasSetting(wish)) return planner.say("howMuch", devices);
    if ("items" in wish && !wish.items) return planner.say("whichItem", devices.slice(0, 1));
    if (!isSettled) return planner.which(devices, wish);
    return confidence >= this.#neededFor(act, devices, wish, segment) ? request : planner.propose(devices, wish);
  }

  /** Code owns groups and rooms, so its reading of the words stands wherever the model's favourite is part of it. */
  #targetOf(
    { rivals, isGroup }: Judgement,
    segment: Segment,
    wish: Wish,
    scene: Scene,
  ): { clause: Clause; devices: Devices; isSettled: boolean } {
    const favourite = rivals[0] as KnownDevice;
    const able = rivals.filter((device) => ordersFor(device, wish, true));
    for (const clause of segment.filter(hasTarget)) {
      const request = { clause, wish, isException: false };
      const target = new Resolver([request], this.#lattice, scene).targetOf(request);
      if (!target || !holds(target.devices, favourite)) continue;
      const isWordy = segment.some(({ pieces }) => pieces.some(({ type }) => type === "unknown"));
      // The words that code passed over may be the ones that tell: "the light over the sink".
      const isNarrower = isWordy && rivals.length === 1 && !isPlural(clause) && !isGroup;
      if (target.type === "found" && !isNarrower) return { clause, devices: target.devices, isSettled: true };
      if (target.type === "ambiguous" && !isNarrower) return { clause, devices: target.devices, isSettled: false };
    }
    const devices = able.length > 0 ? able : rivals;
    const isRoom =
      isGroup &&
      devices.every(({ areaKey, kind, inAll }) => inAll && areaKey === favourite.areaKey && kind === favourite.kind);
    return { clause: segment.find(hasTarget) ?? segment[0], devices, isSettled: devices.length === 1 || isRoom };
  }

  /** The words name a room, and the device is neither in it nor named for it. */
  #isElsewhere(devices: Devices, segment: Segment): boolean {
    const { vocabulary } = this.#lattice;
    const pieces = segment.flatMap(({ pieces }) => pieces);
    const isNamed = pieces.some(
      (piece) => piece.type !== "place" && devices.some((device) => holds(piece.devices ?? [], device)),
    );
    const rooms = segment.flatMap((clause) =>
      clause.pieces.some(({ isWeak, isMisheard }) => isWeak || isMisheard) ? [] : (roomsOf(clause, "") ?? []),
    );
    if (isNamed || rooms.length === 0) return false;
    const inside = vocabulary.inRooms(rooms);
    return devices.every((device) => device.areaKey !== "" && !ROAMING.includes(device.kind) && !holds(inside, device));
  }

  #neededFor(act: Act, devices: Devices, wish: Wish, segment: Segment): number {
    const opposite = OPPOSITES.find((pair) => pair.includes(act))?.find((each) => each !== act);
    const verbs = segment
      .flatMap(({ pieces }) => pieces)
      .filter(({ meaning }) => !has(meaning, "bare"))
      .flatMap(({ meaning }) => meaning.filter(({ tag }) => tag === "do"));
    if (verbs.length > 0 && verbs.every(({ value }) => value === opposite)) return SURE.risky;
    if (devices.some((device) => isRiskyWish(device, wish))) return SURE.risky;
    return segment.some((clause) => says(clause, "if")) ? SURE.hedged : SURE.act;
  }
}
