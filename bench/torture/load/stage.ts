/** The built service with all that a load needs around it: Mosquitto, a house, and a stand-in for a remote model. */
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import mqtt, { type MqttClient } from "mqtt";
import { packagePath } from "../../../src/kernel/paths.js";
import { startMosquitto } from "../../../test/real/support/mosquitto.js";
import { type Service, startService } from "../../processes.js";
import { polling, type Until } from "../trial.js";

export const TOKEN = "a-token-that-only-this-trial-knows";
export const ROOMS = ["Kitchen", "Hall", "Study", "Lounge", "Attic", "Cellar", "Porch", "Garden"];
export const PROBES = 4;
const WAIT_MS_MAX = 120_000;

export type Settings = Record<string, string | number | boolean>;

export const lampName = (n: number): string => `${ROOMS[n % ROOMS.length]} Lamp ${n}`;

export async function connectMqtt(url: string): Promise<MqttClient> {
  const client = await mqtt.connectAsync(url, { protocolVersion: 5, reconnectPeriod: 0, log: () => {} });
  if (client.stream instanceof Socket) client.stream.setNoDelay(true).setMaxListeners(0);
  return client;
}

export const until: Until = polling(20, WAIT_MS_MAX);

/** Lamps and a lock that report what they are told, and thermometers. */
export class House {
  /** The commands that have reached a device. */
  commands = 0;
  /** How long a device takes to report. */
  delayMs = 0;

  constructor(private readonly client: MqttClient) {
    client.on("message", (topic, payload) => {
      this.commands++;
      const report = (): unknown => client.connected && client.publish(topic.replace(/\/set$/, ""), payload);
      if (this.delayMs > 0) setTimeout(report, this.delayMs);
      else report();
    });
  }

  async announce(lamps: number): Promise<void> {
    await this.client.subscribeAsync("house/+/set");
    const lock = { name: "Front Door", state_locked: "LOCK", state_unlocked: "UNLOCK" };
    await this.#add("lock", "door", lock, "LOCK");
    for (let n = 0; n < PROBES; n++) {
      const probe = { name: `${ROOMS[n]} Temperature`, device_class: "temperature", unit_of_measurement: "°C" };
      await this.#add("sensor", `probe${n}`, probe, "20");
    }
    const added = Array.from({ length: lamps }, (_, n) => {
      const device = { identifiers: [`lamp${n}`], name: lampName(n), suggested_area: ROOMS[n % ROOMS.length] };
      return this.#add("light", `lamp${n}`, { name: null, schema: "json", device }, '{"state":"OFF"}');
    });
    await Promise.all(added);
  }

  measure(probe: number, value: number): void {
    this.client.publish(`house/probe${probe}`, value.toFixed(1));
  }

  async #add(component: string, id: string, fields: object, state: string): Promise<void> {
    const command = component === "sensor" ? {} : { command_topic: `house/${id}/set` };
    const config = JSON.stringify({ unique_id: id, state_topic: `house/${id}`, ...command, ...fields });
    await this.client.publishAsync(`house/${id}`, state, { retain: true, qos: 1 });
    await this.client.publishAsync(`homeassistant/${component}/${id}/config`, config, { retain: true, qos: 1 });
  }
}

/** Streams the same few words to every request, as an OpenAI-compatible server does. */
class RemoteModel {
  delayMs = 0;
  readonly server = createServer({ keepAliveTimeout: WAIT_MS_MAX }, async (request, response) => {
    request.resume();
    if (request.method !== "POST") return void response.writeHead(404).end();
    await sleep(this.delayMs);
    const deltas = [{ content: "It is a long story. " }, { content: "Nobody knows all of it." }, {}];
    const events = deltas.map((delta) => ({ choices: [{ delta, finish_reason: delta.content ? null : "stop" }] }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("")}data: [DONE]\n\n`);
  });
}

export interface Stage {
  folder: string;
  brokerUrl: string;
  house: House;
  remote: RemoteModel;
  /** Stops the one that runs, if one does, and starts Mote on the same folder. */
  start(settings: Settings): Promise<Service>;
}

export async function withStage<T>(work: (stage: Stage) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "mote-load-"));
  // Whatever is lost must be Mote's doing, and by default Mosquitto drops what is past 1,000 for a client.
  const broker = await startMosquitto({ config: ["set_tcp_nodelay true", "max_queued_messages 0"] });
  const [client, remote] = [await connectMqtt(broker.url), new RemoteModel()];
  await once(remote.server.listen(0, "127.0.0.1"), "listening");
  const base: Settings = {
    ...{ HOME: folder, WS_TOKEN: TOKEN, LOG_LEVEL: "error", NETWORK_WATCH: false, HARDWARE: false },
    ...{ MQTT_URL: broker.url, MQTT_TOPIC_IN: "agent/in/+", LLM_REMOTE_MODEL: "mock" },
    LLM_REMOTE_URL: `http://127.0.0.1:${(remote.server.address() as AddressInfo).port}`,
  };
  let mote: Service | undefined;
  async function start(settings: Settings): Promise<Service> {
    await mote?.stop();
    const env = Object.entries({ ...base, ...settings }).map(([name, value]) => [`MOTE_${name}`, String(value)]);
    mote = await startService([packagePath("dist/mote.cjs"), "run"], Object.fromEntries(env));
    return mote;
  }
  try {
    return await work({ folder, brokerUrl: broker.url, house: new House(client), remote, start });
  } finally {
    await mote?.stop();
    remote.server.close().closeAllConnections();
    await client.endAsync(true);
    await broker.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

export const descriptorsOf = ({ pid }: Service): number => readdirSync(`/proc/${pid}/fd`).length;

/** With no tool running, these are the models that are loaded. */
export const childrenOf = ({ pid }: Service): string[] =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
