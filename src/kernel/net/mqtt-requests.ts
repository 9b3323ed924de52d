import type { Config } from "../config/symbols.gen.js";
import { MoteError } from "../errors.js";
import type { MqttMessage } from "./mqtt.js";
import { canPublish } from "./mqtt-limits.js";
import { isUnder, unshared } from "./topics.js";

export const DEFAULT_CHAT = "mqtt_default";
/** Marks the topics of a fleet, which a wide MQTT_TOPIC_IN may take in. */
export const FLEET_LEVELS = "/mote/fleet/";

/** The group that shares the request topic, if there is one. Throws if the settings cannot work. */
export function fleetOf({ FLEET, MQTT_TOPIC_IN, MQTT_URL }: Config): string | undefined {
  const byHand = /^\$share\/([^/]+)\//.exec(MQTT_TOPIC_IN)?.[1];
  if (!FLEET) return byHand;
  const fail = (problem: string): never => {
    throw new MoteError("setting", `FLEET cannot be ${JSON.stringify(FLEET)}. ${problem}`);
  };
  if (FLEET.includes("/") || !canPublish(FLEET)) fail("Give a name with no /, + or #.");
  if (byHand && byHand !== FLEET) fail(`MQTT_TOPIC_IN names the group ${byHand}. Take $share/${byHand}/ out of it.`);
  if (MQTT_URL === "embedded") {
    fail("The embedded broker has no shared subscriptions. Set MQTT_URL to an MQTT 5 broker, such as Mosquitto.");
  }
  return FLEET;
}

export function requestFilter(config: Config): string {
  const group = fleetOf(config);
  return group ? `$share/${group}/${unshared(config.MQTT_TOPIC_IN)}` : config.MQTT_TOPIC_IN;
}

/** Undefined if the one that it asks for is out of bounds: a sender must not have Mote write where only Mote may. */
export function replyTopic({ responseTopic }: MqttMessage, { MQTT_TOPIC_OUT }: Config): string | undefined {
  const topic = responseTopic ?? MQTT_TOPIC_OUT;
  return canPublish(topic) && isUnder(topic, MQTT_TOPIC_OUT) ? topic : undefined;
}

/** An empty payload is how a retained message is cleared. */
export function isNoRequest({ topic, payload, oversized }: MqttMessage): boolean {
  return (payload.length === 0 && !oversized) || topic.includes(FLEET_LEVELS);
}

/** Whether this is where a Mote agent shows itself to Home Assistant. */
export function isAgentAnnouncement(topic: string): boolean {
  return /\/device\/mote-agent-[0-9a-f]+\/config$/.test(topic);
}
