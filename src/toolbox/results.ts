import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MoteError } from "../kernel/errors.js";
import { FILE_MODE, FOLDER_MODE, readIfPresent } from "../kernel/storage/durable.js";
import { clip, utf8Head } from "../kernel/text.js";

const KEPT_MAX = 16;
const BYTES_MAX = 1024 * 1024;

/** `result:`, when it was made, a part that nobody can guess, and a mark if its text came from outside. */
const REFERENCE = /^result:([0-9a-z]{9}[0-9a-f]{12}u?)$/;

export interface Stored {
  bytes: Buffer;
  isUntrusted: boolean;
}

/** The latest results that were too large for a prompt. Whoever was given a reference may read what it stands for. */
export class Results {
  constructor(private readonly folder: string) {}

  /** Not synced, since a result can be had again. */
  keep(text: string, isUntrusted: boolean, nowMs: number): { reference: string; bytes: number } {
    const id = `${nowMs.toString(36).padStart(9, "0")}${randomBytes(6).toString("hex")}${isUntrusted ? "u" : ""}`;
    const bytes = utf8Head(Buffer.from(text.slice(0, BYTES_MAX)), BYTES_MAX);
    mkdirSync(this.folder, { recursive: true, mode: FOLDER_MODE });
    const oldestFirst = readdirSync(this.folder).sort();
    for (const name of oldestFirst.slice(0, 1 - KEPT_MAX)) rmSync(join(this.folder, name), { force: true });
    writeFileSync(join(this.folder, id), bytes, { mode: FILE_MODE });
    return { reference: `result:${id}`, bytes: bytes.length };
  }

  /** Undefined if the text is not a reference at all. */
  find(reference: string): Stored | undefined {
    const id = reference.match(REFERENCE)?.[1];
    if (!id) return undefined;
    const bytes = readIfPresent(join(this.folder, id));
    if (bytes) return { bytes, isUntrusted: id.endsWith("u") };
    const why = `only the last ${KEPT_MAX} large results are. Make its call again`;
    throw new MoteError("not_found", `${clip(reference, 40)} is no longer kept: ${why}.`);
  }
}
