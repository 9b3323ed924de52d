import type { ChildProcess, StdioOptions } from "node:child_process";
import { once } from "node:events";
import { MoteError } from "./errors.js";
import type { Output } from "./pool.js";

/** Mote's own environment holds its secrets, so a program gets only these. */
const INHERITED = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "USER"];

/** Waits for its input to close, which happens however Mote ends, and then ends a process group. */
const TETHER = 'read -r _; kill -s KILL -- "-$0"';

export type CommandLine = readonly [program: string, ...args: string[]];

export interface StartOptions {
  cwd?: string;
  /** Beside the inherited variables. */
  env?: Record<string, string>;
  stdio: StdioOptions;
}

export interface Program {
  child: ChildProcess;
  /** Ends it and all that it has started. */
  kill(): void;
}

/** Starts a program with no shell, in a process group that ends when the program does, or Mote does, by `kill -9` too. */
export async function startProgram([program, ...args]: CommandLine, options: StartOptions): Promise<Program> {
  const { spawn } = await import("node:child_process");
  const env = { ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])), ...options.env };
  const child = spawn(program, args, { ...options, env, detached: true });
  const { pid } = child;
  if (pid === undefined) {
    const [{ code }] = await once(child, "error");
    throw new MoteError("not_found", `${program} could not be started (${code}). Is it installed and on PATH?`);
  }
  const tether = spawn("/bin/sh", ["-c", TETHER, String(pid)], {
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  }).on("error", () => {});
  let isOver = false;
  const kill = (): void => {
    // Once the group is gone, its number may come to mean another.
    if (isOver) return;
    isOver = true;
    tether.kill("SIGKILL");
    try {
      process.kill(-pid, "SIGKILL");
    } catch {
      // All of them have ended already.
    }
  };
  child.on("exit", kill);
  return { child, kill };
}

export interface RunOptions extends Omit<StartOptions, "stdio"> {
  signal: AbortSignal;
  /** Takes stdout and stderr. The program is stopped when it is full. */
  output: Pick<Output, "write">;
  /** For what must not show in the list of processes. */
  input?: string;
}

/** Runs a program to its end, and resolves to its exit status, or to the name of the signal that ended it. */
export async function runProgram(line: CommandLine, options: RunOptions): Promise<number | string> {
  const { signal, output, input, ...rest } = options;
  signal.throwIfAborted();
  const stdin = input === undefined ? "ignore" : "pipe";
  const { child, kill } = await startProgram(line, { ...rest, stdio: [stdin, "pipe", "pipe"] });
  const streams = [child.stdout, child.stderr];
  const stop = (): void => {
    kill();
    // A daemon that has left the group could hold these open for ever.
    for (const stream of streams) stream?.destroy();
  };
  child.stdin?.on("error", () => {}).end(input);
  for (const stream of streams) stream?.on("data", (chunk: Buffer) => output.write(chunk) || kill());
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
  const [status, endedBy] = await once(child, "close").finally(() => signal.removeEventListener("abort", stop));
  signal.throwIfAborted();
  return status ?? endedBy;
}
