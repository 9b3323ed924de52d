/**
 * The vectors of one model, by the keys of their texts. Memory and the file hold the same records, all of one size:
 * a checksum, a key and a packet of one row. So loading decodes nothing, and removing a record moves just one other.
 */
import * as fs from "node:fs";
import { dirname } from "node:path";
import { crc32 } from "node:zlib";
import { errnoOf, MoteError } from "../../kernel/errors.js";
import { decodePacket, encodePacket, type Precision, type Vectors } from "../../kernel/packet.js";
import { FILE_MODE, FOLDER_MODE, newerFormat, storageError } from "../../kernel/storage/durable.js";
import type { Digest } from "./keywords.js";

const FORMAT = 1;
const HEADER = /^mote-vectors (\d+)(?: (\w+) ([1-9]\d{0,3}) (.+)\n)?/;
const AT = { key: 4, packet: 12 };
const PACKET_CHECKSUM_BYTES = 4;
const WIDTHS: Record<Precision, number> = { int8: 1, float16: 2, float32: 4 };
/** Memory grows a page at a time, so growing leaves no garbage. */
const PAGE_RECORDS = 128;

type Space = Omit<Vectors, "rows">;

export class Store {
  /** Absent until a model has answered, now or in an earlier run. */
  #space: Space | undefined;
  #header = Buffer.alloc(0);
  #recordBytes = 0;
  /** In memory each record is followed by the signs of its row, a bit for each dimension. */
  #signBytes = 0;
  #pages: Buffer[] = [];
  readonly #slots = new Map<number, number>();
  readonly #unsaved = new Set<number>();
  /** What the file must measure for `#unsaved` to be all that it lacks. */
  #savedBytes = 0;
  #isForeign = false;

  constructor(
    private readonly path: string,
    private readonly precision: Precision,
    private readonly warn: (problem: string | undefined) => void,
  ) {
    this.#withFile("read", "r", (fd) => this.#load(fd));
  }

  get size(): number {
    return this.#slots.size;
  }

  get unsaved(): number {
    return this.#unsaved.size;
  }

  has(key: number): boolean {
    return this.#slots.has(key);
  }

  /** Empties it unless its vectors are by this model. Says whether it did. */
  adopt({ model, dimensions }: Space): boolean {
    if (model === this.#space?.model && dimensions === this.#space.dimensions) return false;
    const packet = encodePacket({ model, dimensions, rows: [new Float32Array(dimensions)] }, this.precision);
    this.#space = { model, dimensions };
    this.#header = Buffer.from(`mote-vectors ${FORMAT} ${this.precision} ${dimensions} ${model}\n`);
    [this.#recordBytes, this.#signBytes] = [AT.packet + packet.length, Math.ceil(dimensions / 8)];
    [this.#pages, this.#savedBytes] = [[], 0];
    this.#slots.clear();
    this.#unsaved.clear();
    return true;
  }

  add(key: number, row: Float32Array): void {
    if (!this.#space || this.has(key)) return;
    const entry = this.#entry(this.size);
    entry.set(encodePacket({ ...this.#space, rows: [row] }, this.precision), AT.packet);
    entry.writeDoubleLE(key, AT.key);
    entry.writeUInt32LE(this.#checksum(entry));
    this.#unsaved.add(this.size);
    this.#admit(entry);
  }

  keepOnly(keys: ReadonlySet<number>): void {
    for (const [key, slot] of this.#slots) {
      if (keys.has(key)) continue;
      const last = this.#entry(this.size - 1);
      this.#entry(slot).set(last);
      this.#slots.set(last.readDoubleLE(AT.key), slot).delete(key);
      this.#unsaved.add(slot).delete(this.size);
    }
    this.#pages.length = Math.ceil(this.size / PAGE_RECORDS);
  }

  row(key: number): Float32Array | undefined {
    const slot = this.#slots.get(key);
    return slot === undefined ? undefined : decodePacket(this.#entry(slot), AT.packet).rows[0];
  }

  /**
   * Orders texts roughly as their cosines with the query would, from their signs alone: one look-up for eight
   * dimensions, in integers. The core has no optimising compiler, where each product of floats is an allocation.
   */
  estimate(query: Float32Array, digests: readonly Digest[], total: number): Float32Array {
    const table = new Int32Array(this.#signBytes * 256);
    for (let at = 0; at < table.length; at++) {
      const lowestBit = at & -at & 0xff;
      const value = query[(at >> 8) * 8 + 31 - Math.clz32(lowestBit)] ?? 0;
      table[at] = lowestBit ? (table[at - lowestBit] ?? 0) + Math.round(value * 2 ** 14) : 0;
    }
    const stride = this.#recordBytes + this.#signBytes;
    const estimates = new Float32Array(total).fill(Number.NEGATIVE_INFINITY);
    let place = 0;
    for (const { keys } of digests) {
      for (let n = 0; n < keys.length; n++, place++) {
        const slot = this.#slots.get(keys[n] ?? 0) ?? -1;
        const page = this.#pages[Math.floor(slot / PAGE_RECORDS)];
        if (!page) continue;
        let sum = 0;
        let at = (slot % PAGE_RECORDS) * stride + this.#recordBytes;
        for (let part = 0, end = table.length; part < end; part += 256) sum -= table[part + (page[at++] ?? 0)] ?? 0;
        estimates[place] = sum;
      }
    }
    return estimates;
  }

  /** Writes what has changed, in place. A record that a power cut tears fails its checksum, and is made again. */
  save(): void {
    if (this.#isForeign) return;
    const offsetOf = (slot: number): number => this.#header.length + slot * this.#recordBytes;
    if (this.size === 0) {
      this.#savedBytes = 0;
      if (fs.existsSync(this.path)) this.#withFile("write", "r+", () => fs.rmSync(this.path));
    } else if (this.#unsaved.size > 0 || this.#savedBytes !== offsetOf(this.size)) {
      this.#withFile("write", fs.constants.O_WRONLY | fs.constants.O_CREAT, (fd) => {
        const isWhole = this.#savedBytes > 0 && fs.fstatSync(fd).size === this.#savedBytes;
        if (!isWhole) fs.writeSync(fd, this.#header, 0, this.#header.length, 0);
        for (const slot of isWhole ? this.#unsaved : this.#slots.values())
          fs.writeSync(fd, this.#entry(slot), 0, this.#recordBytes, offsetOf(slot));
        fs.ftruncateSync(fd, offsetOf(this.size));
        fs.fsyncSync(fd);
        this.#savedBytes = offsetOf(this.size);
        this.#unsaved.clear();
        this.warn(undefined);
      });
    }
  }

  /** Keeps each record that is sound. The rest are embedded again, as if their texts were new. */
  #load(fd: number): void {
    const start = Buffer.alloc(512);
    fs.readSync(fd, start, 0, start.length, 0);
    const [, format, precision, dimensions, model] = HEADER.exec(start.toString()) ?? [];
    this.#isForeign = Number(format) > FORMAT;
    if (this.#isForeign) throw newerFormat(this.path, Number(format), FORMAT);
    if (!model || precision !== this.precision) return;
    this.adopt({ model, dimensions: Number(dimensions) });
    this.#savedBytes = fs.fstatSync(fd).size;
    for (let slot = 0, at = this.#header.length; at + this.#recordBytes <= this.#savedBytes; slot++) {
      const entry = this.#entry(this.size);
      fs.readSync(fd, entry, 0, this.#recordBytes, at);
      at += this.#recordBytes;
      if (entry.readUInt32LE() !== this.#checksum(entry) || this.has(entry.readDoubleLE(AT.key))) continue;
      if (slot !== this.size) this.#unsaved.add(this.size);
      this.#admit(entry);
    }
  }

  /** A fault of the disk costs only the time to embed again, so it is a warning. */
  #withFile(verb: "read" | "write", flags: string | number, work: (fd: number) => void): void {
    let fd: number | undefined;
    try {
      if (verb === "write") fs.mkdirSync(dirname(this.path), { recursive: true, mode: FOLDER_MODE });
      fd = fs.openSync(this.path, flags, FILE_MODE);
      work(fd);
    } catch (error) {
      if (verb === "read" && errnoOf(error) === "ENOENT") return;
      this.warn((error instanceof MoteError ? error : storageError(`${verb} ${this.path}`, error)).message);
    } finally {
      if (fd !== undefined) fs.closeSync(fd);
    }
  }

  #entry(slot: number): Buffer {
    const stride = this.#recordBytes + this.#signBytes;
    const number = Math.floor(slot / PAGE_RECORDS);
    this.#pages[number] ??= Buffer.alloc(PAGE_RECORDS * stride);
    const at = (slot % PAGE_RECORDS) * stride;
    return this.#pages[number].subarray(at, at + stride);
  }

  /** The packet's own checksum is the seed: a CRC that ran through it would be the same for every sound packet. */
  #checksum(entry: Buffer): number {
    const end = this.#recordBytes - PACKET_CHECKSUM_BYTES;
    return crc32(entry.subarray(AT.key, end), crc32(this.#header, entry.readUInt32LE(end)));
  }

  /** In every precision a packet's numbers end at its checksum, and a number's sign is the top bit of its last byte. */
  #admit(entry: Buffer): void {
    const [width, end] = [WIDTHS[this.precision], this.#recordBytes - PACKET_CHECKSUM_BYTES];
    let at = end - ((this.#space?.dimensions ?? 0) - 1) * width - 1;
    for (let target = this.#recordBytes; at < end; target++) {
      let signs = 0;
      for (let bit = 0; bit < 8 && at < end; bit++, at += width) signs |= ((entry[at] ?? 0) >> 7) << bit;
      entry[target] = signs;
    }
    this.#slots.set(entry.readDoubleLE(AT.key), this.size);
  }
}
