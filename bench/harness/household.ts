/** A whole Mote in this process, in a simulated home whose hours pass at once. */
import { setImmediate as tick } from "node:timers/promises";
import * as z from "zod/mini";
import { Client } from "../../src/cli/client.js";
import { type Cancel, type Clock, systemClock } from "../../src/kernel/clock.js";
import { Settings } from "../../src/kernel/config/settings.js";
import type { Config } from "../../src/kernel/config/symbols.gen.js";
import { type FinalFrame, isFinal, type OutFrame } from "../../src/kernel/frames.js";
import { Runtime } from "../../src/runtime.js";
import { reflex } from "../../src/understand/reflex.js";
import type { HomeFile } from "./cases.js";
import type { Request } from "./month.js";
import { ServedHome } from "./served-home.js";

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
/** A Monday. */
const START_MS = Date.UTC(2031, 2, 3);
/** Turns of the event loop without a word from Mote, after which it has read all that the home has sent. */
const QUIET_TICKS = 12;

const PRESETS = {
  BOARD: "generic",
  WS: false,
  TIME_ZONE: "UTC",
  LOG_LEVEL: "error",
  // Nobody is there to approve.
  APPROVAL: "never",
  // The process also holds the bench.
  MEMORY_BUDGET_MB: 65536,
  // Hours pass between requests, and loading a model for each would only make the run longer.
  INTERPRETER_IDLE_S: 0,
  LLM_LOCAL_IDLE_S: 0,
};

const count = z.number();
const countersSchema = z.object({ recalled: count, injected: count, adopted: count, applied: count, verified: count });
export type Counters = z.infer<typeof countersSchema>;
export const COUNTERS = Object.keys(countersSchema.shape) as (keyof Counters)[];

/** It runs like the real one, and can also jump ahead. A timer that a jump passes fires once. */
class SkippingClock implements Clock {
  readonly #timers = new Set<{ dueMs: number; fire(): void }>();
  #skippedMs = -Math.floor(systemClock.uptimeMs());

  now = (): number => START_MS + Math.floor(this.uptimeMs());
  uptimeMs = (): number => systemClock.uptimeMs() + this.#skippedMs;

  after(delayMs: number, callback: () => void): Cancel {
    const cancel = (): void => {
      clearTimeout(timeout);
      this.#timers.delete(timer);
    };
    const fire = (): void => {
      cancel();
      callback();
    };
    const timer = { dueMs: this.uptimeMs() + delayMs, fire };
    const timeout = setTimeout(fire, delayMs);
    this.#timers.add(timer);
    return cancel;
  }

  skip(ms: number): void {
    this.#skippedMs += Math.max(0, ms);
    const due = [...this.#timers].filter(({ dueMs }) => dueMs <= this.uptimeMs()).sort((a, b) => a.dueMs - b.dueMs);
    for (const timer of due) if (this.#timers.has(timer)) timer.fire();
  }
}

export interface Answer {
  frame: FinalFrame;
  /** The tools that it called. */
  tools: string[];
}

export class Household {
  private constructor(
    readonly home: ServedHome,
    private readonly runtime: Runtime,
    private readonly clock: SkippingClock,
  ) {}

  /** Starts at the midnight before `day`. */
  static async open(file: HomeFile, folder: string, settings: Partial<Config>, day: number): Promise<Household> {
    const home = await new ServedHome(structuredClone(file)).listen();
    try {
      const clock = new SkippingClock();
      clock.skip((day - 1) * DAY_MS);
      const overrides = { ...settings, HA_URL: home.url, HA_TOKEN: home.token };
      const loaded = await Settings.load({ folder, env: process.env, presets: PRESETS, overrides });
      const runtime = new Runtime(loaded, { isService: true, clock });
      await runtime.start();
      return new Household(home, runtime, clock);
    } catch (error) {
      home.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.runtime.stop();
    this.home.close();
  }

  async wait(ms: number): Promise<void> {
    const { models } = this.runtime;
    // Work that the embedder still has in hand would look stalled after the jump.
    await models.vectors(["."], { signal: AbortSignal.timeout(MINUTE_MS), isBackground: true });
    this.clock.skip(ms);
    await this.#settle();
  }

  /** The devices are set a minute before the request, and so about an hour or more after the one before it. */
  async prepare({ day, time, change, given }: Request): Promise<void> {
    const dueMs = START_MS + (day - 1) * DAY_MS + Date.parse(`1970-01-01T${time}Z`);
    await this.wait(dueMs - MINUTE_MS - this.clock.now());
    if (change) this.#change(change);
    this.home.reset(given);
    await this.#settle();
    await this.wait(MINUTE_MS);
    if (change) this.#requireKnown(change);
  }

  isReflex({ say, area }: Request): boolean {
    const { home, config } = this.runtime;
    return reflex(say, { home, area: this.#nameOf(area), languages: config.LANGUAGES }) !== undefined;
  }

  /** Each day has one chat. */
  say(content: string, { day, area }: Request): Promise<Answer> {
    const tools: string[] = [];
    return new Promise((resolve) => {
      const send = (frame: OutFrame): void => {
        if (isFinal(frame)) resolve({ frame, tools });
        else if (frame.type === "tool") tools.push(frame.tool);
      };
      const message = JSON.stringify({ type: "message", content, area: this.#nameOf(area) });
      this.runtime.bus.inbox("api").offer(message, { sender: "owner", role: "owner", defaultChat: `day${day}`, send });
    });
  }

  /** What the last turn's trace says of experience. */
  lessonSteps(): string[] {
    const steps = this.runtime.tracer.last(1)[0]?.steps ?? [];
    return steps.flatMap(({ step, facts }) => (step === "experience" ? JSON.stringify(facts) : []));
  }

  /** Outside any chat. A job that was left to run would change devices during a later request. */
  async dropJobs(): Promise<void> {
    const caller = { channel: "bench", sender: "owner", chat: "bench", role: "owner" } as const;
    const call = { name: "schedule_cancel", args: { all: true } };
    await this.runtime.toolbox.perform(call, { caller, signal: AbortSignal.timeout(MINUTE_MS) });
  }

  /** As `mote experience --json` gets them. */
  async counters(folder: string): Promise<Counters> {
    const client = await Client.expect(folder);
    const listed = await client.request("memory", { of: "experience" }).finally(() => client.close());
    return z.object({ counters: countersSchema }).parse(listed).counters;
  }

  #nameOf(area: Request["area"]): string | undefined {
    return this.home.file.areas.find(({ id }) => id === area)?.name;
  }

  #change({ id, gone, ...fields }: NonNullable<Request["change"]>): void {
    const { home } = this;
    // A device that is put to a new use loses its old aliases with its name.
    const changed = { ...fields, ...(fields.name && { aliases: [] }) };
    home.file.entities = home.file.entities.flatMap((one) =>
      one.id !== id ? one : gone ? [] : { ...one, ...changed },
    );
    if (gone) {
      home.entities.delete(id);
      home.fire("subscribe_entities", { r: [id] });
    }
    home.fire("entity_registry_updated", {});
  }

  #requireKnown({ id, name, area, gone }: NonNullable<Request["change"]>): void {
    const device = this.runtime.home.get(id);
    const isKnown = gone ? !device : name ? device?.name === name : device?.area === this.#nameOf(area);
    if (!isKnown) throw new Error(`Mote has not seen the change to ${id}.`);
  }

  async #settle(): Promise<void> {
    for (let quiet = 0; quiet < QUIET_TICKS; quiet++) {
      if (this.home.requests.splice(0).length > 0) quiet = 0;
      await tick();
    }
  }
}
