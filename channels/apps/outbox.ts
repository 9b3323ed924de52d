import { randomUUID } from "node:crypto";
import { type Fault, keepLatest, sleep } from "../../src/api/index.js";
import type { App, AppParts } from "./app.js";
import { backOffMs, faultOf, Lanes, type Retries } from "./pacing.js";
import { split } from "./split.js";

const LETTERS_MAX = 256;
const CHATS_MAX = 256;
const PIECES_MAX = 16;
/** Messages that may go to a chat back to back. */
const BURST = 3;
const REPLY_LASTS_MS = 10 * 60_000;
/** With one request's time, less than the bus waits. After that the notice would be kept, and arrive twice. */
const NOTICE_LASTS_MS = 30_000;
const SHUT_MS = 3600_000;

interface Letter {
  chat: string;
  text: string;
  question?: string;
  /** Somebody else keeps it and will try again. */
  isKept?: boolean;
  /** Asked before each try. */
  isWanted(): boolean;
}

interface Pace {
  /** When the chat would be free, had all its messages kept their distance. */
  dueMs: number;
  /** The server has asked for quiet until then. */
  quietUntilMs: number;
  /** It has refused a message for good, so that kept ones are not tried every few seconds. */
  shutUntilMs: number;
}

interface OutboxParts extends Pick<AppParts, "clock" | "log"> {
  app: App;
  retries: Retries;
  signal: AbortSignal;
  ticketOf(chat: string): string | undefined;
}

/** Sends each chat's messages in order, at a pace that the app allows. */
export class Outbox {
  readonly #lanes = new Lanes(LETTERS_MAX);
  readonly #paces = new Map<string, Pace>();

  constructor(private readonly parts: OutboxParts) {}

  /** Resolves to whether all of it arrived, and never rejects. */
  async post(letter: Letter): Promise<boolean> {
    const { app, clock, log, signal } = this.parts;
    const endMs = clock.uptimeMs() + (letter.isKept ? NOTICE_LASTS_MS : REPLY_LASTS_MS);
    const sending = this.#lanes.run(letter.chat, () => this.#deliver(letter, endMs));
    const giveUp = (why: string): false => {
      if (!signal.aborted) log.warn(`${app.server.title}: a message to ${letter.chat} was not sent. ${why}`);
      return false;
    };
    return sending?.catch((error) => giveUp(faultOf(error).message)) ?? giveUp("Too many are waiting.");
  }

  /** A chat that has written can be written to. */
  reopen(chat: string): void {
    this.#paceOf(chat).shutUntilMs = 0;
  }

  idle(): Promise<unknown> {
    return this.#lanes.idle();
  }

  async #deliver(letter: Letter, endMs: number): Promise<boolean> {
    const { app } = this.parts;
    const all = split(app.plain(letter.text), app.charsMax).filter((piece) => piece.trim());
    // The end stays, since a question is there.
    const pieces = all.length > PIECES_MAX ? all.toSpliced(PIECES_MAX - 2, all.length - PIECES_MAX + 1, "[…]") : all;
    for (const [n, text] of pieces.entries()) {
      const question = n === pieces.length - 1 ? letter.question : undefined;
      if (!(await this.#send({ ...letter, text, question }, endMs))) return false;
    }
    return true;
  }

  async #send({ chat, text, question, isKept, isWanted }: Letter, endMs: number): Promise<boolean> {
    const { app, clock, signal, ticketOf } = this.parts;
    const [pace, gapMs, key] = [this.#paceOf(chat), app.gapMs(chat), randomUUID()];
    for (let failures = 0; ; failures++) {
      const startMs = Math.max(pace.dueMs - (BURST - 1) * gapMs, pace.quietUntilMs, clock.uptimeMs());
      if (isKept && (startMs > endMs || startMs < pace.shutUntilMs)) return false;
      if (startMs > clock.uptimeMs()) await sleep(clock, startMs - clock.uptimeMs(), signal);
      if (!isWanted()) return false;
      pace.dueMs = Math.max(pace.dueMs, startMs) + gapMs;
      try {
        await app.send({ chat, text, key, question, ticket: ticketOf(chat) }, signal);
        return true;
      } catch (error) {
        await this.#waitOut(faultOf(error), pace, failures, endMs);
      }
    }
  }

  /** Throws the fault if another try would be in vain, or too late. */
  async #waitOut(fault: Fault, pace: Pace, failures: number, endMs: number): Promise<void> {
    const { clock, retries, signal } = this.parts;
    const isFinal = fault.code === "refused" || fault.code === "setting";
    const waitMs = fault.waitMs || backOffMs(failures);
    if (isFinal) pace.shutUntilMs = clock.uptimeMs() + SHUT_MS;
    if (fault.code === "busy") pace.quietUntilMs = clock.uptimeMs() + waitMs;
    if (isFinal || clock.uptimeMs() + waitMs > endMs) throw fault;
    await retries.wait(fault, waitMs, signal);
  }

  #paceOf(chat: string): Pace {
    const pace = this.#paces.get(chat) ?? { dueMs: 0, quietUntilMs: 0, shutUntilMs: 0 };
    keepLatest(this.#paces, chat, pace, CHATS_MAX);
    return pace;
  }
}
