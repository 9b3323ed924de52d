import { randomUUID } from "node:crypto";
import { type AppName, clip, isFinal, keepLatest, MoteError, messageOf, type OutFrame } from "../../src/api/index.js";
import type { App, AppParts, Content, Incoming } from "./app.js";
import type { Ledger } from "./ledger.js";
import { decodeOpus, tooLong } from "./opus.js";
import type { Outbox } from "./outbox.js";
import { bounded, Lanes } from "./pacing.js";

const STALE_MS = 2 * 60_000;
const WAITING_MAX = 256;
const TALKS_MAX = 256;
const VOICE_BYTES_MAX = 1024 * 1024;
const VOICE_NOTES_MAX = 8;
const VOICE_WAIT_MS = 120_000;
const TYPING_MS = 5000;

const DECLINED = {
  forwarded: "I do nothing on a forwarded message. Tell me in your own words what you want.",
  edited: "I do nothing on an edit. Send it as a new message.",
  other: "I can read only text and voice notes.",
};

/** One sender in one chat, to whom a session and its open question belong. */
type Talk = Pick<Incoming, "sender" | "chat">;
const keyOf = ({ sender, chat }: Talk): string => JSON.stringify([sender, chat]);

interface DeskParts extends AppParts {
  name: AppName;
  app: App;
  outbox: Outbox;
  ledger: Ledger;
  signal: AbortSignal;
}

/** Decides what becomes of each message, whichever app it came by. */
export class Desk {
  readonly #lanes = new Lanes(WAITING_MAX);
  readonly #ears = new Lanes(2 * VOICE_NOTES_MAX);
  /** Each talk's last request. Only the question that this one ended in can be open. */
  readonly #latest = new Map<string, Talk & { request: string }>();

  constructor(private readonly parts: DeskParts) {}

  hear(message: Incoming): void {
    const { name, paired, ledger, outbox, log } = this.parts;
    const { sender, content } = message;
    const person = { app: name, id: sender, name: clip(message.name ?? "", 64) };
    const isNew = content.type === "text" && paired.redeem(person, content.text);
    const role = paired.roleOf(name, sender);
    if (!role) {
      if (!message.isGroup) paired.knock(person);
      return;
    }
    const isChatter = message.isGroup && content.type in DECLINED;
    if (isChatter || !ledger.enter(message)) return;
    outbox.reopen(message.chat);
    if (isNew) return void this.tell(message, `You are paired, as ${role}. Say what you want, or send /help.`);
    const taking = this.#lanes.run(keyOf(message), () => this.#take(message));
    if (!taking) this.tell(message, "Too many messages are waiting. Wait for a reply and send it again.");
    taking?.catch((error) => {
      if (!(error instanceof MoteError || this.parts.signal.aborted)) log.warn(`${name}: ${messageOf(error)}`);
      this.tell(message, error instanceof MoteError ? error.message : "That failed, and nothing was done. Try again.");
    });
  }

  tell({ sender, chat }: Talk, text: string, more?: { question?: string; isKept?: boolean }): Promise<boolean> {
    const { name, paired, outbox } = this.parts;
    const isWanted = (): boolean => paired.roleOf(name, sender) !== undefined;
    return isWanted() ? outbox.post({ chat, text, isWanted, ...more }) : Promise.resolve(false);
  }

  /** Stops what runs and waits for a sender. */
  dismiss(sender: string): void {
    for (const [key, talk] of this.#latest) {
      if (talk.sender !== sender) continue;
      this.#latest.delete(key);
      this.parts.inbox.offer('{"type":"cancel"}', { sender, role: "guest", defaultChat: talk.chat, send() {} });
    }
  }

  async #take(message: Incoming): Promise<void> {
    const { content, sentMs = Number.POSITIVE_INFINITY } = message;
    if (content.type === "button") {
      const isOpen = this.#latest.get(keyOf(message))?.request === content.question;
      content.settle(isOpen);
      return isOpen ? this.#offer(message, content.isYes ? "yes" : "no") : undefined;
    }
    if (content.type !== "text" && content.type !== "voice") throw new MoteError("refused", DECLINED[content.type]);
    const ageMs = this.parts.app.server.now() - sentMs;
    if (ageMs > STALE_MS) throw stale(content, ageMs);
    if (content.type === "voice") return this.#offer(message, await this.#transcribe(content), true);
    this.#offer(message, content.text, content.isSpoken);
  }

  /** One at a time, as each holds megabytes of sound. */
  async #transcribe(note: Content & { type: "voice" }): Promise<string> {
    const { clock, signal: stopping, transcribe } = this.parts;
    const listen = async (signal: AbortSignal): Promise<string> => {
      const { body, isCut } = await note.download(VOICE_BYTES_MAX, signal);
      if (isCut) throw tooLong();
      return transcribe(await decodeOpus(body, signal), signal);
    };
    const words = await this.#ears.run("", () => bounded(clock, VOICE_WAIT_MS, stopping, listen));
    if (words === undefined) throw new MoteError("busy", "Too many voice notes are waiting. Send it again later.");
    if (words.trim() === "") throw new MoteError("invalid", "I heard no speech in that, so nothing was done.");
    return words;
  }

  #offer({ sender, chat }: Talk, content: string, isSpoken?: boolean): void {
    const { name, paired, inbox, app, clock, signal } = this.parts;
    const role = paired.roleOf(name, sender);
    if (!role) return;
    const talk = { sender, chat, request: randomUUID() };
    keepLatest(this.#latest, keyOf(talk), talk, TALKS_MAX);
    let typingUntilMs = 0;
    const send = async (frame: OutFrame): Promise<void> => {
      if (frame.type === "notice") await this.tell(talk, frame.content);
      else if (isFinal(frame)) {
        const question = frame.type === "response" && frame.expects === "approval" ? talk.request : undefined;
        await this.tell(talk, (isSpoken ? `“${content}”\n` : "") + frame.content, { question });
      } else if (frame.type !== "tool" && clock.uptimeMs() >= typingUntilMs) {
        typingUntilMs = clock.uptimeMs() + TYPING_MS;
        await app.showTyping?.(chat, signal);
      }
    };
    inbox.offer(JSON.stringify({ type: "message", content }), { sender, role, defaultChat: chat, isSpoken, send });
  }
}

function stale(content: Content, ageMs: number): MoteError {
  const what = content.type === "text" ? `“${clip(content.text, 60)}”` : "Your voice note";
  const minutes = Math.round(ageMs / 60_000);
  const age = minutes < 120 ? `${minutes} minutes` : `${Math.round(minutes / 60)} hours`;
  return new MoteError(
    "timeout",
    `${what} reached me ${age} late, so I did nothing. Send it again if you still want it.`,
  );
}
