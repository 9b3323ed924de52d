import { existsSync, renameSync } from "node:fs";
import { LowSync, type SyncAdapter } from "lowdb";
import * as z from "zod/mini";
import { messageOf } from "../errors.js";
import { parseJson } from "../json.js";
import type { Log } from "../log.js";
import { decodeText } from "../text.js";
import { backUpOlder, newerFormat, readIfPresent, writeCopies, writeDurably } from "./durable.js";
import { refuseNewer } from "./newer.js";

export const DAMAGED_MARK = ".damaged-";

interface StateFormat<T> {
  version: number;
  schema: z.core.$ZodType<T>;
}

const envelope = z.object({ version: z.int(), data: z.unknown() });

/** Keeps a second copy beside the file, and falls back to it. A damaged file is set aside, never overwritten. */
class DurableAdapter<T> implements SyncAdapter<T> {
  /** The file that was read, while it is in an older format. */
  #older: [path: string, version: number] | undefined;

  constructor(
    private readonly path: string,
    private readonly format: StateFormat<T>,
    private readonly log: Log,
  ) {}

  read(): T | null {
    const data = this.#load(this.path);
    if (data !== null) return data;
    const copy = this.#load(`${this.path}.bak`);
    if (copy === null) return null;
    this.log.warn(`${this.path}: loaded the last good copy`);
    try {
      // Otherwise a file that seldom changes would live on as a single copy.
      if (!existsSync(this.path) && !this.#older) writeDurably(this.path, this.#textOf(copy));
    } catch (error) {
      this.log.warn(messageOf(error));
    }
    return copy;
  }

  write(data: T): void {
    const text = this.#textOf(data);
    for (const path of [this.path, `${this.path}.bak`]) refuseNewer(path, this.format.version);
    if (this.#older) backUpOlder(...this.#older);
    this.#older = undefined;
    writeCopies([`${this.path}.bak`, this.path], text);
  }

  #textOf(data: T): string {
    return `${JSON.stringify({ version: this.format.version, data }, null, 2)}\n`;
  }

  #load(path: string): T | null {
    const bytes = readIfPresent(path);
    if (!bytes) return null;
    const { version, schema } = this.format;
    const stored = envelope.safeParse(parseJson(decodeText(bytes))).data;
    if (stored && stored.version > version) throw newerFormat(path, stored.version, version);
    const parsed = z.safeParse(schema, stored?.data);
    if (parsed.success && stored && stored.version < version) this.#older = [path, stored.version];
    if (parsed.success) return parsed.data;
    // Counted, because a board with no RTC lives through the same moment at every boot.
    let count = 1;
    while (existsSync(`${path}${DAMAGED_MARK}${count}`)) count++;
    const aside = `${path}${DAMAGED_MARK}${count}`;
    try {
      renameSync(path, aside);
      this.log.warn(`${path} is damaged and was kept as ${aside}`);
    } catch (error) {
      this.log.warn(`${path} is damaged and cannot be set aside: ${messageOf(error)}`);
    }
    return null;
  }
}

/** Small state that is rewritten whole. */
export class StateFile<T> {
  readonly #db: LowSync<T>;

  constructor(path: string, format: StateFormat<T>, empty: T, log: Log) {
    this.#db = new LowSync(new DurableAdapter(path, format, log), empty);
  }

  get data(): Readonly<T> {
    return this.#db.data;
  }

  load(): this {
    this.#db.read();
    return this;
  }

  /** Throws a `storage` error, and keeps the old data, if the new cannot be made durable. */
  save(data: T): void {
    this.#db.adapter.write(data);
    this.#db.data = data;
  }
}
