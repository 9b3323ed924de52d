import { createHash } from "node:crypto";
import type { Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { CompleteOptions, Completion, Profile } from "./model.js";

const ENTRIES_MAX = 64;
const ENTRY_CHARS_MAX = 16 * 1024;

type Question = Pick<CompleteOptions, "cacheKey" | "route">;

interface Entry {
  content: string;
  backend: string;
  profile: Profile;
  storedAtMs: number;
}

/** Whole answers in words. A call is never kept, so a hit cannot stand in for an action or a reading. */
export class ResponseCache {
  /** Least recently used first. */
  readonly #entries = new Map<string, Entry>();

  constructor(private readonly options: { config: Config; clock: Clock }) {}

  get(question: Question): Entry | undefined {
    const { config, clock } = this.options;
    const key = keyOf(question);
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    if (!entry || clock.uptimeMs() - entry.storedAtMs >= config.LLM_CACHE_S * 1000) return undefined;
    this.#entries.set(key, entry);
    return entry;
  }

  put(question: Question, backend: string, { message, truncated, profile }: Completion & { profile: Profile }): void {
    const { config, clock } = this.options;
    const { content, calls = [] } = message;
    if (question.cacheKey === undefined || config.LLM_CACHE_S === 0) return;
    if (truncated || calls.length > 0 || content.trim() === "" || content.length > ENTRY_CHARS_MAX) return;
    // The agent also runs calls that a model wrote out as text.
    if (/<tool_call|<function|\[TOOL|"name"\s*:/.test(content)) return;
    this.#entries.set(keyOf(question), { content, backend, profile, storedAtMs: clock.uptimeMs() });
    for (const oldest of [...this.#entries.keys()].slice(0, -ENTRIES_MAX)) this.#entries.delete(oldest);
  }
}

function keyOf({ cacheKey, route }: Question): string {
  return createHash("sha256")
    .update(JSON.stringify([route, cacheKey]))
    .digest("base64");
}
