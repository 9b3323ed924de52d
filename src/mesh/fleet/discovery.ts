import type { Cancel } from "../../kernel/clock.js";
import { isFinal, type OutFrame } from "../../kernel/frames.js";
import { MB } from "../../kernel/memory-guard.js";
import type { MqttMessage } from "../../kernel/net/mqtt.js";
import { type FleetParts, tell } from "./parts.js";
import type { Presence } from "./presence.js";

const REPORT_MS = 5 * 60_000;
const STATE_CHARS_MAX = 255;
const BIRTH_GAP_MS = 1000;

function announcement({ id, base, config }: FleetParts, { info }: Presence): object {
  const own = `${base}/${id}`;
  const sensor = (key: string, name: string, more: object = {}): object => ({
    platform: "sensor",
    name,
    entity_category: "diagnostic",
    state_topic: `${own}/state`,
    value_template: `{{ value_json.${key} }}`,
    ...more,
  });
  const entities = {
    devices: sensor("devices", "Devices"),
    requests: sensor("requests", "Requests", { state_class: "total_increasing" }),
    memory: sensor("memory", "Memory", { device_class: "data_size", unit_of_measurement: "MiB" }),
    problems: sensor("problems", "Problems"),
    ...(config.MQTT_CHAT && {
      request: { platform: "text", name: "Request", command_topic: `${own}/request`, qos: 1 },
      reply: {
        platform: "sensor",
        name: "Reply",
        state_topic: `${own}/reply`,
        value_template: `{{ value_json.content[:${STATE_CHARS_MAX}] }}`,
        json_attributes_topic: `${own}/reply`,
        force_update: true,
      },
    }),
  };
  return {
    device: {
      identifiers: [`mote-agent-${id}`],
      name: `Mote ${info.name}`,
      model: info.board,
      sw_version: info.version,
    },
    origin: { name: "Mote", sw_version: info.version },
    availability_topic: `${own}/status`,
    components: Object.fromEntries(
      Object.entries(entities).map(([key, entity]) => [key, { ...entity, unique_id: `mote-agent-${id}-${key}` }]),
    ),
  };
}

/** Takes what is typed in Home Assistant. The topic is not the one that MQTT_ROLE vouches for, so it makes no owner. */
function ask(parts: FleetParts, { topic, payload, retained }: MqttMessage): void {
  const { bus, config, base, id } = parts;
  if (retained || payload.length === 0) return;
  const send = async (frame: OutFrame): Promise<void> => {
    if (isFinal(frame) || frame.type === "notice") await tell(parts, `${base}/${id}/reply`, frame);
  };
  const role = config.MQTT_ROLE === "guest" ? "guest" : "member";
  bus.inbox("mqtt").offer(payload, { sender: topic, role, defaultChat: "home_assistant", lenient: true, send });
}

/** Shows this agent in Home Assistant as a device, until the returned function is called. */
export function showInHomeAssistant(parts: FleetParts, presence: Presence): Cancel {
  const { side, config, clock, bus, home, health, base, id } = parts;
  const prefix = config.MQTT_DISCOVERY_PREFIX;
  let requests = 0;
  let cancelReport: Cancel | undefined;
  let cancelBirth: Cancel | undefined;
  const report = (): void => {
    cancelReport?.();
    cancelReport = clock.after(REPORT_MS, report);
    const problems = health.list().filter(({ up }) => !up).length + health.warnings().length;
    const memory = Math.round(process.memoryUsage.rss() / MB);
    void tell(
      parts,
      `${base}/${id}/state`,
      { devices: home.devices.length, requests, memory, problems },
      { retain: true },
    );
  };
  const announce = (): void => {
    void tell(parts, `${prefix}/device/mote-agent-${id}/config`, announcement(parts, presence), { retain: true });
    report();
  };
  // The wait lets the devices arrive first, and makes one announcement of a flood of births.
  const soon = (): void => {
    cancelBirth ??= clock.after(BIRTH_GAP_MS, () => {
      cancelBirth = undefined;
      announce();
    });
  };
  const cancels = [
    side.onConnection((connected) => connected && soon()),
    side.subscribe(`${prefix}/status`, ({ payload }) => payload.toString() === "online" && soon()),
    bus.tap(({ direction }) => direction === "in" && requests++),
    config.MQTT_CHAT
      ? side.subscribe(`${base}/${id}/request`, (message) => ask(parts, message), { qos: 1 })
      : undefined,
  ];
  return () => {
    for (const cancel of [...cancels, cancelReport, cancelBirth]) cancel?.();
  };
}
