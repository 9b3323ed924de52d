/** The one form in which vectors travel and rest. docs/packets.md has the layout. */
import { crc32 } from "node:zlib";
import { MoteError } from "./errors.js";

/** Vectors of length 1, and the model that made them. Those of two models are never compared. */
export interface Vectors {
  model: string;
  dimensions: number;
  rows: Float32Array[];
}

/** In the order of their codes. */
export const PRECISIONS = ["float32", "float16", "int8"] as const;
export type Precision = (typeof PRECISIONS)[number];

/** "MOTV", read as a little-endian number. */
const MAGIC = 0x56544f4d;
const VERSION = 1;
const AT = { version: 4, precision: 5, dimensions: 6, count: 8, modelBytes: 12, model: 13 };
const CHECKSUM_BYTES = 4;
const MODEL_BYTES_MAX = 255;
const DIMENSIONS_MAX = 8192;
const COUNT_MAX = 2 ** 20;
const HALF_MAX = 65504;

interface Format {
  rowBytes(dimensions: number): number;
  write(view: DataView, at: number, row: Float32Array): void;
  read(view: DataView, at: number, row: Float32Array): void;
}

const FORMATS: Record<Precision, Format> = {
  float32: {
    rowBytes: (dimensions) => 4 * dimensions,
    write(view, at, row) {
      for (let n = 0; n < row.length; n++) view.setFloat32(at + 4 * n, row[n] ?? 0, true);
    },
    read(view, at, row) {
      for (let n = 0; n < row.length; n++) row[n] = view.getFloat32(at + 4 * n, true);
    },
  },
  float16: {
    rowBytes: (dimensions) => 2 * dimensions,
    write(view, at, row) {
      for (let n = 0; n < row.length; n++) view.setUint16(at + 2 * n, toHalf(row[n] ?? 0), true);
    },
    read(view, at, row) {
      for (let n = 0; n < row.length; n++) row[n] = fromHalf(view.getUint16(at + 2 * n, true));
    },
  },
  int8: {
    rowBytes: (dimensions) => 4 + dimensions,
    write(view, at, row) {
      const scale = peakOf(row) / 127;
      view.setFloat32(at, scale, true);
      // `Math.round` is several times slower.
      for (let n = 0; scale > 0 && n < row.length; n++)
        view.setInt8(at + 4 + n, Math.floor((row[n] ?? 0) / scale + 0.5));
    },
    read(view, at, row) {
      const scale = view.getFloat32(at, true);
      for (let n = 0; n < row.length; n++) row[n] = view.getInt8(at + 4 + n) * scale;
    },
  },
};

export function encodePacket({ model, dimensions, rows }: Vectors, precision: Precision): Uint8Array {
  const name = Buffer.from(model);
  checkShape(name.length, dimensions, rows.length);
  const { rowBytes, write } = FORMATS[precision];
  const start = AT.model + name.length;
  const checksumAt = start + rows.length * rowBytes(dimensions);
  const bytes = new Uint8Array(checksumAt + CHECKSUM_BYTES);
  const view = new DataView(bytes.buffer);
  view.setUint32(0, MAGIC, true);
  view.setUint8(AT.version, VERSION);
  view.setUint8(AT.precision, PRECISIONS.indexOf(precision));
  view.setUint16(AT.dimensions, dimensions, true);
  view.setUint32(AT.count, rows.length, true);
  view.setUint8(AT.modelBytes, name.length);
  bytes.set(name, AT.model);
  for (const [n, row] of rows.entries()) {
    if (row.length !== dimensions) throw invalid(`has a row of ${row.length} numbers among rows of ${dimensions}`);
    write(view, start + n * rowBytes(dimensions), checked(row));
  }
  view.setUint32(checksumAt, crc32(bytes.subarray(0, checksumAt)), true);
  return bytes;
}

/** Reads the packet that starts at `offset`. Throws `invalid` if it is cut short or its checksum is wrong. */
export function decodePacket(bytes: Uint8Array, offset = 0): Vectors & { end: number } {
  const packet = bytes.subarray(offset);
  if (packet.length < AT.model) throw invalid("is cut short");
  const view = new DataView(packet.buffer, packet.byteOffset, packet.length);
  const { rowBytes, read } = formatOf(view);
  const [dimensions, count] = [view.getUint16(AT.dimensions, true), view.getUint32(AT.count, true)];
  const start = AT.model + view.getUint8(AT.modelBytes);
  checkShape(start - AT.model, dimensions, count);
  const checksumAt = start + count * rowBytes(dimensions);
  if (packet.length < checksumAt + CHECKSUM_BYTES) throw invalid("is cut short");
  if (view.getUint32(checksumAt, true) !== crc32(packet.subarray(0, checksumAt))) throw invalid("fails its checksum");
  const numbers = new Float32Array(count * dimensions);
  const rows = Array.from({ length: count }, (_, n) => {
    const row = numbers.subarray(n * dimensions, (n + 1) * dimensions);
    read(view, start + n * rowBytes(dimensions), row);
    return checked(row);
  });
  const model = Buffer.from(packet.subarray(AT.model, start)).toString();
  return { model, dimensions, rows, end: offset + checksumAt + CHECKSUM_BYTES };
}

/** Asks for `size` texts at a time, and once even for none. Throws `invalid` unless one model answers each text. */
export async function inBatches(
  texts: readonly string[],
  size: number,
  ask: (batch: string[]) => Promise<Vectors | undefined>,
): Promise<Vectors | undefined> {
  let all: Vectors | undefined;
  for (let at = 0; !all || at < texts.length; at += size) {
    const batch = texts.slice(at, at + size);
    const answer = await ask(batch);
    if (!answer) return undefined;
    const { model, dimensions, rows } = answer;
    all ??= { model, dimensions, rows: [] };
    if (rows.length !== batch.length) throw invalid(`has ${rows.length} rows for ${batch.length} texts`);
    if (model !== all.model || dimensions !== all.dimensions) throw invalid("is by another model than the one before");
    all.rows.push(...rows);
  }
  return all;
}

const invalid = (fault: string): MoteError => new MoteError("invalid", `The packet of vectors ${fault}.`);

function formatOf(view: DataView): Format {
  if (view.getUint32(0, true) !== MAGIC) throw invalid("does not start as one");
  const version = view.getUint8(AT.version);
  if (version !== VERSION) throw invalid(`is of version ${version}, and this Mote reads version ${VERSION}`);
  const precision = PRECISIONS[view.getUint8(AT.precision)];
  if (!precision) throw invalid("has an unknown precision");
  return FORMATS[precision];
}

function checkShape(modelBytes: number, dimensions: number, count: number): void {
  if (modelBytes < 1 || modelBytes > MODEL_BYTES_MAX)
    throw invalid(`needs a model id of 1 to ${MODEL_BYTES_MAX} bytes`);
  const fits = Number.isInteger(dimensions) && dimensions >= 1 && dimensions <= DIMENSIONS_MAX;
  if (!fits) throw invalid(`needs 1 to ${DIMENSIONS_MAX} dimensions`);
  if (count > COUNT_MAX) throw invalid(`has over ${COUNT_MAX} rows`);
}

/** One NaN would spoil every ranking that it took part in. */
function checked(row: Float32Array): Float32Array {
  if (peakOf(row) <= HALF_MAX) return row;
  throw invalid(`holds something that is not a number within ±${HALF_MAX}`);
}

/** NaN if any value is. */
function peakOf(row: Float32Array): number {
  let peak = 0;
  for (let n = 0; n < row.length; n++) {
    const size = Math.abs(row[n] ?? 0);
    if (size > peak) peak = size;
    else if (Number.isNaN(size)) return size;
  }
  return peak;
}

// Node 20 has no Float16Array, so halves are made from the bits of a float32.
const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);
/** The difference between the two exponents' biases, in its place in a float32. */
const REBIAS = (127 - 15) << 23;
const HALF_STEP = 2 ** -24;
const HALF_NORMAL_MIN = 2 ** -14;

/** Rounds to the nearest, and a tie to the even one. */
function toHalf(value: number): number {
  single[0] = value;
  const bits = singleBits[0] ?? 0;
  const sign = (bits >>> 16) & 0x8000;
  const size = Math.abs(value);
  // A float32 near 2^23 has no fraction, so the sum does the rounding.
  if (size < HALF_NORMAL_MIN) return sign | (Math.fround(size / HALF_STEP + 2 ** 23) - 2 ** 23);
  return sign | (((bits & 0x7fffffff) - REBIAS + 0xfff + ((bits >>> 13) & 1)) >>> 13);
}

/** Infinity and NaN come out beyond HALF_MAX, and are refused for that. */
function fromHalf(half: number): number {
  const size = half & 0x7fff;
  if (size < 0x400) return (half & 0x8000 ? -size : size) * HALF_STEP;
  singleBits[0] = ((half & 0x8000) << 16) | ((size << 13) + REBIAS);
  return single[0] ?? 0;
}
