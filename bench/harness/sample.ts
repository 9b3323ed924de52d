import { Random } from "../../train/random.js";
import type { Case } from "./cases.js";
import { groupBy } from "./summary.js";

const SEED = 1;

/** The same cases each time, taken from each kind in turn. */
export function sample(cases: Case[], count: number): Case[] {
  const random = new Random(SEED);
  const shuffled = cases.map((one) => ({ one, lot: random.next() })).sort((a, b) => a.lot - b.lot);
  return [...groupBy(shuffled, ({ one }) => one.kind).values()]
    .flatMap((group) => group.map(({ one }, round) => ({ one, round })))
    .sort((a, b) => a.round - b.round)
    .slice(0, count)
    .map(({ one }) => one);
}
