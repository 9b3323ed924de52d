import { type Dir, type Dirent, opendirSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Workspace } from "../../src/api/index.js";

export const WALK_ENTRIES_MAX = 20_000;
const ENTRIES_PER_TURN = 256;
const LINES_MAX = 500;

export interface Entry {
  /** From the root, as it was reached. */
  path: string;
  real: string;
  kind: "file" | "folder" | "blocked" | "other";
}

function* namesIn(real: string): Generator<Dirent> {
  let folder: Dir | undefined;
  try {
    folder = opendirSync(real);
    for (let entry = folder.readSync(); entry; entry = folder.readSync()) yield entry;
  } catch {
    // A folder that is gone or shut holds nothing to show.
  } finally {
    folder?.closeSync();
  }
}

function entryOf(workspace: Workspace, root: string, parent: Entry, dirent: Dirent): Entry {
  const [path, place] = [join(parent.path, dirent.name), join(parent.real, dirent.name)];
  const real = dirent.isSymbolicLink() ? workspace.find(place) : place;
  if (workspace.blocks(path) || workspace.blocks(relative(root, real ?? place))) {
    return { path, real: place, kind: "blocked" };
  }
  const type = real === place ? dirent : real && statSync(real, { throwIfNoEntry: false });
  if (!real || !type) return { path, real: place, kind: "other" };
  return { path, real, kind: type.isDirectory() ? "folder" : type.isFile() ? "file" : "other" };
}

/** What lies in a folder, nearest first. No folder is entered twice, so a cycle of links ends. */
export function* walk(workspace: Workspace, start: string, isDeep: boolean): Generator<Entry> {
  const root = workspace.root();
  const top: Entry = { path: workspace.nameOf(start), real: workspace.resolve(start), kind: "folder" };
  // Links wait until last, so that a folder is shown under its own name where it can be.
  const [folders, links]: [Entry[], Entry[]] = [[top], []];
  const entered = new Set<string>();
  for (let folder = folders.shift(); folder; folder = folders.shift() ?? links.shift()) {
    if (entered.has(folder.real)) continue;
    entered.add(folder.real);
    for (const dirent of namesIn(folder.real)) {
      const entry = entryOf(workspace, root, folder, dirent);
      if (isDeep && entry.kind === "folder") (dirent.isSymbolicLink() ? links : folders).push(entry);
      yield entry;
    }
  }
}

/** The files and folders of a walk in order of name, and a note if it had to stop short. */
export async function gather(
  all: Iterable<Entry>,
  signal: AbortSignal,
): Promise<{ entries: Entry[]; notes: string[] }> {
  const [entries, notes]: [Entry[], string[]] = [[], []];
  let seen = 0;
  for (const entry of all) {
    if (++seen > WALK_ENTRIES_MAX) {
      notes.push(`only the first ${WALK_ENTRIES_MAX} entries were looked at; name a narrower folder`);
      break;
    }
    if (entry.kind === "file" || entry.kind === "folder") entries.push(entry);
    if (seen % ENTRIES_PER_TURN === 0) await nextTurn(undefined, { signal });
  }
  return { entries: entries.sort((a, b) => (a.path < b.path ? -1 : 1)), notes };
}

export function report(lines: string[], ifNone: string, notes: string[]): string {
  const more = lines.length > LINES_MAX ? [`${lines.length - LINES_MAX} more are not shown`] : [];
  const footer = [...more, ...notes].map((note) => `[${note}]`);
  return [...(lines.length > 0 ? lines.slice(0, LINES_MAX) : [ifNone]), ...footer].join("\n");
}

export function isFolder(real: string | undefined): boolean {
  try {
    return real !== undefined && statSync(real).isDirectory();
  } catch {
    return false;
  }
}
