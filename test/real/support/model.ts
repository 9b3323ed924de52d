import { ModelStore } from "../../../src/llm/store/store.js";
import { memoryLog, testConfig } from "../../support/basics.js";

/** The path of a real model. It is downloaded once, into the user's model folder, and kept for later runs. */
export async function pullModel(name = "smollm2-360m") {
  const config = await testConfig({ MODEL_DIR: process.env.MOTE_MODEL_DIR ?? "" });
  return new ModelStore({ config, log: memoryLog() }).pull(name).done;
}
