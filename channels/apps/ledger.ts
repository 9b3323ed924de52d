import { join } from "node:path";
import * as z from "zod/mini";
import { keepLatest, messageOf, StateFile } from "../../src/api/index.js";
import type { AppParts, Incoming } from "./app.js";

/** One that returns after this many others is stale as well. */
const SEEN_MAX = 256;
const TICKETS_MAX = 64;

const text = z.string();
const schema = z.object({ cursor: text, seen: z.array(text), tickets: z.array(z.tuple([text, text])) });

/** What an app must still know after a restart. It is written only for the message of a paired sender. */
export class Ledger {
  cursor: string;
  readonly tickets: Map<string, string>;
  readonly #file: StateFile<z.infer<typeof schema>>;
  #seen: string[];

  constructor(
    name: string,
    private readonly parts: AppParts,
  ) {
    const path = join(parts.folder, `chats-${name}.json`);
    this.#file = new StateFile(path, { version: 1, schema }, { cursor: "", seen: [], tickets: [] }, parts.log).load();
    this.cursor = this.#file.data.cursor;
    this.tickets = new Map(this.#file.data.tickets);
    this.#seen = this.#file.data.seen;
  }

  /** False if it has come before. It is on the disk before anything is done, so a crash never repeats it. */
  enter({ id, chat, ticket }: Incoming): boolean {
    if (this.#seen.includes(id)) return false;
    this.#seen = [...this.#seen, id].slice(-SEEN_MAX);
    if (ticket) keepLatest(this.tickets, chat, ticket, TICKETS_MAX);
    try {
      this.#file.save({ cursor: this.cursor, seen: this.#seen, tickets: [...this.tickets] });
    } catch (error) {
      this.parts.log.warn(`${messageOf(error)} A message that is delivered again after a restart may be repeated.`);
    }
    return true;
  }
}
