import { readdirSync } from "node:fs";
import { errnoOf, messageOf } from "../kernel/errors.js";
import { storageError } from "../kernel/storage/durable.js";
import { stampOf } from "../kernel/storage/watched-file.js";

/** The names in a folder that may be absent, sorted, without hidden ones such as an editor's. */
export function visibleNames(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith("."))
      .sort();
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return [];
    throw storageError(`read ${folder}`, error);
  }
}

/** What was made of each of a set of files. A file is loaded again only when it has changed. */
export class FileCache<T> {
  readonly #known = new Map<string, { stamp: string; made: Promise<T | undefined> }>();

  /** `warn` is told why a file did not load, and is told nothing once it does, or is gone. */
  constructor(
    private readonly load: (path: string) => Promise<T>,
    private readonly warn: (path: string, problem: string | undefined) => void,
  ) {}

  /** Makes the next `read` load this file again. */
  forget(path: string): void {
    const known = this.#known.get(path);
    if (known) known.stamp = "forgotten";
  }

  /** Loads one file at a time, and leaves out the broken ones. */
  async read(paths: string[]): Promise<T[]> {
    for (const path of this.#known.keys()) {
      if (!paths.includes(path) && this.#known.delete(path)) this.warn(path, undefined);
    }
    const values: T[] = [];
    for (const path of paths) {
      const stamp = stampOf(path);
      if (this.#known.get(path)?.stamp !== stamp) this.#known.set(path, { stamp, made: this.#attempt(path) });
      const value = await this.#known.get(path)?.made;
      if (value !== undefined) values.push(value);
    }
    return values;
  }

  async #attempt(path: string): Promise<T | undefined> {
    try {
      const value = await this.load(path);
      this.warn(path, undefined);
      return value;
    } catch (error) {
      this.warn(path, messageOf(error));
      return undefined;
    }
  }
}
