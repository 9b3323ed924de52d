import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { mark } from "../../../src/home/marks.js";
import { startFleet } from "../../../src/home/sources/tasmota/fleet.js";
import startTasmota from "../../../src/home/sources/tasmota/index.js";
import { fakeClock, memoryLog, testConfig } from "../../support/basics.js";
import { memoryStatus } from "../../support/broker.js";
import { memoryMqtt, recordingSink } from "../sources/harness.js";

const MAC = "A4CF12B3C4D5";
const PLUG = {
  ip: "192.0.2.7",
  dn: "Kettle",
  fn: ["Kettle", null, null, null],
  hn: "plug-1237",
  mac: MAC,
  md: "Sonoff Basic",
  ty: 0,
  if: 0,
  ofln: "Offline",
  onln: "Online",
  state: ["OFF", "ON", "TOGGLE", "HOLD"],
  t: "plug",
  ft: "%prefix%/%topic%/",
  tp: ["cmnd", "stat", "tele"],
  rl: [1, 0, 0, 0],
  so: { 4: 0, 17: 0, 20: 0, 30: 0, 68: 0, 82: 0 },
  lk: 0,
  lt_st: 0,
  sho: [0, 0, 0, 0],
  ver: 1,
};
const config = await testConfig();
const contextOf = () => ({ config, mqtt: memoryMqtt(), sink: recordingSink(), clock: fakeClock(), log: memoryLog() });
const tick = () => new Promise(setImmediate);

function tasmota(changes = {}, sensors = undefined) {
  const context = contextOf();
  const { mqtt, sink } = context;
  const fleet = startFleet(context, mqtt);
  onTestFinished(fleet.stop);
  const announce = (leaf, json) => {
    const payload = Buffer.from(typeof json === "string" ? json : JSON.stringify(json));
    fleet.hear({ topic: `tasmota/discovery/${MAC}/${leaf}`, payload, retained: true, oversized: false });
  };
  const sent = () => mqtt.published.splice(0).map(({ topic, payload }) => `${topic} ${payload}`);
  const send = (device, verb, more) => device.send({ verb, ...more }).then(sent);
  if (sensors) announce("sensors", { sn: sensors, ver: 1 });
  announce("config", { ...PLUG, ...changes });
  return { mqtt, sink, announce, sent, send, devices: sink.all(), device: sink.all()[0] };
}

describe("Tasmota discovery", () => {
  it("loads on the first announcement, and leaves no subscription behind", async () => {
    const { mqtt, sink, ...rest } = contextOf();
    mqtt.emit(`tasmota/discovery/${MAC}/config`, PLUG, { retain: true });
    const source = startTasmota({ ...rest, mqtt, sink, status: memoryStatus() });
    await vi.waitFor(() => expect(sink.all()).toMatchObject([{ source: "tasmota", kind: "switch", name: "Kettle" }]));
    expect(sink.all()[0].marks).toContain(mark.hardware("a4:cf:12:b3:c4:d5"));
    expect(sink.all()[0].commandTopics).toEqual(["cmnd/plug", "cmnd/tasmotas", "cmnd/DVES_B3C4D5_fb"]);
    source.stop();
    await tick();
    expect(mqtt.subscriptions.size).toBe(0);
  });

  it.each([
    [{}, "cmnd/plug/POWER ON"],
    [{ so: { 26: 1 } }, "cmnd/plug/POWER1 ON"],
    [{ state: ["AUS", "AN"] }, "cmnd/plug/POWER AN"],
    [{ ft: "home/%hostname%/%id%/%prefix%", tp: ["c", "s", "t"] }, "home/plug-1237/B3C4D5/c/POWER ON"],
    [{ ft: "home/%topic%/" }, "home/plug/cmnd/POWER ON"],
  ])("switches a relay announced with %j", async (changes, message) => {
    const { device, send } = tasmota(changes);
    expect(await send(device, "on")).toEqual([message]);
  });

  it.each([
    ["stat/plug/RESULT", { POWER: "ON" }],
    ["stat/plug/RESULT", { POWER1: "ON" }],
    ["stat/plug/POWER", { POWER: "ON" }],
    ["stat/plug/POWER", "ON"],
    ["tele/plug/STATE", { Uptime: "0T01:00:00", POWER: "ON" }],
  ])("reads the state from %s %j", (topic, payload) => {
    const { mqtt, sink } = tasmota();
    mqtt.emit(topic, payload);
    expect(sink.reports).toEqual([{ value: "on", live: true }]);
  });

  it("keeps several relays apart", async () => {
    const { mqtt, devices, send } = tasmota({ rl: [1, 1], so: { 30: 1 } });
    mqtt.emit("stat/plug/RESULT", { POWER2: "OFF" });
    expect(devices.map(({ kind, state }) => `${kind} ${state.value}`)).toEqual(["light undefined", "light off"]);
    expect(await send(devices[0], "off")).toEqual(["cmnd/plug/POWER1 OFF"]);
  });

  it("takes no echo of a command for its result", async () => {
    const { device, send, sink } = tasmota({ tp: ["x", "x", "tele"] });
    await send(device, "on");
    expect(sink.reports).toEqual([]);
  });

  it("asks once whenever the device comes online, and the answer confirms nothing", async () => {
    const { mqtt, sink, device, sent } = tasmota({}, { ENERGY: { Power: 0 } });
    const report = vi.spyOn(sink, "report");
    await tick();
    expect([device.available, sent()]).toEqual([false, []]);
    mqtt.emit("tele/plug/LWT", "Online", { retain: true });
    await tick();
    expect([device.available, sent()]).toEqual([true, ["cmnd/plug/STATUS 11", "cmnd/plug/STATUS 10"]]);
    mqtt.emit("stat/plug/STATUS11", { StatusSTS: { POWER: "ON" } });
    expect(report.mock.calls).toEqual([[device.id, { value: "on" }, false, 0]]);
    mqtt.setConnected(false);
    expect(device.available).toBe(false);
    mqtt.setConnected(true);
    await tick();
    expect([device.available, sent().length]).toEqual([true, 2]);
    mqtt.emit("tele/plug/LWT", "Offline");
    expect(device.available).toBe(false);
  });

  it.each([
    [{ dn: "Tasmota", fn: ["Heater"] }, ["Heater"]],
    [{ dn: "Sonoff Basic", fn: ["Heater"] }, ["Heater"]],
    [{ dn: "Heater", fn: ["Tasmota"] }, ["Heater"]],
    [{ dn: "Tasmota", fn: [null], t: "porch_lamp" }, ["Porch lamp"]],
    [{ dn: "Tasmota", fn: ["Tasmota"], t: "tasmota" }, ["Tasmota B3C4D5"]],
    [{ dn: "Strip", fn: ["Printer", "Tasmota2", null], rl: [1, 1, 1] }, ["Strip Printer", "Strip 2", "Strip 3"]],
  ])("names %j", (changes, names) => {
    expect(tasmota(changes).devices.map(({ name }) => name)).toEqual(names);
  });

  it("dims, colours and whitens a bulb", async () => {
    const { mqtt, device, send } = tasmota({ rl: [2], lt_st: 5, lk: 1 });
    expect(await send(device, "set", { value: 40 })).toEqual(["cmnd/plug/Dimmer 40", "cmnd/plug/POWER ON"]);
    expect(await send(device, "color", { text: "red" })).toEqual(["cmnd/plug/Color2 255,0,0", "cmnd/plug/POWER ON"]);
    expect(await send(device, "white", { value: 4000 })).toEqual(["cmnd/plug/CT 250", "cmnd/plug/POWER ON"]);
    for (const Color of ["6600000000", "102,0,0,0,0"]) {
      mqtt.emit("stat/plug/RESULT", { POWER: "ON", Dimmer: 40, Color, CT: 153 });
      expect(device.state).toEqual({ value: "on", level: 40, color: [255, 0, 0] });
      mqtt.emit("stat/plug/RESULT", { POWER: "ON", Dimmer: 40, Color: "0000004422", CT: 250 });
      expect(device.state).toEqual({ value: "on", level: 40, kelvin: 4000 });
    }
  });

  it.each([
    [{ rl: [2], lt_st: 1 }, ["Dimmer set"]],
    [{ rl: [2], lt_st: 1, ty: 1 }, ["Dimmer3 set"]],
    [{ rl: [2], lt_st: 2 }, ["Dimmer set white"]],
    [{ rl: [2], lt_st: 4, lk: 1 }, ["Dimmer color set"]],
    [{ rl: [2, 2], lt_st: 5 }, ["Dimmer1 color set", "Dimmer2 set white"]],
    [{ rl: [1, 2, 2], lt_st: 2, so: { 68: 1 } }, ["Channel2 set", "Channel3 set"]],
  ])("finds the channels of %j", async (changes, expected) => {
    const { devices, send } = tasmota(changes);
    const found = [];
    for (const light of devices.filter(({ kind }) => kind === "light")) {
      const [dim] = await send(light, "set", { value: 5 });
      found.push([dim.split(/[/ ]/)[2], ...light.verbs.filter((verb) => !/^o(n|ff)$/.test(verb)).sort()].join(" "));
    }
    expect(found).toEqual(expected);
  });

  it("moves shutters, inverted or not, and never calls a moving one open", async () => {
    const { mqtt, sink, devices, send } = tasmota({ rl: [3, 3, 3, 3], sho: [0, 1], fn: [] });
    const [plain, inverted] = devices;
    expect(devices.map(({ name }) => name)).toEqual(["Kettle Shutter 1", "Kettle Shutter 2"]);
    expect(await send(plain, "open")).toEqual(["cmnd/plug/ShutterOpen1 "]);
    expect(await send(inverted, "stop")).toEqual(["cmnd/plug/ShutterStop2 "]);
    expect(await send(plain, "set", { value: 30 })).toEqual(["cmnd/plug/ShutterPosition1 30"]);
    expect(await send(inverted, "set", { value: 30 })).toEqual(["cmnd/plug/ShutterPosition2 70"]);
    const closed = { Shutter1: { Position: 0, Direction: 0 }, Shutter2: { Position: 100, Direction: 0 } };
    mqtt.emit("tele/plug/SENSOR", closed);
    for (const { state } of devices) expect(state).toEqual({ value: "closed", level: 0 });
    sink.reports.length = 0;
    mqtt.emit("stat/plug/RESULT", { Shutter1: { Position: 10, Direction: 1 } });
    expect(sink.reports.flatMap(({ value }) => value ?? [])).toEqual(["opening"]);
    mqtt.emit("stat/plug/RESULT", { Shutter1: { Position: 100, Direction: 0 } });
    expect(plain.state).toEqual({ value: "open", level: 100 });
  });

  it("runs an iFan", async () => {
    const { mqtt, devices, send } = tasmota({ dn: "Den Fan", fn: [], if: 1, rl: [2, 1, 1, 1] });
    expect(devices.map(({ kind, name }) => `${kind} ${name}`)).toEqual(["light Den Fan Light", "fan Den Fan"]);
    expect(await send(devices[1], "on")).toEqual(["cmnd/plug/FanSpeed 2"]);
    mqtt.emit("stat/plug/RESULT", { FanSpeed: 3 });
    expect(devices[1].state).toEqual({ value: "on", level: 100 });
    expect(await send(devices[1], "set", { value: 33 })).toEqual(["cmnd/plug/FanSpeed 1"]);
    expect(await send(devices[1], "off")).toEqual(["cmnd/plug/FanSpeed 0"]);
  });

  it("reads sensors with their units, and hides the obscure ones", () => {
    const sample = {
      Time: "2030-01-15T12:00:00",
      "DS18B20-1": { Id: "01", Temperature: 70.1 },
      AM2301: { Temperature: 68, Humidity: null },
      ESP32: { Temperature: 120 },
      ENERGY: { Total: 1.5, Power: [10, 20], Factor: 0.9 },
      Shutter1: { Position: 3 },
      TempUnit: "F",
    };
    const { mqtt, devices } = tasmota({ rl: [0] }, sample);
    mqtt.emit("tele/plug/SENSOR", sample);
    const shown = devices.filter(({ isAuxiliary }) => !isAuxiliary);
    expect(shown.map(({ name, state, unit }) => `${name}: ${state.value} ${unit}`)).toEqual([
      "Kettle DS18B20-1 Temperature: 70.1 °F",
      "Kettle AM2301 Temperature: 68 °F",
      "Kettle Humidity: undefined %",
      "Kettle Energy Total: 1.5 kWh",
      "Kettle Power 1: 10 W",
      "Kettle Power 2: 20 W",
    ]);
    expect(devices).toHaveLength(shown.length + 2);
    mqtt.emit("stat/plug/STATUS10", { StatusSNS: { ENERGY: { Power: 7 } } });
    expect(shown.slice(-2).map(({ state }) => state.value)).toEqual(["7", "20"]);
  });

  it("follows changes and removal, and lists what it cannot read", () => {
    const { mqtt, sink, announce, device } = tasmota({ rl: [1, 1] }, { AM2301: { Humidity: 4 } });
    announce("config", { ...PLUG, dn: "Urn", fn: [] });
    announce("sensors", "{ oops");
    expect(sink.all()).toMatchObject([{ id: device.id, name: "Urn" }]);
    announce("config", { ...PLUG, t: "a/#" });
    expect(sink.reasons()).toEqual([expect.stringMatching(/sensors: .*JSON/), expect.stringMatching(/FullTopic/)]);
    announce("config", PLUG);
    announce("config", "");
    announce("sensors", "");
    expect([sink.all(), sink.reasons(), mqtt.subscriptions.size]).toEqual([[], [], 0]);
  });

  it("survives any value in any field, and recovers", () => {
    const { mqtt, sink, announce } = tasmota();
    const keys = fc.constantFrom(...Object.keys(PLUG));
    const property = fc.property(keys, fc.jsonValue(), fc.jsonValue(), (key, value, report) => {
      announce("config", { ...PLUG, rl: [2, 3, 3], lt_st: 5, [key]: value });
      announce("sensors", { sn: { Chip: report } });
      mqtt.emit("stat/plug/RESULT", { Chip: value, Color: report, Shutter1: report });
      announce("config", PLUG);
      announce("sensors", "");
      expect([sink.all().map(({ name }) => name), sink.reasons()]).toEqual([["Kettle"], []]);
    });
    fc.assert(property, { seed: 4, numRuns: 80 });
  });
});
