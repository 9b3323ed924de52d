import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import mqtt from "mqtt";
import * as z from "zod/mini";
import { Client } from "../../../src/cli/client.js";
import { packagePath } from "../../../src/kernel/paths.js";
import { type Mosquitto, startMosquitto } from "../../../test/real/support/mosquitto.js";
import { polling, type Until } from "../trial.js";

const DOSERS = 64;
const WAIT_MS = 60_000;
const MOTE: string = packagePath("dist", "mote.cjs");
const { code } = transformSync(readFileSync(join(import.meta.dirname, "probe.ts")), { loader: "ts", minify: true });
const PROBE = `data:text/javascript,${encodeURIComponent(code)}`;
const SETTINGS = {
  LLM_LOCAL_MODEL: "none",
  WS_PORT: 0,
  LOG_LEVEL: "warn",
  APPROVAL_TIMEOUT_S: 3600,
  TOOL_RATE_MAX: 1_000_000,
  NOTICES_MAX: 4096,
  CONFIRM_WAIT_MS: 25_000,
  TASKS_RUNNING_MAX: 64,
  // Small, so that kills fall into rotation and compaction.
  JOURNAL_MAX_KB: 32,
  TRACE_MAX_KB: 4,
  SESSION_MAX_KB: 4,
};

const commandSchema = z.object({ brightness: z.number() });

/** A command that no other is like, so that the device can count how often it came. */
export interface Dose {
  name: string;
  value: number;
}

export const until: Until = polling(10, WAIT_MS);

/** A real broker, with devices that count what they are told: dosers and a door. */
export class House {
  unlocks = 0;
  lastDose: Dose | undefined;
  readonly #counts = new Map<string, number>();
  #serial = 0;

  private constructor(
    readonly broker: Mosquitto,
    private readonly devices: mqtt.MqttClient,
  ) {}

  static async open(): Promise<House> {
    const broker = await startMosquitto({ config: ["set_tcp_nodelay true"] });
    const house = new House(broker, await mqtt.connectAsync(broker.url));
    await house.#announce();
    return house;
  }

  newDose(): Dose {
    const n = this.#serial++;
    if (n >= DOSERS * 100) throw new Error("The house has run out of doses that differ. Add dosers.");
    return { name: `Doser ${n % DOSERS}`, value: 1 + Math.floor(n / DOSERS) };
  }

  countOf({ name, value }: Dose): number {
    return this.#counts.get(`${name}/${value}`) ?? 0;
  }

  async close(): Promise<void> {
    await this.devices.endAsync(true);
    await this.broker.stop();
  }

  async #announce(): Promise<void> {
    const { devices } = this;
    devices.on("message", (topic, payload) => {
      if (topic === "door/0/set") return void this.unlocks++;
      const dose = {
        name: `Doser ${topic.split("/")[1]}`,
        value: commandSchema.parse(JSON.parse(`${payload}`)).brightness,
      };
      this.#counts.set(`${dose.name}/${dose.value}`, this.countOf(dose) + 1);
      this.lastDose = dose;
      devices.publish(topic.replace("/set", ""), payload);
    });
    await devices.subscribeAsync("+/+/set");
    const announce = (topic: string, config: object): Promise<unknown> =>
      devices.publishAsync(`homeassistant/${topic}/config`, JSON.stringify(config), { retain: true, qos: 1 });
    await announce("lock/door", { name: "Door", command_topic: "door/0/set" });
    for (let n = 0; n < DOSERS; n++) {
      const topics = { state_topic: `doser/${n}`, command_topic: `doser/${n}/set` };
      await announce(`light/doser${n}`, {
        name: `Doser ${n}`,
        schema: "json",
        brightness: true,
        brightness_scale: 100,
        ...topics,
      });
    }
  }
}

export interface Place {
  /** The data folder as the service sees it, and as this process does. */
  home: string;
  seenAt?: string;
  /** The command that leads to where it runs. */
  enter?: string[];
}

const running = new Set<Mote>();
process.once("exit", () => {
  for (const mote of running) mote.kill();
});

/** One process of the built `mote`. */
export class Mote {
  output = "";
  isOver = false;
  /** Its exit status, or the signal that ended it. */
  readonly ended: Promise<number | string>;
  readonly #child: ChildProcess;

  constructor(
    house: House,
    private readonly place: Place,
    args: string[],
    probe: NodeJS.ProcessEnv = {},
  ) {
    const settings = Object.entries({ ...SETTINGS, MQTT_URL: house.broker.url, HOME: place.home });
    const env = {
      PATH: process.env.PATH,
      ...probe,
      ...Object.fromEntries(settings.map(([name, value]) => [`MOTE_${name}`, `${value}`])),
    };
    const node = [process.execPath, "--import", PROBE, MOTE];
    const [program = "", ...words] = [...(place.enter ?? []), ...node, ...args];
    const child = spawn(program, words, { env, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        this.output = `${this.output}${chunk}`.slice(-4000);
      });
    }
    this.#child = child;
    running.add(this);
    this.ended = once(child, "close").then(([status, signal]) => {
      this.isOver = true;
      running.delete(this);
      return signal ?? status;
    });
  }

  readonly kill = (): void => void this.#child.kill("SIGKILL");

  /** Undefined if it ended first, or never came up. */
  async connect(): Promise<Client | undefined> {
    let client: Client | undefined;
    await until(async () => {
      client = await Client.connect(this.place.seenAt ?? this.place.home).catch(() => undefined);
      return client !== undefined || this.isOver;
    });
    if (client) client.onFrame = () => {};
    return client;
  }

  stop(): Promise<number | string> {
    this.#child.kill();
    const timer = setTimeout(this.kill, WAIT_MS);
    return this.ended.finally(() => clearTimeout(timer));
  }
}
