import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getLlama } from "node-llama-cpp";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { MB } from "../../src/kernel/memory-guard.js";
import { packagePath } from "../../src/kernel/paths.js";
import { Backends } from "../../src/llm/backends.js";
import { Encoder } from "../../src/llm/local/engine/encoder.js";
import { loadHead } from "../../src/llm/local/engine/head.js";
import { encodeHead } from "../../src/llm/store/convert/gguf.js";
import { memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { pullModel } from "./support/model.js";

const KNOWN = JSON.parse(readFileSync(packagePath("test/real/support/minilm-vectors.json"), "utf8"));
const OPTIONS = { signal: new AbortController().signal, onStatus() {} };

let path: string;
let encoder: Encoder;

beforeAll(async () => {
  path = await pullModel("minilm-l6");
  const llama = await getLlama({ gpu: false, build: "never" });
  encoder = await Encoder.create(await llama.loadModel({ modelPath: path }), 64);
});

function cosine(unit, base64) {
  const known = new Int8Array(Buffer.from(base64, "base64"));
  return unit.reduce((sum, value, n) => sum + value * known[n], 0) / Math.hypot(...known);
}

/** The adapter of minilm-vectors.py. */
function madeUpAdapter() {
  const wave = (seed, [rows, columns]) =>
    Float32Array.from({ length: rows * columns }, (_, n) => Math.sin(seed * n * n) / 16);
  const square = [384, 384];
  const shapes = {
    attn_q: square,
    attn_k: square,
    attn_v: square,
    attn_output: square,
    ffn_up: [1536, 384],
    ffn_down: [384, 1536],
  };
  const tensors = [0, 1, 2, 3, 4, 5].flatMap((layer) =>
    Object.entries(shapes).flatMap(([name, [rows, columns]]) => [
      { name: `blk.${layer}.${name}.weight.lora_a`, shape: [4, columns], type: "F32" },
      { name: `blk.${layer}.${name}.weight.lora_b`, shape: [rows, 4], type: "F32" },
    ]),
  );
  const metadata = {
    "general.architecture": "bert",
    "general.type": "adapter",
    "adapter.type": "lora",
    "adapter.lora.alpha": { float: 8 },
  };
  const data = tensors.map(({ shape }, n) => Buffer.from(wave(n + 1, shape).buffer));
  const file = join(tempFolder(), "adapter.gguf");
  writeFileSync(file, Buffer.concat([encodeHead(metadata, tensors), ...data]));
  return file;
}

/** The head's first layer reads a key, its match with the query, three cosines and the features. */
function featureCount(headPath) {
  const file = readFileSync(headPath);
  const header = JSON.parse(file.toString("utf8", 8, 8 + file.readUInt32LE()));
  return header["own1.weight"].shape[1] - 2 * header["key.weight"].shape[0] - 3;
}

async function backends(settings = {}) {
  const config = await testConfig({ INTERPRETER_MODEL: path, EMBEDDING_MODEL: path, ...settings });
  const guard = { room: () => ({ bytes: 4096 * MB, limit: "none" }) };
  const models = new Backends({ config, clock: systemClock, log: memoryLog(), redact: (text) => text, guard });
  onTestFinished(() => models.close());
  return models;
}

it("gives the vectors that PyTorch gives, without and with an adapter", async () => {
  const context = await encoder.adapt(madeUpAdapter());
  for (const { text, plain, adapted } of KNOWN) {
    const [base, tuned] = [await encoder.vectorOf(text), await encoder.vectorOf(text, context)];
    expect.soft(cosine(base, plain), text).toBeGreaterThan(0.99);
    expect.soft(cosine(tuned, adapted), text).toBeGreaterThan(0.99);
    expect.soft(cosine(base, adapted), text).toBeLessThan(0.96);
  }
});

it("scores in its worker as the packaged adapter and head do", async () => {
  const text = "it is too dark to cook";
  const headPath = packagePath("models/interpreter/head.safetensors");
  const head = await loadHead(headPath);
  const tuned = await encoder.vectorOf(text, await encoder.adapt(packagePath("models/interpreter/adapter.gguf")));
  const candidates = ["kitchen light", "garage door"].map((label, n) => ({
    label,
    features: new Array(featureCount(headPath)).fill(n),
  }));
  const rows = [];
  for (const { label, features } of candidates) rows.push({ vector: await encoder.vectorOf(label), features });
  expect(await (await backends()).score(text, candidates, OPTIONS)).toEqual(
    head.score(tuned, await encoder.vectorOf(text), rows),
  );
});

it("finds labels by meaning", async () => {
  const labels = ["garage door", "television", "coffee maker", "garden sprinkler"];
  const models = await backends();
  expect(await models.nearest("I need an espresso", labels, 1, OPTIONS)).toEqual([2]);
  expect(await models.nearest("water the lawn", labels, 1, OPTIONS)).toEqual([3]);
});

it("refuses a model of the wrong kind", async () => {
  const models = await backends({ LLM_LOCAL_MODEL: path, EMBEDDING_MODEL: await pullModel() });
  await expect(models.nearest("hi", [], 1, OPTIONS)).rejects.toThrow(/not a sentence encoder.*EMBEDDING_MODEL/);
  const request = { messages: [{ role: "user", content: "hi" }], tools: [], toolChoice: "auto", replyTokensMax: 8 };
  await expect(models.complete(() => request, { ...OPTIONS, onText() {} })).rejects.toThrow("is an encoder");
});
