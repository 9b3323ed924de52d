import type { KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import { Wording } from "../home/wording.js";
import { nearest } from "../kernel/text.js";
import { candidatesFor, namedBy, roomsOf } from "./candidates.js";
import { type Clause, describes, hasAction, piecesOf, says } from "./clause.js";
import { type Plan, Planner, TIME_CALL } from "./plan.js";
import type { Request } from "./requests.js";
import type { Scene } from "./scene.js";
import { Finder, type Hints, isActive, isPlural, isRiskyWish, type Target } from "./target.js";
import { hasSetting, ordersFor } from "./wish.js";
import type { Lattice } from "./words/lattice.js";
import { has } from "./words/tags.js";
import { type Devices, inAll } from "./words/vocabulary.js";

const CLOSEST_POOL_MAX = 256;

/** The state that a question asks about, by the verb that leads to it. */
const STATES: Record<string, string> = {
  close: "closed",
  lock: "locked",
  unlock: "unlocked",
  play: "playing",
  pause: "paused",
};

function stateAsked({ slots }: Clause): string | undefined {
  const said = slots.state ?? slots.do;
  return said && (STATES[said] ?? (["on", "off", "open", ...Object.values(STATES)].includes(said) ? said : undefined));
}

function isInState(device: KnownDevice, state: string): boolean {
  const { value } = device.state;
  if (!device.available || value === undefined) return false;
  if (state === "on")
    return value !== "off" && value !== "standby" && (isActive(device) || device.kind === "media_player");
  return value === state || (device.kind === "binary_sensor" && value === { open: "on", closed: "off" }[state]);
}

/** Turns the requests of one sentence into a plan. */
export class Resolver {
  readonly planner: Planner;
  readonly #recent: Devices;
  readonly #targets = new Map<Request, Target | undefined>();
  #spared: Devices = [];

  constructor(
    private readonly requests: readonly Request[],
    private readonly lattice: Lattice,
    private readonly scene: Scene,
  ) {
    this.planner = new Planner(scene, new Wording(scene.home, lattice.lexicon.code));
    this.#recent = scene.recent?.flatMap((id) => scene.home.get(id) ?? []) ?? [];
  }

  /** All of it is carried out or none, except that one part may wait for an answer. Undefined if a part is unclear. */
  plan(): Plan | undefined {
    const exceptions = this.requests.filter(({ isException }) => isException).map((each) => this.#excepted(each));
    if (exceptions.some(({ length }) => length === 0)) return undefined;
    this.#spared = exceptions.flat();
    const plans: Plan[] = [];
    const mains = this.requests.filter(({ isException }) => !isException);
    for (const request of mains) {
      const plan = this.#planOf(request);
      if (!plan) return undefined;
      plans.push(plan);
    }
    // "The blinds and curtains upstairs" is granted where there are only blinds.
    const standing = plans.filter(({ lacks }, n) => lacks !== "device" || !isOneOfKinds(mains[n] as Request, mains));
    const refusal = standing.find(({ calls, question, wish }) => calls.length === 0 && !question && !wish);
    const [asking, ...others] = standing.filter(({ question }) => question);
    if (refusal || standing.length === 0) return refusal ?? plans[0];
    if (others.length > 0) return undefined;
    const calls = new Map(
      standing
        .flatMap(({ calls }) => calls)
        .map((call, n, all) => [JSON.stringify(call) === JSON.stringify(all[n - 1]) ? n - 1 : n, call]),
    );
    const text = asking?.text ?? standing.find((plan) => plan.text)?.text;
    const devices = [...new Set(standing.flatMap((plan) => plan.devices))];
    return this.planner.of({
      calls: [...calls.values()],
      text,
      devices,
      question: asking?.question,
      wish: standing.at(-1)?.wish,
    });
  }

  targetOf(request: Request): Target | undefined {
    if (request.chosen) return { type: "found", devices: request.chosen };
    if (this.#targets.has(request)) return this.#targets.get(request);
    this.#targets.set(request, undefined);
    const target = new Finder(request.clause, request.wish, this.lattice, this.scene, this.#hintsFor(request)).find();
    this.#targets.set(request, target);
    return target;
  }

  #excepted({ clause }: Request): Devices {
    const rooms = roomsOf(clause, this.scene.home.areaKeyOf(this.scene.area));
    const named = namedBy(clause, {}, this.lattice);
    if (named.length === 0)
      return rooms ? this.lattice.vocabulary.inRooms(rooms) : says(clause, "it", "them") ? this.#recent : [];
    return inAll([candidatesFor(clause, {}, this.lattice, rooms)]);
  }

  #hintsFor(request: Request): Hints {
    const at = this.requests.indexOf(request);
    const { like, clause } = request;
    const before = this.requests.slice(0, Math.max(0, at)).findLast(({ isException }) => !isException);
    const isPointing = !describes(clause) || says(clause, "other");
    const earlier = before && isPointing ? this.targetOf(before)?.devices : undefined;
    const model = like === "recent" ? this.#recent : like && this.targetOf(like)?.devices;
    const isGroup = like === "recent" ? this.#recent.length > 1 : like !== undefined && isPlural(like.clause);
    return {
      recent: earlier?.length ? earlier : this.#recent,
      like: model?.length ? { devices: model, isGroup } : undefined,
      rooms: this.#sharedRooms(request, at),
      spared: this.#spared,
    };
  }

  /** "The lights and fans upstairs", "the kitchen lights and fan". */
  #sharedRooms({ clause }: Request, at: number): readonly string[] | undefined {
    const end = this.requests.findIndex(
      (each, n) =>
        n > at && (each.isException || says(each.clause, "verb") || (hasAction(each.clause) && hasAction(clause))),
    );
    const later = this.requests.slice(at + 1, end === -1 ? undefined : end);
    const earlier = this.requests
      .slice(0, Math.max(0, at))
      .filter(({ isException }) => !isException)
      .reverse();
    // A later "and the den fan" has its own room, which says nothing of this clause.
    const isTrailing = ({ clause }: Request): boolean =>
      clause.pieces.findIndex(({ type }) => type === "place") >
      clause.pieces.findIndex(({ meaning }) => has(meaning, "noun"));
    const neighbours = [...later.filter(isTrailing), ...(says(clause, "all", "everything") ? [] : earlier)];
    return neighbours.map((each) => roomsOf(each.clause, "")).find(Boolean);
  }

  #planOf(request: Request): Plan | undefined {
    const { clause, wish } = request;
    const { planner, scene } = this;
    if (says(clause, "undo"))
      return scene.undo?.length ? planner.of({ calls: [...scene.undo], devices: this.#recent }) : undefined;
    if (clause.nouns.includes("time")) {
      const isTime =
        clause.nouns.every((noun) => noun === "time") &&
        !hasAction(clause) &&
        clause.pieces.every(({ type }) => type === "word");
      return isTime && !says(clause, "tomorrow") ? planner.of({ calls: [TIME_CALL] }) : undefined;
    }
    if (wish.verb === "read") return this.#answer(request);
    if (!wish.verb && !hasSetting(wish)) return this.#bareName(request);
    const target = this.targetOf(request);
    const isDangling = says(clause, "it", "them") && !describes(clause) && this.requests.length === 1;
    if (!target) return isDangling ? { ...planner.say("unsure"), lacks: "referent" } : undefined;
    const { type, devices } = target;
    if (type === "unknown") return describes(clause) ? this.#unknown(request) : undefined;
    if (type === "unable") return planner.unable(devices[0] as KnownDevice);
    if (type === "ambiguous") return planner.which(devices, wish);
    const isRisky = devices.some((device) => isRiskyWish(device, wish));
    if (isRisky && clause.pieces.some(({ isMisheard }) => isMisheard)) return planner.propose(devices, wish);
    const plan = planner.grant(devices, wish);
    const isElsewhere =
      request.replacesLast && plan.calls.length > 0 && !devices.some((device) => this.#recent.includes(device));
    return isElsewhere ? { ...plan, calls: [...(scene.undo ?? []), ...plan.calls] } : plan;
  }

  /** A scene's name is a request by itself, and a measure's is a question: "movie night", "kitchen temperature". */
  #bareName(request: Request): Plan | undefined {
    const { clause } = request;
    if (this.requests.length > 1 || !describes(clause) || says(clause, "is")) return undefined;
    const scenes = new Finder(clause, { verb: "run" }, this.lattice, this.scene, { recent: [] }).find();
    const [scene, ...others] = scenes?.type === "found" ? scenes.devices : [];
    const isMeant = piecesOf(clause, "name").some(({ isMisheard }) => !isMisheard) || clause.nouns.includes("scene");
    if (scene?.kind === "scene" && others.length === 0 && isMeant && !says(clause, "any"))
      return this.planner.grant([scene], { verb: "run" });
    const read = says(clause, "verb")
      ? undefined
      : this.#answer({ ...request, wish: { verb: "read", property: request.wish.property } });
    const isMeasure = request.wish.property !== undefined || read?.devices.every(({ verbs }) => verbs.length === 0);
    return isMeasure ? read : undefined;
  }

  #answer(request: Request): Plan | undefined {
    const { clause, wish } = request;
    // "What is light?" is not about the home.
    const isParticular =
      says(clause, "the", "it", "them", "here") || clause.pieces.some(({ type, isWeak }) => type !== "word" && !isWeak);
    if (says(clause, "what") && !isParticular && !stateAsked(clause) && !wish.property) return undefined;
    const state = stateAsked(clause);
    const isPlace = !request.like && namedBy(clause, wish, this.lattice).length === 0 && describes(clause);
    if (isPlace && !state && !wish.property && !says(clause, "everything")) return undefined;
    const target = this.targetOf(request);
    if (target?.type !== "found" || target.devices.length === 0) return undefined;
    const fitting = prefer([...target.devices], (device) => fitsState(device, state));
    const devices = state === "playing" && !isPlural(clause) ? prefer(fitting, isActive) : fitting;
    if (says(clause, "tomorrow") && devices.some(({ kind }) => kind !== "weather")) return undefined;
    if (!state || devices.length < 2 || !says(clause, "any", "which", "what")) return this.planner.grant(devices, wish);
    return { ...this.planner.count(devices, state, (device) => isInState(device, state)), wish };
  }

  #unknown({ clause, wish }: Request): Plan {
    const { home } = this.scene;
    const { wording } = this.planner;
    if (home.devices.length === 0) return { ...this.planner.say("noDevices"), lacks: "device" };
    const naming = clause.pieces.filter(
      ({ type, meaning }) => (type !== "word" && type !== "tail" && type !== "item") || has(meaning, "noun", "room"),
    );
    const said = this.lattice.textOf({ from: naming[0]?.from ?? 0, to: naming.at(-1)?.to ?? 0 });
    const room = naming.find(({ meaning }) => has(meaning, "room"));
    const able = home.devices.slice(0, CLOSEST_POOL_MAX).filter((device) => ordersFor(device, wish));
    const closest = (key: "closestRooms" | "closestDevices", word: string, names: Iterable<string>): string[] => {
      const close = nearest(word, names, 3);
      return close.length > 0 ? [wording.say(key, { names: wording.list(close) })] : [];
    };
    const roomSaid = room && this.lattice.textOf(room);
    const text = wording.sentences([
      roomSaid ? wording.say("noSuchRoom", { said: roomSaid }) : wording.say("noSuchDevice", { said }),
      ...(roomSaid ? closest("closestRooms", roomSaid, home.areas.values()) : []),
      ...closest(
        "closestDevices",
        said,
        able.map(({ name }) => name),
      ),
    ]);
    return this.planner.of({ text, lacks: "device" });
  }
}

/** Only a lock is locked, and only what opens is open. */
function fitsState({ kind, verbs }: KnownDevice, state: string | undefined): boolean {
  if (state === "locked" || state === "unlocked") return kind === "lock";
  if (state === "open" || state === "closed") return ["cover", "valve", "binary_sensor"].includes(kind);
  if (state === "playing" || state === "paused") return kind === "media_player";
  return state === undefined || verbs.includes("on");
}

function isOneOfKinds(request: Request, requests: Request[]): boolean {
  const { clause, wish } = request;
  const isPlaced = (each: Clause): boolean => piecesOf(each, "place").length > 0;
  const isKind =
    isPlural(clause) && !clause.slots.room && clause.pieces.every(({ type }) => type === "word" || type === "place");
  const isSibling = (other: Request): boolean =>
    other !== request &&
    other.wish.verb === wish.verb &&
    isPlural(other.clause) &&
    !(isPlaced(clause) && isPlaced(other.clause));
  return isKind && requests.some(isSibling);
}
