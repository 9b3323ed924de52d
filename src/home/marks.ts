import { fold } from "./names.js";

/** The ways in which two sources can be seen to mean the same thing. */
export const mark = {
  /** One MQTT entity, by Home Assistant's component and the `unique_id` that it was announced with. */
  entity: (component: string, uniqueId: string): string => `entity ${component} ${uniqueId}`,
  /** One entity that has no `unique_id`, so that Home Assistant knows nothing of it but its name. */
  name: (component: string, name: string): string => `name ${component} ${fold(name)}`,
  /** One entity of Home Assistant, by its id there. */
  entityId: (id: string): string => `id ${id}`,
  /** A whole Zigbee or Tasmota device, by its IEEE or MAC address. The first source to have any of it has all of it. */
  hardware: (address: string): string => `hardware ${address.toLowerCase().replace(/^0x|[:-]/g, "")}`,
  /** One entity, by where it is commanded or read, and the payload or template that tells it from its neighbours. */
  topic: (component: string, topic: string, detail = ""): string => `topic ${component} ${topic} ${detail}`,
};

/** Two lamps can share a name, so that alone counts only against Home Assistant, which has nothing better to give. */
export function isNameMark(text: string): boolean {
  return text.startsWith("name ");
}
