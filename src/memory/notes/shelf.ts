import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { storageError } from "../../kernel/storage/durable.js";
import { instantOf, localTime, twoDigits } from "../../kernel/zone.js";
import type { MemoryParts } from "../parts.js";
import { Index, RELEVANCE_MIN } from "../search/index.js";
import { OWNERS } from "./namespace.js";
import { type Note, NoteFile } from "./note-file.js";

export const SHARED = "shared";
const USER_FILE = "config/USER.md";
const SHARED_FILE = "memory/SHARED.md";
const DAILY = /(?:^|\/)(\d{4})-(\d\d)-(\d\d)\.md$/;
const NAMESPACE = /^[a-z\d-]+-[\da-f]{16}$/;
/** A file is indexed in parts of this many notes, so that one more note does not index thousands again. */
const PART = 256;
/** Hits this close in relevance go by their age. */
const NEAR = 0.05;

type Found = Note & { relevance: number };

export const isDaily = ({ name }: NoteFile): boolean => DAILY.test(name);
const folderOf = (namespace: string): string => (namespace === OWNERS ? "memory" : `memory/${namespace}`);

export function namespaceAt(name: string): string {
  return name === SHARED_FILE ? SHARED : (name.split("/").find((part) => NAMESPACE.test(part)) ?? OWNERS);
}

/** Every file of notes as it now stands on the disk, and the index of them. */
export class Shelf {
  readonly index: Index;
  readonly #files = new Map<string, NoteFile>();
  /** For each file: its stamp when it was indexed, and a hash of each part. */
  readonly #indexed = new Map<string, { stamp: string; parts: string[] }>();

  constructor(private readonly parts: MemoryParts) {
    this.index = new Index("notes", (group) => this.#textsOf(group), parts);
  }

  namespaces(): string[] {
    return [OWNERS, SHARED, ...this.#list("memory").filter((name) => NAMESPACE.test(name))];
  }

  /** Reads again what has changed, which costs a stat for each file. Without `namespaces`, it is all of them. */
  files(namespaces?: readonly string[]): NoteFile[] {
    for (const name of (namespaces ?? this.namespaces()).flatMap((each) => this.#namesIn(each))) this.file(name);
    const files = [...this.#files.values()].filter(({ name }) => namespaces?.includes(namespaceAt(name)) ?? true);
    for (const file of files) file.refresh();
    this.parts.warn("notes files", [...this.#files.values()].find(({ problem }) => problem)?.problem);
    return files;
  }

  file(name: string): NoteFile {
    const file = this.#files.get(name) ?? new NoteFile(this.parts.folder, name);
    this.#files.set(name, file);
    return file;
  }

  /** Where a new note goes. */
  target(namespace: string, daily = false): NoteFile {
    const name = daily ? this.dayOf(this.parts.clock.now()) : "MEMORY";
    return this.file(namespace === SHARED ? SHARED_FILE : `${folderOf(namespace)}/${name}.md`);
  }

  timeOf({ atMs, file }: Note): number {
    if (atMs) return atMs;
    const [, year, month = 1, day = 1] = DAILY.exec(file.name)?.map(Number) ?? [];
    return year ? instantOf({ year, month, day }, this.parts.config.TIME_ZONE) : file.modifiedMs;
  }

  dayOf(atMs: number): string {
    const { year, month, day } = localTime(atMs, this.parts.config.TIME_ZONE);
    return `${year}-${twoDigits(month)}-${twoDigits(day)}`;
  }

  /** Mote's own writes move a file's date, so in one file it is the place that tells which note is newer. */
  newestFirst<Each extends Note>(notes: readonly Each[]): Each[] {
    const byPlace = (a: Note, b: Note): number => (a.file === b.file ? b.position - a.position : 0);
    return notes.toSorted((a, b) => byPlace(a, b) || this.timeOf(b) - this.timeOf(a));
  }

  async search(
    query: string,
    namespaces: string[] | undefined,
    count: number,
    signal: AbortSignal,
    by?: "keywords",
  ): Promise<Found[]> {
    // The index must know every group before it stores anything.
    this.reindex(this.files(this.#indexed.size > 0 ? namespaces : undefined));
    const within = (group: string): boolean => namespaces?.includes(namespaceAt(group.split("#")[0] ?? "")) ?? true;
    const hits = await this.index.search(query, { count: count + 3, signal, within, by });
    const found = hits.flatMap(({ group, position, relevance }) => {
      const [file, first] = this.#partOf(group);
      return relevance < RELEVANCE_MIN || first + position >= file.count
        ? []
        : { ...file.at(first + position), relevance };
    });
    const ranked = this.newestFirst(found).map((note, age) => ({
      note,
      rank: note.relevance - (NEAR * age) / found.length,
    }));
    return ranked
      .sort((a, b) => b.rank - a.rank)
      .slice(0, count)
      .map(({ note }) => note);
  }

  reindex(files: readonly NoteFile[]): void {
    for (const { name, stamp, count } of files) {
      const { stamp: before, parts = [] } = this.#indexed.get(name) ?? {};
      if (stamp === before) continue;
      for (let part = 0; part < Math.max(parts.length, count / PART); part++) {
        const texts = this.#textsOf(`${name}#${part}`);
        const hash = hashOf(texts);
        if (hash !== parts[part]) this.index.set(`${name}#${part}`, texts);
        parts[part] = hash;
      }
      this.#indexed.set(name, { stamp, parts });
    }
  }

  #partOf(group: string): [NoteFile, number] {
    const [name = "", part] = group.split("#");
    return [this.file(name), Number(part) * PART];
  }

  #textsOf(group: string): string[] {
    const [file, first] = this.#partOf(group);
    return Array.from({ length: Math.min(PART, file.count - first) }, (_, n) => file.at(first + n).text);
  }

  #namesIn(namespace: string): string[] {
    if (namespace === SHARED) return [SHARED_FILE];
    const folder = folderOf(namespace);
    const isNotes = (name: string): boolean => name === "MEMORY.md" || DAILY.test(name);
    const inside = (each: string): string[] =>
      this.#list(each)
        .filter(isNotes)
        .map((name) => `${each}/${name}`);
    return [...inside(folder), ...(namespace === OWNERS ? [...inside("memory/daily"), USER_FILE] : [])];
  }

  #list(folder: string): string[] {
    const path = join(this.parts.folder, folder);
    try {
      return existsSync(path) ? readdirSync(path) : [];
    } catch (error) {
      throw storageError(`read ${path}`, error);
    }
  }
}

const hashOf = (texts: readonly string[]): string => createHash("sha256").update(texts.join("\n")).digest("base64");
