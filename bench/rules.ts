/** Measures what a sensor message costs the built service with many rules and with few. Exits 1 on a miss. */
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, watch, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import mqtt from "mqtt";
import { printTable } from "../src/cli/command.js";
import { fingerprint } from "../src/home/sources/discovery/fingerprint.js";
import { packagePath } from "../src/kernel/paths.js";
import type { Rule } from "../src/tasks/rules/rule.js";
import { startMosquitto } from "../test/real/support/mosquitto.js";
import { startNode } from "./processes.js";

const [FEW, MANY] = [10, 1000];
const SENSORS = 1000;
const MESSAGES_PER_S = 1000;
const RATIO_MAX = 2;
const MEASURED_S = Number(process.argv[2] ?? 15);
const WARM_UP_S = 2;
const WAIT_MS_MAX = 30_000;

interface Figure {
  cpuUs: number;
  writes: number;
}

const broker = await startMosquitto({ config: ["set_tcp_nodelay true"] });
const client = await mqtt.connectAsync(broker.url);
const heard: string[] = [];
client.on("message", (_topic, payload) => heard.push(payload.toString()));

/** As discovery makes it from the component and the unique id. */
const idOf = (n: number): string => `mqtt-${fingerprint(JSON.stringify(["sensor", `probe_${n}`]))}`;

/** Readings lie from 10 to 30. Half of the thresholds are above them and half below, and no two are alike. */
function ruleOf(n: number, device: string): Rule {
  return {
    ...{ id: `r${n + 1}`, name: `Limit ${n}`, epoch: `e${n}`, sinceMs: Date.now(), enabled: true, names: {} },
    author: { channel: "mqtt", sender: "mqtt", chat: "bench", role: "member" },
    trigger: n % 2 === 0 ? { device, above: 40 + n } : { device, below: -n },
    conditions: [],
    steps: [{ say: "" }],
  };
}

/** The time that all of a process's threads have spent on a core. */
function cpuUsOf(pid: number): number {
  const nanoseconds = (thread: string): number =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1000;
}

/** Paced by the clock, so that a late timer sends more and the rate holds. */
async function flood(seconds: number, sensors: number): Promise<number> {
  const [startedAt, total] = [performance.now(), seconds * MESSAGES_PER_S];
  for (let sent = 0; sent < total; await sleep(5)) {
    const due = Math.min(total, ((performance.now() - startedAt) / 1000) * MESSAGES_PER_S);
    for (; sent < due; sent++) client.publish(`sensor/${sent % sensors}`, String(10 + ((sent * 37) % 199) / 10));
  }
  return total;
}

/** Sends until Mote has said something that fits. */
async function until(answer: RegExp, send: () => void): Promise<void> {
  heard.length = 0;
  for (let waitedMs = 0; !heard.some((text) => answer.test(text)); waitedMs += 500) {
    if (waitedMs > WAIT_MS_MAX) throw new Error(`Mote never said ${answer}.`);
    send();
    await sleep(500);
  }
}

async function measure(ruleCount: number, sensors: number): Promise<Figure> {
  const folder = mkdtempSync(join(tmpdir(), "mote-bench-"));
  const rules = Array.from({ length: ruleCount }, (_, n) => ruleOf(n, idOf(n % sensors)));
  writeFileSync(join(folder, "rules.json"), JSON.stringify({ version: 1, data: { lastId: ruleCount, rules } }));
  const settings = {
    MOTE_MQTT_URL: broker.url,
    MOTE_WS: "false",
    MOTE_LLM_LOCAL_MODEL: "none",
    MOTE_LOG_LEVEL: "warn",
  };
  const mote = startNode([packagePath("dist/mote.cjs"), "run"], { MOTE_HOME: folder, ...settings });
  try {
    await until(/Probe 999/, () => client.publish("agent/in", "what is probe 999"));
    await flood(WARM_UP_S, sensors);
    let writes = 0;
    const watcher = watch(folder, { recursive: true }, () => writes++);
    const beforeUs = cpuUsOf(mote.pid ?? 0);
    const count = await flood(MEASURED_S, sensors);
    await sleep(250);
    const figure = { cpuUs: (cpuUsOf(mote.pid ?? 0) - beforeUs) / count, writes };
    // The figure counts only if the rules were listening, and the count of writes only if it can see one.
    await until(/above 40/, () => client.publish("sensor/0", "41"));
    watcher.close();
    if (writes === figure.writes) throw new Error("A rule fired, and no write was seen.");
    return figure;
  } finally {
    if (mote.kill()) await once(mote, "exit");
    rmSync(folder, { recursive: true, force: true });
  }
}

try {
  await client.subscribeAsync("agent/out/#");
  for (let n = 0; n < SENSORS; n++) {
    const config = {
      name: `Probe ${n}`,
      unique_id: `probe_${n}`,
      state_topic: `sensor/${n}`,
      unit_of_measurement: "°C",
    };
    await client.publishAsync(`homeassistant/sensor/probe_${n}/config`, JSON.stringify(config), {
      retain: true,
      qos: 1,
    });
  }
  const rows: string[][] = [];
  for (const [what, sensors] of [
    [`spread over ${SENSORS} sensors`, SENSORS],
    ["all on one sensor", 1],
  ] as const) {
    const [few, many] = [await measure(FEW, sensors), await measure(MANY, sensors)];
    const [ratio, writes] = [many.cpuUs / few.cpuUs, few.writes + many.writes];
    const isMet = ratio <= RATIO_MAX && writes === 0;
    const costs = [few, many].map(({ cpuUs }) => `${cpuUs.toPrecision(3)} µs`);
    rows.push([what, ...costs, `${ratio.toFixed(2)}x`, `${writes}`, `${RATIO_MAX}x, 0 ${isMet ? "met" : "MISSED"}`]);
    if (!isMet) process.exitCode = 1;
  }
  console.log(`Node ${process.versions.node}, ${process.arch}, ${cpus().length} cores of ${cpus()[0]?.model}`);
  console.log(`CPU per message at ${MESSAGES_PER_S} messages a second, over ${MEASURED_S} s`);
  printTable([["", `${FEW} rules`, `${MANY} rules`, "ratio", "writes", "target"], ...rows]);
} finally {
  await client.endAsync(true);
  await broker.stop();
}
