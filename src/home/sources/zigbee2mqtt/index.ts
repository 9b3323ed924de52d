import { MoteError, messageOf } from "../../../kernel/errors.js";
import type { MqttMessage } from "../../../kernel/net/mqtt.js";
import { followBroker } from "../broker-status.js";
import type { RunningSource, SourceContext } from "../source.js";
import type { Bridge } from "./bridge.js";

/** Listens for Zigbee2MQTT's device lists. Most homes have none, so the rest loads when the first one arrives. */
export default function start(context: SourceContext): RunningSource {
  const { config, mqtt, status, warn } = context;
  if (!mqtt) throw new MoteError("setting", "There is no MQTT broker. Set MQTT_URL.");
  const bridges = new Map<string, Bridge>();
  const problems = new Map<string, string>();
  let reading = Promise.resolve();
  let isStopped = false;

  const read = async (base: string, message: MqttMessage): Promise<void> => {
    try {
      const { Bridge } = await import("./bridge.js");
      if (isStopped) return;
      const bridge = bridges.get(base) ?? new Bridge({ ...context, mqtt }, base);
      if (!bridges.has(base)) bridge.start();
      bridges.set(base, bridge);
      bridge.readList(message);
      problems.delete(base);
    } catch (error) {
      problems.set(base, `The device list on ${message.topic} was not used: ${messageOf(error)}`);
    }
    warn([...problems.values()].join(" ") || undefined);
  };

  const caughtUp = async (): Promise<void> => {
    // First the lists, and then what is retained for the devices on them.
    await mqtt.settled();
    await reading;
    await mqtt.settled();
  };

  const cancels = [...new Set(config.ZIGBEE2MQTT_BASE_TOPIC)].map((base) =>
    mqtt.subscribe(`${base}/bridge/devices`, (message) => {
      reading = reading.then(() => read(base, message));
    }),
  );
  cancels.push(followBroker(mqtt, status, caughtUp));

  return {
    stop() {
      isStopped = true;
      for (const cancel of cancels) cancel();
      for (const bridge of bridges.values()) bridge.stop();
    },
  };
}
