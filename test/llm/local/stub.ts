import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { packagePath } from "../../../src/kernel/paths.js";
import { tempFolder } from "../../support/basics.js";

const bundles = new Map();

/** The path of the real worker with a stub for node-llama-cpp, to pass as `workerPath`. It lasts for one test. */
export function stubWorker(engine: "working" | "absent" | "unloadable" | "aborting" = "working") {
  if (!bundles.has(engine)) {
    const stub = { "node-llama-cpp": packagePath("test/llm/local/stub-engine.ts") };
    const { outputFiles } = buildSync({
      entryPoints: [packagePath("src/llm/local/worker.ts")],
      bundle: true,
      write: false,
      format: "esm",
      platform: "node",
      define: { ENGINE: JSON.stringify(engine) },
      // From a temporary folder, the real package cannot be found.
      ...(engine === "absent" ? { external: ["node-llama-cpp"] } : { alias: stub }),
    });
    bundles.set(engine, outputFiles[0].text);
  }
  const folder = tempFolder();
  // The worker finds the packaged adapter and head from its own place.
  for (const name of ["Kconfig.json", "models"]) symlinkSync(packagePath(name), join(folder, name));
  const path = join(folder, "model-worker.mjs");
  writeFileSync(path, bundles.get(engine));
  return path;
}

export interface Script {
  /**
   * The first rule whose pattern `when` matches the last user turn or tool result gives the reply. `say` is an answer,
   * in which $ASKED stands for that turn, or a call such as `@read_file {"path": "a"}`. `end` is what follows it.
   */
  replies?: { when?: string; say?: string; end?: "hang" | "abort" | "ramble" }[];
  /** Makes it an encoder of this name, whose vectors count a text's letters. The text "hang" never ends. */
  encoder?: string;
  load?: "hang" | "fail";
  /** The size that the model claims before it is loaded. */
  claimMb?: number;
  /** Native memory that it really holds once loaded. */
  holdMb?: number;
}

/** A model file for the stub engine. Set LLM_LOCAL_MODEL to its `path`; `calls` lists what the engine was asked. */
export function stubModel(script: Script = {}) {
  const path = join(tempFolder(), "stub.gguf");
  writeFileSync(path, `GGUF${JSON.stringify(script)}`);
  const lines = () =>
    existsSync(`${path}.calls`) ? readFileSync(`${path}.calls`, "utf8").split("\n").slice(0, -1) : [];
  return {
    path,
    calls: (name) =>
      lines()
        .map((line) => JSON.parse(line))
        .filter(({ call }) => call === name),
  };
}
