/** Measures the built service against bare Node in the same run. Exits 1 if a ratio misses its target. */
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { printTable } from "../src/cli/command.js";
import { packagePath } from "../src/kernel/paths.js";
import { startMosquitto } from "../test/real/support/mosquitto.js";
import { quantile } from "./harness/summary.js";
import { startLamps } from "./lamps.js";
import { type Service, startNode, startService } from "./processes.js";

const STARTS = 9;
const DEVICES = 200;
const COMMANDS = 1000;
const SETTLE_MS = 3000;

interface Figure {
  what: string;
  unit: string;
  mote: number;
  bare: number;
  ratioMax?: number;
}

// With Nagle's algorithm left on in the broker, the bare script stalls for 40 ms and flatters Mote.
const broker = await startMosquitto({ config: ["set_tcp_nodelay true"] });
const folder = mkdtempSync(join(tmpdir(), "mote-bench-"));
const startBare = (): Promise<Service> => startService([packagePath("bench/baselines/http-server.cjs")]);
const startMote = (): Promise<Service> =>
  startService([packagePath("dist/mote.cjs"), "run"], {
    MOTE_HOME: folder,
    MOTE_MQTT_URL: broker.url,
    MOTE_LOG_LEVEL: "warn",
  });

async function measureStart(): Promise<Figure> {
  const times = { bare: [] as number[], mote: [] as number[] };
  for (let n = 0; n < STARTS; n++) {
    for (const [name, start] of [
      ["bare", startBare],
      ["mote", startMote],
    ] as const) {
      const service = await start();
      times[name].push(service.readyMs);
      await service.stop();
    }
  }
  return {
    what: "time to /readyz",
    unit: "ms",
    mote: quantile(times.mote, 0.5),
    bare: quantile(times.bare, 0.5),
    ratioMax: 5,
  };
}

async function measureRunning(): Promise<Figure[]> {
  const [bare, mote] = [await startBare(), await startMote()];
  await sleep(SETTLE_MS);
  const idle = { mote: mote.residentMb(), bare: bare.residentMb() };

  const script = startNode([packagePath("bench/baselines/command.mjs"), broker.url, join(folder, "bare.jsonl")]);
  await once(script.stdout ?? script, "data");
  const lamps = await startLamps(broker.url);
  await lamps.announce(DEVICES);
  await sleep(SETTLE_MS);
  const times = { mote: [] as number[], bare: [] as number[] };
  // In turns, so that both see the same disk and the same neighbours.
  for (let n = 0; n < COMMANDS; n++) {
    times.mote.push(await lamps.command("agent", n, DEVICES));
    times.bare.push(await lamps.command("bare", n, DEVICES));
  }
  // At once: a pause would give V8 time to shrink its heap.
  const busy = { mote: mote.residentMb(), bare: bare.residentMb() };
  script.kill();
  await Promise.all([lamps.close(), mote.stop(), bare.stop()]);

  const at = (q: number): Pick<Figure, "mote" | "bare"> => ({
    mote: quantile(times.mote, q),
    bare: quantile(times.bare, q),
  });
  return [
    { what: "idle memory", unit: "MiB", ...idle, ratioMax: 1.4 },
    { what: `memory after ${DEVICES} devices, ${COMMANDS} commands`, unit: "MiB", ...busy, ratioMax: 1.6 },
    { what: "reflex command, median", unit: "ms", ...at(0.5), ratioMax: 3 },
    { what: "reflex command, 95th percentile", unit: "ms", ...at(0.95) },
  ];
}

try {
  const figures = [await measureStart(), ...(await measureRunning())];
  const misses = ({ mote, bare, ratioMax = Number.POSITIVE_INFINITY }: Figure): boolean => !(mote / bare <= ratioMax);
  const rows = figures.map((figure) => {
    const { what, unit, mote, bare, ratioMax } = figure;
    const target = ratioMax ? `${ratioMax}x ${misses(figure) ? "MISSED" : "met"}` : "";
    return [
      what,
      ...[mote, bare].map((value) => `${value.toPrecision(3)} ${unit}`),
      `${(mote / bare).toFixed(2)}x`,
      target,
    ];
  });
  console.log(`Node ${process.versions.node}, ${process.arch}, ${cpus().length} cores of ${cpus()[0]?.model}`);
  printTable([["", "Mote", "bare", "ratio", "target"], ...rows]);
  process.exitCode = figures.some(misses) ? 1 : 0;
} finally {
  await broker.stop();
  rmSync(folder, { recursive: true, force: true });
  // After a failure, the children would keep this process waiting.
  setTimeout(() => process.exit(), 100).unref();
}
