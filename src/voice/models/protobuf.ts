/** As much of the wire format as ONNX files need. */
import { closeSync, fstatSync, openSync, readSync } from "node:fs";

const VARINT = 0;
const SIZED = 2;
const FIELDS_MAX = 10_000;

function varint(value: number): Buffer {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

export function intField(id: number, value: number): Buffer {
  return Buffer.concat([varint(id * 8 + VARINT), varint(value)]);
}

/** What precedes the content of a string, bytes or message field. */
export function fieldHead(id: number, bytes: number): Buffer {
  return Buffer.concat([varint(id * 8 + SIZED), varint(bytes)]);
}

export function field(id: number, ...parts: (string | Buffer)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([fieldHead(id, content.length), content]);
}

/** An ONNX model's `metadata_props`, which may be appended to a finished file. */
export function metadata(entries: Record<string, string | number>): Buffer {
  return Buffer.concat(Object.entries(entries).map(([key, value]) => field(14, field(1, key), field(2, `${value}`))));
}

/** Whether a file has a graph and an operator set, and ends where its last field does. It reads only the heads. */
export function isWholeOnnx(path: string): boolean {
  const fd = openSync(path, "r");
  try {
    const { size } = fstatSync(fd);
    const byte = Buffer.alloc(1);
    const ids = new Set<number>();
    let position = 0;
    const next = (): number => {
      let value = 0;
      for (let shift = 0; shift < 70 && readSync(fd, byte, 0, 1, position++) === 1; shift += 7) {
        value += (byte.readUInt8() & 127) * 2 ** shift;
        if (byte.readUInt8() < 128) return value;
      }
      return Number.NaN;
    };
    for (let fields = 0; position < size && fields < FIELDS_MAX; fields++) {
      const [tag, value] = [next(), next()];
      if (Number.isNaN(value) || (tag % 8 !== VARINT && tag % 8 !== SIZED)) return false;
      if (tag % 8 === SIZED) position += value;
      ids.add(tag >> 3);
    }
    return position === size && ids.has(7) && ids.has(8);
  } finally {
    closeSync(fd);
  }
}
