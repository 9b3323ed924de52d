/** Finds what a transcript could have been, the closest in sound first. */
import type { Plan } from "../plan.js";
import type { Scene } from "../scene.js";
import { type Lattice, means, type Piece } from "../words/lattice.js";
import { languagesOf, latticeOf } from "../words/reading.js";
import { tokenize } from "../words/tokens.js";
import { type Mend, mendsOf } from "./mends.js";
import { isUnknown } from "./swap.js";

const TOKENS_MAX = 24;
const MENDS_MAX = 3;
const DRAFTS_MAX = 96;
const COST_MAX = 1.3;
const UNANCHORED_COST_MAX = 0.5;
/** A reading that costs this much more than the best is no rival to it. */
const MARGIN = 0.2;

interface Draft {
  mends: readonly Mend[];
  cost: number;
}

export interface Reading extends Draft {
  text: string;
  plan: Plan;
}

/** A recogniser puts its commas, stops and question marks wherever the voice pauses or rises. */
export function withoutMarks(text: string): string {
  return tokenize(text)
    .reduceRight(
      (rest, { type, from, to }) => (type === "mark" ? `${rest.slice(0, from)} ${rest.slice(to)}` : rest),
      text,
    )
    .trim();
}

/** The cheapest sets of mends that leave no word unknown. */
function draftsOf(lattice: Lattice): Draft[] {
  // Any words can go on a list.
  const hasList = lattice.all.some(
    (piece) => piece.devices?.[0]?.kind === "todo" || (means(piece, "noun") && lattice.keyOf(piece) === "list"),
  );
  const reaching: Draft[][] = [[{ mends: [], cost: 0 }], ...lattice.tokens.map(() => [])];
  const cheapest = (at: number): Draft[] => (reaching[at] ?? []).sort((a, b) => a.cost - b.cost).slice(0, DRAFTS_MAX);
  for (const [at, starting] of mendsOf(lattice).entries()) {
    const drafts = cheapest(at);
    if (hasList || !isUnknown(lattice, at)) reaching[at + 1]?.push(...drafts);
    for (const mend of starting) {
      for (const { mends, cost } of drafts) {
        if (mends.length < MENDS_MAX && cost + mend.cost <= COST_MAX)
          reaching[mend.to]?.push({ mends: [...mends, mend], cost: cost + mend.cost });
      }
    }
  }
  return cheapest(lattice.tokens.length);
}

/** Given mends enough, any words make some command. So a deed, a thing or an amount must have been heard as it is. */
function isAnchored({ all }: Lattice, { mends, cost }: Draft): boolean {
  const isTelling = (piece: Piece): boolean =>
    piece.type === "word" ? means(piece, "do", "noun", "unit", "color") : piece.type !== "item" && !piece.isWeak;
  const isKept = ({ from, to }: Piece): boolean => mends.every((mend) => mend.to <= from || to <= mend.from);
  return cost <= UNANCHORED_COST_MAX || all.some((piece) => isTelling(piece) && isKept(piece));
}

function textOf({ text, tokens }: Lattice, { mends }: Draft): string {
  return mends.reduceRight(
    (rest, mend) => `${rest.slice(0, tokens[mend.from]?.from)} ${mend.text} ${rest.slice(tokens[mend.to - 1]?.to)}`,
    text,
  );
}

/** The closest reading of which `read` makes a plan, and then those that are nearly as close. */
export function readingsOf(text: string, scene: Scene, read: (text: string) => Plan | undefined): Reading[] {
  const bare = read(withoutMarks(text));
  if (bare) return [{ text: withoutMarks(text), plan: bare, mends: [], cost: 0 }];
  const lattice = latticeOf(text, scene, "en");
  // What is for later is no order now, whatever else it says.
  const isLater = lattice.all.some((piece) => means(piece, "later", "tomorrow") && !means(piece, "level"));
  if (isLater || lattice.tokens.length > TOKENS_MAX || !languagesOf(text, scene).includes("en")) return [];
  const readings: Reading[] = [];
  const tried = new Set<string>();
  for (const draft of draftsOf(lattice)) {
    if (draft.cost > (readings[0]?.cost ?? COST_MAX) + MARGIN) break;
    const mended = textOf(lattice, draft);
    const plain = withoutMarks(mended).toLowerCase().replace(/ +/g, " ");
    // What already makes sense needs no further mend.
    const isNeedless = readings.some(({ mends }) => mends.every((mend) => draft.mends.includes(mend)));
    if (draft.mends.length === 0 || isNeedless || tried.has(plain) || !isAnchored(lattice, draft)) continue;
    tried.add(plain);
    const plan = read(mended) ?? (/[,?]|\..*\w/.test(mended) ? read(plain) : undefined);
    if (plan) readings.push({ ...draft, text: plain, plan });
  }
  return readings;
}
