/** Reads one sample, on the scale of 16 bits. */
export type SampleReader = (bytes: Buffer, at: number) => number;

/** By width in bytes. Of a wide sample, the top two bytes are enough. */
export const INTEGER_READERS: Record<number, SampleReader | undefined> = {
  1: (bytes, at) => ((bytes[at] ?? 128) - 128) << 8,
  2: topBytes(0),
  3: topBytes(1),
  4: topBytes(2),
};

function topBytes(skipped: number): SampleReader {
  return (bytes, at) => (((bytes[at + skipped + 1] ?? 0) << 24) >> 16) | (bytes[at + skipped] ?? 0);
}

export function clip(value: number): number {
  return value > 32_767 ? 32_767 : value < -32_768 ? -32_768 : Math.round(value);
}

/** The same memory, as the little-endian bytes that it is on every board. */
export function bytesOf(samples: Int16Array): Buffer {
  return Buffer.from(samples.buffer, samples.byteOffset, samples.byteLength);
}

const GLANCES_MAX = 8000;

/**
 * Mixes channels, each weighted by how far it moves with the liveliest. A plain mean would cancel a pair in opposite
 * phase, and bury one live channel among dead ones.
 */
export class Mixer {
  /** The covariance of each channel with the lead. It fades from chunk to chunk, so that the mix does not jump. */
  readonly #shared: number[];
  readonly #power: number[];

  constructor(
    readonly read: SampleReader,
    readonly width: number,
    readonly channels: number,
  ) {
    this.#shared = Array(channels).fill(0);
    this.#power = Array(channels).fill(0);
  }

  mix(bytes: Buffer): Int16Array {
    const { read, width, channels } = this;
    const mono = new Int16Array(Math.floor(bytes.length / width / channels));
    if (mono.length === 0) return mono;
    if (channels === 1 && read === INTEGER_READERS[2]) {
      bytes.copy(bytesOf(mono));
      return mono;
    }
    const weights = channels === 1 ? [1] : this.#weigh(bytes, mono.length);
    for (let n = 0, at = 0; n < mono.length; n++) {
      let sum = 0;
      for (let channel = 0; channel < channels; channel++, at += width)
        sum += read(bytes, at) * (weights[channel] ?? 0);
      mono[n] = clip(sum);
    }
    return mono;
  }

  #weigh(bytes: Buffer, length: number): number[] {
    const { read, width, channels } = this;
    const step = Math.ceil(length / GLANCES_MAX);
    const covariance = (a: number, b: number): number => {
      let [count, sumA, sumB, product] = [0, 0, 0, 0];
      for (let n = 0; n < length; n += step, count++) {
        const x = read(bytes, (n * channels + a) * width);
        const y = read(bytes, (n * channels + b) * width);
        sumA += x;
        sumB += y;
        product += x * y;
      }
      return product - (sumA * sumB) / count;
    };
    const update = (sums: number[], add: (channel: number) => number): void => {
      for (const [channel, sum] of sums.entries()) sums[channel] = 0.8 * sum + add(channel);
    };
    update(this.#power, (channel) => covariance(channel, channel));
    const most = Math.max(...this.#power);
    // The first of near equals, or the lead and with it the sign would change by chance.
    const lead = this.#power.findIndex((power) => power >= most / 2);
    update(this.#shared, (channel) => covariance(channel, Math.max(lead, 0)));
    const total = this.#shared.reduce((sum, shared) => sum + Math.abs(shared), 0);
    return this.#shared.map((shared) => (total > 0 ? shared / total : 1 / channels));
  }
}
