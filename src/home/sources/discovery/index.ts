import { type Clock, systemClock } from "../../../kernel/clock.js";
import type { Config } from "../../../kernel/config/symbols.gen.js";
import type { Status } from "../../../kernel/health.js";
import type { Log } from "../../../kernel/log.js";
import type { Mqtt, MqttMessage } from "../../../kernel/net/mqtt.js";
import type { DeviceSink } from "../../device.js";
import { readAnnouncement } from "./announcement.js";
import { Registry } from "./registry.js";

export interface DiscoveryOptions {
  config: Config;
  log: Log;
  mqtt: Mqtt;
  sink: DeviceSink;
  status: Status;
  /** Times `expire_after` and `off_delay`. */
  clock?: Clock;
}

/** Finds devices that announce themselves in Home Assistant's MQTT discovery format, and keeps `sink` told of them. */
export function startDiscovery(options: DiscoveryOptions): { stop(): void } {
  const { config, log, mqtt, sink, status, clock = systemClock } = options;
  const prefix = config.MQTT_DISCOVERY_PREFIX;
  const registry = new Registry({ mqtt, sink, clock, log });
  /** Rises whenever a wait for the broker to settle stops mattering. */
  let epoch = 0;

  const onAnnouncement = (message: MqttMessage): void => {
    try {
      const parts = readAnnouncement(prefix, message);
      if (parts === "withdrawn") registry.withdraw(message.topic);
      else registry.announce(message.topic, parts);
    } catch (error) {
      registry.reject(message.topic, error);
    }
  };

  const onConnection = (connected: boolean): void => {
    const current = ++epoch;
    for (const entity of registry.entities()) entity.tellAvailability();
    if (connected) void mqtt.settled().then(() => current === epoch && mqtt.connected && status.up());
    else status.down("The MQTT broker is not connected, so its devices are offline. Check MQTT_URL.");
  };

  const cancels = [
    mqtt.subscribe(`${prefix}/+/+/config`, onAnnouncement),
    mqtt.subscribe(`${prefix}/+/+/+/config`, onAnnouncement),
    mqtt.onConnection(onConnection),
  ];
  // Until the first connection the unit is still starting, and the link says why that takes long.
  if (mqtt.connected) onConnection(true);

  return {
    stop() {
      epoch++;
      for (const cancel of cancels) cancel();
      for (const entity of registry.entities()) entity.stop();
    },
  };
}
