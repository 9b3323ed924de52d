import type { ChildProcess, StdioOptions } from "node:child_process";
import { once } from "node:events";
import { MoteError } from "./errors.js";
import type { Output } from "./pool.js";

/** Mote's own environment holds its secrets, so a program gets only these. */
const INHERITED = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "USER"];

/**
 * Waits for its input to close, which happens however Mote ends, and then ends a process group, unless a line said that
 * this is done. Given a mark, it goes on to end all that have it in their environment, in rounds, since they may fork.
 */
const TETHER = `read -r _ || kill -s KILL -- "-$0"
[ "$1" ] && for round in 1 2 3 4 5 6 7 8; do
  marked=$(grep -lsF "$1" /proc/[0-9]*/environ)
  [ "$marked" ] || break
  for file in $marked; do file=\${file#/proc/}; kill -s KILL "\${file%/*}"; done
done`;

/** How long the output of a program that has ended may stay open, held by a daemon that got away. */
const LINGER_MS = 1000;

export type CommandLine = readonly [program: string, ...args: string[]];

interface StartOptions {
  cwd?: string;
  /** Beside the inherited variables. */
  env?: Record<string, string>;
  stdio: StdioOptions;
  /** Also ends what leaves the process group, as daemons do. It costs a pass over /proc. */
  endsDaemons?: boolean;
}

export interface Program {
  child: ChildProcess;
  /** Ends it and all that it has started. */
  kill(): void;
}

function closeOutputSoon(child: ChildProcess): void {
  const close = (): void => {
    child.stdout?.destroy();
    child.stderr?.destroy();
  };
  // After one more turn of the loop, which reads what a busy process has left waiting.
  setTimeout(() => setImmediate(close), LINGER_MS).unref();
}

/** Starts a program with no shell, in a process group that ends when the program does, or Mote does, by `kill -9` too. */
export async function startProgram([program, ...args]: CommandLine, options: StartOptions): Promise<Program> {
  const { spawn } = await import("node:child_process");
  const { cwd, stdio, endsDaemons } = options;
  const mark = endsDaemons ? `mote-${process.pid}-${process.hrtime.bigint()}.` : undefined;
  const inherited = Object.fromEntries(INHERITED.map((name) => [name, process.env[name]]));
  const env = { ...inherited, ...options.env, ...(mark && { STARTED_BY: mark }) };
  const child = spawn(program, args, { cwd, stdio, env, detached: true });
  const { pid } = child;
  if (pid === undefined) {
    const [{ code }] = await once(child, "error");
    throw new MoteError("not_found", `${program} could not be started (${code}). Is it installed and on PATH?`);
  }
  const tether = spawn("/bin/sh", ["-c", TETHER, String(pid), mark ?? ""], {
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  }).on("error", () => {});
  let isOver = false;
  const kill = (): void => {
    // Once the group is gone, its number may come to mean another.
    if (isOver) return;
    isOver = true;
    try {
      process.kill(-pid, "SIGKILL");
    } catch {
      // All of them have ended already.
    }
    tether.stdin?.on("error", () => {}).end("\n");
  };
  child.on("exit", kill);
  if (endsDaemons) child.on("exit", () => closeOutputSoon(child));
  return { child, kill };
}

interface RunOptions extends Omit<StartOptions, "stdio"> {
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
