import { messageOf } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { JsonLines } from "../../kernel/storage/json-lines.js";
import { clip } from "../../kernel/text.js";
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
  #held: Entry[] | undefined;
  #lastId: number;
  #chars: number;
  #hasGap = false;

  constructor(
    readonly path: string,
    private readonly parts: Pick<TaskParts, "clock" | "log" | "redact">,
    private readonly onEntry: (entry: Entry) => void,
  ) {
    this.#file = new JsonLines(path, FORMAT);
    this.#held = this.#file.read();
    this.#lastId = this.#held.at(-1)?.id ?? 0;
    this.#chars = JSON.stringify(this.#held).length;
  }

  get entries(): readonly Entry[] {
    return this.#held ?? this.#file.read();
  }

  get isFull(): boolean {
    return this.#chars > CHARS_MAX;
  }

  /** Leaves the entries to the disk, if it has them all. */
  release(): void {
    if (!this.#hasGap) this.#held = undefined;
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
    const stored = this.#write(entry, !isAside);
    this.onEntry(entry);
    return { entry, stored };
  }

  async #write(entry: Entry, isSynced: boolean): Promise<string | undefined> {
    try {
      this.#file.append(entry);
      const synced = isSynced && this.#file.sync();
      this.#file.close();
      await synced;
      return undefined;
    } catch (error) {
      if (!this.#hasGap) this.parts.log.warn(messageOf(error));
      this.#hasGap = true;
      return messageOf(error);
    }
  }
}
