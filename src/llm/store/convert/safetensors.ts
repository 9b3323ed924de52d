import * as z from "zod/mini";
import { isRecord, parseJson } from "../../../kernel/json.js";
import { MB } from "../../../kernel/memory-guard.js";
import { check } from "../../../kernel/zod.js";
import type { Hub, HubFile } from "../hub.js";
import { valuesIn } from "./gguf.js";
import { SOURCE_BYTES, type SourceType } from "./quantize.js";
import { cannotConvert } from "./refusal.js";

export interface StoredTensor {
  name: string;
  type: SourceType;
  shape: number[];
  /** In bytes from the start of the file. */
  start: number;
  end: number;
}

const LENGTH_BYTES = 8;
const HEADER_BYTES_MAX = 4 * MB;

const Count = z.int().check(z.nonnegative());
const Header = z.record(
  z.string(),
  z.object({ dtype: z.string(), shape: z.array(Count), data_offsets: z.tuple([Count, Count]) }),
);

/** The tensors of a file in the order of their bytes, read from its header alone. */
export async function readTensors(hub: Hub, file: HubFile): Promise<StoredTensor[]> {
  const length = file.size < LENGTH_BYTES ? 0 : Number((await hub.readAll(file, 0, LENGTH_BYTES)).readBigUInt64LE());
  const fits = length <= Math.min(HEADER_BYTES_MAX, file.size - LENGTH_BYTES);
  const header = fits ? await hub.readAll(file, LENGTH_BYTES, LENGTH_BYTES + length) : Buffer.alloc(0);
  return parseHeader(header, file);
}

export function parseHeader(header: Buffer, file: Pick<HubFile, "name" | "size">): StoredTensor[] {
  const json = parseJson(header.toString());
  if (!isRecord(json)) throw cannotConvert(`${file.name} is not a safetensors file`);
  const { __metadata__, ...described } = json;
  const dataStart = LENGTH_BYTES + header.length;
  const tensors = Object.entries(check(Header, described, "invalid", file.name))
    .map(([name, { dtype, shape, data_offsets }]): StoredTensor => {
      const place = { name, start: dataStart + data_offsets[0], end: dataStart + data_offsets[1] };
      // BERT's list of positions is only hashed, so any type of the same size will do.
      if (dtype === "I64" && name.endsWith(".position_ids")) return { ...place, type: "F32", shape: [...shape, 2] };
      if (!isSourceType(dtype)) throw cannotConvert(`${name} is ${dtype}, and only BF16, F16 and F32 are read`);
      return { ...place, type: dtype, shape };
    })
    .sort((a, b) => a.start - b.start || a.end - b.end);
  let position = dataStart;
  for (const { name, type, shape, start, end } of tensors) {
    if (start !== position || end - start !== valuesIn(shape) * SOURCE_BYTES[type]) {
      throw cannotConvert(`${file.name} is damaged at ${name}`);
    }
    position = end;
  }
  if (position !== file.size) throw cannotConvert(`${file.name} is not as long as its header says`);
  return tensors;
}

function isSourceType(dtype: string): dtype is SourceType {
  return Object.hasOwn(SOURCE_BYTES, dtype);
}
