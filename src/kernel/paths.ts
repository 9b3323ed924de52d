import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

export type Env = Readonly<Record<string, string | undefined>>;

function findPackageRoot(): string {
  let folder = import.meta.dirname;
  while (!existsSync(join(folder, "Kconfig.json")) && folder !== dirname(folder)) folder = dirname(folder);
  return folder;
}

const root = findPackageRoot();

/** A file that ships with Mote, whether this code runs from the bundle or from source. */
export function packagePath(...parts: string[]): string {
  return join(root, ...parts);
}

export function moteVersion(): string {
  return JSON.parse(readFileSync(packagePath("package.json"), "utf8")).version;
}

/** Where `mote service install` puts things. `usersFile` is there for as long as the service is. */
export const SYSTEM = { data: "/var/lib/mote", cache: "/var/cache", usersFile: "/etc/sysusers.d/mote.conf" };

/** Where a bundle's installer puts its models, for the service and every user. */
export const BUNDLED_MODELS = packagePath("bundled-models");

/** An absolute path. Settings do not pass through a shell, so `~` is expanded here. */
export function expandPath(path: string): string {
  return resolve(path.replace(/^~(?=\/|$)/, () => homedir()));
}

export function dataFolder(env: Env): string {
  return expandPath(env.MOTE_HOME?.trim() || join(env.XDG_DATA_HOME || "~/.local/share", "mote"));
}

export function defaultModelFolder(env: Env): string {
  if (existsSync(BUNDLED_MODELS)) return BUNDLED_MODELS;
  return expandPath(join(env.XDG_CACHE_HOME || "~/.cache", "mote", "models"));
}
