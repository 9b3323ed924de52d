/** What `mote restore` and `mote reset` share: making sure of the folder, asking, the backup and the swap. */
import { existsSync, lstatSync, readdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { type ConfigInputs, resolveConfig } from "../kernel/config/layers.js";
import { MoteError } from "../kernel/errors.js";
import { connectToOwner } from "../kernel/net/control-socket.js";
import { SYSTEM } from "../kernel/paths.js";
import {
  automaticIn,
  automaticPath,
  NOT_DATA,
  type Place,
  prune,
  takeBackup,
  withBackups,
} from "../kernel/storage/backups.js";
import { onDisk, readIfPresent } from "../kernel/storage/durable.js";
import { settleFolder, tryLock, type Unlock } from "../kernel/storage/folder-lock.js";
import { swap } from "../kernel/storage/swap.js";
import { clip, listOf } from "../kernel/text.js";
import { type Invocation, print, remark } from "./command.js";
import { askLine, isInteractive } from "./conversation.js";

/** Any JSON, and what may have been made by hand or copied in, with whatever mode. */
const MOTES = new RegExp(
  "\\.jsonl?(\\.|$)|^(agents|boards|config|documents|index|knowledge|memory|openapi|plugins|results|scripts|sessions|" +
    "skills|tasks|undo|workspace|certificate\\.pem|HEARTBEAT\\.md)$",
);
/** Mote closes all that it makes to others, so this also covers what a plug-in or a later version adds. */
const isMotes = (folder: string, name: string): boolean =>
  MOTES.test(name) || (lstatSync(join(folder, name)).mode & 0o077) === 0;
/** In a home folder or a project, `workspace` and `scripts` are somebody else's, even if Mote has once run there. */
const FOREIGN = /^(\.(bashrc|zshrc|profile|ssh|git)|package\.json|etc|Desktop|Documents|Downloads)$/;

type Known = Place & { keptMax: number; hasSettings: boolean };

/** Broken settings are a reason to restore, so they must not stand in the way. */
export async function placeOf(inputs: ConfigInputs): Promise<Known> {
  const { folder } = inputs;
  await settleFolder(folder);
  const own = await resolveConfig(inputs).catch(() => undefined);
  const { config } = own ?? (await resolveConfig(inputs, "{}"));
  const hasSettings = Object.values(own?.sources ?? {}).includes(join(folder, "config.json"));
  return { folder, models: config.MODEL_DIR, keptMax: own ? config.BACKUPS_MAX : Infinity, hasSettings };
}

const some = (names: string[]): string => clip(listOf(names), 200);

export function remarkOnLeftOut(names: string[]): void {
  if (names.length > 0) remark(`Not in the backup, as links or special files: ${some(names)}.`);
}

/** The top entry that holds the models, if they are in the folder. */
const holderOf = ({ folder, models }: Place): string => relative(folder, models).split("/")[0] ?? "";

const isFolderLink = (path: string): boolean => lstatSync(path).isSymbolicLink() && existsSync(`${path}/`);

function checkIsMotes(place: Known, isEmptying: boolean): void {
  const { folder, hasSettings } = place;
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const isMarked = (name: string): boolean =>
    /"installation"|^\{"format":"trace"/.test(String(readIfPresent(join(folder, name))));
  const isOurs =
    hasSettings ||
    automaticIn(folder).length > 0 ||
    names.includes("identity.json.bak") ||
    ["identity.json", "trace.jsonl"].some(isMarked);
  // With no proof, there may at most be settings that are too broken to tell by.
  const isBare =
    !isEmptying && names.every((name) => NOT_DATA.test(name) || !isMotes(folder, name) || name.includes(".json"));
  const sign =
    folder === homedir() ? "is your home folder" : names.find((name) => FOREIGN.test(name))?.replace(/^/, "holds ");
  const doubt = sign ?? (isOurs || isBare ? undefined : "holds neither its keys nor its settings");
  if (doubt && folder !== SYSTEM.data) {
    throw new MoteError("refused", `${folder} does not look like Mote's own folder: it ${doubt}. Check MOTE_HOME.`);
  }
  if (MOTES.test(holderOf(place)) && existsSync(place.models)) {
    throw new MoteError("refused", `The models in ${place.models} would be lost. Move them, and set MODEL_DIR.`);
  }
}

async function claim(folder: string): Promise<Unlock> {
  const unlock = await tryLock(folder, "owner");
  // An owner in another container has other locks, but it answers on the socket.
  if (unlock && !(await connectToOwner(folder))?.destroy()) return unlock;
  await unlock?.();
  const fix = folder === SYSTEM.data ? "Run: sudo systemctl stop mote" : "Stop `mote run`, and close any `mote chat`.";
  throw new MoteError("busy", `Mote is running in ${folder}, so nothing was changed. ${fix}`);
}

async function confirm(question: string): Promise<void> {
  if (!isInteractive()) throw new MoteError("refused", `${question} There is no terminal to ask on. Add --yes.`);
  if (!/^y(es)?$/i.test(await askLine(`${question} [y/N] `))) throw new MoteError("cancelled", "Nothing was changed.");
}

/** Puts what `fill` makes, or nothing, in place of Mote's data. */
export function replaceData(
  { flags, inputs }: Invocation,
  deed: "restore" | "reset",
  question: string,
  fill?: (fresh: string) => Promise<void>,
): Promise<void> {
  const { folder } = inputs;
  const exchange = async (place: Known, fresh: string): Promise<string[]> => {
    await fill?.(fresh);
    const isSpared = (name: string): boolean =>
      NOT_DATA.test(name) || (name === holderOf(place) && existsSync(place.models));
    for (const name of readdirSync(fresh).filter(isSpared)) rmSync(join(fresh, name), { recursive: true });
    const present = readdirSync(folder).filter((name) => !isSpared(name));
    // No backup holds a linked folder, such as a workspace on another disk, so a restore must not cut it off.
    const stays = (name: string): boolean =>
      !isMotes(folder, name) || (deed === "restore" && isFolderLink(join(folder, name)));
    const outgoing = present.filter((name) => !stays(name) || existsSync(join(fresh, name)));
    const others = present.filter((name) => !outgoing.includes(name));
    if (others.length > 0) remark(`Left in place, since Mote did not make them: ${some(others)}.`);
    if (outgoing.length === 0) return [];
    const file = automaticPath(folder, deed);
    remarkOnLeftOut((await takeBackup(place, file)).leftOut);
    print(`The data as it was is in ${file}, which holds its secrets.`);
    return outgoing;
  };
  return onDisk(`${deed} ${folder}`, async () => {
    const place = await placeOf(inputs);
    checkIsMotes(place, !fill);
    const unlock = await claim(folder);
    try {
      if (!flags.yes) await confirm(question);
      await withBackups(folder, async () => {
        await swap(folder, (fresh) => exchange(place, fresh));
        await prune(folder, place.keptMax);
      });
    } finally {
      await unlock();
    }
  });
}
