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
const HANDOVER_POLL_MS = 50;

/** How a keeper sets its output. Whatever the owner wrote is in `env`, never in `command`. */
export interface Drive {
  command: string;
  env: Record<string, string>;
}

export interface KeeperOptions {
  clock: Clock;
  folder: string;
  drive: Drive;
  safe: number;
  limitS?: number;
  onExpired(): void;
  /** It has ended without being told to, and the output may be anywhere. */
  onLost(): void;
}

/** Shows in the list of processes, where the next Mote on this data folder looks for it. */
const titleOf = (folder: string): string => `mote-keeper ${realpathSync(folder)}`;

/** Waits for the keepers of a Mote that has just died, whose last act would undo this one's first. */
export async function awaitOldKeepers(clock: Clock, folder: string): Promise<void> {
  const ending = `\0${titleOf(folder)}\0`;
  const isKeeper = (pid: string): boolean => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").endsWith(ending);
    } catch {
      return false;
    }
  };
  const old = readdirSync("/proc").filter((name) => /^\d+$/.test(name) && isKeeper(name));
  for (let waitedMs = 0; waitedMs < ANSWER_MS && old.some(isKeeper); waitedMs += HANDOVER_POLL_MS) {
    await sleep(clock, HANDOVER_POLL_MS);
  }
}

/** Mote's end of one keeper process. */
export class Keeper {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #ended: Promise<void>;
  /** Requests are numbered, so that a late answer is never taken for that of the next. */
  #request = 0;
  #answer: ((answer: number | MoteError) => void) | undefined;
  #isStopping = false;
  #cause = "";

  constructor(private readonly options: KeeperOptions) {
    const { drive, safe, limitS, folder } = options;
    const limit = limitS === undefined ? "" : String(Math.round(limitS * 100));
    const env = { ...drive.env, PATH: searchPath(), SAFE: String(safe), LIMIT: limit };
    // The script is not an argument, which would fill a screen of `ps`. A session of its own keeps Ctrl-C from it.
    this.#child = spawn("/bin/sh", ["-c", 'eval "$SCRIPT"', titleOf(folder)], {
      env: { ...env, SCRIPT: keeperScript(drive.command) },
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

  /** Drives a value, or with "?" only checks. Resolves to the value that the output is held at. One call at a time. */
  async ask(value: number | "?"): Promise<number> {
    const answered = new Promise<number | MoteError>((resolve) => {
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
      this.#cause ||= clip(line.replace(/^mote-keeper .*?: \d+: (eval: )?/, ""), 200);
      return;
    }
    const failure = new MoteError("unavailable", this.#cause || "The output is not being held.");
    this.#cause = "";
    if (word === "expired") this.options.onExpired();
    else if (Number(request) === this.#request) this.#answer?.(word === "ok" ? Number(value) : failure);
  }

  /** A keeper that was killed leaves its gpioset holding the line. */
  #sweep(): void {
    const { pid } = this.#child;
    this.#child.stdin.destroy();
    this.#answer?.(new MoteError("unavailable", "Its keeper process has ended."));
    try {
      if (pid) process.kill(-pid, "SIGKILL");
    } catch {
      // It left nothing.
    }
  }
}
