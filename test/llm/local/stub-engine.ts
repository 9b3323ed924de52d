/** Stands in for node-llama-cpp inside the real worker. `stub.ts` builds it in, and says how to script it. */
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { MB } from "../../../src/kernel/memory-guard.js";

declare const ENGINE: string;

const never = () => new Promise(() => {});
const held = [];

const scriptOf = (path) => JSON.parse(readFileSync(path, "utf8").slice("GGUF".length));

const pieces = [];
const ids = new Map();
function tokenOf(bytes) {
  const key = bytes.toString("latin1");
  if (!ids.has(key)) ids.set(key, pieces.push(bytes) - 1);
  return ids.get(key);
}

/** Up to four letters a token. Like a real vocabulary, it splits other characters into bytes. */
function tokenize(text) {
  return [...text.matchAll(/ ?[!-~]{1,4}|./gsu)].flatMap(([piece]) =>
    piece.charCodeAt(0) < 0x80
      ? [tokenOf(Buffer.from(piece))]
      : [...Buffer.from(piece)].map((byte) => tokenOf(Buffer.of(byte))),
  );
}

function abort(message) {
  console.error(message);
  // Like an abort, but it leaves no core file.
  process.kill(process.pid, "SIGUSR2");
  return never();
}

class Sequence {
  tokens = [];
  busy = false;

  constructor(model, contextSize) {
    Object.assign(this, { model, contextSize });
  }

  get nextTokenIndex() {
    return this.tokens.length;
  }

  compareContextTokens(tokens) {
    const index = this.tokens.findIndex((token, at) => token !== tokens[at]);
    return { firstDifferentIndex: index < 0 ? this.tokens.length : index };
  }

  getRestoreToPrefixIndexEvaluationSize = () => 0;
  takeCheckpoint = async () => {};

  async adaptStateToTokens(tokens) {
    if (this.busy) throw new Error("two requests share the sequence at once");
    this.tokens.length = this.compareContextTokens(tokens).firstDifferentIndex;
  }

  async evaluateWithoutGeneratingNewTokens(tokens) {
    this.tokens.push(...tokens);
  }

  async *evaluate(tokens) {
    const { script, history, record, llama } = this.model;
    const [asked, opening] = [history.at(-2).text, history.at(-1).response[0]];
    const rule = script.replies?.find(({ when = "" }) => new RegExp(when).test(asked)) ?? { say: "A stub answer." };
    record("evaluate", { asked, threads: llama.maxThreads });
    this.tokens.push(...tokens);
    this.busy = true;
    try {
      const say = (rule.say ?? "").replace("$ASKED", () => asked);
      for (const token of tokenize(say.startsWith(opening) ? say.slice(opening.length) : say)) {
        await new Promise(setImmediate);
        yield token;
        this.tokens.push(token);
      }
      if (rule.end === "hang") await never();
      if (rule.end === "abort") await abort("GGML_ASSERT(stub) failed");
      while (rule.end === "ramble") yield await sleep(10, tokenize(" on")[0]);
    } finally {
      this.busy = false;
    }
  }
}

/** For each kind that has a driver: "working", "no build", "no device" or "abort". Only a GPU's worker inherits it. */
const GPUS = JSON.parse(process.env.GGML_STUB_GPUS ?? "{}");
export const getLlamaGpuTypes = async () => [...Object.keys(GPUS), false];
export class NoBinaryFoundError extends Error {}

export async function getLlama(llamaOptions) {
  if (ENGINE === "unloadable") throw new Error("libstub.so: cannot open shared object file");
  if (ENGINE === "aborting") await abort("stub: unsupported CPU");
  console.log("noise on stdout");
  const { gpu } = llamaOptions;
  if (GPUS[gpu] === "no build") throw new NoBinaryFoundError();
  if (GPUS[gpu] === "abort") await abort("stub: the driver crashed");
  const llama = { gpu, cpuMathCores: 4, maxThreads: 0, createGrammar: async () => ({}), dispose: async () => {} };
  llama.getGpuDeviceNames = async () => (GPUS[gpu] === "no device" ? [] : ["Stub GPU"]);
  llama.loadModel = async (options) => {
    const script = scriptOf(options.modelPath);
    const record = (call, data) =>
      appendFileSync(`${options.modelPath}.calls`, `${JSON.stringify({ call, pid: process.pid, ...data })}\n`);
    record("getLlama", { ...llamaOptions, env: Object.keys(process.env), execArgv: process.execArgv });
    record("loadModel", options);
    if (script.load === "hang") await never();
    if (script.load === "fail") {
      console.error("unknown model architecture: 'stub'");
      throw new Error("Failed to load model");
    }
    held.push(Buffer.alloc((script.holdMb ?? 0) * MB, 1));
    const model = {
      llama,
      script,
      record,
      fileInfo: await readGgufFileInfo(options.modelPath),
      tokens: { shouldPrependBosToken: false, bos: null },
      tokenize,
      createEmbeddingContext: async () => ({
        model,
        _llamaContext: { _setLoras: async (adapters) => record("setLoras", { adapters }) },
        async getEmbeddingFor(tokens) {
          const text = model.detokenize(tokens);
          record("embed", { text });
          await (text === "hang" ? never() : new Promise(setImmediate));
          const vector = new Array(384).fill(0);
          for (const character of text) vector[character.charCodeAt(0) % vector.length]++;
          return { vector };
        },
      }),
      embeddingVectorSize: 384,
      trainContextSize: 8192,
      getTokenAttributes: () => ({ control: false }),
      detokenize: (tokens) => Buffer.concat(tokens.map((token) => pieces[token])).toString(),
      async createContext(options) {
        record("createContext", options);
        return {
          getSequence() {
            record("getSequence");
            return new Sequence(model, options.contextSize);
          },
        };
      },
    };
    return model;
  };
  return llama;
}

export const resolveChatWrapper = (model) => ({
  generateContextState({ chatHistory }) {
    model.history = chatHistory;
    const text = chatHistory.map(({ type, text, response }) => `\n${type}\n${text ?? response}`).join("");
    return { contextText: { tokenize: () => tokenize(text) } };
  },
});

export async function readGgufFileInfo(path) {
  const script = scriptOf(path);
  const architectureMetadata = { pooling_type: script.encoder ? 1 : undefined };
  return { ...script, architectureMetadata, metadata: { general: { name: script.encoder } } };
}
export const GgufInsights = {
  from: async ({ claimMb = 1 }) => ({
    modelSize: claimMb * MB,
    estimateContextResourceRequirementsV2: async () => ({ cpuRam: 0 }),
  }),
};
export const LlamaLogLevel = { error: "error" };
export class LlamaGrammarEvaluationState {}
export class TokenBias {
  set = () => this;
}
