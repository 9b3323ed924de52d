import { appendFileSync, mkdirSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { counted, defineTool, errnoOf, MoteError, type Services, type Tool } from "../../src/api/index.js";
import { describeRestore, restore, restoreField, restoring, shortening } from "./restore.js";
import { encode, encodingOf, endsWith, pathField, replaceFile, requireWritable, statFile } from "./text-file.js";

const sizeOf = (content: string): string => counted(Buffer.byteLength(content), "byte");

/** In the file's encoding and line ending. A whole line goes on a line of its own. */
function addition(real: string, stats: Stats, content: string): Buffer {
  const encoding = encodingOf(real);
  const ends = (text: string): boolean => endsWith(real, stats, encode(text, encoding));
  if (ends("\r\n")) return encode(content.replace(/\r?\n/g, "\r\n"), encoding);
  const gap = stats.size > 0 && !ends("\n") && /^[^\r\n].*\n$/s.test(content) ? "\n" : "";
  return encode(gap + content, encoding);
}

/** Models are not shown `restore`, which only an undo uses. */
const PARAMETERS = {
  type: "object",
  properties: {
    path: { type: "string", minLength: 1, maxLength: 1024, description: "Relative to the workspace" },
    content: { type: "string" },
    append: { type: "boolean" },
  },
  required: ["path", "content"],
  additionalProperties: false,
};

export function writeTool({ workspace, folder }: Services): Tool {
  return defineTool({
    name: "write_file",
    description: "Create, replace or append to a text file in the workspace.",
    input: z.strictObject({
      path: pathField,
      content: z.string(),
      append: z.optional(z.boolean()),
      restore: restoreField,
    }),
    parameters: PARAMETERS,
    effect: "act",
    sensitive: true,
    speaks: true,
    keywords: ["write", "save", "create", "overwrite", "append"],
    assess({ path, content, append, restore: to }) {
      const stats = statFile(workspace.resolve(path), path);
      requireWritable(stats, path);
      if (to) return { summary: describeRestore(path, to), risky: true };
      const exists = stats !== undefined;
      if (exists && append) return { summary: `append ${sizeOf(content)} to ${JSON.stringify(path)}` };
      const summary = `${exists ? "overwrite" : "create"} ${JSON.stringify(path)} with ${sizeOf(content)}`;
      return { summary, risky: exists };
    },
    run({ path, content, append, restore: to }) {
      const real = workspace.resolve(path);
      const before = statFile(real, path);
      if (to) return restore(real, path, before, to, folder);
      if (before && append) {
        appendFileSync(real, addition(real, before, content), { flush: true });
        return { text: `Added ${sizeOf(content)} to ${path}.`, undo: shortening(path, before) };
      }
      try {
        mkdirSync(dirname(real), { recursive: true });
      } catch (error) {
        if (!["EEXIST", "ENOTDIR"].includes(errnoOf(error) ?? "")) throw error;
        throw new MoteError("invalid", `"${path}" goes through a file as if it were a folder.`);
      }
      const undo = restoring(real, path, before, folder);
      replaceFile(real, content, before);
      return { text: `Wrote ${sizeOf(content)} to ${path}.`, undo };
    },
  });
}
