import { existsSync } from "node:fs";
import { join } from "node:path";
import { CHANNELS, CHAT_APPS } from "../channels/index.js";
import { TOOL_FAMILIES } from "../tools/index.js";
import { Agent, type AgentOptions } from "./agent/agent.js";
import { HUB_CHANNEL, NODE_CHANNEL } from "./agent/lender.js";
import { fileName, Sessions } from "./agent/sessions.js";
import type { Channel, ChannelContext } from "./api/channel.js";
import type { Services } from "./api/services.js";
import { Control } from "./home/control.js";
import { Home } from "./home/home.js";
import { DEVICE_SET } from "./home/select.js";
import { awaitAnswers, outageOf, startSources } from "./home/sources/sources.js";
import { Bus } from "./kernel/bus.js";
import { abortable, type Clock, systemClock, within } from "./kernel/clock.js";
import type { Settings } from "./kernel/config/settings.js";
import type { Config } from "./kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "./kernel/errors.js";
import { Health } from "./kernel/health.js";
import { loadIdentity } from "./kernel/identity.js";
import { createLog, type Log } from "./kernel/log.js";
import { MemoryGuard } from "./kernel/memory-guard.js";
import { type MemoryReading, readMemory } from "./kernel/memory-probe.js";
import { ControlSocket } from "./kernel/net/control-socket.js";
import type { HttpPort, RequestHandler } from "./kernel/net/http-port.js";
import type { RunningHttpPort } from "./kernel/net/http-server.js";
import type { MqttLink } from "./kernel/net/mqtt-link.js";
import type { NetworkWatch, NetworkWatchOptions } from "./kernel/net/network-watch.js";
import type { Resolver } from "./kernel/net/web.js";
import { once } from "./kernel/once.js";
import { Pool } from "./kernel/pool.js";
import { ownedFolders } from "./kernel/storage/durable.js";
import { Tally } from "./kernel/tally.js";
import { Tracer } from "./kernel/trace.js";
import { type Caller, type Chat, isPhone, personOf, type Role, type Scope } from "./kernel/trust.js";
import { Backends } from "./llm/backends.js";
import { type Embed, firstOf } from "./llm/helpers.js";
import { staysLocal } from "./llm/order.js";
import { isMemorys, Memory } from "./memory/memory.js";
import type { RunningFleet } from "./mesh/fleet/index.js";
import type { RunningHub } from "./mesh/hub/index.js";
import type { RunningNode } from "./mesh/node/index.js";
import type { MeshParts } from "./mesh/parts.js";
import { Agenda } from "./tasks/agenda.js";
import { isAgendas } from "./tasks/units.js";
import { EXTENSIONS } from "./toolbox/extensions.js";
import type { Host } from "./toolbox/family.js";
import { Journal } from "./toolbox/journal.js";
import { Policy } from "./toolbox/policy.js";
import { Registry } from "./toolbox/registry.js";
import type { Skill } from "./toolbox/skills/library.js";
import type { Tool } from "./toolbox/tool.js";
import { Toolbox } from "./toolbox/toolbox.js";
import { Workspace } from "./toolbox/workspace.js";

/** How long the first command waits for the sources' devices. After that, it is told what is missing. */
const SETTLE_MS = 5000;
const CHANNEL_NAME = /^[a-z][a-z0-9-]{0,31}$/;

interface RuntimeOptions {
  /** A service opens its network channels. A command that runs for a moment only reaches out. */
  isService: boolean;
  tools?: readonly Tool[];
  channels?: readonly Channel[];
  writeLog?(line: string): void;
  clock?: Clock;
  readMemory?(): MemoryReading;
  readNetwork?: NetworkWatchOptions["read"];
  workerPath?: string;
  resolve?: Resolver;
}

/** The only place where the parts meet. Building one does no I/O; `start` does. */
export class Runtime {
  readonly config: Config;
  readonly log: Log;
  readonly health: Health;
  readonly guard: MemoryGuard;
  readonly pool: Pool;
  readonly tracer: Tracer;
  readonly tally: Tally;
  readonly home: Home;
  readonly registry: Registry;
  readonly toolbox: Toolbox;
  readonly models: Backends;
  readonly bus: Bus;
  readonly socket = new ControlSocket();
  /** Loaded by a service that listens, or by the first command that needs it. */
  readonly voice = once(async () => {
    const { Voice } = await import("./voice/voice.js");
    const hub = () => (this.config.HUB_URL ? this.#joined().then(({ borrowing }) => borrowing.speech) : undefined);
    const voice = new Voice({ ...this.#host, hub, guard: this.guard, inbox: this.bus.inbox("voice") });
    this.#host.onStop(() => voice.stop());
    return voice;
  });
  /** Phones' tokens and browsers' cookies. */
  readonly keyring = once(async () => {
    const { Keyring } = await import("./kernel/net/http-keyring.js");
    return new Keyring({ ...this.#host, onWithdrawn: () => this.http?.recheck() });
  });
  readonly pairing = once(async () => new (await import("./kernel/chats/pairing.js")).Pairing(this.#host));
  readonly agenda: Agenda;
  readonly memory: Memory;
  http: RunningHttpPort | undefined;
  hub: RunningHub | undefined;
  node: RunningNode | undefined;
  fleet: RunningFleet | undefined;
  #network: NetworkWatch | undefined;
  readonly #clock: Clock;
  readonly #folder: string;
  readonly #host: Host;
  readonly #workspace: Workspace;
  /** A service joins its hub as it starts, and a command that runs for a moment only if it comes to need it. */
  readonly #joined = once(async () => {
    this.node = (await import("./mesh/node/index.js")).startNode(this.#meshParts());
    return this.node;
  });
  readonly #hubsEmbedder: Embed = async (...request) => {
    const node = await this.#joined();
    // Indexing may outlast the stop of the mesh, and then nothing else would end this link.
    if (this.#started.length === 0) node.stop();
    return node.borrowing.embed(...request);
  };
  readonly #skills = once(async () => new (await import("./toolbox/skills/library.js")).SkillLibrary(this.#host));
  readonly #results = once(
    async () => new (await import("./toolbox/results.js")).Results(join(this.#folder, "results")),
  );
  readonly #policy = new Policy((id) => this.home.get(id));
  readonly #journal: Journal;
  readonly #sessions: Sessions;
  /** Undone in reverse order by `stop`. */
  readonly #started: (() => unknown)[] = [];
  /** Families start when they are first needed, but stop in their place: after the last turn, before the sources. */
  readonly #toolStops: (() => unknown)[] = [];

  constructor(
    readonly settings: Settings,
    private readonly options: RuntimeOptions,
  ) {
    const { config, redact, inputs } = settings;
    const { folder } = inputs;
    const { clock = systemClock, writeLog = (line) => void process.stderr.write(line), workerPath } = options;
    const log = createLog({ level: () => config.LOG_LEVEL, redact, write: writeLog });
    const base = { config, clock, log, redact, folder };
    this.config = config;
    this.log = log;
    this.#clock = clock;
    this.#folder = folder;
    this.health = new Health(log);
    this.#host = {
      ...base,
      web: async (request) => (await import("./kernel/net/web-client.js")).request(request, config, options.resolve),
      warn: (name, problem) => this.health.warning(name)(problem),
      hide: (secret) => settings.hide(secret),
      onStop: (stop) => this.#toolStops.push(stop),
    };
    const tally = new Tally(clock);
    this.tally = tally;
    this.guard = new MemoryGuard({ ...base, tally, read: options.readMemory ?? readMemory });
    this.pool = new Pool(config.POOL_BLOCKS, config.TOOL_OUTPUT_MAX_KB * 1024);
    this.tracer = new Tracer({ ...base, bytesMax: config.TRACE_MAX_KB * 1024 });
    this.tracer.listeners.add((turn) => tally.turn(turn));
    const ownArea = config.HUB_URL && config.NODE_AREA;
    this.home = new Home(config.DEVICES_MAX, { config, clock, ownArea, outage: () => outageOf(this.health) });
    this.registry = new Registry(folder, log);
    this.#journal = new Journal({
      ...base,
      bytesMax: config.JOURNAL_MAX_KB * 1024,
      stateFor: ({ name, args }) => {
        const device = name === DEVICE_SET ? this.home.get(Object(args).name) : undefined;
        return device?.kind === "todo" ? undefined : device?.state;
      },
    });
    this.#sessions = new Sessions(join(folder, "sessions"), config, log);
    this.models = new Backends({ ...this.#host, redact, guard: this.guard, workerPath, network: () => this.#network });
    const { guard, pool, tracer, home, registry, models } = this;
    this.toolbox = new Toolbox({
      ...base,
      registry,
      pool,
      tally,
      policy: this.#policy,
      journal: this.#journal,
      results: this.#results,
      ceilingOf: (who) => this.#ceilingOf(who),
    });
    this.memory = new Memory({
      ...this.#host,
      home,
      registry,
      toolbox: this.toolbox,
      embed: firstOf(() => [models.vectors, ...this.#lentEmbedders()], this.health.warning("embedder")),
      shunsEmbedder: (caller) => this.#lentEmbedders().some(Boolean) && this.#chatStaysLocal(caller),
      scrub: (...what) => this.#scrub(...what),
      holders: async (...what) => (await import("./tasks/leftovers.js")).holders(this.agenda, ...what),
    });
    const thinking: AgentOptions = {
      ...base,
      memory: this.memory,
      home,
      registry,
      models,
      tracer,
      toolbox: this.toolbox,
      sessions: this.#sessions,
      skills: () => this.skills(),
      lender: () =>
        config.HUB_URL && !this.node?.borrowing.isForeign
          ? async (loan) => (await this.#joined()).borrowing.ask(loan)
          : undefined,
    };
    const agent = new Agent(thinking);
    this.bus = new Bus({ ...base, admit: () => guard.admit(), handle: (inbound) => agent.handle(inbound) });
    this.#workspace = new Workspace(join(folder, "workspace"), config);
    const stores = { workspace: this.#workspace, journal: this.#journal, results: this.#results };
    const scopeOf = async (channel: string): Promise<Scope | undefined> =>
      channel === HUB_CHANNEL ? new (await import("./mesh/node/offer.js")).Offer(this) : undefined;
    const isRevoked = async (who: Chat): Promise<boolean> => !(await this.#ceilingOf(who));
    this.agenda = new Agenda({ ...thinking, ...this.#host, ...stores, redact, scopeOf, isRevoked, bus: this.bus });

    guard.onPressure("caches", () => this.#sessions.shrink());
    guard.onPressure("model", () => models.unload());
    settings.onChange((changed) => models.onSettingsChanged(changed));
  }

  async skills(): Promise<Skill[]> {
    return this.config.SKILLS ? (await this.#skills()).list() : [];
  }

  /** What the HTTP API reads back. */
  get parts(): { clock: Clock; journal: Journal; policy: Policy; sessions: Sessions; workspace: Workspace } {
    return {
      clock: this.#clock,
      journal: this.#journal,
      policy: this.#policy,
      sessions: this.#sessions,
      workspace: this.#workspace,
    };
  }

  get isService(): boolean {
    return this.options.isService;
  }

  /**
   * Throws `busy` if another process owns the data folder. If it throws, nothing is left running.
   * `impatience` ends the wait for the broker, for a caller that is about to stop.
   */
  async start(impatience: AbortSignal = new AbortController().signal): Promise<void> {
    try {
      await this.socket.claim(this.#folder);
      ownedFolders.set(this.#folder, this.config);
      this.#started.push(
        () => this.socket.close(),
        () => ownedFolders.delete(this.#folder),
      );
      for (const warning of this.settings.warnings) this.log.warn(warning);
      await this.#startUnits(impatience);
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** A part that fails to stop does not keep the others from it. */
  stop(): Promise<void> {
    return this.#undo(this.#started);
  }

  /** Asks whatever has let someone in whether it still would, and as what. Other doors know no persons. */
  async #ceilingOf(who: Chat): Promise<Role | undefined> {
    const [{ channel }, sender] = [who, personOf(who)];
    if (this.options.channels?.some(({ name }) => name === channel)) return "owner";
    if (channel === "telegram" || channel === "feishu" || channel === "wechat") {
      return (await this.pairing()).roleOf(channel, sender);
    }
    if (channel === NODE_CHANNEL) {
      const roster = this.hub?.hub ?? new (await import("./mesh/hub/roster.js")).Roster(this.#host);
      return roster.members().some(({ id }) => id === sender) ? "owner" : undefined;
    }
    return isPhone(who) ? (await this.keyring()).list().find(({ id }) => id === sender)?.role : "owner";
  }

  #lentEmbedders(): (Embed | undefined)[] {
    const { LLM_PROFILE, HUB_URL, NODE_BORROW } = this.config;
    const hubs = HUB_URL && NODE_BORROW ? this.#hubsEmbedder : undefined;
    return LLM_PROFILE === "local-only" ? [] : [hubs, this.fleet?.embed];
  }

  /** By the chat's file, so that it holds for the calls of its jobs and tasks too. */
  #chatStaysLocal(caller: Caller): boolean {
    return staysLocal(this.config, this.#sessions.peek(caller, fileName(caller)).notes.route);
  }

  async #scrub(texts: readonly string[], channel?: string): Promise<void> {
    const { eraserOf, scrubRecords } = await import("./memory/notes/scrub.js");
    const erase = eraserOf(texts);
    for (const { erasures } of [this.#journal, this.tracer]) erasures.add(erase);
    this.#sessions.scrub(erase, channel);
    // With no setting named, this only drops the cached answers and failures.
    this.models.onSettingsChanged([]);
    this.health.warning("forgetting")(scrubRecords(this.#folder, erase, channel).join(" ") || undefined);
    if (!["backups", ".restore-draft"].some((name) => existsSync(join(this.#folder, name)))) return;
    const { scrubBackups } = await import("./kernel/storage/scrub-backups.js");
    this.health.warning("backups")((await scrubBackups(this.#folder, texts, channel)) || undefined);
  }

  async #undo(stops: (() => unknown)[]): Promise<void> {
    for (const stop of stops.splice(0).reverse()) {
      try {
        await stop();
      } catch (error) {
        this.log.warn(`while stopping: ${messageOf(error)}`);
      }
    }
  }

  async #startUnits(impatience: AbortSignal): Promise<void> {
    const { config, log, settings, guard, socket } = this;
    const starting = this.health.unit("runtime");
    const { installation, token } = loadIdentity(this.#folder, log);
    settings.useGeneratedToken(token);
    guard.start();
    this.toolbox.start();
    this.#started.push(
      () => guard.stop(),
      () => this.#journal.close(),
      () => this.tracer.close(),
      () => this.#sessions.shrink(),
      () => this.models.close(),
      () => this.memory.stop(),
    );

    if (this.isService && config.NETWORK_WATCH) await this.#watchNetwork();
    if (this.memory.has("experience"))
      (await import("./memory/experience/nicknames.js")).giveNicknames(this.memory.parts);
    const mqtt = config.MQTT_URL ? await this.#startMqtt(installation) : undefined;
    const attempts = await this.#startSources(mqtt);
    await this.#addTools(mqtt);
    const http = this.options.isService && config.WS ? await this.#startHttp() : undefined;
    const onNetwork = this.#network?.onChange.bind(this.#network);
    await this.#startChannels({ ...this.#channelParts(), mqtt, http, onNetwork });
    if (this.options.isService && config.WYOMING_PORT) await this.#startWyoming();
    this.#started.push(
      () => this.hub?.stop(),
      () => this.node?.stop(),
      () => this.fleet?.stop(),
    );
    if (this.options.isService) await this.#startMesh(http, mqtt, installation);
    else if (config.HUB) (await import("./mesh/hub/absent.js")).recallNodes(this.#meshParts());
    // Stopped before the channels, so that every message still gets its last frame.
    this.#started.push(() => this.bus.close());
    this.#started.push(() => this.agenda.stop());
    if (this.options.isService && config.LLM_LOCAL_PRELOAD) this.models.keepLoaded(this.health.unit("model"));
    if (this.options.isService && config.INTERPRETER_PRELOAD)
      this.models.keepEncodersLoaded(this.health.unit("interpreter"));

    const settled = Promise.all([...attempts, mqtt?.firstAttempt]).then(() => mqtt?.settled());
    await within(
      this.#clock,
      SETTLE_MS,
      abortable(settled, impatience).catch(() => {}),
    );
    if (!this.options.isService) await awaitAnswers({ home: this.home, clock: this.#clock });
    if (this.isService && (config.VOICE || config.VOICE_SATELLITES.length > 0)) (await this.voice()).start();
    await (this.isService ? this.agenda.start() : this.agenda.load(["outbox"]));
    socket.serve(async (line, cut, peer) => (await import("./control/serve.js")).serve(this, line, cut, peer));
    starting.up();
  }

  async #watchNetwork(): Promise<void> {
    const { NetworkWatch } = await import("./kernel/net/network-watch.js");
    const network = new NetworkWatch({ ...this.#host, read: this.options.readNetwork });
    this.#network = network;
    this.#started.push(() => network.stop());
  }

  async #startMqtt(installation: string): Promise<MqttLink> {
    const { startMqtt } = await import("./kernel/net/mqtt-start.js");
    const { config, clock, log } = this.#host;
    const onStop = (stop: () => unknown): unknown => this.#started.push(stop);
    const { health, isService: announce } = this;
    return startMqtt({ config, clock, log, health, installation, announce, onStop, network: this.#network });
  }

  /** Resolves once they are started, to the promises of their first attempts. */
  async #startSources(mqtt: MqttLink | undefined): Promise<(Promise<void> | undefined)[]> {
    const { config, clock, log, folder } = this.#host;
    const { home, health } = this;
    const parts = {
      config,
      clock,
      log,
      folder,
      home,
      health,
      mqtt,
      board: this.settings.board,
      network: this.#network,
    };
    const attempts: (Promise<void> | undefined)[] = [];
    for await (const source of startSources(parts)) {
      this.#started.push(() => source.stop());
      for (const tool of source.tools ?? []) this.registry.add(tool);
      if (source.notify) this.agenda.connect({ notifyHome: source.notify });
      attempts.push(source.firstAttempt);
    }
    return attempts;
  }

  async #addTools(mqtt: MqttLink | undefined): Promise<void> {
    const { config, home, registry } = this;
    const control = new Control(home, config, this.#clock);
    const policy = await this.#policy.watch(this.#folder, { ...this.#host, warn: this.health.warning("policy file") });
    this.#started.push(() => policy.stop());
    this.#started.push(
      () => control.stop(),
      () => this.#undo(this.#toolStops),
    );
    const services: Services = {
      ...this.#host,
      home,
      control,
      mqtt,
      workspace: this.#workspace,
      results: this.#results,
      skills: this.#skills,
      see: async (picture, question, signal, caller) => {
        if (!caller || !this.#chatStaysLocal(caller)) return this.models.see(picture, question, signal);
        throw new MoteError("refused", "No picture is sent to a vision model under local-only (LLM_PROFILE, /model).");
      },
      runCode: async (code, context) => (await import("./toolbox/sandbox/sandbox.js")).runCode(code, context),
    };
    for (const tool of this.options.tools ?? []) registry.add(tool);
    for (const family of [...TOOL_FAMILIES, ...EXTENSIONS]) {
      const { name, isOn, load } = family;
      const mayHave = TOOL_FAMILIES.includes(family)
        ? (tool: string) => !isAgendas(tool) && !isMemorys(tool)
        : undefined;
      const open = () => (isOn(config, this.#folder) ? load().then((family) => family.default(services)) : undefined);
      registry.addSupplier({ name, open, mayHave, warn: this.health.warning(`${name} tools`) });
    }
    this.agenda.connect({ mqtt });
    this.agenda.offerTools();
    this.memory.offerTools();
    await registry.update(DEVICE_SET);
    // What the owner has added is tried at once, so that a mistake shows in the log. Nothing waits for it.
    if (this.isService && EXTENSIONS.some(({ isOn }) => isOn(config, this.#folder))) void registry.update();
  }

  async #startHttp(): Promise<HttpPort> {
    const { config, health, registry, toolbox, agenda } = this;
    const { startHttpPort } = await import("./kernel/net/http-server.js");
    const mcp = once(async () =>
      (await import("./toolbox/mcp/http.js")).serveMcp({ ...this.#host, registry, toolbox }),
    );
    const routes = new Map<string, RequestHandler>();
    if (config.MCP_SERVER) routes.set("/mcp", async (...exchange) => (await mcp())(...exchange));
    const serveHook: RequestHandler = async (...exchange) => (await agenda.rules()).serveHook(...exchange);
    const hooks = (): RequestHandler | undefined => (config.RULES && agenda.hasStored("rules") ? serveHook : undefined);
    const web = once(() => import("./web/index.js"));
    const http = await startHttpPort({
      ...this.#host,
      routes,
      hooks,
      keyring: this.keyring,
      web: async (...exchange) => (config.CONSOLE || config.HTTP_API) && (await web()).serveWeb(this, ...exchange),
      ready: () => health.ready,
    });
    this.http = http;
    this.settings.onChange(() => http.recheck());
    this.#started.push(() => http.stop());
    health.unit("http").up(`listening on ${config.WS_HOST}:${http.port}`);
    return http;
  }

  #meshParts(): MeshParts {
    const { home, registry, toolbox, bus, health } = this;
    return { ...this.#host, home, registry, toolbox, bus, health, journal: this.#journal, network: this.#network };
  }

  async #startMesh(http: HttpPort | undefined, mqtt: MqttLink | undefined, installation: string): Promise<void> {
    const { config, voice } = this;
    const { redact } = this.settings;
    const parts = { ...this.#meshParts(), voice, redact, embed: this.models.vectors };
    if (http && config.HUB) this.hub = await (await import("./mesh/hub/index.js")).startHub({ ...parts, http });
    if (config.HUB_URL) await this.#joined();
    if (mqtt && (config.FLEET || config.FLEET_DISCOVERY || config.MQTT_TOPIC_IN.startsWith("$share/"))) {
      this.fleet = (await import("./mesh/fleet/index.js")).startFleet({ ...parts, mqtt, installation });
    }
  }

  async #startWyoming(): Promise<void> {
    const { serveWyoming } = await import("./voice/wyoming/server.js");
    await this.health.starting("wyoming channel", async (status) => {
      const server = await serveWyoming({
        ...this.#host,
        status,
        inbox: this.bus.inbox("wyoming"),
        areaOf: (id) => this.home.areaOfHardware(id),
      });
      this.#started.push(() => server.stop());
    });
  }

  #channelParts(): Omit<ChannelContext, "inbox" | "status"> {
    const { config, log, web, clock, folder } = this.#host;
    const transcribe: ChannelContext["transcribe"] = async (samples, signal) =>
      (await this.voice()).speech.wordsIn({ rate: 16_000, samples }, signal);
    return { config, log, web, clock, folder, transcribe, socket: this.socket, pairing: this.pairing };
  }

  /** Only a service connects to chat apps, so a bad token would otherwise go unseen. */
  async probeChatApps(): Promise<void> {
    const probes = CHAT_APPS.filter(({ isOn }) => !this.isService && isOn(this.config)).map(async ({ load }) => {
      const { name, probe } = (await load()).default;
      await probe({
        ...this.#channelParts(),
        inbox: this.bus.inbox(name),
        status: this.health.unit(`${name} channel`),
      });
    });
    await Promise.all(probes);
  }

  async #startChannels(shared: Omit<ChannelContext, "inbox" | "status">): Promise<void> {
    const { isService, channels: added = [] } = this.options;
    const units = CHANNELS.filter(({ isOn, serviceOnly }) => isOn(this.config) && (isService || !serviceOnly));
    const channels = [...(await Promise.all(units.map(({ load }) => load()))).map((unit) => unit.default), ...added];
    for (const [n, channel] of channels.entries()) {
      const { name } = channel;
      if (!CHANNEL_NAME.test(name) || channels.findIndex((other) => other.name === name) !== n) {
        throw new MoteError("usage", `The channel name "${name}" must be unique and match ${CHANNEL_NAME}.`);
      }
      await this.health.starting(`${name} channel`, async (status) => {
        const running = await channel.start({ ...shared, status, inbox: this.bus.inbox(name) });
        this.#started.push(() => running.stop());
      });
    }
  }
}
