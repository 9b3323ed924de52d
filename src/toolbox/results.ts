import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, MoteError } from "../kernel/errors.js";
import { FILE_MODE, FOLDER_MODE, readIfPresent } from "../kernel/storage/durable.js";
import { clip, utf8Head } from "../kernel/text.js";
import { isReference } from "./arguments.js";

const KEPT_MAX = 16;
const BYTES_MAX = 1024 * 1024;

/** A part that nobody can guess, and a mark if its text came from outside. */
const REFERENCE = /^result:([0-9a-f]{20}u?)$/;

interface Stored {
  bytes: Buffer;
  isUntrusted: boolean;
}

/** The latest results that were too large for a prompt. Whoever was given a reference may read what it stands for. */
export class Results {
  constructor(private readonly folder: string) {}

  /** The start of a text, and a line on how to get the rest. */
  shorten(text: string, bytesMax: number, isUntrusted: boolean): string {
    const bytes = utf8Head(Buffer.from(text.slice(0, BYTES_MAX)), BYTES_MAX);
    const head = utf8Head(bytes, bytesMax);
    const cut = `${head}\n[cut: ${head.length} of ${Buffer.byteLength(text)} bytes shown (TOOL_OUTPUT_MAX_KB)`;
    try {
      const reference = this.#keep(bytes, isUntrusted);
      const kept = Buffer.byteLength(text) > bytes.length ? "The first 1 MB" : "All of it";
      const uses = `read on with read_result from offset ${head.length}, or pass it as the argument "{{${reference}}}"`;
      return `${cut}. ${kept} is kept as ${reference}: ${uses}]`;
    } catch (error) {
      return `${cut}. The rest could not be stored (${errnoOf(error)})]`;
    }
  }

  /** Not synced, since a result can be had again. */
  #keep(bytes: Buffer, isUntrusted: boolean): string {
    const id = `${randomBytes(10).toString("hex")}${isUntrusted ? "u" : ""}`;
    mkdirSync(this.folder, { recursive: true, mode: FOLDER_MODE });
    const paths = readdirSync(this.folder).map((name) => join(this.folder, name));
    const oldestFirst = paths.sort((a, b) => statSync(a).mtimeMs - statSync(b).mtimeMs);
    for (const path of oldestFirst.slice(0, 1 - KEPT_MAX)) rmSync(path);
    writeFileSync(join(this.folder, id), bytes, { mode: FILE_MODE });
    return `result:${id}`;
  }

  /** Puts the stored text in the place of each argument that is `{{reference}}`. */
  expand(args: Record<string, unknown>): { args: Record<string, unknown>; isUntrusted: boolean } {
    let isUntrusted = false;
    const entries = Object.entries(args).map(([name, value]) => {
      const stored = isReference(value) ? this.find(value.slice(2, -2)) : undefined;
      isUntrusted ||= stored?.isUntrusted === true;
      return [name, stored?.bytes.toString() ?? value];
    });
    return { args: Object.fromEntries(entries), isUntrusted };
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
