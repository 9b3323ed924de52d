import { createHash } from "node:crypto";
import type { Journal } from "../../toolbox/journal.js";
import type { Invoke, Receipt } from "../protocol.js";
import { CHANNEL } from "./lent-tools.js";

const KEPT_MAX = 512;
const JOURNAL_BYTES = KEPT_MAX * 1024;
const DIGEST_CHARS = 12;

/** A call that has been taken on. */
export interface Run {
  receipt: Promise<Receipt>;
  /** Absent once it has ended. */
  stop?(reason: Error): void;
}

/**
 * A digest of what is asked, and then the key, or failing that the id. It is the caller's `chat`, which puts it in the
 * journal before anything happens.
 */
export function markOf({ id, idempotencyKey, command, paramsJSON }: Invoke): string {
  const digest = createHash("sha256").update(`${command} ${paramsJSON}`).digest("hex").slice(0, DIGEST_CHARS);
  return `${digest} ${idempotencyKey ? `key ${idempotencyKey}` : `id ${id}`}`;
}

const isKeyed = (mark: string): boolean => mark.startsWith(" key ", DIGEST_CHARS);
/** A key stands for one call. An id may come again for another. */
const slotOf = (mark: string): string => (isKeyed(mark) ? mark.slice(DIGEST_CHARS) : mark);

/** The latest calls that could change something, so that one that is sent again gets its first result. */
export class OnceOnly {
  #kept: Map<string, { mark: string; run: Run }> | undefined;

  constructor(private readonly journal: Journal) {}

  find(mark: string): Run | undefined {
    const earlier = this.#load().get(slotOf(mark));
    if (!earlier || earlier.mark === mark) return earlier?.run;
    const text = "Refused: that idempotency key was used for a different call. Give each call its own.";
    return { receipt: Promise.resolve({ outcome: "refused", text }) };
  }

  keep(mark: string, run: Run): void {
    const kept = this.#load().set(slotOf(mark), { mark, run });
    for (const [slot, oldest] of kept) {
      if (kept.size <= KEPT_MAX) break;
      if (!oldest.run.stop) kept.delete(slot);
    }
  }

  /** Forgets the ended calls that are known only by their id. */
  forgetIds(): void {
    const kept = this.#load();
    for (const [slot, { mark, run }] of kept) if (!isKeyed(mark) && !run.stop) kept.delete(slot);
  }

  #load(): Map<string, { mark: string; run: Run }> {
    if (this.#kept) return this.#kept;
    const actions = this.journal.read(JOURNAL_BYTES).filter(({ channel }) => channel === CHANNEL);
    this.#kept = new Map();
    for (const { chat, end } of actions) {
      const { outcome = "unknown", text = "The node stopped before the result was known." } = end ?? {};
      // The calls that a tool made come after its own, under the same mark.
      if (!this.find(chat)) this.keep(chat, { receipt: Promise.resolve({ outcome, text }) });
    }
    return this.#kept;
  }
}
