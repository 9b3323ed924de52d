import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { get } from "node:http";
import { Client } from "../../../src/cli/client.js";
import { packagePath } from "../../../src/kernel/paths.js";
import { freePort } from "../../../test/real/support/mosquitto.js";
import { polling, type Until } from "../trial.js";

export const TOKEN = "the-token-of-the-peers-trial";
const WAIT_MS = 90_000;
const POLL_MS = 40;

export type Settings = Record<string, string | number | boolean>;

export const until: Until = polling(POLL_MS, WAIT_MS);

/** `mote run` from the bundle, seen from outside. */
export class Service {
  port = 0;
  /** Its exits that nobody asked for, and Node's warnings of leaks. */
  readonly mishaps: string[] = [];
  #child: ChildProcess | undefined;
  #exited: Promise<unknown> | undefined;

  constructor(
    private readonly folder: string,
    private readonly settings: Settings,
  ) {}

  async start(): Promise<void> {
    await this.#exited;
    this.port = await freePort();
    const all = { HOME: this.folder, WS_PORT: this.port, WS_TOKEN: TOKEN, LOG_LEVEL: "warn", ...this.settings };
    const env = Object.fromEntries(Object.entries(all).map(([name, value]) => [`MOTE_${name}`, String(value)]));
    const child = spawn(process.execPath, [packagePath("dist/mote.cjs"), "run"], { env, stdio: "pipe" });
    const kill = (): void => void child.kill("SIGKILL");
    let log = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      log = (log + text).slice(-1000);
      if (/MaxListenersExceeded|unhandled/i.test(text)) this.mishaps.push(`the service logged: ${text.trim()}`);
    });
    process.once("exit", kill);
    this.#child = child;
    this.#exited = once(child, "close").then(([status, signal]) => {
      process.off("exit", kill);
      if (this.#child === child) this.mishaps.push(`the service exited with ${signal ?? status}: ${log}`);
    });
    if (!(await until(() => this.isReady()))) throw new Error(`Mote did not become ready: ${log}`);
  }

  /** For SIGSTOP and SIGCONT. */
  signal(signal: NodeJS.Signals): void {
    this.#child?.kill(signal);
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.signal(signal);
    this.#child = undefined;
    await this.#exited;
  }

  isReady(): Promise<boolean> {
    return new Promise((resolve) =>
      get({ host: "127.0.0.1", port: this.port, path: "/readyz", agent: false })
        .on("response", (response) => resolve(response.resume().statusCode === 200))
        .on("error", () => resolve(false)),
    );
  }

  async control<T>(use: (client: Client) => Promise<T>): Promise<T> {
    const client = await Client.connect(this.folder);
    if (!client) throw new Error("Mote's control socket does not answer.");
    return use(client).finally(() => client.close());
  }

  /** Zombies included. */
  children(): number[] {
    const isChild = (pid: string): boolean => {
      try {
        return /\) \S (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))?.[1] === String(this.#child?.pid);
      } catch {
        return false;
      }
    };
    return readdirSync("/proc")
      .filter((name) => /^\d+$/.test(name) && isChild(name))
      .map(Number);
  }

  descriptors(): number {
    return readdirSync(`/proc/${this.#child?.pid}/fd`).length;
  }
}
