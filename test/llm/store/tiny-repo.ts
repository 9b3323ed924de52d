/** Weights that bf16, f16 and f32 all hold exactly: whole 64ths from -2 to 2. */
function weights(count, seed) {
  let state = seed;
  return Float32Array.from({ length: count }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (state >> 24) / 64;
  });
}

function toBytes(values, dtype) {
  if (dtype === "F32") return Buffer.from(values.buffer);
  const half = (bits) => (bits === 0 ? 0 : ((bits >>> 16) & 0x8000) | (((bits & 0x7fffffff) - 0x38000000) >> 13));
  return Buffer.from(
    Uint16Array.from(new Uint32Array(values.buffer), dtype === "F16" ? half : (bits) => bits >>> 16).buffer,
  );
}

export function safetensors(tensors, dtype = "BF16") {
  const header = { __metadata__: { format: "pt" } };
  let offset = 0;
  const data = Object.entries(tensors).map(([name, { shape, values }]) => {
    const bytes = toBytes(values, dtype);
    header[name] = { dtype, shape, data_offsets: [offset, offset + bytes.length] };
    offset += bytes.length;
    return bytes;
  });
  const json = Buffer.from(JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeUInt32LE(json.length);
  return Buffer.concat([length, json, ...data]);
}

/** A two-layer Llama with four query heads and two key heads. Change any part before `filesOf`. */
export function tinyLlama({ width = 64, inner = 96 } = {}) {
  const shapes = { "model.embed_tokens": [7, width], "model.norm": [width] };
  for (const layer of ["model.layers.0", "model.layers.1"]) {
    for (const norm of ["input_layernorm", "post_attention_layernorm"]) shapes[`${layer}.${norm}`] = [width];
    for (const name of ["q", "o"]) shapes[`${layer}.self_attn.${name}_proj`] = [width, width];
    for (const name of ["k", "v"]) shapes[`${layer}.self_attn.${name}_proj`] = [width / 2, width];
    for (const name of ["gate", "up"]) shapes[`${layer}.mlp.${name}_proj`] = [inner, width];
    shapes[`${layer}.mlp.down_proj`] = [width, inner];
  }
  const tensor = ([name, shape], n) => [`${name}.weight`, { shape, values: weights(shape[0] * (shape[1] ?? 1), n) }];
  return {
    tensors: Object.fromEntries(Object.entries(shapes).map(tensor)),
    config: {
      model_type: "llama",
      vocab_size: 7,
      hidden_size: width,
      intermediate_size: inner,
      num_hidden_layers: 2,
      num_attention_heads: 4,
      num_key_value_heads: 2,
      tie_word_embeddings: true,
      rope_theta: 5000,
      rope_scaling: null,
    },
    tokenizer: {
      added_tokens: [
        { id: 0, content: "<end>", special: true },
        { id: 5, content: "<tool>", special: false },
      ],
      pre_tokenizer: {
        type: "Sequence",
        pretokenizers: [
          { type: "Digits", individual_digits: true },
          { type: "ByteLevel", add_prefix_space: false, use_regex: true },
        ],
      },
      model: { type: "BPE", vocab: { "<end>": 0, Ġ: 1, a: 2, Ġa: 3, aa: 4 }, merges: ["Ġ a", ["a", "a"]] },
    },
    tokenizerConfig: { eos_token: { content: "<end>" }, chat_template: "{{ messages }}" },
  };
}

/** The files of the repo "me/tiny". */
export function filesOf({ tensors, config, tokenizer, tokenizerConfig }, { dtype, sharded = false } = {}) {
  const json = (value) => Buffer.from(JSON.stringify(value));
  const files = { "config.json": json(config), "tokenizer.json": json(tokenizer) };
  files["tokenizer_config.json"] = json(tokenizerConfig);
  if (sharded) {
    const all = Object.entries(tensors);
    const shards = { "part-1.safetensors": all.slice(0, 11), "part-2.safetensors": all.slice(11) };
    const weight_map = {};
    for (const [file, own] of Object.entries(shards)) {
      files[file] = safetensors(Object.fromEntries(own), dtype);
      for (const [name] of own) weight_map[name] = file;
    }
    files["model.safetensors.index.json"] = json({ weight_map });
  } else files["model.safetensors"] = safetensors(tensors, dtype);
  return Object.fromEntries(Object.entries(files).map(([name, bytes]) => [`me/tiny/${name}`, bytes]));
}

/** Stands in for a ready model, of which only the first four bytes are looked at. */
export function fakeGguf(size = 300_000, seed = 1) {
  return Buffer.concat([Buffer.from("GGUF"), Buffer.from(weights(size / 4 - 1, seed).buffer)]);
}
