import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { appendFileSync, readFileSync, realpathSync, renameSync, rmSync, statSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { FILE_MODE, makeFolder, storageError, syncPath, writeDurably } from "../../kernel/storage/durable.js";
import { stampOf } from "../../kernel/storage/watched-file.js";
import { decodeNotes } from "./encoding.js";
import { SPAN, spansOf, type Written, writtenAt } from "./markdown.js";

const MEGABYTES_MAX = 32;
const ATTEMPTS_MAX = 5;
const BOM = "\ufeff";

export interface Note extends Written {
  file: NoteFile;
  position: number;
  /** Its lines, as the file has them. */
  raw: string;
}

export const idOf = (file: string, text: string): string =>
  createHash("sha256").update(`${file}\n${text}`).digest("hex").slice(0, 8);
export const idOfNote = ({ file, text }: Note): string => idOf(file.name, text);

/** A disk that fills up would leave half a note, and "the code is 47" is worse than none. */
function appendWhole(path: string, text: string): void {
  const sizeOf = (): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const before = sizeOf();
  try {
    appendFileSync(path, text, { mode: FILE_MODE, flush: true });
  } catch (error) {
    if (sizeOf() > before) truncateSync(path, before);
    throw error;
  }
}

/** One Markdown file. It holds its text and where each note lies in that, and makes a note only when asked for it. */
export class NoteFile {
  readonly path: string;
  /** Why it cannot be read. It then has no notes, and is never written. */
  problem: string | undefined;
  modifiedMs = 0;
  #stamp = "";
  #content = "";
  #spans: Int32Array = new Int32Array();
  #isUtf8 = true;
  #hasBom = false;

  /** `name` is its path in the data folder. */
  constructor(
    folder: string,
    readonly name: string,
  ) {
    this.path = join(folder, name);
  }

  get count(): number {
    return this.#spans.length / SPAN;
  }

  get content(): string {
    return this.#content;
  }

  /** Differs whenever what was read does. */
  get stamp(): string {
    return this.#stamp;
  }

  at(position: number): Note {
    const [start = 0, end = 0, heading = -1] = this.#spans.subarray(position * SPAN, (position + 1) * SPAN);
    const raw = this.#content.slice(start, end);
    return { file: this, position, raw, ...writtenAt(this.#content, start, end, heading) };
  }

  *[Symbol.iterator](): Generator<Note> {
    for (let position = 0; position < this.count; position++) yield this.at(position);
  }

  refresh(): void {
    const stamp = stampOf(this.path);
    if (stamp === this.#stamp) return;
    [this.#stamp, this.#content, this.problem, this.#isUtf8] = [stamp, "", undefined, true];
    try {
      if (stamp) this.#read();
    } catch (error) {
      this.problem = messageOf(error instanceof MoteError ? error : storageError(`read ${this.name}`, error));
    }
    this.#spans = spansOf(this.#content);
  }

  /** Appends, which cannot undo an edit that is made meanwhile, and spares the card. */
  add(line: string): void {
    this.#write(() => {
      const newline = /\r\n?|\n/.exec(this.#content)?.[0] ?? "\n";
      const addition = `${/[^\r\n]/.test(this.#content.slice(-1)) ? newline : ""}${line}${newline}`;
      if (!this.#isUtf8) return this.#replace(this.#content + addition);
      makeFolder(dirname(this.path));
      appendWhole(this.path, addition);
      // Also if the file was there, since the process that made it may have died before this.
      for (const folder of [".", ".."]) syncPath(join(dirname(this.path), folder));
      return true;
    });
  }

  /** Takes out the notes with these texts, and leaves every other character. */
  remove(texts: ReadonlySet<string>): void {
    this.#write(() => {
      let [kept, from] = ["", 0];
      for (const { text, position, raw } of this) {
        if (!texts.has(text)) continue;
        const start = this.#spans[position * SPAN] ?? 0;
        [kept, from] = [kept + this.#content.slice(from, start), start + raw.length];
      }
      return from === 0 || this.#replace(kept + this.#content.slice(from));
    });
  }

  #read(): void {
    const stats = statSync(this.path);
    if (!stats.isFile() || stats.size > MEGABYTES_MAX * 2 ** 20) {
      throw new MoteError("setting", `${this.name} is not a plain file of up to ${MEGABYTES_MAX} MB. Move it away.`);
    }
    const bytes = readFileSync(this.path);
    this.#content = decodeNotes(bytes, this.name);
    this.#isUtf8 = isUtf8(bytes) && !bytes.includes(0);
    this.#hasBom = bytes.toString("utf8", 0, 3) === BOM;
    this.modifiedMs = stats.mtimeMs;
  }

  #write(attempt: () => boolean): void {
    for (let count = 0; count < ATTEMPTS_MAX; count++) {
      this.refresh();
      if (this.problem) throw new MoteError("storage", `${this.problem} It was left as it is.`);
      try {
        if (attempt()) return;
      } catch (error) {
        throw error instanceof MoteError ? error : storageError(`write ${this.name}`, error);
      } finally {
        this.refresh();
      }
    }
    throw new MoteError("busy", `Another program keeps changing ${this.name}. Close it, and try again.`);
  }

  /** False if someone saved the file while the new one was going to the disk. */
  #replace(content: string): boolean {
    const path = realpathSync(this.path);
    const draft = `${path}.new`;
    // Its encoding was a guess, so the bytes are kept. The mark tells Windows editors of the new encoding.
    if (!this.#isUtf8) writeDurably(`${this.path}.bak`, readFileSync(path));
    writeDurably(draft, (this.#hasBom || !this.#isUtf8 ? BOM : "") + content, statSync(path).mode);
    const isCurrent = stampOf(path) === this.#stamp;
    if (isCurrent) renameSync(draft, path);
    else rmSync(draft);
    syncPath(dirname(path));
    return isCurrent;
  }
}
