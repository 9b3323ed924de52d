import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { type WebSocket, WebSocketServer } from "ws";
import * as z from "zod/mini";

type Json = Record<string, unknown>;

export interface MockEntity {
  state: string;
  attributes: Json;
  updatedS?: number;
  /** Fields of its registry entry. Null for an entity that has none. */
  entry?: Json | null;
  /** Null while no choice is stored. True when absent. */
  exposed?: boolean | null;
}

const ids = z.array(z.string());
const entity = { entity_id: z.string() };

/** Like the real server, the mock refuses a command that has any other field. */
const FIELDS: Record<string, z.core.$ZodLooseShape> = {
  supported_features: { features: z.object({ coalesce_messages: z.literal(1) }) },
  subscribe_events: { event_type: z.string() },
  unsubscribe_events: { subscription: z.number() },
  "config/entity_registry/get_entries": { entity_ids: ids },
  "homeassistant/expose_new_entities/get": { assistant: z.literal("conversation") },
  "script/config": entity,
  "todo/item/list": entity,
  render_template: { template: z.string(), variables: z.object({ id: z.string() }) },
  call_service: {
    domain: z.string(),
    service: z.string(),
    target: z.strictObject(entity),
    service_data: z.optional(z.looseObject({})),
    return_response: z.optional(z.literal(true)),
  },
};

export class MockHomeAssistant {
  readonly token = "mock-token";
  readonly entities = new Map<string, MockEntity>();
  readonly requests: Json[] = [];
  /** By command. One may throw, or return a promise that never settles. */
  readonly answers: Record<string, (request: Json) => unknown> = {
    supported_features: () => null,
    subscribe_events: () => null,
    subscribe_entities: () => null,
    unsubscribe_events: () => null,
    ping: () => null,
    call_service: () => ({}),
    get_config: () => ({ state: "RUNNING", unit_system: { temperature: "°C" } }),
    "config/floor_registry/list": () => [],
    "config/area_registry/list": () => [],
    "config/device_registry/list": () => [],
    "config/entity_registry/list": () => [...this.entities.keys()].flatMap((id) => this.#entryOf(id) ?? []),
    "config/entity_registry/get_entries": (request) =>
      Object.fromEntries(ids.parse(request.entity_ids).map((id) => [id, { aliases: [null], ...this.#entryOf(id) }])),
    "homeassistant/expose_new_entities/get": () => ({ expose_new: true }),
    "homeassistant/expose_entity/list": () => {
      const exposed = [...this.entities].filter(([, { exposed = true }]) => exposed);
      return { exposed_entities: Object.fromEntries(exposed.map(([id]) => [id, { conversation: true }])) };
    },
  };
  url = "";
  readonly #subscriptions = new Map<WebSocket, Map<unknown, unknown>>();
  #stop: (() => void) | undefined;

  async listen(path = "", tls?: { key: Buffer; cert: Buffer }): Promise<this> {
    const server = (tls ? createTlsServer(tls) : createServer()).listen(0, "127.0.0.1");
    new WebSocketServer({ server, path: `${path}/api/websocket` }).on("connection", (socket) => this.#serve(socket));
    await once(server, "listening");
    this.url = `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}${path}`;
    this.#stop = () => server.close();
    return this;
  }

  hangUp(): void {
    for (const socket of this.#subscriptions.keys()) socket.terminate();
  }

  close(): void {
    this.hangUp();
    this.#stop?.();
  }

  /** Sends events, in one frame, to those who have subscribed to this type of event or with this command. */
  fire(type: string, ...events: unknown[]): void {
    for (const [socket, subscriptions] of this.#subscriptions) {
      const frames = events.map((event) => ({ id: subscriptions.get(type), type: "event", event }));
      if (subscriptions.has(type)) socket.send(JSON.stringify(frames.length > 1 ? frames : frames[0]));
    }
  }

  add(id: string, added: MockEntity): void {
    this.entities.set(id, added);
    this.fire("subscribe_entities", { a: { [id]: compact(added) } });
  }

  change(id: string, state: string, attributes?: Json): void {
    const known = this.entities.get(id);
    if (known) this.entities.set(id, { ...known, state, attributes: { ...known.attributes, ...attributes } });
    const added = { s: state, a: attributes, c: CONTEXT_ID, lc: Date.now() / 1000 };
    this.fire("subscribe_entities", { c: { [id]: { "+": added } } });
  }

  #entryOf(id: string): Json | undefined {
    const { entry, exposed = true } = this.entities.get(id) ?? {};
    if (entry === null) return undefined;
    const options = exposed === null ? {} : { conversation: { should_expose: exposed } };
    return { entity_id: id, platform: "demo", unique_id: id, area_id: null, device_id: null, options, ...entry };
  }

  #serve(socket: WebSocket): void {
    const send = (frame: Json): void => socket.send(JSON.stringify(frame));
    const subscriptions = new Map<unknown, unknown>();
    let lastId = 0;
    this.#subscriptions.set(socket, subscriptions);
    socket.on("error", () => {}).on("close", () => this.#subscriptions.delete(socket));
    send({ type: "auth_required" });
    socket.once("message", (login) => {
      if (JSON.parse(String(login)).access_token !== this.token) return send({ type: "auth_invalid" });
      send({ type: "auth_ok" });
      socket.on("message", (data) => {
        const { id, type, ...request } = JSON.parse(String(data));
        this.requests.push({ type, ...request });
        const reply = (frame: Json): void => send({ id, ...frame });
        if (id <= lastId) return reply({ type: "result", error: { code: "id_reuse", message: "Ids must rise." } });
        lastId = id;
        subscriptions.set(request.event_type ?? type, id);
        this.#answer(type, request, reply).catch(({ code = "invalid_format", message }) =>
          reply({ type: "result", success: false, error: { code, message } }),
        );
      });
    });
  }

  async #answer(type: string, request: Json, reply: (frame: Json) => void): Promise<void> {
    const answer = this.answers[type];
    if (!answer) throw Object.assign(new Error("Unknown command."), { code: "unknown_command" });
    const result = await answer(z.strictObject(FIELDS[type] ?? {}).parse(request));
    reply(type === "ping" ? { type: "pong" } : { type: "result", success: true, result });
    if (type === "render_template") reply({ type: "event", event: { result } });
    if (type !== "subscribe_entities") return;
    const all = [...this.entities].map(([id, one]) => [id, compact(one)]);
    reply({ type: "event", event: { a: Object.fromEntries(all) } });
  }
}

const CONTEXT_ID = "01JABCDEFGHJKMNPQRSTVWXYZ0";

function compact({ state, attributes, updatedS = Date.now() / 1000 }: MockEntity): Json {
  return { s: state, a: attributes, c: CONTEXT_ID, lc: updatedS };
}
