/** Brings what a user has set up in their own folders over to the service. Their copy stays as it is. */
import { cpSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Value } from "../../kernel/config/kconfig.js";
import { type ConfigInputs, configPath } from "../../kernel/config/layers.js";
import type { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import { connectToOwner } from "../../kernel/net/control-socket.js";
import { BUNDLED_MODELS, dataFolder } from "../../kernel/paths.js";
import { remark } from "../command.js";
import { isPresent, modelsOf } from "./models.js";
import { system } from "./programs.js";
import { isHidden } from "./unit.js";

/** What a person writes. All else in a data folder is one board's own: keys, tokens, ids and history. */
const FOR_IMAGES = [
  ...["devices.json", "overrides.json", "policy.json", "mcp.json", "HEARTBEAT.md"],
  ...["boards", "config", "agents", "skills", "scripts", "openapi"],
];

/** The folders of whoever called sudo, where `mote init` will have run. */
export function callersInputs(inputs: ConfigInputs): ConfigInputs {
  const { SUDO_USER } = inputs.env;
  const home = SUDO_USER && process.geteuid?.() === 0 && system("getent", "passwd", SUDO_USER).split(":")[5];
  if (!home) return inputs;
  const env = { XDG_DATA_HOME: join(home, ".local/share"), XDG_CACHE_HOME: join(home, ".cache"), ...inputs.env };
  return { ...inputs, env, folder: dataFolder(env) };
}

/** Never replaces a file. The settings go last, because they are what marks the service as set up. */
export async function carryData(from: string, to: string, isImage: boolean): Promise<void> {
  if ((await connectToOwner(from))?.destroy()) {
    throw new MoteError("busy", `A Mote is running on ${from}. Stop it first, so that the service can take over.`);
  }
  const isWanted = (path: string): boolean =>
    path !== configPath(from) && path !== join(from, "mote.sock") && !path.endsWith(".tmp");
  for (const name of isImage ? FOR_IMAGES : [""]) {
    if (!existsSync(join(from, name))) continue;
    cpSync(join(from, name), join(to, name), { recursive: true, force: false, dereference: true, filter: isWanted });
  }
  if (existsSync(configPath(from))) cpSync(configPath(from), configPath(to), { dereference: true });
  remark(`Copied ${isImage ? "the settings in " : ""}${from} to ${to}.`);
}

/** Copies the models that the service could not see where they are. Returns the settings that must follow them. */
export function carryModels(
  { config, sources }: Settings,
  folder: string,
  isImage: boolean,
): Record<string, Value | undefined> {
  const staysPut = sources.MODEL_DIR !== "default" && !isHidden(config.MODEL_DIR) && !isImage;
  if (staysPut || config.MODEL_DIR === BUNDLED_MODELS) return {};
  const changes: Record<string, Value | undefined> = { MODEL_DIR: undefined };
  for (const { setting, name, path, isOwn } of modelsOf(config).filter(isPresent)) {
    if (isOwn && !(path.endsWith(".gguf") && (isImage || isHidden(path)))) continue;
    if (isOwn) changes[setting] = basename(path);
    const target = join(folder, basename(path));
    if (existsSync(target)) continue;
    remark(`Copying ${name} to ${folder}.`);
    mkdirSync(folder, { recursive: true });
    rmSync(`${target}.tmp`, { recursive: true, force: true });
    cpSync(path, `${target}.tmp`, { recursive: true, dereference: true });
    system("sync", "--file-system", folder);
    renameSync(`${target}.tmp`, target);
  }
  return changes;
}
