import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { reachOfScript } from "../../../src/home/sources/home-assistant/risk.js";
import { callsOf, startBoth, until } from "./harness.js";

const ALL = { supported_features: 0xffffff, supported_color_modes: ["hs", "color_temp"], hvac_modes: ["off", "heat"] };

describe("Home Assistant's entities", () => {
  it("are placed by their entry, their device or its parent, and answer to their aliases", async () => {
    const { home } = await startBoth(
      {
        "light.a": ["on", { friendly_name: "Lamp" }, { entry: { device_id: "d", aliases: [null, "Reading light"] } }],
        "light.b": ["on", {}, { entry: { device_id: "d", area_id: "hall" } }],
        "light.c": ["on", {}, { entry: { device_id: "child", entity_category: "config" } }],
      },
      {
        "config/floor_registry/list": () => [{ floor_id: "up", name: "Upstairs", aliases: ["Top"] }],
        "config/area_registry/list": () => [
          { area_id: "den", name: "Den", aliases: ["Snug"], floor_id: "up" },
          { area_id: "hall", name: "Hall" },
        ],
        "config/device_registry/list": () => [
          { id: "d", area_id: "den" },
          { id: "child", parent_device_id: "d" },
        ],
      },
    );
    expect([...home.devices.values()]).toMatchObject([
      { name: "Lamp", aliases: ["Reading light"], area: "Den", isAuxiliary: false },
      { area: "Hall" },
      { area: "Den", isAuxiliary: true },
    ]);
    expect(home.areas[0]).toEqual({
      name: "Den",
      hardware: ["d"],
      aliases: ["Snug"],
      floor: { name: "Upstairs", aliases: ["Top"] },
    });
  });

  it("appear only when exposed, by choice or by default", async () => {
    const { server, home } = await startBoth({
      "lock.chosen": ["locked"],
      "light.refused": ["on", {}, { exposed: false }],
      "light.new": ["on", {}, { exposed: null }],
      "lock.new": ["locked", {}, { exposed: null }],
      "sensor.new": ["20", { device_class: "temperature" }, { exposed: null }],
      "sensor.new_power": ["20", { device_class: "power" }, { exposed: null }],
      "light.new_hidden": ["on", {}, { exposed: null, entry: { hidden_by: "user" } }],
      "light.loose": ["on", {}, { entry: null }],
      "light.loose_unlisted": ["on", {}, { entry: null, exposed: null }],
      "camera.porch": ["idle"],
    });
    expect([...home.devices.keys()]).toEqual(["lock.chosen", "light.new", "sensor.new", "light.loose"]);
    expect([...home.skipped]).toEqual([["camera.porch", "camera entities are not supported."]]);

    server.answers["homeassistant/expose_new_entities/get"] = () => ({ expose_new: false });
    server.fire("entity_registry_updated", {});
    await home.eventually(() => expect([...home.devices.keys()]).toEqual(["lock.chosen", "light.loose"]));
  });

  it("go when one with no registry entry is no longer exposed, which fires no event", async () => {
    const { server, home } = await startBoth({ "light.loose": ["on", {}, { entry: null }] });
    server.entities.get("light.loose").exposed = false;
    await until(() => home.clock.advance(500).then(() => expect(home.devices.size).toBe(0)));
  });

  it("follow differences, removals and coalesced frames", async () => {
    const lit = { color_mode: "hs", rgb_color: [255, 0, 0], brightness: 128, supported_color_modes: ["hs"] };
    const { server, home } = await startBoth({ "light.a": ["on", lit], "switch.b": ["on"], "switch.c": ["on"] });
    expect(home.get("light.a")).toMatchObject({ live: false, state: { value: "on", level: 50, color: [255, 0, 0] } });
    const white = { color_mode: "color_temp", color_temp_kelvin: 2700, friendly_name: "Renamed" };
    server.fire(
      "subscribe_entities",
      { c: { "light.a": { "+": { a: white }, "-": { a: ["brightness"] } } } },
      { c: { "switch.b": { "+": { s: "unavailable" } } } },
      { r: ["switch.c"] },
    );
    await until(() => expect(home.devices.size).toBe(2));
    expect(home.get("light.a")).toMatchObject({ name: "Renamed", live: true });
    expect(home.get("light.a").state).toEqual({ value: "on", kelvin: 2700 });
    expect(home.get("switch.b")).toMatchObject({ available: false, outage: undefined });
  });

  it("survive any attributes and events of a neighbour", async () => {
    const { server, home } = await startBoth({ "light.odd": ["on"], "switch.sane": ["off"] });
    const key = fc.constantFrom("brightness", "rgb_color", "friendly_name", "entity_id", "constructor", "__proto__");
    for (const junk of fc.sample(fc.dictionary(key, fc.jsonValue()), { seed: 4, numRuns: 200 })) {
      const removal = { "-": { a: Object.keys(junk) } };
      server.fire("subscribe_entities", junk.brightness, { c: { "light.odd": { "+": { a: junk } } } });
      server.fire("subscribe_entities", { c: { "light.odd": removal, "switch.sane": junk } });
    }
    server.change("switch.sane", "on");
    await until(() => expect(home.get("switch.sane").state.value).toBe("on"));
    expect(home.get("light.odd")).toMatchObject({ name: "odd", state: { value: "on", level: undefined } });
  });

  it("take only the verbs of their features, and report nothing that is assumed", async () => {
    const { home } = await startBoth({
      "cover.garage": ["closed", { supported_features: 3 }],
      "light.plain": ["on", { supported_color_modes: ["onoff"] }],
      "switch.radio": ["on", { assumed_state: true }],
    });
    expect([...home.devices.values()]).toMatchObject([
      { verbs: ["open", "close"], reports: ["value"] },
      { verbs: ["on", "off"], reports: ["value"] },
      { verbs: ["on", "off"], reports: [] },
    ]);
  });

  it.each([
    ["light", { verb: "set", value: 40 }, "light.turn_on", { brightness_pct: 40 }],
    ["light", { verb: "color", text: "blue" }, "light.turn_on", { rgb_color: [0, 0, 255] }],
    ["valve", { verb: "set", value: 33.3 }, "valve.set_valve_position", { position: 33 }],
    ["climate", { verb: "off" }, "climate.set_hvac_mode", { hvac_mode: "off" }],
    ["media_player", { verb: "set", value: 25 }, "media_player.volume_set", { volume_level: 0.25 }],
    ["group", { verb: "on" }, "homeassistant.turn_on", undefined],
    ["input_button", { verb: "run" }, "input_button.press", undefined],
  ])("a %s turns %j into %s", async (domain, command, action, data) => {
    const { server, home } = await startBoth({ [`${domain}.x`]: ["off", ALL] });
    await home.get(`${domain}.x`).send(command);
    const calls = callsOf(server).map((call) => [`${call.domain}.${call.service}`, call.target, call.service_data]);
    expect(calls).toEqual([[action, { entity_id: `${domain}.x` }, data]]);
  });

  it("complete the open item of a name, and then report the list live", async () => {
    const items = [
      { uid: "old", summary: "Milk", status: "completed" },
      { uid: "new", summary: "Milk", status: "needs_action" },
    ];
    const call_service = ({ service_data: { item, status } }) => {
      items.find(({ uid }) => uid === item).status = status;
    };
    const { home } = await startBoth({ "todo.x": ["1", ALL] }, { "todo/item/list": () => ({ items }), call_service });
    await home.get("todo.x").refresh();
    expect(home.get("todo.x")).toMatchObject({ live: false, state: { items: ["Milk"] } });
    await home.get("todo.x").send({ verb: "complete", text: "Milk" });
    expect(home.get("todo.x")).toMatchObject({ live: true, state: { value: "0", items: [] } });
  });

  it("give a reading's age, and ask when an old one was last repeated", async () => {
    const entry = { options: { conversation: { should_expose: true }, sensor: { suggested_display_precision: 1 } } };
    const { server, home } = await startBoth({
      "sensor.t": ["20.4499", {}, { entry, updatedS: Date.now() / 1000 - 7200 }],
    });
    await home.get("sensor.t").refresh();
    expect(home.get("sensor.t").state.value).toBe("20.4");
    expect(home.get("sensor.t").ageMs).toBeGreaterThanOrEqual(7_199_000);
    server.answers.render_template = () => 12;
    await home.get("sensor.t").refresh();
    expect(home.get("sensor.t")).toMatchObject({ ageMs: 12_000, live: false });
    await until(() => expect(server.requests.at(-1).type).toBe("unsubscribe_events"));
  });

  it("are risky when they reach a way in that is not exposed, or cannot be read", async () => {
    const hidden = { exposed: false };
    const { home } = await startBoth({
      "lock.seen": ["locked"],
      "lock.unseen": ["locked", {}, hidden],
      "cover.gate": ["closed", { device_class: "gate" }, hidden],
      "cover.blind": ["closed", {}, hidden],
      "group.inner": ["on", { entity_id: ["group.inner", "cover.gate"] }, hidden],
      "scene.tame": ["unknown", { entity_id: ["lock.seen", "cover.blind"] }],
      "scene.lock": ["unknown", { entity_id: ["lock.unseen"] }],
      "scene.nested": ["unknown", { entity_id: ["group.inner"] }],
      "script.unreadable": ["off"],
    });
    const risky = [...home.devices.values()].filter((device) => device.risky).map(({ id }) => id);
    expect(risky).toEqual(["scene.lock", "scene.nested", "script.unreadable"]);
    expect(home.get("scene.tame").members).toEqual(["lock.seen", "cover.blind"]);
  });
});

describe("the reach of a script", () => {
  const unlock = { action: "lock.unlock", target: { entity_id: "lock.a" } };

  it.each([
    [[{ delay: 1 }, { action: "light.turn_on", target: { area_id: "den" } }], [], true],
    [[{ choose: [{ conditions: [], sequence: [{ repeat: { count: 2, sequence: unlock } }] }] }], ["lock.a"], true],
    [[{ service: "script.other" }, { scene: "scene.b" }], ["script.other", "scene.b"], true],
    [[{ ...unlock, target: { entity_id: "lock.a", area_id: "hall" } }], ["lock.a"], false],
    [[{ ...unlock, target: { entity_id: "{{ door }}" } }], [], false],
    [[{ ...unlock, target: { entity_id: "all" } }], [], false],
    [[{ action: "light.{{ x }}" }], [], false],
    [[{ action: "mqtt.publish", data: { topic: "gate" } }], [], false],
    [[{ event: "open_up" }, unlock], ["lock.a"], false],
    [[{ device_id: "d", domain: "lock", type: "unlock" }], [], false],
    [undefined, [], false],
  ])("%j reaches %j, and that is all: %s", (sequence, members, isWhole) => {
    expect(reachOfScript({ sequence })).toEqual({ members, isWhole });
  });

  it("finds a lock beside any other step", () => {
    const holdsLock = (junk) => reachOfScript({ sequence: [junk, unlock] }).members.includes("lock.a");
    fc.assert(fc.property(fc.jsonValue({ maxDepth: 4 }), holdsLock), { seed: 4 });
  });
});
