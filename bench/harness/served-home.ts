import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { domainOf } from "../../src/home/sources/home-assistant/entity.js";
import { MockHomeAssistant } from "../../test/home/home-assistant/mock-server.js";
import type { Case, Entity, HomeFile } from "./cases.js";
import { type Change, FEATURES, SERVICES } from "./services.js";

/** Every entity at one moment, by id. */
export type Snapshot = ReadonlyMap<string, Entity>;

const callSchema = z.object({
  domain: z.string(),
  service: z.string(),
  target: z.object({ entity_id: z.string() }),
  service_data: z._default(z.looseObject({}), {}),
});

function changed(entity: Entity, change: Change = {}): Entity {
  return { ...entity, ...change, attributes: { ...entity.attributes, ...change.attributes } };
}

function attributesOf({ id, name, attributes }: Entity): Record<string, unknown> {
  return { friendly_name: name, supported_features: FEATURES[domainOf(id)], ...attributes };
}

/** A home file as a Home Assistant whose devices obey at once. */
export class ServedHome extends MockHomeAssistant {
  readonly #now = new Map<string, Entity>();

  constructor(readonly file: HomeFile) {
    super();
    const { unit, language, floors, areas } = file;
    this.reset();
    Object.assign(this.answers, {
      get_config: () => ({ state: "RUNNING", language, unit_system: { temperature: unit } }),
      get_states: () => [...this.entities].map(([id, { state, attributes }]) => ({ entity_id: id, state, attributes })),
      "config/floor_registry/list": () => floors.map(({ id, ...names }) => ({ floor_id: id, ...names })),
      "config/area_registry/list": () =>
        areas.map(({ id, floor, ...names }) => ({ area_id: id, floor_id: floor, ...names })),
      "todo/item/list": ({ entity_id }) => ({ items: this.#now.get(String(entity_id))?.items ?? [] }),
      call_service: (request) => this.#call(callSchema.parse(request)),
    } satisfies MockHomeAssistant["answers"]);
  }

  snapshot(): Snapshot {
    return new Map(this.#now);
  }

  reset(given: Case["given"] = {}): void {
    for (const entity of this.file.entities) this.#put(changed(entity, given[entity.id]));
  }

  #call({ domain, service, target: { entity_id: id }, service_data }: z.infer<typeof callSchema>): object {
    const [entity, run] = [this.#now.get(id), SERVICES[domain]?.[service]];
    if (!run) throw Object.assign(new Error(`There is no service ${domain}.${service}.`), { code: "not_found" });
    if (!entity || domainOf(id) !== domain || entity.state === "unavailable") return {};
    this.#put(changed(entity, run(entity, service_data)));
    return { response: { [id]: { forecast: entity.forecast ?? [] } } };
  }

  #put(entity: Entity): void {
    const { id, state, area, aliases = [] } = entity;
    const old = this.#now.get(id);
    if (isDeepStrictEqual(old, entity)) return;
    const attributes = attributesOf(entity);
    this.#now.set(id, entity);
    this.entities.set(id, { state, attributes, entry: { area_id: area, aliases: [null, ...aliases] } });
    const gone = Object.keys(old?.attributes ?? {}).filter((key) => !(key in attributes));
    const change = { "+": { s: state, a: attributes, lc: Date.now() / 1000 }, "-": { a: gone } };
    this.fire("subscribe_entities", { c: { [id]: change } });
  }
}
