/** Bundles Mote into dist/. With --types, adds the declarations of the public API. */
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";

const shared: BuildOptions = {
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  minifySyntax: true,
  minifyWhitespace: true,
  external: ["node-llama-cpp", "bufferutil", "utf-8-validate"],
  // Its main entry is UMD, which hides its requires from the bundler.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  banner: { js: 'import{createRequire as _r}from"node:module";const require=_r(import.meta.url);' },
  logLevel: "warning",
};

// One build for each entry: chunks that are shared between entries come out small and many, and each costs memory.
const entries = {
  index: "src/index.ts",
  "model-worker": "src/llm/local/worker.ts",
  "model-fetcher": "src/llm/store/fetcher.ts",
  mote: "src/cli/main.ts",
};

if (process.argv.includes("--types")) rmSync("dist", { recursive: true, force: true });
for (const [name, path] of Object.entries(entries)) await build({ ...shared, entryPoints: { [name]: path } });
if (process.argv.includes("--types")) execFileSync("tsc", ["-p", "tsconfig.types.json"], { stdio: ["ignore", 2, 2] });
