import { stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import { type Clock, counted, defineTool, listOf, sleep, type Tool } from "../../src/api/index.js";
import type { Tree } from "./tree.js";
import { durationOf, percentOf, sentences, sizeOf } from "./wording.js";

/** What every plain reading of the board declares. */
export const READING = { input: z.object({}), effect: "read", role: "member", speaks: true } as const;

/** The kernel counts 100 ticks a second on each core, so a shorter sample would be too coarse. */
const SAMPLE_MS = 200;

const isFigure = (text = ""): boolean => /^\d+(\.\d+)?$/.test(text);

async function readTicks(tree: Tree): Promise<{ total: number; idle: number; cores: number }> {
  const rows = await tree.rows("proc/stat");
  // The columns after the eighth, for guests, are already counted in the first two.
  const ticks = (rows.find(([name]) => name === "cpu") ?? []).slice(1, 9).map(Number);
  const [, , , idle = Number.NaN, waiting = 0] = ticks;
  const cores = rows.filter(([name = ""]) => /^cpu\d/.test(name)).length;
  return { total: ticks.reduce((sum, each) => sum + each, 0), idle: idle + waiting, cores };
}

export function cpuTool(tree: Tree, clock: Clock): Tool {
  return defineTool({
    ...READING,
    name: "get_cpu",
    description: "Get the CPU's load, use and clock speed, and the uptime.",
    keywords: ["cpu", "processor", "load average", "system load", "uptime", "clock speed", "cores", "last reboot"],
    async run(_input, { signal }) {
      const before = await readTicks(tree);
      if (before.total > 0) await sleep(clock, SAMPLE_MS, signal);
      const { total, idle, cores } = await readTicks(tree);
      const passed = total - before.total;
      const busy = passed - (idle - before.idle);
      const loads = (await tree.rows("proc/loadavg"))[0]?.slice(0, 3).filter(isFigure) ?? [];
      const khz = await tree.integer("sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq");
      const uptimeS = (await tree.rows("proc/uptime"))[0]?.[0];
      const text = sentences(
        passed > 0 && busy >= 0 && `The CPU is ${percentOf(Math.min(busy, passed), passed)} busy.`,
        loads.length === 3 && `The load over 1, 5 and 15 minutes is ${listOf(loads)}.`,
        cores > 0 && `There ${cores === 1 ? "is" : "are"} ${counted(cores, "core")}.`,
        khz !== undefined && `The clock is at ${Math.round(khz / 1000)} MHz.`,
        isFigure(uptimeS) && `The board has been up for ${durationOf(Number(uptimeS))}.`,
      );
      if (!text) throw tree.unreadable("proc/loadavg");
      return text;
    },
  });
}

export function memoryTool(tree: Tree): Tool {
  return defineTool({
    ...READING,
    name: "get_memory",
    description: "Get how much RAM and swap is free.",
    keywords: ["ram", "memory", "swap"],
    async run() {
      const rows = await tree.rows("proc/meminfo");
      const bytesOf = (field: string): number => Number(rows.find(([name]) => name === `${field}:`)?.[1]) * 1024;
      const [total, available] = [bytesOf("MemTotal"), bytesOf("MemAvailable")];
      if (!(total > 0 && available >= 0)) throw tree.unreadable("proc/meminfo");
      const swap = bytesOf("SwapTotal");
      const swapUsed = swap - bytesOf("SwapFree");
      return sentences(
        `${sizeOf(available)} of ${sizeOf(total)} of memory is available (${percentOf(total - available, total)} used).`,
        swap > 0 && swapUsed >= 0 && `${sizeOf(swapUsed)} of ${sizeOf(swap)} of swap is in use.`,
      );
    },
  });
}

/** Local drives only: asking a network share that is down blocks a thread for good. */
async function mountPoints(tree: Tree): Promise<string[]> {
  const unescaped = (path: string): string =>
    path.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  return (await tree.rows("proc/mounts"))
    .filter(([source = "", , type]) => /^\/dev\/(?!loop|fuse)/.test(source) && type !== "squashfs")
    .map(([, path = ""]) => unescaped(path));
}

async function readSpace(path: string): Promise<{ device: number; text: string } | undefined> {
  const [stats, { bsize, blocks, bfree, bavail }] = await Promise.all([stat(path), statfs(path)]);
  if (!stats.isDirectory() || blocks === 0) return undefined;
  // As in df, the blocks that are kept for root count as neither used nor free.
  const used = percentOf(blocks - bfree, blocks - bfree + bavail);
  return { device: stats.dev, text: `${sizeOf(bavail * bsize)} free of ${sizeOf(blocks * bsize)} (${used} used)` };
}

export function diskTool(tree: Tree, dataFolder: string): Tool {
  return defineTool({
    ...READING,
    name: "get_disk",
    description: "Get how much disk space is free.",
    keywords: ["disk", "storage", "sd card", "free space", "space left", "space is left", "drive"],
    async run() {
      const places = [
        { name: "The system disk", path: tree.root },
        ...(await mountPoints(tree)).map((path) => ({ name: `The disk at ${path}`, path: join(tree.root, path) })),
        { name: "The disk with Mote's data", path: dataFolder },
      ];
      const disks = new Map<number, string>();
      for (const { name, path } of places) {
        const space = await readSpace(path).catch(() => undefined);
        if (space && !disks.has(space.device)) disks.set(space.device, `${name} has ${space.text}.`);
      }
      if (disks.size === 0) throw tree.unreadable(".");
      return sentences(...disks.values());
    },
  });
}
