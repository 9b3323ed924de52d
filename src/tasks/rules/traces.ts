import type { State } from "../../home/device.js";
import type { Home } from "../../home/home.js";
import { isRecord } from "../../kernel/json.js";
import type { TaskParts } from "../parts.js";
import type { Call } from "./rule.js";

const ECHO_WAIT_MS = 15_000;
/** For a device that has answered in part, and may send the rest apart. */
const REST_WAIT_MS = 1000;
export const UNDER_WAY = ["opening", "closing", "locking", "unlocking", "buffering"];
const NESTING_MAX = 4;

/** What led to a run. */
export interface Trace {
  /** The names of the rules that set each other off, first to last. */
  chain: readonly string[];
  /** A topic or a webhook began it. */
  isRemote: boolean;
}

/** These devices, and those that the scenes and groups among them hold. */
export function withMembers(ids: readonly string[], home: Home): Set<string> {
  const all = new Set(ids);
  for (let depth = 0; depth < NESTING_MAX; depth++) {
    for (const id of [...all]) for (const member of home.get(id)?.members ?? []) all.add(member);
  }
  return all;
}

/** Tells a report or a message that only echoes a rule's own deed from one that somebody else caused. */
export class Traces {
  readonly #devices = new Map<string, Trace & { untilMs: number }>();
  readonly #topics = new Map<string, Trace & { untilMs: number }>();

  constructor(private readonly parts: TaskParts) {}

  /** Call it before acting, since the echo can beat the result. What it returns is for a call that changed nothing. */
  lay({ tool, args, devices }: Call, trace: Trace): () => void {
    const { home, clock } = this.parts;
    const ids = withMembers(devices, home);
    // A device's state usually comes back beside the topic that it takes commands on.
    const topics = [...ids]
      .flatMap((id) => home.get(id)?.commandTopics ?? [])
      .flatMap((topic) => [topic, ...["", "/state"].map((leaf) => topic.replace(/\/(set|command|cmd)$/, leaf))]);
    if (tool === "mqtt_publish" && isRecord(args)) topics.push(String(args.topic));
    const untilMs = clock.uptimeMs() + ECHO_WAIT_MS;
    const places = [
      ...[...ids].map((id) => [this.#devices, id] as const),
      ...topics.map((topic) => [this.#topics, topic] as const),
    ];
    for (const [traces, key] of places) {
      const isRemote = trace.isRemote || this.#unexpired(traces.get(key))?.isRemote === true;
      traces.set(key, { chain: trace.chain, isRemote, untilMs });
    }
    return () => {
      for (const id of devices) this.#devices.delete(id);
      for (const topic of topics) this.#topics.delete(topic);
    };
  }

  /** Once the device has arrived, its next change is somebody else's. */
  ofReport(id: string, before: State, now: State): Trace | undefined {
    const trace = this.#unexpired(this.#devices.get(id));
    if (!trace) return undefined;
    const { clock, config } = this.parts;
    if (UNDER_WAY.includes(now.value ?? "")) trace.untilMs = clock.uptimeMs() + config.CONFIRM_NOTICE_S * 1000;
    else if (now.value !== before.value) this.#devices.delete(id);
    else if (JSON.stringify(now) !== JSON.stringify(before)) trace.untilMs = clock.uptimeMs() + REST_WAIT_MS;
    return trace;
  }

  ofMessage(topic: string): Trace | undefined {
    const trace = this.#unexpired(this.#topics.get(topic));
    // Other filters get the same message in this tick.
    if (trace) queueMicrotask(() => this.#topics.get(topic) === trace && this.#topics.delete(topic));
    return trace;
  }

  #unexpired<Laid extends { untilMs: number }>(trace?: Laid): Laid | undefined {
    return trace && trace.untilMs >= this.parts.clock.uptimeMs() ? trace : undefined;
  }
}
