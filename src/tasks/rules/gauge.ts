import { asReading, isAnyChange, type Reading } from "./reading.js";
import type { Sighting, Watch } from "./watch.js";

/** The watches of one part of one device's state. A reading reaches only those whose verdict it can change. */
export class Gauge {
  readonly watches = new Set<Watch>();
  #last: Reading | undefined;
  /** Built when it is next needed, so that a thousand rules cost one sort. */
  #index: Index | undefined;

  add(watch: Watch, reading: Reading | undefined): void {
    this.watches.add(watch);
    this.#index = undefined;
    this.forget();
    watch.see({ reading, isLive: false });
  }

  delete(watch: Watch): void {
    watch.stop();
    this.watches.delete(watch);
    this.#index = undefined;
  }

  /** Every watch then sees the next reading. */
  forget(): void {
    this.#last = undefined;
  }

  take(sighting: Sighting): void {
    const [from, to] = [this.#last, sighting.reading];
    this.#last = to;
    if (from === to && to !== undefined && !sighting.isPress) return;
    for (const watch of this.#concerned(from, to)) watch.see(sighting);
  }

  #concerned(from?: Reading, to?: Reading): Iterable<Watch> {
    if (from === undefined || to === undefined || typeof from !== typeof to) return this.watches;
    this.#index ??= indexOf(this.watches);
    const { always, byState, bounds } = this.#index;
    const concerned = new Set([...always, ...(byState.get(from) ?? []), ...(byState.get(to) ?? [])]);
    if (typeof from !== "number" || typeof to !== "number") return concerned;
    for (let n = firstAtLeast(bounds, Math.min(from, to)); n < bounds.length; n++) {
      const bound = bounds[n];
      if (!bound || bound.at > Math.max(from, to)) break;
      concerned.add(bound.watch);
    }
    return concerned;
  }
}

interface Index {
  always: Watch[];
  byState: Map<Reading | undefined, Watch[]>;
  /** In rising order. */
  bounds: { at: number; watch: Watch }[];
}

function indexOf(watches: Iterable<Watch>): Index {
  const index: Index = { always: [], byState: new Map(), bounds: [] };
  for (const watch of watches) {
    const { is = [], above, below } = watch.test;
    if (isAnyChange(watch.test)) index.always.push(watch);
    for (const at of [above, below]) if (at !== undefined) index.bounds.push({ at, watch });
    for (const state of [is].flat().map(asReading)) {
      index.byState.set(state, [...(index.byState.get(state) ?? []), watch]);
    }
  }
  index.bounds.sort((a, b) => a.at - b.at);
  return index;
}

function firstAtLeast(bounds: Index["bounds"], least: number): number {
  let [low, high] = [0, bounds.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((bounds[middle]?.at ?? least) < least) low = middle + 1;
    else high = middle;
  }
  return low;
}
