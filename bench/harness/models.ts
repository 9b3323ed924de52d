import { tmpdir } from "node:os";
import { join } from "node:path";
import { resolveConfig } from "../../src/kernel/config/layers.js";
import { isOn, MODEL_SETTINGS } from "../../src/llm/store/settings.js";
import { ModelStore } from "../../src/llm/store/store.js";

const { config } = await resolveConfig({ folder: join(tmpdir(), "mote-bench-no-such-folder"), env: process.env });
const store = new ModelStore({ config, log: console });

/** The path of a model, which is downloaded if it is absent. */
export function fetchModel(name: string): Promise<string> {
  return store.pull(name).done;
}

/** Beforehand, so that no case is graded on a download. */
export async function fetchDefaultModels(): Promise<void> {
  for (const setting of MODEL_SETTINGS) if (isOn(setting, config)) await fetchModel(config[setting]);
}
