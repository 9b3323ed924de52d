import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const START_WAIT_MS = 15_000;

export interface MosquittoOptions {
  /** More lines for mosquitto.conf. They follow the listener, so they can make it TLS or WebSocket. */
  config?: string[];
  /** Passwords by user name. With any, nobody else gets in. */
  users?: Record<string, string>;
}

export interface Mosquitto {
  port: number;
  url: string;
  /** What it has logged so far. */
  output(): string;
  /** Starts it again on the same port, with nothing remembered. */
  start(): Promise<void>;
  stop(): Promise<void>;
  restart(): Promise<void>;
}

/** Starts the real broker on a free loopback port. The caller stops it. */
export async function startMosquitto(options: MosquittoOptions = {}): Promise<Mosquitto> {
  const port = await freePort();
  const ports = [
    port,
    ...(options.config ?? []).flatMap((line) => /^listener (\d+)/.exec(line)?.[1] ?? []).map(Number),
  ];
  let running: { child: ChildProcess; gone: Promise<unknown> } | undefined;
  let output = "";
  const broker: Mosquitto = {
    port,
    url: `mqtt://127.0.0.1:${port}`,
    output: () => output,
    async start() {
      const program = findProgram("mosquitto");
      const folder = mkdtempSync(join(tmpdir(), "mote-mosquitto-"));
      const child = spawn(program, ["-c", writeConfig(folder, port, options)], { stdio: ["ignore", "ignore", "pipe"] });
      const kill = (): void => void child.kill("SIGKILL");
      process.once("exit", kill);
      child.stderr.on("data", (chunk) => {
        output += chunk;
      });
      const gone = once(child, "close").then(() => {
        process.off("exit", kill);
        rmSync(folder, { recursive: true, force: true });
      });
      running = { child, gone };
      const deadline = performance.now() + START_WAIT_MS;
      while ((await Promise.all(ports.map(accepts))).includes(false)) {
        if (child.exitCode !== null || performance.now() > deadline) {
          await broker.stop();
          throw new Error(`mosquitto did not start:\n${output}`);
        }
        await sleep(10);
      }
    },
    async stop() {
      running?.child.kill("SIGKILL");
      await running?.gone;
    },
    async restart() {
      await broker.stop();
      await broker.start();
    },
  };
  await broker.start();
  return broker;
}

function writeConfig(folder: string, port: number, { config = [], users }: MosquittoOptions): string {
  const lines = [`allow_anonymous ${!users}`];
  // As root it would become the mosquitto user, who cannot read a private temporary folder.
  if (process.getuid?.() === 0) lines.push(`user ${userInfo().username}`);
  if (users) {
    const path = join(folder, "passwords");
    const entries = Object.entries(users).map(([user, password]) => `${user}:${password}\n`);
    writeFileSync(path, entries.join(""), { mode: 0o600 });
    execFileSync(findProgram("mosquitto_passwd"), ["-U", path]);
    lines.push(`password_file ${path}`);
  }
  const path = join(folder, "mosquitto.conf");
  writeFileSync(path, `${[...lines, `listener ${port} 127.0.0.1`, ...config].join("\n")}\n`);
  return path;
}

function findProgram(name: string): string {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", "/usr/local/sbin"];
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
  if (!path) throw new Error(`${name} is not on PATH. Install it with: apt install mosquitto`);
  return path;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((done) => server.close(done));
  return port;
}

async function accepts(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
