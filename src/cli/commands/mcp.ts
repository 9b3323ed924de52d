import { existsSync, mkdirSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Result } from "../../control/methods.js";
import { systemClock } from "../../kernel/clock.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { FOLDER_MODE } from "../../kernel/storage/durable.js";
import { readUserText } from "../../kernel/storage/user-file.js";
import { clip, counted, listOf } from "../../kernel/text.js";
import {
  configPath,
  parseServers,
  type ServerEntry,
  type ServerSpec,
  specOf,
  warningName,
} from "../../toolbox/mcp/config.js";
import { addServer, removeServer } from "../../toolbox/mcp/edit.js";
import { type Listing, nameOf, omissionsOf } from "../../toolbox/mcp/tools.js";
import { askOwner, withClient } from "../client.js";
import {
  type Command,
  expectArgs,
  type Flags,
  print,
  printJson,
  printTable,
  remark,
  subcommands,
  usageError,
} from "../command.js";

const ADD_FORM =
  "mote mcp add NAME URL [--header 'NAME: VALUE'], or mote mcp add NAME [--env NAME=VALUE] -- PROGRAM ARGS";
const NAME = /^[A-Za-z][\w-]{0,31}$/;
const NAMES_SHOWN = 20;

const readServers = (folder: string): Promise<ServerEntry[]> => parseServers(readUserText(configPath(folder)), folder);

/** A running Mote would see the change only when it next needs a tool. */
const tellOwner = (folder: string): Promise<unknown> => askOwner(folder, "mcpServers").catch(() => {});

function pairs(texts: string[] | undefined, separator: string): Record<string, string> | undefined {
  const entries = texts?.map((text) => {
    const at = text.indexOf(separator);
    if (at < 1) throw usageError(`Usage: ${ADD_FORM}`);
    return [text.slice(0, at).trim(), text.slice(at + 1).trim()];
  });
  return entries && Object.fromEntries(entries);
}

function entryOf(words: string[], { header, env }: Flags): object {
  // The reader of flags puts a space before a negative number.
  const line = words.map((word) => word.replace(/^ (?=-\d)/, ""));
  const [target = "", ...args] = line;
  const isUrl = target.includes("://");
  if (isUrl ? env || args.length > 0 : header) throw usageError(`Usage: ${ADD_FORM}`);
  if (isUrl) return { ...(/\/sse\/?(\?|$)/.test(target) && { type: "sse" }), url: target, headers: pairs(header, ":") };
  const isFromHere = line.some((word) => !isAbsolute(word) && existsSync(word));
  return { command: target, args, env: pairs(env, "="), cwd: isFromHere ? process.cwd() : undefined };
}

async function tryServer(spec: ServerSpec, { config }: Settings): Promise<Listing> {
  const { Connection } = await import("../../toolbox/mcp/connection.js");
  const connection = new Connection(spec, { config, clock: systemClock });
  return connection.open().finally(() => connection.close());
}

const add: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 2, Number.POSITIVE_INFINITY, ADD_FORM);
  const [name = "", ...words] = args;
  const { folder } = inputs;
  if (!NAME.test(name)) throw usageError("A server's name is a letter, and then up to 31 letters, digits, _ or -.");
  if ((await readServers(folder)).some((server) => server.name === name)) {
    throw usageError(`There is a server named ${name} already. First run: mote mcp remove ${name}`);
  }
  const entry = entryOf(words, flags);
  const settings = await Settings.load(inputs);
  mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
  let listing: Listing;
  try {
    listing = await tryServer(specOf(entry, folder), settings);
  } catch (error) {
    const code = error instanceof MoteError ? error.code : "unavailable";
    throw new MoteError(code, `${name} was not added: ${messageOf(error)}`);
  }
  addServer(folder, name, entry);
  await tellOwner(folder);
  const names = listing.tools.map((tool) => tool.name).map((tool, _, all) => nameOf(name, tool, all));
  const shown = [...names.slice(0, NAMES_SHOWN), ...(names.length > NAMES_SHOWN ? ["more"] : [])];
  if (flags.json) printJson({ name, tools: names });
  else print(`Added ${name}, with ${counted(names.length, "tool")}${names.length > 0 ? `: ${listOf(shown)}` : ""}.`);
  if (listing.omitted.length > 0) remark(`Mote ${omissionsOf(listing)}`);
  if (!settings.config.MCP_CLIENT) remark("It is not used until you run: mote config set MCP_CLIENT true");
  return 0;
};

/** Not the rest of a URL or a command line, which may hold a key. */
const targetOf = (spec?: ServerSpec): string => (!spec ? "" : "url" in spec ? new URL(spec.url).origin : spec.line[0]);

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote mcp list [--json]");
  const entries = await readServers(inputs.folder);
  const ask = (): Promise<Result<"mcpServers">> =>
    withClient(inputs, (client) => client.request("mcpServers", {}), { LOG_LEVEL: "error" });
  const { isOn, owners, warnings } = entries.length > 0 ? await ask() : { isOn: true, owners: [], warnings: [] };
  const servers = entries.map(({ name, spec, problem }) => {
    const fault = problem ?? warnings.find((warning) => warning.name === warningName(name))?.detail;
    const state = fault ? "problem" : spec && isOn ? "ready" : "off";
    const tools = owners.filter((owner) => owner === name).length;
    return { name, state, tools, target: targetOf(spec), problem: fault };
  });
  if (flags.json) printJson(servers);
  else if (servers.length === 0) remark(`There are no MCP servers. Add one with ${ADD_FORM}`);
  else {
    printTable(servers.map(({ name, state, tools, target }) => [name, state, counted(tools, "tool"), target]));
    for (const { problem } of servers) if (problem) print(problem);
  }
  return 0;
};

const remove: Command = async ({ args, inputs: { folder } }) => {
  expectArgs(args, 1, 1, "mote mcp remove NAME");
  const [name = ""] = args;
  if (!(await readServers(folder)).some((server) => server.name === name)) {
    throw new MoteError("not_found", `There is no MCP server named "${clip(name, 40)}". See: mote mcp list`);
  }
  removeServer(folder, name);
  await tellOwner(folder);
  print(`Removed ${name}.`);
  return 0;
};

const manage = subcommands("mcp", { list, add, remove });

const mcp: Command = async (invocation) => {
  if (invocation.args.length > 0) return manage(invocation);
  await (await import("../mcp-stdio.js")).serveOnStdio(invocation.inputs);
  return 0;
};

export default mcp;
