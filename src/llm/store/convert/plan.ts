import { createHash } from "node:crypto";
import * as z from "zod/mini";
import { isRecord, parseJson } from "../../../kernel/json.js";
import { MB } from "../../../kernel/memory-guard.js";
import { decodeText } from "../../../kernel/text.js";
import { check } from "../../../kernel/zod.js";
import type { SafetensorsSource } from "../catalogue.js";
import { checksumError } from "../draft.js";
import type { Hub, HubFile } from "../hub.js";
import { SEGMENT } from "../reference.js";
import { generalMetadata, type Mapping, mapTensors } from "./architecture.js";
import { bertLayout } from "./bert.js";
import { bytesOfTensor, encodeHead, paddingAfter, valuesIn } from "./gguf.js";
import { llamaLayout } from "./llama.js";
import { SOURCE_BYTES, type SourceType, TARGETS, type TargetType } from "./quantize.js";
import { cannotConvert } from "./refusal.js";
import { readTensors, type StoredTensor } from "./safetensors.js";

/** A run of source bytes that is converted in one go. With no `rows`, it is only hashed. */
export interface Piece {
  start: number;
  end: number;
  rows?: Rows;
}

export interface Rows {
  from: SourceType;
  to: TargetType;
  columns: number;
  headRows: number | undefined;
  /** Zeros that follow the last piece of a tensor. */
  paddingBytes: number;
}

interface Shard {
  file: HubFile;
  /** They cover the file from its first byte to its last. */
  pieces: Piece[];
}

/** The tensors keep the order of the source, so the GGUF is its head and then each piece's output, appended. */
export interface Plan {
  head: Buffer;
  shards: Shard[];
  outputBytes: number;
}

const PIECE_BYTES = MB / 2;
const TEXT_BYTES_MAX = 32 * MB;
const SHARDS_MAX = 64;

const ARCHITECTURES = { llama: llamaLayout, bert: bertLayout };

const Index = z.object({ weight_map: z.record(z.string(), z.string().check(z.regex(SEGMENT))) });

/** Settles everything that can be refused, before any weights are fetched. */
export async function planConversion(hub: Hub, source: SafetensorsSource): Promise<Plan> {
  const text = async (name: string): Promise<string | undefined> => readText(hub, await hub.findOptional(source, name));
  const json = async (name: string): Promise<unknown> => {
    const value = parseJson((await text(name)) ?? "");
    if (value === undefined) throw cannotConvert(`its ${name} is missing or not JSON`);
    return value;
  };
  const config = await json("config.json");
  const { model_type: family = "unknown", quantization_config } = isRecord(config) ? config : {};
  if (family !== "llama" && family !== "bert") {
    throw cannotConvert(`its architecture is ${JSON.stringify(family)}, and only "llama" and "bert" are converted`);
  }
  if (quantization_config) throw cannotConvert("its weights are already quantized");
  const layout = await ARCHITECTURES[family](config, { text, json }, source.quantization);
  const stored = new Map<HubFile, StoredTensor[]>();
  for (const file of await findWeights(hub, source)) stored.set(file, await readTensors(hub, file));
  const mappings = mapTensors(layout, [...stored.values()].flat());
  const tensors = [...mappings.values()];
  const head = encodeHead({ ...generalMetadata(family, source), ...layout.metadata }, tensors);
  const shards = [...stored].map(([file, own]) => {
    const header: Piece = { start: 0, end: own[0]?.start ?? file.size };
    return { file, pieces: [header, ...own.flatMap((tensor) => cut(tensor, mappings.get(tensor)))] };
  });
  return { head, shards, outputBytes: tensors.reduce((sum, tensor) => sum + bytesOfTensor(tensor), head.length) };
}

async function readText(hub: Hub, file: HubFile | undefined): Promise<string | undefined> {
  if (!file) return undefined;
  if (file.size > TEXT_BYTES_MAX) throw cannotConvert(`${file.name} is over ${TEXT_BYTES_MAX / MB} MB`);
  const bytes = await hub.readAll(file);
  const fault = checksumError(file, createHash("sha256").update(bytes).digest("hex"));
  if (fault) throw fault;
  return decodeText(bytes);
}

async function findWeights(hub: Hub, source: SafetensorsSource): Promise<HubFile[]> {
  const single = await hub.findOptional(source, "model.safetensors");
  if (single) return [{ ...single, sha256: source.sha256 ?? single.sha256 }];
  // Shards would get around a pinned hash.
  const indexName = "model.safetensors.index.json";
  const index = source.sha256 ? undefined : await readText(hub, await hub.findOptional(source, indexName));
  if (index === undefined) throw cannotConvert("it has no model.safetensors");
  const names = new Set(Object.values(check(Index, parseJson(index), "invalid", indexName).weight_map));
  if (names.size > SHARDS_MAX) throw cannotConvert(`it has more than ${SHARDS_MAX} shards`);
  const files: HubFile[] = [];
  for (const name of [...names].sort()) files.push(await hub.find(source, name));
  return files;
}

/** Cuts between rows, and between heads where the rows of a head change places. */
function cut({ type: from, shape, start, end }: StoredTensor, mapping: Mapping | undefined): Piece[] {
  const columns = shape.at(-1) ?? 1;
  const unitBytes = mapping ? (mapping.headRows ?? 1) * columns * SOURCE_BYTES[from] : 1;
  const stepBytes = Math.max(1, Math.floor(PIECE_BYTES / unitBytes)) * unitBytes;
  const pieces: Piece[] = [];
  for (let at = start; at < end; at += stepBytes) {
    const piece: Piece = { start: at, end: Math.min(end, at + stepBytes) };
    if (mapping) {
      const { type: to, headRows } = mapping;
      const paddingBytes = piece.end === end ? paddingAfter(valuesIn(shape) * TARGETS[to].bytesPerValue) : 0;
      piece.rows = { from, to, columns, headRows, paddingBytes };
    }
    pieces.push(piece);
  }
  return pieces;
}
