import { existsSync, readdirSync } from "node:fs";
import { type Command, expectArgs, print } from "../command.js";
import { replaceData } from "../replace.js";

const reset: Command = async (invocation) => {
  expectArgs(invocation.args, 0, 0, "mote reset [--yes]");
  const { folder } = invocation.inputs;
  if (!existsSync(folder) || readdirSync(folder).every((name) => name === "backups")) {
    print(`${folder} is fresh already.`);
    return 0;
  }
  await replaceData(invocation, "reset", `Remove the settings, keys, notes, chats, jobs and workspace in ${folder}?`);
  print("Mote is reset. It makes new keys at its next start, so phones and nodes must be paired again.");
  return 0;
};

export default reset;
