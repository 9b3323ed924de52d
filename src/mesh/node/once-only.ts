import { HUB_CHANNEL } from "../../agent/lender.js";
import { keepLatest } from "../../kernel/bounds.js";
import type { Journal } from "../../toolbox/journal.js";
import { sha256 } from "../identity.js";
import type { Invoke, Receipt } from "../protocol.js";

const KEPT_MAX = 512;
const JOURNAL_BYTES = KEPT_MAX * 1024;
const DIGEST_CHARS = 12;

/** A call that has been taken on. */
export interface Run {
  mark: string;
  receipt: Promise<Receipt>;
  /** Absent once it has ended. */
  stop?: AbortController;
}

/**
 * A digest of what is asked, and then the key, or failing that the id. It is the caller's `chat`, which puts it in the
 * journal before anything happens.
 */
export function markOf({ id, idempotencyKey, command, paramsJSON }: Invoke): string {
  const digest = sha256(`${command} ${paramsJSON}`).slice(0, DIGEST_CHARS);
  return `${digest} ${idempotencyKey ? `key ${idempotencyKey}` : `id ${id}`}`;
}

const isKeyed = (mark: string): boolean => mark.startsWith(" key ", DIGEST_CHARS);
/** A key stands for one call. An id may come again for another. */
const slotOf = (mark: string): string => (isKeyed(mark) ? mark.slice(DIGEST_CHARS) : mark);

/** The calls that are running, and the latest that could change something, so that none runs a second time. */
export class OnceOnly {
  readonly #running = new Map<string, Run>();
  readonly #ended = new Map<string, Run>();

  constructor(journal: Journal) {
    for (const { channel, chat: mark, end } of journal.read(JOURNAL_BYTES)) {
      const { outcome = "unknown", text = "The node stopped before the result was known." } = end ?? {};
      // The calls that a tool made come after its own, under the same mark.
      if (channel === HUB_CHANNEL && !this.find(mark)) this.end(mark, { outcome, text });
    }
  }

  find(mark: string): Run | undefined {
    const earlier = this.#running.get(slotOf(mark)) ?? this.#ended.get(slotOf(mark));
    if (!earlier || earlier.mark === mark) return earlier;
    const text = "Refused: that idempotency key was used for a different call. Give each call its own.";
    return { mark, receipt: Promise.resolve({ outcome: "refused", text }) };
  }

  begin(run: Run): Run {
    this.#running.set(slotOf(run.mark), run);
    return run;
  }

  /** With no receipt to keep, the call may run again. */
  end(mark: string, receipt?: Receipt): void {
    this.#running.delete(slotOf(mark));
    if (receipt) keepLatest(this.#ended, slotOf(mark), { mark, receipt: Promise.resolve(receipt) }, KEPT_MAX);
  }

  /** Forgets the ended calls that are known only by their id. */
  forgetIds(): void {
    for (const [slot, { mark }] of this.#ended) if (!isKeyed(mark)) this.#ended.delete(slot);
  }
}
