/** How a Llama model in Transformers' layout is named and described in GGUF. */
import * as z from "zod/mini";
import { check } from "../../../kernel/zod.js";
import type { Quantization } from "../catalogue.js";
import { type Architecture, fitType, type Mapping, upTo } from "./architecture.js";
import type { Metadata } from "./gguf.js";
import { cannotConvert } from "./refusal.js";
import { tokenizerMetadata } from "./tokenizer.js";

const Rope = z.nullish(
  z.object({ rope_type: z.optional(z.string()), type: z.optional(z.string()), rope_theta: z.optional(z.number()) }),
);
const Ids = z.nullish(z.union([z.int(), z.array(z.int())]));

/** The defaults are those of Transformers. */
const LlamaConfig = z.object({
  vocab_size: upTo(2 ** 19),
  hidden_size: upTo(2 ** 14),
  intermediate_size: upTo(2 ** 16),
  num_hidden_layers: upTo(256),
  num_attention_heads: upTo(256),
  num_key_value_heads: z.nullish(upTo(256)),
  head_dim: z.nullish(upTo(512)),
  max_position_embeddings: z._default(upTo(2 ** 31), 2048),
  rms_norm_eps: z._default(z.number(), 1e-6),
  hidden_act: z._default(z.string(), "silu"),
  tie_word_embeddings: z._default(z.boolean(), false),
  rope_theta: z._default(z.number(), 10_000),
  rope_scaling: Rope,
  rope_parameters: Rope,
  rope_interleaved: z.nullish(z.boolean()),
  partial_rotary_factor: z.nullish(z.number()),
  bos_token_id: Ids,
  eos_token_id: Ids,
});

export interface Llama extends z.infer<typeof LlamaConfig> {
  num_key_value_heads: number;
  head_dim: number;
}

export const llamaLayout: Architecture = async (config, files, quantization) => {
  const llama = parseConfig(config);
  const tokenizer = tokenizerMetadata(llama, {
    tokenizer: await files.json("tokenizer.json"),
    config: await files.json("tokenizer_config.json"),
    template: await files.text("chat_template.jinja"),
  });
  return {
    metadata: { ...modelMetadata(llama), ...tokenizer },
    tensors: expectedTensors(llama, quantization),
    unused: /\.rotary_emb\.inv_freq$|^lm_head\.weight$/,
  };
};

function parseConfig(json: unknown): Llama {
  const config = check(LlamaConfig, json, "invalid", "config.json");
  const rope = config.rope_scaling ?? config.rope_parameters;
  const scaling = rope?.rope_type ?? rope?.type ?? (config.rope_scaling ? "unknown" : "default");
  if (scaling !== "default") throw cannotConvert(`it uses rope scaling (${scaling})`);
  if (config.rope_interleaved || (config.partial_rotary_factor ?? 1) !== 1) throw cannotConvert("its rope is unusual");
  if (config.hidden_act !== "silu") throw cannotConvert(`its activation is ${config.hidden_act}, not silu`);
  const head_dim = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  if (head_dim % 2 !== 0 || head_dim > 512) throw cannotConvert(`its heads have ${head_dim} dimensions`);
  return {
    ...config,
    head_dim,
    num_key_value_heads: config.num_key_value_heads ?? config.num_attention_heads,
    rope_theta: rope?.rope_theta ?? config.rope_theta,
  };
}

function modelMetadata(llama: Llama): Metadata {
  return {
    "llama.vocab_size": llama.vocab_size,
    "llama.block_count": llama.num_hidden_layers,
    "llama.context_length": llama.max_position_embeddings,
    "llama.embedding_length": llama.hidden_size,
    "llama.feed_forward_length": llama.intermediate_size,
    "llama.attention.head_count": llama.num_attention_heads,
    "llama.attention.head_count_kv": llama.num_key_value_heads,
    "llama.attention.key_length": llama.head_dim,
    "llama.attention.value_length": llama.head_dim,
    "llama.attention.layer_norm_rms_epsilon": { float: llama.rms_norm_eps },
    "llama.rope.dimension_count": llama.head_dim,
    "llama.rope.freq_base": { float: llama.rope_theta },
  };
}

function expectedTensors(llama: Llama, quantization: Quantization): Map<string, Mapping> {
  const { hidden_size: width, intermediate_size: inner, head_dim: headRows } = llama;
  const queries = llama.num_attention_heads * headRows;
  const keys = llama.num_key_value_heads * headRows;
  const expected = new Map<string, Mapping>();
  const add = (from: string, to: string, shape: number[], extra: Partial<Mapping> = {}): void => {
    expected.set(`${from}.weight`, fitType({ name: `${to}.weight`, shape, type: quantization, ...extra }));
  };
  // These two choose every token, and four bits cost them the most.
  add("model.embed_tokens", "token_embd", [llama.vocab_size, width], { type: "Q8_0" });
  if (!llama.tie_word_embeddings) add("lm_head", "output", [llama.vocab_size, width], { type: "Q8_0" });
  add("model.norm", "output_norm", [width]);
  for (let layer = 0; layer < llama.num_hidden_layers; layer++) {
    const [from, to] = [`model.layers.${layer}`, `blk.${layer}`];
    add(`${from}.input_layernorm`, `${to}.attn_norm`, [width]);
    add(`${from}.self_attn.q_proj`, `${to}.attn_q`, [queries, width], { headRows });
    add(`${from}.self_attn.k_proj`, `${to}.attn_k`, [keys, width], { headRows });
    add(`${from}.self_attn.v_proj`, `${to}.attn_v`, [keys, width]);
    add(`${from}.self_attn.o_proj`, `${to}.attn_output`, [width, queries]);
    add(`${from}.post_attention_layernorm`, `${to}.ffn_norm`, [width]);
    add(`${from}.mlp.gate_proj`, `${to}.ffn_gate`, [inner, width]);
    add(`${from}.mlp.up_proj`, `${to}.ffn_up`, [inner, width]);
    add(`${from}.mlp.down_proj`, `${to}.ffn_down`, [width, inner]);
  }
  return expected;
}
