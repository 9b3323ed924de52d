import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../kernel/config/symbols.gen.js";
import { messageOf } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import { FOLDER_MODE } from "../kernel/storage/durable.js";
import { type Caller, chatKey } from "../kernel/trust.js";
import { Session } from "./session.js";

const CACHED_MAX = 8;

/** A chat id is anyone's text, so only a harmless hint of it goes into the name. */
function fileName(caller: Caller): string {
  const hash = createHash("sha256").update(chatKey(caller)).digest("hex").slice(0, 20);
  return `${caller.chat.replace(/[^\w-]/g, "_").slice(0, 24)}-${hash}.jsonl`;
}

/** All chats' files. Each channel has its own cap, so a flood of new chats on one cannot push out another's. */
export class Sessions {
  /** For each channel's folder, its files, least recently used first. */
  readonly #files = new Map<string, Set<string>>();
  readonly #cached = new Map<string, Session>();

  constructor(
    private readonly folder: string,
    private readonly config: Config,
    private readonly log: Log,
  ) {}

  /** Lends out a chat's session. The bus runs one turn of a chat at a time, so no two hold the same one. */
  async use<T>(caller: Caller, work: (session: Session) => Promise<T>): Promise<T> {
    const folder = join(this.folder, caller.channel);
    const path = join(folder, fileName(caller));
    const files = this.#files.get(folder) ?? this.#scan(folder);
    const session = this.#cached.get(path) ?? new Session(path, this.config.SESSION_MAX_KB * 1024, this.log).load();
    // While it is lent out it is in neither list, so nothing can evict it.
    this.#cached.delete(path);
    files.delete(path);
    try {
      return await work(session);
    } finally {
      session.trim();
      this.#cached.set(path, session);
      this.shrink(CACHED_MAX);
      this.#prune(files.add(path));
    }
  }

  /** Closes cached sessions, oldest first. */
  shrink(keep = 0): void {
    for (const path of this.#cached.keys()) if (this.#cached.size > keep) this.#uncache(path);
  }

  #uncache(path: string): void {
    this.#cached.get(path)?.close();
    this.#cached.delete(path);
  }

  #prune(files: Set<string>): void {
    for (const path of files) {
      if (files.size <= this.config.SESSIONS_MAX) return;
      files.delete(path);
      this.#uncache(path);
      this.#tolerate(() => rmSync(path, { force: true }));
    }
  }

  #scan(folder: string): Set<string> {
    const files = new Set<string>();
    this.#files.set(folder, files);
    this.#tolerate(() => {
      mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
      const found = readdirSync(folder).map((name) => join(folder, name));
      const byAge = found.map((path) => ({ path, at: statSync(path).mtimeMs })).sort((a, b) => a.at - b.at);
      for (const { path } of byAge) files.add(path);
    });
    return files;
  }

  #tolerate(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.log.warn(`sessions: ${messageOf(error)}`);
    }
  }
}
