import { isDeepStrictEqual } from "node:util";
import { makePrivate } from "../../kernel/config/secrets.js";
import { messageOf } from "../../kernel/errors.js";
import { readUserText } from "../../kernel/storage/user-file.js";
import type { Host, Supply } from "../family.js";
import { configPath, parseServers, type ServerEntry, warningName } from "./config.js";
import type { Link } from "./link.js";

const without = (all: ServerEntry[], others: ServerEntry[]): ServerEntry[] =>
  all.filter((entry) => !others.some((other) => isDeepStrictEqual(entry, other)));

/** The tools of the servers in mcp.json. The file is read at each use, so that an edit applies at once. */
export default function mcpTools(host: Host): Supply {
  const path = configPath(host.folder);
  const links = new Map<string, Link>();
  let entries: ServerEntry[] = [];
  let applied: string | undefined;
  let isStopped = false;

  async function drop({ name }: ServerEntry): Promise<void> {
    await links.get(name)?.close();
    links.delete(name);
    host.warn(warningName(name), undefined);
  }

  async function start({ name, spec, problem }: ServerEntry): Promise<void> {
    if (problem) host.warn(warningName(name), problem);
    if (!spec) return;
    for (const secret of spec.secrets) host.hide(secret);
    // The SDK is large, and a file may name no server.
    const { Link } = await import("./link.js");
    if (!isStopped) links.set(name, new Link(name, spec, host));
  }

  async function follow(): Promise<void> {
    const text = readUserText(path);
    if (text === applied) return;
    if (text !== undefined) for (const warning of makePrivate(path)) host.log.warn(warning);
    const wanted = await parseServers(text, host.folder);
    await Promise.all(without(entries, wanted).map(drop));
    await Promise.all(without(wanted, entries).map(start));
    [entries, applied] = [wanted, text];
  }

  host.onStop(() => {
    isStopped = true;
    return Promise.all([...links.values()].map((link) => link.close()));
  });

  return async () => {
    // While the file has a mistake, the servers that are running stay in use.
    host.warn("mcp file", await follow().then(() => undefined, messageOf));
    await Promise.all([...links.values()].map(({ ready }) => ready));
    return entries.flatMap(({ name }) => links.get(name)?.tools ?? []);
  };
}
