import type { Cancel } from "../../../kernel/clock.js";
import type { Mqtt } from "../../../kernel/net/mqtt.js";
import { followBroker } from "../broker-status.js";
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
  const tellAvailability = (): void => {
    for (const entity of registry.entities()) entity.tellAvailability();
  };
  const cancels = [...subscribe(registry, mqtt), mqtt.onConnection(tellAvailability)];
  if (mqtt.connected) tellAvailability();
  cancels.push(followBroker(mqtt, status, () => mqtt.settled()));

  return {
    stop() {
      for (const cancel of cancels) cancel();
      for (const entity of registry.entities()) entity.stop();
    },
  };
}
