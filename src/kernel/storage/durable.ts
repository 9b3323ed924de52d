import { closeSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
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

export function syncFolder(folder: string): void {
  const fd = openSync(folder, "r");
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Replaces a file so that a power cut leaves the old content or the new, never a mix. */
export function writeDurably(path: string, content: string | Buffer, mode = FILE_MODE): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    // Created afresh, so that a link left under this name is never followed.
    rmSync(draft, { force: true });
    writeFileSync(draft, content, { mode, flag: "wx", flush: true });
    renameSync(draft, path);
    syncFolder(dirname(path));
  } catch (error) {
    try {
      rmSync(draft, { force: true });
    } catch {
      // The first error is the one that explains it.
    }
    throw storageError(`write ${path}`, error);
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
