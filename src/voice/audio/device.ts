import type { Readable, Writable } from "node:stream";
import { type CommandLine, runProgram, startProgram } from "../../kernel/program.js";

/** How ALSA and PipeWire find their configuration and their server. */
const SOUND_VARIABLE = /^(XDG_(RUNTIME_DIR|CONFIG_HOME)$|DBUS_SESSION_BUS_ADDRESS$|PIPEWIRE_|PULSE_|ALSA_)/;
const LAST_WORDS_MAX = 300;

export interface Device {
  stdin: Writable | null;
  stdout: Readable | null;
  /** With the program's last words. */
  ended: Promise<{ isClean: boolean; why: string }>;
  kill(): void;
}

/** Newer PipeWire needs `--raw`, and older refuses it. */
async function rawFlag(program: string): Promise<string[]> {
  let help = "";
  const write = (chunk: Buffer | string): boolean => {
    help += chunk;
    return help.length < 65_536;
  };
  await runProgram([program, "--help"], { signal: AbortSignal.timeout(5000), output: { write } });
  return help.includes("--raw") ? ["--raw"] : [];
}

async function commandLine(job: "record" | "play", device: string, rate: number): Promise<CommandLine> {
  const pipewire = /^pipewire(?::(.*))?$/.exec(device);
  if (!pipewire) {
    // The default buffer would hand sound over in steps of 125 ms.
    const timing = ["--period-time=32000", `--buffer-time=${job === "play" ? 256_000 : 512_000}`];
    return [
      `a${job}`,
      "-q",
      "-D",
      device || "default",
      "-t",
      "raw",
      "-f",
      "S16_LE",
      "-c",
      "1",
      "-r",
      `${rate}`,
      ...timing,
    ];
  }
  const options = [...(await rawFlag(`pw-${job}`)), ...(pipewire[1] ? [`--target=${pipewire[1]}`] : [])];
  return [`pw-${job}`, ...options, "--format=s16", "--channels=1", `--rate=${rate}`, "-"];
}

/** Starts the program that records from a device, or plays to it, raw 16-bit mono. */
export async function openDevice(job: "record" | "play", device: string, rate: number): Promise<Device> {
  const line = await commandLine(job, device, rate);
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(process.env)) if (value && SOUND_VARIABLE.test(name)) env[name] = value;
  const { child, kill } = await startProgram(line, {
    env,
    stdio: job === "play" ? ["pipe", "ignore", "pipe"] : ["ignore", "pipe", "pipe"],
  });
  let words = "";
  child.stderr?.on("data", (chunk: Buffer) => {
    words = (words + chunk).slice(-LAST_WORDS_MAX);
  });
  child.stdin?.on("error", () => {});
  const ended: Device["ended"] = new Promise((resolve) => {
    child.on("close", (status, signal) => {
      const last = words.trim().split("\n").slice(-2).join("; ");
      resolve({ isClean: status === 0, why: last || `${line[0]} ended with ${signal ?? `status ${status}`}` });
    });
  });
  return { stdin: child.stdin, stdout: child.stdout, ended, kill };
}
