import { OUTCOMES } from "../kernel/frames.js";
import { MB } from "../kernel/memory-guard.js";
import { LATENCY_BOUNDS_MS, type TierTally } from "../kernel/tally.js";
import type { Runtime } from "../runtime.js";
import { MOTE } from "../toolbox/mcp/implementation.js";
import { type Route, route } from "./route.js";
import { type History, historySchema } from "./routes/schemas.js";

const PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";
/** These are listed from the start, since `rate()` misses the first count of a series that appears with it. */
const TIERS = ["command", "reflex", "local", "remote"];

type Sample = [labels: Record<string, string>, value: number, suffix?: string];
type Family = [name: string, type: "counter" | "gauge" | "histogram", help: string, samples: Sample[] | number];

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

/** Counted back from now, because a board with no RTC steps its clock after the start. */
const startOf = ({ parts, tally }: Runtime): number => Math.round(parts.clock.now() - tally.ageMs);

function historyOf(runtime: Runtime): History {
  const { spans, spanMs, recent, tiers } = runtime.tally;
  const startedAt = startOf(runtime);
  const points = spans.flatMap((span, n) => {
    const latencies = Object.entries(span?.tiers ?? {}).map(
      ([tier, { count, sumMs, maxMs }]) =>
        [tier, { count, meanMs: Math.round((10 * sumMs) / count) / 10, maxMs }] as const,
    );
    return span ? { at: startedAt + n * spanMs, rssBytes: span.rssBytes, tiers: Object.fromEntries(latencies) } : [];
  });
  return {
    startedAt,
    stepMs: spanMs,
    budgetBytes: runtime.config.MEMORY_BUDGET_MB * MB,
    points,
    recent: recent.map(({ ageMs, ...turn }) => ({ at: startedAt + Math.round(ageMs), ...turn })),
    turns: Object.fromEntries([...tiers].map(([tier, { buckets }]) => [tier, sum(buckets)])),
  };
}

function histogramOf(tier: string, { buckets = [], sumMs = 0 }: Partial<TierTally> = {}): Sample[] {
  const within = LATENCY_BOUNDS_MS.map((boundMs, n): Sample => {
    const le = boundMs === Infinity ? "+Inf" : String(boundMs / 1000);
    return [{ tier, le }, sum(buckets.slice(0, n + 1)), "_bucket"];
  });
  return [...within, [{ tier }, sumMs / 1000, "_sum"], [{ tier }, sum(buckets), "_count"]];
}

function split(states: boolean[]): Sample[] {
  return [true, false].map((wanted) => [
    { state: wanted ? "online" : "offline" },
    states.filter((state) => state === wanted).length,
  ]);
}

function familiesOf(runtime: Runtime): Family[] {
  const { tally, config, guard, bus, health, home, hub, models } = runtime;
  const tiers = [...new Set([...TIERS, ...tally.tiers.keys()])];
  const turns = tiers.flatMap((tier) =>
    Object.entries({ ok: 0, ...tally.tiers.get(tier)?.results }).map(([result, n]): Sample => [{ tier, result }, n]),
  );
  const durations = tiers.flatMap((tier) => histogramOf(tier, tally.tiers.get(tier)));
  const actions = OUTCOMES.map((outcome): Sample => [{ outcome }, tally.actions.get(outcome) ?? 0]);
  const tokens = [...models.used].flatMap(([backend, { promptTokens, replyTokens }]): Sample[] => [
    [{ backend, kind: "prompt" }, promptTokens],
    [{ backend, kind: "reply" }, replyTokens],
  ]);
  const units = health.list().map(({ name, up }): Sample => [{ unit: name }, Number(up)]);
  const build = { version: MOTE.version, node: process.versions.node, arch: process.arch };
  return [
    ["turns_total", "counter", "Turns by the tier that answered, and ok or the code of the error.", turns],
    ["turn_duration_seconds", "histogram", "From the start of a turn to its reply.", durations],
    ["actions_total", "counter", "Calls that were meant to change something, by how they ended.", actions],
    ["model_tokens_total", "counter", "Tokens that each back end has read and written.", tokens],
    ["memory_resident_bytes", "gauge", "Resident memory of Mote and its child processes.", guard.rssBytes],
    ["memory_budget_bytes", "gauge", "MEMORY_BUDGET_MB.", config.MEMORY_BUDGET_MB * MB],
    ["queue_depth", "gauge", "Messages that are running or waiting.", bus.depth],
    ["unit_up", "gauge", "Whether each unit that /readyz waits for is up.", units],
    ["devices", "gauge", "Devices of the home.", split(home.devices.map(({ available }) => available))],
    [
      "nodes",
      "gauge",
      "Nodes that are paired with this hub.",
      split(hub?.hub.list().map(({ online }) => online) ?? []),
    ],
    ["start_time_seconds", "gauge", "When Mote started, as Unix time.", Math.round(startOf(runtime) / 1000)],
    ["build_info", "gauge", "The versions that are running.", [[build, 1]]],
  ];
}

function textOf([name, type, help, samples]: Family): string {
  const all: Sample[] = typeof samples === "number" ? [[{}, samples]] : samples;
  const lines = all.map(([labels, value, suffix = ""]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
    return `mote_${name}${suffix}${pairs.length > 0 ? `{${pairs}}` : ""} ${value}\n`;
  });
  return `# HELP mote_${name} ${help}\n# TYPE mote_${name} ${type}\n${lines.join("")}`;
}

export const METRICS_ROUTES: Route[] = [
  route("GET /api/history", "owner", "Memory, latency and turns by tier since the start, for plots", {
    output: historySchema,
    run: ({ runtime }) => historyOf(runtime),
  }),
  // A scraper's token lies in a file on another machine, so it should be good for little else.
  route("GET /metrics", "guest", "Metrics in the text format of Prometheus", {
    produces: "text/plain",
    run({ runtime, response }) {
      const text = familiesOf(runtime).map(textOf).join("");
      response.writeHead(200, { "Content-Type": PROMETHEUS_TEXT }).end(text);
    },
  }),
];
