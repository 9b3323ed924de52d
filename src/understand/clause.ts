import * as z from "zod/mini";
import { type Wish, wishSchema } from "./wish.js";
import { splitItems } from "./words/items.js";
import { type Lattice, means, type Piece, type Span } from "./words/lattice.js";
import { type Flag, has, JOINERS, type Joiner, type Sense, SLOTS, type Slot } from "./words/tags.js";
import { isHan } from "./words/tokens.js";
import type { Devices } from "./words/vocabulary.js";

/** The words of one request or question, sorted by what they say. Their order hardly matters, in any language. */
export interface Clause {
  /** What stands between it and the clause before. `none` where a new verb simply starts. */
  joiner: Joiner | "none";
  pieces: Piece[];
  flags: Set<Flag>;
  slots: Partial<Record<Slot, string>>;
  nouns: string[];
  /** Its sentence ends in a question mark. */
  isQueried: boolean;
  /** Its action was said before its devices. */
  leads: boolean;
  /** Two of its words contradict each other. */
  isMuddled: boolean;
}

const NAMING: Piece["type"][] = ["name", "term", "place"];
const POINTING: Flag[] = ["it", "them", "everything", "everywhere", "here", "other"];

function blank(joiner: Clause["joiner"]): Clause {
  return {
    joiner,
    pieces: [],
    flags: new Set(),
    slots: {},
    nouns: [],
    isQueried: false,
    leads: false,
    isMuddled: false,
  };
}

export const piecesOf = ({ pieces }: Clause, type: Piece["type"]): Piece[] =>
  pieces.filter((each) => each.type === type);
export const says = ({ flags }: Clause, ...any: Flag[]): boolean => any.some((flag) => flags.has(flag));

/** It names or describes devices or a room, in words of its own. */
export function describes({ pieces, nouns, slots }: Clause): boolean {
  return nouns.length > 0 || slots.room !== undefined || pieces.some(({ type }) => NAMING.includes(type));
}

export const hasTarget = (clause: Clause): boolean => describes(clause) || says(clause, ...POINTING);

export function isPlural(clause: Clause): boolean {
  return says(clause, "many", "all", "both", "them", "everything", "everywhere");
}

export function hasAction({ slots }: Clause): boolean {
  return (slots.do ?? slots.number ?? slots.level ?? slots.color ?? slots.white ?? slots.mode) !== undefined;
}

function isEmpty(clause: Clause): boolean {
  const isBare =
    !hasTarget(clause) && !hasAction(clause) && !clause.slots.of && !clause.slots.state && !clause.slots.nth;
  const isTelling = ({ type }: Piece): boolean => type === "item" || type === "unknown";
  return (
    isBare &&
    !says(clause, "not", "if", "later", "tomorrow", "more", "undo", "all", "both", "one") &&
    !clause.pieces.some(isTelling)
  );
}

/** It ends in a word that needs another after it: "lamp a" is not "a lamp". In Chinese, "in" does come last. */
export function isCutShort({ pieces }: Clause, lattice: Lattice): boolean {
  const last = pieces.findLast(
    (piece) => (piece.type !== "word" || piece.meaning.length > 0) && !means(piece, "skip", "please"),
  );
  return last?.meaning.length === 1 && means(last, "any", "in", "to") && !isHan(lattice.keyOf(last));
}

export function spanOf(clauses: readonly Clause[]): Span {
  const pieces = clauses.flatMap((clause) => clause.pieces);
  return { from: pieces[0]?.from ?? 0, to: pieces.at(-1)?.to ?? 0 };
}

export function devicesOf(clause: Clause, type: "name" | "term"): Devices[] {
  return piecesOf(clause, type).map(({ devices = [] }) => devices);
}

function addOnes(clause: Clause, digit: string): void {
  const { pieces, slots } = clause;
  const followsTens = pieces.slice(-1).some((piece) => means(piece, "number")) && /^[2-9]0$/.test(slots.number ?? "");
  if (followsTens) slots.number = String(Number(slots.number) + Number(digit));
  else clause.isMuddled = true;
}

function absorb(clause: Clause, { tag, value }: Sense): void {
  const { slots, flags } = clause;
  if (tag === "noun") clause.nouns.push(value);
  else if (tag === "ones") addOnes(clause, value);
  else if (!SLOTS.some((slot) => slot === tag)) flags.add(tag as Flag);
  else if (tag === "number" && clause.pieces.slice(-1).some((piece) => means(piece, "from"))) return;
  else if (tag === "number" && flags.delete("point"))
    slots.number = `${Math.trunc(Number(slots.number ?? 0))}.${value.replace(/\D/g, "")}`;
  else {
    const before = slots[tag as Slot];
    if (before !== undefined && (before !== value || tag === "number")) clause.isMuddled = true;
    if (tag === "do" && before === undefined) clause.leads = !hasTarget(clause);
    slots[tag as Slot] ??= value;
  }
}

/** Whether a word starts a new clause though nothing joins it. Speech comes with no commas. */
function starts(piece: Piece, clauses: Clause[]): boolean {
  const clause = clauses.at(-1) as Clause;
  if (means(piece, "except", "fix", "cancel")) return !isEmpty(clause);
  // The end of an exception that comes first: "apart from the hall *the other* lights".
  const isExcepting = says(clauses.findLast(({ joiner }) => joiner !== "and") as Clause, "except");
  if (isExcepting && (means(piece, "other") || (means(piece, "all") && !clauses.some(hasAction))))
    return describes(clause);
  const last = clause.pieces.at(-1);
  const isComplete = last && means(last, "do", "unit") && !clause.leads && piecesOf(clause, "name").length > 0;
  if (piece.type === "name") return isComplete === true && !clause.pieces.some(({ type }) => type === "item");
  return means(piece, "do", "verb") && !means(piece, "bare") && hasAction(clause) && describes(clause);
}

/** Drops the clauses that say nothing, and hands what they held to a neighbour: "well, actually, the den, please". */
function tidied(clauses: Clause[]): Clause[] {
  const kept: Clause[] = [];
  let spare: Clause | undefined;
  for (const clause of clauses) {
    const isCancel =
      clause.flags.has("cancel") && clause === clauses.findLast((each) => !isEmpty(each) || says(each, "cancel"));
    if (spare) {
      for (const flag of spare.flags) clause.flags.add(flag);
      if (spare.joiner !== "comma" && spare.joiner !== "none") clause.joiner = spare.joiner;
    }
    spare = isEmpty(clause) && !isCancel ? clause : undefined;
    if (!spare) kept.push(clause);
  }
  for (const flag of spare?.flags ?? []) if (flag !== "verb") kept.at(-1)?.flags.add(flag);
  return kept;
}

/** Cuts one reading of a sentence into clauses. */
export function clausesOf(path: readonly Piece[]): Clause[] {
  const clauses = [blank("none")];
  let sentence = 0;
  for (const piece of path) {
    const joiner = JOINERS.find((tag) => has(piece.meaning, tag));
    if (joiner === "stop") {
      for (const clause of clauses.slice(sentence)) clause.isQueried = piece.meaning[0]?.value === "?";
      sentence = clauses.length;
    }
    if (joiner || starts(piece, clauses)) clauses.push(blank(joiner ?? "none"));
    const clause = clauses.at(-1) as Clause;
    for (const sense of piece.meaning) if (sense.tag !== joiner) absorb(clause, sense);
    if (!joiner) clause.pieces.push(piece);
  }
  return tidied(clauses);
}

function itemsOf({ pieces }: Clause, lattice: Lattice): string[] | undefined {
  const item = pieces.find(({ type }) => type === "item");
  if (!item) return undefined;
  // A task can start with a verb that orders nothing: "add change the filter".
  const start = pieces.find((piece) => means(piece, "do"))?.to ?? item.from;
  const { from } = pieces.find((piece) => means(piece, "verb") && piece.from >= start && piece.to <= item.from) ?? item;
  return splitItems(lattice, { from, to: item.to });
}

/** Hundreds of digits overflow, and are then as far out of range as any other large number. */
const finite = (number: number): number => (Number.isFinite(number) ? number : Number.MAX_SAFE_INTEGER);

export function wishOf(clause: Clause, lattice: Lattice): Wish {
  const { do: verb, of: property, number, level, unit, scale, size, color, white, mode, lean } = clause.slots;
  const amount =
    number === undefined
      ? level
      : (Number(number) + (says(clause, "half") ? 0.5 : 0)) * (says(clause, "minus") ? -1 : 1);
  const wish = z.parse(wishSchema, {
    ...{ verb, property, scale, color, mode, lean },
    // Only a bare "dim" lights a lamp that is off.
    size: size ?? (says(clause, "too") && verb === "down" && property === "brightness" ? "bit" : undefined),
    amount: amount === undefined ? undefined : finite(Number(amount)),
    unit: level === undefined ? unit : "level",
    white: white === undefined ? undefined : Number(white),
    items: itemsOf(clause, lattice),
  });
  const before = clause.pieces.slice(0, clause.pieces.findLastIndex((piece) => means(piece, "number", "level")) + 1);
  return before.some((piece) => means(piece, "to", "at")) && !says(clause, "by") ? { ...wish, isGoal: true } : wish;
}
