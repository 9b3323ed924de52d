import type { Config } from "../../kernel/config/symbols.gen.js";
import { MB } from "../../kernel/memory-guard.js";
import type { EncoderSetting, ModelSetting } from "../store/settings.js";
import type { Gpu, Target } from "./protocol.js";
import type { WorkerProcess } from "./worker-process.js";

const SMALLEST_MODEL = "smollm2-135m";

/** The most that an encoder reads of a request, its two marks included. */
const TEXT_TOKENS_MAX = 64;

/** What differs between running the general model and running an encoder. */
export interface Role {
  setting: ModelSetting;
  /** Node and the engine, before any weights. */
  workerBytes: number;
  nodeFlags: string[];
  contextTokens(config: Config): number;
  /** An encoder is too small to gain from one. */
  gpu?(config: Config): Gpu | undefined;
  /** 0 keeps the model loaded. */
  idleS(config: Config): number;
  load(worker: WorkerProcess, target: Target, checkRoom: (bytes: number) => void): Promise<unknown>;
  waysToFit(name: string | undefined): string;
}

export const GENERAL: Role = {
  setting: "LLM_LOCAL_MODEL",
  workerBytes: 90 * MB,
  nodeFlags: [],
  contextTokens: (config) => config.LLM_LOCAL_CONTEXT,
  gpu: ({ LLM_LOCAL_GPU }) => (LLM_LOCAL_GPU === "off" ? undefined : LLM_LOCAL_GPU),
  idleS: (config) => (config.LLM_LOCAL_PRELOAD ? 0 : config.LLM_LOCAL_IDLE_S),
  async load(worker, target, checkRoom) {
    checkRoom((await worker.run("measure", target)).bytes);
    return worker.run("load", target);
  },
  waysToFit(name) {
    const other =
      name === SMALLEST_MODEL ? "LLM_REMOTE_URL" : `LLM_LOCAL_MODEL to a smaller model, such as ${SMALLEST_MODEL}`;
    return `Raise the limit, lower LLM_LOCAL_CONTEXT, or set ${other}.`;
  },
};

export function encoderRole(setting: EncoderSetting): Role {
  return {
    setting,
    // An encoder keeps no cache of tokens, so its size is known without measuring.
    workerBytes: 120 * MB,
    // Each vector leaves a native buffer behind that only a collection frees, and this makes collections frequent.
    nodeFlags: ["--max-semi-space-size=1"],
    contextTokens: () => TEXT_TOKENS_MAX,
    idleS: (config) => (config.INTERPRETER_PRELOAD ? 0 : config.INTERPRETER_IDLE_S),
    load: (worker, target) => worker.run("loadEncoder", target),
    waysToFit: () => `Raise the limit, or set ${setting} to none.`,
  };
}
