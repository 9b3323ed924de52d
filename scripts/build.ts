/** Bundles Mote into dist/. With --types, adds the declarations of the public API. */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Plugin, transform } from "esbuild";
import { buildConsole } from "./build-console.js";

/** Importing a built-in as ESM reads every lazy getter on it, which loads modules that nobody asked for. */
const lazyBuiltins: Plugin = {
  name: "lazy-builtins",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "import-statement" ? { path, namespace: "builtin" } : { path, external: true },
    );
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = require("${path}");`,
    }));
  },
};

/** mqtt.js loads these for browsers and for its own dialler, and Mote uses neither. */
const withoutUnused: Plugin = {
  name: "without-unused",
  setup(bundler) {
    bundler.onResolve({ filter: /^(worker-timers|socks)$/ }, ({ path }) => ({ path, namespace: "unused" }));
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** mqtt.js traces each step of each packet, and pays for that even while nobody listens. */
const withoutTracing: Plugin = {
  name: "without-tracing",
  setup(bundler) {
    bundler.onResolve({ filter: /^debug$/ }, ({ path, importer }) =>
      /node_modules.(mqtt|mqtt-packet|number-allocator)\b/.test(importer) ? { path, namespace: "silent" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "silent" }, () => ({ contents: "module.exports = () => () => {};" }));
  },
};

/** Classic zod shares its files with zod/mini, and all that it uses of them would land in the core. So it gets a copy. */
const classicZodApart: Plugin = {
  name: "classic-zod-apart",
  setup(bundler) {
    const namespace = "classic-zod";
    bundler.onResolve({ filter: /^zod(\/v4)?$/ }, ({ path }) => ({
      path: fileURLToPath(import.meta.resolve(path)),
      namespace,
    }));
    bundler.onResolve({ filter: /^\./, namespace }, ({ path, importer }) => ({
      path: resolve(dirname(importer), path),
      namespace,
      sideEffects: false,
    }));
    bundler.onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: readFileSync(path) }));
  },
};

/**
 * esbuild cuts a chunk for every set of lazy units that share some code, and Node takes about a millisecond to load
 * each. So each unit is made to share all of the core, which then is one chunk.
 */
function oneCoreChunk(units: string[]): Plugin {
  const core = ["src/runtime.ts", "src/api/index.ts", "src/kernel/config/settings.ts"];
  const imports = core.map((path) => `import ${JSON.stringify(resolve(path))};`).join("");
  return {
    name: "one-core-chunk",
    setup(bundler) {
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const isUnit = units.includes(relative(".", path)) && !core.includes(relative(".", path));
        return isUnit ? { contents: imports + readFileSync(path, "utf8"), loader: "ts" } : undefined;
      });
    },
  };
}

const AS_COMMONJS = { format: "cjs", define: { "import.meta.dirname": "__dirname" } } as const;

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
  external: [
    "node-llama-cpp",
    "sherpa-onnx-node",
    "@jitl/quickjs-wasmfile-release-sync",
    "bufferutil",
    "utf-8-validate",
  ],
  alias: {
    // Its main entry is UMD, which hides its requires from the bundler.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
    // A copy of Node's own streams, for browsers.
    "readable-stream": "node:stream",
  },
  plugins: [lazyBuiltins, withoutUnused, withoutTracing, classicZodApart],
  banner: { js: 'const require=process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  logLevel: "warning",
};

/** The options for one entry. Each is built alone, because chunks shared between entries come out small and many. */
async function optionsFor(name: string, path: string, more: BuildOptions = {}): Promise<BuildOptions> {
  const options = { ...shared, entryPoints: { [name]: path }, ...more };
  const { metafile } = await build({ ...options, write: false, metafile: true });
  const entries = Object.values(metafile.outputs).flatMap(({ entryPoint }) => entryPoint ?? []);
  const units = entries.filter((entry) => entry !== path && entry !== "src/cli/code-cache.ts");
  return { ...options, plugins: [...(shared.plugins ?? []), oneCoreChunk(units)] };
}

/** Node starts CommonJS a fifth sooner, but esbuild splits only ESM. So the command is split first, then converted. */
async function buildCommand(): Promise<void> {
  const options = await optionsFor("mote", "src/cli/main.ts", { outExtension: { ".js": ".cjs" }, banner: {} });
  for (const { path, text } of (await build({ ...options, write: false })).outputFiles) {
    const { code } = await transform(text, {
      ...AS_COMMONJS,
      minifyWhitespace: true,
      supported: { "dynamic-import": false },
    });
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, code, { mode: code.startsWith("#!") ? 0o755 : 0o644 });
  }
}

// Only for a package: a service that is running from dist/ still needs its old chunks.
if (process.argv.includes("--types")) rmSync("dist", { recursive: true, force: true });
await build({ ...shared, entryPoints: { "model-worker": "src/llm/local/worker.ts" } });
await build({ ...shared, entryPoints: { "model-fetcher": "src/llm/store/fetcher.ts" } });
await build({ ...shared, entryPoints: { "sandbox-worker": "src/toolbox/sandbox/worker.ts" } });
await build({ ...shared, entryPoints: { "speech-worker": "src/voice/engine/worker.ts" } });
await build({ ...shared, entryPoints: { "knowledge-worker": "src/memory/knowledge/reading/worker.ts" } });
await build({ ...shared, entryPoints: { "backup-worker": "src/control/backup-worker.ts" } });
await build({
  ...AS_COMMONJS,
  bundle: true,
  platform: "node",
  entryPoints: ["src/cli/compile.ts"],
  outfile: "dist/compile.cjs",
});
await buildConsole("dist/console");
await build(await optionsFor("index", "src/index.ts"));
if (process.argv.includes("--types")) execFileSync("tsc", ["-p", "tsconfig.types.json"], { stdio: ["ignore", 2, 2] });
// Last, because its presence tells `bootstrap.mjs` that the build is whole.
await buildCommand();
if (spawnSync(process.execPath, ["dist/compile.cjs"], { stdio: ["ignore", 2, 2] }).status !== 0) {
  console.error("No code cache was made, so Mote starts more slowly. To try again: node dist/compile.cjs");
}
