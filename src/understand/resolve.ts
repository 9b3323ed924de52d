import type { KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import { answer, asksOfState, stateAsked } from "./answer.js";
import { candidatesFor, namedBy, roomsOf } from "./candidates.js";
import { type Clause, describes, hasAction, isPlural, piecesOf, says, spanOf } from "./clause.js";
import type { Request } from "./gaps.js";
import { missing } from "./missing.js";
import { isLater } from "./mood.js";
import { isRiskyWish } from "./orders.js";
import { type Plan, Planner } from "./plan.js";
import { harmlessUndo } from "./risk.js";
import type { Scene } from "./scene.js";
import type { Search, Target } from "./sieve.js";
import { findTarget } from "./target.js";
import { hasSetting } from "./wish.js";
import { type Lattice, means } from "./words/lattice.js";
import { type Devices, holds } from "./words/vocabulary.js";

const isPlaced = (clause: Clause): boolean => piecesOf(clause, "place").length > 0;

/** "The blinds and curtains upstairs" is granted where there are only blinds. */
function isOneOfKinds(request: Request, requests: readonly Request[]): boolean {
  const { clause, wish } = request;
  const isKind = isPlural(clause) && !clause.slots.room && clause.pieces.every(({ devices }) => !devices);
  const isSibling = (other: Request): boolean =>
    other.wish.verb === wish.verb && isPlural(other.clause) && !(isPlaced(clause) && isPlaced(other.clause));
  return isKind && requests.some((other) => other !== request && isSibling(other));
}

/** Turns the requests of one sentence into a plan. */
export class Resolver {
  readonly #planner: Planner;
  readonly #mains: readonly Request[];
  readonly #recent: Devices;
  /** What each exception leaves out. */
  readonly #spared: Devices[];
  readonly #targets = new Map<Request, Target | undefined>();

  constructor(
    requests: readonly Request[],
    private readonly lattice: Lattice,
    private readonly scene: Scene,
  ) {
    this.#planner = new Planner(scene.home, lattice.lexicon.code);
    this.#mains = requests.filter(({ isException }) => !isException);
    this.#recent = scene.recent?.flatMap((id) => scene.home.get(id) ?? []) ?? [];
    this.#spared = requests.filter(({ isException }) => isException).map(({ clause }) => this.#excepted(clause));
  }

  /** All of it is carried out or none, except that one part may wait for an answer. Undefined if a part is unclear. */
  plan(): Plan | undefined {
    if (this.#spared.some(({ length }) => length === 0)) return undefined;
    const all = this.#mains.map((request) => this.#planOf(request));
    if (!all.every((plan) => plan !== undefined)) return undefined;
    const plans = all.filter(
      ({ lacks }, n) => lacks !== "device" || !isOneOfKinds(this.#mains[n] as Request, this.#mains),
    );
    const refusal = plans.find(({ calls, question, wish }) => calls.length === 0 && !question && !wish);
    if (refusal || plans.length === 0) return refusal ?? all[0];
    const [asking, ...others] = plans.filter(({ question }) => question);
    if (others.length > 0) return undefined;
    // "The fan in the den, turn it off" names one thing twice.
    const calls = plans
      .flatMap((plan) => plan.calls)
      .filter((call, n, each) => JSON.stringify(call) !== JSON.stringify(each[n - 1]));
    const { text, question } = asking ?? plans.find((plan) => plan.text) ?? {};
    const devices = [...new Set(plans.flatMap((plan) => plan.devices))];
    const isMixed = new Set(plans.map(({ wish }) => JSON.stringify(wish))).size > 1;
    const plan = this.#planner.of({ calls, text, devices, question, wish: plans.at(-1)?.wish, isMixed, parts: plans });
    return this.scene.hasHub ? { ...plan, isLoose: this.#mains.some((request) => this.#isLoose(request)) } : plan;
  }

  #isLoose(request: Request): boolean {
    const { vocabulary, lexicon } = this.lattice;
    const { pieces, nouns } = request.clause;
    const { devices = [] } = this.targetOf(request) ?? {};
    const fits = (noun: string): boolean =>
      devices.some((device) => holds(vocabulary.ofNoun(noun, lexicon).strong, device));
    return devices.length > 0 && !pieces.some((piece) => piece.devices) && !nouns.every(fits);
  }

  targetOf(request: Request): Target | undefined {
    const spared = this.#spared.flat();
    if (request.chosen) return { type: "found", devices: request.chosen.filter((device) => !spared.includes(device)) };
    if (!this.#targets.has(request)) {
      // Two requests can each lean on the other, and then this ends the circle.
      this.#targets.set(request, undefined);
      this.#targets.set(request, findTarget(this.#searchFor(request)));
    }
    return this.#targets.get(request);
  }

  #excepted(clause: Clause): Devices {
    const { lattice, scene } = this;
    const rooms = roomsOf(clause, scene.home.areaKeyOf(scene.area));
    const isFirm = rooms || clause.nouns.length > 0 || clause.pieces.some(({ devices, isWeak }) => devices && !isWeak);
    if (clause.slots.room || !isFirm) return says(clause, "it", "them") && !describes(clause) ? this.#recent : [];
    const isNamed = namedBy(clause, {}, lattice).length > 0;
    if (!isNamed) return lattice.vocabulary.inRooms(rooms ?? []);
    const strong = clause.nouns.map((noun) => lattice.vocabulary.ofNoun(noun, lattice.lexicon).strong);
    return prefer(candidatesFor(clause, {}, lattice, rooms), (device) =>
      strong.every((devices) => holds(devices, device)),
    );
  }

  #searchFor(request: Request): Search {
    const { lattice, scene } = this;
    const { like, clause, wish } = request;
    const at = this.#mains.indexOf(request);
    const before = this.#mains[at - 1];
    const earlier =
      (before && this.targetOf(before)?.devices) ?? (at === 0 && clause.joiner === "and" ? this.#recent : []);
    const model = like === "recent" ? this.#recent : like && this.targetOf(like)?.devices;
    const isGroup = like === "recent" ? this.#recent.length > 1 : like !== undefined && isPlural(like.clause);
    // "Close the Den Blind and turn on the light" stays in the den.
    const rooms = [...new Set(earlier.map(({ areaKey }) => areaKey))];
    const saysRoom = before && lattice.inside(spanOf([before.clause])).some(({ type }) => type === "place");
    const isPlain = !says(clause, "all", "everything", "other");
    const isNear = rooms.length === 1 && isPlain && (saysRoom || !before || (!isPlural(clause) && !scene.area));
    return {
      ...{ clause, wish, lattice, scene },
      recent: earlier.length > 0 ? earlier : this.#recent,
      followsRead: (before?.wish ?? scene.wish)?.verb === "read",
      like: model?.length ? { devices: model, isGroup } : undefined,
      nearRooms: this.#sharedRooms(clause, at) ?? (isNear ? rooms : undefined),
      spared: this.#spared.flat(),
    };
  }

  /** "The lights and fans upstairs", "the kitchen lights and fan". */
  #sharedRooms(clause: Clause, at: number): readonly string[] | undefined {
    const clauses = this.#mains.map((each) => each.clause);
    const end = clauses.findIndex(
      (each, n) => n > at && (says(each, "verb") || (hasAction(each) && hasAction(clause))),
    );
    // A later "and the den fan" has its own room, which says nothing of this clause.
    const isTrailing = ({ pieces }: Clause): boolean =>
      pieces.findIndex(({ rooms }) => rooms) > pieces.findIndex((piece) => means(piece, "noun"));
    const later = clauses.slice(at + 1, end === -1 ? undefined : end).filter(isTrailing);
    const earlier = says(clause, "all", "everything") ? [] : clauses.slice(0, Math.max(0, at)).reverse();
    return [...later, ...earlier].map((each) => roomsOf(each, "")).find(Boolean);
  }

  #planOf(request: Request): Plan | undefined {
    const { clause, wish } = request;
    const { undo = [] } = this.scene;
    if (this.#pointsElsewhere(request)) return { ...this.#planner.say("unsure"), lacks: "referent" };
    if (says(clause, "undo"))
      return undo.length > 0 && wish.verb !== "read" && !isLater(clause)
        ? this.#planner.of({ calls: [...undo], devices: this.#recent })
        : undefined;
    if (clause.nouns.includes("time") && !request.chosen) return this.#time(clause);
    if (wish.verb === "read") return this.#answer(request);
    return wish.verb || hasSetting(wish) ? this.#order(request) : this.#bareName(request);
  }

  #pointsElsewhere(request: Request): boolean {
    const { clause, like } = request;
    const { elsewhere } = this.scene;
    if (!elsewhere || request !== this.#mains[0]) return false;
    if (like === "recent" || says(clause, "undo", "other")) return true;
    if (describes(clause) || says(clause, "here", "everything", "everywhere")) return false;
    return says(clause, "it", "them") || (elsewhere === "devices" && !says(clause, "all"));
  }

  #time(clause: Clause): Plan | undefined {
    const isPlain = clause.nouns.every((noun) => noun === "time") && clause.pieces.every(({ type }) => type === "word");
    const isNow = isPlain && !hasAction(clause) && !says(clause, "tomorrow", "to", "in");
    return isNow ? this.#planner.of({ calls: [{ name: "get_current_time", args: {} }] }) : undefined;
  }

  #order(request: Request): Plan | undefined {
    const { clause, wish, replacesLast } = request;
    const planner = this.#planner;
    const { type, devices = [] } = this.targetOf(request) ?? {};
    const isDangling = says(clause, "it", "them", "other") && !describes(clause) && this.#mains.length === 1;
    if (!type) return isDangling ? { ...planner.say("unsure"), lacks: "referent" } : undefined;
    if (type === "unknown") return describes(clause) ? missing(request, this.lattice, planner) : undefined;
    if (devices.length === 0 && !isPlural(clause)) return undefined;
    if (type === "unable") return planner.unable(devices[0] as KnownDevice);
    if (type === "ambiguous") return planner.which(devices, wish);
    // "Turn up the AC" means colder to some and warmer to others.
    if (wish.lean === "cool" && wish.verb === "up" && !wish.property && !hasSetting(wish))
      return planner.say("howMuch", devices);
    const isGuess = !request.chosen && clause.pieces.some(({ isMisheard }) => isMisheard);
    if (isGuess && devices.some((device) => isRiskyWish(device, wish))) return planner.propose(devices, wish);
    const plan = planner.grant(devices, wish);
    const isElsewhere =
      replacesLast && plan.calls.length > 0 && !devices.some((device) => this.#recent.includes(device));
    return isElsewhere ? { ...plan, calls: [...harmlessUndo(this.scene), ...plan.calls] } : plan;
  }

  /** A scene's name is a request by itself, and a measure's is a question: "movie night", "kitchen temperature". */
  #bareName(request: Request): Plan | undefined {
    const { clause, wish } = request;
    if (this.#mains.length > 1 || !describes(clause) || says(clause, "any")) return undefined;
    const { type, devices = [] } = this.targetOf({ ...request, wish: { verb: "run" } }) ?? {};
    const isMeant = piecesOf(clause, "name").some(({ isMisheard }) => !isMisheard) || clause.nouns.includes("scene");
    if (type === "found" && isMeant && devices[0]?.kind === "scene")
      return this.#planner.grant(devices, { verb: "run" });
    const read = says(clause, "verb")
      ? undefined
      : this.#answer({ ...request, wish: { verb: "read", property: wish.property } });
    return wish.property || read?.devices.every(({ verbs }) => verbs.length === 0) ? read : undefined;
  }

  #answer(request: Request): Plan | undefined {
    const target = request.chosen || asksOfState(request, this.lattice) ? this.targetOf(request) : undefined;
    const { clause, wish } = request;
    const isOfHome = Boolean(stateAsked(clause) ?? wish.property ?? clause.slots.room) && describes(clause);
    if (this.scene.hasHub && isOfHome && target?.type === "unknown")
      return missing(request, this.lattice, this.#planner);
    return target?.type === "found" && target.devices.length > 0
      ? answer(request, target.devices, this.#planner)
      : undefined;
  }
}
