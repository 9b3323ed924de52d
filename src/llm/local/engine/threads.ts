import { readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";

/** The kernel counts idle time in 10 ms ticks, so a shorter look is mostly noise. */
const WINDOW_MS = 300;
/** A core that others use for less than this share of the time counts as free. */
const BUSY_SHARE = 0.3;

interface CpuReading {
  atMs: number;
  /** CPU time so far that was ours, or nobody's. */
  spareMs: number;
  /** How many cores this process may use at all. */
  coresMax: number;
}

function read(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** A container sees every core of its host, whatever its affinity and its quota allow. */
function readCpu(): CpuReading {
  const list = read("/proc/self/status").match(/^Cpus_allowed_list:\s*(\S+)/m)?.[1] ?? "0-Infinity";
  const ranges = list.split(",").map((range) => range.split("-").map(Number));
  const allowed = cpus().filter((_, core) => ranges.some(([first = 0, last = first]) => core >= first && core <= last));
  const [quota = 0, period = 0] = read("/sys/fs/cgroup/cpu.max").split(" ").map(Number);
  const { user, system } = process.cpuUsage();
  return {
    atMs: performance.now(),
    spareMs: allowed.reduce((sum, { times }) => sum + times.idle, (user + system) / 1000),
    coresMax: Math.min(availableParallelism(), quota / period || Number.POSITIVE_INFINITY),
  };
}

/** llama.cpp's threads spin until all are done, so one thread without a core slows decoding more than tenfold. */
export class ThreadGauge {
  #last: CpuReading;
  #cores = 1;

  constructor(private readonly look: () => CpuReading = readCpu) {
    this.#last = look();
  }

  /** How many cores other processes have lately left alone; at least one. */
  freeCores(nowMs = performance.now()): number {
    if (nowMs - this.#last.atMs < WINDOW_MS) return this.#cores;
    const next = this.look();
    const spare = (next.spareMs - this.#last.spareMs) / (next.atMs - this.#last.atMs);
    this.#cores = Math.max(1, Math.floor(Math.min(spare + BUSY_SHARE, next.coresMax)));
    this.#last = next;
    return this.#cores;
  }
}
