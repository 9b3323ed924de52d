/** Builds an ONNX model whose weights are read only as they are written out. */
import { field, fieldHead, intField, metadata } from "./protobuf.js";

/** ONNX's numbers for them. */
export const TYPES = { float: 1, int8: 3, int64: 7 } as const;
const WIDTHS: Record<Type, number> = { float: 4, int8: 1, int64: 8 };
type Type = keyof typeof TYPES;
type Load = () => Promise<ArrayBufferView> | ArrayBufferView;

const IR_VERSION = 8;
const OPSET = 17;

function attribute(name: string, value: number | number[]): Buffer {
  const content = Array.isArray(value)
    ? [...value.map((each) => intField(8, each)), intField(20, 7)]
    : [intField(3, value), intField(20, 2)];
  return field(5, field(1, name), ...content);
}

/** A dimension with a name may have any size. */
function valueInfo(name: string, type: Type, shape: (number | string)[]): Buffer[] {
  const dimensions = shape.map((size) => field(1, typeof size === "number" ? intField(1, size) : field(2, size)));
  return [field(1, name), field(2, field(1, intField(1, TYPES[type]), field(2, ...dimensions)))];
}

/** Values are known by name. Asking twice for the same constant or operation gives the same value. */
export class Graph {
  readonly #fields: Buffer[] = [field(2, "main")];
  readonly #constants = new Map<string, { head: Buffer; bytes: number; load: Load }>();
  readonly #results = new Map<string, string>();

  get weightBytes(): number {
    return [...this.#constants.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  input(name: string, type: Type, shape: (number | string)[]): string {
    this.#fields.push(field(11, ...valueInfo(name, type, shape)));
    return name;
  }

  output(name: string, value: string, shape: (number | string)[]): void {
    this.#fields.push(field(1, field(1, value), field(2, name), field(4, "Identity")));
    this.#fields.push(field(12, ...valueInfo(name, "float", shape)));
  }

  constant(name: string, type: Type, shape: number[], load: Load): string {
    const head = Buffer.concat([...shape.map((size) => intField(1, size)), intField(2, TYPES[type]), field(8, name)]);
    this.#constants.set(name, { head, bytes: shape.reduce((a, b) => a * b, WIDTHS[type]), load });
    return name;
  }

  float(value: number): string {
    return this.constant(`float ${value}`, "float", [], () => Float32Array.of(value));
  }

  /** A scalar, or a list. */
  int(value: number | number[]): string {
    const shape = Array.isArray(value) ? [value.length] : [];
    return this.constant(JSON.stringify(value), "int64", shape, () => BigInt64Array.from([value].flat(), BigInt));
  }

  /** Returns the first output. Any others have its name with `.1`, `.2` added. */
  op(type: string, inputs: string[], attributes: Record<string, number | number[]> = {}, outputs = 1): string {
    const key = JSON.stringify([type, inputs, attributes]);
    const known = this.#results.get(key);
    if (known) return known;
    const name = `${type}${this.#results.size}`;
    this.#results.set(key, name);
    const parts = [
      ...inputs.map((input) => field(1, input)),
      ...Array.from({ length: outputs }, (_, i) => field(2, i === 0 ? name : `${name}.${i}`)),
      ...Object.entries(attributes).map(([label, value]) => attribute(label, value)),
    ];
    this.#fields.push(field(1, ...parts, field(3, name), field(4, type)));
    return name;
  }

  /** Protobuf merges the repeats of a message, so each constant goes in a `graph` field of its own, one at a time. */
  async *bytes(properties: Record<string, string | number>): AsyncGenerator<Uint8Array> {
    yield Buffer.concat([intField(1, IR_VERSION), field(2, "mote"), field(7, Buffer.concat(this.#fields))]);
    for (const { head, load } of this.#constants.values()) {
      const { buffer, byteOffset, byteLength } = await load();
      const tensor = Buffer.concat([head, fieldHead(9, byteLength)]);
      const initializer = Buffer.concat([fieldHead(5, tensor.length + byteLength), tensor]);
      yield Buffer.concat([fieldHead(7, initializer.length + byteLength), initializer]);
      yield new Uint8Array(buffer, byteOffset, byteLength);
    }
    // Last, so that a file which is cut short at any point lacks its operator set.
    yield Buffer.concat([metadata(properties), field(8, intField(2, OPSET))]);
  }
}
