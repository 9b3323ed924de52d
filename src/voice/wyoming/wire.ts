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

/** Takes from its source only as it is asked for events, one at a time, which holds back a peer that sends faster. */
export class EventReader {
  #rest: Buffer = Buffer.alloc(0);

  /** No header, data or payload may be larger than `bytesMax`. */
  constructor(
    private readonly source: AsyncIterator<Buffer>,
    private readonly bytesMax: number,
  ) {}

  async read(): Promise<WyomingEvent> {
    await this.#fill();
    // Another protocol, such as TLS, may never send a line's end.
    if (this.#rest[0] !== OPENING_BRACE) throw notWyoming();
    const line = await this.#take(() => this.#rest.indexOf(NEWLINE) + 1 || Infinity);
    const header = headerSchema.safeParse(parseJson(line.toString())).data;
    if (!header) throw notWyoming();
    const data = header.data_length ? parseJson((await this.#bytes(header.data_length)).toString()) : null;
    if (data !== null && !isRecord(data)) throw notWyoming();
    const payload = header.payload_length ? await this.#bytes(header.payload_length) : Buffer.alloc(0);
    return { type: header.type, data: { ...header.data, ...data }, payload };
  }

  #bytes(count: number): Promise<Buffer> {
    if (count > this.bytesMax) throw tooLarge(this.bytesMax);
    return this.#take((taken) => count - taken);
  }

  async #take(countMissing: (taken: number) => number): Promise<Buffer> {
    let part = Buffer.alloc(0);
    for (let taken = 0; ; ) {
      await this.#fill();
      const missing = countMissing(taken);
      const piece = this.#rest.subarray(0, missing);
      this.#rest = this.#rest.subarray(piece.length);
      const needed = taken + piece.length;
      if (needed > this.bytesMax) throw tooLarge(this.bytesMax);
      if (taken === 0 && piece.length === missing) return piece;
      // Doubling keeps a part that arrives byte by byte cheap.
      if (needed > part.length) part = Buffer.concat([part], 2 * needed);
      taken += piece.copy(part, taken);
      if (piece.length === missing) return part.subarray(0, taken);
    }
  }

  async #fill(): Promise<void> {
    while (this.#rest.length === 0) {
      const { done, value } = await this.source.next();
      if (done) throw new Error("it closed the connection");
      this.#rest = value;
    }
  }
}

function notWyoming(): MoteError {
  return new MoteError("bad_frame", "what it sent is not the Wyoming protocol");
}

function tooLarge(bytesMax: number): MoteError {
  return new MoteError("too_large", `it sent an event larger than ${bytesMax / 1024} KB`);
}
