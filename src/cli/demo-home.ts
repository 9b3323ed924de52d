import * as z from "zod/mini";
import type { Cancel, Clock } from "../kernel/clock.js";
import { parseJson } from "../kernel/json.js";
import type { Mqtt } from "../kernel/net/mqtt.js";

/** Every topic but the announcements lies under this one, clear of the real devices on a shared broker. */
const BASE = "mote-demo";
const ZIGBEE_BRIDGE = `${BASE}/zigbee2mqtt/bridge/state`;

/** What simulated firmware can do. */
interface Firmware {
  clock: Clock;
  announce(component: string, id: string, config: object): void;
  retain(topic: string, payload: string | object): void;
  onCommand(topic: string, listener: (payload: string) => void): void;
  /** Runs `callback` later, in place of whatever was waiting under that `id`. */
  schedule(id: string, delayMs: number, callback: () => void): void;
}

interface Place {
  id: string;
  name: string;
  area: string;
}

function place(name: string, area: string): Place {
  return { id: name.toLowerCase().replaceAll(" ", "_"), name, area };
}

/** The long keys, device block and bridge availability that Zigbee2MQTT gives every entity. */
function zigbeeConfig({ id, name, area }: Place): { state_topic: string } & Record<string, unknown> {
  return {
    name: null,
    unique_id: `demo_${id}`,
    state_topic: `${BASE}/zigbee2mqtt/${id}`,
    device: { identifiers: [`demo_${id}`], name, suggested_area: area },
    availability: [{ topic: ZIGBEE_BRIDGE, value_template: "{{ value_json.state }}" }],
    availability_mode: "all",
  };
}

/** The short keys and base topic that firmware on a microcontroller uses. */
function shortConfig({ id, name, area }: Place): { "~": string } & Record<string, unknown> {
  return { "~": `${BASE}/${id}`, name: null, uniq_id: `demo_${id}`, dev: { ids: `demo_${id}`, name, sa: area } };
}

const bulbCommand = z.object({ state: z.enum(["ON", "OFF"]), brightness: z.optional(z.number()) });

function zigbeeBulb(firmware: Firmware, at: Place, initial: "ON" | "OFF"): void {
  const config = zigbeeConfig(at);
  const commandTopic = `${config.state_topic}/set`;
  const state = { state: initial, brightness: 254, linkquality: 120 };
  firmware.retain(config.state_topic, state);
  firmware.onCommand(commandTopic, (payload) => {
    const { data } = bulbCommand.safeParse(parseJson(payload));
    if (data) firmware.retain(config.state_topic, Object.assign(state, data));
  });
  firmware.announce("light", at.id, {
    ...config,
    schema: "json",
    command_topic: commandTopic,
    brightness_scale: 254,
    supported_color_modes: ["brightness"],
  });
}

function zigbeeContact(firmware: Firmware, at: Place): void {
  const config = zigbeeConfig(at);
  firmware.retain(config.state_topic, { contact: true, battery: 91 });
  firmware.announce("binary_sensor", at.id, {
    ...config,
    device_class: "window",
    value_template: '{{ value_json["contact"] }}',
    payload_on: false,
    payload_off: true,
  });
}

function tasmota(firmware: Firmware, at: Place, model: "plug" | "dimmer"): void {
  const config = shortConfig(at);
  const base = config["~"];
  const state = { POWER: "OFF", Dimmer: 100 };
  const report = (change: Partial<typeof state>): void =>
    firmware.retain(`${base}/STATE`, Object.assign(state, change));
  report({});
  firmware.retain(`${base}/LWT`, "Online");
  firmware.onCommand(`${base}/cmnd/POWER`, (payload) => {
    if (payload === "ON" || payload === "OFF") report({ POWER: payload });
  });
  const relay = {
    stat_t: "~/STATE",
    cmd_t: "~/cmnd/POWER",
    avty_t: "~/LWT",
    pl_avail: "Online",
    pl_not_avail: "Offline",
  };
  if (model === "plug") {
    firmware.announce("switch", at.id, { ...config, ...relay, val_tpl: "{{value_json.POWER}}" });
    return;
  }
  firmware.onCommand(`${base}/cmnd/Dimmer`, (payload) => {
    if (/^([1-9]\d?|100)$/.test(payload)) report({ POWER: "ON", Dimmer: Number(payload) });
  });
  firmware.announce("light", at.id, {
    ...config,
    ...relay,
    stat_val_tpl: "{{value_json.POWER}}",
    bri_cmd_t: "~/cmnd/Dimmer",
    bri_stat_t: "~/STATE",
    bri_val_tpl: "{{value_json.Dimmer}}",
    bri_scl: 100,
    on_cmd_type: "brightness",
  });
}

function relayLight(firmware: Firmware, at: Place): void {
  const config = shortConfig(at);
  firmware.retain(`${config["~"]}/state`, "0");
  firmware.onCommand(`${config["~"]}/set`, (payload) => {
    if (payload === "0" || payload === "1") firmware.retain(`${config["~"]}/state`, payload);
  });
  firmware.announce("light", at.id, { ...config, stat_t: "~/state", cmd_t: "~/set", pl_on: 1, pl_off: 0 });
}

/** A motor that takes `travelMs` from closed to open. Returns how to send it to a position, or stop it. */
function motor(firmware: Firmware, base: string, start: number, travelMs: number): (target?: number) => void {
  let trip = { from: start, to: start, sinceMs: 0 };
  const position = (): number => {
    const covered = Math.round(((firmware.clock.uptimeMs() - trip.sinceMs) * 100) / travelMs);
    return trip.to > trip.from ? Math.min(trip.to, trip.from + covered) : Math.max(trip.to, trip.from - covered);
  };
  const rest = (): void => {
    firmware.retain(`${base}/position`, String(trip.to));
    firmware.retain(`${base}/state`, trip.to === 0 ? "closed" : "open");
  };
  rest();
  return (target) => {
    const from = position();
    trip = { from, to: target ?? from, sinceMs: firmware.clock.uptimeMs() };
    if (trip.to !== from) firmware.retain(`${base}/state`, trip.to > from ? "opening" : "closing");
    firmware.schedule(base, (Math.abs(trip.to - from) * travelMs) / 100, rest);
  };
}

function esphomeCover(firmware: Firmware, at: Place, deviceClass: "blind" | "garage"): void {
  const config = shortConfig(at);
  const base = config["~"];
  const move = deviceClass === "blind" ? motor(firmware, base, 100, 800) : motor(firmware, base, 0, 4000);
  firmware.onCommand(`${base}/command`, (payload) => {
    if (payload === "OPEN") move(100);
    else if (payload === "CLOSE") move(0);
    else if (payload === "STOP") move();
  });
  const cover = { ...config, dev_cla: deviceClass, stat_t: "~/state", cmd_t: "~/command" };
  if (deviceClass === "garage") {
    firmware.announce("cover", at.id, cover);
    return;
  }
  firmware.onCommand(`${base}/position/command`, (payload) => {
    if (/^(\d\d?|100)$/.test(payload)) move(Number(payload));
  });
  firmware.announce("cover", at.id, { ...cover, pos_t: "~/position", set_pos_t: "~/position/command" });
}

function esphomeLock(firmware: Firmware, at: Place): void {
  const config = shortConfig(at);
  const base = config["~"];
  firmware.retain(`${base}/state`, "LOCKED");
  firmware.onCommand(`${base}/command`, (payload) => {
    if (payload !== "LOCK" && payload !== "UNLOCK") return;
    firmware.retain(`${base}/state`, `${payload}ING`);
    firmware.schedule(base, 300, () => firmware.retain(`${base}/state`, `${payload}ED`));
  });
  firmware.announce("lock", at.id, { ...config, stat_t: "~/state", cmd_t: "~/command" });
}

/** Two sensors in one device-based announcement. */
function thermometer(firmware: Firmware, at: Place): void {
  const stateTopic = `${BASE}/${at.id}/climate`;
  const sensor = (quantity: string, unit: string): object => ({
    p: "sensor",
    uniq_id: `demo_${at.id}_${quantity}`,
    dev_cla: quantity,
    unit_of_meas: unit,
    val_tpl: `{{ value_json.${quantity} | round(1) }}`,
  });
  firmware.retain(stateTopic, { temperature: 21.48, humidity: 45.2 });
  firmware.announce("device", at.id, {
    dev: shortConfig(at).dev,
    o: { name: "Mote demo" },
    stat_t: stateTopic,
    cmps: { temperature: sensor("temperature", "°C"), humidity: sensor("humidity", "%") },
  });
}

function furnish(firmware: Firmware): void {
  firmware.retain(ZIGBEE_BRIDGE, { state: "online" });
  zigbeeBulb(firmware, place("Kitchen Light", "Kitchen"), "OFF");
  tasmota(firmware, place("Coffee Maker", "Kitchen"), "plug");
  zigbeeBulb(firmware, place("Floor Lamp", "Living Room"), "ON");
  esphomeCover(firmware, place("Living Room Blinds", "Living Room"), "blind");
  thermometer(firmware, place("Living Room", "Living Room"));
  tasmota(firmware, place("Bedroom Light", "Bedroom"), "dimmer");
  zigbeeContact(firmware, place("Bedroom Window", "Bedroom"));
  relayLight(firmware, place("Porch Light", "Porch"));
  esphomeLock(firmware, place("Front Door", "Hallway"));
  esphomeCover(firmware, place("Garage Door", "Garage"), "garage");
}

/** Starts a simulated home on a connection of its own, and resolves once the broker holds every announcement. */
export async function startDemoHome(
  mqtt: Mqtt,
  { prefix, clock }: { prefix: string; clock: Clock },
): Promise<{ stop(): Promise<void> }> {
  const retained = new Map<string, string>();
  const timers = new Map<string, Cancel>();
  const listeners: Cancel[] = [];
  let started = false;

  const publishAll = async (): Promise<void> => {
    await mqtt.settled();
    await Promise.all([...retained].map(([topic, payload]) => mqtt.publish(topic, payload, { retain: true })));
  };
  // Whatever is lost while the broker is away goes out again on reconnecting.
  const lost = (): void => {};
  const retain: Firmware["retain"] = (topic, content) => {
    const payload = typeof content === "string" ? content : JSON.stringify(content);
    retained.set(topic, payload);
    if (started) mqtt.publish(topic, payload, { retain: true }).catch(lost);
  };
  const stop = async (): Promise<void> => {
    for (const cancel of [...listeners.splice(0), ...timers.values()]) cancel();
    const topics = [...retained.keys()].reverse();
    retained.clear();
    await Promise.allSettled(topics.map((topic) => mqtt.publish(topic, "", { retain: true })));
  };

  furnish({
    clock,
    retain,
    announce: (component, id, config) => retain(`${prefix}/${component}/demo_${id}/config`, config),
    onCommand(topic, listener) {
      listeners.push(mqtt.subscribe(topic, (message) => message.retained || listener(message.payload.toString())));
    },
    schedule(id, delayMs, callback) {
      timers.get(id)?.();
      timers.set(id, clock.after(delayMs, callback));
    },
  });
  try {
    await connected(mqtt, clock);
    started = true;
    await publishAll();
  } catch (error) {
    await stop();
    throw error;
  }
  listeners.push(mqtt.onConnection((up) => up && publishAll().catch(lost)));
  return { stop };
}

const CONNECT_WAIT_MS = 10_000;

/** Resolves on connecting, or after a wait, when the first publish will say what is wrong. */
function connected(mqtt: Mqtt, clock: Clock): Promise<void> {
  if (mqtt.connected) return Promise.resolve();
  return new Promise((resolve) => {
    const done = (): void => {
      for (const cancel of waits) cancel();
      resolve();
    };
    const waits = [clock.after(CONNECT_WAIT_MS, done), mqtt.onConnection((up) => up && done())];
  });
}
