import { join } from "node:path";
import * as z from "zod/mini";
import { type Cancel, within } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import { StateFile } from "../kernel/storage/state-file.js";
import { clip } from "../kernel/text.js";
import { type Chat, chatKey } from "../kernel/trust.js";
import { localTime, twoDigits } from "../kernel/zone.js";
import { CatchUp } from "./catch-up.js";
import { OWNER } from "./jobs/heartbeat.js";
import type { TaskParts } from "./parts.js";

const RETRY_MS = 5000;
/** A delivery that takes longer goes on with the notice on the disk, where a kill cannot lose it. */
const PATIENCE_MS = 250;
const LATE_MS = 60_000;
const CONTENT_CHARS_MAX = 4000;
/** The chats of `mote ask`, `mote chat`, `mote demo` and the other commands. One person is behind them all. */
const TERMINAL_CHATS = ["cli", "chat", "tools", "demo"];

const keptSchema = z.object({
  to: z.object({ channel: z.string(), sender: z.string(), chat: z.string() }),
  content: z.string(),
  at: z.number(),
  hasFallenBack: z.boolean(),
});
type Kept = z.infer<typeof keptSchema>;
const FORMAT = { version: 1, schema: z.array(keptSchema) };

const isTerminal = ({ channel, chat }: Chat): boolean => channel === "cli" && TERMINAL_CHATS.includes(chat);
const keyOf = (chat: Chat): string => (isTerminal(chat) ? "terminal" : chatKey(chat));

/** Delivers notices. One that finds nobody is kept on the disk until its chat is back, and goes to the fallbacks. */
export class Outbox {
  readonly #file: StateFile<Kept[]>;
  readonly #sending = new Set<Kept>();
  /** Kept, though their first delivery is still under way. */
  readonly #slow = new Set<Kept>();
  readonly #unlisten: Cancel;
  readonly #catchUp: CatchUp;
  #kept: Kept[];
  #cancelRetry: Cancel | undefined;
  #isFallingBack = false;

  constructor(private readonly parts: TaskParts) {
    this.#file = new StateFile(join(parts.folder, "notices.json"), FORMAT, [], parts.log).load();
    this.#kept = [...this.#file.data];
    this.#catchUp = new CatchUp(parts.clock, () => this.#save());
    this.#unlisten = parts.bus.onChat((chat) => void this.#flush(keyOf(chat), chat));
  }

  start(): void {
    this.#retrySoon();
  }

  stop(): Promise<void> {
    this.#unlisten();
    this.#cancelRetry?.();
    return this.#catchUp.stop();
  }

  async tell({ channel, sender, chat }: Chat, text: string): Promise<void> {
    // Nobody reads the chat of the heartbeat, so what it has scheduled is told to the owner.
    const to = channel === "system" ? OWNER : { channel, sender, chat };
    const notice = { to, content: clip(text, CONTENT_CHARS_MAX), at: this.parts.clock.now(), hasFallenBack: false };
    // Older ones go first.
    const delivery = this.#flush(keyOf(to)).then(() => this.#deliver(notice));
    if (await within(this.parts.clock, PATIENCE_MS, delivery)) return;
    this.#slow.add(notice);
    this.#kept.push(notice);
    while (this.#kept.length > this.parts.config.NOTICES_MAX) this.#dropOne();
    this.#save();
    void delivery.then((isDelivered) => {
      this.#slow.delete(notice);
      if (isDelivered) return this.#forget([notice]);
      this.#retrySoon();
      return this.#fallBack();
    });
  }

  #flush(key: string, via?: Chat): Promise<boolean> {
    return this.#send(
      this.#kept.filter(({ to }) => keyOf(to) === key),
      via,
    );
  }

  /** Whether any got through. All leave before the first wait, and so ahead of the reply to a message that has just come. */
  async #send(notices: Kept[], via?: Chat): Promise<boolean> {
    const due = notices.filter((kept) => !this.#sending.has(kept) && !this.#slow.has(kept));
    for (const kept of due) this.#sending.add(kept);
    const results = await Promise.all(due.map((kept) => this.#deliver(kept, via)));
    for (const kept of due) this.#sending.delete(kept);
    const delivered = due.filter((_, n) => results[n]);
    if (delivered.length > 0) this.#forget(delivered);
    return delivered.length > 0;
  }

  #forget(delivered: Kept[]): void {
    this.#kept = this.#kept.filter((kept) => !delivered.includes(kept));
    this.#save();
  }

  async #deliver(notice: Kept, to: Chat = notice.to): Promise<boolean> {
    const { bus } = this.parts;
    const content = this.#dated(notice);
    if (await bus.notify(to, content)) return true;
    return isTerminal(to) && to.chat !== "chat" && bus.notify({ ...to, chat: "chat" }, content);
  }

  /** "The pasta timer is done" must not pass for news an hour later. */
  #dated({ content, at }: Kept): string {
    const { clock, config } = this.parts;
    if (Math.abs(clock.now() - at) < LATE_MS) return content;
    const [then, now] = [at, clock.now()].map((ms) => {
      const { year, month, day, hour, minute } = localTime(ms, config.TIME_ZONE);
      return { date: `${year}-${twoDigits(month)}-${twoDigits(day)}`, time: `${twoDigits(hour)}:${twoDigits(minute)}` };
    });
    return `(${then?.date === now?.date ? "" : `${then?.date} `}${then?.time}) ${content}`;
  }

  async #fallBack(): Promise<void> {
    if (this.#isFallingBack) return;
    this.#isFallingBack = true;
    const next = (): Kept | undefined => this.#kept.find((kept) => !kept.hasFallenBack && !this.#slow.has(kept));
    for (let kept = next(); kept && (await this.#sendElsewhere(kept)); kept = next()) {
      kept.hasFallenBack = true;
      this.#save();
    }
    this.#isFallingBack = false;
  }

  /** Whether any fallback has taken it. */
  async #sendElsewhere(notice: Kept): Promise<boolean> {
    const { config, mqtt, notifyHome, warn } = this.parts;
    const { channel, chat: chat_id } = notice.to;
    const content = this.#dated(notice);
    const tries: Promise<void>[] = [];
    if (config.NOTICE_HA_SERVICE && notifyHome) tries.push(notifyHome(config.NOTICE_HA_SERVICE, content));
    if (config.NOTICE_TOPIC && mqtt) {
      tries.push(mqtt.publish(config.NOTICE_TOPIC, JSON.stringify({ type: "notice", content, chat_id, channel })));
    }
    const results = await Promise.allSettled(tries);
    const failure = results.find((result) => result.status === "rejected");
    warn("notice fallback", failure && messageOf(failure.reason));
    return results.some(({ status }) => status === "fulfilled");
  }

  /** Nothing says when a broker or a hub is back, so it has to be tried. */
  #retrySoon(): void {
    const { clock, isTicking } = this.parts;
    if (this.#cancelRetry || this.#kept.length === 0 || !isTicking()) return;
    this.#cancelRetry = clock.after(RETRY_MS, async () => {
      await this.#retry();
      this.#cancelRetry = undefined;
      this.#retrySoon();
    });
  }

  /** Only each chat's oldest is tried, so that a chat that never returns costs little. */
  async #retry(): Promise<void> {
    const oldest = new Map(this.#kept.toReversed().map((kept) => [keyOf(kept.to), kept]));
    const tries = [...oldest].map(async ([key, kept]) => {
      if (await this.#send([kept])) await this.#flush(key);
    });
    await Promise.all([...tries, this.#fallBack()]);
  }

  /** From the chat that has most, so that one busy job cannot push out another chat's alarm. */
  #dropOne(): void {
    const chats = new Map<string, Kept[]>();
    for (const kept of this.#kept) chats.set(keyOf(kept.to), [...(chats.get(keyOf(kept.to)) ?? []), kept]);
    const most = [...chats.values()].reduce((a, b) => (b.length > a.length ? b : a));
    const repeated = most.find(({ content }, n) => most.findLastIndex((other) => other.content === content) > n);
    const dropped = repeated ?? most[0];
    this.#kept = this.#kept.filter((kept) => kept !== dropped);
    this.parts.log.warn(`Too many notices wait (NOTICES_MAX), so this one is dropped: ${dropped?.content}`);
  }

  #save(): void {
    try {
      this.#file.save(this.#kept);
      this.parts.warn("notices.json", undefined);
    } catch (error) {
      this.parts.warn("notices.json", `${messageOf(error)} The notices that wait will not survive a restart.`);
      this.#catchUp.soon();
    }
  }
}
