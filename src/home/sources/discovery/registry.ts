import * as z from "zod/mini";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import type { Command, DeviceSpec } from "../../device.js";
import { mark } from "../../marks.js";
import { invalid, type Part } from "./announcement.js";
import { present } from "./behaviour.js";
import { type Context, Entity } from "./entity.js";
import * as field from "./fields.js";
import { fingerprint } from "./fingerprint.js";
import { addressOf, deviceBlock, type Hardware, HardwareIndex } from "./hardware.js";
import { namesOf } from "./naming.js";
import type { Settings } from "./shorthand.js";

const SKIPPED_MAX = 512;
const PLACE_CHARS_MAX = 160;
const PROBLEM_CHARS_MAX = 300;

const identitySchema = z.object({
  name: field.label,
  unique_id: z.nullish(field.text),
  device: z.nullish(deviceBlock),
  entity_category: field.keyword,
});

/** What is kept of one announced entity, whether or not it can be used. */
interface Entry {
  readonly topic: string;
  /** Stands for its topic and key. It is the id too while it is skipped, and when there is no unique_id. */
  readonly slot: string;
  readonly objectId: string;
  id: string;
  /** What the sink is told beside, or in place of, what is composed. */
  given?: Pick<DeviceSpec, "aliases" | "area" | "isAuxiliary"> & { name?: string; marks: string[] };
  hasUniqueId?: boolean;
  ownName?: string | null;
  childName?: string | null;
  hardware?: Hardware<Entry>;
  /** Absent while it is skipped. */
  entity?: Entity;
  /** It was skipped for what it is, and not for a mistake. */
  isUnwanted?: boolean;
  /** Fingerprints of the entity's settings and of what the sink was told, to spot what an update leaves alone. */
  settings?: string;
  description?: string;
}

function senderOf(entity: Entity): (command: Command) => Promise<void> {
  return (command) => entity.send(command);
}

/** Keeps the sink in step with what has been announced. */
export class Registry {
  readonly #byTopic = new Map<string, Map<string, Entry>>();
  readonly #working = new Map<string, Entry>();
  /** Oldest first. The sink bounds the working entries, and this class these. */
  readonly #skipped = new Set<Entry>();
  readonly #hardware = new HardwareIndex<Entry>();

  constructor(private readonly context: Context) {}

  *entities(): Iterable<Entity> {
    for (const { entity } of this.#working.values()) if (entity) yield entity;
  }

  /** As in Home Assistant, a working entity that a later announcement leaves out stays. */
  announce(topic: string, parts: Part[]): void {
    const slots = new Set(parts.map(({ key }) => this.#idOf(topic, key)));
    for (const entry of this.#byTopic.get(topic)?.values() ?? []) {
      if (!entry.entity && !slots.has(entry.slot)) this.#forget(entry);
    }
    for (const part of parts) {
      const { key, objectId, settings } = part;
      const entry = this.#entry(topic, key, objectId);
      try {
        if (settings) this.#update(entry, part, settings);
        else this.#forget(entry);
      } catch (error) {
        this.#skip(entry, key ? `${topic}, component ${key}` : topic, error);
      }
    }
  }

  withdraw(topic: string): void {
    for (const entry of this.#byTopic.get(topic)?.values() ?? []) this.#forget(entry);
  }

  /** Lists an announcement that cannot be read, in place of all that its topic announced before. */
  reject(topic: string, error: unknown): void {
    this.withdraw(topic);
    this.#skip(this.#entry(topic, "", ""), topic, error);
  }

  #idOf(...parts: string[]): string {
    return `${this.context.source}-${fingerprint(JSON.stringify(parts))}`;
  }

  #entry(topic: string, key: string, objectId: string): Entry {
    const entries = this.#byTopic.get(topic) ?? new Map<string, Entry>();
    const slot = this.#idOf(topic, key);
    const entry = entries.get(slot) ?? { topic, slot, id: slot, objectId: field.oneLine(objectId) };
    this.#byTopic.set(topic, entries.set(slot, entry));
    return entry;
  }

  #update(entry: Entry, part: Part, settings: Settings): void {
    const { component } = part;
    const { name, unique_id: uniqueId, device, entity_category: category } = field.read(identitySchema, settings);
    entry.ownName = name;
    entry.childName = device?.child_device?.name;
    // This comes first, because an entity that cannot be used may still be the one that names the room.
    const siblings = this.#rehome(entry, device ?? {});
    for (const sibling of siblings) if (sibling !== entry) this.#describe(sibling);

    const id = uniqueId ? this.#idOf(component, uniqueId) : entry.slot;
    const holder = this.#working.get(id);
    if (holder && holder !== entry) invalid(`unique_id: is already used by ${holder.topic}. Clear one of the two.`);
    const entity = new Entity(this.context, id, component, settings);
    const address = device && this.context.source === "mqtt" ? addressOf(device) : undefined;
    const marks = present(
      uniqueId ? mark.entity(component, uniqueId) : undefined,
      address && mark.hardware(address),
      entity.topicMark(settings),
      ...(part.marks ?? []),
    );
    const isAuxiliary = category === "config" || category === "diagnostic" || undefined;
    entry.given = { name: part.name, aliases: part.aliases, area: part.area, isAuxiliary, marks };
    entry.hasUniqueId = Boolean(uniqueId);
    const print = fingerprint(JSON.stringify([component, { ...settings, name: null, device: null, origin: null }]));
    if (print === entry.settings) this.#describe(entry);
    else this.#replace(entry, id, entity);
    entry.settings = print;
  }

  /** Moves the entry to its hardware, and returns the entries whose name or area that changes. */
  #rehome(entry: Entry, block: z.infer<typeof deviceBlock>): Iterable<Entry> {
    const { hardware, isChanged } = this.#hardware.join(entry, block);
    if (entry.hardware && entry.hardware !== hardware) this.#hardware.leave(entry, entry.hardware);
    entry.hardware = hardware;
    return isChanged ? hardware.members : [];
  }

  #replace(entry: Entry, id: string, entity: Entity): void {
    const before = entry.entity;
    if (id !== entry.id || before?.traits.kind !== entity.traits.kind) this.#retire(entry);
    this.#working.set(id, Object.assign(entry, { id, entity, description: undefined }));
    try {
      if (!this.#describe(entry)) invalid("the home is full. Raise DEVICES_MAX.");
      entity.start(before);
    } finally {
      // Last, so that a topic that both follow is never left without a subscription.
      before?.stop();
    }
  }

  /** Tells the sink, unless it knows. False if the home is full. */
  #describe(entry: Entry): boolean {
    const { id, entity, hardware, ownName: own, childName, objectId, given } = entry;
    if (!entity || !given) return true;
    const { name, aliases } = given.name
      ? { name: field.oneLine(given.name), aliases: undefined }
      : namesOf({ own, device: childName ?? hardware?.name, objectId }, entity.traits);
    // Without a unique_id, Home Assistant leaves the device out of the name.
    const known = present(name, own ?? undefined);
    const about = {
      name,
      aliases: given.aliases ?? aliases,
      area: given.area ?? hardware?.area,
      isAuxiliary: given.isAuxiliary,
      marks: entry.hasUniqueId
        ? given.marks
        : [...known.map((each) => mark.name(entity.traits.kind, each)), ...given.marks],
    };
    const description = fingerprint(JSON.stringify(about));
    if (description === entry.description) return true;
    entry.description = description;
    const { sink, source } = this.context;
    return sink.put({ id, source, ...about, ...entity.traits, send: senderOf(entity) });
  }

  /** Takes the entry out of the sink, whether it is there as a device or as skipped. */
  #retire(entry: Entry): void {
    if (this.#skipped.delete(entry) || this.#working.delete(entry.id)) this.context.sink.remove(entry.id);
    entry.entity?.stop();
    Object.assign(entry, { id: entry.slot, entity: undefined, settings: undefined });
  }

  #skip(entry: Entry, place: string, error: unknown): void {
    this.#retire(entry);
    const reason = `${field.oneLine(place, PLACE_CHARS_MAX)}: ${field.oneLine(messageOf(error), PROBLEM_CHARS_MAX)}`;
    if (this.#skipped.size >= SKIPPED_MAX) {
      // A large home has hundreds of buttons and selects, which must not push a real mistake off the list.
      const all = [...this.#skipped];
      this.#forget(all.find(({ isUnwanted }) => isUnwanted) ?? all[0] ?? entry);
    }
    entry.isUnwanted = error instanceof MoteError && error.code === "refused";
    this.#skipped.add(entry);
    this.context.sink.skip({ id: entry.id, source: this.context.source, reason });
  }

  #forget(entry: Entry): void {
    this.#retire(entry);
    if (entry.hardware) this.#hardware.leave(entry, entry.hardware);
    const entries = this.#byTopic.get(entry.topic);
    if (entries?.delete(entry.slot) && entries.size === 0) this.#byTopic.delete(entry.topic);
  }
}
