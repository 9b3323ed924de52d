/** The tensors of a safetensors file on disk, as floats or as int8. */
import type { FileHandle } from "node:fs/promises";
import { MoteError } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import { decode, SOURCE_BYTES } from "../../llm/store/convert/quantize.js";
import { parseHeader, type StoredTensor } from "../../llm/store/convert/safetensors.js";

const BLOCK_ROWS = 64;
/** Seven bits, because x86 without VNNI adds pairs of products in 16 bits, and with eight they saturate. */
const LEVEL_MAX = 63;

export class Weights {
  private constructor(
    private readonly file: FileHandle,
    private readonly tensors: Map<string, StoredTensor>,
  ) {}

  static async read(file: FileHandle, name: string): Promise<Weights> {
    const { size } = await file.stat();
    const { buffer } = await file.read(Buffer.alloc(MB), 0, MB, 0);
    try {
      const tensors = parseHeader(buffer.subarray(8, 8 + buffer.readUInt32LE()), { name, size });
      return new Weights(file, new Map(tensors.map((tensor) => [tensor.name.replace(/^model\./, ""), tensor])));
    } catch {
      throw new MoteError("invalid", `${name} is damaged, or is not a safetensors file of floats. Get it again`);
    }
  }

  has(name: string): boolean {
    return this.tensors.has(name);
  }

  tensor(name: string): StoredTensor {
    const tensor = this.tensors.get(name);
    if (!tensor) throw new MoteError("invalid", `it is not a Whisper model, for it has no ${name}`);
    return tensor;
  }

  /** At most `count` values, from the one at `first`. */
  async floats(name: string, first = 0, count = Number.POSITIVE_INFINITY): Promise<Float32Array> {
    const { type, start, end } = this.tensor(name);
    const width = SOURCE_BYTES[type];
    const values = new Float32Array(Math.min(count, (end - start) / width - first));
    const bytes = new Uint8Array(values.length * width);
    await this.file.read(bytes, 0, bytes.length, start + first * width);
    decode(type, bytes, values);
    return values;
  }

  /** A matrix, transposed for `MatMulInteger`. The scale of each of its rows is put in `scales`. */
  async int8(name: string, scales: Float32Array): Promise<Int8Array> {
    const [rows = 0, width = 0] = this.tensor(name).shape;
    const result = new Int8Array(rows * width);
    for (let first = 0; first < rows; first += BLOCK_ROWS) {
      const block = await this.floats(name, first * width, BLOCK_ROWS * width);
      for (let row = 0; row * width < block.length; row++) {
        const scale = quantize(block.subarray(row * width, (row + 1) * width), result.subarray(first + row), rows);
        if (!Number.isFinite(scale)) throw new MoteError("invalid", `${name} has weights that are not numbers`);
        scales[first + row] = scale;
      }
    }
    return result;
  }
}

/** Writes to every `stride`th place of `target`, and returns the scale. */
function quantize(values: Float32Array, target: Int8Array, stride: number): number {
  // One native call, for this process runs without the optimiser.
  const largest = Math.max(Reflect.apply(Math.max, null, values), -Reflect.apply(Math.min, null, values));
  const scale = largest === 0 ? 1 : largest / LEVEL_MAX;
  for (let i = 0, at = 0, count = values.length; i < count; i++, at += stride) {
    target[at] = (((values[i] as number) / scale + 128.5) | 0) - 128;
  }
  return scale;
}
