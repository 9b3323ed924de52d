import { type Clause, clausesOf, describes, hasAction, hasTarget, says } from "./clause.js";
import { isImperative } from "./mood.js";
import { LIST_VERBS } from "./words/items.js";
import { COSTS, type Lattice, type Piece } from "./words/lattice.js";
import { addMisheard } from "./words/misheard.js";
import { pathsThrough } from "./words/paths.js";

/** One request of a loose sentence, with the remarks that surround it. */
export type Segment = [Clause, ...Clause[]];

const READINGS_MAX = 8;

const isStray = ({ type }: Piece): boolean => type === "unknown" || type === "item";
export const isCommand = (clause: Clause): boolean =>
  hasAction(clause) && hasTarget(clause) && !says(clause, "is") && (isImperative(clause) || !isWordy([clause]));

/** It has words that code cannot account for. */
export const isWordy = (segment: Segment): boolean =>
  segment.some(
    (clause) =>
      says(clause, "is") ||
      clause.pieces.some(({ type, isMisheard }) => type === "unknown" || isMisheard) ||
      (!hasListVerb(clause) && clause.pieces.some(isStray)),
  );

const hasListVerb = ({ slots }: Clause): boolean => LIST_VERBS.includes(slots.do ?? "");

/** It is only devices, as in "and the fan", so code can tell what is to be done with them. */
export function isElliptical([clause, ...others]: Segment): boolean {
  return (
    others.length === 0 &&
    describes(clause) &&
    !hasAction(clause) &&
    !says(clause, "is", "ask") &&
    !clause.pieces.some(isStray)
  );
}

export function isException([clause, ...others]: Segment): boolean {
  const isMarked =
    says(clause, "except", "keep") ||
    (clause.joiner === "but" && (says(clause, "not") || isElliptical([clause, ...others])));
  return isMarked && describes(clause);
}

/** The likeliest reading whose known words do not contradict each other, if there is one. */
function looseClauses(lattice: Lattice): Clause[] {
  addMisheard(lattice);
  for (const from of lattice.tokens.keys()) lattice.put({ type: "unknown", from, to: from + 1, cost: COSTS.unknown });
  const readings = Array.from(pathsThrough(lattice, READINGS_MAX), (path) => {
    const isLoose = path.some(({ type }) => type === "unknown");
    // Among stray words, one that happens to be in some name is a stray too.
    const isChance = ({ type, isWeak }: Piece): boolean => isLoose && type === "term" && isWeak === true;
    return clausesOf(
      path.map((piece) => (isChance(piece) ? { ...piece, type: "unknown", devices: undefined } : piece)),
    );
  });
  return readings.find((clauses) => clauses.every(({ isMuddled }) => !isMuddled)) ?? readings[0] ?? [];
}

/** Reads a sentence as well as its known words allow, and cuts it where a new request starts. */
export function segmentsOf(lattice: Lattice): Segment[] {
  const clauses = looseClauses(lattice);
  const segments: Segment[] = [];
  for (const [n, clause] of clauses.entries()) {
    const last = segments.at(-1);
    const isListed = isElliptical([clause]) && clauses.slice(n).some(({ joiner }) => joiner === "and");
    const isFix = says(clause, "fix") && (isElliptical([clause]) || hasAction(clause));
    const isNew =
      clause.joiner === "and" ||
      isException([clause]) ||
      (last?.some(isCommand) && (isListed || isFix || (isCommand(clause) && describes(clause))));
    if (last && !isNew) last.push(clause);
    else segments.push([clause]);
  }
  return segments;
}
