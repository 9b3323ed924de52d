import { COSTS, isVerb, type Lattice, means, type Span } from "./lattice.js";
import type { Entry } from "./lexicon.js";
import { addRoom } from "./names.js";
import { isHan } from "./tokens.js";

/** Adds the language's own words and phrases, numbers and punctuation. */
export function addPhrases(lattice: Lattice): void {
  const { tokens, lexicon } = lattice;
  for (const [from, { type, word }] of tokens.entries()) {
    const one = { type: "word", from, to: from + 1, cost: COSTS.word } as const;
    if (type === "clock") lattice.put({ ...one, meaning: [{ tag: "later", value: "" }] });
    if (type === "number") lattice.put({ ...one, meaning: [{ tag: "number", value: word }] });
    if (word === "." || word === "?") lattice.put({ ...one, meaning: [{ tag: "stop", value: word }] });
    for (let key = word, to = from + 1; lexicon.entries.has(key); key += ` ${tokens[to++]?.word}`) {
      addEntries(lattice, { from, to }, lexicon.entries.get(key) ?? []);
    }
    // Commas also stand inside clauses, and speech recognisers put full stops there.
    if (type === "mark" && word !== "?") lattice.put({ ...one, cost: word === "," ? COSTS.term : COSTS.weak });
    // People stumble: "lock the the door".
    if (type === "word" && word === tokens[from + 1]?.word) lattice.put({ ...one, cost: COSTS.weak });
  }
}

function addEntries(lattice: Lattice, span: Span, entries: readonly Entry[]): void {
  // "The vacuum" is no verb, and the "switch" of "switch it" no noun.
  const isNoun = followsArticle(lattice, span);
  const isOrder = entries.some(isVerb) && opensOrder(lattice, span);
  const wholes = entries.filter(({ tail }) => !tail);
  for (const entry of entries) {
    const orders = means(entry, "do", "verb");
    if ((isNoun && orders && !means(entry, "bare")) || (isOrder && !orders && means(entry, "noun"))) continue;
    const room = entry.meaning.find(({ tag }) => tag === "room");
    if (room) addRoom(lattice, span, room.value);
    const cost = room ? COSTS.strangeRoom : COSTS.word + wholes.indexOf(entry) * COSTS.rank;
    if (entry.tail) addSplitVerb(lattice, span, entry, entry.tail);
    else lattice.put({ type: "word", ...span, ...entry, cost });
  }
}

function addSplitVerb(lattice: Lattice, head: Span, entry: Entry, tail: string): void {
  const { tokens } = lattice;
  const words = tail.split(" ");
  // Before a number, the "auf" of "schließ … auf" belongs to that.
  const isFree = (at: number): boolean =>
    !means(entry, "do") || means(entry, "to", "by") || !isNumber(lattice, at + words.length);
  const isTail = (at: number): boolean => at >= head.to && words.every((word, n) => tokens[at + n]?.word === word);
  const places = [...tokens.keys()].filter((at) => isTail(at) && isFree(at));
  if (places.length > 0) lattice.put({ type: "word", ...head, ...entry, cost: COSTS.split });
  for (const from of places) {
    const isThere = lattice.startingAt(from).some((piece) => piece.type === "tail" && piece.tail === tail);
    if (!isThere) lattice.put({ type: "tail", from, to: from + words.length, tail, cost: COSTS.split });
  }
}

function entriesAt({ lexicon, tokens }: Lattice, at: number): readonly Entry[] {
  return lexicon.entries.get(tokens[at]?.word ?? "") ?? [];
}

function isNumber(lattice: Lattice, at: number): boolean {
  const { type, word = "" } = lattice.tokens[at] ?? {};
  return type === "number" || (!isHan(word) && entriesAt(lattice, at).some((entry) => means(entry, "number")));
}

function followsArticle(lattice: Lattice, { from }: Span): boolean {
  const before = entriesAt(lattice, from - 1);
  return before.length > 0 && before.every((entry) => means(entry, "the"));
}

/** It comes first in its clause, politeness aside, and an object follows it. */
function opensOrder(lattice: Lattice, { from, to }: Span): boolean {
  const [next] = entriesAt(lattice, to);
  if (!next || !means(next, "the", "it", "them", "all", "everything") || means(next, "in")) return false;
  const before = lattice.all.filter((piece) => piece.to === from);
  return (
    from === 0 ||
    before.some((piece) => means(piece, "skip", "please", "request", "and", "comma", "stop", "fix", "not"))
  );
}
