const START_BYTES = 1024;
export const STREAM_BYTES_MAX = 64 * 1024;

const NEWLINE = 0x0a;

/** Cuts a byte stream into lines, in a buffer that doubles from 1 KB up to a cap. */
export class StreamBuffer {
  #bytes = Buffer.allocUnsafeSlow(START_BYTES);
  #length = 0;
  #overflowed = false;

  /** `onLine` gets each line without its ending. A line past the cap arrives as its start, with `cut` set. */
  constructor(private readonly onLine: (line: string, cut: boolean) => void) {}

  get capacity(): number {
    return this.#bytes.length;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#append(chunk.subarray(start, end));
      this.#emit();
      start = end + 1;
    }
    this.#append(chunk.subarray(start));
  }

  /** Delivers a last line that had no ending. */
  end(): void {
    if (this.#length > 0) this.#emit();
  }

  #append(part: Buffer): void {
    const needed = this.#length + part.length;
    let capacity = this.capacity;
    while (capacity < needed && capacity < STREAM_BYTES_MAX) capacity *= 2;
    if (capacity > this.capacity) {
      const grown = Buffer.allocUnsafeSlow(capacity);
      this.#bytes.copy(grown, 0, 0, this.#length);
      this.#bytes = grown;
    }
    this.#overflowed ||= needed > capacity;
    this.#length += part.copy(this.#bytes, this.#length);
  }

  #emit(): void {
    const line = this.#bytes.toString("utf8", 0, this.#length).replace(/\r$/, "");
    const cut = this.#overflowed;
    this.#length = 0;
    this.#overflowed = false;
    this.onLine(line, cut);
  }
}
