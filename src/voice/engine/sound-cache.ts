import { MB } from "../../kernel/memory-guard.js";
import type { Sound } from "../speech.js";

/** About a minute and a half of speech. */
const BYTES_MAX = 4 * MB;

/** What was said most recently, since replies repeat. */
export class SoundCache {
  readonly #sounds = new Map<string, Sound>();
  #bytes = 0;

  get(key: string): Sound | undefined {
    const sound = this.#sounds.get(key);
    if (sound) this.set(key, sound);
    return sound;
  }

  set(key: string, { rate, samples }: Sound): void {
    this.#delete(key);
    // A copy, because the samples may be a view of a larger message.
    this.#sounds.set(key, { rate, samples: samples.slice() });
    this.#bytes += samples.byteLength;
    for (const oldest of this.#sounds.keys()) {
      if (this.#bytes <= BYTES_MAX) break;
      this.#delete(oldest);
    }
  }

  clear(): void {
    this.#sounds.clear();
    this.#bytes = 0;
  }

  #delete(key: string): void {
    this.#bytes -= this.#sounds.get(key)?.samples.byteLength ?? 0;
    this.#sounds.delete(key);
  }
}
