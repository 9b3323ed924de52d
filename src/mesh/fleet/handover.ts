import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import * as z from "zod/mini";
import { keepLatest } from "../../kernel/bounds.js";
import { abortable, type Cancel, within } from "../../kernel/clock.js";
import type { ErrorCode } from "../../kernel/errors.js";
import { type Failure, OUTCOMES, type Response } from "../../kernel/frames.js";
import { parseJson } from "../../kernel/json.js";
import type { MqttMessage } from "../../kernel/net/mqtt.js";
import type { Role } from "../../kernel/trust.js";
import { roleSchema } from "../../kernel/trust.js";
import { type FleetParts, ID, tell } from "./parts.js";
import type { Presence } from "./presence.js";

const ASK_WAIT_MS = 1500;
const REPLY_SLACK_MS = 5000;
const NOTE_BYTES_MAX = 256 * 1024;
const OPEN_MAX = 256;

const token = z.string().check(z.maxLength(64));
const errorCode = z.custom<ErrorCode>((code) => typeof code === "string" && /^[a-z_]{1,32}$/.test(code));
const finalSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("response"),
    content: z.string(),
    tier: z.enum(["command", "reflex", "local", "remote"]),
    expects: z.optional(z.enum(["answer", "approval"])),
    actions: z.optional(z.array(z.object({ tool: z.string(), outcome: z.enum(OUTCOMES) }))),
  }),
  z.object({ type: z.literal("error"), code: errorCode, content: z.string() }),
]);
const head = { from: z.string().check(z.regex(ID)), ticket: token };
const noteSchema = z.discriminatedUnion("says", [
  z.object({ ...head, says: z.literal("whose"), chat: token, hash: token }),
  z.object({ ...head, says: z.enum(["mine", "pass"]) }),
  z.object({ ...head, says: z.literal("take"), role: roleSchema }),
  z.object({ ...head, says: z.literal("done"), frame: finalSchema }),
]);
type Note = z.infer<typeof noteSchema>;
type Final = Response | Failure;

/** Runs a message that this agent has seen go by, with at most the given role. */
export type Taker = (role: Role) => Promise<Final>;

const LOST: Failure = {
  type: "error",
  code: "unavailable",
  content: "The agent that had this chat went silent. The request may or may not have run, and was not repeated.",
};

/**
 * Passes a follow-up to the agent that has its chat: whose, mine, take, done. Nothing runs before `take`, which goes to
 * one agent, once. No note carries a request, since the taker has seen it on the request topic, and the final frame
 * returns to the agent that the broker chose, which alone publishes it.
 */
export class Handover {
  readonly #awaited = new Map<string, (note: Note) => void>();
  readonly #offered = new Map<string, Taker>();
  readonly #cancels: Cancel[];
  readonly #stopping = new AbortController();

  constructor(
    private readonly parts: FleetParts,
    private readonly presence: Presence,
    private readonly claim: (chat: string, hash: string) => Promise<Taker | undefined>,
  ) {
    const { side, base, id } = parts;
    const hear = (message: MqttMessage): void => void this.#hear(message);
    this.#cancels = ["all", id].map((to) => side.subscribe(`${base}/${to}/handover`, hear, { qos: 1 }));
    setMaxListeners(OPEN_MAX, this.#stopping.signal);
  }

  /** Undefined if nobody wants the message, which has then not run. Otherwise its end, which always comes. */
  async pass(chat: string, hash: string, role: Role): Promise<{ end: Promise<Final> } | undefined> {
    const { id: from, config } = this.parts;
    const silent = new Set(this.presence.peers);
    if (silent.size === 0 || this.#awaited.size >= OPEN_MAX) return undefined;
    const ticket = randomBytes(12).toString("hex");
    const holder = await this.#exchange("all", { says: "whose", from, ticket, chat, hash }, silent, ASK_WAIT_MS);
    if (holder?.says !== "mine") return undefined;
    const waitMs = (config.TURN_TIMEOUT_S + config.MODEL_WAIT_S) * 1000 + REPLY_SLACK_MS;
    const done = this.#exchange(holder.from, { says: "take", from, ticket, role }, new Set([holder.from]), waitMs);
    return { end: done.then((note) => (note?.says === "done" ? note.frame : LOST)) };
  }

  stop(): void {
    for (const cancel of this.#cancels) cancel();
    this.#stopping.abort();
  }

  /** Sends a note, and waits for its answer from one of `silent`, until all of those have passed or left. */
  async #exchange(to: string, note: Note, silent: Set<string>, waitMs: number): Promise<Note | undefined> {
    const wanted = note.says === "whose" ? "mine" : "done";
    let unwatch: Cancel | undefined;
    const answer = new Promise<Note | undefined>((resolve) => {
      const strike = (id: string): void => void (silent.delete(id) && silent.size === 0 && resolve(undefined));
      unwatch = this.presence.onLeave(strike);
      this.#awaited.set(note.ticket, (heard) => {
        if (heard.says === wanted && silent.has(heard.from)) resolve(heard);
        else if (heard.says === "pass") strike(heard.from);
      });
      void this.#say(to, note).then((isSent) => isSent || resolve(undefined));
    });
    const heard = await within(this.parts.clock, waitMs, abortable(answer, this.#stopping.signal)).catch(
      () => undefined,
    );
    unwatch?.();
    this.#awaited.delete(note.ticket);
    return heard;
  }

  #say(to: string, note: Note): Promise<boolean> {
    return tell(this.parts, `${this.parts.base}/${to}/handover`, note);
  }

  async #hear({ payload, retained }: MqttMessage): Promise<void> {
    if (retained || payload.length > NOTE_BYTES_MAX) return;
    const note = noteSchema.safeParse(parseJson(payload.toString())).data;
    if (!note || note.from === this.parts.id) return;
    const head = { from: this.parts.id, ticket: note.ticket };
    if (note.says === "whose") {
      const taker = await this.claim(note.chat, note.hash);
      if (taker) keepLatest(this.#offered, note.ticket, taker, OPEN_MAX);
      await this.#say(note.from, { ...head, says: taker ? "mine" : "pass" });
    } else if (note.says === "take") {
      const taker = this.#offered.get(note.ticket);
      this.#offered.delete(note.ticket);
      await this.#say(
        note.from,
        taker ? { ...head, says: "done", frame: await taker(note.role) } : { ...head, says: "pass" },
      );
    } else this.#awaited.get(note.ticket)?.(note);
  }
}
