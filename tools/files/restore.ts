/** The undo of a write. It rides in a history or a log, so what is large stays on the disk and is only named. */
import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  type Stats,
  truncateSync,
} from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { counted, MoteError, type ToolResult } from "../../src/api/index.js";
import { noSuchFile, replaceFile, UNDO_BYTES_MAX } from "./text-file.js";

const COPIES_MAX = 16;
const COPY_BYTES_MAX = 8 * 1024 * 1024;

/** No file, the file cut to a length, or a copy that was kept. */
export const restoreField = z.optional(
  z.union([
    z.literal("nothing"),
    z.object({ bytes: z.int().check(z.minimum(0)) }),
    z.object({ copy: z.string().check(z.regex(/^\d+-[0-9a-f]+$/)) }),
  ]),
);
type Earlier = NonNullable<z.infer<typeof restoreField>>;

const backTo = (path: string, restore: Earlier): ToolResult["undo"] => [
  { name: "write_file", args: { path, content: "", restore } },
];

export const shortening = (path: string, { size }: Stats): ToolResult["undo"] => backTo(path, { bytes: size });

/** A file is replaced by a new one under its name, so a link keeps the old one and costs the card no writes. */
function keepCopy(real: string, folder: string): string {
  const copies = join(folder, "undo");
  mkdirSync(copies, { recursive: true, mode: 0o700 });
  const kept = readdirSync(copies).sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10));
  for (const name of kept.slice(0, 1 - COPIES_MAX)) rmSync(join(copies, name));
  const name = `${(Number.parseInt(kept.at(-1) ?? "", 10) || 0) + 1}-${randomBytes(8).toString("hex")}`;
  try {
    linkSync(real, join(copies, name));
  } catch {
    copyFileSync(real, join(copies, name));
  }
  return name;
}

/** The call that would put a file that is about to be replaced back as it is now. */
export function restoring(real: string, path: string, stats: Stats | undefined, folder: string): ToolResult["undo"] {
  if (!stats) return backTo(path, "nothing");
  const old = stats.size <= UNDO_BYTES_MAX ? readFileSync(real) : undefined;
  if (old && isUtf8(old) && !old.includes(0)) return [{ name: "write_file", args: { path, content: old.toString() } }];
  try {
    return stats.size <= COPY_BYTES_MAX ? backTo(path, { copy: keepCopy(real, folder) }) : undefined;
  } catch {
    // With no room for a copy the write still stands, and is said to have no undo.
    return undefined;
  }
}

export function describeRestore(path: string, to: Earlier): string {
  const name = JSON.stringify(path);
  if (to === "nothing") return `delete ${name}`;
  return "bytes" in to ? `cut ${name} back to ${counted(to.bytes, "byte")}` : `put back the earlier ${name}`;
}

export function restore(real: string, path: string, stats: Stats | undefined, to: Earlier, folder: string): string {
  if (to === "nothing") {
    rmSync(real, { force: true });
    return stats ? `Deleted ${path}.` : `${path} is gone already.`;
  }
  if ("copy" in to) {
    const copy = join(folder, "undo", to.copy);
    if (!existsSync(copy)) {
      throw new MoteError(
        "not_found",
        `The earlier ${path} is no longer kept: only the last ${COPIES_MAX} large files are.`,
      );
    }
    replaceFile(real, readFileSync(copy), stats);
    return `Put back the earlier ${path}.`;
  }
  if (!stats) throw noSuchFile(path);
  if (stats.size < to.bytes) throw new MoteError("invalid", `${path} has been shortened since.`);
  truncateSync(real, to.bytes);
  return `Cut ${path} back to ${counted(to.bytes, "byte")}.`;
}
