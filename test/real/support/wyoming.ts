import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "./mosquitto.js";

const START_WAIT_MS = 120_000;
const PEERS =
  process.env.WYOMING_PEERS || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "mote-ci", "wyoming-1");

/** A real server on a loopback port. The caller stops it. */
export interface WyomingPeer {
  url: string;
  stop(): Promise<void>;
}

export function startPiper(): Promise<WyomingPeer> {
  const args = ["--voice", "en_US-john-medium", "--data-dir", join(PEERS, "voices"), "--local-files-only"];
  return start("speech", "wyoming_piper", args);
}

/** Whisper base, int8, greedy. `more` are further arguments, such as `--cpu-threads`. */
export function startWhisper(more: string[] = []): Promise<WyomingPeer> {
  const model = ["--stt-library", "faster-whisper", "--model", join(PEERS, "whisper-base-int8"), "--data-dir", PEERS];
  const decoding = ["--local-files-only", "--language", "en", "--beam-size", "1"];
  return start("speech", "wyoming_faster_whisper", [...model, ...decoding, ...more]);
}

export function startWakeWord(): Promise<WyomingPeer> {
  return start("wake", "wyoming_openwakeword", []);
}

export function startSatellite(args: string[]): Promise<WyomingPeer> {
  return start("satellite", "wyoming_satellite", ["--no-zeroconf", ...args]);
}

async function start(venv: string, module: string, args: string[]): Promise<WyomingPeer> {
  const python = join(PEERS, venv, "bin", "python");
  if (!existsSync(python)) throw new Error(`${python} is missing. Run .ci/run, or set WYOMING_PEERS to its installs.`);
  const port = await freePort();
  const url = `tcp://127.0.0.1:${port}`;
  const child = spawn(python, ["-m", module, "--uri", url, ...args], { stdio: ["ignore", "ignore", "pipe"] });
  const kill = (): void => void child.kill("SIGKILL");
  process.once("exit", kill);
  const gone = once(child, "exit").finally(() => process.off("exit", kill));
  let output = "";
  child.stderr.on("data", (chunk) => {
    output = `${output}${chunk}`.slice(-4000);
  });
  const stop = async (): Promise<void> => {
    kill();
    await gone;
  };
  const deadline = performance.now() + START_WAIT_MS;
  while (!(await accepts(port))) {
    if (child.exitCode !== null || performance.now() > deadline) {
      await stop();
      throw new Error(`${module} did not start:\n${output}`);
    }
    await sleep(100);
  }
  return { url, stop };
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return new Promise<boolean>((resolve) => {
    socket.once("connect", () => resolve(true)).once("error", () => resolve(false));
  }).finally(() => socket.destroy());
}
