import type { Clock } from "../../kernel/clock.js";

const MINUTE_MS = 60_000;

/** A token bucket. */
export class Allowance {
  #left: number;
  #atMs: number;

  constructor(
    private readonly clock: Clock,
    private readonly limit: { burst: number; perS: number },
  ) {
    this.#left = limit.burst;
    this.#atMs = clock.uptimeMs();
  }

  /** Whether there was that much left. If not, nothing is spent, so a refusal does not put off the next yes. */
  spend(amount: number): boolean {
    const nowMs = this.clock.uptimeMs();
    this.grant(((nowMs - this.#atMs) / 1000) * this.limit.perS);
    this.#atMs = nowMs;
    if (amount > this.#left) return false;
    this.#left -= amount;
    return true;
  }

  grant(amount: number): void {
    this.#left = Math.min(this.limit.burst, this.#left + amount);
  }
}

/** How often something may happen in a minute, for each key and in all. The total bounds its memory too. */
export class Quota {
  readonly #counts = new Map<string, number>();
  #total = 0;
  #sinceMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly limit: { each: number; all: number },
  ) {}

  isSpent(key: string): boolean {
    if (this.clock.uptimeMs() - this.#sinceMs >= MINUTE_MS) {
      this.#counts.clear();
      this.#total = 0;
    }
    return this.#total >= this.limit.all || (this.#counts.get(key) ?? 0) >= this.limit.each;
  }

  /** Counts one more, if there is room for it. */
  take(key: string): boolean {
    if (this.isSpent(key)) return false;
    if (this.#counts.size === 0) this.#sinceMs = this.clock.uptimeMs();
    this.#total++;
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
    return true;
  }

  giveBack(key: string): void {
    const count = this.#counts.get(key);
    if (!count) return;
    this.#counts.set(key, count - 1);
    this.#total--;
  }
}

/** Who gives way when a list is full: the oldest from the address that has most, so that a flood displaces only itself. */
export function firstToGo<T extends { address: string }>(oldestFirst: Iterable<T>): T | undefined {
  const all = [...oldestFirst];
  const counts = new Map<string, number>();
  for (const { address } of all) counts.set(address, (counts.get(address) ?? 0) + 1);
  const most = Math.max(...counts.values());
  return all.find(({ address }) => counts.get(address) === most);
}
