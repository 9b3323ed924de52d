/** Whether three agents on one Mosquitto answer each request exactly once. Exits 1 if not. Takes a count. */
import { mkdtempSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import mqtt from "mqtt";
import * as z from "zod/mini";
import { printTable } from "../src/cli/command.js";
import { packagePath } from "../src/kernel/paths.js";
import { startMosquitto } from "../test/real/support/mosquitto.js";
import { describeMachine } from "./harness/summary.js";
import { startService } from "./processes.js";

const COUNT = z
  .int()
  .check(z.gte(1))
  .parse(Number(process.argv[2] ?? 10_000));
/** Requests in flight, all in the default chat. It is under CHAT_DEPTH_MAX, so even one agent has room for them. */
const WINDOW = 48;
const SILENCE_MS_MAX = 15_000;
const LATECOMERS_MS = 1000;

const replySchema = z.object({ type: z.string(), code: z.optional(z.string()), id: z.number() });

interface Result {
  missing: number;
  duplicates: number;
  busy: number;
  otherErrors: number;
  shares: number[];
  perS: number;
}

/** Each agent replies on a topic of its own, which is how its share is known. */
async function load(url: string, agents: number): Promise<Result> {
  const client = await mqtt.connectAsync(url, { protocolVersion: 5 });
  if (client.stream instanceof Socket) client.stream.setNoDelay(true);
  await client.subscribeAsync("agent/out/+", { qos: 1 });
  const answered = new Set<number>();
  const result = { duplicates: 0, busy: 0, otherErrors: 0, shares: Array<number>(agents).fill(0) };
  const startedAt = performance.now();
  let heardAt = startedAt;
  let sent = 0;
  const send = (): void => {
    if (sent < COUNT)
      client.publish("agent/in", JSON.stringify({ content: "what time is it?", id: sent++ }), { qos: 1 });
  };
  client.on("message", (topic, payload) => {
    const { type, code, id } = replySchema.parse(JSON.parse(payload.toString()));
    const agent = Number(topic.split("/").at(-1));
    heardAt = performance.now();
    result.shares[agent] = (result.shares[agent] ?? 0) + 1;
    if (type === "error") result[code === "busy" ? "busy" : "otherErrors"]++;
    if (answered.has(id)) result.duplicates++;
    else send();
    answered.add(id);
  });
  for (let n = 0; n < WINDOW; n++) send();
  while (answered.size < COUNT && performance.now() - heardAt < SILENCE_MS_MAX) await sleep(50);
  const perS = (1000 * answered.size) / (heardAt - startedAt);
  await sleep(LATECOMERS_MS);
  await client.endAsync();
  return { ...result, missing: COUNT - answered.size, perS };
}

async function measure(agents: number, fleet: string): Promise<Result> {
  const broker = await startMosquitto();
  const folder = mkdtempSync(join(tmpdir(), "mote-fleet-"));
  const starting = Array.from({ length: agents }, (_, n) =>
    startService([packagePath("dist", "mote.cjs"), "run"], {
      MOTE_HOME: join(folder, String(n)),
      MOTE_LLM_LOCAL_MODEL: "none",
      MOTE_LOG_LEVEL: "error",
      MOTE_MQTT_URL: broker.url,
      MOTE_MQTT_TOPIC_OUT: `agent/out/${n}`,
      MOTE_FLEET: fleet,
    }),
  );
  try {
    await Promise.all(starting);
    return await load(broker.url, agents);
  } finally {
    await Promise.allSettled(starting.map(async (service) => (await service).stop()));
    await broker.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

const alone = await measure(1, "");
const fleet = await measure(3, "bench");
const row = (name: string, { missing, duplicates, busy, otherErrors, shares, perS }: Result): string[] =>
  [
    name,
    missing,
    duplicates,
    busy,
    otherErrors,
    shares.join(" / "),
    perS.toFixed(0),
    (perS / alone.perS).toFixed(2),
  ].map(String);
console.log(`${COUNT} requests in one chat, ${WINDOW} at a time. ${describeMachine()}`);
printTable([
  ["", "missing", "duplicate", "busy", "other errors", "shares", "per s", "ratio"],
  row("one agent, no fleet", alone),
  row("fleet of three", fleet),
]);
const faults = ({ missing, duplicates, busy, otherErrors }: Result): number =>
  missing + duplicates + busy + otherErrors;
process.exitCode = faults(alone) + faults(fleet) > 0 ? 1 : 0;
