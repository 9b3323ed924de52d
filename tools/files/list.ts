import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { defineTool, MoteError, type Services, type Tool } from "../../src/api/index.js";
import { pathField } from "./text-file.js";
import { gather, isFolder, report, walk } from "./walk.js";

export function listTool({ workspace }: Services): Tool {
  async function inFolder(path: string, signal: AbortSignal): Promise<string> {
    const real = workspace.resolve(path);
    if (!existsSync(real)) throw new MoteError("not_found", `There is no folder "${path}" in the workspace.`);
    if (!isFolder(real)) return workspace.nameOf(path);
    const { entries, notes } = await gather(walk(workspace, path, false), signal);
    const lines = entries.map((entry) => (entry.kind === "folder" ? `${entry.path}/` : entry.path));
    return report(lines, `${workspace.nameOf(path) || "The workspace"} is empty.`, notes);
  }

  async function startingWith(prefix: string, signal: AbortSignal): Promise<string> {
    const name = workspace.nameOf(prefix);
    const isWhole = prefix.endsWith("/") || isFolder(workspace.resolve(prefix));
    const { entries, notes } = await gather(walk(workspace, isWhole ? prefix : dirname(name), true), signal);
    const lines = entries.filter(({ kind, path }) => kind === "file" && path.startsWith(name)).map(({ path }) => path);
    return report(lines, `No file's path starts with "${prefix}".`, notes);
  }

  const target = (path?: string, prefix?: string): string =>
    path && prefix ? join(path, prefix) : (path ?? prefix ?? ".");

  return defineTool({
    name: "list_dir",
    description: "List the files in a folder of the workspace.",
    input: z.strictObject({
      path: z.optional(pathField),
      prefix: z.optional(z.string().check(z.maxLength(1024), z.describe("Only paths that start with this"))),
    }),
    effect: "read",
    speaks: true,
    keywords: ["files", "folder", "folders", "directory", "workspace"],
    assess({ path, prefix }) {
      workspace.resolve(target(path, prefix));
      return { summary: `list ${JSON.stringify(target(path, prefix))}` };
    },
    run: ({ path, prefix }, { signal }) => (prefix ? startingWith : inFolder)(target(path, prefix), signal),
  });
}
