/**
 * The number formats. Each step rounds to float32 where ggml's does, so the bytes equal those of `llama-quantize`.
 * The inner loops spell out their constants, because the bundler turns those of a module into variables.
 */
import { MoteError } from "../../../kernel/errors.js";

export const BLOCK_VALUES = 32;

export const SOURCE_BYTES = { BF16: 2, F16: 2, F32: 4 } as const;
export type SourceType = keyof typeof SOURCE_BYTES;

/** `id` is ggml's number for the type. */
export const TARGETS = {
  F32: { id: 0, bytesPerValue: 4, encode: copyFloats },
  Q4_0: { id: 2, bytesPerValue: 18 / BLOCK_VALUES, encode: quantizeQ4 },
  Q8_0: { id: 8, bytesPerValue: 34 / BLOCK_VALUES, encode: quantizeQ8 },
} as const;
export type TargetType = keyof typeof TARGETS;

const HALF_MAX = 65504;
const scratch = new Float32Array(1);
const scratchBits = new Int32Array(scratch.buffer);
let halves: Float32Array | undefined;

function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const finite = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
  return (bits & 0x8000 ? -1 : 1) * (exponent === 31 ? Number.NaN : finite);
}

/** The nearest float16, ties to even. */
function toHalf(value: number): number {
  if (!(Math.abs(value) <= HALF_MAX)) throw damagedWeights();
  scratch[0] = value;
  const bits = scratchBits[0] as number;
  const sign = (bits >>> 16) & 0x8000;
  const size = bits & 0x7fffffff;
  // Below 2^-14 a half counts steps of 2^-24. Adding 2^23 in float32 rounds to a whole number of them.
  if (size < 0x38800000) return sign | (Math.fround(Math.abs(value) * 2 ** 24 + 2 ** 23) - 2 ** 23);
  return sign | ((size - 0x38000000 + 0xfff + ((size >> 13) & 1)) >> 13);
}

function damagedWeights(): MoteError {
  return new MoteError("invalid", "some of its weights are infinite, out of range or not a number");
}

/** Fills `values` from little-endian `bytes`, which must start on a multiple of their width. */
export function decode(type: SourceType, bytes: Uint8Array, values: Float32Array): void {
  const count = values.length;
  if (type === "F32") {
    values.set(new Float32Array(bytes.buffer, bytes.byteOffset, count));
    return;
  }
  const input = new Uint16Array(bytes.buffer, bytes.byteOffset, count);
  if (type === "BF16") {
    const bits = bitsOf(values);
    for (let i = 0; i < count; i++) bits[i] = (input[i] as number) << 16;
    return;
  }
  halves ??= Float32Array.from({ length: 65536 }, (_, bits) => fromHalf(bits));
  const table = halves;
  for (let i = 0; i < count; i++) values[i] = table[input[i] as number] as number;
}

function bitsOf(values: Float32Array): Int32Array {
  return new Int32Array(values.buffer, values.byteOffset, values.length);
}

/** Where the first value of greatest magnitude in a block is. As integers, floats keep their order and NaN is last. */
function peakOf(bits: Int32Array, start: number): number {
  let peak = start;
  let peakSize = 0;
  for (let i = start; i < start + 32; i++) {
    const size = (bits[i] as number) & 0x7fffffff;
    // All ones when this one is greater. A branch here would be mispredicted several times in every block.
    const greater = (peakSize - size) >> 31;
    peak ^= (peak ^ i) & greater;
    peakSize ^= (peakSize ^ size) & greater;
  }
  return peak;
}

function putScale(output: Uint8Array, at: number, scale: number): void {
  const half = toHalf(scale);
  output[at] = half;
  output[at + 1] = half >> 8;
}

function copyFloats(values: Float32Array, output: Uint8Array): void {
  if (!values.every(Number.isFinite)) throw damagedWeights();
  output.set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength));
}

/** Each block is a float16 scale and 32 signed bytes. */
function quantizeQ8(values: Float32Array, output: Uint8Array): void {
  const bits = bitsOf(values);
  // Too small to move any other float32 past a half, so it rounds ties away from zero without a branch.
  const nudge = 1 + 2 ** -30;
  for (let start = 0, at = 0; start < values.length; start += BLOCK_VALUES, at += 34) {
    const scale = Math.fround(Math.abs(values[peakOf(bits, start)] as number) / 127);
    const inverse = scale === 0 ? 0 : Math.fround(1 / scale);
    putScale(output, at, scale);
    for (let i = 0; i < 32; i++) {
      // The 256 makes the sum positive, so that truncating it floors it, and falls off the top of the byte.
      output[at + 2 + i] = (Math.fround((values[start + i] as number) * inverse) * nudge + 256.5) | 0;
    }
  }
}

/** Each block is a float16 scale and 16 bytes, with the first half of the values in the low nibbles. */
function quantizeQ4(values: Float32Array, output: Uint8Array): void {
  const bits = bitsOf(values);
  for (let start = 0, at = 0; start < values.length; start += BLOCK_VALUES, at += 18) {
    const scale = Math.fround((values[peakOf(bits, start)] as number) / -8);
    const inverse = scale === 0 ? 0 : Math.fround(1 / scale);
    putScale(output, at, scale);
    for (let i = 0; i < 16; i++) {
      const low = Math.fround(Math.fround((values[start + i] as number) * inverse) + 8.5) | 0;
      const high = Math.fround(Math.fround((values[start + 16 + i] as number) * inverse) + 8.5) | 0;
      // Both lie in 0 to 16, and the shift turns 16 into 15.
      output[at + 2 + i] = (low - (low >> 4)) | ((high - (high >> 4)) << 4);
    }
  }
}
