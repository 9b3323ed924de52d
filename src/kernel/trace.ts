import { join } from "node:path";
import * as z from "zod/mini";
import type { Clock } from "./clock.js";
import { messageOf } from "./errors.js";
import type { Log } from "./log.js";
import { Erasures, RotatingLog } from "./storage/json-lines.js";
import { clip } from "./text.js";
import type { Caller } from "./trust.js";

const TEXT_CHARS_MAX = 300;
const STEPS_MAX = 64;

const value = z.union([z.string(), z.number(), z.boolean()]);
const stepSchema = z.object({ step: z.string(), ms: z.number(), facts: z.record(z.string(), z.optional(value)) });
export const turnTraceSchema = z.object({
  at: z.number(),
  channel: z.string(),
  chat: z.string(),
  text: z.string(),
  /** A step's `ms` is when it ended, counted from the start of the turn. */
  steps: z.array(stepSchema),
  /** The tier that answered, or `error:CODE`. */
  result: z.string(),
  reply: z.string(),
  ms: z.number(),
});

export type TurnTrace = z.infer<typeof turnTraceSchema>;
type Facts = z.infer<typeof stepSchema>["facts"];

export interface Trace {
  step(name: string, facts?: Facts): void;
  end(result: string, reply: string): void;
}

interface TracerOptions {
  folder: string;
  bytesMax: number;
  clock: Clock;
  log: Log;
  redact(text: string): string;
}

/** Writes one line for each turn: what was tried, what it cost and how it ended. */
export class Tracer {
  readonly erasures = new Erasures();
  /** They hear of each turn that ends, and must not throw. */
  readonly listeners = new Set<(turn: TurnTrace) => void>();
  readonly #file: RotatingLog<TurnTrace>;

  constructor(private readonly options: TracerOptions) {
    const format = { name: "trace", version: 1, schema: turnTraceSchema };
    this.#file = new RotatingLog(join(options.folder, "trace.jsonl"), format, options.bytesMax);
  }

  begin({ channel, chat }: Caller, text: string): Trace {
    const { clock, log, redact } = this.options;
    const [at, start] = [clock.now(), clock.uptimeMs()];
    const elapsed = (): number => Math.round((clock.uptimeMs() - start) * 10) / 10;
    const clean = (raw: string): string => clip(redact(raw), TEXT_CHARS_MAX);
    const steps: TurnTrace["steps"] = [];
    const erase = this.erasures.fromNow();
    return {
      step(step, raw = {}) {
        const facts: Facts = {};
        for (const [name, fact] of Object.entries(raw)) facts[name] = typeof fact === "string" ? clean(fact) : fact;
        if (steps.length < STEPS_MAX) steps.push({ step, ms: elapsed(), facts });
      },
      end: (result, reply) => {
        const said = { chat: clean(chat), text: clean(text), reply: clean(reply) };
        const turn = erase({ at, channel, ...said, steps, result, ms: elapsed() });
        try {
          this.#file.append(turn);
        } catch (error) {
          log.debug(`trace: ${messageOf(error)}`);
        }
        for (const listener of this.listeners) listener(turn);
      },
    };
  }

  last(count: number): TurnTrace[] {
    return this.#file.read().slice(-count);
  }

  close(): void {
    this.#file.close();
  }
}
