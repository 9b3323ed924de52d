import { MoteError, messageOf } from "../../../kernel/errors.js";
import type { MqttMessage } from "../../../kernel/net/mqtt.js";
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
  /** Rises whenever a wait for the broker to settle stops mattering. */
  let epoch = 0;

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

  const onConnection = async (connected: boolean): Promise<void> => {
    const current = ++epoch;
    if (!connected) return status.down("The MQTT broker is not connected, so its devices are offline. Check MQTT_URL.");
    // First the lists, and then what is retained for the devices on them.
    await mqtt.settled();
    await reading;
    await mqtt.settled();
    if (current === epoch) status.up();
  };

  const cancels = [...new Set(config.ZIGBEE2MQTT_BASE_TOPIC)].map((base) =>
    mqtt.subscribe(`${base}/bridge/devices`, (message) => {
      reading = reading.then(() => read(base, message));
    }),
  );
  cancels.push(mqtt.onConnection(onConnection));
  if (mqtt.connected) void onConnection(true);

  return {
    stop() {
      isStopped = true;
      epoch++;
      for (const cancel of cancels) cancel();
      for (const bridge of bridges.values()) bridge.stop();
    },
  };
}
