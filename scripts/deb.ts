/** Builds the Debian packages into build/: for both architectures, or for those that are named. */
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { extract } from "tar";
import { buildDeb } from "../src/cli/service/deb.js";
import { ARCHES, BUILD_FOLDER, manifestOf, nativePackages } from "../src/cli/service/tree.js";
import { packagePath } from "../src/kernel/paths.js";

const locked: Record<string, { version: string; integrity: string }> = JSON.parse(
  readFileSync(packagePath("package-lock.json"), "utf8"),
).packages;

/** npm installs native code only for the machine that it runs on. */
function fetchNative(name: string): void {
  const { version, integrity } = locked[`node_modules/${name}`] ?? {};
  const folder = join(BUILD_FOLDER, "node_modules", name);
  const nearest = [folder, packagePath("node_modules", name)].find((each) => existsSync(each));
  if (nearest && manifestOf(nearest).version === version) return;
  const draft = `${folder}.tmp`;
  for (const old of [folder, draft]) rmSync(old, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  const packed = execFileSync("npm", ["pack", "--loglevel=error", `${name}@${version}`], { cwd: dirname(draft) });
  const file = join(dirname(draft), String(packed).trim());
  if (`sha512-${createHash("sha512").update(readFileSync(file)).digest("base64")}` !== integrity) {
    throw new Error(`${file} is not what package-lock.json expects. Check your npm registry.`);
  }
  extract({ file, cwd: draft, strip: 1, sync: true });
  rmSync(file);
  renameSync(draft, folder);
}

const named = process.argv.slice(2);
const arches = ARCHES.filter((arch) => named.length === 0 || named.includes(arch));
if (arches.length < named.length) throw new Error(`Usage: npm run deb -- [${ARCHES.join("] [")}]`);
mkdirSync(BUILD_FOLDER, { recursive: true });
for (const arch of arches) {
  for (const name of nativePackages(arch)) fetchNative(name);
  const path = buildDeb(arch, BUILD_FOLDER);
  console.log(`${relative(".", path)}  ${(statSync(path).size / 1e6).toFixed(1)} MB`);
}
