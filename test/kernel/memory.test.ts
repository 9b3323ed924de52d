import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { MB, MemoryGuard } from "../../src/kernel/memory-guard.js";
import { readMemory } from "../../src/kernel/memory-probe.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";

function probe(files) {
  const root = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), `${content}`);
  }
  return readMemory(root, 10);
}

describe("the probe", () => {
  const status = (pid, parent, kb) => ({ [`proc/${pid}/status`]: `Name:\tx\nPPid:\t${parent}\nVmRSS:\t  ${kb} kB\n` });
  const family = { ...status(10, 1, 100), ...status(11, 10, 20), ...status(12, 11, 3), ...status(13, 1, 4000) };

  it("adds up all descendants, with or without the kernel's list of children", () => {
    const lists = { "proc/10/task/10/children": "11 99 ", "proc/11/task/11/children": "12 " };
    expect([probe(family).treeRss, probe({ ...family, ...lists }).treeRss]).toEqual([123 * 1024, 123 * 1024]);
  });

  it("reads MemAvailable, and has no limit where a file is missing", () => {
    expect(probe({ "proc/meminfo": "MemFree: 1 kB\nMemAvailable:   2048 kB\n" }).systemFree).toBe(2 * MB);
    expect(probe({})).toMatchObject({ systemFree: Infinity, cgroupFree: Infinity });
  });

  it("takes the tightest cgroup v2 above it, and counts idle page cache as room", () => {
    const { cgroupFree } = probe({
      "proc/self/cgroup": "0::/a/b\n",
      "sys/fs/cgroup/a/b/memory.max": "max\n",
      "sys/fs/cgroup/a/memory.max": "1000\n",
      "sys/fs/cgroup/a/memory.current": "900\n",
      "sys/fs/cgroup/a/memory.stat": "active_file 7\ninactive_file 50\n",
      "sys/fs/cgroup/memory.max": "5000\n",
    });
    expect(cgroupFree).toBe(150);
  });

  it.each(["memory", "cpu,memory"])("reads cgroup v1 mounted as %s", (controllers) => {
    const files = (limit) => ({
      "proc/self/cgroup": `5:pids:/x\n4:${controllers}:/seen/from/the/host\n`,
      "sys/fs/cgroup/memory/memory.limit_in_bytes": limit,
      "sys/fs/cgroup/memory/memory.usage_in_bytes": 600,
      "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 100\n",
    });
    expect([probe(files(1000)).cgroupFree, probe(files("9223372036854771712")).cgroupFree]).toEqual([500, Infinity]);
  });
});

describe("the guard", () => {
  const ROOMY = { treeRss: 50 * MB, heapUsed: 1, heapLimit: 100, cgroupFree: Infinity, systemFree: Infinity };

  async function startGuard(first = {}) {
    const [clock, shed, reading] = [fakeClock(), new Set(), { ...ROOMY, ...first }];
    const config = await testConfig({ MEMORY_BUDGET_MB: 100, MEMORY_RESERVE_MB: 10 });
    const guard = new MemoryGuard({ config, clock, log: memoryLog(), read: () => reading });
    for (const stage of ["model", "caches"]) guard.onPressure(stage, () => shed.add(stage));
    guard.start();
    return { guard, clock, shed, reading };
  }

  it.each([
    [{ treeRss: 91 * MB }, "MEMORY_BUDGET_MB"],
    [{ cgroupFree: 9 * MB }, "cgroup"],
    [{ systemFree: 9 * MB }, "available memory"],
    [{ heapUsed: 90 }, "V8 heap"],
  ])("sheds caches, the model, then requests under %j, and recovers", async (pressure, limit) => {
    const { guard, clock, shed, reading } = await startGuard();
    Object.assign(reading, pressure);
    await clock.advance(2000);
    expect([...shed]).toEqual(["caches"]);
    await clock.advance(250);
    expect([...shed]).toEqual(["caches", "model"]);
    expect(() => guard.admit()).not.toThrow();
    await clock.advance(250);
    expect(() => guard.admit()).toThrow(
      expect.objectContaining({ code: "busy", message: expect.stringContaining(limit) }),
    );
    Object.assign(reading, ROOMY);
    await clock.advance(250);
    expect(() => guard.admit()).not.toThrow();
  });

  it("keeps the model when dropping caches is enough", async () => {
    const { clock, shed, reading } = await startGuard();
    reading.treeRss = 95 * MB;
    await clock.advance(2000);
    reading.treeRss = 90 * MB;
    await clock.advance(10_000);
    expect([...shed]).toEqual(["caches"]);
  });

  it("refuses the first request if the budget is spent at start", async () => {
    const { guard } = await startGuard({ treeRss: 95 * MB });
    expect(() => guard.admit()).toThrow(/MEMORY_BUDGET_MB/);
  });
});
