import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { MB } from "../src/kernel/memory-guard.js";
import { treeRss } from "../src/kernel/memory-probe.js";
import { freePort } from "../test/real/support/mosquitto.js";

/** Long enough to load a model. */
const READY_MS_MAX = 180_000;

export interface Service {
  pid: number;
  port: number;
  /** From the spawn to the first 200 on /readyz. */
  readyMs: number;
  residentMb(): number;
  stop(): Promise<void>;
}

/** Starts plain Node, with none of this shell's settings. An extra CA file alone costs Node 100 ms at start. */
export function startNode(args: string[], env: NodeJS.ProcessEnv = {}, program = process.execPath): ChildProcess {
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const kill = (): void => void child.kill();
  process.once("exit", kill);
  return child.once("exit", () => process.off("exit", kill));
}

function isReady(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const request = get({ host: "127.0.0.1", port, path: "/readyz", agent: false });
    request.on("response", (response) => resolve(response.resume().statusCode === 200));
    request.on("error", () => resolve(false));
  });
}

export async function startService(args: string[], env: NodeJS.ProcessEnv = {}, program?: string): Promise<Service> {
  const port = await freePort();
  const startedAt = performance.now();
  const child = startNode(args, { ...env, MOTE_WS_PORT: String(port) }, program);
  child.stdout?.resume();
  while (!(await isReady(port))) {
    if (child.exitCode !== null || child.signalCode !== null || performance.now() - startedAt > READY_MS_MAX) {
      child.kill();
      throw new Error(`${args.join(" ")} never answered /readyz.`);
    }
    await sleep(2);
  }
  return {
    pid: child.pid ?? 0,
    port,
    readyMs: performance.now() - startedAt,
    residentMb: () => treeRss(child.pid ?? 0) / MB,
    async stop() {
      if (child.kill()) await once(child, "exit");
    },
  };
}

/** The time that all of a process's threads have spent on a core. */
export function cpuMsOf({ pid }: { pid?: number }): number {
  const nanoseconds = (thread: string): number => {
    try {
      return Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
    } catch (error) {
      // Any thread but the first can end between the listing and the reading.
      if (thread === String(pid)) throw error;
      return 0;
    }
  };
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e6;
}
