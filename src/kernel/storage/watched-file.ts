import { existsSync, rmSync, statSync } from "node:fs";
import * as z from "zod/mini";
import type { Cancel, Clock } from "../clock.js";
import { errnoOf, MoteError, messageOf } from "../errors.js";
import type { Log } from "../log.js";
import { refuseNewer } from "./newer.js";
import { StateFile } from "./state-file.js";
import { readUserText } from "./user-file.js";

const COPY = { version: 1, schema: z.string() };
const POLL_MS = 1000;
/** A change must last this long, because an editor removes, empties or half writes a file on the way to saving it. */
const SETTLE_MS = 700;

export interface WatchOptions {
  path: string;
  clock: Clock;
  log: Log;
  /** Hears what is wrong with the file, and `undefined` when nothing is. */
  warn(problem: string | undefined): void;
  /** Checks the text, or the lack of a file, and throws its mistake. What it returns puts the text to use. */
  prepare(text: string | undefined): Promise<() => void>;
  /** Called when there is a file, but neither it nor a copy can be used. Gives a sentence on what holds instead. */
  onLost?(): string;
}

/** Differs whenever the file does. Polling this works on every file system, through renames and through links. */
export function stampOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "";
  } catch (error) {
    return errnoOf(error) ?? "unreadable";
  }
}

/** The last good text of a file, kept beside it. */
class GoodCopy {
  readonly #path: string;

  constructor(
    original: string,
    private readonly log: Log,
  ) {
    this.#path = `${original}.good`;
  }

  read(): string | undefined {
    return this.#open().data || undefined;
  }

  keep(text: string | undefined): void {
    if (text === undefined) {
      const paths = [`${this.#path}.bak`, this.#path].filter(existsSync);
      for (const path of paths) refuseNewer(path, COPY.version);
      for (const path of paths) rmSync(path);
      return;
    }
    const file = this.#open();
    if (file.data !== text) file.save(text);
  }

  #open(): StateFile<string> {
    return new StateFile(this.#path, COPY, "", this.log).load();
  }
}

class Watcher {
  readonly #copy: GoodCopy;
  #stamp = "";
  #isInUse = false;
  #isStopped = false;
  #cancel: Cancel | undefined;

  constructor(private readonly options: WatchOptions) {
    this.#copy = new GoodCopy(options.path, options.log);
  }

  async start(): Promise<void> {
    await this.#load(stampOf(this.options.path));
    this.#poll(this.#stamp);
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancel?.();
  }

  #poll(before: string): void {
    if (this.#isStopped) return;
    this.#cancel = this.options.clock.after(before === this.#stamp ? POLL_MS : SETTLE_MS, async () => {
      const stamp = stampOf(this.options.path);
      if (stamp === before && stamp !== this.#stamp) await this.#load(stamp);
      this.#poll(stamp);
    });
  }

  async #load(stamp: string): Promise<void> {
    this.#stamp = stamp;
    const problem = await this.#read().catch((error) => this.#fallBack(messageOf(error)));
    if (!this.#isStopped) this.options.warn(problem);
  }

  /** Throws the file's mistake. Returns a fault that did not keep it from use. */
  async #read(): Promise<string | undefined> {
    const { path } = this.options;
    const text = readUserText(path);
    const isBlank = text?.trim() === "";
    if (isBlank && (this.#isInUse || this.#copy.read())) {
      throw new MoteError("setting", `${path}:1: the file is empty. If that is meant, delete it or write {}.`);
    }
    const content = isBlank ? undefined : text;
    await this.#use(content);
    try {
      if (!this.#isStopped) this.#copy.keep(content);
      return undefined;
    } catch (error) {
      return `${path} is in use, but its last good copy is out of date. ${messageOf(error)}`;
    }
  }

  async #use(text: string | undefined): Promise<void> {
    const apply = await this.options.prepare(text);
    if (!this.#isStopped) apply();
    this.#isInUse = text !== undefined;
  }

  async #fallBack(mistake: string): Promise<string> {
    try {
      if (!this.#isInUse) await this.#use(this.#copy.read());
    } catch (error) {
      this.options.log.warn(`The last good copy cannot be used either: ${messageOf(error)}`);
    }
    if (this.#isInUse) return `${mistake} The last good version stays in use.`;
    return `${mistake} ${this.options.onLost?.() ?? "None of the file is in use."}`;
  }
}

/**
 * Follows a file that a person edits while Mote runs, and resolves after the first read. While the file has a mistake,
 * its last good version stays in use, across a restart too.
 */
export async function watchUserFile(options: WatchOptions): Promise<{ stop(): void }> {
  const watcher = new Watcher(options);
  await watcher.start();
  return { stop: () => watcher.stop() };
}
