import type { Mqtt, MqttMessage } from "../../../kernel/net/mqtt.js";

/** Topics under this never reach the broker. */
export const LOCAL = "$tasmota/";
/** A message on this names a topic, to which an empty one is sent. */
export const BARE_COMMAND = `${LOCAL}command`;

export interface Link extends Mqtt {
  deliver(topic: string, value: string, retained: boolean): void;
}

/**
 * The broker as discovery sees it. That format has one topic for each value, while Tasmota reports a value on any of
 * several and has a topic for each verb. Local topics bridge the two.
 */
export function linkOver(mqtt: Mqtt): Link {
  const listeners = new Map<string, (message: MqttMessage) => void>();
  return {
    get connected() {
      return mqtt.connected;
    },
    onConnection: (listener) => mqtt.onConnection(listener),
    settled: () => mqtt.settled(),
    publish: (topic, payload, options) =>
      topic === BARE_COMMAND ? mqtt.publish(String(payload), "", options) : mqtt.publish(topic, payload, options),
    subscribe(filter, listener, options) {
      if (!filter.startsWith(LOCAL)) return mqtt.subscribe(filter, listener, options);
      listeners.set(filter, listener);
      return () => listeners.get(filter) === listener && listeners.delete(filter);
    },
    deliver: (topic, value, retained) =>
      listeners.get(topic)?.({ topic, payload: Buffer.from(value), retained, oversized: false }),
  };
}
