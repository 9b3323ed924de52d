/** The processes of the mesh's benchmark. */
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { Client } from "../../src/cli/client.js";
import { treeRss } from "../../src/kernel/memory-probe.js";
import { packagePath } from "../../src/kernel/paths.js";
import { startNode } from "../processes.js";

const WAIT_MS_MAX = 120_000;
const POLL_MS = 20;

export interface Mote {
  /** On its control socket. */
  client: Client;
  residentBytes(): number;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

export async function until<T>(what: string, look: () => T | Promise<T>): Promise<NonNullable<T>> {
  const deadlineMs = performance.now() + WAIT_MS_MAX;
  while (performance.now() < deadlineMs) {
    const found = await look();
    if (found) return found;
    await sleep(POLL_MS);
  }
  throw new Error(`Waited ${WAIT_MS_MAX / 1000} s in vain for ${what}.`);
}

async function end(child: ChildProcess, signal?: NodeJS.Signals): Promise<void> {
  if (child.kill(signal)) await once(child, "exit");
}

/** `mote run` from the bundle, with these settings. */
export async function startMote(folder: string, settings: Record<string, string | number | boolean>): Promise<Mote> {
  const all = Object.entries({ HOME: folder, LOG_LEVEL: "warn", LLM_LOCAL_MODEL: "none", ...settings });
  const env = Object.fromEntries(all.map(([name, value]) => [`MOTE_${name}`, String(value)]));
  const child = startNode([packagePath("dist/mote.cjs"), "run"], env);
  child.stdout?.resume();
  const client = await until("Mote to start", () => {
    if (child.exitCode !== null) throw new Error(`mote run ended with status ${child.exitCode}.`);
    return Client.connect(folder);
  });
  return { client, residentBytes: () => treeRss(child.pid ?? 0), stop: (signal) => end(child, signal) };
}

/** A process, and the last line that it has printed. */
function startScript(args: string[]): { said(): string; stop(): Promise<void> } {
  const child = startNode(args);
  let last = "";
  if (child.stdout) createInterface(child.stdout).on("line", (line) => (last = line));
  return { said: () => last, stop: () => end(child) };
}

/** One node for each pairing code. */
export function startCrowd(folder: string, url: string, codes: string[]): { online(): number; stop(): Promise<void> } {
  const script = packagePath("bench/harness/crowd.ts");
  const { said, stop } = startScript(["--import", import.meta.resolve("tsx"), script, folder, url, ...codes]);
  return { online: () => Number(said()), stop };
}

/** A relay and an echo behind it, with this process as their client. */
export async function startRelay(): Promise<{ roundTrip(text: string): Promise<unknown>; stop(): Promise<unknown> }> {
  const relay = startScript([packagePath("bench/baselines/relay.cjs")]);
  const url = `ws://127.0.0.1:${await until("the relay", relay.said)}`;
  const echo = startScript([packagePath("bench/baselines/echo.cjs"), url]);
  await until("the echo", echo.said);
  const ws = new WebSocket(url);
  await once(ws, "open");
  return {
    roundTrip: (text) => new Promise((resolve) => ws.once("message", resolve).send(text)),
    stop: () => Promise.all([echo.stop(), relay.stop()]),
  };
}
