import { COSTS, type Lattice, means, type Piece, SPAN_TOKENS_MAX, type Span } from "./lattice.js";
import type { Sense } from "./tags.js";
import { isHan } from "./tokens.js";

type Tags = Sense["tag"][];

export const LIST_VERBS: readonly string[] = ["add", "complete", "remove"];

/** What can stand right beside an item. */
const FRAMES: Tags = [
  "do",
  "verb",
  "noun",
  "skip",
  "the",
  "any",
  "in",
  "to",
  "please",
  "request",
  "also",
  "and",
  "comma",
  "stop",
];
const NEVER_INSIDE: Tags = ["not", "if", "except", "but", "stop", "cancel"];
const NEVER_FIRST: Tags = ["all", "everything", "ask", "what", "is", "it", "them", "and", "comma"];
const NEVER_ALONE: Tags = ["one", "the", "skip", "in", "to", "any", "number", "later", "tomorrow"];

export function hasListVerb({ all }: Lattice): boolean {
  return all.some(({ meaning }) => meaning.some(({ tag, value }) => tag === "do" && LIST_VERBS.includes(value)));
}

/** Adds each run of words that could be what goes on a list. */
export function addItems(lattice: Lattice): void {
  const frames = lattice.all.filter(
    (piece) => piece.type === "name" || piece.type === "tail" || means(piece, ...FRAMES),
  );
  const ends = new Set([lattice.tokens.length, ...frames.map(({ from }) => from)]);
  for (const from of new Set([0, ...frames.map(({ to }) => to)])) {
    for (const to of ends) {
      if (to <= from || to - from > SPAN_TOKENS_MAX || !couldBeItem(lattice, { from, to })) continue;
      lattice.put({ type: "item", from, to, cost: COSTS.word + (to - from) * COSTS.itemWord });
    }
  }
}

const isListWord = ({ meaning }: Piece): boolean =>
  meaning.some(({ tag, value }) => tag === "noun" && value === "list");

/** It ends in the name of a list, perhaps one that the home lacks: "bread to the *Costco* list". */
export function namesList(lattice: Lattice, span: Span): boolean {
  const isOfName = (piece: Piece): boolean =>
    means(piece, "to", "in") || (piece.to === span.to && piece.devices?.[0]?.kind === "todo");
  return lattice.startingAt(span.to).some(isListWord) && lattice.inside(span).some(isOfName);
}

function couldBeItem(lattice: Lattice, span: Span): boolean {
  if (namesList(lattice, span)) return false;
  const inside = lattice.inside(span);
  const joiners = inside.filter((piece) => means(piece, "and", "comma"));
  // "Put the lamp on and oats on the list" holds a second command.
  const isCommand = (piece: Piece): boolean =>
    means(piece, "bare", "verb") && joiners.some(({ from, to }) => from === piece.to || to === piece.from);
  const isPreposition = (piece: Piece): boolean =>
    (piece.meaning.length === 1 || piece.to === span.to) && means(piece, "in", "to") && !isHan(lattice.keyOf(piece));
  // "I have the bread, you can" is two clauses, and "eggs, milk and jam" a list.
  const isComma = (piece: Piece | undefined): boolean => piece !== undefined && means(piece, "comma");
  if (isComma(joiners.at(-1)) && span.to - span.from > joiners.length * 3 + 2) return false;
  const isPronounLast = inside.some((piece) => piece.to === span.to && means(piece, "it", "them"));
  if (isPronounLast && inside.some((piece) => piece.from === span.from && means(piece, "do", "verb"))) return false;
  return !inside.some((piece) => {
    const [isFirst, isLast] = [piece.from === span.from, piece.to === span.to];
    if (means(piece, ...NEVER_INSIDE) || isCommand(piece) || ((isFirst || isLast) && isPreposition(piece))) return true;
    const isList = isListWord(piece) || (piece.type === "name" && piece.devices?.[0]?.kind === "todo");
    if (isLast && means(piece, "ask")) return true;
    return isFirst && (means(piece, ...NEVER_FIRST) || (isLast && (isList || means(piece, ...NEVER_ALONE))));
  });
}

/** "Eggs, milk and some jam" are three things. */
export function splitItems(lattice: Lattice, span: Span): string[] {
  const items: string[] = [];
  let { from } = span;
  const isCut = (piece: Piece): boolean =>
    means(piece, "and", "comma")
      ? lattice.textOf(piece) !== "&"
      : piece.from === from && piece.meaning.length === 1 && means(piece, "the", "any");
  for (let at = from; at <= span.to; ) {
    const next = at === span.to ? at + 1 : lattice.startingAt(at).find(isCut)?.to;
    if (next !== undefined && at > from) items.push(lattice.textOf({ from, to: at }).replace(/^["“]|["”]$/g, ""));
    from = next ?? from;
    // A noun is never cut: "fish and chips".
    const nouns = lattice.startingAt(at).filter((piece) => means(piece, "noun") && piece.to <= span.to);
    at = next ?? Math.max(at + 1, ...nouns.map(({ to }) => to));
  }
  return items;
}
