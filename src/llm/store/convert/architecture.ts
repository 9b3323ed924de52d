/** What the converter needs to know of one family of models. */
import * as z from "zod/mini";
import type { Quantization, SafetensorsSource } from "../catalogue.js";
import type { GgufTensor, Metadata } from "./gguf.js";
import { BLOCK_VALUES } from "./quantize.js";
import { cannotConvert } from "./refusal.js";
import type { StoredTensor } from "./safetensors.js";

export interface Mapping extends GgufTensor {
  /** Set where each group of this many rows, one head, goes from two halves to interleaved pairs. */
  headRows?: number;
}

interface Layout {
  metadata: Metadata;
  /** By their names in the source. */
  tensors: Map<string, Mapping>;
  /** Matches the stored tensors that llama.cpp has no use for. */
  unused: RegExp;
}

interface RepoFiles {
  text(name: string): Promise<string | undefined>;
  /** Refuses the model if the file is missing. */
  json(name: string): Promise<unknown>;
}

export type Architecture = (config: unknown, files: RepoFiles, quantization: Quantization) => Promise<Layout>;

/** Limits on a model's sizes bound the converter's buffers. */
export const upTo = (max: number): z.ZodMiniInt => z.int().check(z.positive(), z.lte(max));

/** Only a matrix whose rows divide into blocks can be quantized. */
export function fitType(mapping: Mapping): Mapping {
  const [, columns] = mapping.shape;
  return columns !== undefined && columns % BLOCK_VALUES === 0 ? mapping : { ...mapping, type: "F32" };
}

export function generalMetadata(architecture: string, { repo, quantization }: SafetensorsSource): Metadata {
  return {
    "general.architecture": architecture,
    "general.name": repo,
    "general.file_type": { Q4_0: 2, Q8_0: 7 }[quantization],
    "general.quantization_version": 2,
  };
}

/** What each stored tensor becomes, in their order. An unused one has no entry. */
export function mapTensors({ tensors, unused }: Layout, stored: StoredTensor[]): Map<StoredTensor, Mapping> {
  const expected = new Map(tensors);
  const mappings = new Map<StoredTensor, Mapping>();
  for (const tensor of stored) {
    const { name, shape } = tensor;
    const mapping = expected.get(name);
    if (!mapping && unused.test(name)) continue;
    if (!mapping) throw cannotConvert(`it has an unexpected tensor, ${name}`);
    if (String(shape) !== String(mapping.shape)) {
      throw cannotConvert(`${name} is ${shape.join(" x ")}, and config.json implies ${mapping.shape.join(" x ")}`);
    }
    expected.delete(name);
    mappings.set(tensor, mapping);
  }
  const [missing] = expected.keys();
  if (missing) throw cannotConvert(`it lacks the tensor ${missing}`);
  return mappings;
}
