import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { colorDistance } from "../../../src/home/color.js";
import { KINDS } from "../../../src/home/kinds.js";
import { mark } from "../../../src/home/marks.js";
import { COLOR_MODES, colorIn } from "../../../src/home/sources/discovery/components/color-modes.js";
import { DEVICES } from "./device-cases.js";
import { discovery } from "./harness.js";

describe("discovered devices", () => {
  it.each(DEVICES)("%s: publishes and reads what Home Assistant does", async (_, component, config, steps) => {
    const { mqtt, sink, announce, send } = discovery();
    const device = announce(`${component}/node/object`, config);
    expect(sink.reasons()).toEqual([]);
    for (const [first, ...rest] of steps) {
      if (typeof first === "string") {
        mqtt.emit(first, rest[0]);
        expect(device.state, `after ${rest[0]}`).toEqual(rest[1]);
      } else expect(await send(device, first.verb, first.value, first.text)).toEqual(rest);
    }
    expect(device.available).toBe(true);
  });

  it.each([
    ["switch", { cmd_t: "c", opt: true }, ["on", "off"], []],
    ["light", { cmd_t: "c", stat_t: "s", bri_cmd_t: "b" }, ["on", "off", "set"], ["value"]],
    ["light", { cmd_t: "c", stat_t: "s", bri_stat_t: "b" }, ["on", "off"], ["value"]],
    [
      "light",
      { schema: "JSON", cmd_t: "c", stat_t: "s", brightness: "true" },
      ["on", "off", "set"],
      ["value", "level"],
    ],
    ["cover", { cmd_t: "c", pl_stop: null }, ["open", "close"], []],
    ["cover", { pos_t: "p", set_pos_t: "c" }, ["set"], ["value", "level"]],
    ["light", { cmd_t: "c", rgb_cmd_t: "r", rgb_stat_t: "s" }, ["on", "off", "set", "color"], ["level", "color"]],
    ["light", { cmd_t: "c", hs_cmd_t: "h" }, ["on", "off", "color"], []],
    ["light", { schema: "template", cmd_t: "c", cmd_on_tpl: "1", cmd_off_tpl: "0" }, ["on", "off"], []],
    ["fan", { cmd_t: "c", stat_t: "s", pr_mode_cmd_t: "m", pr_modes: ["auto"] }, ["on", "off"], ["value"]],
    ["valve", { cmd_t: "c", pl_cls: null }, ["open"], []],
    ["valve", { stat_t: "s", pos: true }, [], ["value", "level"]],
    ["climate", { temp_cmd_t: "t", curr_temp_t: "s" }, ["temperature"], ["temperature"]],
    ["climate", { pow_cmd_t: "p" }, ["on", "off"], []],
    ["vacuum", { cmd_t: "c" }, ["start", "stop", "dock"], []],
    ["scene", { cmd_t: "c" }, ["run"], []],
    ["lock", { cmd_t: "c", stat_t: "s", cod_form: "^\\d{4}$" }, [], ["value"]],
  ])("says what a %s with %j takes and reports, and assumes no state", async (component, config, verbs, reports) => {
    const { sink, announce, send } = discovery();
    const device = announce(`${component}/a`, config);
    expect(device).toMatchObject({ verbs, reports });
    for (const verb of verbs) await send(device, verb, 50, "red");
    expect(sink.reports).toEqual([]);
  });

  it("counts every level that a device echoes as reached, whatever its range", async () => {
    for (const steps of [1, 3, 4, 6, 7, 16, 33, 64, 99, 100, 101, 254, 255, 1000]) {
      const { mqtt, announce } = discovery();
      mqtt.subscribe("+/set", ({ topic, payload }) => mqtt.emit(topic.replace("/set", ""), payload));
      const devices = [
        announce("light/a", { cmd_t: "a/power", bri_cmd_t: "a/set", bri_stat_t: "a", bri_scl: steps }),
        announce("light/b", { schema: "json", cmd_t: "b/set", stat_t: "b", brightness: true, bri_scl: steps }),
        announce("cover/c", { set_pos_t: "c/set", pos_t: "c", pos_open: steps }),
      ];
      for (const device of devices) {
        // Below its first step a light stays at that step.
        for (let value = device.kind === "light" ? Math.ceil(50 / steps) : 0; value <= 100; value++) {
          await device.send({ verb: "set", value });
          const isReached = KINDS[device.kind].verbs.set.isReached(device.state, { verb: "set", value }, device, {});
          expect(isReached, `${device.name}: ${value}% of ${steps} reads ${device.state.level}`).toBe(true);
        }
      }
    }
  });

  it("reads back nearly the colour that it sent, in every mode", () => {
    const byte = fc.integer({ min: 0, max: 255 });
    const range = [2000, 6535];
    const echoes = (mode, [a, b], strongest) => {
      const rgb = [a, b].toSpliced(strongest, 0, 255);
      expect(colorDistance(colorIn(mode, mode.encode(rgb, range), range), rgb)).toBeLessThan(0.1);
    };
    fc.assert(fc.property(fc.constantFrom(...COLOR_MODES), fc.tuple(byte, byte), fc.nat(2), echoes), {
      seed: 4,
      numRuns: 500,
    });
  });

  it("makes three bytes or nothing of any channels that a lamp reports", () => {
    const channels = fc.array(fc.oneof(fc.double(), fc.nat(400), fc.double({ min: 0, max: 1 })), { maxLength: 6 });
    const isSound = (mode, given) =>
      (colorIn(mode, given, [2000, 6535]) ?? []).every((part) => part >= 0 && part <= 255);
    fc.assert(fc.property(fc.constantFrom(...COLOR_MODES), channels, isSound), { seed: 4, numRuns: 1000 });
  });

  it("sends nothing for a colour, white, temperature or mode that makes no sense", async () => {
    const { mqtt, announce, send } = discovery();
    const light = announce("light/a", { schema: "json", cmd_t: "c", sup_clrm: ["xy", "color_temp"] });
    const heater = announce("climate/b", { mode_cmd_t: "m", temp_cmd_t: "t", modes: ["off", "heat"], temp_unit: "F" });
    expect(heater).toMatchObject({ unit: "°F", range: [44.6, 95], modes: ["off", "heat"] });
    for (const command of [
      [light, "color", 0, "plaid"],
      [light, "white", 0],
      [heater, "temperature"],
      [heater, "mode", 0, "cool"],
    ]) {
      await expect(send(...command)).rejects.toMatchObject({ code: "invalid" });
    }
    expect(mqtt.published).toEqual([]);
  });

  it("gives the age of a state from last_seen, as a date or in milliseconds", () => {
    const { mqtt, sink, clock, announce } = discovery();
    announce("sensor/a", { stat_t: "s", val_tpl: "{{ value_json.t }}" });
    const times = [
      new Date(clock.now() - 60_000).toISOString(),
      clock.now() - 5000,
      clock.now() + 5000,
      "never",
      undefined,
    ];
    for (const last_seen of times) mqtt.emit("s", { t: 1, last_seen });
    expect(sink.reports.map(({ ageMs }) => ageMs)).toEqual([60_000, 5000, 0, undefined, undefined]);
  });

  it("blames the broker only for what is its fault", () => {
    const { mqtt, announce } = discovery();
    const device = announce("switch/a", { cmd_t: "c", avty_t: "up" });
    expect(device).toMatchObject({ available: false, outage: undefined });
    mqtt.setConnected(false);
    expect(device.outage).toContain("broker is not connected");
  });

  it("hides configuration and diagnostic entities at first", () => {
    const { announce } = discovery();
    const hidden = ["config", "diagnostic", null].map(
      (ent_cat, n) => announce(`button/${n}`, { cmd_t: "c", ent_cat }).isAuxiliary,
    );
    expect(hidden).toEqual([true, true, undefined]);
  });

  it("marks each entity so that another source's view of it can be recognised", () => {
    const { announce } = discovery();
    const zigbee = { cmd_t: "c", uniq_id: "u", dev: { ids: "zigbee2mqtt_0x00124B0000000001" } };
    expect(announce("switch/a", zigbee).marks).toEqual([
      mark.entity("switch", "u"),
      mark.hardware("0x00124b0000000001"),
      mark.topic("switch", "c", "ON"),
    ]);
    const relay = { name: "Pump", cmd_t: "c", cmd_tpl: "2={{ value }}", dev: { cns: [["mac", "AA:BB"]] } };
    expect(announce("switch/b", relay).marks).toEqual([mark.name("switch", "Pump"), mark.topic("switch", "c", "2=ON")]);
    const tasmota = { stat_t: "s", val_tpl: "{{ value_json.t }}", dev: { mf: "Tasmota", cns: [["mac", "AA:CC"]] } };
    expect(announce("sensor/c", tasmota).marks.slice(1)).toEqual([
      mark.hardware("aacc"),
      mark.topic("sensor", "s", "{{value_json.t}}"),
    ]);
  });

  it("does not call a cover closed that was halted on its way down", async () => {
    const { mqtt, announce, send } = discovery();
    const door = announce("cover/a", { cmd_t: "c", stat_t: "s" });
    mqtt.emit("s", "closing");
    await send(door, "stop");
    for (const word of ["closing", "stopped", "stopped"]) mqtt.emit("s", word);
    expect(door.state.value).toBe("stopped");
    for (const word of ["closing", "stopped"]) mqtt.emit("s", word);
    expect(door.state.value).toBe("closed");
  });

  it("reads a stopped cover from its position, whichever arrives first", () => {
    const { mqtt, announce } = discovery();
    const blind = announce("cover/a", { stat_t: "s", pos_t: "p" });
    mqtt.emit("s", "stopped");
    mqtt.emit("p", "0");
    expect(blind.state).toEqual({ value: "closed", level: 0 });
  });

  it("never retains a command, and uses the announced QoS up to 1", async () => {
    const { mqtt, announce, send } = discovery();
    await send(announce("switch/a", { cmd_t: "a", ret: true }), "on");
    await send(announce("switch/b", { cmd_t: "b", retain: true, qos: 2 }), "on");
    expect(mqtt.published).toEqual([
      { topic: "a", payload: "ON", qos: 0 },
      { topic: "b", payload: "ON", qos: 1 },
    ]);
  });

  it("lets neither retained state nor the echo of its own command confirm anything", async () => {
    const { mqtt, sink, announce, send } = discovery();
    mqtt.emit("s", "ON", { retain: true });
    announce("switch/a", { cmd_t: "c", stat_t: "s" });
    mqtt.emit("s", "OFF", { retain: true });
    await send(announce("switch/b", { cmd_t: "both", stat_t: "both" }), "on");
    expect(sink.reports.map(({ value, live }) => `${value} ${live}`)).toEqual(["on false", "off true", "on false"]);
  });

  it("sends nothing for a wrong command or a failing template, and says when half of one left", async () => {
    const { mqtt, announce, send } = discovery();
    const light = announce("light/a", {
      cmd_t: "c",
      bri_cmd_t: "b",
      on_cmd_type: "first",
      bri_cmd_tpl: "{{ 1 // (value - 255) }}",
    });
    for (const command of [["open"], ["set"], ["set", 101], ["set", 100]]) {
      await expect(send(light, ...command)).rejects.toMatchObject({ code: "invalid" });
    }
    expect(mqtt.published).toEqual([]);
    mqtt.subscribe("c", () => mqtt.setConnected(false));
    await expect(send(light, "set", 50)).rejects.toMatchObject({ code: "timeout" });
    await expect(send(light, "set", 50)).rejects.toMatchObject({ code: "unavailable" });
  });

  it("leaves the state alone on a message that it cannot read, and logs that once", () => {
    const { mqtt, log, announce } = discovery();
    const sensor = announce("sensor/a", { stat_t: "s", val_tpl: "{{ value_json.t | float }}" });
    mqtt.emit("s", { t: 3 });
    const bad = ["", "{", "[]", '{"t":"x"}', Buffer.from([0xff]), "[".repeat(99_999), `{"t":1${" ".repeat(300_000)}}`];
    for (const payload of bad) mqtt.emit("s", payload);
    expect(sensor.state).toEqual({ value: "3.0" });
    expect(log.lines).toHaveLength(1);
  });

  it("keeps a reading to one short line", () => {
    const { mqtt, announce } = discovery();
    const sensor = announce("sensor/a", { stat_t: "s" });
    mqtt.emit("s", `one\n\u001btwo ${"x".repeat(9999)}`);
    expect(sensor.state.value).toMatch(/^one two x{246}…$/);
  });

  it("follows expire_after and off_delay", async () => {
    const { mqtt, clock, announce } = discovery();
    const motion = announce("binary_sensor/a", { stat_t: "s", exp_aft: 60, off_dly: 10 });
    const after = async (ms) => {
      await clock.advance(ms);
      return [motion.state.value, motion.available];
    };
    expect(await after(0)).toEqual([undefined, false]);
    mqtt.emit("s", "ON");
    await after(9000);
    mqtt.emit("s", "ON");
    expect(await after(9000)).toEqual(["on", true]);
    expect(await after(50_000)).toEqual(["off", true]);
    expect(await after(1000)).toEqual(["off", false]);
  });

  it.each([
    ["latest", [false, true, false, true, false]],
    ["any", [false, true, true, true, true]],
    ["all", [false, false, false, true, false]],
  ])("follows a list of availability topics in mode %s", (mode, expected) => {
    const { mqtt, announce } = discovery();
    const avty = [{ t: "a" }, { t: "b/+", val_tpl: "{{ value_json.up }}", pl_avail: true, pl_not_avail: false }];
    const device = announce("switch/a", { cmd_t: "c", avty, avty_mode: mode });
    const messages = [
      ["a", "neither"],
      ["a", "online"],
      ["b/1", { up: false }],
      ["b/1", { up: true }],
      ["a", "offline"],
    ];
    expect(messages.map((message) => mqtt.emit(...message) ?? device.available)).toEqual(expected);
  });
});
