import * as z from "zod/mini";
import { VERBS } from "../home/device.js";
import { messageOf } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import { JsonLines } from "../kernel/storage/json-lines.js";
import { clip } from "../kernel/text.js";
import { type Call, messageSchema } from "../llm/model.js";
import type { Scene } from "../understand/scene.js";
import { wishSchema } from "../understand/wish.js";

const toolCall = z.object({ name: z.string(), args: z.unknown() });
const asked = { at: z.number(), uptimeMs: z.number() };

const questionSchema = z.discriminatedUnion("expects", [
  z.object({
    ...asked,
    expects: z.literal("approval"),
    summary: z.string(),
    /** The call that waits, then those that were to follow it. */
    calls: z.array(toolCall),
    tier: z.enum(["command", "reflex", "local", "remote"]),
    /** Code made the calls, so no model has anything to add after them. */
    isPlanned: z.optional(z.boolean()),
  }),
  z.object({
    ...asked,
    expects: z.literal("answer"),
    devices: z.array(z.string()),
    wish: z.optional(wishSchema),
    isProposal: z.optional(z.boolean()),
    tier: z.optional(z.enum(["reflex", "local"])),
    /** Files from before there were wishes have this instead. */
    order: z.optional(
      z.object({ action: z.enum([...VERBS, "toggle"]), value: z.optional(z.number()), text: z.optional(z.string()) }),
    ),
  }),
]);

const entrySchema = z.object({
  at: z.number(),
  message: messageSchema,
  /** On a user's message: it answers Mote's question, so it belongs to the turn that asked. */
  isAnswer: z.optional(z.boolean()),
  area: z.optional(z.string()),
  /** On a result: the devices that the call dealt with. On a reply with no call: those that it was about. */
  devices: z.optional(z.array(z.string())),
  /** On the result of a call that may have changed something: how to reverse it. */
  undo: z.optional(z.union([z.array(toolCall), z.literal("impossible")])),
  /** On a reply: what it leaves open. */
  question: z.optional(questionSchema),
  /** On a reply: what was asked for, so that a follow-up can build on it. */
  wish: z.optional(wishSchema),
  /** On a reply: its language, where the request showed one. */
  language: z.optional(z.string()),
});

export type Question = z.infer<typeof questionSchema>;
export type Entry = z.infer<typeof entrySchema>;

/** Room for the line that names the format. */
const HEADER_BYTES = 64;
const SHORTENED_CHARS_MAX = 200;

const FORMAT = { name: "session", version: 1, schema: entrySchema };

/** Groups entries into turns: a request and all that followed from it. Entries before any request are dropped. */
export function turnsOf(entries: readonly Entry[]): Entry[][] {
  const turns: Entry[][] = [];
  for (const entry of entries) {
    if (entry.message.role === "user" && !entry.isAnswer) turns.push([]);
    turns.at(-1)?.push(entry);
  }
  return turns;
}

/** One chat's history. The chat goes on in memory if the disk will not take it. */
export class Session {
  readonly #file: JsonLines<Entry>;
  #entries: Entry[] = [];
  #bytes = 0;

  constructor(
    path: string,
    private readonly bytesMax: number,
    private readonly log: Log,
  ) {
    this.#file = new JsonLines(path, FORMAT);
  }

  get entries(): readonly Entry[] {
    return this.#entries;
  }

  /** The question that the chat's next message may answer. */
  get question(): Question | undefined {
    return this.#entries.at(-1)?.question;
  }

  /** The latest request and all that has followed from it, approvals included. */
  get lastTurn(): Entry[] {
    const start = this.#entries.findLastIndex(({ message, isAnswer }) => message.role === "user" && !isAnswer);
    return start === -1 ? [] : this.#entries.slice(start);
  }

  get language(): string | undefined {
    return this.#entries.findLast(({ language }) => language)?.language;
  }

  /** What "it", "the same" and "undo that" refer to: the latest turn, unless that ended before `sinceMs`. */
  recall(sinceMs: number): Pick<Scene, "recent" | "wish" | "undo"> {
    const turn = (this.#entries.at(-1)?.at ?? 0) < sinceMs ? [] : this.lastTurn;
    return {
      recent: [...new Set(turn.flatMap(({ devices = [] }) => devices))],
      wish: turn.findLast(({ wish }) => wish)?.wish,
      undo: turn.flatMap(({ undo }) => (Array.isArray(undo) ? undo : [])).reverse(),
    };
  }

  /** Calls that have no result, because Mote stopped while they ran. */
  get dangling(): Call[] {
    const at = this.#entries.findLastIndex(({ message }) => message.role !== "tool");
    const last = this.#entries[at]?.message;
    return last?.role === "assistant" ? (last.calls?.slice(this.#entries.length - at - 1) ?? []) : [];
  }

  load(): this {
    this.#setEntries(this.#file.read());
    return this;
  }

  append(entry: Entry): void {
    this.#entries.push(entry);
    this.#bytes += sizeOf([entry]);
    this.#persist(() => this.#file.append(entry));
  }

  /** Past the cap, keeps the newest turns that fill half of it, so that the file is rewritten only now and then. */
  trim(): void {
    const room = this.bytesMax - HEADER_BYTES;
    if (this.#bytes <= room) return;
    const turns = turnsOf(this.#entries);
    let kept = turns.pop() ?? [];
    // A turn that waits for its answer is needed whole, whatever its size.
    if (sizeOf(kept) > room && !this.question) kept = kept.map(shortened);
    if (sizeOf(kept) > room && !this.question) kept = [];
    let bytes = sizeOf(kept);
    for (const turn of turns.reverse()) {
      bytes += sizeOf(turn);
      if (bytes > this.bytesMax / 2) break;
      kept = [...turn, ...kept];
    }
    this.replace(kept);
  }

  replace(entries: Entry[]): void {
    this.#setEntries(entries);
    this.#persist(() => this.#file.rewrite(entries));
  }

  close(): void {
    this.#file.close();
  }

  #setEntries(entries: Entry[]): void {
    this.#entries = entries;
    this.#bytes = sizeOf(entries);
  }

  #persist(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.log.warn(`${messageOf(error)} This chat will not survive a restart.`);
    }
  }
}

/** The request stays whole, since /retry sends it again. */
function shortened(entry: Entry): Entry {
  const { message } = entry;
  if (message.role === "user") return entry;
  return { ...entry, message: { ...message, content: clip(message.content, SHORTENED_CHARS_MAX) } };
}

function sizeOf(entries: readonly Entry[]): number {
  return Buffer.byteLength(JSON.stringify(entries));
}
