import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MoteError } from "../../../src/kernel/errors.js";
import { parseHeader } from "../../../src/llm/store/convert/safetensors.js";
import { tempFolder } from "../../support/basics.js";
import { fetchFrom, mockHub } from "./mock-hub.js";
import { dequantize, readGguf } from "./read-gguf.js";
import { filesOf, tinyLlama } from "./tiny-repo.js";

const WEIGHTS = "me/tiny/model.safetensors";
const convert = async (files, uri = "hf:me/tiny") => fetchFrom(await mockHub(files), uri, tempFolder());

function worstError({ type, bytes }, expected) {
  const values = dequantize(type, bytes);
  expect(values).toHaveLength(expected.length);
  return values.reduce((worst, value, i) => Math.max(worst, Math.abs(value - expected[i])), 0);
}

describe("conversion", () => {
  it("writes the model's settings, tokenizer and chat template", async () => {
    expect(readGguf(await convert(filesOf(tinyLlama()))).metadata).toMatchObject({
      "general.architecture": "llama",
      "llama.block_count": 2,
      "llama.attention.head_count_kv": 2,
      "llama.rope.dimension_count": 16,
      "llama.rope.freq_base": 5000,
      "tokenizer.ggml.pre": "smollm",
      "tokenizer.ggml.tokens": ["<end>", "Ġ", "a", "Ġa", "aa", "<tool>", "[PAD6]"],
      "tokenizer.ggml.token_type": [3, 1, 1, 1, 1, 4, 5],
      "tokenizer.ggml.merges": ["Ġ a", "a a"],
      "tokenizer.ggml.eos_token_id": 0,
      "tokenizer.ggml.add_bos_token": false,
      "tokenizer.chat_template": "{{ messages }}",
    });
  });

  it("reads the layout that Transformers 5 saves, and an output matrix of its own", async () => {
    const model = tinyLlama();
    Object.assign(model.config, { rope_theta: undefined, tie_word_embeddings: false });
    model.config.rope_parameters = { rope_type: "default", rope_theta: 777 };
    model.tensors["lm_head.weight"] = model.tensors["model.embed_tokens.weight"];
    model.tokenizer.post_processor = { type: "TemplateProcessing", single: [{ Sequence: { id: "A" } }] };
    const files = { ...filesOf(model), "me/tiny/chat_template.jinja": Buffer.from("new") };
    const { metadata, tensors } = readGguf(await convert(files));
    expect(metadata).toMatchObject({ "llama.rope.freq_base": 777, "tokenizer.chat_template": "new" });
    expect(tensors["output.weight"]).toEqual(tensors["token_embd.weight"]);
  });

  it.each([
    ["Q8_0", 0.01],
    ["Q4_0", 0.26],
  ])("keeps the weights in %s, with each head of queries and keys interleaved", async (type, tolerance) => {
    // Wide enough that a matrix spans several pieces, with rows of 40 that do not divide into blocks.
    const [width, headRows] = [576, 144];
    const model = tinyLlama({ width, inner: 40 });
    const { tensors } = readGguf(await convert(filesOf(model), `hf:me/tiny:${type}`));
    const source = (name) => model.tensors[`model.layers.1.${name}.weight`].values;
    const interleaved = (values) =>
      values.map((_, i) => {
        const [row, column] = [Math.floor(i / width), i % width];
        const inHead = row % headRows;
        return values[(row - inHead + (inHead >> 1) + ((inHead & 1) * headRows) / 2) * width + column];
      });
    expect(Object.keys(tensors)).toHaveLength(20);
    expect([tensors["blk.1.attn_k.weight"].type, tensors["token_embd.weight"].type]).toEqual([type, "Q8_0"]);
    expect(worstError(tensors["blk.1.attn_q.weight"], interleaved(source("self_attn.q_proj")))).toBeLessThan(tolerance);
    expect(worstError(tensors["blk.1.attn_k.weight"], interleaved(source("self_attn.k_proj")))).toBeLessThan(tolerance);
    expect(worstError(tensors["blk.1.attn_v.weight"], source("self_attn.v_proj"))).toBeLessThan(tolerance);
    expect(worstError(tensors["blk.1.ffn_down.weight"], source("mlp.down_proj"))).toBe(0);
    expect(worstError(tensors["blk.1.attn_norm.weight"], source("input_layernorm"))).toBe(0);
  });

  it("gives one GGUF from bf16, f16, f32, shards, and tensors that llama.cpp does without", async () => {
    const model = tinyLlama();
    const expected = readFileSync(await convert(filesOf(model)));
    model.tensors["lm_head.weight"] = model.tensors["model.embed_tokens.weight"];
    model.tensors["model.layers.0.self_attn.rotary_emb.inv_freq"] = model.tensors["model.norm.weight"];
    for (const options of [{ dtype: "F16" }, { dtype: "F32" }, { sharded: true }]) {
      expect(readFileSync(await convert(filesOf(model, options))).equals(expected)).toBe(true);
    }
  });

  const set = (part, change) => (model) => Object.assign(model[part], change);
  it.each([
    ['architecture is "qwen2"', set("config", { model_type: "qwen2" })],
    ["rope scaling (llama3)", set("config", { rope_scaling: { rope_type: "llama3" } })],
    ["rope scaling (yarn)", set("config", { rope_parameters: { rope_type: "yarn" } })],
    ["already quantized", set("config", { quantization_config: {} })],
    ["activation is gelu", set("config", { hidden_act: "gelu" })],
    ["config.json: hidden_size", set("config", { hidden_size: 1e9 })],
    ["config.json implies 128 x 64", set("config", { intermediate_size: 128 })],
    ["lacks the tensor lm_head", set("config", { tie_word_embeddings: false })],
    ["more than the model's 5 tokens", set("config", { vocab_size: 5 })],
    ["unexpected tensor, bias", set("tensors", { bias: { shape: [1], values: new Float32Array(1) } })],
    ["not byte-level BPE", set("tokenizer", { model: { type: "Unigram" } })],
    ["tokenizer (Metaspace)", set("tokenizer", { pre_tokenizer: { type: "Metaspace" } })],
    ["set up unlike", set("tokenizer", { normalizer: { type: "NFC" } })],
    ["wraps every text", set("tokenizer", { post_processor: { type: "RobertaProcessing" } })],
    ["no token that ends", set("tokenizerConfig", { eos_token: null })],
  ])("refuses before fetching any weights: %s", async (reason, change) => {
    const model = tinyLlama();
    change(model);
    const [hub, folder] = [await mockHub(filesOf(model)), tempFolder()];
    await expect(fetchFrom(hub, "hf:me/tiny", folder)).rejects.toThrow(reason);
    expect(hub.gets.filter(({ length }) => length > 10_000)).toEqual([]);
    expect(readdirSync(folder)).toEqual([]);
  });

  it("keeps nothing of weights that fail the hub's hash or the pinned one", async () => {
    const [hub, folder] = [await mockHub(filesOf(tinyLlama())), tempFolder()];
    const pinned = {
      kind: "safetensors",
      repo: "me/tiny",
      revision: "r",
      quantization: "Q8_0",
      sha256: "0".repeat(64),
    };
    await expect(fetchFrom(hub, "hf:me/tiny", folder, { sources: [pinned] })).rejects.toThrow("checksum");
    hub.fault = ({ key }) => ({ corrupt: key === WEIGHTS });
    await expect(fetchFrom(hub, "hf:me/tiny", folder)).rejects.toThrow("checksum");
    expect(readdirSync(folder)).toEqual([]);
  });

  it.each([
    ["the checkpoint in the second shard", undefined],
    ["the start when the draft is damaged", /^safetensors-\w+$/],
    ["the start when the checkpoint is damaged", /\.json$/],
  ])("goes on after a failure from %s", async (_, damaged) => {
    const files = filesOf(tinyLlama(), { sharded: true });
    const [hub, folder] = [await mockHub(files), tempFolder()];
    hub.fault = ({ key, start }) => key.includes("part-2") && (start > 8 ? { status: 500 } : { dropAt: 40_000 });
    await expect(fetchFrom(hub, "hf:me/tiny", folder)).rejects.toThrow("HTTP 500");
    const work = join(folder, readdirSync(folder)[0]);
    for (const name of readdirSync(work).filter((name) => damaged?.test(name))) {
      writeFileSync(join(work, name), Buffer.alloc(64), { flag: "r+" });
    }
    Object.assign(hub, { gets: [], fault: () => undefined });
    const path = await fetchFrom(hub, "hf:me/tiny", folder);
    expect(readFileSync(path).equals(readFileSync(await convert(files)))).toBe(true);
    expect(hub.gets.filter(({ length }) => length > 10_000).map(({ start }) => start > 0)).toEqual(
      damaged ? [false, false] : [true],
    );
  });

  it("accepts a safetensors header only when its tensors tile the file", () => {
    const small = fc.integer({ min: -1, max: 2 }).map((n) => 2 * n);
    const entry = fc.record({
      dtype: fc.constantFrom("BF16", "F32", "I8", "constructor"),
      shape: fc.array(small, { maxLength: 1 }),
      data_offsets: fc.tuple(small, small),
    });
    const header = fc.oneof(fc.jsonValue(), fc.dictionary(fc.string(), entry, { minKeys: 1, maxKeys: 2 }));
    let accepted = 0;
    const holds = (value) => {
      const bytes = Buffer.from(JSON.stringify(value));
      let tensors: ReturnType<typeof parseHeader>;
      try {
        tensors = parseHeader(bytes, { name: "m", size: 8 + bytes.length + 4 });
      } catch (error) {
        return void expect(error).toBeInstanceOf(MoteError);
      }
      accepted++;
      expect(tensors.reduce((sum, { start, end }) => sum + end - start, 0)).toBe(4);
    };
    fc.assert(fc.property(header, holds), { seed: 4, numRuns: 2000 });
    expect(accepted).toBeGreaterThan(0);
  });
});
