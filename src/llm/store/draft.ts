import { createHash } from "node:crypto";
import { constants } from "node:fs";
import { type FileHandle, open, readdir, rm, statfs } from "node:fs/promises";
import { dirname, join } from "node:path";
import { MoteError } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import type { Hub, HubFile } from "./hub.js";
import type { Progress } from "./job.js";

/** What either kind of download works with. */
export interface Transfer {
  hub: Hub;
  /** Ours alone, until `signal` aborts. */
  folder: string;
  signal: AbortSignal;
  report(progress: Progress): void;
}

/** Kept free, so that a download does not stop the sessions and the journal from being written. */
const DISK_RESERVE_BYTES = 64 * MB;

/** A model file that is still growing. */
export class Draft {
  private constructor(
    readonly path: string,
    private readonly handle: FileHandle,
    private readonly signal: AbortSignal,
    public size: number,
  ) {}

  /** Opens the draft that the same `identity` began, if any, after checking that the rest of it will fit. */
  static async open(transfer: Transfer, kind: string, identity: unknown, finalSize: number): Promise<Draft> {
    const { folder, signal } = transfer;
    const name = `${kind}-${createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 16)}`;
    const outdated = (await readdir(folder)).filter((other) => other.startsWith(kind) && !other.startsWith(name));
    for (const other of outdated) await rm(join(folder, other), { force: true });
    const path = join(folder, name);
    const handle = await open(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW, 0o644);
    const draft = new Draft(path, handle, signal, (await handle.stat()).size);
    try {
      await checkRoom(folder, finalSize - draft.size);
      return draft;
    } catch (error) {
      await draft.close();
      throw error;
    }
  }

  async append(bytes: Uint8Array): Promise<void> {
    this.signal.throwIfAborted();
    for (let done = 0; done < bytes.length; ) {
      const { bytesWritten } = await this.handle.write(bytes, done, bytes.length - done, this.size);
      done += bytesWritten;
      this.size += bytesWritten;
    }
  }

  /** What is on disk. Each chunk is valid until the next. */
  async *chunks(): AsyncGenerator<Buffer> {
    const buffer = Buffer.allocUnsafe(MB);
    for (let position = 0; ; ) {
      const { bytesRead } = await this.handle.read(buffer, 0, buffer.length, position);
      if (bytesRead === 0) return;
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  async truncate(size: number): Promise<void> {
    this.signal.throwIfAborted();
    await this.handle.truncate(size);
    this.size = size;
  }

  sync(): Promise<void> {
    return this.handle.datasync();
  }

  /** A draft with nothing to resume from leaves no file. */
  async close(): Promise<void> {
    await this.handle.close();
    if (this.size === 0 && !this.signal.aborted) await rm(this.path, { force: true });
  }
}

export async function checkRoom(folder: string, bytes: number): Promise<void> {
  const { bavail, bsize } = await statfs(folder);
  if (bavail * bsize >= bytes + DISK_RESERVE_BYTES) return;
  const [needMb, freeMb] = [Math.ceil((bytes + DISK_RESERVE_BYTES) / MB), Math.floor((bavail * bsize) / MB)];
  const fix = "Free some space, or set MODEL_DIR";
  throw new MoteError("storage", `it needs ${needMb} MB of disk and ${dirname(folder)} has ${freeMb} MB. ${fix}`);
}

export function checksumError(file: HubFile, sha256: string): MoteError | undefined {
  if (file.sha256 === undefined || file.sha256 === sha256) return undefined;
  const [got, expected] = [sha256.slice(0, 12), file.sha256.slice(0, 12)];
  return new MoteError("invalid", `${file.name} failed its checksum (sha256 ${got}…, not ${expected}…). Pull it again`);
}
