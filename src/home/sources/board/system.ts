import { readFile, writeFile } from "node:fs/promises";
import { errnoOf, MoteError } from "../../../kernel/errors.js";
import { type CommandLine, runProgram } from "../../../kernel/program.js";
import { clip } from "../../../kernel/text.js";

const PROGRAM_MS = 3000;
const OUTPUT_CHARS_MAX = 4096;

const ADVICE: Record<string, string> = {
  ENOENT: "Is it connected, and its overlay or driver loaded?",
  EACCES: "Add Mote's user to the group that owns it.",
};

/** Debian keeps the I2C tools in sbin, which is not on a plain user's PATH. */
export const searchPath = (): string => `${process.env.PATH ?? "/usr/bin:/bin"}:/usr/sbin`;

export function fileFault(path: string, error: unknown): MoteError {
  const code = errnoOf(error) ?? "";
  return new MoteError("unavailable", `${path} cannot be used (${code}). ${ADVICE[code] ?? "Check the wiring."}`);
}

export async function readText(path: string): Promise<string> {
  const text = await readFile(path, "utf8").catch((error) => Promise.reject(fileFault(path, error)));
  return text.trim();
}

export async function readNumber(path: string): Promise<number> {
  const text = await readText(path);
  if (text !== "" && Number.isFinite(Number(text))) return Number(text);
  throw new MoteError("unavailable", `${path} holds no number.`);
}

export function writeText(path: string, value: string | number): Promise<void> {
  return writeFile(path, `${value}\n`).catch((error) => Promise.reject(fileFault(path, error)));
}

/** What a program prints. Throws with its own words if it fails, or with the name of its package if it is missing. */
export async function outputOf(line: CommandLine, debianPackage: string): Promise<string> {
  let text = "";
  const write = (chunk: Buffer | string): boolean => {
    text += chunk;
    return text.length < OUTPUT_CHARS_MAX;
  };
  const signal = AbortSignal.timeout(PROGRAM_MS);
  const status = await runProgram(line, { signal, output: { write }, env: { PATH: searchPath() } }).catch(() => {
    const problem = signal.aborted ? "did not answer" : `could not be started. Install the package ${debianPackage}`;
    throw new MoteError("unavailable", `${line[0]} ${problem}.`);
  });
  if (status === 0) return text.trim();
  throw new MoteError("unavailable", `${line[0]} failed: ${clip(text.trim().split("\n")[0] || String(status), 200)}`);
}
