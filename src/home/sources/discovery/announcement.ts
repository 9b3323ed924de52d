import { MoteError } from "../../../kernel/errors.js";
import { isRecord, isTooDeep, JSON_DEPTH_MAX, parseJson } from "../../../kernel/json.js";
import type { MqttMessage } from "../../../kernel/net/mqtt.js";
import { expand, type Settings } from "./shorthand.js";

/** One entity of an announcement. */
export interface Part {
  /** Its key in a device-based announcement, or "" when the announcement is the entity. */
  key: string;
  component: string;
  /** The last resort for a name. */
  objectId: string;
  /** Spelled out, and with what it inherits. Absent when the entity is being removed. */
  settings?: Settings;
  /** These three are used in place of what the settings would give. */
  name?: string;
  aliases?: string[];
  area?: string;
  /** Added to those that the settings give. */
  marks?: readonly string[];
}

const ANNOUNCEMENT_KB_MAX = 256;
const PARTS_MAX = 256;

const INHERITED = [
  "availability",
  "availability_mode",
  "availability_template",
  "availability_topic",
  "command_topic",
  "encoding",
  "payload_available",
  "payload_not_available",
  "qos",
  "state_topic",
];

export function invalid(problem: string): never {
  throw new MoteError("invalid", problem);
}

/** For an entity that is sound, but that Mote has no use for. */
export function unwanted(problem: string): never {
  throw new MoteError("refused", problem);
}

function partsOf(root: Settings, components: unknown, device: unknown): Part[] {
  if (!isRecord(components)) invalid("components: must be an object that holds the device's entities.");
  if (Object.keys(components).length > PARTS_MAX) invalid(`it has more than ${PARTS_MAX} components.`);
  const inherited = Object.fromEntries(INHERITED.filter((key) => key in root).map((key) => [key, root[key]]));
  return Object.entries(components).map(([key, raw]) => {
    const { platform, ...own } = isRecord(raw) ? expand(raw, root["~"]) : ({} as Settings);
    const component = typeof platform === "string" ? platform : "";
    const isRemoval = component !== "" && Object.keys(own).length === 0;
    return { key, component, objectId: key, settings: isRemoval ? undefined : { ...inherited, ...own, device } };
  });
}

function deviceParts(root: Settings): Part[] {
  const { device, components, child_devices: children = [] } = root;
  if (!Array.isArray(children) || !children.every(isRecord)) invalid("child_devices: must be a list of objects.");
  const parts = components === undefined && children.length > 0 ? [] : partsOf(root, components, device);
  for (const child of children) {
    const { name, components: own } = expand(child);
    const { identifiers, connections, suggested_area, name: parent } = isRecord(device) ? device : ({} as Settings);
    parts.push(
      ...partsOf(root, own, { identifiers, connections, suggested_area, name: parent, child_device: { name } }),
    );
    if (parts.length > PARTS_MAX) invalid(`it has more than ${PARTS_MAX} components.`);
  }
  return parts;
}

/**
 * The entities that a message on `PREFIX/COMPONENT/[NODE/]OBJECT/config` announces, or "withdrawn" when it takes
 * back all that its topic announced. Throws when nothing in it can be used.
 */
export function readAnnouncement(prefix: string, { topic, payload, oversized }: MqttMessage): Part[] | "withdrawn" {
  if (oversized) invalid("it is too large. Raise MQTT_PAYLOAD_MAX_KB.");
  if (payload.length > ANNOUNCEMENT_KB_MAX * 1024) invalid(`it is larger than ${ANNOUNCEMENT_KB_MAX} KB. Split it up.`);
  const json = payload.length === 0 ? {} : parseJson(payload.toString());
  if (!isRecord(json)) invalid(json === undefined ? "it is not valid JSON." : "it is not a JSON object.");
  if (isTooDeep(json)) invalid(`it is nested too deeply, past ${JSON_DEPTH_MAX} levels.`);
  const settings = expand(json);
  // After migrate_discovery the entity is announced again on another topic, where its unique_id gives the same id.
  if (Object.keys(settings).length === 0 || settings.migrate_discovery === true) return "withdrawn";
  const [component = "", ...levels] = topic.slice(prefix.length + 1).split("/");
  return component === "device"
    ? deviceParts(settings)
    : [{ key: "", component, objectId: levels.at(-2) ?? "", settings }];
}
