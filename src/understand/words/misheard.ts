import { COSTS, type Lattice, means, type Piece, type Span } from "./lattice.js";
import { namedAs } from "./names.js";
import { heardAs } from "./sounds.js";
import { isHan } from "./tokens.js";

const TOKENS_MAX = 4;

/** Adds the names and nouns that words may have been misheard for. False if there are none. */
export function addMisheard(lattice: Lattice): boolean {
  const { all, tokens, vocabulary, lexicon } = lattice;
  const known = all.filter(({ type, isWeak }) => type !== "item" && !(type === "term" && isWeak));
  const before = all.length;
  for (const from of tokens.keys()) {
    for (let to = from + 1; to <= from + TOKENS_MAX && tokens[to - 1]?.type === "word"; to++) {
      const span = { from, to };
      const heard = isDoubtful(lattice, span, known) ? heardAs(lattice.keyOf(span), vocabulary, lexicon) : [];
      for (const word of heard.filter((each) => !isPadded(lattice, span, each))) addHeard(lattice, span, word);
    }
  }
  return all.length > before;
}

/** A word that means something was heard right: "bathroom" is never "bedroom". */
function isDoubtful(lattice: Lattice, span: Span, known: Piece[]): boolean {
  if (known.some(({ from, to }) => from === span.from && to === span.to) || lattice.isGuarded(span)) return false;
  // Most Chinese characters mean something alone, and only those that sound the same are taken for each other.
  if (isHan(lattice.keyOf(span))) return true;
  const readings = offsetsOf(span).map((at) => known.filter(({ from, to }) => from <= at && at < to));
  const isNaming = (piece: Piece): boolean => piece.type !== "word" || means(piece, "noun", "room", "color");
  return (
    readings.some(({ length }) => length === 0) && readings.every((each) => each.length === 0 || each.some(isNaming))
  );
}

/** A whole extra word is no slip. */
function isPadded(lattice: Lattice, span: Span, word: string): boolean {
  return offsetsOf(span).some(
    (at) => lattice.keyOf({ ...span, to: at }) + lattice.keyOf({ ...span, from: at + 1 }) === word,
  );
}

const offsetsOf = ({ from, to }: Span): number[] => Array.from({ length: to - from }, (_, n) => from + n);

function addHeard(lattice: Lattice, span: Span, word: string): void {
  const entries = lattice.lexicon.entries.get(isHan(word) ? [...word].join(" ") : word) ?? [];
  const nouns = entries.filter((entry) => means(entry, "noun") && !means(entry, "do"));
  const pieces = [
    ...namedAs(lattice, span, word),
    ...nouns.map((noun) => ({ ...noun, type: "word" as const, cost: COSTS.word })),
  ];
  for (const piece of pieces) {
    lattice.put({ ...piece, ...span, isMisheard: true, cost: Math.min(piece.cost, COSTS.weak) + COSTS.misheard });
  }
}
