/** Runs a command on the system service's data folder, for root, for its user and for the members of its group. */
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { resolve } from "node:path";
import { MoteError } from "../../kernel/errors.js";
import { SYSTEM } from "../../kernel/paths.js";
import { isVisitor } from "../client.js";
import type { Command, Invocation } from "../command.js";
import { shellLine, system } from "./programs.js";
import { installedUnit, isHidden } from "./unit.js";

/** These have no use for the service's folder, or find it themselves. */
const APART = ["demo", "completions", "service"];
/** These work on files, where the rest ask the service. */
const ON_FILES = /^(init|run|doctor|menuconfig|model|skill|openapi|backup|restore|reset|bundle|voice setup|mcp \S+)\b/;
/** These take a path of the caller's, and run nothing that the data folder names, so root stays root for them. */
const WITH_OWN_FILES = /^(backup|restore|bundle|skill|openapi|eval|voice ask|voice say)\b/;

export function sudoError(why: string, argv: string[] = process.argv.slice(2)): MoteError {
  return new MoteError("refused", `${why} Run: sudo mote ${shellLine(argv)}`);
}

function checkMember(): void {
  try {
    accessSync(SYSTEM.data, constants.R_OK | constants.X_OK);
  } catch {
    const join = `Run \`sudo usermod -aG mote ${userInfo().username}\` if you have not, and log in again`;
    throw new MoteError("refused", `Mote is a service here, for the group mote. ${join}. Or set MOTE_HOME.`);
  }
}

/** The service would say that there is no such file. */
function checkDocuments(paths: string[]): void {
  const hidden = paths.map((path) => resolve(path)).find(isHidden);
  if (!hidden) return;
  const folder = `${SYSTEM.data}/documents`;
  const copy = `sudo mkdir -p ${folder} && sudo cp -r ${shellLine(paths)} ${folder} && sudo chown -R mote: ${folder}`;
  throw new MoteError("refused", `The service cannot see ${hidden}. Run: ${copy} && mote knowledge add ${folder}`);
}

/** A file that root left there would be closed to the service, and its plug-ins must never run as root. */
async function asRoot(line: string, run: () => Promise<number>): Promise<number> {
  const { uid, gid } = statSync(SYSTEM.data);
  if (WITH_OWN_FILES.test(line)) return run().finally(() => system("chown", "-hR", `${uid}:${gid}`, SYSTEM.data));
  const groups = /^SupplementaryGroups=(.*)/m.exec(installedUnit())?.[1]?.split(" ") ?? [];
  process.setgroups?.([gid, ...groups]);
  process.setgid?.(gid);
  process.setuid?.(uid);
  process.env.HOME = SYSTEM.data;
  // A child process cannot be started from a folder that its user may not enter.
  if (!existsSync(`${process.cwd()}/.`)) process.chdir(SYSTEM.data);
  return run();
}

export async function runOnService(name: string, command: Command, invocation: Invocation): Promise<number> {
  if (APART.includes(name) || !existsSync(SYSTEM.data)) return command(invocation);
  const { args, inputs } = invocation;
  if (name === "knowledge" && args[0] === "add") checkDocuments(args.slice(1));
  const env = { ...inputs.env, XDG_CACHE_HOME: SYSTEM.cache };
  const run = (): Promise<number> => command({ ...invocation, inputs: { ...inputs, env, folder: SYSTEM.data } });
  const line = [name, ...args].join(" ");
  if (process.geteuid?.() === 0) return asRoot(line, run);
  if (!isVisitor(SYSTEM.data)) return run();
  checkMember();
  const needsFiles = sudoError("This works on the service's own files.");
  if (ON_FILES.test(line)) throw needsFiles;
  return run().catch((error) => {
    const isClosed = error instanceof MoteError && error.code === "storage" && error.message.includes(SYSTEM.data);
    throw isClosed && error.message.includes("permission denied") ? needsFiles : error;
  });
}
