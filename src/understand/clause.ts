import * as z from "zod/mini";
import { hasSetting, type Wish, wishSchema } from "./wish.js";
import type { Lattice, Piece } from "./words/lattice.js";
import { type Flag, has, JOINERS, type Joiner, type Sense, SLOTS, type Slot } from "./words/tags.js";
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

export function hasAction({ slots }: Clause): boolean {
  return (slots.do ?? slots.number ?? slots.level ?? slots.color ?? slots.white ?? slots.mode) !== undefined;
}

export function isEmpty(clause: Clause): boolean {
  const isBare =
    !hasTarget(clause) && !hasAction(clause) && !clause.slots.of && !clause.slots.state && !clause.slots.nth;
  const isTelling = ({ type }: Piece): boolean => type === "item" || type === "unknown";
  return (
    isBare &&
    !says(clause, "not", "if", "later", "tomorrow", "more", "undo", "all", "both") &&
    !clause.pieces.some(isTelling)
  );
}

/** It ends in a word that needs another after it: "lamp a" is not "a lamp". */
export function isCutShort({ pieces }: Clause): boolean {
  const { meaning = [], isPostposed } = pieces.findLast((piece) => !has(piece.meaning, "skip", "please")) ?? {};
  return meaning.length === 1 && has(meaning, "any", "in", "to") && !isPostposed;
}

export function devicesOf(clause: Clause, type: "name" | "term"): Devices[] {
  return piecesOf(clause, type).map(({ devices = [] }) => devices);
}

function absorb(clause: Clause, { tag, value }: Sense): void {
  const { slots, flags } = clause;
  if (tag === "noun") clause.nouns.push(value);
  else if (!SLOTS.some((slot) => slot === tag)) flags.add(tag as Flag);
  else if (tag === "number" && flags.delete("point")) slots.number = `${slots.number}.${value}`;
  else {
    const before = slots[tag as Slot];
    if (before !== undefined && (before !== value || tag === "number")) clause.isMuddled = true;
    if (tag === "do" && before === undefined) clause.leads = !hasTarget(clause);
    slots[tag as Slot] ??= value;
  }
}

/** Whether a word starts a new clause though nothing joins it. Speech comes with no commas. */
function starts({ meaning }: Piece, clause: Clause): boolean {
  if (has(meaning, "except", "fix", "cancel")) return !isEmpty(clause);
  // The end of an exception that comes first: "apart from the hall, *the other* lights".
  if (has(meaning, "other")) return clause.flags.has("except") && describes(clause);
  return has(meaning, "do", "verb") && !has(meaning, "bare") && hasAction(clause) && describes(clause);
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
    if (joiner || starts(piece, clauses.at(-1) as Clause)) clauses.push(blank(joiner ?? "none"));
    const clause = clauses.at(-1) as Clause;
    for (const sense of piece.meaning) if (sense.tag !== joiner) absorb(clause, sense);
    if (!joiner) clause.pieces.push(piece);
  }
  return tidied(clauses);
}

/** "Eggs, milk and jam" are three things. */
function itemsOf(clause: Clause, lattice: Lattice): string[] | undefined {
  const [item] = piecesOf(clause, "item");
  if (!item) return undefined;
  const isJoiner = (piece: Piece): boolean => has(piece.meaning, "and", "comma") && lattice.textOf(piece) !== "&";
  const isLead = ({ meaning }: Piece): boolean => meaning.length === 1 && has(meaning, "the", "any");
  const items: string[] = [];
  // A task can start with a verb that orders nothing: "add change the filter".
  const order = clause.pieces.find(({ meaning }) => has(meaning, "do"));
  const isInside = (piece: Piece): boolean =>
    has(piece.meaning, "verb") && piece.from >= (order?.to ?? 0) && piece.to <= item.from;
  let { from } = (order && clause.pieces.find(isInside)) ?? item;
  for (let at = from; at <= item.to; at++) {
    const cut =
      at === item.to || lattice.pieces[at]?.find((piece) => isJoiner(piece) || (at === from && isLead(piece)));
    if (!cut) continue;
    if (at > from) items.push(lattice.textOf({ from, to: at }).replace(/^["“]|["”]$/g, ""));
    if (cut !== true) [from, at] = [cut.to, cut.to - 1];
  }
  return items;
}

export function wishOf(clause: Clause, lattice: Lattice): Wish {
  const { do: verb, of: property, number, level, unit, size, color, white, mode, lean } = clause.slots;
  const amount = number === undefined ? level : Number(number) + (says(clause, "half") ? 0.5 : 0);
  const wish = z.parse(wishSchema, {
    ...{ verb, property, size, color, mode, lean },
    amount: amount === undefined ? undefined : Number(amount),
    unit: level === undefined ? unit : "level",
    white: white === undefined ? undefined : Number(white),
    items: itemsOf(clause, lattice),
  });
  return hasSetting(wish) && says(clause, "to", "at") && !says(clause, "by") ? { ...wish, isGoal: true } : wish;
}
