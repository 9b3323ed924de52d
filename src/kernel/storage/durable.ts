import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { errnoOf, MoteError, messageOf } from "../errors.js";
import { packagePath } from "../paths.js";

/** Everything in the data folder may hold a secret or a private conversation. */
export const FILE_MODE = 0o600;
export const FOLDER_MODE = 0o700;
/** In the data folder while a restore or a reset is under way. */
export const SWAP = ".restore";
export const BACKUP_WORKER = packagePath("dist", "backup-worker.js");
export const WORKER_MS = 600_000;

/** The data folders that this process owns, each with its settings. */
export const ownedFolders = new Map<string, { MODEL_DIR: string; BACKUPS_MAX: number }>();

export function readIfPresent(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    throw storageError(`read ${path}`, error);
  }
}

/** Waits until a file's content, or a folder's list of names, is on the disk. */
export function syncPath(path: string): void {
  const fd = openSync(path, "r");
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Makes a folder and those above it, so that a power cut cannot take them, and all that is in them, away again. */
export function makeFolder(folder: string): void {
  if (existsSync(`${folder}/.`)) return;
  // One at a time, because Node's recursive form reports a read-only or full disk as a missing folder.
  if (!existsSync(dirname(folder))) makeFolder(dirname(folder));
  try {
    mkdirSync(folder, FOLDER_MODE);
    syncPath(dirname(folder));
  } catch (error) {
    if (errnoOf(error) !== "EEXIST" || !existsSync(`${folder}/.`)) throw storageError(`make ${folder}`, error);
  }
}

/** Removes the drafts of processes that were killed. In the workspace, such a name may be the user's. */
function removeDrafts(folder: string): void {
  const isIn = (top: string): boolean => `${folder}/`.startsWith(join(top, "/"));
  if (![...ownedFolders.keys()].some((owned) => isIn(owned) && !isIn(join(owned, "workspace")))) return;
  for (const name of readdirSync(folder)) {
    const pid = /\.(\d+)\.tmp$/.exec(name)?.[1];
    if (pid && !existsSync(`/proc/${pid}`)) rmSync(join(folder, name), { force: true, recursive: true });
  }
}

/** Replaces a file so that a power cut leaves the old content or the new, never a mix. */
export function writeDurably(path: string, content: string | Buffer, mode = FILE_MODE): void {
  writeCopies([path], content, mode);
}

/** The same for several files of one folder. If the disk has no room for them all, none changes. */
export function writeCopies(paths: readonly [string, ...string[]], content: string | Buffer, mode = FILE_MODE): void {
  const draftOf = (path: string): string => `${path}.${process.pid}.tmp`;
  try {
    removeDrafts(dirname(paths[0]));
    for (const draft of paths.map(draftOf)) {
      // Created afresh, so that a link left under this name is never followed.
      rmSync(draft, { force: true });
      writeFileSync(draft, content, { mode, flag: "wx", flush: true });
    }
    for (const path of paths) renameSync(draftOf(path), path);
    syncPath(dirname(paths[0]));
  } catch (error) {
    try {
      for (const path of paths) rmSync(draftOf(path), { force: true });
    } catch {
      // The first error is the one that explains it.
    }
    throw storageError(`write ${paths.at(-1)}`, error);
  }
}

export function workerError(what: string, error: unknown): MoteError {
  return new MoteError("storage", `${what} ${String(Object(error).stderr ?? "").trim() || messageOf(error)}`);
}

/**
 * Returns once a file of an older format is in a backup on the disk, and throws if it cannot be. It blocks, as the
 * write that waits for it does. A file in no folder of this process's gets a copy beside it.
 */
export function backUpOlder(path: string, version: number): void {
  const [folder, config] = [...ownedFolders].find(([each]) => path.startsWith(join(each, "/"))) ?? [];
  const bytes = readIfPresent(path);
  if (bytes && !config) writeDurably(`${path}.v${version}`, bytes);
  if (!bytes || !config) return;
  const input = JSON.stringify({ folder, path, models: config.MODEL_DIR, keptMax: config.BACKUPS_MAX });
  try {
    const { execFileSync } = process.getBuiltinModule("node:child_process");
    execFileSync(process.execPath, [BACKUP_WORKER], { input, stdio: "pipe", timeout: WORKER_MS });
  } catch (error) {
    throw workerError(`${path} has an older format, and is not changed without a backup.`, error);
  }
}

const FIXES: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EROFS: "the file system is read-only. Remount it, or set MOTE_HOME to a writable folder",
  EDQUOT: "the disk quota is used up. Free some space",
  EIO: "the disk reports an input/output error. Check it, and replace the card if it is worn out",
  EACCES: "permission denied. Run Mote as the user who owns the folder",
};

export function storageError(what: string, error: unknown): MoteError {
  return new MoteError("storage", `Cannot ${what}: ${FIXES[errnoOf(error) ?? ""] ?? messageOf(error)}.`);
}

export function onDisk<T>(what: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error) => {
    throw !(error instanceof MoteError) && errnoOf(error) ? storageError(what, error) : error;
  });
}

export function newerFormat(path: string, found: number, known: number): MoteError {
  return new MoteError("storage", `${path} has format ${found}, and this Mote reads up to ${known}. Upgrade Mote.`);
}
