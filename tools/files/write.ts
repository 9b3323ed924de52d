import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { defineTool, type Services, type Tool } from "../../src/api/index.js";
import { countOf, encode, encodingOf, endsLine, pathField, replaceFile, restoring, statFile } from "./text-file.js";

const sizeOf = (content: string): string => countOf(Buffer.byteLength(content), "byte");

export function writeTool({ workspace }: Services): Tool {
  return defineTool({
    name: "write_file",
    description: "Create, replace or append to a text file in the workspace.",
    input: z.strictObject({ path: pathField, content: z.string(), append: z.optional(z.boolean()) }),
    effect: "act",
    sensitive: true,
    speaks: true,
    keywords: ["write", "save", "create", "overwrite", "append"],
    assess({ path, content, append }) {
      const exists = statFile(workspace.resolve(path), path) !== undefined;
      if (exists && append) return { summary: `append ${sizeOf(content)} to ${JSON.stringify(path)}` };
      const summary = `${exists ? "overwrite" : "create"} ${JSON.stringify(path)} with ${sizeOf(content)}`;
      return { summary, risky: exists };
    },
    run({ path, content, append }) {
      const real = workspace.resolve(path);
      const before = statFile(real, path);
      const undo = restoring(real, path, before);
      if (before && append) {
        const encoding = encodingOf(real);
        // A whole line goes on a line of its own.
        const gap = /^[^\r\n].*\n$/s.test(content) && !endsLine(real, before, encoding) ? "\n" : "";
        appendFileSync(real, encode(gap + content, encoding), { flush: true });
        return { text: `Added ${sizeOf(content)} to ${path}.`, undo };
      }
      mkdirSync(dirname(real), { recursive: true });
      replaceFile(real, content, before);
      return { text: `Wrote ${sizeOf(content)} to ${path}.`, undo };
    },
  });
}
