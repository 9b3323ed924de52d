import * as z from "zod/mini";
import type { Mqtt } from "../src/api/index.js";
import {
  covers,
  defineTool,
  hasRisk,
  isFilter,
  isTopic,
  isUnder,
  MoteError,
  type Services,
  sleep,
  type Tool,
  Wording,
} from "../src/api/index.js";

const LISTEN_MS = 2000;

function requireAllowed(topic: string, allowed: readonly string[], symbol: string): void {
  if (allowed.some((filter) => covers(filter, topic))) return;
  throw new MoteError("refused", `Refused: ${topic} is not an allowed topic. Adding it to ${symbol} would allow it.`);
}

function publishTool(mqtt: Mqtt, { home }: Services): Tool {
  return defineTool({
    name: "mqtt_publish",
    description: "Publish one MQTT message. For a known device, use device_set.",
    input: z.strictObject({
      topic: z.string().check(z.refine(isTopic, "must be an MQTT topic with no + or #")),
      payload: z.string(),
    }),
    effect: "act",
    sensitive: true,
    speaks: true,
    keywords: ["publish"],
    assess({ topic, payload }, { config }) {
      requireAllowed(topic, config.MQTT_PUBLISH_ALLOW, "MQTT_PUBLISH_ALLOW");
      if (covers(config.MQTT_TOPIC_IN, topic)) {
        throw new MoteError(
          "refused",
          `Refused: ${topic} is Mote's own request topic, so it would be talking to itself.`,
        );
      }
      const devices = home.commandedBy(topic);
      const guarded = devices.filter(hasRisk);
      // An announcement could describe a lock as a harmless switch, and a bridge's groups and requests reach any device.
      const bridges = devices.length === 0 ? config.ZIGBEE2MQTT_BASE_TOPIC : [];
      const roots = [config.MQTT_DISCOVERY_PREFIX, config.TASMOTA_DISCOVERY_PREFIX, ...bridges];
      const risky = guarded.length > 0 || roots.some((root) => isUnder(topic, root));
      const named = [...new Map(guarded.map((device) => [device.name, device])).values()];
      const effect = guarded.length > 0 ? `, which controls ${new Wording(home).names(named)}` : "";
      const summary = `publish ${JSON.stringify(payload)} to ${topic}${effect}`;
      return { summary, risky, devices: devices.map(({ id }) => id) };
    },
    async run({ topic, payload }) {
      try {
        await mqtt.publish(topic, payload);
      } catch (error) {
        if (!(error instanceof MoteError && error.code === "timeout")) throw error;
        return { outcome: "unknown", text: `It is unknown whether the message reached ${topic}. ${error.message}` };
      }
      if (home.commandedBy(topic).length === 0) return `Published to ${topic}.`;
      return { outcome: "unconfirmed", text: `Published to ${topic}. What the device did is unconfirmed.` };
    },
  });
}

function readTool(mqtt: Mqtt, { clock }: Services): Tool {
  return defineTool({
    name: "mqtt_read",
    description: "Read what an MQTT topic holds, or listen to it for two seconds.",
    input: z.strictObject({ topic: z.string().check(z.refine(isFilter, "must be an MQTT topic or filter")) }),
    effect: "read",
    keywords: ["topic", "mqtt"],
    assess({ topic }, { config }) {
      // Joining a shared subscription would take messages away from its members.
      if (topic.startsWith("$share/")) throw new MoteError("invalid", "Leave $share/GROUP/ out of the topic.");
      requireAllowed(topic, config.MQTT_READ_ALLOW, "MQTT_READ_ALLOW");
      return { summary: `read ${topic}` };
    },
    async run({ topic }, { output, signal }) {
      if (!mqtt.connected) throw new MoteError("unavailable", "The MQTT broker is not connected. Run mote doctor.");
      const block = output();
      const unsubscribe = mqtt.subscribe(topic, (message) => {
        const payload = message.oversized ? "[larger than MQTT_PAYLOAD_MAX_KB]" : message.payload;
        for (const part of [`${message.topic}${message.retained ? " (retained)" : ""}: `, payload, "\n"])
          block.write(part);
      });
      try {
        await mqtt.settled();
        if (block.bytes === 0) await sleep(clock, LISTEN_MS, signal);
      } finally {
        unsubscribe();
      }
      const text = block.text().trimEnd() || `Nothing is retained on ${topic}, and nothing arrived in two seconds.`;
      return block.overflowed ? `${text}\n[cut: read a narrower topic for the rest]` : text;
    },
  });
}

export default function mqttTools(services: Services): Tool[] {
  const { mqtt } = services;
  return mqtt ? [publishTool(mqtt, services), readTool(mqtt, services)] : [];
}
