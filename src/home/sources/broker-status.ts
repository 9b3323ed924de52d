import type { Cancel } from "../../kernel/clock.js";
import type { Status } from "../../kernel/health.js";
import type { Mqtt } from "../../kernel/net/mqtt.js";

/** Has a source down while the broker is, and up each time `caughtUp` has resolved on a connection that still stands. */
export function followBroker(mqtt: Mqtt, status: Status, caughtUp: () => Promise<void>): Cancel {
  /** Rises whenever a wait for the broker to settle stops mattering. */
  let epoch = 0;
  const onConnection = (connected: boolean): void => {
    const current = ++epoch;
    if (connected) void caughtUp().then(() => current === epoch && mqtt.connected && status.up());
    else status.down("The MQTT broker is not connected, so its devices are offline. Check MQTT_URL.");
  };
  const unwatch = mqtt.onConnection(onConnection);
  // Until the first connection the unit is still starting, and the link says why that takes long.
  if (mqtt.connected) onConnection(true);
  return () => {
    epoch++;
    unwatch();
  };
}
