import { describe, expect, it } from "vitest";
import { KINDS } from "../../../src/home/kinds.js";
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
    ["lock", { cmd_t: "c", stat_t: "s", cod_form: "^\\d{4}$" }, [], ["value"]],
  ])("says what a %s with %j takes and reports, and assumes no state", async (component, config, verbs, reports) => {
    const { sink, announce, send } = discovery();
    const device = announce(`${component}/a`, config);
    expect(device).toMatchObject({ verbs, reports });
    for (const verb of verbs) await send(device, verb, 50);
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
