import { createReadStream } from "node:fs";
import * as z from "zod/mini";
import { counted, defineTool, MoteError, type Output, type Services, type Tool } from "../../src/api/index.js";
import { encodingOf, noSuchFile, pathField, readWhole, statFile } from "./text-file.js";

const SKILL_PATH = /^skills\/([^/]+?)(?:\/SKILL)?\.md$/;
const NEWLINE = 0x0a;

interface Source {
  bytes: number;
  from(offset: number): Iterable<Buffer> | AsyncIterable<Buffer>;
}

function sourceOf(text: string): Source {
  const all = Buffer.from(text);
  return { bytes: all.length, from: (offset) => [all.subarray(offset)] };
}

async function open({ workspace, config, skills }: Services, path: string, signal: AbortSignal): Promise<Source> {
  const real = workspace.resolve(path);
  const stats = statFile(real, path);
  if (stats && encodingOf(real) !== "utf8") return sourceOf(readWhole(real, path).text);
  if (stats) return { bytes: stats.size, from: (start) => createReadStream(real, { start, signal }) };
  // Models that know the openvela agent open a skill as a file.
  const name = config.SKILLS && workspace.nameOf(path).match(SKILL_PATH)?.[1]?.toLowerCase();
  const skill = name && (await (await skills()).list()).find((each) => each.name.toLowerCase() === name);
  if (!skill) throw noSuchFile(path);
  return sourceOf(skill.body);
}

/** Copies lines `first` to `last` while they fit. Gives the bytes before them, and how many lines it came across. */
async function copyLines(chunks: ReturnType<Source["from"]>, first: number, last: number, block: Output) {
  let [skipped, lines, isAtStart] = [0, 0, true];
  for await (const chunk of chunks) {
    for (let start = 0, end = 0; start < chunk.length; start = end) {
      end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
      if (isAtStart) lines++;
      isAtStart = chunk[end - 1] === NEWLINE;
      if (lines < first) skipped += end - start;
      else if (lines > last || !block.write(chunk.subarray(start, end))) return { skipped, lines };
    }
  }
  return { skipped, lines };
}

function textOf(block: Output, path: string): string {
  const text = block.text();
  if (text.includes("\0")) throw new MoteError("invalid", `"${path}" is not a UTF-8 text file.`);
  // A byte that is not UTF-8 decodes to three, which would push the offset out of the result.
  return Buffer.byteLength(text) > block.bytes ? text.replaceAll("\ufffd", "?") : text;
}

export function readTool(services: Services): Tool {
  const line = z.optional(z.int().check(z.gte(0)));
  return defineTool({
    name: "read_file",
    description: "Read a text file in the workspace.",
    input: z.strictObject({
      path: pathField,
      start_line: line,
      end_line: line,
      offset: z.optional(z.int().check(z.gte(0), z.describe("First byte"))),
    }),
    effect: "read",
    keywords: ["read", "file", "txt", "md", "contents"],
    assess({ path, start_line = 1, end_line }) {
      services.workspace.resolve(path);
      if (end_line && end_line < start_line) throw new MoteError("invalid", "end_line comes before start_line.");
      return { summary: `read ${JSON.stringify(path)}` };
    },
    async run({ path, offset = 0, start_line = 1, end_line }, { output, signal }) {
      const source = await open(services, path, signal);
      if (offset > source.bytes) throw new MoteError("invalid", `"${path}" has only ${counted(source.bytes, "byte")}.`);
      const block = output();
      const last = end_line || Number.POSITIVE_INFINITY;
      const { skipped, lines } = await copyLines(source.from(offset), start_line, last, block);
      if (start_line > Math.max(1, lines))
        throw new MoteError("invalid", `"${path}" has only ${counted(lines, "line")}.`);
      const text = offset + skipped === 0 ? textOf(block, path).replace(/^\uFEFF/, "") : textOf(block, path);
      if (!block.overflowed) return text;
      const next = offset + skipped + block.bytes;
      const how = start_line > 1 || end_line ? `, in line ${lines}; call again with only` : "; call again with";
      return `${text}\n[cut at byte ${next} of ${source.bytes}${how} "offset": ${next} for more]`;
    },
  });
}
