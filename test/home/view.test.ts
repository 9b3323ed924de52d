import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Home } from "../../src/home/home.js";
import { hasRisk } from "../../src/home/kinds.js";
import { mark } from "../../src/home/marks.js";
import { select } from "../../src/home/select.js";
import { Wording } from "../../src/home/wording.js";
import { fakeClock } from "../support/basics.js";
import { addDevice, startMote } from "../support/mote.js";

const names = (devices) => devices.map(({ name }) => name);
const say = (home, ...overrides) => home.setOverrides(overrides.map((override, n) => ({ line: n + 2, ...override })));

describe("the owner's say", () => {
  it("renames, aliases and places a device, and gives all that back when the override goes", () => {
    const home = new Home(10);
    addDevice(home, "switch", "Relay 1", { id: "switch.relay_1", area: "Hall" });
    say(home, { device: " SWITCH.relay_1", name: "Pond Pump", aliases: ["fountain"], area: "Garden" });
    expect(select(home, { name: "fountain", area: "garden" })).toMatchObject([{ name: "Pond Pump", area: "Garden" }]);
    expect(home.named("relay 1")).toEqual([]);
    say(home);
    expect(home.devices).toMatchObject([{ name: "Relay 1", area: "Hall", keys: ["relay 1"] }]);
  });

  it("lets the most exact key win, and lists the keys that mean nothing", () => {
    const home = new Home(10);
    for (const area of ["Den", "Hall"]) addDevice(home, "light", "Lamp", { id: area, area });
    say(
      home,
      { device: "hall / lamp", hidden: false },
      { device: "Lamp", hidden: true },
      { device: "Lmap", risky: true },
    );
    expect(home.devices.map(({ id }) => id)).toEqual(["Hall"]);
    expect(home.unmatched).toMatchObject([{ device: "Lmap", line: 4 }]);
  });

  it("keeps a hidden device from every tool, even by its id, until it is shown", async () => {
    const { runtime, add, call } = await startMote();
    add("light", "Lamp");
    const { id, sent } = add("switch", "Child Lock", { isAuxiliary: true });
    for (const args of [{ name: id }, { name: "Child Lock" }, { kind: "switch" }]) {
      expect((await call("device_set", { ...args, action: "on" })).outcome).toBe("refused");
    }
    expect((await call("device_get", {})).text).toBe("The Lamp is off.");
    expect(sent).toEqual([]);
    say(runtime.home, { device: "child lock", hidden: false });
    expect((await call("device_set", { name: "Child Lock", action: "on" })).outcome).toBe("confirmed");
  });

  it("asks before a relay that is marked risky, and before a scene of a scene that holds it", async () => {
    const { runtime, add, call } = await startMote();
    const relay = add("switch", "Relay");
    const inner = add("scene", "Arrive", { members: [relay.id] });
    add("scene", "Evening", { members: [inner.id] });
    const asks = async (name, action) => (await call("device_set", { name, action }, { approve: false })).needsApproval;
    expect(await asks("Evening", "run")).toBeUndefined();
    say(runtime.home, { device: "Relay", risky: true });
    expect([await asks("Relay", "on"), await asks("Relay", "off"), await asks("Evening", "run")]).toEqual([
      true,
      true,
      true,
    ]);
    expect(relay.sent).toEqual([]);
  });

  it("keeps a garage door risky under a new name, unless told otherwise", () => {
    const home = new Home(10);
    const { id } = addDevice(home, "cover", "Garage Door");
    say(home, { device: id, name: "Big Roller" });
    expect(hasRisk(home.get(id))).toBe(true);
    say(home, { device: id, risky: false });
    expect(hasRisk(home.get(id))).toBe(false);
  });

  it("leaves a plug out of its room, its kind and any group that holds it, but not out of reach", () => {
    const home = new Home(10);
    const { id } = addDevice(home, "switch", "Freezer", { area: "Shed" });
    addDevice(home, "switch", "Radio", { area: "Shed" });
    addDevice(home, "switch", "Plugs", { area: "Shed", members: [id] });
    say(home, { device: "Freezer", inAll: false });
    expect(names(select(home, { area: "Shed" }, "off"))).toEqual(["Radio"]);
    expect(names(select(home, { kind: "switch" }, "off"))).toEqual(["Radio"]);
    expect(names(select(home, { name: "Freezer" }, "off"))).toEqual(["Freezer"]);
  });
});

describe("one device through several sources", () => {
  it("appears once, from the first source, in whatever order they tell of it", () => {
    const addresses = { mqtt: "0x00124B00", zigbee2mqtt: "0x00124b00", tasmota: "00:12:4B:00" };
    const sources = fc.shuffledSubarray(Object.keys(addresses), { minLength: 1 });
    const property = fc.property(sources, (order) => {
      const home = new Home(10);
      for (const source of order)
        addDevice(home, "light", "Lamp", { id: source, source, marks: [mark.hardware(addresses[source])] });
      expect(home.devices.map(({ source }) => source)).toEqual([
        Object.keys(addresses).find((each) => order.includes(each)),
      ]);
    });
    fc.assert(property, { seed: 4 });
  });

  it("stays hidden when Home Assistant has it, whatever an override says, and returns when it does not", () => {
    const home = new Home(10);
    const marks = [mark.entity("lock", "front")];
    addDevice(home, "lock", "Door", { source: "mqtt", marks });
    home.claim(new Set(marks));
    say(home, { device: "Door", hidden: false });
    expect(home.devices).toEqual([]);
    home.claim(new Set());
    expect(names(home.devices)).toEqual(["Door"]);
  });

  it("is not taken for another by its name alone, unless Home Assistant has that name", () => {
    const home = new Home(10);
    const marks = [mark.name("light", "Lamp")];
    for (const source of ["file", "mqtt"]) addDevice(home, "light", "Lamp", { id: source, source, marks });
    expect(home.devices).toHaveLength(2);
    home.claim(new Set(marks));
    expect(home.devices).toEqual([]);
  });

  it("makes a raw publish to the hidden twin of a risky device risky", () => {
    const home = new Home(10);
    const marks = [mark.entity("switch", "relay")];
    addDevice(home, "switch", "Relay", { id: "a", source: "mqtt", marks, commandTopics: ["relay/set"] });
    addDevice(home, "switch", "Garage", { id: "switch.garage", source: "homeassistant", marks });
    home.claim(new Set(marks));
    expect(home.commandedBy("relay/set").map(hasRisk)).toEqual([false]);
    say(home, { device: "switch.garage", risky: true });
    expect(home.commandedBy("relay/set").map(hasRisk)).toEqual([true]);
  });
});

describe("rooms", () => {
  it("are found by alias and by floor", () => {
    const home = new Home(10);
    const floor = { name: "First Floor", aliases: ["upstairs"] };
    home.setAreas([{ name: "Study", aliases: ["office"], floor }, { name: "Bath", floor }, { name: "Hall" }]);
    for (const area of ["Office", "Bath", "Hall"]) addDevice(home, "light", `${area} Lamp`, { area });
    expect(select(home, { area: "the office" }, "on")).toMatchObject([{ name: "Office Lamp", area: "Study" }]);
    expect(names(select(home, { area: "Upstairs" }, "on"))).toEqual(["Office Lamp", "Bath Lamp"]);
    expect(home.areaKeyOf("Office")).toBe("study");
  });

  it.each([
    ["Living Room Lamp", "zigbee2mqtt", "Living Room"],
    ["snug lamp", "tasmota", "Snug"],
    ["Bedroom 2 Lamp", "mqtt", "Bedroom 2"],
    ["Desk Lamp", "zigbee2mqtt", undefined],
    ["Kitchen Lamp", "homeassistant", undefined],
  ])("of %s from %s is %s", (name, source, area) => {
    const home = new Home(10);
    const { id } = addDevice(home, "light", name, { source });
    addDevice(home, "switch", "Heater", { area: "Snug" });
    expect(home.get(id).area).toBe(area);
  });
});

describe("the age of a reading", () => {
  function thermometer(kind = "sensor") {
    const clock = fakeClock();
    const home = new Home(10, { clock, config: { READING_STALE_S: 3600 } });
    home.put({ id: "t", source: "test", kind, name: "Probe", unit: "°C", verbs: [], reports: ["value"] });
    return { clock, home, told: () => new Wording(home).state(home.get("t")) };
  }

  it("is told after a minute, and called stale past the limit", async () => {
    const { clock, home, told } = thermometer();
    home.report("t", { value: "4" }, true);
    expect(told()).toBe("The Probe is 4 °C.");
    await clock.advance(5 * 60_000);
    expect(told()).toBe("The Probe is 4 °C, as of 5 minutes ago.");
    await clock.advance(2 * 3_600_000);
    expect(told()).toBe("The Probe was 4 °C 2 hours ago. That reading is stale.");
    home.report("t", { value: "4" }, true);
    expect(told()).toBe("The Probe is 4 °C.");
  });

  it("is not made up for a retained one, nor reset when the broker replays it", async () => {
    const { clock, home, told } = thermometer();
    home.report("t", { value: "4" }, false);
    expect(told()).toBe("The Probe is 4 °C, by a stored reading of unknown age.");
    await clock.advance(86_400_000);
    home.report("t", { value: "4" }, false);
    expect(told()).toBe("The Probe was 4 °C at least 1 day ago. That reading is stale.");
  });

  it("does not count against a contact, unless its owner sets a limit", () => {
    const { home, told } = thermometer("binary_sensor");
    home.report("t", { value: "off" }, false, 3 * 86_400_000);
    expect(told()).toBe("The Probe is off.");
    say(home, { device: "t", staleAfterS: 86_400 });
    expect(told()).toBe("The Probe was off 3 days ago. That reading is stale.");
  });
});

describe("protection", () => {
  const guards = (home, id) => [hasRisk(home.get(id)), home.get(id).inAll];

  it("is not lifted by a source that knows of no risk", () => {
    const home = new Home(10);
    const lock = addDevice(home, "lock", "Door", { risky: false });
    addDevice(home, "scene", "Arrive", { id: "scene", members: [lock.id], risky: false });
    expect(home.devices.map(hasRisk)).toEqual([true, true]);
  });

  it("passes from a twin to the device that takes its place, but not to its meter", () => {
    const home = new Home(10);
    const marks = [mark.hardware("aa")];
    say(home, { device: "Side Relay", risky: true });
    addDevice(home, "switch", "Side Relay", { id: "old", source: "tasmota", marks });
    addDevice(home, "switch", "Opener", { id: "new", source: "mqtt", marks });
    addDevice(home, "sensor", "Power", { id: "meter", source: "mqtt", marks });
    expect([guards(home, "new"), guards(home, "meter"), home.unmatched]).toEqual([[true, false], [false, true], []]);
  });

  it("outlasts a rename, and holds for a group after its member has gone", () => {
    const home = new Home(10);
    say(home, { device: "Freezer", inAll: false }, { device: "switch.gate", risky: true });
    addDevice(home, "switch", "Freezer", { id: "plug" });
    addDevice(home, "switch", "Ice Box", { id: "plug" });
    addDevice(home, "switch", "Plugs", { id: "group", members: ["plug"] });
    addDevice(home, "scene", "Leave", { id: "scene", members: ["switch.gate"] });
    expect(guards(home, "plug")).toEqual([false, false]);
    home.remove("plug");
    expect([guards(home, "group"), guards(home, "scene")]).toEqual([
      [false, false],
      [true, false],
    ]);
    say(home);
    expect(guards(home, "group")).toEqual([false, true]);
  });

  it("covers a scene that publishes to a risky device's own topic", () => {
    const home = new Home(10);
    addDevice(home, "lock", "Door", { commandTopics: ["door/set"] });
    addDevice(home, "scene", "Welcome", { id: "scene", commandTopics: ["door/set/state"] });
    expect(hasRisk(home.get("scene"))).toBe(true);
  });

  it("hides a hand-written entry for the topics of something that Home Assistant has", () => {
    const home = new Home(10);
    const [entity, topic] = [mark.entity("switch", "pump"), mark.topic("switch", "pump/set", "ON")];
    addDevice(home, "switch", "Pump", { source: "mqtt", marks: [entity, topic] });
    addDevice(home, "switch", "My Pump", { source: "file", marks: [topic] });
    expect(names(home.devices)).toEqual(["My Pump"]);
    home.claim(new Set([entity]));
    expect(home.devices).toEqual([]);
  });
});
