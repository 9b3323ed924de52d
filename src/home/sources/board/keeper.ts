import { type ChildProcessByStdio, spawn } from "node:child_process";
import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { type Clock, sleep, within } from "../../../kernel/clock.js";
import { MoteError } from "../../../kernel/errors.js";
import { clip } from "../../../kernel/text.js";
import { keeperScript } from "./keeper-script.js";
import { searchPath } from "./system.js";

const ANSWER_MS = 8000;
const HANDOVER_POLL_MS = 100;
/** Shows in `ps`. It does not say "mote", so that `pkill -9 -f mote` leaves the keepers to make the outputs safe. */
const TITLE = "output-keeper";

/** How a keeper sets its output. Whatever the owner wrote is in `env`, never in `command`. */
export interface Drive {
  command: string;
  env: Record<string, string>;
}

/** What an output was last set to. */
export interface Driven {
  value: number;
  /** False if the program that set it has let go, so that it may be anywhere by now. */
  isHeld: boolean;
}

interface KeeperOptions {
  clock: Clock;
  folder: string;
  drive: Drive;
  safe: number;
  limitS?: number;
  onExpired(): void;
  /** It has ended without being told to, and the output may be anywhere. */
  onLost(): void;
}

/** The processes that have the folder's mark in their environment: keepers, and what they have started. */
function keptFor(folder: string): { pid: number; isKeeper: boolean }[] {
  const mark = `KEEPER_OF=${realpathSync(folder)}`;
  const wordsOf = (pid: number, file: string): string[] => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
    } catch {
      return [];
    }
  };
  const pids = readdirSync("/proc").map(Number);
  return pids
    .filter((pid) => pid > 0 && wordsOf(pid, "environ").includes(mark))
    .map((pid) => ({ pid, isKeeper: wordsOf(pid, "cmdline").includes(TITLE) }));
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}

/**
 * Waits for the keepers of a Mote that has just died, whose last act would undo this one's first. One that was killed
 * along with it has left its gpioset holding the line, perhaps on, and nothing else can drive that line until it ends.
 */
export async function clearOldKeepers(clock: Clock, folder: string): Promise<void> {
  for (let waitedMs = 0; waitedMs < ANSWER_MS; waitedMs += HANDOVER_POLL_MS) {
    const old = keptFor(folder);
    if (old.length === 0) return;
    if (!old.some(({ isKeeper }) => isKeeper)) for (const { pid } of old) kill(pid);
    await sleep(clock, HANDOVER_POLL_MS);
  }
}

/** Mote's end of one keeper process. */
export class Keeper {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #ended: Promise<void>;
  /** Requests are numbered, so that a late answer is never taken for that of the next. */
  #request = 0;
  #answer: ((answer: Driven | MoteError) => void) | undefined;
  #isStopping = false;
  #cause = "";

  constructor(private readonly options: KeeperOptions) {
    const { drive, safe, limitS, folder } = options;
    const limit = limitS === undefined ? "" : String(Math.round(limitS * 100));
    const env = { ...drive.env, PATH: searchPath(), SAFE: String(safe), LIMIT: limit };
    // The script is not an argument, which would fill a screen of `ps`. A session of its own keeps Ctrl-C from it.
    this.#child = spawn("/bin/sh", ["-c", 'eval "$SCRIPT"', TITLE], {
      env: { ...env, KEEPER_OF: realpathSync(folder), SCRIPT: keeperScript(drive.command) },
      detached: true,
      stdio: ["pipe", "pipe", "ignore"],
    });
    this.#child.stdin.on("error", () => {});
    createInterface(this.#child.stdout)
      .on("line", (line) => this.#hear(line))
      .on("error", () => {});
    this.#ended = new Promise<void>((resolve) => this.#child.on("exit", resolve).on("error", resolve)).then(() => {
      this.#sweep();
      if (!this.#isStopping) options.onLost();
    });
  }

  /** Drives a value, or with "?" only checks. One call at a time. */
  async ask(value: number | "?"): Promise<Driven> {
    const answered = new Promise<Driven | MoteError>((resolve) => {
      this.#answer = resolve;
    });
    this.#child.stdin.write(`${++this.#request} ${value}\n`);
    const answer = await within(this.options.clock, ANSWER_MS, answered);
    if (answer === undefined) throw new MoteError("timeout", "Its keeper process did not answer in time.");
    if (answer instanceof MoteError) throw answer;
    return answer;
  }

  /** Resolves once the output is safe and released. One that takes too long is left to finish alone. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#child.stdin.end();
    await within(this.options.clock, ANSWER_MS, this.#ended);
    this.#child.stdout.destroy();
    this.#child.unref();
  }

  #hear(line: string): void {
    const [mark, word, request, value] = line.split(" ");
    if (mark !== "=") {
      this.#cause ||= clip(line.replace(/^output-keeper: (line )?\d+: (eval: )?/, ""), 200);
      return;
    }
    const failure = new MoteError("unavailable", this.#cause || "The output is not being held.");
    this.#cause = "";
    const answer = word === "failed" ? failure : { value: Number(value), isHeld: word === "ok" };
    if (word === "expired") this.options.onExpired();
    else if (Number(request) === this.#request) this.#answer?.(answer);
  }

  /** A keeper that was killed leaves its gpioset holding the line. */
  #sweep(): void {
    const { pid } = this.#child;
    this.#child.stdin.destroy();
    this.#answer?.(new MoteError("unavailable", "Its keeper process has ended."));
    if (pid) kill(-pid);
  }
}
