import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { MoteError } from "../../kernel/errors.js";
import { readArchive } from "../../kernel/storage/archive.js";
import { clip } from "../../kernel/text.js";
import { type Command, expectArgs, print } from "../command.js";
import { replaceData } from "../replace.js";
import { holdStale } from "../stale.js";

const restore: Command = async (invocation) => {
  const { args, inputs } = invocation;
  expectArgs(args, 1, 1, "mote restore FILE [--yes]");
  const [given = ""] = args;
  const file = [resolve(given), resolve(inputs.folder, "backups", given)].find(existsSync);
  if (!file) throw new MoteError("not_found", `There is no ${given}. Backups are kept in ${inputs.folder}/backups.`);
  const what = `the backup of ${clip((await readArchive(file)).createdAt, 30).replace(/T(\d+:\d+).*/, " $1 UTC")}`;
  let held: string[] = [];
  await replaceData(invocation, "restore", `Replace the data in ${inputs.folder} with ${what}?`, async (fresh) => {
    await readArchive(file, fresh);
    held = await holdStale(fresh, inputs);
  });
  print([`Restored ${what}. Tokens and pairings are as they were then.`, ...held].join("\n"));
  return 0;
};

export default restore;
