import { crc32 } from "node:zlib";
import * as z from "zod/mini";
import { parseJson } from "../../../kernel/json.js";
import { readIfPresent, writeDurably } from "../../../kernel/storage/durable.js";
import type { Draft } from "../draft.js";

const Count = z.int().check(z.nonnegative());

const Checkpoint = z.object({
  format: z.literal(1),
  /** The shard under way. Its hash says how far into it the conversion is. */
  shard: Count,
  hash: z.object({
    words: z.array(z.int()).check(z.length(8)),
    tail: z.array(Count).check(z.maxLength(63)),
    length: Count,
  }),
  draftBytes: Count,
  draftCrc: Count,
});
type Checkpoint = z.infer<typeof Checkpoint>;

export function checkpointPath(draft: Draft): string {
  return `${draft.path}.json`;
}

export async function saveCheckpoint(draft: Draft, checkpoint: Checkpoint): Promise<void> {
  await draft.sync();
  writeDurably(checkpointPath(draft), JSON.stringify(checkpoint), 0o644);
}

/** Cuts the draft back to its last checkpoint, or to nothing if either is missing or damaged. */
export async function restoreCheckpoint(draft: Draft): Promise<Checkpoint | undefined> {
  const { data: checkpoint } = Checkpoint.safeParse(parseJson(String(readIfPresent(checkpointPath(draft)))));
  if (checkpoint && checkpoint.draftBytes <= draft.size) {
    await draft.truncate(checkpoint.draftBytes);
    let crc = 0;
    for await (const chunk of draft.chunks()) crc = crc32(chunk, crc);
    if (crc === checkpoint.draftCrc) return checkpoint;
  }
  await draft.truncate(0);
  return undefined;
}
