import { MoteError } from "../../kernel/errors.js";
import { FRAME_SAMPLES, RATE, type Sound } from "../speech.js";
import { clip, INTEGER_READERS, Mixer } from "./pcm.js";

/** Of the sinc, on each side. */
const ZERO_CROSSINGS = 8;
/** The share of the lower rate's band that is kept. The filter falls off in the rest. */
const PASSBAND = 0.92;
/** An odd pair of rates shares phases, which bounds the table. */
const PHASES_MAX = 512;

function concat(parts: Int16Array[]): Int16Array {
  const whole = new Int16Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** A polyphase windowed sinc. Its output does not depend on how the input is cut. */
class Resampler {
  /** Input samples on each side of an output sample. */
  readonly reach: number;
  readonly #cutoff: number;
  readonly #phases: Float32Array[] = [];
  #held: Int16Array;
  /** Of the next output sample within `#held`, times `to`, so that it is exact. */
  #position = 0;

  constructor(
    readonly from: number,
    readonly to: number,
  ) {
    this.#cutoff = PASSBAND * Math.min(1, to / from);
    this.reach = Math.ceil(ZERO_CROSSINGS / this.#cutoff);
    this.#held = new Int16Array(this.reach - 1);
  }

  push(samples: Int16Array): Int16Array {
    const { from, to } = this;
    if (from === to) return samples;
    const input = concat([this.#held, samples]);
    const width = 2 * this.reach;
    const output = new Int16Array(Math.max(0, Math.ceil(((input.length - width + 1) * to - this.#position) / from)));
    for (let n = 0; n < output.length; n++, this.#position += from) {
      const start = Math.floor(this.#position / to);
      const phase = Math.floor(((this.#position % to) * PHASES_MAX) / to);
      const taps = this.#phases[phase] ?? this.#design(phase);
      let sum = 0;
      for (let tap = 0; tap < width; tap++) sum += (taps[tap] ?? 0) * (input[start + tap] ?? 0);
      output[n] = clip(sum);
    }
    const used = Math.floor(this.#position / to);
    this.#held = input.slice(used);
    this.#position -= used * to;
    return output;
  }

  #design(phase: number): Float32Array {
    const raw = Float32Array.from({ length: 2 * this.reach }, (_, tap) => {
      const x = Math.PI * (tap - this.reach + 1 - phase / PHASES_MAX);
      const blackman = 0.42 + 0.5 * Math.cos(x / this.reach) + 0.08 * Math.cos((2 * x) / this.reach);
      return x === 0 ? 1 : (blackman * Math.sin(x * this.#cutoff)) / (x * this.#cutoff);
    });
    const gain = raw.reduce((sum, tap) => sum + tap);
    const taps = raw.map((tap) => tap / gain);
    this.#phases[phase] = taps;
    return taps;
  }
}

export function resample(sound: Sound, rate: number): Sound {
  if (sound.rate === rate) return sound;
  const resampler = new Resampler(sound.rate, rate);
  return { rate, samples: resampler.push(concat([sound.samples, new Int16Array(resampler.reach)])) };
}

/** One after the other, at the rate of the first. */
export function join(sounds: readonly Sound[]): Sound {
  const rate = sounds[0]?.rate ?? RATE;
  return { rate, samples: concat(sounds.map((sound) => resample(sound, rate).samples)) };
}

/** Turns a stream of integer PCM, cut anywhere, into frames at `RATE`. `width` is in bytes. */
export class Framer {
  readonly #mixer: Mixer;
  readonly #resampler: Resampler;
  readonly #frame = new Int16Array(FRAME_SAMPLES);
  #filled = 0;
  #rest = Buffer.alloc(0);

  constructor({ rate, width, channels }: { rate: number; width: number; channels: number }) {
    const read = INTEGER_READERS[width];
    if (!read || !(rate >= 4000 && rate <= 384_000 && channels >= 1 && channels <= 64)) {
      const format = `${rate} Hz, ${width} bytes wide, in ${channels} channels`;
      throw new MoteError("invalid", `Audio of ${format} cannot be used. Send 16 kHz 16-bit mono.`);
    }
    this.#mixer = new Mixer(read, width, channels);
    this.#resampler = new Resampler(rate, RATE);
  }

  /** Each frame is the caller's to keep. */
  *push(bytes: Buffer): Iterable<Int16Array> {
    const all = this.#rest.length > 0 ? Buffer.concat([this.#rest, bytes]) : bytes;
    const mono = this.#mixer.mix(all);
    this.#rest = Buffer.from(all.subarray(mono.length * this.#mixer.width * this.#mixer.channels));
    const samples = this.#resampler.push(mono);
    for (let at = 0; at < samples.length; ) {
      const part = samples.subarray(at, at + FRAME_SAMPLES - this.#filled);
      this.#frame.set(part, this.#filled);
      at += part.length;
      this.#filled = (this.#filled + part.length) % FRAME_SAMPLES;
      if (this.#filled === 0) yield this.#frame.slice();
    }
  }
}
