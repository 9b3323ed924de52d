const LENGTH_BYTES_MAX = 4;

/**
 * Cuts each packet of an MQTT byte stream down to `bytesMax`, and corrects its length. A parser would otherwise
 * buffer up to 256 MB for anyone who can publish. MQTT 5's own limit makes the broker drop such a message silently,
 * so nobody could be told, and 3.1.1 has none.
 */
export class PacketClipper {
  /** The start of a fixed header that a chunk ended in. */
  #held: Buffer | undefined;
  #toPass = 0;
  #toDrop = 0;

  constructor(private readonly bytesMax: number) {}

  feed(input: Buffer): Buffer {
    const chunk = this.#held ? Buffer.concat([this.#held, input]) : input;
    this.#held = undefined;
    const parts: Buffer[] = [];
    let from = 0;
    let at = 0;
    const replace = (count: number, ...others: Buffer[]): void => {
      parts.push(chunk.subarray(from, at), ...others);
      at += count;
      from = at;
    };
    while (at < chunk.length) {
      const left = chunk.length - at;
      if (this.#toPass > 0) {
        at += Math.min(left, this.#toPass);
        this.#toPass = Math.max(0, this.#toPass - left);
      } else if (this.#toDrop > 0) {
        replace(Math.min(left, this.#toDrop));
        this.#toDrop = Math.max(0, this.#toDrop - left);
      } else {
        const header = readHeader(chunk, at);
        if (!header) {
          this.#held = chunk.subarray(at);
          replace(left);
          break;
        }
        this.#toPass = Math.min(header.bodyBytes, this.bytesMax);
        this.#toDrop = header.bodyBytes - this.#toPass;
        if (this.#toDrop > 0) replace(header.bytes, chunk.subarray(at, at + 1), encodeLength(this.bytesMax));
        else at += header.bytes;
      }
    }
    return parts.length === 0 ? chunk : Buffer.concat([...parts, chunk.subarray(from)]);
  }
}

function readHeader(chunk: Buffer, start: number): { bytes: number; bodyBytes: number } | undefined {
  let bodyBytes = 0;
  for (let n = 0; ; n++) {
    const byte = chunk[start + 1 + n];
    if (byte === undefined) return undefined;
    bodyBytes += (byte & 0x7f) << (7 * n);
    if (byte < 0x80 || n === LENGTH_BYTES_MAX - 1) return { bytes: n + 2, bodyBytes };
  }
}

function encodeLength(length: number): Buffer {
  const bytes: number[] = [];
  for (let rest = length; rest > 0; rest >>= 7) bytes.push(rest > 0x7f ? (rest & 0x7f) | 0x80 : rest);
  return Buffer.from(bytes);
}
