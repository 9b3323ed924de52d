/** Whisper's forward pass, with the inputs and outputs that sherpa-onnx expects, for one utterance at a time. */
import { Graph, TYPES } from "./onnx.js";
import type { Weights } from "./weights.js";

/** By their names in the model's config.json. */
interface Sizes {
  d_model: number;
  num_mel_bins: number;
  vocab_size: number;
  encoder_layers: number;
  decoder_layers: number;
  max_target_positions: number;
}

/** In every size of Whisper. */
const HEAD_WIDTH = 64;
/** From [1, time, head, width]. Keys are turned for their product with the queries. */
const BY_HEAD = [0, 2, 1, 3];
const BY_HEAD_TURNED = [0, 2, 3, 1];

class Layers extends Graph {
  constructor(private readonly weights: Weights) {
    super();
  }

  floats(name: string): string {
    return this.constant(name, "float", this.weights.tensor(name).shape, () => this.weights.floats(name));
  }

  /** As [inputs, outputs], with one scale for each output. */
  matrix(name: string): { values: string; scales: string } {
    const [outputs = 0, inputs = 0] = this.weights.tensor(name).shape;
    const scales = new Float32Array(outputs);
    return {
      // Constants load in this order, and the first fills in the second.
      values: this.constant(name, "int8", [inputs, outputs], () => this.weights.int8(name, scales)),
      scales: this.constant(`${name}.scales`, "float", [outputs], () => scales),
    };
  }

  /** ONNX Runtime fuses this very pattern into one kernel, as it does that of `gelu`. */
  linear(name: string, x: string): string {
    const { values, scales } = this.matrix(`${name}.weight`);
    const bytes = this.op("DynamicQuantizeLinear", [x], {}, 3);
    const sums = this.op("Cast", [this.op("MatMulInteger", [bytes, values, `${bytes}.2`])], { to: TYPES.float });
    const y = this.op("Mul", [sums, this.op("Mul", [`${bytes}.1`, scales])]);
    return this.weights.has(`${name}.bias`) ? this.op("Add", [y, this.floats(`${name}.bias`)]) : y;
  }

  gelu(x: string): string {
    const erf = this.op("Erf", [this.op("Div", [x, this.float(Math.SQRT2)])]);
    return this.op("Mul", [this.op("Mul", [x, this.op("Add", [erf, this.float(1)])]), this.float(0.5)]);
  }

  affine(type: string, name: string, x: string, attributes: Record<string, number[]> = {}): string {
    return this.op(type, [x, this.floats(`${name}.weight`), this.floats(`${name}.bias`)], attributes);
  }

  norm(name: string, x: string): string {
    return this.affine("LayerNormalization", name, x);
  }

  heads(x: string, perm: number[]): string {
    return this.op("Transpose", [this.op("Reshape", [x, this.int([0, 0, -1, HEAD_WIDTH])])], { perm });
  }

  /** Keys and values come split into heads. */
  attend(name: string, x: string, keys: string, values: string, mask?: string): string {
    const queries = this.linear(`${name}.q_proj`, this.norm(`${name}_layer_norm`, x));
    const scaled = this.op("Mul", [queries, this.float(HEAD_WIDTH ** -0.5)]);
    const scores = this.op("MatMul", [this.heads(scaled, BY_HEAD), keys]);
    const shares = this.op("Softmax", [mask ? this.op("Add", [scores, mask]) : scores]);
    const mixed = this.op("Transpose", [this.op("MatMul", [shares, values])], { perm: BY_HEAD });
    return this.op("Add", [x, this.linear(`${name}.out_proj`, this.op("Reshape", [mixed, this.int([0, 0, -1])]))]);
  }

  mlp(layer: string, x: string): string {
    const wide = this.gelu(this.linear(`${layer}.fc1`, this.norm(`${layer}.final_layer_norm`, x)));
    return this.op("Add", [x, this.linear(`${layer}.fc2`, wide)]);
  }

  slice(x: string, start: string, end: string, axis: number): string {
    return this.op("Slice", [x, start, end, this.int([axis])]);
  }

  length(x: string): string {
    return this.op("Shape", [x], { start: 1, end: 2 });
  }

  stack(parts: string[]): string {
    const lifted = parts.map((part) => this.op("Unsqueeze", [part, this.int([0])]));
    return this.op("Concat", lifted, { axis: 0 });
  }
}

/** sherpa-onnx only passes these on, so the encoder splits them into heads once, and not the decoder for each token. */
function crossShapes({ decoder_layers, d_model }: Sizes): Record<"keys" | "values", (number | string)[]> {
  const outer = [decoder_layers, 1, d_model / HEAD_WIDTH];
  return { keys: [...outer, HEAD_WIDTH, "audio"], values: [...outer, "audio", HEAD_WIDTH] };
}

/** Takes any length up to 30 s. */
export function encoderGraph(weights: Weights, sizes: Sizes): Graph {
  const g = new Layers(weights);
  let x = g.input("mel", "float", [1, sizes.num_mel_bins, "frames"]);
  for (const n of [1, 2]) x = g.gelu(g.affine("Conv", `encoder.conv${n}`, x, { pads: [1, 1], strides: [n] }));
  x = g.op("Transpose", [x], { perm: [0, 2, 1] });
  x = g.op("Add", [x, g.slice(g.floats("encoder.embed_positions.weight"), g.int([0]), g.length(x), 0)]);
  for (let i = 0; i < sizes.encoder_layers; i++) {
    const name = `encoder.layers.${i}.self_attn`;
    const normed = g.norm(`${name}_layer_norm`, x);
    const keys = g.heads(g.linear(`${name}.k_proj`, normed), BY_HEAD_TURNED);
    const values = g.heads(g.linear(`${name}.v_proj`, normed), BY_HEAD);
    x = g.mlp(`encoder.layers.${i}`, g.attend(name, x, keys, values));
  }
  const audio = g.norm("encoder.layer_norm", x);
  const names = Array.from({ length: sizes.decoder_layers }, (_, i) => `decoder.layers.${i}.encoder_attn`);
  const cross = (part: string, perm: number[]): string =>
    g.stack(names.map((name) => g.heads(g.linear(`${name}.${part}`, audio), perm)));
  g.output("cross_k", cross("k_proj", BY_HEAD_TURNED), crossShapes(sizes).keys);
  g.output("cross_v", cross("v_proj", BY_HEAD), crossShapes(sizes).values);
  return g;
}

/** Reads `tokens` from position `offset` on, with the keys and values of those before. */
export function decoderGraph(weights: Weights, sizes: Sizes): Graph {
  const g = new Layers(weights);
  const cache = (length: string): (number | string)[] => [sizes.decoder_layers, 1, length, sizes.d_model];
  const tokens = g.input("tokens", "int64", [1, "count"]);
  const [selfK, selfV] = [g.input("self_k", "float", cache("past")), g.input("self_v", "float", cache("past"))];
  const crossK = g.input("cross_k", "float", crossShapes(sizes).keys);
  const crossV = g.input("cross_v", "float", crossShapes(sizes).values);
  const start = g.input("offset", "int64", [1]);
  const end = g.op("Add", [start, g.length(tokens)]);
  const mask = causalMask(g, start, end, sizes);
  const [keys, values]: [string[], string[]] = [[], []];
  let x = g.op("Add", [embed(g, tokens), g.slice(g.floats("decoder.embed_positions.weight"), start, end, 0)]);
  for (let i = 0; i < sizes.decoder_layers; i++) {
    const layer = `decoder.layers.${i}`;
    // With a constant index, ONNX Runtime would copy out every layer's share at once, for each token.
    const index = g.op("Add", [g.op("Squeeze", [g.op("Sub", [start, start])]), g.int(i)]);
    const own = (all: string): string => g.op("Gather", [all, index]);
    const normed = g.norm(`${layer}.self_attn_layer_norm`, x);
    const grown = (past: string, part: string): string => {
      const added = g.linear(`${layer}.self_attn.${part}`, normed);
      return g.op("Concat", [g.slice(own(past), g.int([0]), start, 1), added], { axis: 1 });
    };
    const [k, v] = [grown(selfK, "k_proj"), grown(selfV, "v_proj")];
    keys.push(k);
    values.push(v);
    x = g.attend(`${layer}.self_attn`, x, g.heads(k, BY_HEAD_TURNED), g.heads(v, BY_HEAD), mask);
    x = g.mlp(layer, g.attend(`${layer}.encoder_attn`, x, own(crossK), own(crossV)));
  }
  g.output("logits", g.linear("decoder.embed_tokens", g.norm("decoder.layer_norm", x)), [1, "count", sizes.vocab_size]);
  g.output("out_k", g.stack(keys), cache("total"));
  g.output("out_v", g.stack(values), cache("total"));
  return g;
}

/** From the columns of the matrix that also gives the logits, so that the largest tensor is stored once. */
function embed(g: Layers, tokens: string): string {
  const { values, scales } = g.matrix("decoder.embed_tokens.weight");
  const columns = g.op("Cast", [g.op("Gather", [values, tokens], { axis: 1 })], { to: TYPES.float });
  return g.op("Transpose", [g.op("Mul", [columns, g.op("Gather", [scales, tokens])])], { perm: [1, 2, 0] });
}

function causalMask(g: Layers, start: string, end: string, sizes: Sizes): string {
  const positions = g.op("Range", [g.int(0), g.int(sizes.max_target_positions), g.int(1)]);
  const asking = g.op("Unsqueeze", [g.slice(positions, start, end, 0), g.int([1])]);
  const isLater = g.op("Greater", [g.slice(positions, g.int([0]), end, 0), asking]);
  return g.op("Where", [isLater, g.float(-1e9), g.float(0)]);
}
