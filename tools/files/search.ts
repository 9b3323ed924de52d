import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { relative } from "node:path";
import * as z from "zod/mini";
import { clip, counted, decodeText, defineTool, type Services, type Tool } from "../../src/api/index.js";
import { type Match, withMatcher } from "./matcher.js";
import { encodingOf, noSuchFile, pathField, WHOLE_BYTES_MAX } from "./text-file.js";
import { type Entry, gather, isFolder, report, walk } from "./walk.js";

const MATCHES_MAX = 200;
const LINES_PER_BATCH = 10_000;
const SHOWN_CHARS_MAX = 200;

const patternField = z.string().check(z.minLength(1), z.maxLength(256));

/** The files whose path from `folder` fits a glob. */
async function fitting(entries: Entry[], folder: string, glob: string, match: Match): Promise<Entry[]> {
  const { default: picomatch } = await import("picomatch");
  const files = entries.filter(({ kind }) => kind === "file");
  const paths = files.map(({ path }) => relative(`/${folder}`, `/${path}`));
  const hits = await match(picomatch.makeRe(glob, { dot: true, posix: true }), paths);
  return hits.flatMap(([n]) => files[n] ?? []);
}

export function globTool({ workspace, clock }: Services): Tool {
  /** The folders before the first wildcard, which are all that need be entered, and the rest. */
  function split(pattern: string): [folder: string, glob: string] {
    const local = workspace.localize(pattern);
    const folder = local.match(/^[^*?[{(!\\]*\//)?.[0] ?? "";
    return [folder || ".", local.slice(folder.length) || "*"];
  }

  return defineTool({
    name: "glob_files",
    description: "Find files in the workspace by name, with a pattern such as **/*.txt.",
    input: z.strictObject({ pattern: patternField }),
    effect: "read",
    speaks: true,
    keywords: ["glob", "find files", "files named", "files ending", "extension"],
    assess({ pattern }) {
      workspace.resolve(split(pattern)[0]);
      return { summary: `find files named ${JSON.stringify(pattern)}` };
    },
    async run({ pattern }, { signal }) {
      const [folder, glob] = split(pattern);
      const { entries, notes } = await gather(walk(workspace, folder, true), signal);
      const files = await withMatcher(clock, signal, async (match) => {
        const exact = await fitting(entries, workspace.nameOf(folder), glob, match);
        // Whoever asks for a bare name that is not at the top wants to know where it is.
        return exact.length > 0 || pattern.includes("/") ? exact : fitting(entries, "", `**/${glob}`, match);
      });
      const paths = files.map(({ path }) => path);
      return report(paths, `No file matches ${pattern}.`, notes);
    },
  });
}

/** A pattern is a regular expression first. "TODO(me)" and "C++" are meant as they stand. */
function readingsOf(pattern: string, flags: string): [RegExp, RegExp?] {
  const plain = pattern.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  const literal = new RegExp(plain, flags);
  try {
    return plain === pattern ? [literal] : [new RegExp(pattern, /\\p\{/i.test(pattern) ? `${flags}u` : flags), literal];
  } catch {
    return [literal];
  }
}

/** Undefined for a file that is huge, binary or shut. */
async function linesIn(real: string): Promise<string[] | undefined> {
  try {
    const stats = await stat(real);
    if (!stats.isFile() || stats.size > WHOLE_BYTES_MAX) return undefined;
    const bytes = await readFile(real);
    const text = decodeText(bytes);
    if (encodingOf(real) === "utf8" ? bytes.includes(0) : text.includes("\0")) return undefined;
    return text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
  } catch {
    return undefined;
  }
}

function excerpt(line: string, at: number): string {
  const start = line.length > SHOWN_CHARS_MAX ? Math.max(0, at - SHOWN_CHARS_MAX / 4) : 0;
  return clip(start > 0 ? `…${line.slice(start).replace(/^[\udc00-\udfff]/, "")}` : line, SHOWN_CHARS_MAX);
}

async function search(files: Entry[], regex: RegExp, match: Match): Promise<{ found: string[]; notes: string[] }> {
  const found: string[] = [];
  let skipped = 0;
  for (const { path, real } of files) {
    const lines = await linesIn(real);
    if (!lines) skipped++;
    for (let first = 0; lines && first < lines.length; first += LINES_PER_BATCH) {
      for (const [n, at] of await match(regex, lines.slice(first, first + LINES_PER_BATCH))) {
        if (found.length === MATCHES_MAX) return { found, notes: [`only the first ${MATCHES_MAX} matches are shown`] };
        found.push(`${path}:${first + n + 1}: ${excerpt(lines[first + n] ?? "", at)}`);
      }
    }
  }
  return { found, notes: skipped ? [`skipped ${counted(skipped, "file")}: binary, unreadable or over 2 MB`] : [] };
}

export function grepTool({ workspace, clock }: Services): Tool {
  return defineTool({
    name: "grep_files",
    description: "Search inside the workspace's files for text or a regular expression.",
    input: z.strictObject({
      pattern: patternField,
      path: z.optional(pathField),
      glob: z.optional(patternField.check(z.describe("Only files such as *.md"))),
      ignore_case: z.optional(z.boolean()),
    }),
    effect: "read",
    speaks: true,
    keywords: ["grep", "regex", "mention", "mentions", "which file", "which files", "in my files"],
    assess({ pattern, path = "." }) {
      workspace.resolve(path);
      return { summary: `search ${JSON.stringify(path)} for ${JSON.stringify(pattern)}` };
    },
    async run({ pattern, path = ".", glob = "**", ignore_case }, { signal }) {
      const [real, name] = [workspace.resolve(path), workspace.nameOf(path)];
      if (!existsSync(real)) throw noSuchFile(path);
      const { entries, notes } = await gather(walk(workspace, path, true), signal);
      const result = await withMatcher(clock, signal, async (match) => {
        const files: Entry[] = isFolder(real)
          ? await fitting(entries, "", `**/${glob.replace(/^\.?\//, "")}`, match)
          : [{ path: name, real, kind: "file" }];
        const [regex, literal] = readingsOf(pattern, ignore_case ? "i" : "");
        const first = await search(files, regex, match);
        return first.found.length === 0 && literal ? search(files, literal, match) : first;
      });
      return report(result.found, `No line matches ${JSON.stringify(pattern)}.`, [...result.notes, ...notes]);
    },
  });
}
