/** How a BERT sentence encoder in Transformers' layout is named and described in GGUF. */
import * as z from "zod/mini";
import { check } from "../../../kernel/zod.js";
import type { Quantization } from "../catalogue.js";
import { type Architecture, fitType, type Mapping, upTo } from "./architecture.js";
import { cannotConvert } from "./refusal.js";
import { wordPieceMetadata } from "./tokenizer.js";

const MEAN_POOLING = 1;

const BertConfig = z.object({
  vocab_size: upTo(2 ** 19),
  hidden_size: upTo(2 ** 14),
  intermediate_size: upTo(2 ** 16),
  num_hidden_layers: upTo(256),
  num_attention_heads: upTo(256),
  max_position_embeddings: upTo(2 ** 16),
  type_vocab_size: upTo(16),
  layer_norm_eps: z.number(),
  hidden_act: z.literal("gelu"),
  position_embedding_type: z.optional(z.literal("absolute")),
});
type Bert = z.infer<typeof BertConfig>;

const MeanPooling = z.object({ pooling_mode_mean_tokens: z.literal(true) });

export const bertLayout: Architecture = async (config, files, quantization) => {
  const bert = check(BertConfig, config, "invalid", "config.json");
  if (!MeanPooling.safeParse(await files.json("1_Pooling/config.json")).success) {
    throw cannotConvert("its sentence vector is not the mean of its tokens");
  }
  return {
    metadata: {
      "bert.block_count": bert.num_hidden_layers,
      "bert.context_length": bert.max_position_embeddings,
      "bert.embedding_length": bert.hidden_size,
      "bert.feed_forward_length": bert.intermediate_size,
      "bert.attention.head_count": bert.num_attention_heads,
      "bert.attention.layer_norm_epsilon": { float: bert.layer_norm_eps },
      "bert.attention.causal": false,
      "bert.pooling_type": MEAN_POOLING,
      "tokenizer.ggml.token_type_count": bert.type_vocab_size,
      ...wordPieceMetadata(await files.json("tokenizer.json"), bert.vocab_size),
    },
    tensors: expectedTensors(bert, quantization),
    unused: /^(pooler\.|embeddings\.position_ids$)/,
  };
};

function expectedTensors(bert: Bert, quantization: Quantization): Map<string, Mapping> {
  const { hidden_size: width, intermediate_size: inner } = bert;
  const expected = new Map<string, Mapping>();
  const table = (from: string, to: string, rows: number, type: Mapping["type"]): void => {
    expected.set(`embeddings.${from}.weight`, fitType({ name: `${to}.weight`, shape: [rows, width], type }));
  };
  const biased = (from: string, to: string, ...shape: number[]): void => {
    expected.set(`${from}.weight`, fitType({ name: `${to}.weight`, shape, type: quantization }));
    expected.set(`${from}.bias`, { name: `${to}.bias`, shape: shape.slice(0, 1), type: "F32" });
  };
  table("word_embeddings", "token_embd", bert.vocab_size, "Q8_0");
  table("position_embeddings", "position_embd", bert.max_position_embeddings, "F32");
  table("token_type_embeddings", "token_types", bert.type_vocab_size, "F32");
  biased("embeddings.LayerNorm", "token_embd_norm", width);
  for (let layer = 0; layer < bert.num_hidden_layers; layer++) {
    const [from, to] = [`encoder.layer.${layer}`, `blk.${layer}`];
    biased(`${from}.attention.self.query`, `${to}.attn_q`, width, width);
    biased(`${from}.attention.self.key`, `${to}.attn_k`, width, width);
    biased(`${from}.attention.self.value`, `${to}.attn_v`, width, width);
    biased(`${from}.attention.output.dense`, `${to}.attn_output`, width, width);
    biased(`${from}.attention.output.LayerNorm`, `${to}.attn_output_norm`, width);
    biased(`${from}.intermediate.dense`, `${to}.ffn_up`, inner, width);
    biased(`${from}.output.dense`, `${to}.ffn_down`, width, inner);
    biased(`${from}.output.LayerNorm`, `${to}.layer_output_norm`, width);
  }
  return expected;
}
