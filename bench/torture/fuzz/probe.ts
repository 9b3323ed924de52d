/** Feeds one parser, and judges what it does. */
import { inspect } from "node:util";
import { MoteError } from "../../../src/kernel/errors.js";
import type { Pump } from "./inputs.js";
import type { Target } from "./target.js";

/** What a crash that was caught, or a property that was inherited, leaves in a text. */
const WRECKAGE = /Cannot (read prop|convert)|is not (a function|iterable)|call stack size|\[native code\]|\[Function/;
/** Eight times the input takes 8 times as long in linear time, and 64 times in quadratic. */
export const RATIO_MAX = 28;
/** Less than this is noise, and harms nobody. */
const FELT_MS = 30;
/** A parser that is linear up to here is only sometimes taken further, since that is where the time goes. */
const SCREENED_CHARS = 40_000;

export const shown = (input: string): string =>
  `${JSON.stringify(input.replace(/(.{1,200}?)\1{8,}/gs, "«$1»…").slice(0, 700))} (${input.length} characters)`;

export class Probe {
  inputs = 0;
  refused = 0;
  /** By cause, with the first input that showed it. */
  readonly faults = new Map<string, string>();

  /** `announce` is told each input before the parser is, in case that never returns. */
  constructor(
    private readonly target: Target,
    private readonly announce: (input: string) => void,
    private readonly ratioMax = RATIO_MAX,
  ) {}

  /** The milliseconds of CPU time that it took, which other load on the machine does not add to. */
  async feed(input: string): Promise<number> {
    this.announce(input);
    this.inputs++;
    const before = process.cpuUsage();
    let result: unknown;
    try {
      result = await this.target.read(input);
    } catch (error) {
      const isRefusal = [MoteError, ...(this.target.refusals ?? [])].some((kind) => error instanceof kind);
      if (isRefusal) this.refused++;
      else this.fault(`throws ${inspect(error).split("\n", 2).join("").slice(0, 250)}`, input);
      result = isRefusal && String(error);
    }
    const { user, system } = process.cpuUsage(before);
    const [wreckage] = WRECKAGE.exec(inspect(result, { depth: 5, maxArrayLength: 8, maxStringLength: 500 })) ?? [];
    if (wreckage && !input.includes(wreckage)) this.fault(`answers with "${wreckage}"`, input);
    for (const key of Object.keys(Object.prototype)) {
      this.fault(`adds ${key} to every object`, input);
      Reflect.deleteProperty(Object.prototype, key);
    }
    return (user + system) / 1000;
  }

  /** Climbs in steps of eight, so that a slow parser is caught before it hangs. */
  async grow(pump: Pump, toTheTop: boolean): Promise<void> {
    const sizes = [this.target.sizeMax * 0.9];
    // Below this, a search that is bounded has yet to reach its bound.
    while ((sizes[0] ?? 0) > 400) sizes.unshift((sizes[0] ?? 0) / 8);
    let [small, smallMs] = ["", Number.POSITIVE_INFINITY];
    let isSuspect = false;
    for (const size of sizes) {
      if (size > SCREENED_CHARS && !toTheTop && !isSuspect) return;
      const large = pump(size);
      // Cold code would make the first step look flat.
      if (size === sizes[0]) await this.feed(large);
      const largeMs = await this.feed(large);
      if (this.#isSteep(smallMs, largeMs) && (await this.#confirm(small, large))) return;
      isSuspect = largeMs > 2 && largeMs > 14 * smallMs;
      [small, smallMs] = [large, largeMs];
    }
  }

  fault(cause: string, input: string): void {
    if (!this.faults.has(cause)) this.faults.set(cause, shown(input.slice(0, 2 ** 20)));
  }

  #isSteep(smallMs: number, largeMs: number): boolean {
    return largeMs > FELT_MS && largeMs > this.ratioMax * smallMs;
  }

  /** Eight small inputs in a row pay for collecting garbage as one large one does. Compiling and loading pass. */
  async #confirm(small: string, large: string): Promise<boolean> {
    let [smallMs, largeMs] = [0, Number.POSITIVE_INFINITY];
    for (let round = 0; round < 2; round++) {
      largeMs = Math.min(largeMs, await this.feed(large));
      if (largeMs <= FELT_MS) return false;
    }
    for (let round = 0; round < 8; round++) smallMs += (await this.feed(small)) / 8;
    if (!this.#isSteep(smallMs, largeMs)) return false;
    this.fault(
      `takes ${Math.round(largeMs)} ms, ${Math.round(largeMs / smallMs)} times as long as for an eighth`,
      large,
    );
    return true;
  }
}
