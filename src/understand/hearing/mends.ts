/** The ways in which single stretches of a transcript may have been misheard. */
import type { Lattice, Span } from "../words/lattice.js";
import { isSayable, type Saying, soundingLike } from "./sayings.js";
import { COSTS, isUnknown, Swap, Words } from "./swap.js";

const SPAN_TOKENS_MAX = 4;
const PER_SPAN_MAX = 8;
const COST_MAX = 0.9;
const LONG_PHONES_MIN = 7;
const NEGATION_MAX = 0.65;

export interface Mend extends Span {
  text: string;
  cost: number;
  /** It turns one order into another. That is never done, but it can show that another reading is in doubt. */
  isReversal?: boolean;
  /** It is a long name of this home, which other words seldom resemble by chance. */
  isLongName?: boolean;
}

/** The cheapest mends of these tokens. What could have been a "don't" is nothing else for sure. */
function cheapest(lattice: Lattice, places: number[], alike: [Saying, number][]): Mend[] {
  const span = { from: places[0] ?? 0, to: (places.at(-1) ?? 0) + 1 };
  const isNot = ([{ words }, remoteness]: [Saying, number]): boolean =>
    remoteness <= NEGATION_MAX && new Words([words.join(" ")], lattice).mean("not");
  const least = alike.some(isNot) ? COSTS.doubt : 0;
  return alike
    .flatMap(([saying, remoteness]) => {
      const swap = new Swap(lattice, places, saying, remoteness);
      const text = saying.words.join(" ");
      return swap.isAllowed
        ? {
            ...span,
            text,
            cost: Math.max(swap.cost, isNot([saying, remoteness]) ? 0 : least),
            isReversal: swap.isReversal,
            isLongName: saying.isName && saying.phones.length >= LONG_PHONES_MIN,
          }
        : [];
    })
    .sort((a, b) => a.cost - b.cost)
    .filter(({ cost, text }, rank, all) => cost <= COST_MAX && all.findIndex((each) => each.text === text) === rank)
    .slice(0, PER_SPAN_MAX);
}

/** "To fifty" is often written 250. */
export const JOINED_TO = /(?<!to |[\d.,])2(?=(?:[1-9]\d|100)\b)/i;

function numberMend({ tokens, text }: Lattice, from: number): Mend[] {
  const { word = "", from: at } = tokens[from] ?? {};
  return text.search(JOINED_TO) === at ? [{ from, to: from + 1, text: `to ${word.slice(1)}`, cost: COSTS.any }] : [];
}

/** For each token, the mends that start at it. */
export function mendsOf(lattice: Lattice): Mend[][] {
  const { tokens } = lattice;
  const mends = tokens.map((_, from) => numberMend(lattice, from));
  const said = tokens.flatMap(({ type }, at) => (type === "mark" ? [] : at));
  /** How close each shorter stretch came to each saying. */
  const closest = new Map<string, Map<Saying, number>>();
  for (let length = 1; length <= SPAN_TOKENS_MAX; length++) {
    for (let n = 0; n + length <= said.length; n++) {
      const places = said.slice(n, n + length);
      const words = places.map((at) => tokens[at]?.word ?? "");
      if (!words.every(isSayable)) continue;
      const max = COST_MAX - COSTS.any - (places.some((at) => isUnknown(lattice, at)) ? 0 : 2 * COSTS.known);
      const alike = soundingLike(words, max, lattice);
      closest.set(places.join(), alike);
      const parts = [places.slice(1), places.slice(0, -1)].map((part) => closest.get(part.join()));
      // A word that brings the sound no closer would only be swallowed.
      const fitting = [...alike].filter(([saying, remoteness]) =>
        parts.every((part) => remoteness < (part?.get(saying) ?? COST_MAX)),
      );
      mends[places[0] ?? 0]?.push(...cheapest(lattice, places, fitting));
    }
  }
  return mends;
}
