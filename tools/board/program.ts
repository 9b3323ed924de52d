import { type CommandLine, clip, MoteError, runProgram } from "../../src/api/index.js";

const OUTPUT_BYTES_MAX = 1024 * 1024;
const COMPLAINT_CHARS_MAX = 300;

/** Plain C would turn every accent in a name into a question mark. */
const UNTRANSLATED = { LC_ALL: "C.UTF-8" };

interface Ending {
  status: number | string;
  /** Stdout and stderr. */
  text: string;
}

export async function collect(line: CommandLine, signal: AbortSignal, input?: string): Promise<Ending> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const write = (chunk: Buffer | string): boolean => {
    bytes += Buffer.byteLength(chunk);
    if (bytes <= OUTPUT_BYTES_MAX) chunks.push(Buffer.from(chunk));
    return bytes <= OUTPUT_BYTES_MAX;
  };
  const status = await runProgram(line, { signal, input, env: UNTRANSLATED, output: { write } });
  if (bytes > OUTPUT_BYTES_MAX) throw new MoteError("too_large", `${line[0]} printed more than 1 MB and was stopped.`);
  return {
    status,
    text: Buffer.concat(chunks)
      .toString()
      .replace(/(?<!\n)\n+$/, ""),
  };
}

/** Programs give their reason last. */
export function complaintOf(program: string, { status, text }: Ending): string {
  const reason = text.trim().split("\n").slice(-2).join(" ");
  return `${program} ended with status ${status}${reason ? `: ${clip(reason, COMPLAINT_CHARS_MAX)}` : "."}`;
}

/** What a program prints, if it succeeds. */
export async function outputOf(line: CommandLine, signal: AbortSignal): Promise<string> {
  const ending = await collect(line, signal);
  if (ending.status !== 0) throw new MoteError("unavailable", complaintOf(line[0], ending));
  return ending.text;
}
