import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getHeapStatistics } from "node:v8";

/** One look at memory, in bytes. A limit that this machine does not have is `Infinity`. */
export interface MemoryReading {
  treeRss: number;
  heapUsed: number;
  heapLimit: number;
  cgroupFree: number;
  systemFree: number;
}

const PROCESSES_MAX = 256;

function read(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch {
    // Processes end while they are read, and not every kernel has every file.
    return undefined;
  }
}

function list(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function field(text: string | undefined, name: string): number | undefined {
  const digits = text?.match(new RegExp(`^${name}:?\\s+(\\d+)`, "m"))?.[1];
  return digits === undefined ? undefined : Number(digits);
}

function childrenOf(proc: string, pid: string): string[] {
  const children = read(`${proc}/${pid}/task/${pid}/children`);
  if (children !== undefined) return children.split(" ").filter(Boolean);
  // Kernels built without CONFIG_PROC_CHILDREN leave only the slow way.
  return list(proc).filter((other) => /^\d+$/.test(other) && field(read(`${proc}/${other}/status`), "PPid") === +pid);
}

/** Resident bytes of a process and all its descendants. */
export function treeRss(pid: number, root = "/"): number {
  const proc = join(root, "proc");
  const tree = [String(pid)];
  let kilobytes = 0;
  for (const member of tree) {
    kilobytes += field(read(`${proc}/${member}/status`), "VmRSS") ?? 0;
    if (tree.length < PROCESSES_MAX) tree.push(...childrenOf(proc, member));
  }
  return kilobytes * 1024;
}

const CGROUP_VERSIONS = [
  { line: /^0::(.*)$/m, mount: "", limit: "memory.max", usage: "memory.current", cache: "inactive_file" },
  {
    line: /^\d+:(?:\w+,)*memory(?:,\w+)*:(.*)$/m,
    mount: "memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    cache: "total_inactive_file",
  },
];

/** Version 1 writes "no limit" as a number near 2^63. */
const UNLIMITED_BYTES = 2 ** 60;

/** The least room under our cgroup or any above it. Page cache that the kernel can drop counts as room. */
function cgroupFree(root: string): number {
  const membership = read(join(root, "proc/self/cgroup"));
  let free = Number.POSITIVE_INFINITY;
  for (const { line, mount, limit, usage, cache } of CGROUP_VERSIONS) {
    for (let group = membership?.match(line)?.[1]; group; group = group === "/" ? undefined : dirname(group)) {
      const folder = join(root, "sys/fs/cgroup", mount, group);
      const bytesMax = Number(read(join(folder, limit)));
      if (!(bytesMax < UNLIMITED_BYTES)) continue;
      const used = Number(read(join(folder, usage)) ?? 0) - (field(read(join(folder, "memory.stat")), cache) ?? 0);
      free = Math.min(free, bytesMax - used);
    }
  }
  return free;
}

export function readMemory(root = "/", pid = process.pid): MemoryReading {
  const heap = getHeapStatistics();
  return {
    treeRss: treeRss(pid, root) || process.memoryUsage.rss(),
    heapUsed: heap.used_heap_size,
    heapLimit: heap.heap_size_limit,
    cgroupFree: cgroupFree(root),
    systemFree: (field(read(join(root, "proc/meminfo")), "MemAvailable") ?? Number.POSITIVE_INFINITY) * 1024,
  };
}
