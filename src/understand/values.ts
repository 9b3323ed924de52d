import type { Act } from "./acts.js";
import { says, spanOf, wishOf } from "./clause.js";
import { isWordy, type Segment } from "./segments.js";
import type { Wish } from "./wish.js";
import { namesList, splitItems } from "./words/items.js";
import { type Lattice, means, type Piece, type Span } from "./words/lattice.js";
import type { Devices } from "./words/vocabulary.js";

/** The tokens that belong to the request itself and not to what goes on the list. */
function listFrame(lattice: Lattice, lists: Devices): Set<number> {
  const { all, tokens, lexicon } = lattice;
  const isFrame = (piece: Piece): boolean => {
    if (piece.devices) return piece.devices.some((device) => lists.includes(device));
    const isList = piece.meaning.some(({ value }) => ["list", "shopping", "tasks"].includes(value));
    return (
      isList || piece.type === "tail" || (piece.type === "word" && !means(piece, "noun", "room", "color", "number"))
    );
  };
  const frame = new Set(all.filter(isFrame).flatMap(({ from, to }) => [...tokens.keys()].slice(from, to)));
  for (const [at, { word }] of tokens.entries()) if (lexicon.listTalk.includes(word)) frame.add(at);
  return frame;
}

/** An item's name can start with an everyday word, as "heat shrink" does, and it ends with its clause. */
function mentionAt({ from, to }: Span, segment: Segment, lattice: Lattice): Span {
  const clause = segment.map((each) => spanOf([each])).find((each) => from < each.to) ?? { from, to };
  const start = lattice
    .inside({ from: Math.max(clause.from, from - 2), to: from })
    .findLast((piece) => means(piece, "the"));
  return { from: start?.to ?? from, to: Math.min(to, clause.to) };
}

/** What goes on a list is what the request has no other use for. Undefined unless that is all in one place. */
export function itemsIn(act: Act, segment: Segment, lattice: Lattice, lists: Devices): string[] | undefined {
  const [{ items }, frame, whole] = [wishOf(segment[0], lattice), listFrame(lattice, lists), spanOf(segment)];
  if (items && segment.length === 1 && !isWordy(segment) && !says(segment[0], "it", "them")) return items;
  const own = [...lattice.tokens.keys()].slice(whole.from, whole.to).filter((at) => !frame.has(at));
  const [from, last] = [own[0], own.at(-1)];
  if (from === undefined || last === undefined) return undefined;
  const span = { from, to: last + 1 };
  // The list itself has the last word on which of its items is meant.
  if (act !== "add") return [lattice.textOf(mentionAt(span, segment, lattice))];
  // With no known verb before them, the first of several words may be one: "scribble miso".
  const isLed = lattice.inside({ ...whole, to: from }).some((piece) => means(piece, "verb", "do", "in", "any"));
  if (namesList(lattice, span) || (last > from && !isLed)) return undefined;
  const between = lattice.inside(span).filter((piece) => frame.has(piece.from) && piece.type === "word");
  const isGlue = (at: number): boolean =>
    !frame.has(at) ||
    between.some((piece) => piece.from === at && means(piece, "the", "any", "and", "in", "comma", "to"));
  const hasRemark =
    between.some((piece) => means(piece, "comma", "stop")) && !between.some((piece) => means(piece, "and"));
  return [...lattice.tokens.keys()].slice(from, last).every(isGlue) && !hasRemark
    ? splitItems(lattice, span)
    : undefined;
}

/** The model's act, with the numbers and colours that only code may supply. */
export function wishFor(act: Act, segment: Segment, lattice: Lattice): Wish {
  const wishes = segment.map((clause) => wishOf(clause, lattice));
  const last = <Key extends keyof Wish>(key: Key): Wish[Key] =>
    wishes.findLast((wish) => wish[key] !== undefined)?.[key];
  const at = wishes.findLastIndex(({ amount }) => amount !== undefined);
  const { amount, unit, scale, isGoal } = wishes[at] ?? {};
  const look = { color: last("color"), white: last("white") };
  // Talk is full of numbers and of words such as "low", so a value has to be marked as one.
  const hasUnit = unit !== undefined && (unit !== "level" || amount === 50);
  const value =
    hasUnit || !isWordy(segment) || says(segment[at] ?? segment[0], "to", "at", "by")
      ? { amount, unit, scale, isGoal }
      : {};
  switch (act) {
    case "heat":
    case "cool":
      return { mode: act, ...(unit === "level" ? {} : value) };
    case "set":
      return { amount, unit, scale, isGoal: true, ...look, mode: amount === undefined ? last("mode") : undefined };
    case "on":
      return { verb: act, ...(unit ? value : {}), ...look, lean: last("lean") };
    case "up":
    case "down":
      return { verb: act, ...(unit === "level" && !isGoal ? {} : value), size: last("size") ?? "bit" };
    case "open":
    case "close":
      return { verb: act, ...value, size: wishes.find(({ verb }) => verb === act)?.size };
    default:
      return { verb: act };
  }
}
