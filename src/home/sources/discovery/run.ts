import type { Cancel } from "../../../kernel/clock.js";
import type { Mqtt } from "../../../kernel/net/mqtt.js";
import type { RunningSource, SourceContext } from "../source.js";
import { invalid } from "./announcement.js";
import { Registry } from "./registry.js";

/** Runs a source whose devices are on the broker. It is up once the broker has sent all that it retains. */
export function runOnBroker(
  context: SourceContext,
  source: string,
  subscribe: (registry: Registry, mqtt: Mqtt) => Cancel[],
): RunningSource {
  const { mqtt = invalid("There is no MQTT broker. Set MQTT_URL."), sink, clock, log, status } = context;
  const registry = new Registry({ mqtt, sink, clock, log, source });
  /** Rises whenever a wait for the broker to settle stops mattering. */
  let epoch = 0;

  const onConnection = (connected: boolean): void => {
    const current = ++epoch;
    for (const entity of registry.entities()) entity.tellAvailability();
    if (connected) void mqtt.settled().then(() => current === epoch && mqtt.connected && status.up());
    else status.down("The MQTT broker is not connected, so its devices are offline. Check MQTT_URL.");
  };

  const cancels = [...subscribe(registry, mqtt), mqtt.onConnection(onConnection)];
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
