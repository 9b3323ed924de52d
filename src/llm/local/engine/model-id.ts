import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";
import { ModelError } from "../../model.js";
import type { Job } from "../protocol.js";

const HASH_CHARS = 16;

function stampOf(path: string): string {
  const { ino, size, mtimeMs } = statSync(path);
  return `${ino} ${size} ${mtimeMs}`;
}

/**
 * Call it before the file is loaded. The id is the file's hash, so it follows the weights and not their name or
 * place. It is worked out on first use, so that no command waits for it.
 */
export function modelIdOf(path: string): (job: Job) => Promise<string> {
  const stamp = stampOf(path);
  let id: string | undefined;
  return async (job) => {
    if (id) return id;
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 })) {
      hash.update(chunk);
      job.progress();
    }
    if (stampOf(path) !== stamp) throw new ModelError("down", `${path} has changed since it was loaded. Try again.`);
    id = `sha256:${hash.digest("hex").slice(0, HASH_CHARS)}`;
    return id;
  };
}
