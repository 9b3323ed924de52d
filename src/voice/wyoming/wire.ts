/** Wyoming's framing: a line of JSON, then as many bytes of JSON data and of payload as that line announces. */
import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { isRecord, parseJson } from "../../kernel/json.js";

/** Room for a server's whole list of voices, or half a minute of speech in one chunk. */
export const PART_BYTES_MAX = 1024 * 1024;
const NEWLINE = 0x0a;
const OPENING_BRACE = 0x7b;

export type Data = Record<string, unknown>;

export interface WyomingEvent {
  type: string;
  data: Data;
  payload: Buffer;
}

const size = z.nullish(z.int().check(z.gte(0)));
const headerSchema = z.object({
  type: z.string(),
  data: z.nullish(z.custom<Data>(isRecord)),
  data_length: size,
  payload_length: size,
});

export function encodeEvent(type: string, data: Data = {}, payload: Uint8Array = Buffer.alloc(0)): Buffer {
  const json = JSON.stringify(data);
  const header = { type, data_length: Buffer.byteLength(json), payload_length: payload.length || undefined };
  return Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n${json}`), payload]);
}

/** Takes from `source` only as it is asked for events. No header, data or payload may be larger than `bytesMax`. */
export async function* readEvents(source: AsyncIterable<Buffer>, bytesMax: number): AsyncGenerator<WyomingEvent> {
  const parser = parse(bytesMax);
  parser.next();
  for await (const chunk of source) {
    for (let step = parser.next(chunk); step.value; step = parser.next()) yield step.value;
  }
}

/** Yields each event, or nothing to be given the next chunk. */
function* parse(bytesMax: number): Generator<WyomingEvent | undefined, never, Buffer | undefined> {
  let rest: Buffer = Buffer.alloc(0);

  /** Takes `bytes` bytes, or else a line. */
  function* take(bytes?: number): Generator<undefined, Buffer, Buffer | undefined> {
    if (bytes !== undefined && bytes > bytesMax) throw tooLarge(bytesMax);
    let part = Buffer.alloc(0);
    for (let length = 0; ; rest = (yield) ?? rest) {
      // Another protocol, such as TLS, may never send a line's end.
      if (bytes === undefined && length === 0 && (rest[0] ?? OPENING_BRACE) !== OPENING_BRACE) throw notWyoming();
      const missing = bytes === undefined ? rest.indexOf(NEWLINE) + 1 || Infinity : bytes - length;
      const piece = rest.subarray(0, missing);
      rest = rest.subarray(piece.length);
      if (length + piece.length > bytesMax) throw tooLarge(bytesMax);
      if (length === 0 && piece.length === missing) return piece;
      // Doubling keeps a part that arrives byte by byte cheap.
      if (length + piece.length > part.length) part = Buffer.concat([part], 2 * (length + piece.length));
      length += piece.copy(part, length);
      if (piece.length === missing) return part.subarray(0, length);
    }
  }

  for (;;) {
    const header = headerSchema.safeParse(parseJson((yield* take()).toString())).data;
    if (!header) throw notWyoming();
    const data = header.data_length ? parseJson((yield* take(header.data_length)).toString()) : null;
    if (data !== null && !isRecord(data)) throw notWyoming();
    yield { type: header.type, data: { ...header.data, ...data }, payload: yield* take(header.payload_length ?? 0) };
  }
}

function notWyoming(): MoteError {
  return new MoteError("bad_frame", "what it sent is not the Wyoming protocol");
}

function tooLarge(bytesMax: number): MoteError {
  return new MoteError("too_large", `it sent an event larger than ${bytesMax / 1024} KB`);
}
