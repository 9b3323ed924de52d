import { existsSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { unescape as unescapeUrl } from "node:querystring";
import type { ConfigInputs } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import { offlineError } from "../../kernel/net/offline.js";
import { expandPath } from "../../kernel/paths.js";
import { readUserText } from "../../kernel/storage/user-file.js";
import { clip, decodeText } from "../../kernel/text.js";
import { parseSkill, SKILL_BYTES_MAX } from "../../toolbox/skills/format.js";
import { SkillLibrary } from "../../toolbox/skills/library.js";
import { MAIN_FILE } from "../../toolbox/skills/store.js";
import { type Command, expectArgs, print, printJson, printTable, remark, subcommands } from "../command.js";

const DOWNLOAD_MS = 30_000;

interface Source {
  text: string;
  /** Of its Markdown file, on disk or in a URL. */
  path: string;
  /** Present if the files beside it belong to it. */
  folder?: string;
}

const open = ({ folder }: ConfigInputs): SkillLibrary =>
  new SkillLibrary({ folder, warn: (_name, problem) => void (problem && remark(problem)) });

async function download(url: string, inputs: ConfigInputs): Promise<Source> {
  const { config } = await Settings.load(inputs);
  if (config.OFFLINE) throw offlineError("that skill", "Give its file instead");
  const { request } = await import("../../kernel/net/web-client.js");
  const signal = AbortSignal.timeout(DOWNLOAD_MS);
  const { status, body, isCut } = await request(
    { url, signal, bytesMax: SKILL_BYTES_MAX, isTrusted: true },
    config,
  ).catch((error) => {
    throw signal.aborted ? new MoteError("timeout", `The server sent no skill in ${DOWNLOAD_MS / 1000} s.`) : error;
  });
  if (status !== 200) throw new MoteError("unavailable", `The server answered with status ${status}. Check the URL.`);
  if (isCut) throw new MoteError("too_large", `That is over ${SKILL_BYTES_MAX / 1024} KB. Use the raw Markdown file.`);
  return { text: decodeText(body), path: unescapeUrl(new URL(url).pathname) };
}

function readSource(source: string): Source {
  const given = expandPath(source);
  const folder = existsSync(`${given}/`) ? given : undefined;
  const path = folder ? join(folder, MAIN_FILE) : given;
  const text = readUserText(path);
  if (text !== undefined) return { text, path, folder };
  throw new MoteError("not_found", `There is no ${path}. Give a Markdown file, a folder with ${MAIN_FILE}, or a URL.`);
}

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote skill list [--json]");
  const library = open(inputs);
  const skills = (await library.list()).map(({ name, title, description, path }) => {
    return { name, title, description, path, origin: path.startsWith(library.store.folder) ? "added" : "built-in" };
  });
  if (flags.json) printJson(skills);
  else printTable(skills.map(({ name, origin, description }) => [name, origin, clip(description, 100)]));
  return 0;
};

const add: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, 2, "mote skill add FILE|FOLDER|URL [NAME]");
  const [source = "", chosen] = args;
  const { text, path, folder } = /^https?:\/\//i.test(source) ? await download(source, inputs) : readSource(source);
  const { wantedName } = await parseSkill(text, path);
  const name = chosen ?? (wantedName || (basename(path) === MAIN_FILE ? basename(dirname(path)) : parse(path).name));
  const library = open(inputs);
  const { store } = library;
  if (store.holdersOf(name).length > 0) {
    const fix = `Give another NAME, or first run: mote skill remove ${name}`;
    throw new MoteError("refused", `There is already a skill named ${name}. ${fix}`);
  }
  const isShipped = (await library.list()).some((skill) => skill.name === name);
  if (folder) store.saveBundle(name, text, folder);
  else await store.save(name, text);
  if (flags.json) printJson({ name });
  else print(`Added the skill ${name}${isShipped ? ", in place of the built-in one" : ""}.`);
  return 0;
};

const remove: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, 1, "mote skill remove NAME");
  const [name = ""] = args;
  if (!open(inputs).store.remove(name)) {
    throw new MoteError("not_found", `No added skill is named ${name}, and built-in ones stay. See: mote skill list`);
  }
  if (flags.json) printJson({ name });
  else print(`Removed the skill ${name}.`);
  return 0;
};

export default subcommands("skill", { list, add, remove });
