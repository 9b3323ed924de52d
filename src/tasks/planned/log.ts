import { existsSync } from "node:fs";
import { messageOf } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { JsonLines } from "../../kernel/storage/json-lines.js";
import { clip } from "../../kernel/text.js";
import { CatchUp } from "../catch-up.js";
import type { TaskParts } from "../parts.js";
import { type Entry, entrySchema, type NewEntry } from "./format.js";

const FORMAT = { name: "task", version: 1, schema: entrySchema };
const CHARS_MAX = 1024 * 1024;
const TEXT_CHARS_MAX = 32 * 1024;
/** A task can go on without these, so they are neither synced nor written to a full log. */
const ASIDES: readonly Entry["kind"][] = ["model", "message", "note", "impact"];

/** One task's file. It is open only while it is written, since a task may wait for days. */
export class TaskLog {
  readonly #file: JsonLines<Entry>;
  readonly #catchUp: CatchUp;
  #held: Entry[] | undefined;
  #lastId: number;
  #chars: number;
  /** What the disk would not take. It is tried again with each entry, and every few seconds. */
  #unwritten: Entry[] = [];
  #problem: string | undefined;
  #syncing: Promise<unknown> | undefined;

  constructor(
    readonly path: string,
    private readonly parts: Pick<TaskParts, "clock" | "log" | "redact">,
    private readonly onEntry: (entry: Entry) => void,
  ) {
    this.#file = new JsonLines(path, FORMAT);
    // A task that has been pruned must not come back.
    this.#catchUp = new CatchUp(parts.clock, () => existsSync(path) && this.#flush(true));
    this.#held = this.#read();
    this.#lastId = this.#held.at(-1)?.id ?? 0;
    this.#chars = JSON.stringify(this.#held).length;
  }

  get entries(): readonly Entry[] {
    return this.#held ?? this.#read();
  }

  get isFull(): boolean {
    return this.#chars > CHARS_MAX;
  }

  /** What has to be added to any word on the task's state, while the disk has an older one. */
  get doubt(): string | undefined {
    return this.#problem && `This is not stored, so a restart may take the task up again. ${this.#problem}`;
  }

  /** Leaves the entries to the disk, if it has them all. */
  release(): void {
    if (this.#unwritten.length === 0) this.#held = undefined;
  }

  /** `stored` gives the reason if the entry did not reach the disk. It counts all the same. */
  append(fresh: NewEntry): { entry: Entry; stored: Promise<string | undefined> } {
    const entry: Entry = { id: this.#lastId + 1, at: this.parts.clock.now(), ...fresh };
    const isAside = ASIDES.includes(entry.kind);
    if (isAside && this.isFull) return { entry, stored: Promise.resolve(undefined) };
    const { redact } = this.parts;
    if ("text" in entry && entry.text) entry.text = clip(redact(entry.text), TEXT_CHARS_MAX);
    if ("summary" in entry) entry.summary = redact(entry.summary);
    if ("data" in entry && entry.data) entry.data = parseJson(redact(JSON.stringify(entry.data)));
    this.#lastId = entry.id;
    this.#chars += JSON.stringify(entry).length;
    this.#held?.push(entry);
    this.#unwritten.push(entry);
    const stored = this.#flush(!isAside);
    if (!isAside) this.#syncing = stored;
    this.onEntry(entry);
    return { entry, stored };
  }

  /** Resolves once the entries so far are on the disk, or `doubt` says why they are not. */
  async stored(): Promise<void> {
    await this.#syncing;
  }

  /** Writes an entry again, after a change to it. */
  amend(entry: Entry): void {
    if (!existsSync(this.path)) return;
    this.#unwritten.push(entry);
    void this.#flush(true);
  }

  close(): Promise<void> {
    return this.#catchUp.stop();
  }

  async #flush(isSynced: boolean): Promise<string | undefined> {
    if (this.#unwritten.length === 0) return undefined;
    try {
      this.#file.append(...this.#unwritten);
      this.#unwritten = [];
      this.#problem = undefined;
      const synced = isSynced && this.#file.sync();
      this.#file.close();
      await synced;
      return undefined;
    } catch (error) {
      if (!this.#problem) this.parts.log.warn(messageOf(error));
      this.#problem = messageOf(error);
      if (this.#lastId > 1) this.#catchUp.soon();
      return this.#problem;
    }
  }

  /** An entry is there twice if it was amended, or if a write failed halfway and was made again. */
  #read(): Entry[] {
    return [...new Map([...this.#file.read(), ...this.#unwritten].map((entry) => [entry.id, entry])).values()];
  }
}
