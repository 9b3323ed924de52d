import type { Clock } from "./clock.js";
import type { Outcome } from "./frames.js";
import type { TurnTrace } from "./trace.js";

/** From a reflex on a Pi 5 to a local model on a Pi 3. */
export const LATENCY_BOUNDS_MS = [5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, Infinity];

const SPANS_MAX = 240;
const SPAN_FIRST_MS = 4000;
const RECENT_MAX = 100;

interface Latency {
  count: number;
  sumMs: number;
  maxMs: number;
}

export interface TierTally {
  /** By `ok` or the code of an error. */
  results: Record<string, number>;
  /** Turns by the first of LATENCY_BOUNDS_MS that they kept within. */
  buckets: number[];
  sumMs: number;
}

interface Span {
  rssBytes?: number;
  tiers: Record<string, Latency>;
}

/** What has happened since the start, in a fixed amount of memory. Nothing in it is anyone's text. */
export class Tally {
  readonly tiers = new Map<string, TierTally>();
  readonly actions = new Map<Outcome, number>();
  readonly recent: { ageMs: number; tier: string; ms: number }[] = [];
  /** The whole time since the start, in equal parts. When there are too many, neighbours are joined. */
  spans: (Span | undefined)[] = [];
  spanMs = SPAN_FIRST_MS;
  readonly #startMs: number;

  constructor(private readonly clock: Clock) {
    this.#startMs = clock.uptimeMs();
  }

  get ageMs(): number {
    return this.clock.uptimeMs() - this.#startMs;
  }

  turn({ result, steps, ms }: TurnTrace): void {
    const [kind = "", code] = result.split(":");
    // A task's agent answers nobody, and its minutes would drown what people wait.
    if (kind === "agent") return;
    const tier = code ? String(steps.findLast(({ facts }) => facts.tier)?.facts.tier ?? "none") : kind;
    const tally = this.tiers.get(tier) ?? { results: {}, buckets: LATENCY_BOUNDS_MS.map(() => 0), sumMs: 0 };
    const bucket = LATENCY_BOUNDS_MS.findIndex((boundMs) => ms <= boundMs);
    tally.results[code ?? "ok"] = (tally.results[code ?? "ok"] ?? 0) + 1;
    tally.buckets[bucket] = (tally.buckets[bucket] ?? 0) + 1;
    tally.sumMs += ms;
    this.tiers.set(tier, tally);
    add(this.#span(), { tiers: { [tier]: { count: 1, sumMs: ms, maxMs: ms } } });
    if (this.recent.push({ ageMs: this.ageMs, tier, ms }) > RECENT_MAX) this.recent.shift();
  }

  action(outcome: Outcome): void {
    this.actions.set(outcome, (this.actions.get(outcome) ?? 0) + 1);
  }

  memory(rssBytes: number): void {
    add(this.#span(), { rssBytes, tiers: {} });
  }

  #span(): Span {
    const { ageMs } = this;
    for (; ageMs >= this.spanMs * SPANS_MAX; this.spanMs *= 2) {
      const joined: (Span | undefined)[] = [];
      for (const [n, span] of this.spans.entries())
        if (span) joined[n >> 1] = add(joined[n >> 1] ?? { tiers: {} }, span);
      this.spans = joined;
    }
    const n = Math.floor(ageMs / this.spanMs);
    this.spans[n] ??= { tiers: {} };
    return this.spans[n];
  }
}

function add(span: Span, { rssBytes, tiers }: Span): Span {
  if (rssBytes !== undefined) span.rssBytes = Math.max(span.rssBytes ?? 0, rssBytes);
  for (const [tier, more] of Object.entries(tiers)) {
    const { count = 0, sumMs = 0, maxMs = 0 } = span.tiers[tier] ?? {};
    span.tiers[tier] = { count: count + more.count, sumMs: sumMs + more.sumMs, maxMs: Math.max(maxMs, more.maxMs) };
  }
  return span;
}
