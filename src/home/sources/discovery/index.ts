import type { MqttMessage } from "../../../kernel/net/mqtt.js";
import { isAgentAnnouncement } from "../../../kernel/net/mqtt-requests.js";
import type { RunningSource, SourceContext } from "../source.js";
import { readAnnouncement } from "./announcement.js";
import { runOnBroker } from "./run.js";

/** Finds devices that announce themselves in Home Assistant's MQTT discovery format. */
export default function startDiscovery(context: SourceContext): RunningSource {
  const prefix = context.config.MQTT_DISCOVERY_PREFIX;
  return runOnBroker(context, "mqtt", (registry, mqtt) => {
    const onAnnouncement = (message: MqttMessage): void => {
      // An agent is no device of the home.
      if (isAgentAnnouncement(message.topic)) return;
      try {
        const parts = readAnnouncement(prefix, message);
        if (parts === "withdrawn") registry.withdraw(message.topic);
        else registry.announce(message.topic, parts);
      } catch (error) {
        registry.reject(message.topic, error);
      }
    };
    return ["+/+", "+/+/+"].map((levels) => mqtt.subscribe(`${prefix}/${levels}/config`, onAnnouncement));
  });
}
