import { mkdirSync, rmSync } from "node:fs";
import { Settings } from "../../kernel/config/settings.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { offlineError } from "../../kernel/net/offline.js";
import { request } from "../../kernel/net/web-client.js";
import { FOLDER_MODE, storageError, writeDurably } from "../../kernel/storage/durable.js";
import { clip, counted } from "../../kernel/text.js";
import { check } from "../../kernel/zod.js";
import { type Api, loadApi, readApi } from "../../toolbox/openapi/api.js";
import { DOCUMENT_BYTES_MAX, parseDocument } from "../../toolbox/openapi/document.js";
import {
  ACCESS_VERSION,
  type Access,
  accessSchema,
  documentFile,
  documentFiles,
  documentsFolder,
  readDocumentBytes,
} from "../../toolbox/openapi/files.js";
import { type Command, expectArgs, print, printJson, printTable, remark, subcommands, usageError } from "../command.js";

const NAME = /^[A-Za-z][\w-]{0,31}$/;

/** Without the login and the query, which may be secret. */
const shown = ({ origin, pathname }: URL): string => origin + pathname;
const serversOf = ({ endpoints }: Api): string[] => [...new Set(endpoints.map(({ server }) => shown(server.url)))];

function readHeader(line: string): [string, string] {
  const at = line.indexOf(":");
  if (at < 1) throw usageError("--header takes 'Name: value'.");
  return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
}

async function download(url: string, { baseUrl = url, headers }: Access, config: Config): Promise<Buffer> {
  const wanted = { url, signal: new AbortController().signal, bytesMax: DOCUMENT_BYTES_MAX, isTrusted: true };
  const { host, origin } = new URL(url);
  if (config.OFFLINE) throw offlineError(`the document at ${host}`, "Give its file instead");
  let reply = await request(wanted, config);
  // The headers are for the API, and its document is often kept by someone else.
  if (headers && [401, 403].includes(reply.status) && new URL(baseUrl).origin === origin) {
    reply = await request({ ...wanted, headers }, config);
  }
  if (reply.status >= 300) throw new MoteError("unavailable", `${host} answered with HTTP ${reply.status}.`);
  if (reply.isCut)
    throw new MoteError("too_large", `The document at ${host} is larger than ${DOCUMENT_BYTES_MAX / 2 ** 20} MB.`);
  return reply.body;
}

const add: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 2, 3, "mote openapi add NAME FILE_OR_URL [BASE_URL] [--header 'Name: value']");
  const [name = "", from = "", baseUrl] = args;
  if (!NAME.test(name)) throw usageError("A name is a letter, then up to 31 letters, digits, _ or -.");
  const source = /^https?:\/\//i.test(from) && URL.canParse(from) ? shown(new URL(from)) : undefined;
  const headers = flags.header && Object.fromEntries(flags.header.map(readHeader));
  const access = check(accessSchema, { version: ACCESS_VERSION, baseUrl, source, headers }, "usage", "Cannot add it");
  const { config } = await Settings.load(inputs);
  const bytes = source ? await download(from, access, config) : readDocumentBytes(from);
  const { document, isJson } = await parseDocument(bytes, source ?? from);
  const api = readApi(name, document, access, source ?? from);

  const folder = documentsFolder(inputs.folder);
  const earlier = documentFiles(inputs.folder).filter((file) => file.name === name);
  try {
    mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
    // In this order, no document is ever paired with the headers and the trust of another.
    for (const { path } of earlier) rmSync(path);
  } catch (error) {
    throw storageError(`write to ${folder}`, error);
  }
  const { path, accessPath } = documentFile(inputs.folder, `${name}.${isJson ? "json" : "yaml"}`);
  writeDurably(accessPath, `${JSON.stringify(access, null, 2)}\n`);
  writeDurably(path, bytes);

  for (const problem of api.problems) remark(problem);
  if (!config.OPENAPI) remark("OPENAPI is off. To use the tools, run: mote config set OPENAPI true");
  const [tools, servers] = [api.endpoints.map((endpoint) => endpoint.name), serversOf(api)];
  const verb = earlier.length > 0 ? "Replaced" : "Added";
  if (flags.json) printJson({ name, servers, tools, problems: api.problems });
  else print(`${verb} ${name}, which calls ${servers.join(", ")}. Its tools: ${clip(tools.join(", "), 500)}`);
  return 0;
};

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote openapi list [--json]");
  const rows = [];
  for (const file of documentFiles(inputs.folder)) {
    const api = await loadApi(file).catch(
      (error): Api => ({ endpoints: [], secrets: [], problems: [messageOf(error)] }),
    );
    const tools = api.endpoints.map(({ name }) => name);
    rows.push({ name: file.name, servers: serversOf(api), tools, problems: api.problems });
  }
  if (flags.json) printJson(rows);
  else if (rows.length === 0) remark("There are no OpenAPI documents. Add one with: mote openapi add NAME FILE_OR_URL");
  else {
    printTable(rows.map(({ name, tools, servers }) => [name, counted(tools.length, "tool"), servers.join(", ")]));
    for (const problem of rows.flatMap(({ problems }) => problems)) remark(problem);
  }
  return 0;
};

const remove: Command = async ({ args, inputs }) => {
  expectArgs(args, 1, 1, "mote openapi remove NAME");
  const [name = ""] = args;
  const files = documentFiles(inputs.folder).filter((file) => file.name === name);
  if (files.length === 0) {
    throw new MoteError("not_found", `There is no document named "${clip(name, 40)}". See: mote openapi list`);
  }
  for (const path of [...files.map((file) => file.path), ...files.map((file) => file.accessPath)]) {
    try {
      rmSync(path, { force: true });
    } catch (error) {
      throw storageError(`remove ${path}`, error);
    }
  }
  print(`Removed ${name}.`);
  return 0;
};

export default subcommands("openapi", { list, add, remove });
