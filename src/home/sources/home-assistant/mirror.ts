import type { Cancel } from "../../../kernel/clock.js";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import type { Command, DeviceSpec, State } from "../../device.js";
import type { SourceContext } from "../source.js";
import { callService, loadAgeMs, loadForecast, loadList } from "./calls.js";
import type { Connection } from "./connection.js";
import { abilitiesOf, DOMAINS, type Domain } from "./domains.js";
import { applyChange, type Change, domainOf, type Entity, entitiesEventSchema } from "./entity.js";
import { type Listing, loadChosen, loadRegistry, type Registry } from "./registry.js";
import { hidesRisk, membersOf } from "./risk.js";

const SOURCE = "homeassistant";
const ENTITIES_MAX = 100_000;
const SETTLE_MS = 500;
/** No event tells of a change to the exposure of an entity that has no registry entry. */
const POLL_EVERY_MS = 60_000;
/** A reading that is younger is not worth a question. */
const FRESH_MS = 60_000;

/** A script that is edited registers its service again. */
const EVENTS = [
  ...["entity", "device", "area", "floor"].map((registry) => `${registry}_registry_updated`),
  ...["homeassistant_started", "core_config_updated", "service_registered"],
];

interface MirrorContext extends Pick<SourceContext, "sink" | "clock"> {
  /** The ids that the home has been given, over this connection or an earlier one. */
  given: Set<string>;
  claim(marks: Set<string>, isPartial: boolean): void;
}

/** Keeps the home the same as Home Assistant's exposed entities, for the life of one connection. */
export class Mirror {
  readonly #entities = new Map<string, Entity>();
  /** The devices whose state this connection has reported. */
  readonly #shown = new Set<string>();
  #registry: Registry | undefined;
  #isLoading = true;
  #isStale = false;
  #isOver = false;
  #cancelTimer: Cancel | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly context: MirrorContext,
  ) {}

  /** Resolves once the home has every device. */
  async start(): Promise<void> {
    const { connection } = this;
    void connection.ended.then(() => {
      this.#isOver = true;
      this.#cancelTimer?.();
    });
    await connection.send({ type: "supported_features", features: { coalesce_messages: 1 } });
    for (const event_type of EVENTS) {
      await connection.subscribe({ type: "subscribe_events", event_type }, () => this.#reloadSoon());
    }
    await connection.subscribe({ type: "subscribe_entities" }, (event) => this.#see(event));
    // Answers come in order, so the first states are here by the end of this.
    await connection.send({ type: "ping" });
    await this.#load();
  }

  async #load(): Promise<void> {
    const { sink, given, claim } = this.context;
    this.#isLoading = true;
    this.#isStale = false;
    const registry = await loadRegistry(this.connection, this.#entities);
    if (this.#isOver) throw await this.connection.ended;
    this.#registry = registry;
    claim(registry.marks, registry.isStarting);
    sink.setAreas(registry.areas);
    for (const id of given) {
      if (!registry.exposed.has(id) || !(this.#entities.has(id) || registry.isStarting)) this.#remove(id);
    }
    for (const id of registry.exposed.keys()) this.#put(id);
    this.#isLoading = false;
    if (this.#isStale) this.#after(SETTLE_MS, () => this.#load());
    else this.#after(POLL_EVERY_MS, () => this.#poll(registry));
  }

  /** Changes come in bursts. The wait runs from the first, so a steady stream cannot put the reload off. */
  #reloadSoon(): void {
    if (!this.#isStale && !this.#isLoading) this.#after(SETTLE_MS, () => this.#load());
    this.#isStale = true;
  }

  async #poll(registry: Registry): Promise<void> {
    const chosen = await loadChosen(this.connection);
    if (this.#isStale || this.#isLoading || this.#registry !== registry) return;
    if (registry.loose.some((id) => chosen.has(id) !== registry.exposed.has(id))) this.#reloadSoon();
    else this.#after(POLL_EVERY_MS, () => this.#poll(registry));
  }

  /** If the work fails, what is exposed is no longer known, so the connection is begun again. */
  #after(delayMs: number, work: () => Promise<void>): void {
    this.#cancelTimer?.();
    if (this.#isOver) return;
    this.#cancelTimer = this.context.clock.after(delayMs, () =>
      work().catch((error) => this.connection.close(new MoteError("unavailable", messageOf(error)))),
    );
  }

  #see(event: unknown): void {
    const { a: added = {}, c: changed = {}, r: removed = [] } = entitiesEventSchema.safeParse(event).data ?? {};
    for (const id of removed) {
      this.#entities.delete(id);
      this.#remove(id);
    }
    for (const [id, parts] of Object.entries(added)) {
      if (!parts || this.#entities.size >= ENTITIES_MAX) continue;
      const entity: Entity = { state: "unknown", attributes: {} };
      applyChange(entity, { "+": parts });
      this.#entities.set(id, entity);
      this.#shown.delete(id);
      if (DOMAINS.has(domainOf(id))) this.#reloadSoon();
    }
    for (const [id, change] of Object.entries(changed)) if (change) this.#change(id, change);
  }

  #change(id: string, change: Change): void {
    const entity = this.#entities.get(id);
    if (!entity) return;
    // The state with which an entity comes back may be one that was stored.
    const isLive = entity.state !== "unavailable";
    const isReshaped = applyChange(entity, change);
    // A scene's risk depends on what its hidden members are.
    if (isReshaped && (domainOf(id) === "cover" || membersOf(entity))) this.#reloadSoon();
    if (!this.#shown.has(id)) return;
    if (isReshaped) this.#put(id);
    this.#report(id, entity, isLive);
  }

  #remove(id: string): void {
    this.#shown.delete(id);
    if (this.context.given.delete(id)) this.context.sink.remove(id);
  }

  #put(id: string): void {
    const { sink, given } = this.context;
    const [entity, listing] = [this.#entities.get(id), this.#registry?.exposed.get(id)];
    if (!entity || !listing) return;
    given.add(id);
    const domain = DOMAINS.get(domainOf(id));
    if (!domain) sink.skip({ id, source: SOURCE, reason: `${domainOf(id)} entities are not supported.` });
    else if (sink.put(this.#describe(id, domain, entity, listing)) && !this.#shown.has(id)) {
      this.#shown.add(id);
      this.#report(id, entity, false);
    }
  }

  #describe(
    id: string,
    domain: Domain,
    entity: Entity,
    { area, aliases, isAuxiliary, marks, reach }: Listing,
  ): DeviceSpec {
    const { attributes } = entity;
    const { kind } = domain;
    const members = domain.services && (reach?.members ?? membersOf(entity));
    const isExposed = (member: string): boolean => this.#registry?.exposed.has(member) ?? false;
    return {
      id,
      source: SOURCE,
      kind,
      name: attributes.friendly_name || id.slice(id.indexOf(".") + 1).replaceAll("_", " "),
      aliases,
      area,
      isAuxiliary,
      marks,
      deviceClass: attributes.device_class,
      ...abilitiesOf(domain, attributes),
      ...domain.describe?.(attributes, this.#registry?.temperatureUnit),
      members,
      risky: reach?.isWhole === false || (members && hidesRisk(members, this.#entities, isExposed)),
      send: (command) => this.#send(id, domain, command),
      refresh: ["todo", "weather", "sensor", "climate"].includes(kind) ? () => this.#refresh(id, domain) : undefined,
    };
  }

  #report(id: string, entity: Entity, isLive: boolean, ageMs = isLive ? undefined : this.#ageMsOf(entity)): void {
    const { sink } = this.context;
    const isAvailable = entity.state !== "unavailable";
    sink.setAvailable(id, isAvailable);
    if (isAvailable) sink.report(id, this.#read(id, entity), isLive, ageMs);
  }

  #read(id: string, { state, attributes }: Entity): State {
    const precision = this.#registry?.exposed.get(id)?.precision;
    const isRounded = precision !== undefined && /^-?\d+\.\d+$/.test(state);
    const shown = isRounded ? String(Number(Number(state).toFixed(precision))) : state;
    const value = state === "unknown" ? undefined : shown;
    return DOMAINS.get(domainOf(id))?.read?.(attributes, value) ?? { value };
  }

  /** Unknown if this board's clock is far behind Home Assistant's. */
  #ageMsOf({ updatedMs = Number.POSITIVE_INFINITY }: Entity): number | undefined {
    const ageMs = this.context.clock.now() - updatedMs;
    return ageMs < -FRESH_MS ? undefined : Math.max(0, ageMs);
  }

  async #send(id: string, domain: Domain, command: Command): Promise<void> {
    await callService(this.connection, id, domain, command);
    if (domain.kind !== "todo") return;
    // The change has been made. If the list cannot be read now, it only stays unconfirmed.
    const list = await loadList(this.connection, id).catch(() => undefined);
    if (list) this.context.sink.report(id, list, true);
  }

  async #refresh(id: string, { kind }: Domain): Promise<void> {
    const { connection } = this;
    const { sink, clock } = this.context;
    const entity = this.#entities.get(id);
    if (!entity || entity.state === "unavailable") return;
    if (kind === "todo") return sink.report(id, await loadList(connection, id), false, 0);
    const forecast = kind === "weather" && (await loadForecast(connection, id, entity.attributes.supported_features));
    if (forecast) sink.report(id, forecast, false, this.#ageMsOf(entity));
    if ((this.#ageMsOf(entity) ?? FRESH_MS) < FRESH_MS) return;
    const ageMs = await loadAgeMs(connection, id, clock);
    if (ageMs !== undefined && !this.#isOver) this.#report(id, entity, false, ageMs);
  }
}
