import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { COLORS, hexOf, rgbOf } from "../../src/home/color.js";
import { DEVICES } from "../home/sources/device-cases.js";
import { discovery } from "../home/sources/harness.js";
import { connectedLink } from "../support/broker.js";
import { startHomeAssistant } from "./support/home-assistant.js";
import { startMosquitto } from "./support/mosquitto.js";

const MARKER = "test/marker";
const MARKER_SENSOR = { default_entity_id: "sensor.marker", state_topic: MARKER };

/** What a person would call in Home Assistant for one of Mote's commands. */
function serviceFor({ kind, state }, { verb, value, text }) {
  if (kind === "light" && verb === "set") return ["turn_on", { brightness_pct: value }];
  if (kind === "fan" && verb === "set")
    return [
      value === 0 ? "turn_off" : state.value === "on" ? "set_percentage" : "turn_on",
      value ? { percentage: value } : {},
    ];
  if (kind === "cover" || kind === "valve")
    return verb === "set" ? [`set_${kind}_position`, { position: value }] : [`${verb}_${kind}`];
  const services = {
    on: ["turn_on"],
    off: ["turn_off"],
    color: ["turn_on", { rgb_color: rgbOf(text) }],
    white: ["turn_on", { color_temp_kelvin: value }],
    temperature: ["set_temperature", { temperature: value }],
    mode: ["set_hvac_mode", { hvac_mode: text }],
    dock: ["return_to_base"],
    run: [kind === "scene" ? "turn_on" : "press"],
  };
  return services[verb] ?? [verb];
}

/** Home Assistant's state in Mote's terms. */
function stateOf({ state, attributes: has }) {
  const brightness = has.brightness ? Math.max(1, Math.round(has.brightness / 2.55)) : undefined;
  const parts = {
    value: state === "unknown" ? undefined : state,
    level: brightness ?? has.percentage ?? has.current_position,
    color: has.color_mode === "color_temp" ? undefined : has.rgb_color,
    kelvin: has.color_temp_kelvin,
    target: has.temperature,
    temperature: has.current_temperature,
  };
  return Object.fromEntries(Object.entries(parts).filter(([, part]) => part !== null));
}

/** The parts of a state to compare. Each exception is a deliberate difference that docs/mqtt-discovery.md lists. */
function comparedParts({ kind, reports, state }, theirs) {
  // Mote assumes no state, so what a device does not report is left out.
  let parts = reports;
  // A light keeps its last level and colour while it is not on.
  if (kind === "light" && theirs.value !== "on") parts = parts.filter((part) => part === "value");
  // Where one message holds a colour and a white and does not say which is showing, Mote keeps both.
  if (state.color && state.kelvin) parts = parts.filter((part) => part !== (theirs.kelvin ? "color" : "kelvin"));
  // Black is no colour: a lamp that reports it is showing its white.
  if (theirs.color?.every((part) => part === 0)) parts = parts.filter((part) => part !== "color" && part !== "kelvin");
  // A cover that has stopped is judged by its newest position, where Home Assistant may use the one before.
  if (kind === "cover" && theirs.level !== undefined && theirs.value === (theirs.level === 0 ? "open" : "closed"))
    parts = parts.filter((part) => part !== "value");
  return parts;
}

function asValue(payload) {
  try {
    return /^[{[]/.test(payload) ? JSON.parse(payload) : payload;
  } catch {
    return payload;
  }
}

async function until(isDone, what) {
  const deadline = performance.now() + 60_000;
  while (!(await isDone())) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
    await sleep(2);
  }
}

/** Mote and Home Assistant on one broker, and a third client that plays the devices. */
async function sideBySide() {
  const broker = await startMosquitto({ config: ["set_tcp_nodelay true"] });
  onTestFinished(() => broker.stop());
  const ha = await startHomeAssistant();
  onTestFinished(() => ha.stop());
  await ha.addMqtt(broker.port);
  const [mqtt, player] = [await connectedLink(broker), await connectedLink(broker)];
  const { sink } = discovery({ mqtt });
  let [heard, count, moteSaw, playerSaw] = [[], 0, "", ""];
  mqtt.subscribe(MARKER, ({ payload }) => (moteSaw = `${payload}`));
  player.subscribe("#", ({ topic, payload }) => {
    if (topic === MARKER) playerSaw = `${payload}`;
    else if (topic !== "homeassistant/status") heard.push([topic, asValue(`${payload}`)]);
  });
  await Promise.all([mqtt.settled(), player.settled()]);
  const read = (entity) => ha.rest(`states/${entity}`).catch(() => undefined);

  /** A client's messages arrive in order, so once its marker has, so has all that it sent before. */
  const flush = async (publish) => {
    const marker = `${++count}`;
    await publish(marker);
    await until(() => moteSaw === marker && playerSaw === marker, "the marker");
    return marker;
  };
  const published = async (act, publish) => {
    heard = [];
    await act();
    await flush(publish);
    return heard;
  };
  const fromPlayer = (marker) => player.publish(MARKER, marker, { retain: true });

  return {
    sink,
    read,
    async announce(path, config) {
      await player.publish(`homeassistant/${path}/config`, JSON.stringify(config), { retain: true });
      await flush(fromPlayer);
      await mqtt.settled();
    },
    async emit(topic, payload) {
      await player.publish(topic, payload);
      const marker = await flush(fromPlayer);
      await until(async () => (await read("sensor.marker"))?.state === marker, "Home Assistant to read the marker");
    },
    async sendBoth(device, entity_id, command) {
      const [service, fields] = serviceFor(device, command);
      const ours = await published(
        () => device.send(command),
        (marker) => mqtt.publish(MARKER, marker),
      );
      const theirs = await published(
        () => ha.rest(`services/${device.kind}/${service}`, { entity_id, ...fields }),
        (payload) => ha.rest("services/mqtt/publish", { topic: MARKER, payload }),
      );
      return [ours, theirs];
    },
  };
}

/** Gives the entity under test, which in a device-based announcement is the last, a known id in Home Assistant. */
function identified(component, config, n) {
  const copy = structuredClone(config);
  const subject = component === "device" ? Object.values(copy.cmps).at(-1) : copy;
  subject.default_entity_id = `${subject.p ?? component}.case_${n}`;
  return [copy, subject.default_entity_id];
}

/** Every named colour, and others spread over the whole cube. */
const SWATCHES = [
  ...COLORS.values(),
  ...Array.from({ length: 12 }, (_, n) => [(n * 97 + 31) % 256, (n * 57 + 3) % 256, (n * 181 + 99) % 256]),
];

it("publishes the same commands and reads the same states as Home Assistant", async () => {
  expect(DEVICES.length).toBeGreaterThanOrEqual(40);
  const { sink, read, announce, emit, sendBoth } = await sideBySide();
  const cases = [];
  for (const [n, [name, component, original, steps]] of DEVICES.entries()) {
    const [config, entity] = identified(component, original, n);
    await announce(`${component}/case_${n}`, config);
    cases.push({ name, steps, entity, device: sink.all().at(-1) });
  }
  expect(sink.reasons()).toEqual([]);
  for (const { entity } of cases) await until(() => read(entity), entity);
  // It subscribes in batches and in order, so when it follows this sensor it follows all the others.
  await announce("sensor/marker", MARKER_SENSOR);
  await emit("test/ready", "");

  const compareCommand = async ({ name, device, entity }, command) => {
    const [ours, theirs] = await sendBoth(device, entity, command);
    expect.soft(theirs, `${name}: ${JSON.stringify(command)}`).not.toEqual([]);
    expect.soft(ours, `${name}: ${JSON.stringify(command)}`).toEqual(theirs);
  };
  const compareState = async ({ name, device, entity }, topic, payload) => {
    await emit(topic, payload);
    const theirs = stateOf(await read(entity));
    expect.soft(device.available, `${name}: available after ${payload}`).toBe(theirs.value !== "unavailable");
    for (const part of device.available ? comparedParts(device, theirs) : []) {
      expect.soft(device.state[part], `${name}: ${part} after ${payload}`).toEqual(theirs[part]);
    }
  };

  for (const one of cases) {
    for (const [first, payload] of one.steps) {
      await (typeof first === "string" ? compareState(one, first, payload) : compareCommand(one, first));
    }
    for (const rgb of one.device.verbs.includes("color") ? SWATCHES : []) {
      await compareCommand(one, { verb: "color", text: hexOf(rgb) });
    }
    const { attributes: has } = await read(one.entity);
    const range = [has.min_color_temp_kelvin ?? has.min_temp, has.max_color_temp_kelvin ?? has.max_temp];
    if (one.device.range) expect.soft(one.device.range, `${one.name}: range`).toEqual(range);
    expect.soft(one.device.modes, `${one.name}: modes`).toEqual(has.hvac_modes);
  }
});
