import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startMosquitto } from "../../../test/real/support/mosquitto.js";
import { fetchModel } from "../../harness/models.js";
import { assistantLamps, type Lamp, mqttLamps } from "./lamps.js";
import { Line } from "./line.js";
import { startRemote } from "./remote.js";
import { Service, type Settings, until } from "./service.js";

export type PeerName = "broker" | "assistant" | "remote" | "hub" | "node" | "model" | "interpreter";
/** `hang` is a silent network, and `freeze` is SIGSTOP. */
export type Kind = "close" | "reset" | "hang" | "freeze";

export interface Peer {
  name: string;
  kinds: Kind[];
  /** /readyz waits for it. */
  isAwaited: boolean;
  line?: Line;
  /** Comes before the turn. */
  prepare?(kind: Kind): Promise<unknown>;
  strike(kind: Kind): void;
  restore(kind: Kind): unknown;
  /** Whether Mote has a connection to it or a process for it, which is the least that being ready takes. */
  isAttached(): boolean;
}

const NETWORK: Kind[] = ["close", "reset", "hang"];
const STALL_S = 2;

const behind = (name: PeerName, line: Line, isAwaited: boolean): Peer => ({
  name,
  kinds: NETWORK,
  isAwaited,
  line,
  strike: (kind) => line.set(kind === "freeze" ? "hang" : kind),
  restore: () => line.set("open"),
  isAttached: () => line.isInUse,
});

/** A home whose Mote has the named peers. With a hub or a node among them, it is that, and its other end is asked. */
export class Rig {
  readonly peers: Peer[] = [];
  /** For each source of devices. */
  readonly lamps: Lamp[][] = [];
  readonly services: Service[] = [];
  readonly #folder = mkdtempSync(join(tmpdir(), "mote-peers-"));
  readonly #closers: (() => unknown)[] = [];

  async build(names: PeerName[]): Promise<Service> {
    const has = (name: PeerName): boolean => names.includes(name);
    const hub = has("node") ? await this.#start({ HUB: true }) : undefined;
    const home: Service = await this.#start({
      ...(hub && (await this.#link("node", hub, () => home))),
      ...(has("broker") && (await this.#broker())),
      ...((has("assistant") || !has("broker")) && (await this.#assistant(has("assistant")))),
      ...(has("remote") && (await this.#remote(!has("model")))),
      ...(has("model") && { LLM_LOCAL_MODEL: await fetchModel("smollm2-360m"), LLM_LOCAL_PRELOAD: true }),
      ...(has("interpreter") && (await interpreter())),
      ...(has("hub") && { HUB: true, HUB_TICK_S: 1 }),
    });
    if (has("model") || has("interpreter")) this.peers.push(worker(home));
    return hub ?? (has("hub") ? this.#start(await this.#link("hub", home, () => home)) : home);
  }

  async close(): Promise<void> {
    await Promise.all(this.services.map((service) => service.stop("SIGKILL")));
    await Promise.all(this.#closers.map((close) => close()));
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #start(settings: Settings): Promise<Service> {
    const noModels = { LLM_LOCAL_MODEL: "none", INTERPRETER_MODEL: "none", EMBEDDING_MODEL: "none" };
    const usual = { ...noModels, EXPERIENCE: "off", LLM_CACHE_S: 0, LLM_REPLY_TOKENS: 48, LLM_LOCAL_THREADS: 1 };
    const service = new Service(mkdtempSync(join(this.#folder, "home-")), { ...usual, ...settings });
    this.services.push(service);
    await service.start();
    return service;
  }

  #line(port: () => number, isCalledBack = false): Line {
    const line = new Line(port, isCalledBack);
    this.#closers.push(() => line.close());
    return line;
  }

  async #broker(): Promise<Settings> {
    const broker = await startMosquitto();
    const { lamps, isListening, close } = mqttLamps(broker.url);
    const line = this.#line(() => broker.port);
    this.#closers.push(close, broker.stop);
    this.lamps.push(lamps);
    this.peers.push({
      ...behind("broker", line, true),
      strike(kind) {
        if (kind === "close") void broker.stop();
        line.set(kind === "freeze" ? "hang" : kind);
      },
      async restore(kind) {
        if (kind === "close") await broker.restart();
        await until(isListening);
        line.set("open");
      },
    });
    await until(isListening);
    return { MQTT_URL: `mqtt://${await line.listen()}` };
  }

  async #assistant(isPeer: boolean): Promise<Settings> {
    const { lamps, server, close } = await assistantLamps();
    const line = this.#line(() => Number(new URL(server.url).port));
    this.#closers.push(close);
    this.lamps.push(lamps);
    if (isPeer) this.peers.push(behind("assistant", line, true));
    return { HA_URL: `http://${await line.listen()}`, HA_TOKEN: server.token };
  }

  /** Both back ends are one server behind one line, so the second takes a turn over only if that returns in time. */
  async #remote(hasSecond: boolean): Promise<Settings> {
    const { port, server } = await startRemote();
    const line = this.#line(() => port);
    const url = `http://${await line.listen()}`;
    this.#closers.push(() => server.close());
    this.peers.push(behind("remote", line, false));
    const second = hasSecond && { LLM_REMOTE2_URL: url, LLM_REMOTE2_MODEL: "mock" };
    return { REFLEX: false, LLM_REMOTE_URL: url, LLM_REMOTE_MODEL: "mock", LLM_REMOTE_TIMEOUT_S: STALL_S, ...second };
  }

  /** The settings of a node of `hub`. `mote` gives the end that is struck. */
  async #link(name: "hub" | "node", hub: Service, mote: () => Service): Promise<Settings> {
    const line = this.#line(() => hub.port, name === "node");
    this.peers.push({
      ...behind(name, line, false),
      kinds: [...NETWORK, "freeze"],
      strike(kind) {
        if (kind === "close" || kind === "reset") void mote().stop(kind === "close" ? "SIGTERM" : "SIGKILL");
        if (kind === "freeze") mote().signal("SIGSTOP");
        else if (kind !== "close") line.set(kind);
      },
      async restore(kind) {
        mote().signal("SIGCONT");
        line.set("open");
        if (kind === "close" || kind === "reset") await mote().start();
      },
    });
    const { code } = await hub.control((client) => client.request("pairingCode", {}));
    return { HUB_URL: `ws://${await line.listen()}`, HUB_TOKEN: code };
  }
}

/** The model process. A short stall limit is set only for a freeze, since a slow machine could not load within it. */
function worker(home: Service): Peer {
  const limit = (LLM_LOCAL_STALL_S: number | null): Promise<unknown> =>
    home.control((client) =>
      client.request("configure", { LLM_LOCAL_STALL_S }).then(() => client.request("reload", {})),
    );
  let struck: number[] = [];
  const signal = (name: NodeJS.Signals): void => {
    for (const pid of home.children()) if (struck.includes(pid)) process.kill(pid, name);
  };
  let isEnded = false;
  return {
    name: "worker",
    kinds: ["close", "reset", "freeze"],
    isAwaited: true,
    prepare: async (kind) => kind === "freeze" && limit(STALL_S),
    strike(kind) {
      [struck, isEnded] = [home.children(), kind !== "freeze"];
      signal(kind === "freeze" ? "SIGSTOP" : kind === "close" ? "SIGTERM" : "SIGKILL");
    },
    async restore(kind) {
      if (kind === "freeze") await limit(null);
      signal("SIGCONT");
    },
    isAttached: () => home.children().some((pid) => !(isEnded && struck.includes(pid))),
  };
}

async function interpreter(): Promise<Settings> {
  const INTERPRETER_MODEL = await fetchModel("minilm-l6");
  // Without a general model there is no interpreter. This one is never asked while the interpreter works.
  return { LLM_LOCAL_MODEL: "/nowhere.gguf", INTERPRETER_MODEL, INTERPRETER_PRELOAD: true };
}
