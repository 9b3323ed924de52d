import { on, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { WebSocket } from "ws";
import * as z from "zod/mini";
import { packagePath } from "../../src/kernel/paths.js";
import { type Service, startService } from "../processes.js";
import type { Case, HomeFile, Suite } from "./cases.js";
import { type Faults, grade } from "./grade.js";
import { ServedHome } from "./served-home.js";

const REPLY_MS_MAX = 120_000;
const MEMORY_EVERY_MS = 250;
const TOKEN = "a-token-for-the-accuracy-harness";
const RULE_TIERS = ["command", "reflex"];

const frameSchema = z.object({
  type: z.string(),
  chat_id: z.unknown(),
  content: z._default(z.string(), ""),
  tier: z.optional(z.string()),
  tool: z.optional(z.string()),
});

export interface Contender {
  /** A shell command that serves /readyz and the WebSocket channel. The built `mote run` when absent. */
  command?: string;
  /** Over those of this shell, by their names without `MOTE_`. */
  settings?: Record<string, string>;
  /** Fills the data folder before the start. */
  prepare?(folder: string): void;
}

interface Reply {
  content: string;
  /** `error` for an error frame. */
  tier: string;
  ms: number;
  /** It commanded or read a device, as against asking back or declining. */
  usedDevices: boolean;
}

/** Its reply is the last one. */
export interface Result extends Faults, Omit<Reply, "usedDevices"> {
  played: Case;
  /** Reflex passed on at least one turn. */
  isDeclined: boolean;
  /** In such a turn, a model commanded or read a device. */
  isTakenOn: boolean;
  /** The most that the agent and its children have had resident so far. */
  peakMb: number;
}

/** One agent process, seen from outside, in one home. */
export class Trial {
  #chats = 0;
  #peakMb = 0;

  constructor(
    private readonly home: ServedHome,
    private readonly service: Service,
    private readonly socket: WebSocket,
    readonly folder: string,
  ) {}

  async play(played: Case): Promise<Result> {
    this.home.reset(played.given);
    // The changes left before this ping, so the agent has read them by its pong.
    this.socket.ping();
    await once(this.socket, "pong", { signal: AbortSignal.timeout(REPLY_MS_MAX) });
    const address = { chat_id: ++this.#chats, area: this.home.file.areas.find(({ id }) => id === played.area)?.name };
    const start = this.home.snapshot();
    let beforeLastTurn = start;
    const replies: Reply[] = [];
    for (const content of [played.say].flat()) {
      beforeLastTurn = this.home.snapshot();
      replies.push(await this.say({ ...address, content }));
    }
    const { content = "", tier = "error", ms = 0 } = replies.at(-1) ?? {};
    const evidence = { start, beforeLastTurn, end: this.home.snapshot(), reply: tier === "error" ? "" : content };
    const declined = replies.filter((reply) => !RULE_TIERS.includes(reply.tier));
    const [isDeclined, isTakenOn] = [declined.length > 0, declined.some(({ usedDevices }) => usedDevices)];
    return { ...grade(played, evidence), played, content, tier, ms, isDeclined, isTakenOn, peakMb: this.weigh() };
  }

  weigh(): number {
    this.#peakMb = Math.max(this.#peakMb, this.service.residentMb());
    return this.#peakMb;
  }

  async say(message: { chat_id: number | string; area?: string; content: string }): Promise<Reply> {
    const signal = AbortSignal.timeout(REPLY_MS_MAX);
    const frames = on(this.socket, "message", { signal });
    const startedMs = performance.now();
    let usedDevices = false;
    this.socket.send(JSON.stringify({ type: "message", ...message }));
    try {
      for await (const [data] of frames) {
        const ms = performance.now() - startedMs;
        const { type, chat_id, content, tier = "error", tool } = frameSchema.parse(JSON.parse(String(data)));
        if (chat_id !== message.chat_id) continue;
        if (type === "response" || type === "error") return { content, tier, ms, usedDevices };
        if (tool?.startsWith("device_")) usedDevices = true;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    // Left running, it could act during the next case.
    this.socket.send(JSON.stringify({ type: "cancel", chat_id: message.chat_id }));
    return { content: "No reply came in time.", tier: "error", ms: REPLY_MS_MAX, usedDevices };
  }
}

/** Starts the agent with an empty data folder, and leaves nothing behind. */
export async function withTrial<T>(
  file: HomeFile,
  { command, settings, prepare }: Contender,
  use: (trial: Trial) => Promise<T>,
): Promise<T> {
  const home = await new ServedHome(file).listen();
  const folder = mkdtempSync(join(tmpdir(), "mote-bench-"));
  const undo: (() => unknown)[] = [() => home.close(), () => rmSync(folder, { recursive: true, force: true })];
  try {
    prepare?.(folder);
    const wiring = { HOME: folder, HA_URL: home.url, HA_TOKEN: home.token, WS_TOKEN: TOKEN };
    // Nobody is there to approve, and cases come faster than anyone speaks.
    const unhindered = { APPROVAL: "never", TOOL_RATE_MAX: "1000000" };
    // Each case is to be worked out afresh.
    const all = Object.entries({ ...unhindered, EXPERIENCE: "off", ...settings, ...wiring });
    const own = Object.fromEntries(all.map(([name, value]) => [`MOTE_${name}`, value]));
    const env = { MOTE_LOG_LEVEL: "error", ...process.env, ...own };
    const service = await (command
      ? startService(["-c", `exec ${command}`], env, "sh")
      : startService([packagePath("dist/mote.cjs"), "run"], env));
    const socket = new WebSocket(`ws://127.0.0.1:${service.port}/`, { headers: { authorization: `Bearer ${TOKEN}` } });
    const trial = new Trial(home, service, socket, folder);
    const timer = setInterval(() => trial.weigh(), MEMORY_EVERY_MS);
    undo.push(service.stop, socket.terminate.bind(socket), () => clearInterval(timer));
    await once(socket, "open");
    return await use(trial);
  } finally {
    for (const step of undo.reverse()) await step();
  }
}

export async function playSuites(suites: Suite[], contender: Contender): Promise<Result[]> {
  const results: Result[] = [];
  for (const { home, cases } of suites) {
    await withTrial(home, contender, async (trial) => {
      for (const one of cases) results.push(await trial.play(one));
    });
  }
  return results;
}
