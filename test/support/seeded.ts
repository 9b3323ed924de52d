const MODULUS = 2 ** 31 - 1;

/** Park and Miller's generator, so that a property test draws the same cases in every run. */
export function seeded(seed: number) {
  const next = (): number => {
    seed = (seed * 48271) % MODULUS;
    return seed;
  };
  return {
    below: (limit: number): number => next() % limit,
    fraction: (): number => next() / MODULUS,
    pick: <T>(items: readonly T[]): T => items[next() % items.length] as T,
  };
}
