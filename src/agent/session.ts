import { dirname } from "node:path";
import * as z from "zod/mini";
import { VERBS } from "../home/device.js";
import { messageOf } from "../kernel/errors.js";
import { OUTCOMES } from "../kernel/frames.js";
import { jsonBytes } from "../kernel/json.js";
import type { Log } from "../kernel/log.js";
import { makeFolder } from "../kernel/storage/durable.js";
import { type Erase, JsonLines } from "../kernel/storage/json-lines.js";
import { type Call, messageSchema } from "../llm/model.js";
import type { Scene } from "../understand/scene.js";
import { wishSchema } from "../understand/wish.js";

const toolCall = z.object({ name: z.string(), args: z.unknown() });
const tier = z.enum(["command", "reflex", "local", "remote"]);
const asked = { at: z.number(), uptimeMs: z.number() };

const questionSchema = z.discriminatedUnion("expects", [
  z.object({
    ...asked,
    expects: z.literal("approval"),
    summary: z.string(),
    /** The call that waits, then those that were to follow it. */
    calls: z.array(toolCall),
    tier,
    /** Code made the calls, so no model has anything to add after them. */
    isPlanned: z.optional(z.boolean()),
  }),
  z.object({
    ...asked,
    expects: z.literal("answer"),
    devices: z.array(z.string()),
    wish: z.optional(wishSchema),
    isProposal: z.optional(z.boolean()),
    /** A model asked, and offered these. The answer goes back to it. */
    choices: z.optional(z.array(z.string())),
    tier: z.optional(z.enum(["reflex", "local"])),
    /** Files from before there were wishes have this instead. */
    order: z.optional(
      z.object({ action: z.enum([...VERBS, "toggle"]), value: z.optional(z.number()), text: z.optional(z.string()) }),
    ),
  }),
  /** The hub asked, and knows the rest. */
  z.object({ ...asked, expects: z.literal("hub") }),
]);

const notesSchema = z.object({
  /** What is left of the turns that were folded, oldest line first. */
  summary: z.optional(z.array(z.string())),
  /** Text from outside was among those turns. */
  untrusted: z.optional(z.boolean()),
  checklist: z.optional(z.string()),
  route: z.optional(z.string()),
  /** Present in plan mode. `calls` are there if code made the plan. */
  plan: z.optional(
    z.object({
      text: z.optional(z.string()),
      calls: z.optional(z.array(toolCall)),
      untrusted: z.optional(z.boolean()),
    }),
  ),
});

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
  /** How a result's call ended, and what made a reply. They are only shown. */
  outcome: z.optional(z.enum(OUTCOMES)),
  tier: z.optional(tier),
  /** On a reply: what it leaves open. */
  question: z.optional(questionSchema),
  /** On a reply: what was asked for, so that a follow-up can build on it. */
  wish: z.optional(wishSchema),
  /** On a reply: its language, where the request showed one. */
  language: z.optional(z.string()),
  /** On a reply: nothing of the request is left to do, so a summary may quote it. */
  isSettled: z.optional(z.boolean()),
  /** On the last entry of a turn that was the hub's to deal with: what it was about. */
  borrowed: z.optional(z.enum(["devices", "talk"])),
  /** The chat went on elsewhere after it. On a line of no turn, that holds for all before that line. */
  isLapsed: z.optional(z.boolean()),
  /** The message holds text from outside, or was made from some. */
  untrusted: z.optional(z.boolean()),
  /** On an entry before the first request, which belongs to no turn: what holds for the whole chat from there on. */
  notes: z.optional(notesSchema),
});

export type Question = z.infer<typeof questionSchema>;
export type Notes = z.infer<typeof notesSchema>;
export type Entry = z.infer<typeof entrySchema>;

/** Room for the line that names the format. */
const HEADER_BYTES = 64;

export const FORMAT = { name: "session", version: 1, schema: entrySchema };
const NO_TURN: Entry = { at: 0, message: { role: "system", content: "" } };
const LAPSE: Entry = { ...NO_TURN, isLapsed: true };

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
  /** Set for the rest of a turn in which something was forgotten. */
  erase: Erase | undefined;
  readonly #file: JsonLines<Entry> | undefined;
  #entries: Entry[] = [];
  #notes: Notes = {};
  #bytes = 0;
  /** The disk has refused a write, so the next makes the file anew and leaves no gap. */
  #isBehind = false;

  /** With no path, nothing is stored. */
  constructor(
    path: string | undefined,
    readonly bytesMax: number,
    private readonly log: Log,
  ) {
    this.#file = path === undefined ? undefined : new JsonLines(path, FORMAT);
  }

  get entries(): readonly Entry[] {
    return this.#entries;
  }

  get notes(): Readonly<Notes> {
    return this.#notes;
  }

  get isTainted(): boolean {
    return Boolean(this.#notes.untrusted) || this.#entries.some(({ untrusted }) => untrusted);
  }

  /** Some of it is only in memory. */
  get isBehind(): boolean {
    return this.#isBehind;
  }

  get isOverfull(): boolean {
    return this.#bytes > this.bytesMax - HEADER_BYTES;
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
  recall(sinceMs: number): Pick<Scene, "recent" | "wish" | "undo" | "said" | "called" | "elsewhere"> {
    const { at = 0, isLapsed } = this.#entries.at(-1) ?? {};
    const turn = isLapsed || at < sinceMs ? [] : this.lastTurn;
    return {
      recent: [...new Set(turn.flatMap(({ devices = [] }) => devices))],
      said: turn.findLast(({ message }) => message.role === "assistant")?.message.content || undefined,
      called: turn.flatMap(({ message }) => (message.role === "tool" ? message.name : [])).at(-1),
      elsewhere: turn.at(-1)?.borrowed,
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
    const stored = this.#file?.read() ?? [];
    const start = stored.findLastIndex(({ notes }) => notes);
    this.#notes = stored[start]?.notes ?? {};
    this.#entries = withLapses(stored.slice(start + 1));
    this.#bytes = jsonBytes(stored);
    return this;
  }

  append(said: Entry): void {
    const entry = this.erase?.(said) ?? said;
    this.#entries.push(entry);
    if (this.#isBehind) this.replace(this.#entries);
    else this.#bytes += this.#persist(() => this.#file?.append(entry)) ?? jsonBytes([entry]);
  }

  replace(entries: readonly Entry[], notes: Notes = this.#notes): void {
    this.#entries = [...entries];
    this.#notes = notes;
    const hasNotes = Object.values(notes).some((note) => note !== undefined);
    const stored: Entry[] = [...entries];
    if (hasNotes) stored.unshift({ ...NO_TURN, notes });
    this.#bytes = jsonBytes(stored);
    this.#persist(() => {
      // The disk may have refused its folder too.
      if (this.#isBehind && this.#file) makeFolder(dirname(this.#file.path));
      this.#file?.rewrite(stored);
    });
  }

  /**
   * The chat has gone on elsewhere. Its history stays, with nothing in it to answer, to point at or to undo. This only
   * appends a mark, since a busy fleet does it for most messages.
   */
  lapse(): void {
    const { plan } = this.#notes;
    if (plan?.text || plan?.calls) this.note({ plan: {} });
    const last = this.#entries.at(-1);
    if (!last || last.isLapsed) return;
    this.append(LAPSE);
    this.#entries = withLapses(this.#entries);
  }

  note(changes: Notes): void {
    this.replace(this.#entries, { ...this.#notes, ...changes });
  }

  /** Only approvals are worth the wait and the wear: a power cut must not open one again that has had its answer. */
  async sync(): Promise<void> {
    await this.#file?.sync().catch((error) => this.log.warn(messageOf(error)));
  }

  close(): void {
    this.#file?.close();
  }

  #persist<T>(write: () => T): T | undefined {
    try {
      const result = write();
      this.#isBehind = false;
      return result;
    } catch (error) {
      if (!this.#isBehind) this.log.warn(`${messageOf(error)} This chat will not survive a restart.`);
      this.#isBehind = true;
      return undefined;
    }
  }
}

/** Applies the marks of `lapse`, and takes them out. */
function withLapses(entries: readonly Entry[]): Entry[] {
  const isMark = ({ isLapsed, message }: Entry): boolean => isLapsed === true && message.role === "system";
  const end = entries.findLastIndex(isMark);
  return entries
    .map((entry, n) => (n < end && !entry.isLapsed ? { ...entry, question: undefined, isLapsed: true } : entry))
    .filter((entry) => !isMark(entry));
}

/** The same history with no question left open. */
export function closed(entries: readonly Entry[]): Entry[] {
  return entries.map((entry, n) => (n === entries.length - 1 ? { ...entry, question: undefined } : entry));
}
