/** The protobuf frames of Feishu's long connection. */

import { keepLatest } from "../../src/api/index.js";

const [SEQ_ID, LOG_ID, SERVICE, METHOD, HEADER, PAYLOAD] = [1, 2, 3, 4, 5, 8] as const;
const PARTS_MAX = 64;
const SPLIT_EVENTS_MAX = 4;
export const EVENT_BYTES_MAX = 1024 * 1024;

type Field = [id: number, value: bigint | Buffer];

interface Frame {
  fields: Field[];
  headers: Map<string, string>;
  payload: Buffer;
}

function varint(value: bigint | number): Buffer {
  const bytes: number[] = [];
  let rest = BigInt(value);
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

function encode(fields: Field[]): Buffer {
  const bytesOf = ([id, value]: Field): Buffer[] =>
    typeof value === "bigint" ? [varint(id * 8), varint(value)] : [varint(id * 8 + 2), varint(value.length), value];
  return Buffer.concat(fields.flatMap(bytesOf));
}

function decode(bytes: Buffer): Field[] {
  const fields: Field[] = [];
  let at = 0;
  const next = (): bigint => {
    for (let value = 0n, shift = 0n; shift < 70n; shift += 7n) {
      const byte = bytes.readUInt8(at++);
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw new RangeError("a number has no end");
  };
  while (at < bytes.length) {
    const [tag, value] = [Number(next()), next()];
    const end = tag % 8 === 2 ? at + Number(value) : at;
    if ((tag % 8 !== 0 && tag % 8 !== 2) || end > bytes.length || fields.length > 256)
      throw new RangeError("bad field");
    fields.push([tag >>> 3, tag % 8 === 2 ? bytes.subarray(at, end) : value]);
    at = end;
  }
  return fields;
}

const bytesIn = (fields: Field[], wanted: number): Buffer[] =>
  fields.flatMap(([id, value]) => (id === wanted && typeof value !== "bigint" ? [value] : []));

const header = (...pair: [key: string, value: string]): Field => [
  HEADER,
  encode(pair.map((text, n) => [n + 1, Buffer.from(text)])),
];

/** Undefined if it is no frame. */
export function readFrame(bytes: Buffer): Frame | undefined {
  try {
    const fields = decode(bytes);
    const pairs = bytesIn(fields, HEADER).map(decode);
    const headers = new Map(pairs.map((pair) => [bytesIn(pair, 1).join(""), bytesIn(pair, 2).join("")]));
    return { fields, headers, payload: Buffer.concat(bytesIn(fields, PAYLOAD)) };
  } catch {
    return undefined;
  }
}

export function ping(service: number): Buffer {
  return encode([[SEQ_ID, 0n], [LOG_ID, 0n], [SERVICE, BigInt(service >>> 0)], [METHOD, 0n], header("type", "ping")]);
}

export function acknowledgement({ fields }: Frame): Buffer {
  const rest = fields.filter(([id]) => id !== PAYLOAD);
  return encode([...rest, header("biz_rt", "0"), [PAYLOAD, Buffer.from('{"code":200}')]]);
}

/** Joins events that come in parts, in any order. */
export class Joiner {
  readonly #events = new Map<string, Map<number, Buffer>>();

  /** The whole event, once this frame has completed it. */
  add({ headers, payload }: Frame): Buffer | undefined {
    const [sum, seq] = [Number(headers.get("sum") ?? 1), Number(headers.get("seq") ?? 0)];
    if (sum === 1) return payload;
    if (!(Number.isInteger(seq) && seq >= 0 && seq < sum && sum <= PARTS_MAX)) return undefined;
    const id = `${sum}:${headers.get("message_id")}`;
    const parts = (this.#events.get(id) ?? new Map<number, Buffer>()).set(seq, payload);
    keepLatest(this.#events, id, parts, SPLIT_EVENTS_MAX);
    const isTooLarge = [...parts.values()].reduce((bytes, { length }) => bytes + length, 0) > EVENT_BYTES_MAX;
    if (parts.size < sum && !isTooLarge) return undefined;
    this.#events.delete(id);
    return isTooLarge ? undefined : Buffer.concat([...parts].sort(([a], [b]) => a - b).map(([, part]) => part));
  }
}
