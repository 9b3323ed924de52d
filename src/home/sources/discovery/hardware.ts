import * as z from "zod/mini";
import * as field from "./fields.js";
import { fingerprint } from "./fingerprint.js";

const KEYS_MAX = 16;

export const deviceBlock = z.object({
  identifiers: field.listOf(field.text, KEYS_MAX),
  connections: field.listOf(z.tuple([field.text, field.text]), KEYS_MAX),
  name: field.label,
  manufacturer: field.keyword,
  suggested_area: field.label,
  child_device: z.optional(z.object({ name: field.label })),
});

/** The address by which Zigbee2MQTT's or Tasmota's own list knows the device. */
export function addressOf({
  identifiers = [],
  connections = [],
  manufacturer,
}: z.infer<typeof deviceBlock>): string | undefined {
  const ieee = identifiers.map((id) => /^zigbee2mqtt_(0x[\da-f]{16})$/i.exec(id)?.[1]).find(Boolean);
  return ieee ?? (manufacturer === "tasmota" ? connections.find(([type]) => type === "mac")?.[1] : undefined);
}

/** A physical device. Firmware often gives its name and area with only one of its entities. */
export interface Hardware<Member> {
  name?: string;
  area?: string;
  keys: string[];
  members: Set<Member>;
}

/** Finds the hardware that an entity belongs to, by any identifier or connection that they share. */
export class HardwareIndex<Member> {
  readonly #byKey = new Map<string, Hardware<Member>>();

  /** `isChanged` says that the other members have a new name or area. */
  join(member: Member, block: z.infer<typeof deviceBlock>): { hardware: Hardware<Member>; isChanged: boolean } {
    const { identifiers = [], connections = [] } = block;
    const keys = [...identifiers, ...connections].map((key) => fingerprint(JSON.stringify(key)));
    const hardware = keys.map((key) => this.#byKey.get(key)).find(Boolean) ?? { keys: [], members: new Set() };
    for (const key of keys) {
      if (this.#byKey.has(key) || hardware.keys.length >= KEYS_MAX) continue;
      this.#byKey.set(key, hardware);
      hardware.keys.push(key);
    }
    const { name, area } = hardware;
    hardware.name = block.name ?? name;
    hardware.area = block.suggested_area ?? area;
    hardware.members.add(member);
    return { hardware, isChanged: hardware.name !== name || hardware.area !== area };
  }

  leave(member: Member, hardware: Hardware<Member>): void {
    hardware.members.delete(member);
    if (hardware.members.size === 0) for (const key of hardware.keys) this.#byKey.delete(key);
  }
}
