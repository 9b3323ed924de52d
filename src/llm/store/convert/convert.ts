import { rm } from "node:fs/promises";
import { crc32 } from "node:zlib";
import { MoteError } from "../../../kernel/errors.js";
import { MB } from "../../../kernel/memory-guard.js";
import type { SafetensorsSource } from "../catalogue.js";
import { checksumError, Draft, type Transfer } from "../draft.js";
import { checkpointPath, restoreCheckpoint, saveCheckpoint } from "./checkpoint.js";
import { type Piece, type Plan, planConversion, type Rows } from "./plan.js";
import { decode, SOURCE_BYTES, TARGETS } from "./quantize.js";
import { Sha256 } from "./sha256.js";

/** A kill loses at most this share of the download, and at most this many bytes. Each checkpoint costs a sync. */
const CHECKPOINT_SHARE = 1 / 16;
const CHECKPOINT_BYTES_MAX = 32 * MB;

/** Makes a GGUF of a safetensors repo as it arrives, and returns the path of the verified draft. */
export async function convertSafetensors(source: SafetensorsSource, transfer: Transfer): Promise<string> {
  const plan = await planConversion(transfer.hub, source);
  const identity = [crc32(plan.head), plan.shards.map(({ file }) => [file.size, file.etag, file.sha256])];
  const draft = await Draft.open(transfer, source.kind, identity, plan.outputBytes);
  try {
    await convert(plan, draft, transfer);
    await draft.sync();
    return draft.path;
  } catch (error) {
    // Bad bytes are in the hash for good, so there is nothing to resume from.
    if (error instanceof MoteError && error.code === "invalid") {
      await draft.truncate(0);
      await rm(checkpointPath(draft), { force: true });
    }
    throw error;
  } finally {
    await draft.close();
  }
}

async function convert({ head, shards }: Plan, draft: Draft, { hub, report }: Transfer): Promise<void> {
  const saved = await restoreCheckpoint(draft);
  if (!saved) await draft.append(head);
  const bytesBefore = (shard: number): number => shards.slice(0, shard).reduce((sum, { file }) => sum + file.size, 0);
  const totalBytes = bytesBefore(shards.length);
  const checkpointBytes = Math.min(totalBytes * CHECKPOINT_SHARE, CHECKPOINT_BYTES_MAX);
  const encoder = new Encoder();
  let draftCrc = saved?.draftCrc ?? crc32(head);

  for (const [shard, { file, pieces }] of [...shards.entries()].slice(saved?.shard)) {
    const hash = new Sha256(shard === saved?.shard ? saved.hash : undefined);
    let savedAt = hash.state.length;
    const left = pieces.filter(({ start }) => start >= savedAt);
    report({ bytes: bytesBefore(shard) + savedAt, totalBytes });
    for await (const [{ end, rows }, bytes] of gather(hub.read(file, savedAt), left)) {
      hash.update(bytes);
      if (rows) {
        const output = encoder.encode(bytes, rows);
        draftCrc = crc32(output, draftCrc);
        await draft.append(output);
      }
      if (end - savedAt >= checkpointBytes) {
        await saveCheckpoint(draft, { format: 1, shard, hash: hash.state, draftBytes: draft.size, draftCrc });
        savedAt = end;
      }
      report({ bytes: bytesBefore(shard) + end, totalBytes });
    }
    const fault = checksumError(file, hash.digest());
    if (fault) throw fault;
  }
}

/** Regroups a stream into `pieces`. The bytes of each are valid until the next. */
async function* gather(chunks: AsyncIterable<Buffer>, pieces: Piece[]): AsyncGenerator<[Piece, Uint8Array]> {
  const buffer = new Uint8Array(pieces.reduce((most, { start, end }) => Math.max(most, end - start), 0));
  let index = 0;
  let filled = 0;
  for await (const chunk of chunks) {
    for (let used = 0, piece = pieces[index]; piece && used < chunk.length; piece = pieces[index]) {
      const size = piece.end - piece.start;
      const copied = chunk.copy(buffer, filled, used, used + size - filled);
      used += copied;
      filled += copied;
      if (filled < size) break;
      yield [piece, buffer.subarray(0, size)];
      index++;
      filled = 0;
    }
  }
}

/** Turns source rows into GGUF rows, in buffers that it keeps. */
class Encoder {
  #values = new Float32Array(0);
  #output = new Uint8Array(0);

  /** The result is valid until the next call. */
  encode(bytes: Uint8Array, { from, to, columns, headRows, paddingBytes }: Rows): Uint8Array {
    const count = bytes.length / SOURCE_BYTES[from];
    const outputBytes = count * TARGETS[to].bytesPerValue + paddingBytes;
    if (this.#values.length < count) this.#values = new Float32Array(count);
    if (this.#output.length < outputBytes) this.#output = new Uint8Array(outputBytes);
    for (let row = 0; row < count / columns; row++) {
      const target = (headRows ? interleave(row, headRows) : row) * columns;
      decode(from, bytes.subarray(row * columns * SOURCE_BYTES[from]), this.#values.subarray(target, target + columns));
    }
    TARGETS[to].encode(this.#values.subarray(0, count), this.#output);
    return this.#output.subarray(0, outputBytes).fill(0, outputBytes - paddingBytes);
  }
}

/** Transformers rotates row `i` of a head with row `i + half`; llama.cpp rotates neighbours. */
function interleave(row: number, headRows: number): number {
  const inHead = row % headRows;
  const half = headRows / 2;
  return row - inHead + (inHead < half ? 2 * inHead : 2 * (inHead - half) + 1);
}
