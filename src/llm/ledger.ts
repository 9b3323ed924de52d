import { join } from "node:path";
import * as z from "zod/mini";
import type { Cancel, Clock } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import { StateFile } from "../kernel/storage/state-file.js";
import { DAY_MS } from "../kernel/zone.js";

const DAYS_KEPT = 31;
/** An SD card wears out. A power cut loses the entries of this long at most. */
const SAVE_GAP_MS = 60_000;

const count = z.number().check(z.minimum(0));
const totalsSchema = z.object({
  requests: count,
  /** Requests whose tokens are a guess. */
  estimated: count,
  cacheHits: count,
  promptTokens: count,
  /** The part of the prompts that the provider had cached. */
  cachedTokens: count,
  replyTokens: count,
  /** The part of the replies that was reasoning. */
  reasoningTokens: count,
  /** Those of prompts and replies that were neither free nor priced. */
  unpricedTokens: count,
  cost: count,
});
const daySchema = z.object({ date: z.string(), backends: z.record(z.string(), totalsSchema) });
const bookSchema = z.object({
  /** Oldest first. */
  days: z.array(daySchema),
  /** The wall time at which the clock was found to be before the last of the days. */
  behindSinceMs: z.optional(z.number()),
});

export type Totals = z.infer<typeof totalsSchema>;
export type Day = z.infer<typeof daySchema>;
type Book = z.infer<typeof bookSchema>;

const FIELDS = Object.keys(totalsSchema.shape) as (keyof Totals)[];

export function sumOf(entries: Partial<Totals>[]): Totals {
  const sums = FIELDS.map((field) => [field, entries.reduce((sum, entry) => sum + (entry[field] ?? 0), 0)]);
  return Object.fromEntries(sums);
}

/** What each back end has used, by local day. */
export class Ledger {
  readonly sinceStart = new Map<string, Totals>();
  readonly #file: StateFile<Book> | undefined;
  readonly #book: Book = { days: [] };
  #isDirty = false;
  #isClosed = false;
  #cancelGap: Cancel | undefined;

  constructor(private readonly options: { folder: string; clock: Clock; log: Log }) {
    const { folder, log } = options;
    try {
      this.#file = new StateFile(
        join(folder, "usage.json"),
        { version: 1, schema: bookSchema },
        this.#book,
        log,
      ).load();
      this.#book = this.#file.data;
    } catch (error) {
      log.warn(`${messageOf(error)} Until that is fixed, usage is counted only from this start.`);
    }
  }

  get days(): readonly Day[] {
    return this.#book.days;
  }

  /** A clock that steps back opens no new day. One that stays back for 24 hours was wrong before, and is believed. */
  today(): Day {
    const book = this.#book;
    const nowMs = this.options.clock.now();
    const date = localDate(nowMs);
    const last = book.days.at(-1);
    const behindSinceMs = last && date < last.date ? Math.min(book.behindSinceMs ?? nowMs, nowMs) : undefined;
    const isSameDay = behindSinceMs === undefined ? date === last?.date : nowMs - behindSinceMs < DAY_MS;
    if (behindSinceMs !== book.behindSinceMs) {
      book.behindSinceMs = behindSinceMs;
      this.#changed();
    }
    if (last && isSameDay) return last;
    const day = { date, backends: {} };
    book.days = [...book.days, day].slice(-DAYS_KEPT);
    return day;
  }

  record(backend: string, entry: Partial<Totals>): void {
    const { backends } = this.today();
    backends[backend] = sumOf([backends[backend] ?? {}, entry]);
    this.sinceStart.set(backend, sumOf([this.sinceStart.get(backend) ?? {}, entry]));
    this.#changed();
  }

  /** Writes now what would otherwise wait. */
  save(): void {
    if (!this.#isDirty) return;
    try {
      this.#file?.save(this.#book);
      this.#isDirty = false;
    } catch (error) {
      this.options.log.warn(messageOf(error));
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelGap?.();
    this.#cancelGap = undefined;
    this.save();
  }

  #changed(): void {
    this.#isDirty = true;
    if (this.#cancelGap) return;
    this.save();
    if (this.#isClosed) return;
    this.#cancelGap = this.options.clock.after(SAVE_GAP_MS, () => {
      this.#cancelGap = undefined;
      if (this.#isDirty) this.#changed();
    });
  }
}

function localDate(wallMs: number): string {
  return new Date(wallMs - new Date(wallMs).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
