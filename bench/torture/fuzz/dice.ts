import fc from "fast-check";

/** Choices that a seed decides. */
export class Dice {
  #rolls: number[] = [];

  constructor(private seed: number) {}

  draw<T>(arbitrary: fc.Arbitrary<T>, numRuns = 1): T[] {
    return fc.sample(arbitrary, { seed: this.seed++, numRuns, unbiased: true });
  }

  below(bound: number): number {
    if (this.#rolls.length === 0) this.#rolls = this.draw(fc.nat(), 4096);
    return (this.#rolls.pop() ?? 0) % Math.max(1, bound);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }
}
