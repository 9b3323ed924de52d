import { MoteError } from "./errors.js";
import { utf8Head } from "./text.js";

/** One block of the pool, which a tool fills with its output. */
export interface Output {
  /** Copies what fits. Returns false once the block is full, so the writer can stop. */
  write(chunk: Buffer | string): boolean;
  /** What was kept, cut on a character boundary. */
  text(): string;
  /** How many of the written bytes `text` holds. */
  readonly bytes: number;
  readonly overflowed: boolean;
}

export interface Lease extends Output {
  release(): void;
}

/** Fixed blocks cut from one allocation. It reports exhaustion and never grows. */
export class Pool {
  readonly #free: Buffer[];
  #peak = 0;

  constructor(
    readonly blocks: number,
    readonly blockBytes: number,
  ) {
    const slab = Buffer.allocUnsafeSlow(blocks * blockBytes);
    this.#free = Array.from({ length: blocks }, (_, n) => slab.subarray(n * blockBytes, (n + 1) * blockBytes));
  }

  get usage(): { blocks: number; used: number; peak: number } {
    return { blocks: this.blocks, used: this.blocks - this.#free.length, peak: this.#peak };
  }

  lease(): Lease {
    let block = this.#free.pop();
    if (!block) throw new MoteError("busy", "Too many tools are running at once. Try again, or raise POOL_BLOCKS.");
    this.#peak = Math.max(this.#peak, this.usage.used);
    let length = 0;
    let overflowed = false;
    return {
      write(chunk) {
        // A tool that outlives its deadline must not write into a block that now serves another call.
        if (!block) return false;
        const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
        const copied = bytes.copy(block, length);
        length += copied;
        overflowed ||= copied < bytes.length;
        return !overflowed;
      },
      text: () => (block ? utf8Head(block, length).toString() : ""),
      get bytes() {
        return block ? utf8Head(block, length).length : 0;
      },
      get overflowed() {
        return overflowed;
      },
      release: () => {
        if (block) this.#free.push(block);
        block = undefined;
      },
    };
  }
}
