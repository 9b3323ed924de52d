import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { getLlama, LlamaLogLevel } from "node-llama-cpp";
import { defaultModelFolder } from "../../src/kernel/paths.js";
import { Encoder } from "../../src/llm/local/engine/encoder.js";

const STORE = "train/data/errand-vectors.bin";
const TOKENS_MAX = 64;

/** By the encoder as it runs in Mote. They are kept, since they take most of a training run. */
export async function vectorsOf(texts: readonly string[]): Promise<number[][]> {
  const known: Map<string, Float32Array> = existsSync(STORE) ? deserialize(readFileSync(STORE)) : new Map();
  const llama = await getLlama({ gpu: false, build: "never", logLevel: LlamaLogLevel.error });
  const model = await llama.loadModel({ modelPath: join(defaultModelFolder(process.env), "minilm-l6.gguf") });
  const encoder = await Encoder.create(model, TOKENS_MAX);
  for (const text of texts) if (!known.has(text)) known.set(text, await encoder.vectorOf(text));
  await llama.dispose();
  mkdirSync("train/data", { recursive: true });
  writeFileSync(STORE, serialize(known));
  return texts.map((text) => [...(known.get(text) ?? [])]);
}
