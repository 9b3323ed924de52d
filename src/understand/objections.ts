import type { ReplyKey } from "../home/wording.js";
import type { Act } from "./acts.js";
import type { Aim } from "./aim.js";
import { type Clause, describes, hasAction, hasTarget, isCutShort, says } from "./clause.js";
import { NEEDED } from "./consistency.js";
import type { Judgement } from "./judgement.js";
import { isImperative, isLater, isOrdering } from "./mood.js";
import type { Scene } from "./scene.js";
import { isCommand, isElliptical, isWordy, type Segment } from "./segments.js";
import { hasSetting, type Wish } from "./wish.js";
import { LIST_VERBS } from "./words/items.js";
import { type Lattice, means } from "./words/lattice.js";

/** "Don't" stands right before its verb, or it says that something is to stay as it is. */
function forbids(clause: Clause): boolean {
  const telling = clause.pieces.filter((piece) => !means(piece, "skip", "please"));
  const isNegated = telling.some((piece, n) => means(piece, "not") && telling.slice(n + 1, n + 2).some(isOrdering));
  return isNegated || (says(clause, "keep") && describes(clause) && says(clause, "bare"));
}

function isForbidden(segment: Segment): boolean {
  const last = segment.at(-1) as Clause;
  const isOnlyOrder = (clause: Clause): boolean => !segment.some((other) => other !== clause && isImperative(other));
  return segment.some((clause) => forbids(clause) && isOnlyOrder(clause)) || (says(last, "cancel") && !hasTarget(last));
}

/** The clause that orders gives a time, or one that does nothing else. */
function isForLater(segment: Segment): boolean {
  return segment.some((clause) => isLater(clause) && (isCommand(clause) || (!isWordy([clause]) && !hasTarget(clause))));
}

/** It starts as an order and goes on to a condition: "lock up when I leave". */
function isConditional(clause: Clause): boolean {
  const first = clause.pieces.find((piece) => !means(piece, "skip", "please", "request"));
  return first !== undefined && isOrdering(first) && says(clause, "if");
}

/** The model has supplied what the words do not say: the device, or what to do with it. */
function isGuess(act: Act, segment: Segment, { isByWords, clause }: Aim): boolean {
  if (!isByWords && !isWordy(segment) && !segment.some(describes)) return true;
  if (isElliptical(segment) && act !== "run" && !isImperative(clause) && !says(clause, "more")) return true;
  // "Anything but red" is not red.
  const excludes = (each: Clause): boolean =>
    (each.joiner === "but" || says(each, "except")) && hasAction(each) && !hasTarget(each);
  return act === "set" && segment.some(excludes);
}

/** What in the words rules an order out, however sure the model is. */
export function objectionTo(act: Act, wish: Wish, segment: Segment, aim: Aim, lattice: Lattice): ReplyKey | undefined {
  if (isForbidden(segment)) return "leftAlone";
  if (isForLater(segment)) return "cannotWait";
  if (isGuess(act, segment, aim)) return "unsure";
  if (LIST_VERBS.includes(act)) return wish.items ? undefined : "whichItem";
  const { number, unit, level, mode } = aim.clause.slots;
  if (act === "set" && mode && aim.devices.every(({ kind }) => kind !== "climate")) return "unsure";
  // A number that is left over, or cut short, was meant for something: "knock two degrees off".
  const isLeftOver = wish.amount === undefined && ((number && unit) || (level && !isWordy(segment)));
  return isLeftOver || (act === "set" && (!hasSetting(wish) || isCutShort(aim.clause, lattice)))
    ? "howMuch"
    : undefined;
}

/** It asks for advice, or has a plain order beside other talk. The loop can deal with both. */
function isForLoop(segment: Segment): boolean {
  const isAdvice = segment.some(({ pieces }) => pieces.some((piece) => means(piece, "if") && means(piece, "ask")));
  const isHedged = segment.some((clause) => isLater(clause) || says(clause, "not", "if", "cancel", "fix"));
  return (
    isAdvice || (segment.length > 1 && !isHedged && segment.some((clause) => isCommand(clause) && !isWordy([clause])))
  );
}

/** What to say when the model has found no act. Undefined leaves the request to the general model. */
export function replyInstead(
  { choice, probability }: Judgement,
  segment: Segment,
  { recent = [] }: Scene,
): ReplyKey | undefined {
  const isAboutHome = segment.some((clause) => describes(clause) || (recent.length > 0 && says(clause, "it", "them")));
  if (choice === "other" || isForLoop(segment) || (!isAboutHome && probability < NEEDED.plain)) return undefined;
  if (choice === "missing") return "noSuchThing";
  if (choice !== "nothing" || probability < NEEDED.agreed) return "unsure";
  return isForLater(segment) || segment.some(isConditional) ? "cannotWait" : "noted";
}
