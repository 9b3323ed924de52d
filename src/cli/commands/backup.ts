import { existsSync, lchownSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { MoteError } from "../../kernel/errors.js";
import type { Env } from "../../kernel/paths.js";
import { takeBackup, timeStamp, withBackups } from "../../kernel/storage/backups.js";
import { onDisk } from "../../kernel/storage/durable.js";
import { type Command, expectArgs, print, printJson, remark, usageError } from "../command.js";
import { placeOf, remarkOnLeftOut } from "../replace.js";

function freshIn(folder: string): string {
  const stem = join(folder, `mote-${timeStamp()}`);
  let path = `${stem}.tar.gz`;
  for (let count = 2; existsSync(path); count++) path = `${stem}_${count}.tar.gz`;
  return path;
}

function targetOf(given: string): string {
  const path = resolve(given);
  if (given.endsWith("/") || statSync(path, { throwIfNoEntry: false })?.isDirectory()) return freshIn(path);
  if (!existsSync(path) || /\.(tar\.gz|tgz)$/.test(path)) return path;
  throw usageError(`${path} exists, and is not named like a backup. Give another name, ending in .tar.gz.`);
}

/** Whoever called sudo must be able to copy a backup in their own folder off the board. */
function giveToCaller(path: string, { SUDO_UID, SUDO_GID }: Env): void {
  if (SUDO_UID && statSync(dirname(path)).uid === Number(SUDO_UID))
    lchownSync(path, Number(SUDO_UID), Number(SUDO_GID));
}

const backup: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, flags.out ? 0 : 1, "mote backup [FILE]");
  const { folder } = inputs;
  if (!existsSync(folder)) throw new MoteError("not_found", `There is nothing to back up: ${folder} does not exist.`);
  const place = await placeOf(inputs);
  const { path, files, leftOut } = await onDisk(`back up ${folder}`, () =>
    withBackups(folder, async () => {
      const path = targetOf(flags.out ?? args[0] ?? `${folder}/backups/`);
      return { path, ...(await takeBackup(place, path)) };
    }),
  );
  if (process.geteuid?.() === 0) giveToCaller(path, inputs.env);
  if (flags.json) printJson({ path, bytes: statSync(path).size, files, leftOut });
  else print(path);
  remarkOnLeftOut(leftOut);
  remark("It holds secrets: keys, tokens, notes and chats. Keep it private, and keep a copy off this board.");
  return 0;
};

export default backup;
