import { closeSync, fdatasync, fstatSync, openSync, readSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import * as z from "zod/mini";
import { errnoOf } from "../errors.js";
import { parseJson } from "../json.js";
import { backUpOlder, FILE_MODE, newerFormat, readIfPresent, storageError, syncPath, writeDurably } from "./durable.js";
import { refuseNewer } from "./newer.js";

interface LinesFormat<T> {
  name: string;
  version: number;
  schema: z.core.$ZodType<T>;
}

/** Gives a copy of a record without the words that are to be forgotten. */
export type Erase = <T>(record: T) => T;
type Erasure = { erase?: Erase; next?: Erasure };

/** Keeps work that is under way from writing back what has been forgotten. Only that work holds on to the words. */
export class Erasures {
  #coming: Erasure = {};

  add(erase: Erase): void {
    const next = {};
    Object.assign(this.#coming, { erase, next });
    this.#coming = next;
  }

  /** Applies those that are added from now on. */
  fromNow(): Erase {
    const first = this.#coming;
    return (record) => {
      let left = record;
      for (let each: Erasure | undefined = first; each?.erase; each = each.next) left = each.erase(left);
      return left;
    };
  }
}

const headerSchema = z.object({ format: z.string(), version: z.int() });
const HEADER_BYTES_MAX = 128;
const NEWLINE = 0x0a;

const toLines = (records: readonly unknown[]): string => records.map((each) => `${JSON.stringify(each)}\n`).join("");

/** A file without what lies between its header and its last `tailBytes`. */
function endsOf(path: string, tailBytes: number): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(path, "r");
    const { size } = fstatSync(fd);
    const bytes = Buffer.alloc(Math.min(size, HEADER_BYTES_MAX + tailBytes));
    const head = readSync(fd, bytes, 0, Math.min(size, HEADER_BYTES_MAX), 0);
    readSync(fd, bytes, head, bytes.length - head, size - bytes.length + head);
    return bytes;
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    throw storageError(`read ${path}`, error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** An append-only file of JSON records under one header line. A torn or damaged line costs only itself. */
export class JsonLines<T> {
  #fd: number | undefined;
  /** Whether its name is known to be on the disk. The process that made the file may have died before that. */
  #isListed = false;
  /** The version of the file, while that is an older one. */
  #older: number | undefined;

  constructor(
    readonly path: string,
    private readonly format: LinesFormat<T>,
  ) {}

  /** Opens the file to append to it, and gives its size. */
  size(): number {
    // Someone who deletes a log to make room must not have us write on into the deleted file.
    const stats = this.#fd === undefined ? undefined : fstatSync(this.#fd);
    if (stats?.nlink) return stats.size;
    this.close();
    return fstatSync(this.#open()).size;
  }

  /** The valid records, oldest first. With `tailBytes`, only those near the end, which is cheap on a large file. */
  read(tailBytes = Number.POSITIVE_INFINITY): T[] {
    const bytes = tailBytes < Number.POSITIVE_INFINITY ? endsOf(this.path, tailBytes) : readIfPresent(this.path);
    if (!bytes) return [];
    this.#checkVersion(bytes);
    const records: T[] = [];
    for (const line of bytes.toString("utf8", Math.max(0, bytes.length - tailBytes)).split("\n")) {
      // After a power cut, some file systems leave zeros where the last lines were.
      const parsed = z.safeParse(this.format.schema, parseJson(line.replace(/^\0+/, "")));
      if (parsed.success) records.push(parsed.data);
    }
    return records;
  }

  /** Survives the end of this process at once, and a power cut after `sync`. Gives the bytes that it took. */
  append(...records: T[]): number {
    const text = toLines(records);
    this.#write(this.#fd ?? this.#open(), text);
    return Buffer.byteLength(text);
  }

  /** Off the main thread, because an SD card can take hundreds of milliseconds. */
  async sync(): Promise<void> {
    if (this.#fd === undefined) return;
    let fd: number | undefined;
    try {
      // Its own descriptor, so that the file can be rotated or closed meanwhile.
      fd = openSync(this.path, "r");
      await promisify(fdatasync)(fd);
      if (!this.#isListed) syncPath(dirname(this.path));
      this.#isListed = true;
    } catch (error) {
      throw storageError(`write ${this.path}`, error);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  rewrite(records: readonly T[]): void {
    this.#replace(toLines(records));
  }

  /** Moves the file to `path`, so that the next append starts a new one. */
  moveTo(path: string): void {
    refuseNewer(path, this.format.version);
    this.close();
    try {
      // No later sync reaches its last lines.
      syncPath(this.path);
      renameSync(this.path, path);
    } catch (error) {
      throw storageError(`move ${this.path}`, error);
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #replace(lines: string): void {
    refuseNewer(this.path, this.format.version);
    this.close();
    if (this.#older !== undefined) backUpOlder(this.path, this.#older);
    writeDurably(this.path, toLines([this.#header()]) + lines);
    this.#older = undefined;
  }

  #header(): z.infer<typeof headerSchema> {
    return { format: this.format.name, version: this.format.version };
  }

  #checkVersion(start: Buffer): void {
    const [line = ""] = start.toString("utf8", 0, HEADER_BYTES_MAX).split("\n");
    const version = headerSchema.safeParse(parseJson(line)).data?.version ?? this.format.version;
    if (version > this.format.version) throw newerFormat(this.path, version, this.format.version);
    this.#older = version < this.format.version ? version : undefined;
  }

  #open(): number {
    let fd: number;
    try {
      fd = openSync(this.path, "a+", FILE_MODE);
    } catch (error) {
      throw storageError(`write ${this.path}`, error);
    }
    this.#fd = fd;
    const { size } = fstatSync(fd);
    if (size === 0) this.#isListed = false;
    const edge = Buffer.alloc(HEADER_BYTES_MAX);
    try {
      this.#checkVersion(edge.subarray(0, readSync(fd, edge, 0, edge.length, 0)));
    } catch (error) {
      this.close();
      throw error;
    }
    if (this.#older !== undefined) {
      // New records under the old header would be misread by the Mote that wrote it.
      this.#replace(String(readIfPresent(this.path) ?? "").replace(/.*\n?/, ""));
      return this.#open();
    }
    if (size === 0) this.#write(fd, toLines([this.#header()]));
    else if (readSync(fd, edge, 0, 1, size - 1) && edge[0] !== NEWLINE) this.#write(fd, "\n");
    return fd;
  }

  #write(fd: number, text: string): void {
    try {
      writeFileSync(fd, text);
    } catch (error) {
      // Opening it again ends the line that this write may have torn.
      this.close();
      throw storageError(`write ${this.path}`, error);
    }
  }
}

/** A log that keeps two files of at most `bytesMax`: the current one and the one before. */
export class RotatingLog<T> {
  readonly #current: JsonLines<T>;
  readonly #older: JsonLines<T>;

  constructor(
    path: string,
    format: LinesFormat<T>,
    private readonly bytesMax: number,
  ) {
    this.#current = new JsonLines(path, format);
    this.#older = new JsonLines(`${path}.1`, format);
  }

  read(tailBytes?: number): T[] {
    return [...this.#older.read(tailBytes), ...this.#current.read(tailBytes)];
  }

  append(record: T): void {
    if (this.#current.size() >= this.bytesMax) this.#current.moveTo(this.#older.path);
    this.#current.append(record);
  }

  sync(): Promise<void> {
    return this.#current.sync();
  }

  close(): void {
    this.#current.close();
  }
}
