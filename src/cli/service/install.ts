import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { editConfig } from "../../kernel/config/edit.js";
import { SYMBOL_NAMES } from "../../kernel/config/kconfig.js";
import { type ConfigInputs, configPath, isStrongerThanFile } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { SYSTEM } from "../../kernel/paths.js";
import { onDisk, readIfPresent, writeDurably } from "../../kernel/storage/durable.js";
import { type Command, expectArgs, type Flags, print, remark, usageError } from "../command.js";
import { sudoError } from "./access.js";
import { callersInputs, carryData, carryModels } from "./carry.js";
import { serviceFacts, system } from "./programs.js";
import { HEADER, isHidden, PACKAGED, type Program, RULES_FILE, serviceFiles, thisProgram, UNIT_FILE } from "./unit.js";

const ENABLED_LINK = "/etc/systemd/system/multi-user.target.wants/mote.service";
const PUBLIC_FILE = 0o644;
const GROUP_FOLDER = 0o750;

function isReachable(path: string): boolean {
  return path === "/" || (!isHidden(path) && (statSync(path).mode & 0o005) !== 0 && isReachable(dirname(path)));
}

function programFor(root: string): Program {
  const program = thisProgram();
  const [node, mote] = program.map((path) => (isReachable(path) ? undefined : path));
  if (root !== "/") return node || mote || existsSync(join(root, PACKAGED.at(-1) ?? "")) ? PACKAGED : program;
  if (!node && !mote) return program;
  const fix = node
    ? "Install Node for the whole system, from Debian 13 or NodeSource"
    : "Install the package that `npm run deb` builds, or move this folder to /opt";
  throw new MoteError("refused", `The service's user could not read ${node ?? mote}. ${fix}, and run this again.`);
}

/** Where the files go. On this machine that takes root and a running systemd, which are tried before any change. */
function rootOf({ root = "/", yes }: Flags): string {
  if (root === "") throw usageError("--root takes a folder.");
  const path = join(root, UNIT_FILE);
  if (!yes && readIfPresent(path)?.toString().startsWith(HEADER) === false) {
    throw new MoteError("refused", `Mote did not write ${path}. Add --yes to go ahead and lose it.`);
  }
  if (resolve(root) !== "/") return resolve(root);
  if (process.geteuid?.() !== 0) throw sudoError("Only root can change a service.");
  serviceFacts();
  return "/";
}

/** The service's own folder once it is set up. Until then the caller's, which an image gets only through MOTE_HOME. */
export function originOf(inputs: ConfigInputs, root: string): ConfigInputs {
  const folder = join(root, SYSTEM.data);
  const own = { ...inputs, folder, env: { ...inputs.env, XDG_CACHE_HOME: join(root, SYSTEM.cache) } };
  return existsSync(configPath(folder)) || (root !== "/" && !inputs.env.MOTE_HOME) ? own : callersInputs(inputs);
}

/** Fills the service's folders, and gives the settings that it will then have. */
async function prepareData(inputs: ConfigInputs, root: string): Promise<Settings> {
  const [folder, isImage] = [join(root, SYSTEM.data), root !== "/"];
  const origin = await Settings.load(originOf(inputs, root));
  const from = origin.inputs.folder;
  for (const path of [folder, join(root, SYSTEM.cache, "mote")]) mkdirSync(path, { recursive: true });
  chmodSync(folder, GROUP_FOLDER);
  const moved = carryModels(origin, join(root, SYSTEM.cache, "mote", "models"), isImage);
  if (from !== folder && existsSync(from)) await carryData(from, folder, isImage);
  // The service has none of this command's flags and variables.
  const given = SYMBOL_NAMES.filter((name) => isStrongerThanFile(origin.sources[name]));
  const changes = { ...Object.fromEntries(given.map((name) => [name, origin.config[name]])), ...moved };
  const own = { ...inputs, folder, env: { XDG_CACHE_HOME: SYSTEM.cache }, overrides: {} };
  const unshared = isImage ? { WS_TOKEN: undefined, MQTT_CLIENT_ID: undefined } : {};
  await editConfig(own, { ...changes, ...unshared });
  return Settings.load(own);
}

function warnOfHidden(settings: Settings): void {
  for (const { name, value } of settings.list()) {
    const path = [value].flat().find((each) => isHidden(String(each).replace(/^~\//, "/home/")));
    if (path) remark(`The service cannot see ${path}. Move it into ${SYSTEM.data}, and set ${name} again.`);
  }
}

function makeUser(root: string): void {
  system("systemd-sysusers", `--root=${root}`, join(root, SYSTEM.usersFile));
  if (process.geteuid?.() !== 0) return;
  const owner = /^mote:[^:]*:(\d+:\d+)/m.exec(readFileSync(join(root, "etc/passwd"), "utf8"))?.[1] ?? "mote:";
  system("chown", "-hR", owner, join(root, SYSTEM.data), join(root, SYSTEM.cache, "mote"));
}

/** For a step without which the service is still worth having. */
function attempt(step: () => unknown, consequence: string): void {
  try {
    step();
  } catch (error) {
    remark(`${messageOf(error)} ${consequence}`);
  }
}

function start(user: string | undefined, hasRules: boolean): void {
  if (hasRules) {
    const subsystems = ["gpio", "i2c-dev", "leds", "pwm"].map((name) => `--subsystem-match=${name}`);
    const apply = (): string =>
      system("udevadm", "control", "--reload") + system("udevadm", "trigger", "--settle", ...subsystems);
    attempt(apply, "The pins become Mote's at the next boot.");
  }
  if (user && user !== "root" && !system("id", "-nG", user).split(/\s/).includes("mote")) {
    system("usermod", "-aG", "mote", user);
    remark(`${user} is now in the group mote. Log in again, or run \`newgrp mote\`, to use mote without sudo.`);
  }
  system("systemctl", "daemon-reload");
  try {
    system("systemctl", "restart", "mote.service");
  } catch {
    throw new MoteError("unavailable", "The service is installed, but did not start. See: sudo mote service logs");
  }
}

async function installIn(root: string, inputs: ConfigInputs): Promise<void> {
  const program = programFor(root);
  // sudo keeps a strict umask, and systemd's files and the models are for all to read.
  process.umask(0o022);
  const settings = await prepareData(inputs, root);
  warnOfHidden(settings);
  const files = serviceFiles(settings, program);
  for (const path of [...files.keys(), ENABLED_LINK]) mkdirSync(dirname(join(root, path)), { recursive: true });
  for (const [path, text] of files) writeDurably(join(root, path), text, PUBLIC_FILE);
  rmSync(join(root, ENABLED_LINK), { force: true });
  symlinkSync(UNIT_FILE, join(root, ENABLED_LINK));
  if (root !== "/") return attempt(() => makeUser(root), "Run systemd-sysusers in the image, to make the user mote.");
  makeUser(root);
  start(inputs.env.SUDO_USER, files.get(RULES_FILE) !== `${HEADER}\n`);
}

export const install: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote service install [--root FOLDER]");
  const root = rootOf(flags);
  await onDisk(`install the service in ${root}`, () => installIn(root, inputs));
  // In a chroot, systemctl agrees to everything and does nothing.
  const isRunning = root === "/" && serviceFacts().ActiveState === "active";
  print(isRunning ? "Mote is running, and starts at boot. See: mote service status" : `Wrote ${join(root, UNIT_FILE)}`);
  return 0;
};

export const uninstall: Command = async ({ args, flags }) => {
  expectArgs(args, 0, 0, "mote service uninstall [--root FOLDER]");
  const root = rootOf(flags);
  const isInstalled = existsSync(join(root, UNIT_FILE));
  if (root === "/" && isInstalled) system("systemctl", "stop", "mote.service");
  for (const path of [ENABLED_LINK, UNIT_FILE, RULES_FILE, SYSTEM.usersFile]) rmSync(join(root, path), { force: true });
  if (root === "/") system("systemctl", "daemon-reload");
  const kept = `Its user stays, and so do ${join(root, SYSTEM.data)} and ${join(root, SYSTEM.cache, "mote")}.`;
  print(isInstalled ? `Removed the service. ${kept}` : "The service is not installed.");
  return 0;
};
