import { type Clause, describes, hasAction, hasTarget, says } from "./clause.js";
import { isImperative } from "./mood.js";
import type { Scene } from "./scene.js";
import { hasSetting, type Wish } from "./wish.js";
import { isModifier } from "./words/nouns.js";
import type { Devices } from "./words/vocabulary.js";

/** A clause, and what is wanted of its devices. */
export interface Request {
  clause: Clause;
  wish: Wish;
  /** It says what to leave out of the others: "except the hall", "but leave the fan". */
  isException: boolean;
  /** The request that says what sort of thing it means: the second, in "the kitchen and hall lights". */
  like?: Request | "recent";
  /** It takes the place of the chat's last request, which was for the wrong device. */
  replacesLast?: boolean;
  /** The devices, where the interpreter has settled them. */
  chosen?: Devices;
}

const DIRECTIONS: Partial<Record<string, "up" | "down">> = { up: "up", down: "down", open: "up", close: "down" };

const startsWithVerb = (clause: Clause): boolean => says(clause, "verb") || (clause.leads && isImperative(clause));

/** It says where, or which, but not what. */
function isPartial(clause: Clause): boolean {
  const isWhole = says(clause, "everything") || clause.pieces.some(({ type, isHeaded }) => type === "name" || isHeaded);
  return describes(clause) && clause.nouns.every(isModifier) && !isWhole;
}

/** Applies a correction or a sequel to the request before it, or else to the chat's last. */
function corrected(request: Request, wrong: Request | undefined, scene: Scene): Request | undefined {
  const { clause, wish } = request;
  const old = wrong?.wish ?? scene.wish;
  if (!hasAction(clause)) {
    const like = isPartial(clause) || says(clause, "other") ? (wrong ?? "recent") : undefined;
    const replacesLast = !wrong && says(clause, "fix", "cancel") && !says(clause, "also");
    return old && hasTarget(clause) ? { ...request, wish: old, like, replacesLast } : undefined;
  }
  if (describes(clause)) return request;
  // "No, 10" is in the unit of what it corrects.
  const { property, unit } =
    (wish.verb === undefined && wish.amount !== undefined && old?.amount !== undefined && old) || {};
  const kept = { property: wish.property ?? property, unit: wish.unit ?? (unit === "level" ? "percent" : unit) };
  return { ...request, clause: wrong?.clause ?? clause, wish: { ...wish, ...kept } };
}

function withCorrections(requests: Request[], scene: Scene): Request[] | undefined {
  const kept: Request[] = [];
  for (const request of requests) {
    const { clause, wish, isException } = request;
    // "The lamp off and the fan on instead" corrects nothing.
    const isFix =
      says(clause, "fix", "cancel") &&
      !isException &&
      !(clause.joiner === "and" && kept.length > 0 && hasAction(clause) && describes(clause));
    const isSequel = requests.length === 1 && !hasAction(clause) && (clause.joiner === "and" || says(clause, "also"));
    const next = (isFix || isSequel) && wish.verb !== "read" ? corrected(request, kept.pop(), scene) : request;
    if (!next) return undefined;
    kept.push(next);
  }
  return kept;
}

/** The request that lends its action to one that has none. */
function donorOf(requests: Request[], at: number): Request | undefined {
  const { clause } = requests[at] as Request;
  const lends = (request: Request): boolean => hasAction(request.clause) && !says(request.clause, "not", "keep");
  const before = requests.slice(0, at).findLast(lends);
  const after = requests.slice(at + 1).find(lends);
  // In "the lamp and the fan off" the action comes last, and belongs to the whole list.
  const isShared = after && !startsWithVerb(after.clause);
  if (says(clause, "verb")) return isShared && !after.clause.leads ? after : undefined;
  return !before || (isShared && !before.clause.leads && !says(clause, "also")) ? after : before;
}

/** The wish of a clause that names none. Undefined if it cannot be told. */
function borrowedWish(requests: Request[], at: number, scene: Scene): Wish | undefined {
  const { clause, wish } = requests[at] as Request;
  if (says(clause, "more")) {
    // "A bit more" goes on in the same direction, and "more volume" is up.
    const last: Wish = describes(clause) || wish.property ? { verb: "up" } : (scene.wish ?? {});
    const verb = DIRECTIONS[last.verb ?? ""];
    return verb && { ...wish, verb, property: wish.property ?? last.property, size: wish.size ?? "bit" };
  }
  const donor = donorOf(requests, at);
  if (!donor) return wish;
  // Commas alone make no list: "in the kitchen, lights on" is one request.
  const rest = requests.slice(Math.min(at, requests.indexOf(donor)) + 1);
  const isListed = rest.some((each) => each.clause.joiner === "and" || says(each.clause, "also", "except", "other"));
  if (!isListed || !hasTarget(clause) || donor.wish.items) return undefined;
  return { ...donor.wish, property: wish.property ?? donor.wish.property, lean: wish.lean };
}

/** The neighbour whose noun a partial clause shares: "the den and hall lights", "the lights in the den and the hall". */
function modelOf(requests: Request[], at: number): Request | undefined {
  const { clause } = requests[at] as Request;
  const isWhole = (each: Request): boolean => !each.isException && describes(each.clause) && !isPartial(each.clause);
  const before = requests.slice(0, at).findLast(isWhole);
  const end = requests.findIndex((each, n) => n > at && isWhole(each));
  const list = requests.slice(at + 1, end + 1);
  const isOneList = list.every(
    (each) => !each.isException && !startsWithVerb(each.clause) && each.clause.joiner !== "stop",
  );
  const after = isOneList ? list.at(-1) : undefined;
  // With a verb of its own it shares only a noun that has a room or a word before it: not so "dim the den and the TV".
  const isQualified = after?.clause.pieces.some(({ type }) => type !== "word") || after?.clause.nouns.some(isModifier);
  if (clause.slots.do || isImperative(clause))
    return isQualified && !(after && isImperative(after.clause) && hasAction(clause)) ? after : undefined;
  return !says(clause, "in") && !hasAction(clause) ? (after ?? before) : (before ?? after);
}

/** Fills each request in from its neighbours and the chat. Undefined if one is left with a gap. */
export function completed(drafts: Request[], scene: Scene): Request[] | undefined {
  const requests = withCorrections(drafts, scene) ?? [];
  for (const [at, request] of requests.entries()) {
    if (request.isException || request.like || request.chosen) continue;
    const wish = request.wish.verb || hasSetting(request.wish) ? request.wish : borrowedWish(requests, at, scene);
    if (!wish) return undefined;
    request.wish = wish;
    if (isPartial(request.clause)) request.like = modelOf(requests, at);
  }
  return requests.length > 0 ? withoutLeadIns(requests) : undefined;
}

/** A lone verb or room before an exception belongs to what comes after that: "in the den, but for the lamp, all off". */
function withoutLeadIns(requests: Request[]): Request[] {
  return requests.filter(({ clause, isException }, at) => {
    const next = requests[at + 1];
    const rest = requests.slice(at + 1).find((each) => !each.isException);
    const isLeadIn = !isException && (!hasTarget(clause) || (isPartial(clause) && !hasAction(clause)));
    if (!isLeadIn || !next || !says(next.clause, "except") || !rest) return true;
    rest.clause.pieces.unshift(...clause.pieces.filter(({ type }) => type === "place"));
    return false;
  });
}
