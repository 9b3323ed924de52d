import { closeSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { errnoOf, MoteError, messageOf } from "../errors.js";

/** Everything in the data folder may hold a secret or a private conversation. */
export const FILE_MODE = 0o600;
export const FOLDER_MODE = 0o700;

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

const FIXES: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EROFS: "the file system is read-only. Remount it, or set MOTE_HOME to a writable folder",
  EACCES: "permission denied. Run Mote as the user who owns the folder",
};

export function storageError(what: string, error: unknown): MoteError {
  return new MoteError("storage", `Cannot ${what}: ${FIXES[errnoOf(error) ?? ""] ?? messageOf(error)}.`);
}

export function newerFormat(path: string, found: number, known: number): MoteError {
  return new MoteError("storage", `${path} has format ${found}, and this Mote reads up to ${known}. Upgrade Mote.`);
}
