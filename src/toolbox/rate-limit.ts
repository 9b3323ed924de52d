import type { Clock } from "../kernel/clock.js";
import { MoteError } from "../kernel/errors.js";
import { counted } from "../kernel/text.js";

export const RATE_WINDOW_MS = 60_000;

/** A sliding window for each tool. All callers share it, so changing one's name buys no more calls. */
export class RateLimit {
  readonly #calls = new Map<string, number[]>();

  constructor(private readonly clock: Clock) {}

  check(tool: string, callsMax: number): void {
    const calls = this.#recent(tool);
    const blocking = calls[calls.length - callsMax];
    if (blocking === undefined) return;
    const seconds = Math.ceil((blocking + RATE_WINDOW_MS - this.clock.uptimeMs()) / 1000);
    const rule = `${tool} has reached its rate limit of ${counted(callsMax, "call")} in 60 s (TOOL_RATE_MAX)`;
    throw new MoteError("refused", `${rule}. Try again in ${seconds} s.`);
  }

  /** Returns a function that takes the call back, for one that is refused after all. */
  count(tool: string, agoMs = 0): () => void {
    const calls = this.#recent(tool);
    const at = this.clock.uptimeMs() - agoMs;
    calls.push(at);
    return () => void (calls.includes(at) && calls.splice(calls.indexOf(at), 1));
  }

  #recent(tool: string): number[] {
    const calls = this.#calls.get(tool) ?? [];
    this.#calls.set(tool, calls);
    const since = this.clock.uptimeMs() - RATE_WINDOW_MS;
    while (calls[0] !== undefined && calls[0] <= since) calls.shift();
    return calls;
  }
}
