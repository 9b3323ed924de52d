import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Cancel, Clock } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import { OUTCOMES, type Outcome } from "../kernel/frames.js";
import type { Log } from "../kernel/log.js";
import { type Erase, Erasures, JsonLines, RotatingLog } from "../kernel/storage/json-lines.js";
import { clip } from "../kernel/text.js";
import type { Caller } from "../kernel/trust.js";
import type { ToolCall } from "./tool.js";

const TEXT_CHARS_MAX = 500;
/** Holds far more actions than can be running at once, and keeps start-up quick however long the journal is. */
const RECOVERY_BYTES = 128 * 1024;
/** Keeps the line of a command to a whole house short. */
const DEVICES_MAX = 64;
const LATE_SYNC_MS = 1000;
const UNDO_CHARS_MAX = 8192;

const stamp = { id: z.string(), at: z.number() };
const beginSchema = z.object({
  ...stamp,
  event: z.literal("begin"),
  tool: z.string(),
  summary: z.string(),
  devices: z.optional(z.array(z.string())),
  channel: z.string(),
  sender: z.string(),
  chat: z.string(),
  cause: z.optional(z.string()),
  approved: z.boolean(),
  sensitive: z.boolean(),
  /** `ID/N`: this is call N of the undo of action ID. */
  undoes: z.optional(z.string()),
});
const endSchema = z.object({
  ...stamp,
  event: z.literal("end"),
  outcome: z.enum(OUTCOMES),
  text: z.string(),
  /** The calls that reverse it, each with the state that its device was left in. Absent if there is no way back. */
  undo: z.optional(z.array(z.object({ name: z.string(), args: z.unknown(), left: z.optional(z.unknown()) }))),
});
const entrySchema = z.discriminatedUnion("event", [beginSchema, endSchema]);
const FORMAT = { name: "journal", version: 1, schema: entrySchema };

type Begun = z.infer<typeof beginSchema>;
export type Recorded = Begun & { end?: z.infer<typeof endSchema> };
type Intent = Pick<Begun, "tool" | "summary" | "devices" | "approved" | "sensitive" | "undoes">;

interface JournalOptions {
  folder: string;
  bytesMax: number;
  clock: Clock;
  log: Log;
  redact(text: string): string;
  /** The state of the device that a call names, if it names one. */
  stateFor?(call: ToolCall): unknown;
}

/**
 * Two lines for each action. The first is on the disk before anything happens, so a first line with no second
 * means that the outcome is unknown. That is also why the second can wait for its sync.
 */
export class Journal {
  readonly erasures = new Erasures();
  /** They hear of each action that ends, and must not throw. */
  readonly listeners = new Set<(id: string, outcome: Outcome) => void>();
  readonly #running = new Map<string, Erase>();
  readonly #path: string;
  readonly #file: RotatingLog<z.infer<typeof entrySchema>>;
  #serial = 0;
  #cancelSync: Cancel | undefined;

  constructor(private readonly options: JournalOptions) {
    this.#path = join(options.folder, "journal.jsonl");
    this.#file = new RotatingLog(this.#path, FORMAT, options.bytesMax);
  }

  /** The actions in the last `tailBytes` of each file, oldest first. One with no `end` is running, or was cut off. */
  read(tailBytes = RECOVERY_BYTES): Recorded[] {
    // The end of an action in the older file could lie in the part of this one that is not read.
    const entries = (this.#isLonger(tailBytes) ? new JsonLines(this.#path, FORMAT) : this.#file).read(tailBytes);
    const ends = new Map(entries.flatMap((entry) => (entry.event === "end" ? [[entry.id, entry] as const] : [])));
    return entries.flatMap((entry) => (entry.event === "begin" ? { ...entry, end: ends.get(entry.id) } : []));
  }

  /** Whether `read` is sure to give every action that there has been. */
  fitsIn(tailBytes: number): boolean {
    return !this.#isLonger(tailBytes) && !existsSync(`${this.#path}.1`);
  }

  /** Closes the actions that the last run was cut off in, and returns the recent ones. */
  recover(): Begun[] {
    const begun = this.read();
    for (const { id, summary } of begun.filter(({ end }) => !end)) {
      this.options.log.warn(
        `Mote stopped while it was about to ${summary}. The outcome is unknown; it is not repeated.`,
      );
      this.end(id, "unknown", "Mote stopped before the result was known.");
    }
    return begun;
  }

  /** Rejects with a `storage` error if the intent cannot be made durable. */
  async begin(intent: Intent, { channel, sender, chat, cause }: Caller): Promise<string> {
    const at = this.options.clock.now();
    const id = `${at.toString(36)}-${(this.#serial++).toString(36)}`;
    this.#file.append({
      id,
      at,
      event: "begin",
      ...intent,
      summary: this.#clean(intent.summary),
      devices: intent.devices?.slice(0, DEVICES_MAX),
      channel,
      sender,
      chat,
      cause,
    });
    const erase = this.erasures.fromNow();
    await this.#file.sync();
    this.#running.set(id, erase);
    return id;
  }

  end(id: string, outcome: Outcome, text: string, calls?: ToolCall[]): void {
    const { clock, log } = this.options;
    const erase = this.#running.get(id);
    this.#running.delete(id);
    try {
      const undo = calls && this.#storable(calls, erase);
      this.#file.append({ id, at: clock.now(), event: "end", outcome, text: this.#clean(erase?.(text) ?? text), undo });
      this.#cancelSync ??= clock.after(LATE_SYNC_MS, () => void this.#sync());
    } catch (error) {
      log.warn(messageOf(error));
    }
    for (const listener of this.listeners) listener(id, outcome);
  }

  async close(): Promise<void> {
    if (this.#cancelSync) await this.#sync();
    this.#file.close();
  }

  #isLonger(bytes: number): boolean {
    return (statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0) > bytes;
  }

  async #sync(): Promise<void> {
    this.#cancelSync?.();
    this.#cancelSync = undefined;
    await this.#file.sync().catch((error) => this.options.log.warn(messageOf(error)));
  }

  /** All or nothing: a call that is cut short, or has lost a secret or a forgotten word, would do something else. */
  #storable(calls: ToolCall[], erase?: Erase): ToolCall[] | undefined {
    const { redact, stateFor } = this.options;
    const undo = calls.map((call) => ({ ...call, left: stateFor?.(call) }));
    const json = JSON.stringify(undo);
    return json.length <= UNDO_CHARS_MAX && redact(erase?.(json) ?? json) === json ? undo : undefined;
  }

  #clean(text: string): string {
    return clip(this.options.redact(text), TEXT_CHARS_MAX);
  }
}
