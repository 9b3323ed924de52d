/**
 * Replaces what is in a folder that cannot itself be renamed. The old entries move to .restore/old, .restore/new is
 * renamed to .restore/ready, and its entries move in. Cut off before that rename, it is undone; after it, finished.
 */
import { existsSync, lchownSync, lstatSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { MoteError } from "../errors.js";
import { FOLDER_MODE, SWAP, storageError, syncPath } from "./durable.js";
import { tryLock } from "./folder-lock.js";

const isFolder = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

/** What root makes would otherwise be closed to the service. */
export function giveToOwner(folder: string, path: string): void {
  const { uid, gid } = statSync(folder);
  if (process.geteuid?.() === 0 && uid !== 0) lchownSync(path, uid, gid);
}

/** Room to unpack in. Nothing reads it, so it may be left behind at any point. */
export async function withDraft<T>(folder: string, work: (draft: string) => Promise<T>): Promise<T> {
  const draft = join(folder, `${SWAP}-draft`);
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, FOLDER_MODE);
  giveToOwner(folder, draft);
  return work(draft).finally(() => rmSync(draft, { recursive: true, force: true }));
}

function seal(folder: string, path: string): void {
  if (isFolder(path)) for (const name of readdirSync(path)) seal(folder, join(path, name));
  giveToOwner(folder, path);
  syncPath(path);
}

function move(names: string[], from: string, to: string): void {
  for (const name of names) {
    rmSync(join(to, name), { recursive: true, force: true });
    renameSync(join(from, name), join(to, name));
  }
  for (const each of [to, from]) syncPath(each);
}

function settle(folder: string): void {
  const work = join(folder, SWAP);
  const source = join(work, existsSync(join(work, "new")) ? "old" : "ready");
  if (isFolder(work) && isFolder(source)) move(readdirSync(source), source, folder);
  rmSync(work, { recursive: true, force: true });
  syncPath(folder);
}

/** Puts what `fill` makes in place of the entries that it names. The caller owns the folder. */
export function swap(folder: string, fill: (fresh: string) => Promise<string[]>): Promise<void> {
  return withDraft(folder, async (draft) => {
    const work = join(folder, SWAP);
    for (const name of ["new", "old"]) mkdirSync(join(draft, name), FOLDER_MODE);
    const outgoing = await fill(join(draft, "new"));
    seal(folder, draft);
    renameSync(draft, work);
    try {
      syncPath(folder);
      move(outgoing, folder, join(work, "old"));
      renameSync(join(work, "new"), join(work, "ready"));
      syncPath(work);
    } finally {
      settle(folder);
    }
  });
}

/** Leaves a folder wholly old or wholly new, after a swap that was cut off. */
export async function finishSwap(folder: string): Promise<void> {
  const unlock = await tryLock(folder, "owner");
  if (!unlock) throw new MoteError("busy", `${folder} is being restored or reset. Try again in a moment.`);
  try {
    settle(folder);
  } catch (error) {
    throw storageError(`finish the restore or reset of ${folder}`, error);
  } finally {
    await unlock();
  }
}
