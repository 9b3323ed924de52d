import { messageOf } from "../../kernel/errors.js";
import { isRefusal, type PublishOptions } from "../../kernel/net/mqtt.js";
import type { MqttLink } from "../../kernel/net/mqtt-link.js";
import { sha256 } from "../identity.js";
import type { MeshParts } from "../parts.js";
import type { VectorParts } from "../vectors.js";

export interface FleetParts extends MeshParts, VectorParts {
  /** The connection that requests come on. */
  mqtt: MqttLink;
  /** The fleet's own connection, whose last will is this agent's presence. */
  side: MqttLink;
  id: string;
  /** The topic under which all of this fleet's lie. */
  base: string;
}

export const ID = /^[0-9a-f]{12}$/;

export const digest = (text: string | Buffer): string => sha256(text).slice(0, 32);

/** Publishes, and resolves to whether the broker took it. A refusal is a warning until a message gets through. */
export async function tell(
  { side, health, log, base }: FleetParts,
  topic: string,
  body: object,
  options?: PublishOptions,
): Promise<boolean> {
  const isOwn = topic.startsWith(base);
  const warn = health.warning(isOwn ? "fleet topics" : "fleet discovery");
  try {
    await side.publish(topic, JSON.stringify(body), options);
    warn(undefined);
    return true;
  } catch (error) {
    const rule = isOwn ? `read and write ${base}/#` : `write ${topic}`;
    const loss = isOwn ? "this agent is not listed and no follow-up is handed over" : "Home Assistant will not show it";
    if (isRefusal(error)) warn(`The broker denies a topic, so ${loss}. Let Mote ${rule} in its access rules.`);
    else log.debug(`fleet: ${topic}: ${messageOf(error)}`);
    return false;
  }
}
