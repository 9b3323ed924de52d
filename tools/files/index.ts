import { isUtf8 } from "node:buffer";
import { createReadStream, existsSync, mkdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { defineTool, MoteError, type Services, type Tool, writeDurably } from "../../src/api/index.js";

/** The old content rides in the chat's history until it is needed, so it has to be small. */
const UNDO_BYTES_MAX = 8 * 1024;

const path = z.string().check(z.minLength(1), z.maxLength(1024), z.describe("Relative to the workspace"));

/** Undefined if nothing is there. A pipe or a device would block for ever, so only plain files pass. */
function statFile(real: string, shown: string): Stats | undefined {
  const stats = existsSync(real) ? statSync(real) : undefined;
  if (shown.endsWith("/") || (stats && !stats.isFile()))
    throw new MoteError("invalid", `"${shown}" is not a plain file.`);
  return stats;
}

function sizeOf(content: string): string {
  const bytes = Buffer.byteLength(content);
  return bytes === 1 ? "1 byte" : `${bytes} bytes`;
}

export default function fileTools({ workspace }: Services): Tool[] {
  const read = defineTool({
    name: "read_file",
    description: "Read a text file in the workspace.",
    input: z.strictObject({ path, offset: z.optional(z.int().check(z.gte(0), z.describe("First byte"))) }),
    effect: "read",
    keywords: ["read", "file", "txt", "md", "contents"],
    assess({ path }) {
      workspace.resolve(path);
      return { summary: `read ${JSON.stringify(path)}` };
    },
    async run({ path, offset = 0 }, { output, signal }) {
      const real = workspace.resolve(path);
      const stats = statFile(real, path);
      if (!stats) throw new MoteError("not_found", `There is no file "${path}" in the workspace.`);
      if (offset > stats.size) throw new MoteError("invalid", `"${path}" has only ${stats.size} bytes.`);
      const block = output();
      for await (const chunk of createReadStream(real, { start: offset, signal })) if (!block.write(chunk)) break;
      let text = block.text();
      if (text.includes("\0")) throw new MoteError("invalid", `"${path}" is not a UTF-8 text file.`);
      // A byte that is not UTF-8 decodes to three, which would push the offset out of the result.
      if (Buffer.byteLength(text) > block.bytes) text = text.replaceAll("\ufffd", "?");
      if (!block.overflowed) return text;
      const next = offset + block.bytes;
      return `${text}\n[cut at byte ${next} of ${stats.size}; call again with "offset": ${next} for more]`;
    },
  });

  const write = defineTool({
    name: "write_file",
    description: "Create or replace a text file in the workspace.",
    input: z.strictObject({ path, content: z.string() }),
    effect: "act",
    sensitive: true,
    speaks: true,
    keywords: ["write", "save", "create", "overwrite"],
    assess({ path, content }) {
      const exists = statFile(workspace.resolve(path), path) !== undefined;
      const summary = `${exists ? "overwrite" : "create"} ${JSON.stringify(path)} with ${sizeOf(content)}`;
      return { summary, risky: exists };
    },
    run({ path, content }) {
      const real = workspace.resolve(path);
      const before = statFile(real, path);
      const old = before && before.size <= UNDO_BYTES_MAX ? readFileSync(real) : undefined;
      mkdirSync(dirname(real), { recursive: true });
      writeDurably(real, content, before && before.mode & 0o777);
      const undo = old && isUtf8(old) ? [{ name: "write_file", args: { path, content: old.toString() } }] : undefined;
      return { text: `Wrote ${sizeOf(content)} to ${path}.`, undo };
    },
  });

  return [read, write];
}
