import { existsSync } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { errnoOf, messageOf } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import type { HelperOptions } from "../../llm/helpers.js";
import type { MemoryParts } from "../parts.js";
import { Reader } from "./reading/reader.js";
import type { Shelf } from "./shelf.js";

export interface Receipt {
  added: { name: string; passages: number }[];
  unchanged: number;
  /** They have vanished from a folder that was added again. */
  removed: string[];
  skipped: { path: string; reason: string }[];
}

const DOCUMENT = /\.(?:md|markdown|txt|text|pdf)$/i;
const OTHER_DOCUMENT = /\.(?:docx?|odt|rtf|html?|epub)$/i;
const ENTRIES_MAX = 50_000;
const PROGRESS_MS = 1000;
const REASONS: Record<string, string> = {
  ENOENT: "there is no such file or folder, or Mote's service is not allowed to see it",
  EACCES: "permission denied. Mote reads it as the user that its service runs as: copy it where that user may read",
  ELOOP: "it is a link that leads back to itself",
};

/** One run of `mote knowledge add`. Each document is stored as soon as it is read, so an interruption loses none. */
export class Intake {
  readonly #receipt: Receipt = { added: [], unchanged: 0, removed: [], skipped: [] };
  /** By real path, so that what two links lead to is taken once. */
  readonly #seen = new Set<string>();
  readonly #files: { path: string; size: number; stamp: string }[] = [];
  #toldAt = 0;

  constructor(
    private readonly shelf: Shelf,
    private readonly parts: MemoryParts,
    private readonly asker: HelperOptions,
  ) {}

  async run(paths: string[]): Promise<Receipt> {
    const { shelf, asker } = this;
    for (const path of paths) await this.#trying(path, () => this.#findUnder(path));
    const reader = new Reader(this.parts.clock, asker.signal);
    try {
      for (const [n, file] of this.#files.entries()) {
        if (shelf.entryOf(file.path)?.stamp === file.stamp) this.#receipt.unchanged++;
        else await this.#trying(file.path, () => this.#take(file, reader, `${n + 1}/${this.#files.length}`));
      }
    } finally {
      reader.stop();
    }
    await shelf.index.settle(asker.signal, (done, total) =>
      this.#tell(`Embedding ${done}/${total} passages`, done === total),
    );
    shelf.index.purge();
    return { ...this.#receipt, added: this.#receipt.added.map((one) => ({ ...one, name: shelf.nameOf(one.name) })) };
  }

  async #findUnder(given: string): Promise<void> {
    const isFolder = (await stat(given)).isDirectory();
    const root = isFolder ? await realpath(given) : join(await realpath(dirname(given)), basename(given));
    await this.#find(root, []);
    if (!isFolder) return;
    const isInside = ({ path }: { path: string }): boolean => path.startsWith(`${root}/`);
    const gone = [...this.shelf.entries.values()].filter((held) => isInside(held) && !existsSync(held.path));
    // A drive that is not mounted looks like an empty folder.
    if (![...this.#files, ...this.#receipt.skipped].some(isInside))
      throw new Error(
        `it holds no Markdown, text or PDF${gone.length > 0 ? ". What was read from it before is kept" : ""}`,
      );
    for (const { path } of gone) {
      if (this.#receipt.skipped.some((skip) => path.startsWith(`${skip.path}/`))) continue;
      this.#receipt.removed.push(this.shelf.nameOf(path));
      this.shelf.drop(path);
    }
  }

  async #find(path: string, above: string[]): Promise<void> {
    const [real, found] = await Promise.all([realpath(path), stat(path)]);
    if (above.includes(real)) throw new Error(REASONS.ELOOP);
    if (this.#seen.has(real)) return;
    if (found.isDirectory()) {
      for (const name of (await readdir(path)).sort()) {
        if (this.#seen.size > ENTRIES_MAX) throw new Error(`it is past ${ENTRIES_MAX} files. Add smaller folders`);
        const inner = join(path, name);
        if (!/^\.|^node_modules$/.test(name)) await this.#trying(inner, () => this.#find(inner, [...above, real]));
      }
    } else if (OTHER_DOCUMENT.test(path)) throw new Error("Mote reads Markdown, text and PDF. Save it as one of them");
    else if (above.length > 0 && !DOCUMENT.test(path)) return;
    else if (!found.isFile()) throw new Error("it is not a plain file");
    else this.#files.push({ path, size: found.size, stamp: `${found.size} ${found.mtimeMs} ${found.ctimeMs}` });
    this.#seen.add(real);
  }

  async #take(
    { path, size, stamp }: { path: string; size: number; stamp: string },
    reader: Reader,
    place: string,
  ): Promise<void> {
    const { KNOWLEDGE_FILE_MAX_MB: megabytes, KNOWLEDGE_PASSAGES_MAX: most } = this.parts.config;
    if (size > megabytes * MB) throw new Error(`it is larger than KNOWLEDGE_FILE_MAX_MB (${megabytes})`);
    const room = [...this.shelf.entries.values()].reduce(
      (left, held) => left - (held.path === path ? 0 : held.passages),
      most,
    );
    const doing = `Reading ${place} ${basename(path)}`;
    this.#tell(doing, true);
    const read = await reader.read(path, Math.max(room, 0), (page, pages) =>
      this.#tell(`${doing}, page ${page}/${pages}`),
    );
    const passages = read.passages.length;
    if (passages > room)
      throw new Error(`it does not fit in KNOWLEDGE_PASSAGES_MAX (${most}). Raise that, or remove a document`);
    if (this.shelf.put({ ...read, path, stamp })) this.#receipt.added.push({ name: path, passages });
    else this.#receipt.unchanged++;
  }

  async #trying(path: string, work: () => Promise<void>): Promise<void> {
    await work().catch((error) => {
      const reason = REASONS[errnoOf(error) ?? ""] ?? messageOf(error).replace(/\.$/, "");
      const kept = this.shelf.entryOf(path) ? ". What was read from it before is kept" : "";
      this.#receipt.skipped.push({ path, reason: reason + kept });
    });
    this.asker.signal.throwIfAborted();
  }

  #tell(progress: string, isDue = false): void {
    const now = this.parts.clock.uptimeMs();
    if (!isDue && now - this.#toldAt < PROGRESS_MS) return;
    this.#toldAt = now;
    this.asker.onStatus(progress);
  }
}
