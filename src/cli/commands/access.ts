import type { Params, Result } from "../../control/methods.js";
import type { ConfigInputs } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import type { Invitation } from "../../kernel/net/http-phone.js";
import { Client, withClient } from "../client.js";
import { type Command, expectArgs, print, printJson, printTable, remark, subcommands } from "../command.js";
import { roleIn } from "../role-flag.js";

/** Scanners want dark on light, whatever the terminal's own colours are. */
const [WHITE_ON_BLACK, PLAIN] = ["\x1b[97;40m", "\x1b[0m"];

/** Asks the owner of the data folder. If there is none, it takes the folder for a moment, and starts nothing. */
export async function askKeyring<M extends "phones" | "addPhone" | "revokePhone">(
  inputs: ConfigInputs,
  method: M,
  params: Params<M>,
): Promise<Result<M>> {
  const running = await Client.connect(inputs.folder);
  if (running) return running.request(method, params).finally(() => running.close());
  const [{ Runtime }, { HANDLERS }] = await Promise.all([import("../../runtime.js"), import("../../control/serve.js")]);
  const runtime = new Runtime(await Settings.load(inputs), { isService: false });
  try {
    await runtime.socket.claim(inputs.folder);
  } catch (error) {
    if (!(error instanceof MoteError && error.code === "busy")) throw error;
    return withClient(inputs, (client) => client.request(method, params));
  }
  try {
    return await HANDLERS[method](runtime, params, { signal: new AbortController().signal, onStatus: remark });
  } finally {
    await runtime.socket.close();
  }
}

export async function showInvitation({ name, role, link, warning }: Invitation): Promise<void> {
  const { renderUnicodeCompact } = await import("uqr");
  const lines = renderUnicodeCompact(link, { border: 4 }).split("\n");
  const isColoured = process.stdout.isTTY && !process.env.NO_COLOR;
  for (const line of lines) process.stdout.write(isColoured ? `${WHITE_ON_BLACK}${line}${PLAIN}\n` : `${line}\n`);
  print(link);
  remark(`Scan the code or open the link to log in as ${name} (${role}). It is shown only now, so keep it private.`);
  if (link.startsWith("https:")) remark("The browser warns about Mote's own certificate. Choose to go on.");
  if (warning) remark(warning);
}

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote access list [--json]");
  const phones = await askKeyring(inputs, "phones", {});
  const rows = phones.map(({ name, role, created, id }) => [name, role, created.slice(0, 10), id]);
  if (flags.json) printJson(phones);
  else if (rows.length === 0) remark("No phone has a token. Give one: mote access add NAME");
  else printTable([["NAME", "ROLE", "ADDED", "ID"], ...rows]);
  return 0;
};

const add: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, Infinity, "mote access add NAME [--role owner|member|guest]");
  const role = roleIn(flags);
  const invitation = await askKeyring(inputs, "addPhone", { name: args.join(" "), role });
  if (flags.json) printJson(invitation);
  else await showInvitation(invitation);
  return 0;
};

const revoke: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, Infinity, "mote access revoke NAME");
  const phone = await askKeyring(inputs, "revokePhone", { ref: args.join(" ") });
  if (flags.json) printJson(phone);
  else print(`Revoked ${phone.name}.`);
  remark("Any jobs and rules that were made with this token are removed. The log names them.");
  return 0;
};

export default subcommands("access", { list, add, revoke });
