/** SHA-256 (FIPS 180-4). Node's cannot save its state, and a conversion keeps no source to hash again on resuming. */

const PRIMES = Array.from({ length: 310 }, (_, index) => index + 2).filter((number, _, numbers) =>
  numbers.every((divisor) => divisor >= number || number % divisor !== 0),
);
const fractionBits = (root: number): number => ((root % 1) * 2 ** 32) | 0;
const INITIAL = PRIMES.slice(0, 8).map((prime) => fractionBits(Math.sqrt(prime)));
const ROUND_CONSTANTS = Int32Array.from(PRIMES, (prime) => fractionBits(Math.cbrt(prime)));
const BLOCK_BYTES = 64;
const SCHEDULE = new Int32Array(64);

interface Sha256State {
  words: number[];
  /** The bytes after the last whole block. */
  tail: number[];
  length: number;
}

/** Written out, with every sum cut to 32 bits, so that V8 keeps it all in integer registers. */
function compress(words: Int32Array, input: DataView, offset: number): void {
  const schedule = SCHEDULE;
  const constants = ROUND_CONSTANTS;
  for (let i = 0; i < 16; i++) schedule[i] = input.getInt32(offset + 4 * i);
  for (let i = 16; i < 64; i++) {
    const x = schedule[i - 15] as number;
    const y = schedule[i - 2] as number;
    const mixX = ((x >>> 7) | (x << 25)) ^ ((x >>> 18) | (x << 14)) ^ (x >>> 3);
    const mixY = ((y >>> 17) | (y << 15)) ^ ((y >>> 19) | (y << 13)) ^ (y >>> 10);
    schedule[i] = (((mixX + mixY) | 0) + (((schedule[i - 16] as number) + (schedule[i - 7] as number)) | 0)) | 0;
  }
  let a = words[0] as number;
  let b = words[1] as number;
  let c = words[2] as number;
  let d = words[3] as number;
  let e = words[4] as number;
  let f = words[5] as number;
  let g = words[6] as number;
  let h = words[7] as number;
  for (let i = 0; i < 64; i++) {
    const mixE = ((e >>> 6) | (e << 26)) ^ ((e >>> 11) | (e << 21)) ^ ((e >>> 25) | (e << 7));
    const mixA = ((a >>> 2) | (a << 30)) ^ ((a >>> 13) | (a << 19)) ^ ((a >>> 22) | (a << 10));
    const sum = (h + (constants[i] as number) + (schedule[i] as number) + mixE + (g ^ (e & (f ^ g)))) | 0;
    const majority = (a & b) | (c & (a | b));
    h = g;
    g = f;
    f = e;
    e = (d + sum) | 0;
    d = c;
    c = b;
    b = a;
    a = (sum + mixA + majority) | 0;
  }
  const sums = [a, b, c, d, e, f, g, h];
  for (let i = 0; i < 8; i++) words[i] = ((words[i] as number) + (sums[i] as number)) | 0;
}

export class Sha256 {
  readonly #words: Int32Array;
  readonly #tail = new Uint8Array(BLOCK_BYTES);
  #length: number;

  constructor({ words, tail, length }: Sha256State = { words: INITIAL, tail: [], length: 0 }) {
    this.#words = Int32Array.from(words);
    this.#tail.set(tail);
    this.#length = length;
  }

  get state(): Sha256State {
    const tail = this.#tail.subarray(0, this.#length % BLOCK_BYTES);
    return { words: [...this.#words], tail: [...tail], length: this.#length };
  }

  update(bytes: Uint8Array): void {
    const held = this.#length % BLOCK_BYTES;
    this.#length += bytes.length;
    let offset = BLOCK_BYTES - held;
    this.#tail.set(bytes.subarray(0, offset), held);
    if (offset > bytes.length) return;
    compress(this.#words, new DataView(this.#tail.buffer), 0);
    const input = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (; offset + BLOCK_BYTES <= bytes.length; offset += BLOCK_BYTES) compress(this.#words, input, offset);
    this.#tail.set(bytes.subarray(offset));
  }

  /** In hex. It ends the hash. */
  digest(): string {
    const padding = Buffer.alloc(BLOCK_BYTES - ((this.#length + 8) % BLOCK_BYTES) + 8);
    padding[0] = 0x80;
    padding.writeBigUInt64BE(BigInt(this.#length) * 8n, padding.length - 8);
    this.update(padding);
    return [...this.#words].map((word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
  }
}
