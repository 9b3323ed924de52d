/** Measures a hub from the bundle: what its nodes cost, their return, and a call. Exits 1 if a target is missed. */
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { printTable } from "../src/cli/command.js";
import { packagePath } from "../src/kernel/paths.js";
import { freePort } from "../test/real/support/mosquitto.js";
import { type Mote, startCrowd, startMote, startRelay, until } from "./harness/mesh-processes.js";

const { values } = parseArgs({
  options: { nodes: { type: "string", default: "500" }, calls: { type: "string", default: "3000" } },
});
const [NODES, CALLS] = [Number(values.nodes), Number(values.calls)];
const NODE_KB_MAX = 100;
const CALL_RATIO_MAX = 3;
const SETTLE_MS = 3000;
/** A node takes a shorter link for a failed try, and would begin its back-off further on. */
const HEALTHY_MS = 5000;

interface Figure {
  what: string;
  value: string;
  against: string;
  target?: { text: string; isMet: boolean };
}

const median = (times: number[]): number => times.toSorted((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
const mib = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
const root = mkdtempSync(join(tmpdir(), "mote-bench-"));

async function placeHub(name: string): Promise<{ url: string; roster(): string; start(): Promise<Mote> }> {
  const [folder, port] = [mkdtempSync(join(root, name)), await freePort()];
  return {
    url: `ws://127.0.0.1:${port}`,
    roster: () => readFileSync(join(folder, "nodes.json"), "utf8"),
    start: () => startMote(folder, { HUB: true, WS_PORT: port }),
  };
}

/** By the hub's own word. */
async function countWhole({ client }: Mote): Promise<number> {
  const { nodes } = await client.request("mesh", {});
  return nodes.filter(({ online, devices, tools }) => online && devices === 2 && tools?.length === 3).length;
}

async function measureCrowd(): Promise<Figure[]> {
  const place = await placeHub("crowded");
  let hub = await place.start();
  await sleep(SETTLE_MS);
  const idleBytes = hub.residentBytes();
  const weigh = async (when: string): Promise<Figure> => {
    await sleep(HEALTHY_MS);
    const bytes = hub.residentBytes();
    const kb = (bytes - idleBytes) / NODES / 1000;
    return {
      what: `memory a node, ${when}`,
      value: `${kb.toFixed(1)} KB`,
      against: `${mib(bytes)}, less ${mib(idleBytes)} with no node`,
      target: { text: `${NODE_KB_MAX} KB`, isMet: kb <= NODE_KB_MAX },
    };
  };

  const codes: string[] = [];
  while (codes.length < NODES) codes.push((await hub.client.request("pairingCode", {})).code);
  const crowd = startCrowd(join(root, "crowd"), place.url, codes);
  await until("the nodes to pair", () => crowd.online() === NODES);
  const figures = [await weigh("newly paired")];
  if ((await countWhole(hub)) < NODES) throw new Error("The hub lacks some of the nodes' tools or devices.");
  const roster = place.roster();

  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    const stoppedAt = performance.now();
    await hub.stop(signal);
    await until("the nodes to notice", () => crowd.online() === 0);
    hub = await place.start();
    const upS = (performance.now() - stoppedAt) / 1000;
    await until("the nodes to return", () => crowd.online() === NODES);
    const backS = (performance.now() - stoppedAt) / 1000;
    const memory = await weigh(`after ${signal}`);
    const back = await countWhole(hub);
    const target = { text: "all, not paired anew", isMet: back === NODES && place.roster() === roster };
    const value = `${back} in ${backS.toFixed(1)} s`;
    figures.push({ what: `back after ${signal}`, value, against: `hub up in ${upS.toFixed(1)} s`, target }, memory);
  }
  await Promise.all([crowd.stop(), hub.stop()]);
  return figures;
}

async function measureCalls(): Promise<Figure[]> {
  const place = await placeHub("hub");
  const [hub, relay] = [await place.start(), await startRelay()];
  const node = await startMote(mkdtempSync(join(root, "node")), {
    WS: false,
    HUB_URL: place.url,
    HUB_TOKEN: (await hub.client.request("pairingCode", {})).code,
    NODE_NAME: "shed",
    NODE_TOOLS: "get_current_time,idle",
    PLUGINS: packagePath("bench/harness/idle-tool.mjs"),
  });
  await until("the node to pair", async () => (await hub.client.request("mesh", {})).nodes[0]?.online);
  await sleep(SETTLE_MS);

  const compare = async (what: string, command: string, ratioMax?: number): Promise<Figure> => {
    const params = { ref: "shed", command, args: "{}" };
    const frame = JSON.stringify({ type: "request", method: "invokeNode", params });
    const times = { mote: [] as number[], bare: [] as number[] };
    // In turns, so that both see the same neighbours.
    for (let n = 0; n < CALLS; n++) {
      const startedAt = performance.now();
      const { outcome, text } = await hub.client.request("invokeNode", params);
      const turnedAt = performance.now();
      await relay.roundTrip(frame);
      times.bare.push(performance.now() - turnedAt);
      times.mote.push(turnedAt - startedAt);
      if (outcome !== "done") throw new Error(`A call of ${command} ended as ${outcome}: ${text}`);
    }
    const [mote, bare] = [median(times.mote), median(times.bare)];
    return {
      what,
      value: `${(mote / bare).toFixed(2)}x`,
      against: `${mote.toPrecision(3)} ms, to ${bare.toPrecision(3)} ms through a relay`,
      target: ratioMax ? { text: `${ratioMax}x`, isMet: mote / bare <= ratioMax } : undefined,
    };
  };
  const figures = [
    await compare("call of a read tool, median", "get_current_time", CALL_RATIO_MAX),
    await compare("call journalled at both ends, median", "idle"),
  ];
  await Promise.all([node.stop(), relay.stop()]);
  await hub.stop();
  return figures;
}

try {
  const figures = [...(NODES > 0 ? await measureCrowd() : []), ...(CALLS > 0 ? await measureCalls() : [])];
  const rows = figures.map(({ what, value, against, target }) => {
    return [what, value, against, target ? `${target.text}: ${target.isMet ? "met" : "MISSED"}` : ""];
  });
  console.log(`Node ${process.versions.node}, ${process.arch}, ${cpus().length} cores of ${cpus()[0]?.model}`);
  printTable([[`${NODES} nodes, ${CALLS} calls`, "Mote", "", "target"], ...rows]);
  process.exitCode = figures.some(({ target }) => target?.isMet === false) ? 1 : 0;
} finally {
  rmSync(root, { recursive: true, force: true });
  // After a failure, the children would keep this process waiting.
  setTimeout(() => process.exit(), 100).unref();
}
