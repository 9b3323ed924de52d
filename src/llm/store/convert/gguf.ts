/** The head of a GGUF file, version 3. The tensors follow it in order, each padded to the alignment. */
import { TARGETS, type TargetType } from "./quantize.js";

const ALIGNMENT = 32;
const TYPE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 } as const;

/** A bare number is a uint32. */
type Value = number | boolean | string | { float: number } | { ints: number[] } | { strings: string[] };
export type Metadata = Record<string, Value | undefined>;

export interface GgufTensor {
  name: string;
  /** Outermost first, as in PyTorch. */
  shape: number[];
  type: TargetType;
}

export function valuesIn(shape: number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

export function paddingAfter(bytes: number): number {
  return (ALIGNMENT - (bytes % ALIGNMENT)) % ALIGNMENT;
}

/** With its padding. */
export function bytesOfTensor({ shape, type }: GgufTensor): number {
  const bytes = valuesIn(shape) * TARGETS[type].bytesPerValue;
  return bytes + paddingAfter(bytes);
}

export function encodeHead(metadata: Metadata, tensors: GgufTensor[]): Buffer {
  const entries = Object.entries(metadata).filter((entry): entry is [string, Value] => entry[1] !== undefined);
  const head = new Writer();
  head.take(4).write("GGUF");
  head.u32(3).u64(tensors.length).u64(entries.length);
  for (const [key, value] of entries) head.string(key).value(value);
  let offset = 0;
  for (const tensor of tensors) {
    head.string(tensor.name).u32(tensor.shape.length);
    for (const size of tensor.shape.toReversed()) head.u64(size);
    head.u32(TARGETS[tensor.type].id).u64(offset);
    offset += bytesOfTensor(tensor);
  }
  head.take(paddingAfter(head.bytes.length));
  return head.bytes;
}

class Writer {
  #buffer = Buffer.alloc(4096);
  #length = 0;

  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.#length);
  }

  /** The next `count` bytes, zeroed. */
  take(count: number): Buffer {
    this.#length += count;
    if (this.#length > this.#buffer.length) this.#buffer = Buffer.concat([this.#buffer], 2 * this.#length);
    return this.#buffer.subarray(this.#length - count, this.#length);
  }

  u32(value: number): this {
    this.take(4).writeUInt32LE(value);
    return this;
  }

  u64(value: number): this {
    this.take(8).writeBigUInt64LE(BigInt(value));
    return this;
  }

  string(text: string): this {
    const length = Buffer.byteLength(text);
    this.u64(length).take(length).write(text);
    return this;
  }

  value(value: Value): void {
    if (typeof value === "number") this.u32(TYPE.uint32).u32(value);
    else if (typeof value === "boolean") this.u32(TYPE.bool).take(1).writeUInt8(Number(value));
    else if (typeof value === "string") this.u32(TYPE.string).string(value);
    else if ("float" in value) this.u32(TYPE.float32).take(4).writeFloatLE(value.float);
    else if ("ints" in value) {
      this.u32(TYPE.array).u32(TYPE.int32).u64(value.ints.length);
      for (const int of value.ints) this.take(4).writeInt32LE(int);
    } else {
      this.u32(TYPE.array).u32(TYPE.string).u64(value.strings.length);
      for (const text of value.strings) this.string(text);
    }
  }
}
