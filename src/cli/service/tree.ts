/** Copies what Mote needs in order to run on one architecture, and nothing else. */
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { packagePath } from "../../kernel/paths.js";

export const ARCHES = ["arm64", "amd64"] as const;
export type Arch = (typeof ARCHES)[number];

/** Where `npm run deb` puts its packages, and the native code of the other architecture. */
export const BUILD_FOLDER = packagePath("build");

/** What the build leaves outside dist/, and zod, which plug-ins borrow. */
const EXTERNAL = ["node-llama-cpp", "sherpa-onnx-node", "@jitl/quickjs-wasmfile-release-sync", "zod"];
const FOR_COMPILING = ["cmake-js", "node-addon-api"];
const NEVER_RUN =
  /(?<!licen[cs]e)\.(map|[cm]?ts|md|bundle|cpp|h|cmake|patch)$|(^|\/)(node_modules|tests?|examples?|templates|\.github)$/i;
const CHUNK_NAME = /[\w.-]+-[A-Z0-9]{8}\.c?js/g;

const manifestSchema = z.object({
  version: z.string(),
  description: z._default(z.string(), ""),
  files: z._default(z.array(z.string()), []),
  dependencies: z._default(z.record(z.string(), z.string()), {}),
});

export function manifestOf(folder: string): z.infer<typeof manifestSchema> {
  return manifestSchema.parse(JSON.parse(readFileSync(join(folder, "package.json"), "utf8")));
}

/** The builds for the CPU. Those for GPUs are twenty times the size. */
export function nativePackages(arch: Arch): string[] {
  const cpu = arch === "amd64" ? "x64" : arch;
  return [`@node-llama-cpp/linux-${cpu}`, `sherpa-onnx-linux-${cpu}`];
}

/** The folder whose node_modules has the package, looking upwards as Node does. */
function holderOf(name: string, from: string): string {
  if (existsSync(join(from, "node_modules", name, "package.json"))) return from;
  if (from !== dirname(from)) return holderOf(name, dirname(from));
  const fix = "Run `npm run deb` in a clone of Mote, which fetches it, or use a machine of that architecture";
  throw new MoteError("not_found", `The package ${name} is not at hand. ${fix}.`);
}

/** `copies` maps each package to its copy, so that one that lies inside another keeps its place there. */
function copyPackage(name: string, from: string, target: string, copies: Map<string, string>): void {
  const holder = holderOf(name, from);
  const folder = join(holder, "node_modules", name);
  if (copies.has(folder)) return;
  const copy = join(copies.get(holder) ?? target, "node_modules", name);
  copies.set(folder, copy);
  const filter = (path: string): boolean => !NEVER_RUN.test(relative(folder, path));
  cpSync(folder, copy, { recursive: true, dereference: true, filter });
  for (const needed of Object.keys(manifestOf(folder).dependencies)) {
    if (!FOR_COMPILING.includes(needed)) copyPackage(needed, folder, target, copies);
  }
}

/** Only those that the copied entries lead to: a working tree keeps earlier builds' too, for a service that runs on. */
function copyChunks(dist: string): void {
  const paths = new Set(readdirSync(dist).filter((name) => /\.c?js$/.test(name)));
  for (const path of paths) {
    for (const name of readFileSync(join(dist, path), "latin1").match(CHUNK_NAME) ?? []) {
      const chunk = join("chunks", name);
      if (paths.has(chunk) || !existsSync(packagePath("dist", chunk))) continue;
      cpSync(packagePath("dist", chunk), join(dist, chunk));
      paths.add(chunk);
    }
  }
}

export function copyTree(arch: Arch, target: string): void {
  const copies = new Map<string, string>();
  for (const name of nativePackages(arch)) copyPackage(name, BUILD_FOLDER, target, copies);
  for (const name of EXTERNAL) copyPackage(name, packagePath(), target, copies);
  const leftOut = ["chunks", "compiled", "types"];
  const filter = (path: string): boolean => !leftOut.includes(relative(packagePath("dist"), path));
  for (const name of [...manifestOf(packagePath()).files, "package.json", "LICENSE", "README.md"]) {
    cpSync(packagePath(name), join(target, name), { recursive: true, dereference: true, filter });
  }
  copyChunks(join(target, "dist"));
}
