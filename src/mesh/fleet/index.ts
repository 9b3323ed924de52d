import type { Cancel } from "../../kernel/clock.js";
import { messageOf } from "../../kernel/errors.js";
import type { MqttLink } from "../../kernel/net/mqtt-link.js";
import { FLEET_LEVELS, fleetOf } from "../../kernel/net/mqtt-requests.js";
import { unshared } from "../../kernel/net/topics.js";
import type { Embed } from "../../llm/helpers.js";
import type { MeshParts } from "../parts.js";
import type { VectorParts } from "../vectors.js";
import { showInHomeAssistant } from "./discovery.js";
import { digest, type FleetParts } from "./parts.js";
import { type FleetAgent, Presence } from "./presence.js";
import { Steering } from "./steering.js";
import { FleetVectors } from "./vectors.js";

/** In place of a fleet's name, for an agent that only shows itself to Home Assistant. */
const NO_FLEET = "_";

export interface RunningFleet {
  /** This agent first, then the others that have announced themselves. */
  agents(): FleetAgent[];
  /** Another agent's embedder. Absent without FLEET_VECTORS. */
  embed?: Embed;
  stop(): Promise<void>;
}

export function startFleet(given: MeshParts & VectorParts & { mqtt: MqttLink; installation: string }): RunningFleet {
  const { config, mqtt, installation, health } = given;
  const group = fleetOf(config);
  // Copies of one data folder are told apart by their client ids.
  const id = digest(`${installation} ${config.MQTT_CLIENT_ID}`).slice(0, 12);
  // Access lists are usually written for the tree that requests come in.
  const [root = ""] = unshared(config.MQTT_TOPIC_IN).split("/");
  const base = `${/[+#]/.test(root) ? "agent" : root}${FLEET_LEVELS}${group ?? NO_FLEET}`;
  // Only a warning, since requests are answered without it.
  const warn = health.warning("fleet connection");
  const side = mqtt.sibling("fleet", `${base}/${id}/status`, { up: () => warn(undefined), down: warn });
  const parts: FleetParts = { ...given, side, id, base };

  const presence = new Presence(parts, group !== undefined);
  const steering = group && config.MQTT_CHAT ? new Steering(parts, presence) : undefined;
  mqtt.fleetInbox = steering;
  const vectors = group && config.FLEET_VECTORS ? new FleetVectors(parts, presence) : undefined;
  const cancels = [
    group ? keepOnline(parts) : undefined,
    config.FLEET_DISCOVERY ? showInHomeAssistant(parts, presence) : undefined,
  ];
  side.start().catch((error) => warn(messageOf(error)));
  // A request that came before this would be taken as new, and its question could not be answered.
  const status = health.unit("fleet");
  void side.firstAttempt.then(() => side.roundTrip()).then(() => status.up());
  return {
    agents: () => presence.agents(),
    embed: vectors?.embed,
    async stop() {
      vectors?.stop();
      mqtt.fleetInbox = undefined;
      for (const cancel of cancels) cancel?.();
      await steering?.stop();
      presence.stop();
      await side.stop();
    },
  };
}

/** The agents may share MQTT_TOPIC_STATUS, and one that leaves must not report the rest as gone. */
function keepOnline({ mqtt, config: { MQTT_TOPIC_STATUS: topic } }: FleetParts): Cancel {
  return mqtt.subscribe(topic, ({ payload, retained }) => {
    if (!retained && payload.toString() === "offline") mqtt.publish(topic, "online", { retain: true }).catch(() => {});
  });
}
