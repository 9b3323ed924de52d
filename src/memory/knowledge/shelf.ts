import { createHash } from "node:crypto";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join, parse } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as z from "zod/mini";
import { messageOf } from "../../kernel/errors.js";
import { makeFolder, syncPath } from "../../kernel/storage/durable.js";
import { refuseNewer } from "../../kernel/storage/newer.js";
import { StateFile } from "../../kernel/storage/state-file.js";
import type { MemoryParts } from "../parts.js";
import { Index } from "../search/index.js";

const passageSchema = z.object({ section: z.string(), page: z.optional(z.number()), text: z.string() });
export const extractSchema = z.object({ title: z.string(), passages: z.array(passageSchema) });
/** `stamp` is the size and the times that the file had when it was read. */
const documentSchema = z.extend(extractSchema, { path: z.string(), stamp: z.string() });
const FORMAT = { version: 1, schema: documentSchema };

export type Passage = z.infer<typeof passageSchema>;
export type Extract = z.infer<typeof extractSchema>;
export type Document = z.infer<typeof documentSchema>;
type Entry = Omit<Document, "passages"> & { passages: number };

/** A file with such a name is known by its folder. */
const NAMELESS = /^(?:(?:user.?)?(?:manual|guide)|readme|index|notes|instructions|\w*anleitung|.{0,2}说明书)$/i;

const idOf = (path: string): string => createHash("sha256").update(path).digest("hex").slice(0, 16);

export function titlesOf({ path, title }: Document): string[] {
  const { dir, name } = parse(path);
  const label = (NAMELESS.test(name) ? `${parse(dir).base} ${name}` : name).replace(/[-_]+/g, " ");
  return title.toLowerCase().includes(label.toLowerCase()) ? [title] : [label, title];
}

/** Each passage with its titles, so that "dishwasher E24" finds a row that names no appliance. */
function searchable(document: Document): string[] {
  const titles = titlesOf(document);
  return document.passages.map(({ section, text }) =>
    [...new Set([...titles, section, text])].filter(Boolean).join(". "),
  );
}

/** The documents: a file of passages for each, and their index. Only their names and sizes stay in memory. */
export class Shelf {
  /** Its groups are the keys of `entries`. */
  readonly index: Index;
  readonly entries = new Map<string, Entry>();
  readonly #folder: string;

  constructor(private readonly parts: MemoryParts) {
    this.#folder = join(parts.folder, "knowledge");
    const textsOf = (document: Document | null): string[] => (document ? searchable(document) : []);
    this.index = new Index("knowledge", (id) => textsOf(this.read(id)), parts);
  }

  async load(): Promise<this> {
    for (const id of new Set(this.#files().flatMap((file) => /^(\w+)\.json(?:\.bak)?$/.exec(file)?.[1] ?? []))) {
      try {
        const document = this.read(id);
        if (document) this.#hold(id, document);
        else this.parts.warn("knowledge", `${this.#folder}/${id}.json was damaged. Add your documents again.`);
      } catch (error) {
        this.parts.warn("knowledge", messageOf(error));
      }
      await setImmediate();
    }
    return this;
  }

  read(id: string): Document | null {
    return this.#fileOf(id).load().data;
  }

  entryOf(path: string): Entry | undefined {
    return this.entries.get(idOf(path));
  }

  /** The shortest end of its path that no other document has. */
  nameOf(path: string): string {
    const others = [...this.entries.values()].filter((entry) => entry.path !== path);
    const ends = path.split("/").map((_, n, steps) => steps.slice(-n - 1).join("/"));
    return ends.find((end) => !others.some((other) => other.path.endsWith(`/${end}`))) ?? path;
  }

  /** Whether its passages differ from those that were held. */
  put(document: Document): boolean {
    const id = idOf(document.path);
    makeFolder(this.#folder);
    // Loaded first, so that a file of a newer format is refused.
    const file = this.#fileOf(id).load();
    const isChanged = JSON.stringify(file.data?.passages) !== JSON.stringify(document.passages);
    file.save(document);
    this.#hold(id, document);
    return isChanged;
  }

  drop(path: string): void {
    const id = idOf(path);
    const paths = this.#files().flatMap((file) => (file.startsWith(id) ? join(this.#folder, file) : []));
    for (const each of paths) refuseNewer(each, FORMAT.version);
    for (const each of paths) rmSync(each);
    syncPath(this.#folder);
    this.entries.delete(id);
    this.index.set(id, []);
  }

  #hold(id: string, document: Document): void {
    this.entries.set(id, { ...document, passages: document.passages.length });
    this.index.set(id, searchable(document));
  }

  #files(): string[] {
    return existsSync(this.#folder) ? readdirSync(this.#folder) : [];
  }

  #fileOf(id: string): StateFile<Document | null> {
    return new StateFile<Document | null>(join(this.#folder, `${id}.json`), FORMAT, null, this.parts.log);
  }
}
