import { isRecord, parseJson } from "../../../kernel/json.js";
import type { Mqtt, MqttMessage } from "../../../kernel/net/mqtt.js";
import type { DeviceSink } from "../../device.js";
import { invalid } from "../discovery/announcement.js";
import { Registry } from "../discovery/registry.js";
import type { SourceContext } from "../source.js";
import { commandTopicsOf, readConfig } from "./config.js";
import { Device } from "./device.js";
import { linkOver } from "./link.js";
import { sensorsOf } from "./sensors.js";

const ANNOUNCEMENT_BYTES_MAX = 16 * 1024;

export interface Fleet {
  /** Takes a message on `PREFIX/MAC/config` or `PREFIX/MAC/sensors`. */
  hear(message: MqttMessage): void;
  stop(): void;
}

/** `undefined` for the empty message that withdraws an announcement. */
function jsonIn({ payload, oversized }: MqttMessage): Record<string, unknown> | undefined {
  if (oversized || payload.length > ANNOUNCEMENT_BYTES_MAX)
    invalid(`it is too large: over ${ANNOUNCEMENT_BYTES_MAX / 1024} KB, or over MQTT_PAYLOAD_MAX_KB.`);
  if (payload.length === 0) return undefined;
  const json = parseJson(payload.toString());
  return isRecord(json) ? json : invalid("it is not a JSON object.");
}

/** Sets the device's `config` or `sensors`. What cannot be read leaves it with none, and is thrown. */
function learn(device: Device, message: MqttMessage): void {
  if (message.topic.endsWith("/config")) {
    device.config = undefined;
    const json = jsonIn(message);
    device.config = json && readConfig(json);
  } else {
    device.sensors = [];
    const { sn: sample } = jsonIn(message) ?? { sn: {} };
    device.sensors = isRecord(sample) ? sensorsOf(sample) : invalid("sn: must be an object.");
  }
}

export function startFleet({ config, sink: home, clock, log, warn }: SourceContext, mqtt: Mqtt): Fleet {
  const devices = new Map<string, Device>();
  const link = linkOver(mqtt);
  /** The device whose pieces the registry is putting, and the age of the values that it is reporting. */
  let current: Device | undefined;
  let knownAgeMs: number | undefined;

  const sink: DeviceSink = {
    put: (spec) =>
      home.put(current?.config && spec.verbs[0] ? { ...spec, commandTopics: commandTopicsOf(current.config) } : spec),
    report: (id, state, live, ageMs) => home.report(id, state, live, knownAgeMs ?? ageMs),
    remove: (id) => home.remove(id),
    skip: (entry) => home.skip(entry),
    setAvailable: (...news) => home.setAvailable(...news),
    setAreas: (areas) => home.setAreas(areas),
    claim: (marks) => home.claim(marks),
  };
  const registry = new Registry({ mqtt: link, sink, clock, log, source: "tasmota" });
  const asAnswer = (deliver: () => void): void => {
    knownAgeMs = 0;
    deliver();
    knownAgeMs = undefined;
  };
  const cancel = mqtt.onConnection(() => {
    for (const entity of registry.entities()) entity.tellAvailability();
  });

  return {
    hear(message) {
      const topic = message.topic.replace(/\/\w+$/, "");
      if (!devices.has(topic) && devices.size >= config.DEVICES_MAX) {
        return warn("Some Tasmota devices are left out, because there are too many. Raise DEVICES_MAX.");
      }
      current = devices.get(topic) ?? new Device(topic, { link, registry, log, asAnswer });
      try {
        learn(current, message);
        registry.withdraw(message.topic);
      } catch (error) {
        registry.reject(message.topic, error);
      }
      current.update();
      if (current.config || current.sensors.length > 0) devices.set(topic, current);
      else devices.delete(topic);
    },
    stop() {
      cancel();
      for (const one of [...devices.values(), ...registry.entities()]) one.stop();
    },
  };
}
