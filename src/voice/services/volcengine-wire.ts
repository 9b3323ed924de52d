/** Volcengine's binary frames: four bytes of header, perhaps a number, a length and the payload. */
import { gunzipSync } from "node:zlib";
import { TEXT_BYTES_MAX } from "./common.js";

/** The high half of the second byte. */
export const KIND = { request: 0x1, audioIn: 0x2, result: 0x9, audioOut: 0xb, error: 0xf };
const VERSION_AND_SIZE = 0x11;
const LAST = 0x2;
const AS_JSON = 0x10;
const GZIP = 0x1;
const CHUNK_BYTES = 3200;

export interface Frame {
  kind: number;
  /** The code of an error, or the place in a sequence, which is negative for the last. */
  number: number;
  payload: Buffer;
}

function frame(kind: number, flags: number, format: number, payload: Buffer): Buffer {
  const head = Buffer.from([VERSION_AND_SIZE, (kind << 4) | flags, format, 0, 0, 0, 0, 0]);
  head.writeUInt32BE(payload.length, 4);
  return Buffer.concat([head, payload]);
}

export function requestFrame(request: object): Buffer {
  return frame(KIND.request, 0, AS_JSON, Buffer.from(JSON.stringify(request)));
}

export function audioFrames(samples: Int16Array): Buffer[] {
  const pcm = Buffer.from(samples.buffer, samples.byteOffset, samples.byteLength);
  const count = Math.max(1, Math.ceil(pcm.length / CHUNK_BYTES));
  return Array.from({ length: count }, (_, at) =>
    frame(KIND.audioIn, at === count - 1 ? LAST : 0, 0, pcm.subarray(at * CHUNK_BYTES, (at + 1) * CHUNK_BYTES)),
  );
}

/** Nothing, if the frame is damaged. */
export function readFrame(bytes: Buffer): Frame | undefined {
  const [first = 0, second = 0, third = 0] = bytes;
  const [kind, flags] = [second >> 4, second & 0xf];
  if (first >> 4 !== 1 || bytes.length < 4) return undefined;
  // A bare acknowledgement.
  if (kind === KIND.audioOut && flags === 0) return { kind, number: 0, payload: Buffer.alloc(0) };
  const hasNumber = kind === KIND.error || kind === KIND.audioOut || (flags & 1) === 1;
  const body = bytes.subarray((first & 0xf) * 4);
  const start = hasNumber ? 8 : 4;
  if (body.length < start || body.readUInt32BE(start - 4) !== body.length - start) return undefined;
  const [number, payload] = [hasNumber ? body.readInt32BE(0) : 0, body.subarray(start)];
  if ((third & 0xf) !== GZIP) return { kind, number, payload };
  try {
    return { kind, number, payload: gunzipSync(payload, { maxOutputLength: TEXT_BYTES_MAX }) };
  } catch {
    return undefined;
  }
}
