import { join } from "node:path";
import * as z from "zod/mini";
import type { Cancel } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import { JsonLines } from "../../kernel/storage/json-lines.js";
import { CatchUp } from "../catch-up.js";
import type { TaskParts } from "../parts.js";
import type { Rule } from "./rule.js";

const SOON_MS = 60_000;
const SPARE_LINES = 2000;

const lineSchema = z.object({
  epoch: z.string(),
  ranMs: z.optional(z.number()),
  /** Found at start-up, it means that the run was cut off. */
  isRunning: z.optional(z.boolean()),
  /** Every time of its trigger up to this one has been dealt with. */
  throughMs: z.optional(z.number()),
  /** The devices that have passed its test ever since it last fired for them. */
  held: z.optional(z.array(z.string())),
  /** The devices that its author knows to be missing, offline or silent. */
  told: z.optional(z.array(z.string())),
});
type Line = z.infer<typeof lineSchema>;
export type Mark = Omit<Line, "epoch">;

/** What rules remember across a restart. Each line changes one rule's mark, so a firing costs the same with any number. */
export class Marks {
  readonly #file: JsonLines<Line>;
  readonly #stored = new Map<string, Line>();
  readonly #noted = new Map<string, Mark>();
  readonly #catchUp: CatchUp;
  #lineCount = 0;
  /** The disk has refused some lines, so the file is made anew. */
  #isBehind = false;
  #cancelFlush: Cancel | undefined;

  constructor(
    private readonly parts: Pick<TaskParts, "folder" | "clock" | "warn">,
    private readonly rules: () => readonly Rule[],
  ) {
    this.#catchUp = new CatchUp(parts.clock, () => this.#append([]));
    const format = { name: "rule-runs", version: 1, schema: lineSchema };
    this.#file = new JsonLines(join(parts.folder, "rule-runs.jsonl"), format);
    for (const line of this.#file.read()) this.#merge(line);
  }

  of({ epoch }: Rule): Mark {
    return { ...this.#stored.get(epoch), ...this.#noted.get(epoch) };
  }

  stored({ epoch }: Rule): Mark {
    return this.#stored.get(epoch) ?? {};
  }

  /** Resolves once it is on the disk, or cannot be: a full card must not silence an alarm. */
  write({ epoch }: Rule, change: Mark): Promise<void> {
    const noted = Object.entries(this.#noted.get(epoch) ?? {}).filter(([field]) => !(field in change));
    this.#noted.set(epoch, Object.fromEntries(noted));
    return this.#append([{ epoch, ...change }]);
  }

  /** Keeps it in memory, and writes it within a minute or at the stop, if it still differs from what is stored. */
  note({ epoch }: Rule, change: Mark): void {
    this.#noted.set(epoch, { ...this.#noted.get(epoch), ...change });
    this.#cancelFlush ??= this.parts.clock.after(SOON_MS, () => void this.#flush());
  }

  async close(): Promise<void> {
    await this.#flush();
    await this.#catchUp.stop();
    this.#file.close();
  }

  async #flush(): Promise<void> {
    this.#cancelFlush?.();
    this.#cancelFlush = undefined;
    const textOf = ({ throughMs, held = [], told = [] }: Mark = {}): string => JSON.stringify([throughMs, held, told]);
    const lines = [...this.#noted].flatMap(([epoch, change]) => {
      const stored = this.#stored.get(epoch);
      return textOf({ ...stored, ...change }) === textOf(stored) ? [] : { epoch, ...change };
    });
    this.#noted.clear();
    if (lines.length > 0) await this.#append(lines);
  }

  async #append(lines: Line[]): Promise<void> {
    for (const line of lines) this.#merge(line);
    try {
      if (this.#isBehind || this.#lineCount > 2 * this.rules().length + SPARE_LINES) this.#compact();
      else this.#file.append(...lines);
      await this.#file.sync();
      this.parts.warn("rule runs", undefined);
    } catch (error) {
      this.#isBehind = true;
      this.#catchUp.soon();
      this.parts.warn("rule runs", `${messageOf(error)} Rules still run, but a restart may repeat one.`);
    }
  }

  #compact(): void {
    const kept = this.rules().flatMap(({ epoch }) => this.#stored.get(epoch) ?? []);
    this.#file.rewrite(kept);
    this.#isBehind = false;
    this.#stored.clear();
    this.#lineCount = 0;
    for (const line of kept) this.#merge(line);
  }

  #merge(line: Line): void {
    this.#stored.set(line.epoch, { ...this.#stored.get(line.epoch), ...line });
    this.#lineCount++;
  }
}
