/** A folder as it stood at one moment, read while its owner goes on writing. */
import { createReadStream, existsSync, lstatSync, readdirSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { MoteError } from "../errors.js";
import { readIfPresent } from "./durable.js";

export const ENTRIES_MAX = 50_000;
const PASSES_MAX = 5;
/** Mote's own files fit in this, and are held in memory. Larger ones are read as they are packed. */
const HELD_BYTES_MAX = 32 * 2 ** 20;

export interface Item extends Pick<Stats, "size" | "mode" | "mtime"> {
  /** Its path in the folder. */
  name: string;
  /** A folder has none. */
  content?(): AsyncIterable<Buffer> | Iterable<Buffer>;
}

/** A link counts as the file that it leads to, if that is the owner's. Or else it would have root read any for them. */
function statsOf(path: string, owner: number): Stats | undefined {
  const own = lstatSync(path, { throwIfNoEntry: false });
  const target = own?.isSymbolicLink() && existsSync(path) ? statSync(path) : undefined;
  return target?.isFile() && target.uid === owner ? target : own;
}

function survey(folder: string, skips: (name: string) => boolean, leftOut: Set<string>): Map<string, Stats> {
  const top = statSync(folder);
  const found = new Map([["", top]]);
  for (const [parent, above] of found) {
    const entries = above.isDirectory() && existsSync(join(folder, parent)) ? readdirSync(join(folder, parent)) : [];
    for (const name of entries.map((each) => join(parent, each)).filter((each) => !skips(each))) {
      const stats = statsOf(join(folder, name), top.uid);
      if (stats?.isFile() || stats?.isDirectory()) found.set(name, stats);
      else if (stats) leftOut.add(name);
    }
    if (found.size > ENTRIES_MAX) {
      throw new MoteError("too_large", `${folder} holds more than ${ENTRIES_MAX} files. Is MOTE_HOME right?`);
    }
  }
  found.delete("");
  return found;
}

async function* stream(path: string, { size }: Stats): AsyncGenerator<Buffer> {
  const source = createReadStream(path, { end: size - 1 });
  yield* source;
  if (source.bytesRead < size) throw new MoteError("busy", `${path} changed while it was read. Try again.`);
}

/**
 * Reads again what has changed, until a pass finds nothing. If none does, each file is still whole by itself, since
 * Mote only appends to a file or renames a new one into place. `leftOut` are the links and special files not taken.
 */
export function snapshot(folder: string, skips: (name: string) => boolean): { items: Item[]; leftOut: string[] } {
  const leftOut = new Set<string>();
  let items = new Map<string, Item>();
  for (let pass = 0, isSettled = false; pass < PASSES_MAX && !isSettled; pass++) {
    const before = items;
    let room = HELD_BYTES_MAX;
    items = new Map();
    const found = [...survey(folder, skips, leftOut)].sort(([, a], [, b]) => a.size - b.size);
    for (const [name, stats] of found) {
      const stamp = stats.isFile() ? `${name} ${stats.ino} ${stats.size} ${stats.ctimeMs}` : name;
      room -= stats.size;
      const item = before.get(stamp) ?? itemOf(folder, name, stats, room > 0 || stats.size === 0);
      if (item) items.set(stamp, item);
    }
    isSettled = found.length === before.size && [...before.keys()].every((stamp) => items.has(stamp));
  }
  return { items: [...items.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), leftOut: [...leftOut] };
}

function itemOf(folder: string, name: string, stats: Stats, isHeld: boolean): Item | undefined {
  const item = { name, size: 0, mode: stats.mode & 0o700, mtime: stats.mtime };
  if (stats.isDirectory()) return item;
  if (!isHeld) return { ...item, size: stats.size, content: () => stream(join(folder, name), stats) };
  const bytes = readIfPresent(join(folder, name));
  return bytes && { ...item, size: bytes.length, content: () => [bytes] };
}
