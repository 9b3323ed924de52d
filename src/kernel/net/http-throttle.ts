import { createHash } from "node:crypto";
import { keepLatest } from "../bounds.js";
import type { Clock } from "../clock.js";

export const MISSES_FREE = 10;
export const WAIT_MAX_S = 30;
export const RECORDS_MAX = 2048;
const FORGET_MS = 600_000;

const keyOf = (address: string, token: string): string =>
  createHash("sha256").update(`${address} ${token}`).digest("base64");

/**
 * Slows the guessing of tokens. While an address waits, no short token of its gets in, or a right guess would still
 * show. Only a new wrong token counts against the address: a script that repeats an old one holds up itself alone.
 */
export class Throttle {
  /** By address, and by address and token. The one that missed last comes last. */
  readonly #records = new Map<string, { misses: number; lastMs: number }>();

  constructor(private readonly clock: Clock) {}

  /** The seconds until this token may be tried from this address. */
  waitS(address: string, token: string): number {
    if (this.#records.size === 0) return 0;
    return Math.max(0, this.#waitS(address), this.#waitS(keyOf(address, token)));
  }

  miss(address: string, token: string): void {
    if (this.#count(keyOf(address, token)) === 1) this.#count(address);
  }

  #waitS(key: string): number {
    const record = this.#records.get(key);
    if (!record || record.misses < MISSES_FREE) return 0;
    const pauseS = Math.min(2 ** (record.misses - MISSES_FREE), WAIT_MAX_S);
    return Math.ceil(pauseS - (this.clock.uptimeMs() - record.lastMs) / 1000);
  }

  #count(key: string): number {
    const records = this.#records;
    const lastMs = this.clock.uptimeMs();
    const before = records.get(key);
    const misses = before && lastMs - before.lastMs < FORGET_MS ? before.misses + 1 : 1;
    keepLatest(records, key, { misses, lastMs }, RECORDS_MAX);
    return misses;
  }
}
