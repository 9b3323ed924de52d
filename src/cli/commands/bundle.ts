import { createHash } from "node:crypto";
import {
  cpSync,
  createReadStream,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { create } from "tar";
import { Settings } from "../../kernel/config/settings.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { MoteError } from "../../kernel/errors.js";
import { packagePath } from "../../kernel/paths.js";
import { onDisk } from "../../kernel/storage/durable.js";
import { listOf } from "../../kernel/text.js";
import { MODEL_SETTINGS } from "../../llm/store/settings.js";
import { type Command, expectArgs, print, printJson, remark, usageError } from "../command.js";
import { buildDeb } from "../service/deb.js";
import { isPresent, modelsOf, type NeededModel } from "../service/models.js";
import { system } from "../service/programs.js";
import { ARCHES, type Arch, manifestOf } from "../service/tree.js";

/** The one folder in the archive. */
const TOP = "mote-bundle";

async function sha256Of(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

/** A model of the owner's gets a plain name, which the settings can give wherever the bundle is installed. */
function bundledName({ setting, path, isOwn }: NeededModel): string {
  return isOwn ? `${setting.toLowerCase()}.gguf` : basename(path);
}

function checkModels(models: NeededModel[]): void {
  const own = models.find(({ isOwn, setting }) => isOwn && /^(STT|TTS)_/.test(setting));
  if (own) throw usageError(`A bundle takes speech models only by name, and ${own.setting} is a path. Unset it.`);
  const missing = [...new Set(models.filter((model) => !isPresent(model)).map(({ name }) => name))];
  if (missing.length === 0) return;
  throw new MoteError("not_found", `The bundle lacks ${listOf(missing)}. Run: mote model pull, or mote voice setup`);
}

/** The board's own defaults may name other models. No other setting travels, so neither does any secret. */
function settingsText(config: Config, models: NeededModel[]): string {
  const values = {
    OFFLINE: true,
    ...Object.fromEntries(MODEL_SETTINGS.map((setting) => [setting, "none"])),
    ...Object.fromEntries(models.map((model) => [model.setting, model.isOwn ? bundledName(model) : model.name])),
    ...(config.STT === "builtin" ? {} : { STT_MODEL: undefined }),
  };
  return Object.entries(values)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}\n`))
    .join("");
}

/** Lays the bundle out in `top`. The models are links, so that they are written only once. */
async function layOut(top: string, arch: Arch, config: Config, models: NeededModel[]): Promise<void> {
  mkdirSync(join(top, "models"), { recursive: true });
  const files = [basename(buildDeb(arch, top)), "install.sh", "settings"];
  cpSync(packagePath("packaging", "install.sh"), join(top, "install.sh"));
  writeFileSync(join(top, "settings"), settingsText(config, models));
  for (const [name, path] of new Map(models.map((model) => [join("models", bundledName(model)), model.path]))) {
    symlinkSync(path, join(top, name));
    files.push(...(statSync(path).isDirectory() ? readdirSync(path).map((file) => join(name, file)) : [name]));
  }
  const sums = await Promise.all(files.map(async (file) => `${await sha256Of(join(top, file))}  ${file}\n`));
  writeFileSync(join(top, "SHA256SUMS"), sums.join(""));
}

async function writeBundle(path: string, arch: Arch, config: Config, models: NeededModel[]): Promise<void> {
  const work = mkdtempSync(join(dirname(path), ".mote-bundle-"));
  try {
    await layOut(join(work, TOP), arch, config, models);
    // The package is compressed already, and weights do not shrink.
    const gzip = /\.t?gz$/.test(path) && { level: 1 };
    await create({ file: join(work, "draft"), cwd: work, follow: true, portable: true, gzip }, [TOP]);
    // It is often written to a stick, which is pulled out as soon as the checksum shows.
    system("sync", join(work, "draft"));
    renameSync(join(work, "draft"), path);
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

function targetOf(given: string, name: string): string {
  const found = statSync(given, { throwIfNoEntry: false });
  if (given.endsWith("/") || found?.isDirectory()) return resolve(given, name);
  if (!found || /\.(tar|tar\.gz|tgz)$/.test(given)) return resolve(given);
  throw usageError(`${given} exists, and is not named like a bundle. Give another name, ending in .tar.`);
}

const bundle: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, flags.out ? 0 : 1, "mote bundle [FILE] [--arch ARCH]");
  const arch = ARCHES.find((each) => each === (flags.arch ?? process.arch).replace(/^x64$/, "amd64"));
  if (!arch) throw usageError(`A bundle is for a 64-bit system. Give --arch ${listOf([...ARCHES], "or")}.`);
  const path = targetOf(flags.out ?? args[0] ?? ".", `mote-${manifestOf(packagePath()).version}-${arch}.tar`);
  const { config } = await Settings.load(inputs);
  const models = modelsOf(config);
  checkModels(models);
  const names = [...new Set(models.map(({ name }) => name))];
  remark(`Packing Mote for ${arch}, with ${names.length > 0 ? listOf(names) : "no model"}.`);
  await onDisk(`write ${path}`, () => writeBundle(path, arch, config, models));
  const sha256 = await sha256Of(path);
  if (flags.json) printJson({ path, arch, bytes: statSync(path).size, sha256, models: names });
  else print(`${sha256}  ${path}`);
  remark(`On the board: tar -xf ${basename(path)} && sudo sh ${TOP}/install.sh`);
  return 0;
};

export default bundle;
