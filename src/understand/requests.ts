import { type Clause, describes, hasAction, hasTarget, isCutShort, piecesOf, says, wishOf } from "./clause.js";
import type { Scene } from "./scene.js";
import { hasSetting, type Wish } from "./wish.js";
import type { Lattice } from "./words/lattice.js";
import { isModifier } from "./words/nouns.js";
import { has } from "./words/tags.js";
import type { Devices } from "./words/vocabulary.js";

/** A clause with what it left unsaid filled in from its neighbours. */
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

/** Why a sentence that was understood is not to be carried out. */
export type Refusal = "leftAlone" | "cannotWait";

const HOURS_MAX = 24;
const CLOCK_HOURS_MAX = 12;
const LIST_VERBS = ["add", "complete", "remove"];

function sentenceOf(clauses: Clause[], at: number): Clause[] {
  const start = clauses.findLastIndex(({ joiner }, n) => n <= at && (n === 0 || joiner === "stop"));
  const end = clauses.findIndex(({ joiner }, n) => n > at && joiner === "stop");
  return clauses.slice(start, end === -1 ? undefined : end);
}

/** It has a verb that orders, and not only a word such as "off" that could also describe. */
export function isImperative({ pieces }: Clause): boolean {
  const tags = pieces.map(({ meaning }) => meaning.map(({ tag }) => tag));
  return tags.some((each) => each.includes("verb") || (each.includes("do") && !each.includes("bare")));
}

function isQuestion(clauses: Clause[], at: number): boolean {
  const clause = clauses[at] as Clause;
  const sentence = sentenceOf(clauses, at);
  const isPolite = sentence.some((each) => says(each, "request") || (says(each, "please") && isImperative(each)));
  const opener = clause.pieces.find(({ meaning }) => meaning.some(({ tag }) => tag !== "skip"));
  // A particle at the end can soften an order, as a question mark can.
  const endsAsking = has(clause.pieces.at(-1)?.meaning ?? [], "ask");
  if (
    says(clause, "what", "which") ||
    (says(clause, "ask") && !(isPolite && isImperative(clause) && !has(opener?.meaning ?? [], "ask") && endsAsking))
  )
    return true;
  if (opener?.meaning.some(({ tag }) => tag === "is") && !says(clause, "too")) return true;
  // "Are the lamp and the fan on" goes on asking.
  const previous = sentence.indexOf(clause) > 0 && isQuestion(clauses, at - 1);
  return (
    (previous && (!isImperative(clause) || (clause.joiner === "and" && says(clauses[at - 1] as Clause, "ask")))) ||
    (clause.isQueried && !isPolite)
  );
}

/** "At 7" is a time unless the words show that it is a level. */
export function isLater({ flags, slots }: Clause): boolean {
  if (flags.has("later") || flags.has("tomorrow")) return true;
  if (!flags.has("at") || !slots.number || slots.unit || slots.do === "up" || slots.do === "down") return false;
  return (
    Number(slots.number) <= (flags.has("by") ? HOURS_MAX : CLOCK_HOURS_MAX) ||
    (slots.number.includes(".") && flags.has("by"))
  );
}

/** Whether the words of an order go together. */
function isSound(clause: Clause, wish: Wish): boolean {
  const { number, level, unit, size, nth, state } = clause.slots;
  const isRelative = wish.verb === "up" || wish.verb === "down";
  const isForList = LIST_VERBS.includes(wish.verb ?? "");
  if (
    piecesOf(clause, "item").length !== Number(isForList) ||
    (isForList && (hasSetting(wish) || says(clause, "everything", "all")))
  )
    return false;
  if (nth || says(clause, "point") || (number && level) || (unit && wish.amount === undefined)) return false;
  if (says(clause, "is") && !says(clause, "too")) return false;
  if (state || (says(clause, "more") && !isRelative && (hasSetting(wish) || wish.verb === "on" || wish.verb === "off")))
    return false;
  // A number on its own may be part of a name that the home lacks: "turn on lamp 3".
  const isSmall = Number(number) <= CLOCK_HOURS_MAX;
  if (number && isSmall && !unit && !wish.property && !isRelative && !says(clause, "to", "fix")) return false;
  return (
    !(says(clause, "by") && !isRelative && number) &&
    !(size && !wish.verb && !says(clause, "more") && !hasSetting(wish))
  );
}

function markExceptions(clauses: Clause[]): boolean[] {
  const marks: boolean[] = [];
  for (const [n, clause] of clauses.entries()) {
    const isBare = !isImperative(clause) && !hasAction(clause);
    const isKept = says(clause, "keep") && !clause.slots.number;
    const isOwn = isKept || says(clause, "except", "not") || (clause.joiner === "but" && isBare);
    const isListed = isBare && !says(clause, "all", "other", "everything");
    // "Don't open the gate and unlock the door" forbids both.
    const isGoverned = clause.joiner === "and" && clauses.slice(0, n).some((each) => says(each, "not"));
    marks.push(isOwn || (marks[n - 1] === true && (isListed || isGoverned)));
  }
  return marks;
}

/** The request that lends its action to one that has none. */
function donorOf(requests: Request[], at: number): Request | undefined {
  const { clause } = requests[at] as Request;
  const lends = (request: Request): boolean => hasAction(request.clause) && !says(request.clause, "not", "keep");
  const before = requests.slice(0, at).findLast(lends);
  const after = requests.slice(at + 1).find(lends);
  const isOwnCommand = after && ((isImperative(after.clause) && after.clause.leads) || says(after.clause, "verb"));
  if (says(clause, "verb")) return after && !says(after.clause, "verb") && !after.clause.leads ? after : undefined;
  if (!before) return after;
  return after && !isOwnCommand && !before.clause.leads && !says(clause, "also") ? after : before;
}

/** It says where, or which, but not what. */
function isPartial(clause: Clause): boolean {
  return (
    describes(clause) &&
    clause.nouns.every(isModifier) &&
    !clause.pieces.some(({ type, isHeaded }) => type === "name" || isHeaded)
  );
}

function isListed(requests: Request[], at: number, donor: Request): boolean {
  const between = requests.slice(Math.min(at, requests.indexOf(donor)) + 1);
  return between.some(({ clause }) => clause.joiner === "and" || says(clause, "also", "except", "other"));
}

/** Applies a correction to what it corrects, which is the request before it or else the chat's last. */
function corrected(request: Request, wrong: Request | undefined, scene: Scene): Request | undefined {
  const { clause, wish } = request;
  const old = wrong?.wish ?? scene.wish;
  if (!hasAction(clause)) {
    if (!old || !hasTarget(clause)) return undefined;
    const like = isPartial(clause) || says(clause, "other") ? (wrong ?? "recent") : undefined;
    return {
      ...request,
      wish: old,
      like,
      replacesLast: !wrong && says(clause, "fix", "cancel") && !says(clause, "also"),
    };
  }
  if (describes(clause)) return request;
  const isNewValue = wish.verb === undefined && wish.amount !== undefined && old?.amount !== undefined;
  const kept = isNewValue
    ? { property: wish.property ?? old.property, unit: wish.unit ?? (old.unit === "level" ? "percent" : old.unit) }
    : {};
  return { ...request, clause: wrong?.clause ?? clause, wish: { ...wish, ...kept } };
}

function withCorrections(requests: Request[], scene: Scene): Request[] | undefined {
  const kept: Request[] = [];
  for (const request of requests) {
    const { clause } = request;
    const isFix = says(clause, "fix", "cancel") && !request.isException;
    // "And the kitchen", "the same in the den".
    const isSequel = requests.length === 1 && !hasAction(clause) && (clause.joiner === "and" || says(clause, "also"));
    const next = (isFix || isSequel) && request.wish.verb !== "read" ? corrected(request, kept.pop(), scene) : request;
    if (!next) return undefined;
    kept.push(next);
  }
  return kept;
}

/** "A bit more" goes on in the same direction. */
function continued(wish: Wish, last: Wish = {}): Wish | undefined {
  const verb = { up: "up", down: "down", open: "up", close: "down" }[last.verb as string] as Wish["verb"];
  return verb ? { ...wish, verb, property: wish.property ?? last.property, size: wish.size ?? "bit" } : undefined;
}

function fillIn(request: Request, at: number, requests: Request[], scene: Scene): boolean {
  const { clause, wish, isException } = request;
  if (isException || wish.verb === "read" || request.like || request.chosen) return true;
  if (!wish.verb && !hasSetting(wish) && says(clause, "more")) {
    const next = continued(wish, describes(clause) || wish.property ? { verb: "up" } : scene.wish);
    return next !== undefined && Boolean(Object.assign(wish, next));
  }
  const others = requests.filter((each) => each !== request && !each.isException && describes(each.clause));
  const donor = wish.verb || hasSetting(wish) ? undefined : donorOf(requests, at);
  if (donor) {
    // Commas alone make no list: "in the kitchen, lights on" is one request.
    if (!isListed(requests, at, donor) || !hasTarget(clause) || donor.wish.items) return false;
    request.wish = { ...donor.wish, property: wish.property ?? donor.wish.property, lean: wish.lean };
  }
  if (isPartial(clause) && !clause.slots.do && !isImperative(clause) && !says(clause, "everything")) {
    const whole = others.filter((each) => !isPartial(each.clause));
    const isPrefix = !says(clause, "in") && !hasAction(clause);
    const [before, after] = [
      whole.findLast((each) => requests.indexOf(each) < at),
      whole.find((each) => requests.indexOf(each) > at),
    ];
    request.like = isPrefix && after && !isImperative(after.clause) ? after : (before ?? after);
  }
  return true;
}

/** "Turn off the kitchen and hall lights" starts with a clause that has its verb and lacks its noun. */
function shareNoun(request: Request, at: number, requests: Request[]): void {
  const rest = requests.slice(at + 1);
  const whole = rest.find(({ clause }) => !isPartial(clause));
  const list = whole ? rest.slice(0, rest.indexOf(whole) + 1) : [];
  const isOneList = list.every(
    ({ clause, isException }) => !isException && !isImperative(clause) && clause.joiner !== "stop",
  );
  const hasPlace =
    whole && (whole.clause.pieces.some(({ type }) => type !== "word") || whole.clause.nouns.some(isModifier));
  if (isPartial(request.clause) && !says(request.clause, "everything") && isOneList && hasPlace) request.like ??= whole;
}

/** Fills each request in from its neighbours and the chat. Undefined if one is left with a gap. */
export function completed(drafts: Request[], scene: Scene): Request[] | undefined {
  const requests = withCorrections(drafts, scene);
  if (!requests?.every((request, at) => fillIn(request, at, requests, scene))) return undefined;
  for (const [at, request] of requests.entries()) if (!request.isException) shareNoun(request, at, requests);
  // A verb that stands before an exception belongs to what comes after it.
  return requests.filter(
    ({ clause }, at) =>
      hasTarget(clause) || !says(requests[at + 1]?.clause ?? clause, "except") || at + 2 >= requests.length,
  );
}

export function draftsOf(clauses: Clause[], lattice: Lattice): Request[] {
  const exceptions = markExceptions(clauses);
  return clauses.map((clause, at) => ({ clause, wish: wishOf(clause, lattice), isException: exceptions[at] === true }));
}

function refusalOf(drafts: Request[]): Refusal | undefined {
  const orders = drafts.filter(({ wish }) => wish.verb !== "read");
  const last = drafts.at(-1)?.clause;
  const isTakenBack = last && says(last, "cancel", "not") && !describes(last) && !hasAction(last);
  const isForbidden =
    orders.length === drafts.length &&
    orders.every(({ isException }) => isException) &&
    orders.some(({ clause }) => says(clause, "not", "keep"));
  if (isTakenBack || isForbidden) return "leftAlone";
  return orders.some(({ clause }) => isLater(clause)) && orders.some(({ clause }) => hasAction(clause))
    ? "cannotWait"
    : undefined;
}

function isCoherent(clause: Clause, at: number): boolean {
  const [first, ...rest] = clause.pieces;
  // A yes or a no answers something, and "don't" must not pass for one.
  const isAnswer = clause.pieces.some(({ meaning, from }) => has(meaning, "no") || (has(meaning, "yes") && from > 0));
  // With nothing to join it, a last verb may as well be a noun: "unlock the back lock".
  const isRunOn =
    at > 0 && clause.joiner === "none" && first && has(first.meaning, "do") && !says(clause, "fix", "cancel", "except");
  const isStray =
    isRunOn &&
    rest.every(
      ({ type, meaning }) => type === "word" && !has(meaning, "noun", "it", "them", "number", "level", "everything"),
    );
  return !clause.isMuddled && !isCutShort(clause) && !says(clause, "if") && !isAnswer && !isStray;
}

/** What one reading of a sentence asks for. Undefined if it makes no sense as a request. */
export function requestsIn(clauses: Clause[], lattice: Lattice, scene: Scene): Request[] | Refusal | undefined {
  if (clauses.length === 0 || !clauses.every(isCoherent)) return undefined;
  const drafts = draftsOf(clauses, lattice);
  const [{ clause: first, wish }] = drafts as [Request];
  // "And onions."
  if (wish.items && !wish.verb && (first.joiner === "and" || says(first, "also")))
    first.slots.do = wish.verb = scene.wish?.verb;
  for (const [at, draft] of drafts.entries()) {
    const { clause } = draft;
    if (!isQuestion(clauses, at)) continue;
    // "What about the den?" goes on from the last request, whatever that was.
    if (says(clause, "also") && !says(clause, "ask", "what", "which", "is") && !hasAction(clause)) continue;
    const isOfDeed = isImperative(clause) && !(says(clause, "ask") && says(clause, "is"));
    if (isOfDeed || says(clause, "not", "later") || piecesOf(clause, "item").length > 0) return undefined;
    draft.wish = { verb: "read", property: draft.wish.property };
  }
  const refusal = refusalOf(drafts);
  if (refusal) return refusal;
  const isOrder = ({ wish, isException }: Request): boolean => wish.verb !== "read" && !isException;
  if (!drafts.filter(isOrder).every(({ clause, wish }) => isSound(clause, wish))) return undefined;
  if (clauses.some((clause, n) => n > 0 && clause.joiner === "and" && says(clause, "not") && !describes(clause)))
    return undefined;
  return completed(drafts, scene);
}
