/** What `mote jobs`, `mote rules` and `mote task` share: each subcommand is one call of a tool. */
import { statSync } from "node:fs";
import type { Params } from "../control/methods.js";
import { foldKeys, parseUserJson, readUserText } from "../kernel/storage/user-file.js";
import { runCall } from "./call.js";
import { withClient } from "./client.js";
import { type Command, expectArgs, printJson, usageError } from "./command.js";

type Args = Record<string, unknown>;

/** With `ranMs`, so that a rule can be given back as `list --json` prints it. */
const VERBATIM = ["args", "metadata", "payload", "ranMs"];
const CHOICES = ["after", "before", "sun", "part"];

/** `form` is its usage, where each word in capitals is one argument, and one in brackets may be left out. */
export function calling(name: string, form: string, argsOf: (words: string[]) => Args | Promise<Args>): Command {
  const slots = form.split(" ").filter((word) => /^\[?[A-Z]/.test(word));
  const least = slots.filter((slot) => !slot.startsWith("[")).length;
  return async ({ args: words, ...rest }) => {
    expectArgs(words, least, form.includes("...") ? Number.POSITIVE_INFINITY : slots.length, form);
    const args = JSON.stringify(await argsOf(words));
    return runCall(rest, (client, approve) => client.request("callTool", { name, args, approve }));
  };
}

/** A person gets the tool's words, and a script the data. */
export function listing(of: Params<"agenda">["of"], told: Command): Command {
  return async (invocation) => {
    if (!invocation.flags.json || invocation.args.length > 0) return told(invocation);
    printJson(await withClient(invocation.inputs, (client) => client.request("agenda", { of })));
    return 0;
  };
}

/** An argument that is a JSON object, the name of a file that holds one, or else words for the field `key`. */
export async function objectIn(argument: string, key: string): Promise<Args> {
  if (argument.trimStart().startsWith("{")) return read(argument, "The argument");
  const isFile = /^\S+\.jsonc?$/i.test(argument) || isReadable(argument);
  if (!isFile) return { [key]: argument };
  const text = readUserText(argument);
  if (text === undefined) throw usageError(`There is no file ${argument}.`);
  return read(text, argument);
}

const read = async (text: string, path: string): Promise<Args> =>
  foldKeys(await parseUserJson(text, path), path, VERBATIM, CHOICES);

function isReadable(path: string): boolean {
  try {
    return !statSync(path).isDirectory();
  } catch {
    return false;
  }
}
