import { join, resolve } from "node:path";
import * as z from "zod/mini";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { isRecord } from "../../kernel/json.js";
import type { CommandLine } from "../../kernel/program.js";
import { foldKeys, keyOf, onlyKeys, parseUserJson, withoutVersion } from "../../kernel/storage/user-file.js";
import { check } from "../../kernel/zod.js";

const SERVERS_MAX = 32;
const SECRET_NAME = /key|token|secret|pass|auth|credential|cookie/i;
/** Long, unbroken and no path: a credential, whatever it is called. */
const SECRET_VALUE = /^[^\s/]\S{15,}$/;

type Values = Record<string, string>;

export interface ProgramSpec {
  line: CommandLine;
  env: Values;
  cwd: string;
}

export interface RemoteSpec {
  url: string;
  headers: Values;
  /** It speaks the HTTP transport that came before Streamable HTTP. */
  isSse: boolean;
}

export type ServerSpec = (ProgramSpec | RemoteSpec) & { secrets: string[] };

/** An entry with neither a spec nor a problem is switched off. */
export interface ServerEntry {
  name: string;
  spec?: ServerSpec;
  problem?: string;
}

const scalar = z.pipe(z.union([z.string(), z.number(), z.boolean()]), z.transform(String));

/** Other programs' keys are let through, so that their files can be pasted. */
const entrySchema = z.object({
  command: z.optional(z.string().check(z.trim())),
  args: z._default(z.array(scalar), []),
  env: z._default(z.record(z.string(), scalar), {}),
  cwd: z._default(z.string().check(z.trim()), "."),
  url: z.optional(z.string()),
  server_url: z.optional(z.string()),
  serverurl: z.optional(z.string()),
  headers: z._default(z.record(z.string(), scalar), {}),
  type: z.optional(z.string().check(z.trim(), z.toLowerCase())),
});

export const configPath = (folder: string): string => join(folder, "mcp.json");

/** What a server's fault is filed under in `mote doctor`. */
export const warningName = (server: string): string => `mcp server ${server}`;

/** VS Code says `servers`. */
export function serversKey(root: object): string {
  const typedAs = (key: RegExp): string | undefined => Object.keys(root).find((typed) => key.test(keyOf(typed)));
  return typedAs(/^mcp_?servers$/) ?? typedAs(/^servers$/) ?? "mcpServers";
}

function expand(text: string): string {
  return text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    const value = process.env[name] ?? fallback;
    if (value === undefined) throw new MoteError("setting", `the variable ${name} is not set for Mote.`);
    return value;
  });
}

const expandAll = (values: Values): Values =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expand(value)]));

function secretsIn(pairs: Iterable<[string, string]>): string[] {
  return [...pairs]
    .filter(([name, value]) => SECRET_NAME.test(name) || SECRET_VALUE.test(value))
    .flatMap(([, value]) => [value, value.replace(/^(Bearer|Basic|Token) +/i, "")]);
}

function remoteSpec(address: string, headers: Values, isSse: boolean): ServerSpec {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new MoteError("setting", "the url must start with http(s)://.");
  if (url.username) throw new MoteError("setting", "move the login from the url to an Authorization header.");
  for (const [name, value] of Object.entries(headers)) {
    if (/^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[\t -~]*$/.test(value)) continue;
    throw new MoteError("setting", "a header needs a name without spaces, and one line of ASCII as its value.");
  }
  return { url: url.href, headers, isSse, secrets: secretsIn([...Object.entries(headers), ...url.searchParams]) };
}

export function specOf(entry: unknown, folder: string): ServerSpec {
  const fields = check(entrySchema, entry, "setting", "written wrongly");
  const { command, args, cwd, url = fields.server_url ?? fields.serverurl } = fields;
  if (url && !command) return remoteSpec(expand(url), expandAll(fields.headers), fields.type === "sse");
  if (url || !command) throw new MoteError("setting", 'give it either a "command" or a "url".');
  const env = expandAll(fields.env);
  const flags = [...args.join("\n").matchAll(/^(--[\w-]+)[=\n]([^-].*)/gm)];
  const given = flags.flatMap(([, flag = "", value = ""]) => (SECRET_NAME.test(flag) ? value : []));
  const secrets = [...secretsIn(Object.entries(env)), ...given];
  return { line: [command, ...args], env, cwd: resolve(folder, cwd), secrets };
}

/** Throws a mistake in the file as a whole. One in an entry stays with that entry. */
export async function parseServers(text: string | undefined, folder: string): Promise<ServerEntry[]> {
  const path = configPath(folder);
  const root = withoutVersion(await parseUserJson(text ?? "{}", path), path);
  const servers = root[serversKey(root)] ?? (Object.values(root).some(isRecord) ? undefined : {});
  if (!isRecord(servers)) {
    throw new MoteError("setting", `${path}: expected { "mcpServers": { "NAME": { "command": ... } } }.`);
  }
  return Object.entries(servers).map(([name, written], n) => {
    try {
      if (n >= SERVERS_MAX) throw new MoteError("setting", `only ${SERVERS_MAX} servers are used. Remove some.`);
      const known = onlyKeys(written, [...Object.keys(entrySchema.shape), "disabled", "enabled"]);
      const entry = foldKeys(known, "written wrongly", ["env", "headers"]);
      const isOff =
        isRecord(entry) && (keyOf(String(entry.disabled)) === "true" || keyOf(String(entry.enabled)) === "false");
      return isOff ? { name } : { name, spec: specOf(entry, folder) };
    } catch (error) {
      return { name, problem: `${path}: "${name}": ${messageOf(error)}` };
    }
  });
}
