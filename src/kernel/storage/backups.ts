/** The backups in the data folder: what goes into one, their names, and how many are kept. */
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sleep, systemClock } from "../clock.js";
import { MoteError } from "../errors.js";
import { readArchive, writeArchive } from "./archive.js";
import { FOLDER_MODE } from "./durable.js";
import { tryLock } from "./folder-lock.js";
import { snapshot } from "./snapshot.js";
import { giveToOwner } from "./swap.js";

const LOCK_TRIES = 1200;
const LOCK_RETRY_MS = 100;
const AUTOMATIC = /^auto-(\d+)-before-[\w-]+\.tar\.gz$/;
/** What a backup that was killed leaves in backups/. */
const UNFINISHED = /\/(mote|auto)-\d[\w-]*\.tar\.gz\.part$/;
/** At the top of the folder, what is no data of Mote's. A restore and a reset leave these where they are. */
export const NOT_DATA =
  /^(backups|models|lost\+found|mote\.sock|\.restore(-draft)?|[^/]*\.(gguf|tar\.gz|tgz)(\.part)?)$/;
const REMADE = /^(index|init-\d+)$|^(?!workspace\/).*\.\d+\.tmp$/;

export interface Place {
  folder: string;
  /** MODEL_DIR, which some keep in the data folder. */
  models: string;
}

export const timeStamp = (): string =>
  new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, "")
    .replace("T", "-");

export function backupsIn(folder: string): string[] {
  const home = join(folder, "backups");
  return existsSync(home)
    ? readdirSync(home, { recursive: true, encoding: "utf8" }).map((name) => join(home, name))
    : [];
}

const serialOf = (path: string): number => Number(AUTOMATIC.exec(path.slice(path.lastIndexOf("/") + 1))?.[1] ?? 0);

/** Newest first. They are counted, because a board with no RTC cannot tell their order by the time. */
export const automaticIn = (folder: string): string[] =>
  backupsIn(folder)
    .filter(serialOf)
    .sort((a, b) => serialOf(b) - serialOf(a));

export function automaticPath(folder: string, before: "migration" | "restore" | "reset"): string {
  const serial = serialOf(automaticIn(folder)[0] ?? "") + 1;
  return join(folder, "backups", `auto-${serial}-before-${before}-${timeStamp()}.tar.gz`);
}

/** A newer Mote's backup is spared: after a downgrade, it may be the only way back. */
export async function prune(folder: string, keptMax: number): Promise<void> {
  for (const path of automaticIn(folder).slice(keptMax)) {
    if (!isFromNewer(await readArchive(path).catch((error) => error))) rmSync(path);
  }
}

export const isFromNewer = (error: unknown): boolean =>
  error instanceof MoteError && error.message.endsWith("Upgrade Mote.");

/** One process at a time, so that no backup is being made of a note while it is taken out of the others. */
export async function withBackups<T>(folder: string, work: () => Promise<T>): Promise<T> {
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    const unlock = await tryLock(folder, "backups");
    if (unlock) return work().finally(unlock);
    await sleep(systemClock, LOCK_RETRY_MS);
  }
  throw new MoteError("busy", `Another process is working on the backups of ${folder}. Try again.`);
}

/** Gives the number of files in it, and the links that are not. Call it inside `withBackups`. */
export async function takeBackup(
  { folder, models }: Place,
  file: string,
): Promise<{ files: number; leftOut: string[] }> {
  const home = join(folder, "backups");
  const isInside = file.startsWith(`${home}/`);
  if (isInside && mkdirSync(home, { recursive: true, mode: FOLDER_MODE })) giveToOwner(folder, home);
  if (isInside) for (const path of backupsIn(folder)) if (UNFINISHED.test(path)) rmSync(path);
  const skips = (name: string): boolean =>
    NOT_DATA.test(name) || REMADE.test(name) || [models, file].includes(join(folder, name));
  const { items, leftOut } = snapshot(folder, skips);
  await writeArchive(file, items);
  if (isInside) giveToOwner(folder, file);
  return { files: items.filter(({ content }) => content).length, leftOut };
}
