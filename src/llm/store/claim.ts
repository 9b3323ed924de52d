import { randomBytes, randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { type Cancel, type Clock, sleep } from "../../kernel/clock.js";
import { errnoOf, MoteError } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import type { Progress } from "./job.js";

const SUFFIX = ".claim";
const BEAT_MS = 2000;
/** A claim that stands still for this long is dead, even if its process id is in use again after a reboot. */
const STALE_MS = 20_000;

const Beat = z.object({
  host: z.string(),
  pid: z.int().check(z.positive()),
  bytes: z.number(),
  totalBytes: z.number(),
});
type Beat = z.infer<typeof Beat>;

function hasDied({ host, pid }: Beat): boolean {
  if (host !== hostname()) return false;
  try {
    process.kill(pid, 0);
    // An orphan stays a zombie until init reaps it, which in a container may be never.
    return /\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
  } catch (error) {
    return errnoOf(error) === "ESRCH";
  }
}

/**
 * The right to write in one download's folder. Each process puts down a file of its own and wins if it then finds no
 * other. No name is ever used twice, so clearing a stale claim cannot remove a fresh one, as it can with one lock file.
 */
export class Claim {
  readonly #folder: string;
  readonly #clock: Clock;
  readonly #progress: Progress;
  readonly #seen = new Map<string, { text: string; sinceMs: number }>();
  readonly #lost = new AbortController();
  #name = "";
  #beats = 0;
  #stopBeating: Cancel | undefined;

  /** `progress` is shown to those who wait, and follows the holder's while this one waits. */
  constructor(folder: string, clock: Clock, progress: Progress) {
    this.#folder = folder;
    this.#clock = clock;
    this.#progress = progress;
  }

  /** Aborts when the claim is gone: the model was removed, or this process was frozen and another took over. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Waits for as long as another process is alive and holds the folder. `onWait` is called at each look. */
  async take(onWait: () => void): Promise<void> {
    await mkdir(dirname(this.#folder), { recursive: true });
    while (!(await this.#tryTake())) {
      onWait();
      // Uneven, so that two who collided do not collide again.
      await sleep(this.#clock, randomInt(100, 400));
    }
    this.#keepBeating();
  }

  /** Shows a sign of life, or throws if the claim is gone. */
  async renew(): Promise<void> {
    await this.#write("r+").catch((error) => {
      if (errnoOf(error) !== "ENOENT") return;
      this.#lost.abort(new MoteError("cancelled", "Another process removed this download or took it over."));
    });
    this.lost.throwIfAborted();
  }

  async release(): Promise<void> {
    this.#stopBeating?.();
    if (this.#name) await rm(join(this.#folder, this.#name), { force: true });
    this.#name = "";
  }

  async #tryTake(): Promise<boolean> {
    try {
      await mkdir(this.#folder, { recursive: true });
      if (await this.#hasRival()) return false;
      this.#name = randomBytes(8).toString("hex") + SUFFIX;
      await this.#write("wx");
      if (!(await this.#hasRival())) return true;
    } catch (error) {
      // The holder finished or let go meanwhile.
      if (errnoOf(error) !== "ENOENT") throw error;
    }
    await this.release();
    return false;
  }

  async #hasRival(): Promise<boolean> {
    const names = (await readdir(this.#folder)).filter((name) => name.endsWith(SUFFIX) && name !== this.#name);
    for (const name of names) {
      const text = await readFile(join(this.#folder, name), "utf8");
      const { data: beat } = Beat.safeParse(parseJson(text));
      if (this.#stillForMs(name, text) < STALE_MS && !(beat && hasDied(beat))) {
        if (beat) Object.assign(this.#progress, { bytes: beat.bytes, totalBytes: beat.totalBytes });
        return true;
      }
      await rm(join(this.#folder, name), { force: true });
    }
    return false;
  }

  /** By our own watch, since a file's date means little on a board with no RTC. */
  #stillForMs(name: string, text: string): number {
    const nowMs = this.#clock.uptimeMs();
    const seen = this.#seen.get(name);
    if (seen?.text === text) return nowMs - seen.sinceMs;
    this.#seen.set(name, { text, sinceMs: nowMs });
    return 0;
  }

  #keepBeating(): void {
    this.#stopBeating = this.#clock.after(BEAT_MS, () => {
      this.#keepBeating();
      // A loss is reported through `lost`.
      this.renew().catch(() => undefined);
    });
  }

  #write(flag: "wx" | "r+"): Promise<void> {
    const beat = { host: hostname(), pid: process.pid, ...this.#progress, beats: this.#beats++ };
    // Padded, because "r+" overwrites without truncating.
    return writeFile(join(this.#folder, this.#name), JSON.stringify(beat).padEnd(512), { flag });
  }
}
