import { createRequire } from "node:module";
import { expect, it } from "vitest";
import { Control } from "../../src/home/control.js";
import { Home } from "../../src/home/home.js";
import { mark } from "../../src/home/marks.js";
import { address, zigbee } from "../home/zigbee2mqtt/harness.js";

const require = createRequire(import.meta.url);
const { prepareDefinition } = require("zigbee-herdsman-converters");
const { default: definitions } = require("zigbee-herdsman-converters/devices/index");

const DEVICES_PER_LIST = 100;

/** By the type of an expose: each command, and the features that oblige it. A missing amount is mid-range. */
const TRIALS = {
  light: [
    [{ verb: "off" }],
    [{ verb: "on" }],
    [{ verb: "set", value: 40 }, "brightness"],
    [{ verb: "white" }, "color_temp"],
    [{ verb: "color", text: "orange" }, "color_xy", "color_hs"],
  ],
  switch: [[{ verb: "on" }], [{ verb: "off" }]],
  cover: [[{ verb: "open" }], [{ verb: "close" }], [{ verb: "set", value: 40 }, "position"]],
  lock: [[{ verb: "unlock" }], [{ verb: "lock" }]],
  climate: [[{ verb: "temperature" }], [{ verb: "mode" }, "system_mode"]],
  fan: [[{ verb: "on" }], [{ verb: "off" }], [{ verb: "set", value: 100 }, "speed", "mode"]],
};

/** An entry of `bridge/devices`, made as Zigbee2MQTT makes it. */
function listingOf(definition, n) {
  const { model, vendor, description, exposes } = prepareDefinition(definition);
  const all = typeof exposes === "function" ? exposes({ isDummyDevice: true }, {}) : exposes;
  const about = JSON.parse(JSON.stringify({ model, vendor, description, exposes: all }));
  return { ieee_address: address(n), friendly_name: `device_${n}`, type: "Router", definition: about };
}

function allows(feature, value) {
  if (!(feature.access & 2)) return false;
  if (feature.type === "binary") return value === feature.value_on || value === feature.value_off;
  if (feature.type === "enum") return feature.values.includes(value);
  // Converters read a colour's parts by name, though their properties are listed with the endpoint's suffix.
  if (feature.type === "composite") return feature.features.every((part) => allows(part, value[part.name]));
  return Number.isFinite(value) && value >= (feature.value_min ?? value) && value <= (feature.value_max ?? value);
}

/** What a device reports once it has obeyed, or undefined if the expose does not allow the message. */
function obey({ type, features, endpoint }, message) {
  const state = { ...message };
  const follow = (name, value) => {
    const other = features.find((one) => one.name === name);
    if (other) state[other.property] = value;
  };
  for (const [property, value] of Object.entries(message)) {
    const feature = features.find((one) => one.property === property && allows(one, value));
    if (!feature) return undefined;
    if (type === "cover" && feature.name === "state") follow("position", value === "OPEN" ? 100 : 0);
    if (type === "lock") follow("lock_state", value === feature.value_on ? "locked" : "unlocked");
    if (/^color_/.test(feature.name)) {
      state[endpoint ? `color_mode_${endpoint}` : "color_mode"] = feature.name.replace(/color_(?!temp)/, "");
    }
  }
  const reported = ([property]) => features.every((one) => one.property !== property || one.access & 1);
  return Object.fromEntries(Object.entries(state).filter(reported));
}

/** Whether `device` passes every trial that the expose obliges. */
async function controls(rig, control, device, expose, topic) {
  for (const [trial, ...names] of TRIALS[expose.type]) {
    const feature = expose.features.find(({ name, access }) => names.includes(name) && access & 2);
    if (names.length > 0 && !feature) continue;
    const [low = 0, high = 0] = device.range ?? [];
    const command = { value: Math.round((low + high) / 2), text: device.modes?.at(-1), ...trial };
    let state;
    const stopListening = rig.mqtt.subscribe(`${topic}/set`, ({ payload }) => {
      state = obey(expose, JSON.parse(payload));
      if (state) rig.mqtt.emit(topic, state);
    });
    // With the signal aborted nothing is waited for: the verdict rests on the one message above.
    const [{ status }] = await control.command([device], command, { signal: AbortSignal.abort(), onLateFailure() {} });
    stopListening();
    if (!state || status !== "confirmed") return false;
  }
  return true;
}

async function tryListing(rig, control, { ieee_address, friendly_name, definition }, tally) {
  const own = rig.sink.devices.filter(({ marks }) => marks.includes(mark.hardware(ieee_address)));
  for (const expose of definition.exposes.filter(({ type }) => type in TRIALS)) {
    let isControlled = false;
    for (const device of own.filter(({ kind, isAuxiliary }) => kind === expose.type && !isAuxiliary)) {
      isControlled ||= await controls(rig, control, device, expose, `zigbee2mqtt/${friendly_name}`);
    }
    tally[expose.type].total++;
    if (!isControlled) tally[expose.type].missed.push(`${definition.model} ${expose.features[0]?.property}`);
  }
}

it("controls at least 95% of the lights, switches, covers, locks and thermostats in zigbee-herdsman-converters", async () => {
  const listings = definitions.map(listingOf);
  const rig = zigbee({ sink: new Home(4096) });
  const control = new Control(rig.sink, rig.config, rig.clock);
  const tally = Object.fromEntries(Object.keys(TRIALS).map((type) => [type, { total: 0, missed: [] }]));
  let skipped = 0;
  for (let at = 0; at < listings.length; at += DEVICES_PER_LIST) {
    const list = listings.slice(at, at + DEVICES_PER_LIST);
    await rig.list(list);
    expect(rig.warning).toBeUndefined();
    expect(rig.sink.skipped.filter(({ reason }) => !reason.includes("exposes nothing"))).toEqual([]);
    skipped += rig.sink.skipped.length;
    for (const listing of list) await tryListing(rig, control, listing, tally);
  }

  const rows = Object.entries(tally).map(([type, { total, missed }]) => ({
    type,
    total,
    missed,
    share: 1 - missed.length / total,
  }));
  console.log(`${listings.length} definitions, of which ${skipped} expose nothing that Mote uses`);
  for (const { type, total, missed, share } of rows) {
    console.log(
      `${type}: ${total - missed.length} of ${total}, ${(100 * share).toFixed(1)}%. Missed: ${missed.slice(0, 50).join(", ")}`,
    );
  }
  expect(rows.filter(({ type, share }) => type !== "fan" && !(share >= 0.95)).map(({ type }) => type)).toEqual([]);
});
