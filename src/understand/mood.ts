import { type Clause, describes, hasAction, isCutShort, piecesOf, says } from "./clause.js";
import { hasSetting, isRelative, type Wish } from "./wish.js";
import { LIST_VERBS } from "./words/items.js";
import { type Lattice, means, type Piece } from "./words/lattice.js";

const HOURS_MAX = 24;
const CLOCK_HOURS_MAX = 12;

export const isOrdering = (piece: Piece): boolean =>
  means(piece, "verb") || (means(piece, "do") && !means(piece, "bare"));

/** It has a verb that orders, and not only a word such as "off" that could also describe. */
export const isImperative = ({ pieces }: Clause): boolean => pieces.some(isOrdering);

function sentenceOf(clauses: Clause[], at: number): Clause[] {
  const start = clauses.findLastIndex(({ joiner }, n) => n <= at && (n === 0 || joiner === "stop"));
  const end = clauses.findIndex(({ joiner }, n) => n > at && joiner === "stop");
  return clauses.slice(start, end === -1 ? undefined : end);
}

export function isQuestion(clauses: Clause[], at: number): boolean {
  const clause = clauses[at] as Clause;
  const sentence = sentenceOf(clauses, at);
  const isPolite = sentence.some((each) => says(each, "request") || (says(each, "please") && isImperative(each)));
  const opener = clause.pieces.find(
    ({ type, meaning }) => type !== "word" || meaning.some(({ tag }) => tag !== "skip"),
  );
  // A particle at the end can soften an order, as a question mark can.
  const isSoftened =
    isPolite && isImperative(clause) && clause.pieces.slice(0, -1).every((piece) => !means(piece, "ask"));
  if (says(clause, "what", "which") || (says(clause, "ask") && !isSoftened)) return true;
  if ((opener && means(opener, "is") && !says(clause, "too")) || (clause.isQueried && !isPolite)) return true;
  // "Are the lamp and the fan on" goes on asking, and so does "did you lock up and close the blinds".
  const previous = sentence[sentence.indexOf(clause) - 1];
  const goesOn = previous && (!isImperative(clause) || (clause.joiner === "and" && says(previous, "ask")));
  return Boolean(goesOn) && isQuestion(clauses, at - 1);
}

/** A question can be answered from a state: "did I lock up?" can, and "lock up?" cannot. */
export function isAnswerable(clause: Clause): boolean {
  const isOfDeed = isImperative(clause) && !(says(clause, "ask") && says(clause, "is"));
  return !isOfDeed && !says(clause, "not", "later") && piecesOf(clause, "item").length === 0;
}

/** "At 7" is a time unless the words show that it is a level. */
export function isLater(clause: Clause): boolean {
  const { number, unit, do: verb } = clause.slots;
  if (says(clause, "later", "tomorrow")) return true;
  if (!says(clause, "at") || !number || unit || verb === "up" || verb === "down") return false;
  return Number(number) <= (says(clause, "by") ? HOURS_MAX : CLOCK_HOURS_MAX);
}

/** With nothing to join it and nothing after it, a verb may as well be a noun: "unlock the back lock". */
function isRunOn({ joiner, pieces: [first, ...rest], flags }: Clause): boolean {
  if (joiner !== "none" || !first || !means(first, "do") || flags.has("fix") || flags.has("cancel")) return false;
  return rest.every(
    (piece) => piece.type === "word" && !means(piece, "noun", "it", "them", "everything", "number", "level"),
  );
}

/** Whether the words can stand together in any mood. */
export function isCoherent(clause: Clause, at: number, lattice: Lattice): boolean {
  // A yes or a no answers something, and "don't" must not pass for one.
  const isAnswer = clause.pieces.some((piece) => means(piece, "no") || (means(piece, "yes") && piece.from > 0));
  // "On the landing" says where.
  const [first, second] = clause.pieces;
  if (first && second && means(first, "bare") && means(second, "the") && ["on", "open"].includes(clause.slots.do ?? ""))
    return false;
  // A "not" reaches no further than a comma: "not this song, skip it".
  if (says(clause, "not") && clause.pieces.some((piece) => lattice.keyOf(piece) === ",")) return false;
  const isLoose = at > 0 && (isRunOn(clause) || (clause.joiner === "and" && says(clause, "not") && !describes(clause)));
  return !clause.isMuddled && !says(clause, "if") && !isCutShort(clause, lattice) && !isAnswer && !isLoose;
}

function hasSoundAmount(clause: Clause, wish: Wish): boolean {
  const { number, level, unit, size } = clause.slots;
  if (says(clause, "point") || (number && level) || (unit && wish.amount === undefined)) return false;
  if (isRelative(wish) && (wish.color ?? wish.mode)) return false;
  // "Take … off" lowers only by an amount.
  if (isRelative(wish)) return wish.amount !== undefined || size !== undefined || !says(clause, "by");
  if (says(clause, "more")) return !hasSetting(wish) && wish.verb !== "on" && wish.verb !== "off";
  if (!number) return !size || hasAction(clause);
  // A small number on its own may be part of a name that the home lacks: "turn on lamp 3".
  const isLoose = Number(number) <= CLOCK_HOURS_MAX && !unit && !wish.property && !says(clause, "to", "fix");
  return !isLoose && !says(clause, "by");
}

/** Whether the words make an order, with nothing left over. */
export function isSound(clause: Clause, wish: Wish): boolean {
  const isForList = LIST_VERBS.includes(wish.verb ?? "");
  if (piecesOf(clause, "item").length !== Number(isForList)) return false;
  if (isForList && (hasSetting(wish) || says(clause, "everything", "all", "it", "them", "one"))) return false;
  const isStatement = clause.slots.state !== undefined || (says(clause, "too") ? hasSetting(wish) : says(clause, "is"));
  return !isStatement && !clause.slots.nth && hasSoundAmount(clause, wish);
}

/** For each clause, whether it says what to leave alone. */
export function markExceptions(clauses: Clause[]): boolean[] {
  const marks: boolean[] = [];
  for (const [n, clause] of clauses.entries()) {
    const isBare = !isImperative(clause) && !hasAction(clause);
    // "Keep it at 20" is an order.
    const isKept = says(clause, "keep") && !clause.slots.number && !clause.slots.level;
    const isOwn = isKept || says(clause, "except", "not") || (clause.joiner === "but" && isBare);
    const isListed = isBare && !says(clause, "all", "other", "everything");
    // "Don't open the gate and unlock the door" forbids both.
    const isGoverned = clause.joiner === "and" && clauses.slice(0, n).some((each) => says(each, "not"));
    marks.push(isOwn || (marks[n - 1] === true && (isListed || isGoverned)));
  }
  return marks;
}
