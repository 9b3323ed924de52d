/** What devices announce and report. Each input goes through its real source into a real home. */
import { setImmediate as tick } from "node:timers/promises";
import { rgbOf } from "../../../src/home/color.js";
import { Home } from "../../../src/home/home.js";
import startDiscovery from "../../../src/home/sources/discovery/index.js";
import { abilitiesOf, DOMAINS } from "../../../src/home/sources/home-assistant/domains.js";
import { applyChange, entitiesEventSchema } from "../../../src/home/sources/home-assistant/entity.js";
import type { Source } from "../../../src/home/sources/source.js";
import { startFleet } from "../../../src/home/sources/tasmota/fleet.js";
import { compile, TemplateError } from "../../../src/home/sources/template/index.js";
import { readJson } from "../../../src/home/sources/template/json.js";
import startZigbee from "../../../src/home/sources/zigbee2mqtt/index.js";
import { systemClock } from "../../../src/kernel/clock.js";
import { MoteError } from "../../../src/kernel/errors.js";
import { parseJson } from "../../../src/kernel/json.js";
import type { Mqtt, MqttMessage } from "../../../src/kernel/net/mqtt.js";
import { covers } from "../../../src/kernel/net/topics.js";
import "../../../src/home/sources/zigbee2mqtt/bridge.js";
import { json, KB, type Rig, type Target, type Targets } from "./target.js";

/** The tests' tables are untyped, so they are loaded out of the compiler's sight. */
export const tableIn = (file: string): Promise<Record<string, unknown>> => import(`../../../test/${file}.js`);

const { DEVICES } = (await tableIn("home/sources/device-cases")) as {
  DEVICES: [title: string, component: string, config: object, steps: [unknown, string][]][];
};
const { CASES, MESSAGE } = (await tableIn("home/sources/template-cases")) as { CASES: [string][]; MESSAGE: string };

const feature = (type: string, name: string, more = {}): object => ({ type, name, property: name, access: 7, ...more });
const STATE = feature("binary", "state", { value_on: "ON", value_off: "OFF" });
const EXPOSES = [
  { type: "light", features: [STATE, ...["brightness", "color_temp"].map((n) => feature("numeric", n))] },
  { type: "light", features: [STATE, feature("composite", "color_xy", { property: "color" })] },
  { type: "cover", features: [feature("enum", "state", { values: ["OPEN", "STOP"] }), feature("numeric", "position")] },
  { type: "climate", features: [feature("numeric", "current_heating_setpoint", { value_min: 5, value_max: 30 })] },
  { type: "lock", features: [STATE] },
  feature("numeric", "temperature", { unit: "°C", access: 1 }),
];
const REPORT = { state: "ON", brightness: 9, color_temp: 300, color: { x: 0.3, y: 0.3 }, position: 5, temperature: 2 };
const PLUG = {
  ...{ dn: "Kettle", fn: ["Kettle", null], hn: "plug", mac: "A4CF12B3C4D5", md: "Sonoff", ty: 0, if: 0, ver: 1, lk: 1 },
  ...{ ofln: "Offline", onln: "Online", state: ["OFF", "ON", "TOGGLE", "HOLD"], t: "plug", ft: "%prefix%/%topic%/" },
  ...{ tp: ["cmnd", "stat", "tele"], so: { 4: 0, 17: 0, 68: 0 }, sho: [0], lt_st: 5 },
};
const READINGS = { AM2301: { Temperature: 19.2 }, ENERGY: { Power: [1, 2] }, TempUnit: "C" };
const RESULT = { POWER: "ON", Dimmer: 5, Color: "FF0000", CT: 200, Shutter1: { Position: 5, Direction: 0 } };

const startTasmota: Source = (context) => {
  const fleet = startFleet(context, context.mqtt as Mqtt);
  context.mqtt?.subscribe("tasmota/#", fleet.hear);
  return fleet;
};

/** An input is an object of topics and payloads. Each device that results is then sent each of its verbs. */
function onBroker({ runtime, folder }: Rig, start: Source, sizeMax: number, ...samples: object[]): Target {
  const read = async (text: string): Promise<unknown> => {
    const listeners = new Map<(message: MqttMessage) => void, string>();
    const said: unknown[] = [];
    const note = (line: unknown): void => void said.push(line);
    const mqtt: Mqtt = {
      connected: true,
      subscribe(filter, listener) {
        const own = (message: MqttMessage): void => listener(message);
        listeners.set(own, filter);
        return () => listeners.delete(own);
      },
      publish: async () => {},
      onConnection: () => () => {},
      settled: async () => {},
    };
    const sink = new Home(runtime.config.DEVICES_MAX);
    const [log, status] = [
      { debug: note, info: note, warn: note, error: note },
      { up() {}, down: note },
    ];
    const source = await start({
      ...{ config: runtime.config, clock: systemClock, log, folder, sink, status, mqtt },
      warn: note,
    });
    for (const [topic, payload] of messagesIn(text, samples)) {
      for (const [listener, filter] of [...listeners]) {
        if (covers(filter, topic))
          listener({ topic, payload: Buffer.from(payload), retained: false, oversized: false });
      }
      while (start === startZigbee && topic === "zigbee2mqtt/bridge/devices" && said.length === 0) await tick();
    }
    for (const device of sink.devices.slice(0, 4)) {
      for (const verb of device.verbs) await device.send({ verb, value: 40, text: "red" }).catch(unlessRefusal);
    }
    await source.stop();
    return [
      said,
      sink.skipped,
      sink.devices.map(({ name, state, deviceClass, unit }) => [name, state, deviceClass, unit]),
    ];
  };
  return { samples: json(...samples), sizeMax, read };
}

function unlessRefusal(error: unknown): void {
  if (!(error instanceof MoteError || error instanceof TemplateError)) throw error;
}

/** Text that is no such object, or too deep to write again, is itself the payload on each topic of the first sample. */
function messagesIn(text: string, [first = {}]: object[]): [string, string][] {
  const payloadOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  try {
    return Object.entries(JSON.parse(text)).map(([topic, value]) => [topic, payloadOf(value)]);
  } catch {
    return Object.keys(first).map((topic) => [topic, text]);
  }
}

function readEntities(text: string): unknown {
  const { a = {}, c = {} } = entitiesEventSchema.safeParse(parseJson(text)).data ?? {};
  const entity = { state: "", attributes: {} };
  for (const parts of Object.values(a)) applyChange(entity, { "+": parts });
  for (const change of Object.values(c)) applyChange(entity, change ?? {});
  return [...DOMAINS.values()].map((domain) => abilitiesOf(domain, entity.attributes));
}

const render = (source: string, value: string): string =>
  compile(source, ["value", "value_json"])({ value, value_json: readJson(value) });

export default function devices(rig: Rig): Targets {
  const announced = DEVICES.map(([, component, config, steps]) => ({
    [`homeassistant/${component}/a/config`]: config,
    ...Object.fromEntries(steps.filter(([topic]) => typeof topic === "string").map(([t, p]) => [t, parseJson(p) ?? p])),
  }));
  const listed = EXPOSES.map((expose) => ({
    "zigbee2mqtt/bridge/devices": [
      { ieee_address: "0x001", friendly_name: "d001", type: "Router", definition: { vendor: "A", exposes: [expose] } },
    ],
    "zigbee2mqtt/d001": REPORT,
    "zigbee2mqtt/d001/availability": { state: "online" },
  }));
  const flashed = [[1, 1], [2], [3, 3]].map((rl) => ({
    [`tasmota/discovery/${PLUG.mac}/config`]: { ...PLUG, rl },
    [`tasmota/discovery/${PLUG.mac}/sensors`]: { sn: READINGS, ver: 1 },
    ...{ "tele/plug/LWT": "Online", "stat/plug/RESULT": RESULT, "tele/plug/SENSOR": READINGS },
  }));
  const light = { s: "on", a: { friendly_name: "Lamp", supported_color_modes: ["hs"], rgb_color: [1, 2, 3] }, lc: 1 };
  const refusals = [TemplateError];
  return {
    "MQTT discovery": onBroker(rig, startDiscovery, 2048 * KB, ...announced),
    Zigbee2MQTT: onBroker(rig, startZigbee, 2048 * KB, ...listed),
    Tasmota: onBroker(rig, startTasmota, 2048 * KB, ...flashed),
    "Home Assistant events": {
      samples: json({ a: { "light.a": light }, c: { "light.a": { "+": light, "-": { a: ["rgb_color"] } } } }),
      sizeMax: 2048 * KB,
      read: readEntities,
    },
    templates: {
      samples: CASES.map(([source]) => source),
      sizeMax: 16 * KB,
      refusals,
      read: (text) => render(text, MESSAGE),
    },
    "template values": {
      samples: [MESSAGE, "21.5", " on "],
      sizeMax: 256 * KB,
      refusals,
      read: (value) =>
        ["value | float(0)", "value | int(0)", "value | trim | title", "value.split()", "value_json | tojson"].map(
          (expression) => render(`{{ ${expression} }}`, value),
        ),
    },
    colours: { samples: ["red", "#ff8800", "255, 0, 10", "warm white"], sizeMax: 32 * KB, read: rgbOf },
  };
}
