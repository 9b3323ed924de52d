import { createHash } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Config } from "../kernel/config/symbols.gen.js";
import { messageOf } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import { makeFolder } from "../kernel/storage/durable.js";
import type { Erase } from "../kernel/storage/json-lines.js";
import { refuseNewer } from "../kernel/storage/newer.js";
import { type Caller, chatKey, isPhone } from "../kernel/trust.js";
import { FORMAT, Session } from "./session.js";

const CACHED_MAX = 8;
const BEHIND_MAX = 32;

export const hashOf = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 20);

/** A chat id is anyone's text, so only a harmless hint of it goes into the name. */
export function fileName(caller: Caller): string {
  // The HTTP API lists chats by these names, so its ids have to fit whole.
  const charsMax = caller.channel === "http" ? 64 : 24;
  return `${caller.chat.replace(/[^\w-]/g, "_").slice(0, charsMax)}-${hashOf(chatKey(caller))}.jsonl`;
}

/** All chats' files. Each channel has its own cap, so a flood of new chats on one cannot push out another's. */
export class Sessions {
  /** For each channel's folder, its files, least recently used first. */
  readonly #files = new Map<string, Set<string>>();
  readonly #cached = new Map<string, Session>();
  /** Those that are lent out, each with its channel. */
  readonly #lent = new Map<Session, string>();
  /** The phone that each file is of, as far as that has been seen since the start. */
  readonly #phones = new Map<string, string>();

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
    const session = this.#cached.get(path) ?? this.#open(path);
    // While it is lent out it is in neither list, so nothing can evict it.
    this.#cached.delete(path);
    const wasStored = files.delete(path);
    this.#lent.set(session, caller.channel);
    try {
      return await work(session);
    } finally {
      if (session.isOverfull) (await import("./summary.js")).trim(session);
      this.#lent.delete(session);
      session.erase = undefined;
      this.#cached.set(path, session);
      this.shrink(CACHED_MAX);
      // A chat that has stored nothing, as after /help, must not push out one that has.
      if (wasStored || existsSync(path)) this.#file(path, files, caller);
      this.#prune(files, caller);
    }
  }

  /** The names of a channel's files that are not in use, most recently used first. */
  names({ channel }: Caller): string[] {
    return [...(this.#files.get(join(this.folder, channel)) ?? [])].map((path) => basename(path)).reverse();
  }

  /** A chat as its file has it, only to be read. */
  peek({ channel }: Caller, name: string): Session {
    return this.#open(join(this.folder, channel, name));
  }

  /** Stores a copy of a chat, which counts against the channel's cap like any other. */
  keep(caller: Caller, name: string, { entries, notes }: Session): void {
    const folder = join(this.folder, caller.channel);
    this.peek(caller, name).replace(entries, notes);
    this.#file(join(folder, name), this.#files.get(folder), caller);
  }

  remove({ channel }: Caller, name: string): void {
    const folder = join(this.folder, channel);
    this.#files.get(folder)?.delete(join(folder, name));
    this.#phones.delete(join(folder, name));
    this.#delete(join(folder, name));
  }

  /** Takes words out of the chats in use, and closes the rest, so that their files can be changed. */
  scrub(erase: Erase, only?: string): void {
    for (const [path, session] of this.#cached) {
      // Closing one that the disk has refused would lose its last turns.
      if (!session.isBehind) this.#uncache(path);
      else if (!only || basename(dirname(path)) === only) session.replace(erase(session.entries), erase(session.notes));
    }
    for (const [session, channel] of this.#lent) {
      if (only && channel !== only) continue;
      const { erase: earlier } = session;
      session.erase = (record) => erase(earlier?.(record) ?? record);
      session.replace(erase(session.entries), erase(session.notes));
    }
  }

  /** Closes cached sessions, oldest first. One that the disk has refused stays longer, since its file is stale. */
  shrink(keep = 0): void {
    for (const [path, { isBehind }] of this.#cached) {
      if (this.#cached.size > (isBehind ? BEHIND_MAX : keep)) this.#uncache(path);
    }
  }

  #open(path: string): Session {
    return new Session(path, this.config.SESSION_MAX_KB * 1024, this.log).load();
  }

  #uncache(path: string): void {
    this.#cached.get(path)?.close();
    this.#cached.delete(path);
  }

  #file(path: string, files: Set<string> | undefined, caller: Caller): void {
    if (files?.add(path) && isPhone(caller)) this.#phones.set(path, caller.sender);
  }

  /** A phone that has more than a quarter of the room makes way itself, or a guest could wipe the owner's chats. */
  #prune(files: Set<string>, { sender }: Caller): void {
    const { SESSIONS_MAX } = this.config;
    while (files.size > SESSIONS_MAX) {
      const own = [...files].filter((each) => this.#phones.get(each) === sender);
      const [path = ""] = own.length > Math.max(1, SESSIONS_MAX / 4) ? own : files;
      files.delete(path);
      this.#phones.delete(path);
      this.#uncache(path);
      this.#delete(path);
    }
  }

  #delete(path: string): void {
    this.#tolerate(() => {
      refuseNewer(path, FORMAT.version);
      rmSync(path, { force: true });
    });
  }

  #scan(folder: string): Set<string> {
    const files = new Set<string>();
    this.#files.set(folder, files);
    this.#tolerate(() => {
      makeFolder(folder);
      const found = readdirSync(folder)
        .filter((name) => !name.endsWith(".tmp"))
        .map((name) => join(folder, name));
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
