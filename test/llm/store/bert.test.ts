import { describe, expect, it } from "vitest";
import { tempFolder } from "../../support/basics.js";
import { fetchFrom, mockHub } from "./mock-hub.js";
import { readGguf } from "./read-gguf.js";
import { filesOf } from "./tiny-repo.js";

const WIDTH = 32;

function tinyBert() {
  const shapes = {};
  for (const [name, rows] of Object.entries({ word: 7, position: 8, token_type: 2 })) {
    shapes[`embeddings.${name}_embeddings.weight`] = [rows, WIDTH];
  }
  const inLayer = ["query", "key", "value"].map((name) => `attention.self.${name}`);
  inLayer.push(
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
  );
  for (const name of ["embeddings.LayerNorm", "pooler.dense", ...inLayer.map((name) => `encoder.layer.0.${name}`)]) {
    shapes[`${name}.weight`] = name.endsWith("Norm") ? [WIDTH] : [WIDTH, WIDTH];
    shapes[`${name}.bias`] = [WIDTH];
  }
  const tensor = ([name, shape]) => [name, { shape, values: new Float32Array(shape[0] * (shape[1] ?? 1)).fill(1) }];
  const special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];
  return {
    tensors: Object.fromEntries(Object.entries(shapes).map(tensor)),
    config: {
      ...{ model_type: "bert", vocab_size: 7, hidden_size: WIDTH, intermediate_size: WIDTH, hidden_act: "gelu" },
      ...{ num_hidden_layers: 1, num_attention_heads: 2, max_position_embeddings: 8, type_vocab_size: 2 },
      layer_norm_eps: 1e-12,
    },
    tokenizer: {
      added_tokens: special.map((content, id) => ({ id, content, special: true })),
      normalizer: { type: "BertNormalizer", lowercase: true },
      model: { vocab: { lamp: 5, "##s": 6 }, continuing_subword_prefix: "##" },
    },
    tokenizerConfig: {},
    pooling: { pooling_mode_mean_tokens: true },
  };
}

async function convert(model) {
  const files = { ...filesOf(model), "me/tiny/1_Pooling/config.json": Buffer.from(JSON.stringify(model.pooling)) };
  return readGguf(await fetchFrom(await mockHub(files), "hf:me/tiny", tempFolder()));
}

describe("converting BERT", () => {
  it("marks the pieces that start a word, and leaves the pooler out", async () => {
    const { metadata, tensors } = await convert(tinyBert());
    expect(metadata).toMatchObject({
      "general.architecture": "bert",
      "bert.pooling_type": 1,
      "tokenizer.ggml.tokens": ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "▁lamp", "s"],
      "tokenizer.ggml.bos_token_id": 2,
    });
    expect(Object.keys(tensors)).toHaveLength(21);
  });

  it.each([
    ["not uncased WordPiece", (model) => Object.assign(model.tokenizer.normalizer, { lowercase: false })],
    ["not the mean", (model) => Object.assign(model.pooling, { pooling_mode_mean_tokens: false })],
    ["hidden_act", (model) => Object.assign(model.config, { hidden_act: "relu" })],
  ])("refuses what llama.cpp would misread: %s", async (reason, change) => {
    const model = tinyBert();
    change(model);
    await expect(convert(model)).rejects.toThrow(reason);
  });
});
