/** The loan of an embedder, whether over a node's link or a broker: texts go as JSON, and a packet comes back. */
import * as z from "zod/mini";
import { abortable, type Clock } from "../kernel/clock.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import { decodePacket, encodePacket, inBatches } from "../kernel/packet.js";
import type { Embed } from "../llm/helpers.js";
import { Allowance } from "./hub/limits.js";
import { Turns } from "./turns.js";

/** Escaped, so many of so long still fit into a frame. An embedder reads less of a text than that. */
const TEXTS_MAX = 16;
const TEXT_CHARS_MAX = 4096;
/** One that a person waits for, and one in the background. */
const JOBS_EACH_MAX = 2;
const JOBS_MAX = 32;
/** The texts of all borrowers that are served at once. Any more take their turn as background work. */
const URGENT_TEXTS = { burst: 32, perS: 4 };

export const embedSchema = z.object({
  texts: z.array(z.string().check(z.maxLength(TEXT_CHARS_MAX))).check(z.maxLength(TEXTS_MAX)),
  isBackground: z.boolean(),
});
export type EmbedRequest = z.infer<typeof embedSchema>;

export const waitMsFor = ({ isBackground }: EmbedRequest): number => (isBackground ? 300_000 : 15_000);

export interface VectorParts {
  clock: Clock;
  /** This board's own embedder. What is borrowed is never lent on. */
  embed: Embed;
  redact(text: string): string;
}

export class VectorLender {
  readonly #jobs = new Map<AbortController, string>();
  readonly #urgent: Allowance;

  constructor(private readonly parts: VectorParts) {
    this.#urgent = new Allowance(parts.clock, URGENT_TEXTS);
  }

  /** Throws `not_found` if there is no embedder here. */
  async lend(borrower: string, request: EmbedRequest): Promise<Uint8Array> {
    const { clock, embed, redact } = this.parts;
    const own = [...this.#jobs.values()].filter((each) => each === borrower);
    if (own.length >= JOBS_EACH_MAX || this.#jobs.size >= JOBS_MAX)
      throw new MoteError("busy", "It has too many texts to embed. Try again shortly.");
    const job = new AbortController();
    const disarm = clock.after(waitMsFor(request), () => job.abort(new MoteError("timeout", "It took too long.")));
    this.#jobs.set(job, borrower);
    try {
      const isBackground = request.isBackground || !this.#urgent.spend(request.texts.length);
      const vectors = await embed(request.texts, { signal: job.signal, isBackground });
      if (!vectors) throw new MoteError("not_found", "It has no embedder.");
      return encodePacket(vectors, "float32");
    } catch (error) {
      throw new MoteError(error instanceof MoteError ? error.code : "unavailable", redact(messageOf(error)));
    } finally {
      disarm();
      this.#jobs.delete(job);
    }
  }

  /** Ends one borrower's jobs, or everyone's. */
  cancel(borrower?: string): void {
    for (const [job, whose] of this.#jobs)
      if ((borrower ?? whose) === whose) job.abort(new MoteError("cancelled", "Cancelled."));
  }
}

/** The lender's packet, or undefined if it lends nothing. */
export type Send = (request: EmbedRequest) => Promise<Uint8Array | undefined>;

/** Keeps within what a lender allows one borrower. */
export class VectorBorrower {
  readonly #foreground = new Turns(1);
  readonly #background = new Turns(1);

  borrow(send: Send, ...[texts, { signal, isBackground = false }]: Parameters<Embed>): ReturnType<Embed> {
    return inBatches(texts, TEXTS_MAX, async (batch) => {
      // A request that is given up keeps its turn, since the lender still counts it.
      const answer = (isBackground ? this.#background : this.#foreground).take(async () => {
        signal.throwIfAborted();
        return send({ texts: batch.map((text) => text.slice(0, TEXT_CHARS_MAX)), isBackground });
      });
      const packet = await abortable(answer, signal);
      return packet && decodePacket(packet);
    });
  }
}
