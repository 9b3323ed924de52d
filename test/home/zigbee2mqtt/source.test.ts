import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { COLORS, colorDistance } from "../../../src/home/color.js";
import { mark } from "../../../src/home/marks.js";
import { colorIn, colorOut } from "../../../src/home/sources/zigbee2mqtt/colors.js";
import { recordingSink } from "../sources/harness.js";
import { address, listing, zigbee } from "./harness.js";

const feature = (type, name, access, more) => ({ type, name, property: name, access, ...more });
const binary = (name, access = 7, more = {}) =>
  feature("binary", name, access, { value_on: "ON", value_off: "OFF", ...more });
const numeric = (name, access = 1, more = {}) => feature("numeric", name, access, more);
const choice = (name, values, access = 7) => feature("enum", name, access, { values });
const group = (type, ...features) => ({ type, features });
const relay = (endpoint) => ({
  ...group("switch", binary("state", 7, { property: endpoint ? `state_${endpoint}` : "state" })),
  endpoint,
});
const bulb = group(
  "light",
  binary("state"),
  numeric("brightness", 7, { value_min: 0, value_max: 254 }),
  numeric("color_temp", 7, { value_min: 250, value_max: 454 }),
  feature("composite", "color_xy", 7, { property: "color", features: [] }),
);
const bolt = { value_on: "LOCK", value_off: "UNLOCK" };
const position = numeric("position", 7, { value_min: 0, value_max: 100 });

/** One device called "Thing". `hear` publishes as it, and returns the state of its first entity. */
async function thing(...exposes) {
  const rig = zigbee();
  await rig.list([listing(1, "thing", exposes)]);
  const hear = (values) => {
    rig.mqtt.emit("zigbee2mqtt/thing", values);
    return rig.sink.all()[0].state;
  };
  return { ...rig, hear, device: rig.sink.all()[0] };
}

const names = ({ sink }) => sink.all().map(({ name }) => name);

describe("the device list", () => {
  it("names devices and rooms, and lists every topic that commands them", async () => {
    const rig = zigbee();
    await rig.list([
      { ieee_address: address(0), type: "Coordinator", friendly_name: "Coordinator" },
      listing(1, "kitchen_ceiling_light", [bulb]),
      listing(2, "Upstairs/Study/Desk plug", [relay(), numeric("power", 5, { unit: "W" })]),
      listing(3, address(3), [bulb], "Colour bulb"),
      listing(4, "hall-switch", [relay("left"), relay("right")]),
    ]);
    expect(names(rig)).toEqual([
      ...["Kitchen ceiling light", "Desk plug", "Desk plug Power", `Acme Colour bulb ${address(3)}`],
      ...["Hall switch Left", "Hall switch Right"],
    ]);
    expect(rig.sink.reasons()).toEqual([]);
    expect(rig.sink.named("Desk plug Power")).toMatchObject({ area: "Study", unit: "W", deviceClass: "power" });
    const right = rig.sink.named("Hall switch Right");
    expect(right.marks).toEqual([mark.hardware(address(4))]);
    for (const head of ["hall-switch", address(4)]) {
      for (const tail of ["set", "right/set", "1/set"])
        expect(right.commandTopics).toContain(`zigbee2mqtt/${head}/${tail}`);
    }
    expect(await rig.send("Hall switch Right", "on")).toEqual({ state_right: "ON" });
    await rig.send("Desk plug", "off");
    expect(rig.mqtt.published.at(-1).topic).toBe("zigbee2mqtt/Upstairs/Study/Desk plug/set");
    expect(rig.status.isUp).toBe(true);
  });

  it("applies only the difference, and keeps id and state across a rename", async () => {
    const rig = zigbee();
    await rig.list([listing(1, "a", [bulb]), listing(2, "b", [bulb]), listing(3, "c", [bulb])]);
    rig.mqtt.emit("zigbee2mqtt/b", { state: "ON" });
    const { id } = rig.sink.named("B");
    await rig.list([{ ...listing(1, "a", [bulb]), interviewing: true }, listing(2, "d", [bulb])]);
    rig.mqtt.emit("zigbee2mqtt/b", { state: "OFF" });
    expect([names(rig), rig.sink.putCount]).toEqual([["A", "D"], 4]);
    expect(rig.sink.named("D")).toMatchObject({ id, state: { value: "on" } });
    await rig.list("");
    expect([names(rig), rig.mqtt.subscriptions.size]).toEqual([[], 2]);
    rig.stop();
    expect(rig.mqtt.subscriptions.size).toBe(0);
  });

  it("keeps the last good list, and warns until the next", async () => {
    const rig = zigbee();
    await rig.list([listing(1, "a", [bulb])]);
    await rig.list('[{"ieee_address":');
    expect(rig.warning).toMatch(/bridge\/devices was not used: it is not a JSON list/);
    const [{ filter: topic, listener }] = rig.mqtt.subscriptions;
    await rig.listed(() => listener({ topic, payload: Buffer.alloc(0), oversized: true, retained: true }));
    expect([rig.warning, names(rig)]).toEqual([expect.stringContaining("MQTT_PAYLOAD_MAX_KB"), ["A"]]);
    await rig.list([]);
    expect(rig.warning).toBeUndefined();
  });

  it("skips a bad device with its reason, and never its neighbours", async () => {
    const rig = zigbee();
    await rig.list([
      ...["a+b", "lamp #2", "lamp/set"].map((name, n) => listing(n, name, [bulb])),
      { ...listing(3, "off", [bulb]), disabled: true },
      { ...listing(4, "new", []), definition: null },
      listing(5, "remote", [choice("action", ["single"], 1)]),
      null,
      listing(6, "good", [7, { type: "light" }, bulb]),
    ]);
    expect(names(rig)).toEqual(["Good"]);
    const causes = [/a\+b: .*no \+ or #/, /#2: .*Rename/, /Rename/, /disabled/, /not support/, /nothing/, /object/];
    expect(rig.sink.reasons()).toEqual(causes.map((cause) => expect.stringMatching(cause)));
    await rig.list([listing(0, "a and b", [bulb])]);
    expect([names(rig), rig.sink.reasons()]).toEqual([["A and b"], []]);
  });

  it("hides settings and diagnostics, and bounds their number", async () => {
    const extras = [..."abcdefgh"].map((name) => binary(name));
    const childLock = group("lock", binary("state", 3, { ...bolt, property: "child_lock" }));
    const exposes = [relay(), ...extras, numeric("linkquality"), childLock, numeric("battery")];
    const rig = zigbee({ settings: { DEVICES_MAX: 48 } });
    await rig.list([1, 2, 3].map((n) => listing(n, `plug ${n}`, exposes)));
    const hidden = rig.sink.all().filter(({ isAuxiliary }) => isAuxiliary);
    expect(hidden.slice(0, 3).map(({ name, kind }) => `${name}: ${kind}`)).toEqual([
      "Plug 1 Battery: sensor",
      "Plug 1 Child lock: switch",
      "Plug 1 Linkquality: sensor",
    ]);
    expect([hidden.length, rig.sink.all().length]).toEqual([6, 9]);
  });

  it("adds a device that did not fit once there is room", async () => {
    const rig = zigbee({ sink: recordingSink(1) });
    await rig.list([listing(1, "a", [bulb]), listing(2, "b", [bulb])]);
    await rig.list([listing(2, "b", [bulb])]);
    expect(names(rig)).toEqual(["B"]);
  });

  it("follows each bridge's state and each device's availability", async () => {
    const rig = zigbee({ settings: { ZIGBEE2MQTT_BASE_TOPIC: ["zigbee2mqtt", "z/shed"] } });
    await rig.list([listing(1, "a", [bulb])]);
    await rig.list([listing(1, "b", [bulb])], "z/shed");
    const after = (topic, payload) => {
      rig.mqtt.emit(topic, payload);
      return rig.sink.all().map(({ available }) => available);
    };
    expect(after("zigbee2mqtt/a/availability", "offline")).toEqual([false, true]);
    expect(after("z/shed/bridge/state", { state: "offline" })).toEqual([false, false]);
    expect(after("zigbee2mqtt/a/availability", { state: "online" })).toEqual([true, false]);
    expect(after("z/shed/bridge/state", "online")).toEqual([true, true]);
    rig.mqtt.setConnected(false);
    expect([...after("other", ""), rig.status.isUp]).toEqual([false, false, false]);
  });

  it("survives any list and any state", async () => {
    const rig = zigbee();
    const odd = fc.jsonValue({ maxDepth: 2 });
    const keys = ["type", "name", "property", "access", "features", "values", "value_max", "endpoint", "label"];
    const patch = fc.dictionary(fc.constantFrom(...keys), odd, { maxKeys: 2 });
    const values = fc.dictionary(fc.constantFrom("state", "brightness", "color", "color_temp", "color_mode"), odd);
    const property = fc.asyncProperty(odd, patch, values, async (entry, change, state) => {
      const features = bulb.features.map((one) => ({ ...one, ...change }));
      await rig.list([
        entry,
        listing(1, "odd", [{ ...bulb, ...change }, group("light", ...features)]),
        listing(2, "a", [bulb]),
      ]);
      for (const name of ["odd", "a"]) rig.mqtt.emit(`zigbee2mqtt/${name}`, state);
      const { value = "on", level = 0 } = rig.sink.named("A").state;
      expect([rig.warning, ["on", "off"].includes(value), level >= 0 && level <= 100]).toEqual([undefined, true, true]);
    });
    await fc.assert(property, { seed: 4, numRuns: 150 });
  });
});

describe("asking for state", () => {
  const asked = ({ mqtt }) => mqtt.published.map(({ topic, payload }) => `${topic.slice(12)} ${payload}`);

  it("asks one question at a time, only of controls, and only for what it has not heard", async () => {
    const rig = zigbee();
    await rig.list([listing(1, "a", [bulb]), listing(2, "s", [numeric("power", 5)]), listing(3, "b", [bulb])]);
    await rig.clock.advance(500);
    expect(asked(rig)).toEqual(['a/get {"state":""}']);
    rig.mqtt.emit("zigbee2mqtt/a", { state: "ON", brightness: 254, color: {} });
    await rig.clock.advance(60_000);
    expect(asked(rig).slice(1)).toEqual(['a/get {"color_temp":""}', 'b/get {"state":""}']);
  });

  it("never lets an answer confirm a command", async () => {
    const rig = await thing(relay());
    await rig.clock.advance(100);
    const sent = rig.send("Thing", "on");
    await rig.clock.advance(50);
    expect(asked(rig)).toEqual(['thing/get {"state":""}']);
    rig.hear({ state: "ON" });
    expect(await sent).toEqual({ state: "ON" });
    rig.hear({ state: "ON" });
    expect(rig.sink.reports.map(({ live }) => live)).toEqual([false, true]);
  });

  it("sends the command when no answer comes", async () => {
    const rig = await thing(relay());
    await rig.clock.advance(100);
    const sent = rig.send("Thing", "off");
    await rig.clock.advance(750);
    expect(await sent).toEqual({ state: "OFF" });
  });
});

describe("kinds", () => {
  it("runs a light", async () => {
    const { send, hear, device } = await thing(bulb);
    expect(device.range).toEqual([2203, 4000]);
    expect(await send("Thing", "set", 50)).toEqual({ state: "ON", brightness: 127 });
    expect(await send("Thing", "set", 0)).toEqual({ state: "OFF" });
    expect(await send("Thing", "white", 6500)).toEqual({ state: "ON", color_temp: 250 });
    const { color } = await send("Thing", "color", "red");
    expect(color).toEqual({ x: 0.701, y: 0.299 });
    const values = { state: "ON", brightness: 1, color, color_temp: 250 };
    expect(hear({ ...values, color_mode: "color_temp" })).toEqual({ value: "on", level: 1, kelvin: 4000 });
    expect(hear({ ...values, color_mode: "xy" })).toMatchObject({ color: [255, 0, 0], kelvin: undefined });
  });

  it.each(["color_xy", "color_hs"])("reads back each colour that it sends as %s", (form) => {
    for (const rgb of COLORS.values()) expect(colorDistance(rgb, colorIn(colorOut(rgb, form)))).toBeLessThan(0.05);
  });

  it("believes a cover's position over its last command", async () => {
    const motor = choice("motor_state", ["opening", "closing", "stopped"], 1);
    const { send, hear } = await thing(group("cover", choice("state", ["OPEN", "CLOSE", "STOP"]), position), motor);
    expect(await send("Thing", "close")).toEqual({ state: "CLOSE" });
    expect(hear({ state: "CLOSE", position: 100 })).toEqual({ value: "open", level: 100 });
    expect(hear({ position: 60, motor_state: "closing" }).value).toBe("closing");
    expect(hear({ state: "OPEN", position: 0, motor_state: "stopped" }).value).toBe("closed");
  });

  it("runs a cover that has only a position", async () => {
    const { send, device } = await thing(group("cover", position));
    expect([device.verbs, await send("Thing", "open")]).toEqual([["open", "close", "set"], { position: 100 }]);
  });

  it("calls a lock locked only when its bolt agrees", async () => {
    const { send, hear } = await thing(group("lock", binary("state", 7, bolt), choice("lock_state", [], 1)));
    expect(await send("Thing", "unlock")).toEqual({ state: "UNLOCK" });
    expect(hear({ state: "LOCK", lock_state: "locked" }).value).toBe("locked");
    expect(hear({ state: "LOCK", lock_state: "unlocked" }).value).toBeUndefined();
    expect(hear({ state: "UNLOCK", lock_state: "not_fully_locked" }).value).toBe("not fully locked");
  });

  it("sets the setpoint that a thermostat's mode obeys", async () => {
    const limits = { value_min: 5, value_max: 30, value_step: 0.5 };
    const setpoints = ["heating", "cooling"].map((way) => numeric(`occupied_${way}_setpoint`, 7, limits));
    const { send, hear } = await thing(group("climate", choice("system_mode", ["off", "heat", "cool"]), ...setpoints));
    expect(await send("Thing", "temperature", 20.4)).toEqual({ occupied_heating_setpoint: 20.5 });
    const values = { system_mode: "cool", occupied_heating_setpoint: 20.5, occupied_cooling_setpoint: 26 };
    expect(hear(values)).toEqual({ value: "cool", target: 26 });
    expect(await send("Thing", "temperature", 24)).toEqual({ occupied_cooling_setpoint: 24 });
    await expect(send("Thing", "mode", "dry")).rejects.toThrow("Its modes are off, heat, cool.");
  });

  it("maps a fan's modes to levels", async () => {
    const { send, hear } = await thing(group("fan", choice("mode", ["off", "low", "smart", "medium", "high"])));
    expect([await send("Thing", "set", 100), await send("Thing", "off")]).toEqual([{ mode: "high" }, { mode: "off" }]);
    expect(hear({ mode: "medium" })).toEqual({ value: "on", level: 67 });
    expect(hear({ mode: "smart" })).toEqual({ value: "on" });
  });

  it("reads contact true as closed", async () => {
    const { hear, device } = await thing(binary("contact", 1, { value_on: false, value_off: true }));
    expect([device.name, device.deviceClass, hear({ contact: true }).value]).toEqual(["Thing", "door", "off"]);
  });

  it("marks a garage opener's relay as risky", async () => {
    const rig = zigbee();
    await rig.list([
      listing(1, "a", [binary("trigger", 3)], "Garage door opener"),
      listing(2, "b", [relay()], "Gateway"),
    ]);
    expect(rig.sink.all().map(({ risky }) => risky)).toEqual([true, undefined]);
  });
});
