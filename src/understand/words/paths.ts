import type { Lattice, Piece } from "./lattice.js";

/** A sentence that is still unread after this many steps is left to a model. */
const STEPS_MAX = 1500;

interface Trail {
  piece?: Piece;
  before?: Trail;
  cost: number;
  /** The cost so far and the least that the rest can cost. */
  estimate: number;
  /** The rest of a verb that has yet to come. */
  tail?: string;
}

function piecesOf(trail: Trail): Piece[] {
  const pieces: Piece[] = [];
  for (let step: Trail | undefined = trail; step?.piece; step = step.before) pieces.unshift(step.piece);
  return pieces;
}

function fits({ type, tail }: Piece, awaited: string | undefined): boolean {
  return type === "tail" ? tail === awaited : !tail || !awaited;
}

/** For each token, the least that the rest of the sentence can cost. */
function leastCosts(lattice: Lattice): number[] {
  const least = [...lattice.tokens.map(() => 0), 0];
  for (let at = lattice.tokens.length - 1; at >= 0; at--) {
    least[at] = Math.min(...lattice.startingAt(at).map(({ cost, to }) => cost + (least[to] ?? 0)));
  }
  return least;
}

function extended(trail: Trail, piece: Piece, least: number[]): Trail {
  const cost = trail.cost + piece.cost;
  // Rounded, so that among equals the search goes deep and not wide.
  const estimate = Math.round((cost + (least[piece.to] ?? 0)) * 1000);
  return { piece, before: trail, cost, estimate, tail: piece.type === "tail" ? undefined : (piece.tail ?? trail.tail) };
}

/** The ways to account for every word, the cheapest first. */
export function* pathsThrough(lattice: Lattice, countMax: number): Generator<Piece[]> {
  const least = leastCosts(lattice);
  /** The most promising stands last. */
  const open: Trail[] = [{ cost: 0, estimate: 0 }];
  let count = 0;
  for (let steps = 0, trail = open.pop(); trail && steps < STEPS_MAX && count < countMax; steps++, trail = open.pop()) {
    const at = trail.piece?.to ?? 0;
    if (at === lattice.tokens.length && !trail.tail) {
      count++;
      yield piecesOf(trail);
    }
    for (const piece of lattice.startingAt(at)) {
      const next = extended(trail, piece, least);
      if (!fits(piece, trail.tail) || !Number.isFinite(next.estimate)) continue;
      open.splice(open.findLastIndex(({ estimate }) => estimate >= next.estimate) + 1, 0, next);
    }
  }
}
