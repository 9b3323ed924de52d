import { existsSync } from "node:fs";
import { rename, rm, rmdir, stat } from "node:fs/promises";
import { dirname } from "node:path";
import type { Clock } from "../../kernel/clock.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import { syncPath } from "../../kernel/storage/durable.js";
import type { Source } from "./catalogue.js";
import { Claim } from "./claim.js";
import { convertSafetensors } from "./convert/convert.js";
import { copyGguf } from "./copy.js";
import type { Transfer } from "./draft.js";
import type { Hub } from "./hub.js";
import { type Job, type Progress, WORK_SUFFIX } from "./job.js";

interface FetchOptions {
  hub: Hub;
  clock: Clock;
  /** Changed in place. */
  progress: Progress;
  note(text: string): void;
}

type Wanted = Pick<Job, "name" | "path" | "sources">;

/** Puts a verified model at its path, from the first source that works. Until then there is no file at that path. */
export async function fetchModel(model: Wanted, options: FetchOptions): Promise<void> {
  const { hub, clock, progress, note } = options;
  const folder = model.path + WORK_SUFFIX;
  const claim = new Claim(folder, clock, progress);
  try {
    let looks = 0;
    await claim.take(() => {
      if (looks++ === 0) note(`Waiting for another process that is downloading ${model.name}.`);
    });
    if (!existsSync(model.path) || (await stat(model.path)).size === 0) {
      const report = (next: Progress): void => void Object.assign(progress, next);
      const draft = await trySources(model, { hub, folder, signal: claim.lost, report }, note);
      await claim.renew();
      await rename(draft, model.path);
      syncPath(dirname(model.path));
    }
    progress.bytes = progress.totalBytes;
    // A waiter may be putting down its claim just now. It then clears the folder in its turn.
    await rm(folder, { recursive: true, force: true }).catch(() => undefined);
  } catch (error) {
    if (error instanceof MoteError) throw error;
    throw new MoteError("storage", `Cannot download ${model.name}: ${explain(error)}.`);
  } finally {
    // The folder stays, rightly, when it holds something to resume from.
    await claim
      .release()
      .then(() => rmdir(folder))
      .catch(() => undefined);
  }
}

async function trySources({ name, sources }: Wanted, transfer: Transfer, note: FetchOptions["note"]): Promise<string> {
  const failures: string[] = [];
  let diskAtFault = false;
  for (const source of sources) {
    const label = labelOf(source);
    transfer.report({ bytes: 0, totalBytes: 0 });
    note(failures.length > 0 ? `The last source failed; trying ${label}.` : `Downloading ${name} from ${label}.`);
    try {
      return await (source.kind === "gguf" ? copyGguf(source, transfer) : convertSafetensors(source, transfer));
    } catch (error) {
      transfer.signal.throwIfAborted();
      diskAtFault ||= error instanceof MoteError ? error.code === "storage" : errnoOf(error) !== undefined;
      failures.push(`From ${label}: ${explain(error).replace(/\.$/, "")}.`);
    }
  }
  throw new MoteError(diskAtFault ? "storage" : "unavailable", `Cannot download ${name}. ${failures.join(" ")}`);
}

function labelOf(source: Source): string {
  return source.kind === "gguf" ? source.repo : `${source.repo} (safetensors, to ${source.quantization})`;
}

/** The hub's faults are all `MoteError`s by now, so a system error is the disk's. */
function explain(error: unknown): string {
  if (error instanceof MoteError || errnoOf(error) === undefined) return messageOf(error);
  return `${messageOf(error)}. Set MODEL_DIR to a writable folder with room`;
}
