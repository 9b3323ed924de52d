import { join } from "node:path";
import * as z from "zod/mini";
import { JsonLines } from "../../kernel/storage/json-lines.js";
import { idOf, type Note } from "./note-file.js";

const KEPT_MAX = 1000;

const versionSchema = z.object({ by: z.string(), file: z.string(), text: z.string(), raw: z.string() });
export type Version = z.infer<typeof versionSchema>;

/** The notes that newer ones have replaced, each under the id of its successor: for undoing, and for forgetting. */
export class Past {
  readonly #file: JsonLines<Version>;

  constructor(folder: string) {
    const format = { name: "replaced notes", version: 1, schema: versionSchema };
    this.#file = new JsonLines(join(folder, "memory", "replaced.jsonl"), format);
  }

  add(by: string, notes: readonly Note[]): void {
    const added = notes.map(({ file, text, raw }) => ({ by, file: file.name, text, raw: raw.trimEnd() }));
    if (added.length > 0) this.#file.rewrite([...this.#file.read(), ...added].slice(-KEPT_MAX));
  }

  /** What a note replaced when it was last told. */
  before(id: string): Version[] {
    const all = this.#file.read();
    const last = all.findLastIndex(({ by }) => by === id);
    return all.slice(all.findLastIndex(({ by }, n) => n < last && by !== id) + 1, last + 1);
  }

  /** All that these notes have replaced, and what that had replaced in its turn. */
  behind(ids: readonly string[]): Version[] {
    const reached = new Set(ids);
    const all = this.#file.read();
    for (const { by, file, text } of all.toReversed()) if (reached.has(by)) reached.add(idOf(file, text));
    return all.filter(({ by, file, text }) => reached.has(by) || reached.has(idOf(file, text)));
  }

  drop(versions: readonly Version[]): void {
    const gone = new Set(versions.map((version) => JSON.stringify(version)));
    if (gone.size > 0) this.#file.rewrite(this.#file.read().filter((version) => !gone.has(JSON.stringify(version))));
  }
}
