/** Bundles Mote into dist/. With --types, adds the declarations of the public API. */
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { relative, resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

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
  alias: {
    // Its main entry is UMD, which hides its requires from the bundler.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
    // A copy of Node's own streams, for browsers.
    "readable-stream": "node:stream",
  },
  plugins: [lazyBuiltins, withoutUnused],
  banner: { js: 'const require=process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  logLevel: "warning",
};

// One build for each entry: chunks that are shared between entries come out small and many, and each costs memory.
const entries = {
  index: "src/index.ts",
  "model-worker": "src/llm/local/worker.ts",
  "model-fetcher": "src/llm/store/fetcher.ts",
  mote: "src/cli/main.ts",
};

rmSync("dist", { recursive: true, force: true });
for (const [name, path] of Object.entries(entries)) {
  const options = { ...shared, entryPoints: { [name]: path } };
  const { metafile } = await build({ ...options, write: false, metafile: true });
  const units = name.startsWith("model") ? [] : Object.values(metafile.outputs).flatMap(({ entryPoint }) => entryPoint ?? []);
  await build({ ...options, plugins: [...(shared.plugins ?? []), oneCoreChunk(units.filter((unit) => unit !== entries.mote))] });
}
if (process.argv.includes("--types")) execFileSync("tsc", ["-p", "tsconfig.types.json"], { stdio: ["ignore", 2, 2] });
