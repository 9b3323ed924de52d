import { isOrdering } from "./mood.js";
import { type Lattice, means, type Span } from "./words/lattice.js";

/** Anything shorter could be a word or two that takes the order back. */
const WORDS_MIN = 3;

function clausesIn({ tokens }: Lattice): Span[] {
  const ends = [...tokens.flatMap(({ type }, at) => (type === "mark" ? at : [])), tokens.length];
  return ends.map((to, n) => ({ from: (ends[n - 1] ?? -1) + 1, to })).filter(({ from, to }) => from < to);
}

function strangeWordsIn(lattice: Lattice, span: Span): number {
  const known = lattice.inside(span).filter(({ type, isWeak }) => type !== "item" && !isWeak);
  return lattice.tokens
    .slice(span.from, span.to)
    .filter((_, n) => !known.some(({ from, to }) => from <= span.from + n && span.from + n < to)).length;
}

/** It holds no order, device, value, condition, time or change of mind. */
function isAside(lattice: Lattice, span: Span): boolean {
  const pieces = lattice.inside(span);
  const longest = pieces.filter(
    (piece) =>
      !pieces.some(
        ({ from, to, type }) =>
          type !== "item" && from <= piece.from && piece.to <= to && to - from > piece.to - piece.from,
      ),
  );
  const isTelling = longest.some(
    (piece) =>
      piece.type === "name" ||
      (isOrdering(piece) && means(piece, "do")) ||
      means(piece, "if", "later", "tomorrow", "except", "keep", "fix", "cancel") ||
      means(piece, "unit", "level", "color", "white"),
  );
  const isQuoting = /[:：]/.test(lattice.textOf({ from: span.to, to: span.to + 1 }).slice(0, 1));
  const isPlain = lattice.tokens.slice(span.from, span.to).every(({ type }) => type === "word");
  return isPlain && !isTelling && span.to - span.from >= WORDS_MIN && !isQuoting;
}

/**
 * The text less the one clause that only gives a reason: "…, I can't see a thing". Undefined if it has no such clause.
 * In English the interpreter weighs such words, but other languages have no model to do so.
 */
export function withoutAside(lattice: Lattice): string | undefined {
  const { text, tokens } = lattice;
  const clauses = clausesIn(lattice);
  const [aside, ...others] = clauses.filter((span) => strangeWordsIn(lattice, span) > 0);
  if (!aside || others.length > 0 || clauses.length < 2 || !isAside(lattice, aside)) return undefined;
  // The mark that ends the sentence stays, since it may make a question of it.
  const [from, to] =
    aside.from === 0 ? [0, tokens[aside.to]?.to] : [tokens[aside.from - 1]?.from, tokens[aside.to - 1]?.to];
  return text.slice(0, from) + text.slice(to);
}
