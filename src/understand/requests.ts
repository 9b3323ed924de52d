import { prefer } from "../home/select.js";
import { type Clause, describes, hasAction, says, spanOf, wishOf } from "./clause.js";
import { completed, type Request } from "./gaps.js";
import { isAnswerable, isCoherent, isLater, isQuestion, isSound, markExceptions } from "./mood.js";
import type { Scene } from "./scene.js";
import { isVerb, type Lattice, means } from "./words/lattice.js";

const CLAUSES_MAX = 32;

/** Why a sentence that was understood is not to be carried out. */
type Refusal = "leftAlone" | "cannotWait" | "takenBack";

function refusalOf(drafts: Request[]): Refusal | undefined {
  const orders = drafts.filter(({ wish }) => wish.verb !== "read").map(({ clause }) => clause);
  const { clause: last } = drafts.at(-1) as Request;
  const isTakenBack = says(last, "cancel", "not") && !describes(last) && !hasAction(last);
  const isForbidden =
    drafts.every(({ isException }) => isException) && orders.some((each) => says(each, "not", "keep"));
  // With no order of its own, it speaks of the last: "cancel that", "not the hall".
  if (!orders.some(hasAction) && (isTakenBack || isForbidden) && !orders.some((each) => says(each, "keep")))
    return "takenBack";
  if (isTakenBack || (isForbidden && orders.length === drafts.length)) return "leftAlone";
  return orders.some(isLater) && orders.some(hasAction) ? "cannotWait" : undefined;
}

/** "And onions" and "what about the den?" go on from the chat's last request, whatever that was. */
function isSequel(clause: Clause): boolean {
  return (
    (clause.joiner === "and" || says(clause, "also")) &&
    !hasAction(clause) &&
    !says(clause, "ask", "what", "which", "is")
  );
}

type Draft = Request & { hasTopic?: boolean };

/** Joins a remark to the order beside it: "the fan is on, turn it off", "we're out of jam, put it on the list". */
function withTopics(drafts: Request[]): Draft[] {
  const [remark, order, ...rest] = drafts;
  const isPlain = ({ wish, isException }: Request): boolean => wish.verb !== "read" && !isException;
  if (remark && order && isPlain(remark) && isPlain(order) && hasAction(order.clause)) {
    const { items } = remark.wish;
    const isItem = items && remark.wish.verb === order.wish.verb && !order.wish.items;
    if (isItem) return [{ ...order, wish: { ...order.wish, items }, hasTopic: true }, ...rest];
    const isTopic = says(remark.clause, "is", "too") && describes(remark.clause) && !describes(order.clause);
    if (isTopic && isSound(order.clause, order.wish)) return [{ ...remark, wish: order.wish, hasTopic: true }, ...rest];
  }
  // Beside an order, a complaint is only its reason: "too loud, turn the TV off".
  return prefer(drafts, ({ clause }) => !says(clause, "too"));
}

/** What one reading of a sentence asks for. Undefined if it makes no sense as a request. */
export function requestsIn(clauses: Clause[], lattice: Lattice, scene: Scene): Request[] | Refusal | undefined {
  if (clauses.length === 0 || clauses.length > CLAUSES_MAX) return undefined;
  if (!clauses.every((clause, at) => isCoherent(clause, at, lattice))) return undefined;
  const exceptions = markExceptions(clauses);
  const drafts: Request[] = [];
  for (const [at, clause] of clauses.entries()) {
    const goesOn = clauses.length === 1 && isSequel(clause);
    const isAsked = !goesOn && isQuestion(clauses, at);
    if (isAsked && !isAnswerable(clause)) return undefined;
    const said = wishOf(clause, lattice);
    // "And take the jam off" is an order of its own, and no item.
    const isItemOnly =
      goesOn &&
      said.items &&
      !lattice.inside(spanOf([clause])).some((piece) => means(piece, "verb", "bare") || isVerb(piece));
    if (isItemOnly) clause.slots.do = said.verb = scene.wish?.verb;
    const wish = isAsked ? { verb: "read" as const, property: said.property } : said;
    drafts.push({ clause, wish, isException: exceptions[at] === true });
  }
  const isFit = ({ clause, wish, isException, hasTopic }: Draft): boolean =>
    isException || hasTopic === true || wish.verb === "read" || isSound(clause, wish);
  const orders = withTopics(drafts);
  return refusalOf(drafts) ?? (orders.every(isFit) ? completed(orders, scene) : undefined);
}
