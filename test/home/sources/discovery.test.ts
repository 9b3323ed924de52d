import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { isTopic } from "../../../src/kernel/net/topics.js";
import { connectedLink, eventually, testBroker } from "../../support/broker.js";
import { DEVICES } from "./device-cases.js";
import { discovery, memoryMqtt, recordingSink } from "./harness.js";

const plug = { name: "Plug", uniq_id: "plug", cmd_t: "plug/set", stat_t: "plug", avty_t: "plug/up" };

describe("announcements", () => {
  it("failure mode 20: expands short keys and ~ at every depth, and an empty payload removes the device", async () => {
    const { mqtt, sink, announce, send } = discovery();
    const fan = announce("switch/fan", { "~": "shed/fan", cmd_t: "~/set", avty: [{ t: "~/up" }] });
    expect(fan).toMatchObject({ name: "Fan", available: false, commandTopics: ["shed/fan/set"] });
    mqtt.emit("shed/fan/up", "online");
    expect(fan.available).toBe(true);
    expect(await send(fan, "on")).toEqual(["shed/fan/set ON"]);
    announce("switch/fan", "");
    expect([sink.all(), sink.reasons(), mqtt.subscriptions.size]).toEqual([[], [], 2]);
  });

  it("failure mode 21: two components work, the third is listed, and no wildcard is published to", async () => {
    const { mqtt, sink, announce, send } = discovery();
    const cmps = {
      odd: { p: "sensor", stat_t: "odd", val_tpl: "{{ now() }}" },
      relay: { p: "switch", name: "Heater", cmd_t: "shed/relay" },
      t1: { p: "sensor", dev_cla: "temperature", stat_t: "+/ble/t1" },
    };
    announce("device/shed", { dev: { ids: "shed", name: "Shed" }, cmps });
    mqtt.emit("gateway/ble/t1", "18.5");
    expect(sink.named("Shed Temperature").state).toEqual({ value: "18.5" });
    expect(await send(sink.named("Shed Heater"), "on")).toEqual(["shed/relay ON"]);
    expect(sink.reasons()).toEqual([
      'homeassistant/device/shed/config, component odd: value_template: the function "now" is not supported.',
    ]);
    announce("switch/wild", { "~": "+", cmd_t: "~/set" });
    expect(sink.reasons()[1]).toContain("command_topic: must be a topic with no wildcard");
    expect(sink.all()).toHaveLength(2);
  });

  it.each([
    ["switch", "{nope", "not valid JSON"],
    ["switch", "[1]", "not a JSON object"],
    ["switch", `{"a":${"[".repeat(9999)}${"]".repeat(9999)}}`, "nested too deeply"],
    ["switch", { ...plug, pad: "x".repeat(300_000) }, "larger than 256 KB"],
    ["switch", { name: "A" }, "command_topic: is missing"],
    ["switch", { ...plug, stat_t: "a/#/b" }, "state_topic: must be a valid topic filter"],
    ["switch", { ...plug, pl_on: {} }, "payload_on: must be text or a number"],
    ["switch", { ...plug, avty: Array(9).fill({ t: "a" }) }, "availability: has more than 8 items"],
    ["switch", { ...plug, en: false }, "enabled_by_default"],
    ["light", { ...plug, schema: "template" }, "needs a command_on_template"],
    ["light", { ...plug, bri_scl: 0 }, "brightness_scale: must be a number from 1"],
    ["cover", { cmd_t: "c", pos_open: 0 }, "must differ"],
    ["constructor", plug, 'component "constructor" is not supported'],
    ["device", { dev: {} }, "components: must be an object"],
    ["device", { cmps: { a: 5 } }, "component a: platform: is missing"],
  ])("lists bad announcement %# with its topic and reason, until it is cleared", (component, config, reason) => {
    const { sink, announce } = discovery();
    announce(`${component}/bad`, config);
    announce("switch/good", { cmd_t: "good" });
    expect(sink.all()).toHaveLength(1);
    expect(sink.reasons()).toEqual([expect.stringContaining(reason)]);
    expect(sink.reasons()[0]).toContain(`homeassistant/${component}/bad/config`);
    announce(`${component}/bad`, "");
    expect(sink.reasons()).toEqual([]);
  });

  it("does not take an oversized message, which arrives empty, for a deletion", () => {
    const { mqtt, sink } = discovery();
    const [{ listener }] = mqtt.subscriptions;
    listener({ topic: "homeassistant/switch/a/config", payload: Buffer.alloc(0), oversized: true, retained: false });
    expect(sink.reasons()).toEqual([expect.stringContaining("MQTT_PAYLOAD_MAX_KB")]);
  });

  it("loses nothing and subscribes to nothing when only repeated or renamed", () => {
    const { mqtt, sink, announce } = discovery();
    const { id } = announce("switch/a", plug);
    mqtt.emit("plug/up", "online");
    mqtt.emit("plug", "ON");
    const counts = [mqtt.subscribeCount, sink.putCount];
    announce("switch/a", plug);
    expect([mqtt.subscribeCount, sink.putCount]).toEqual(counts);
    expect(announce("switch/a", { ...plug, name: "Kettle" })).toMatchObject({
      id,
      name: "Kettle",
      available: true,
      state: { value: "on" },
    });
    expect(mqtt.subscribeCount).toBe(counts[0]);
  });

  it("moves to new topics on an update, and keeps an availability that is not retained", async () => {
    const { mqtt, sink, announce, send } = discovery();
    announce("switch/a", plug);
    mqtt.emit("plug/up", "online");
    const device = announce("switch/a", { ...plug, cmd_t: "new/set", stat_t: "new" });
    mqtt.emit("plug", "ON");
    mqtt.emit("new", "OFF");
    expect([device.available, sink.reports]).toEqual([true, [{ value: "off", live: true }]]);
    expect(await send(device, "on")).toEqual(["new/set ON"]);
  });

  it("replaces a device with the reason when an update is bad, and the reason with the device when mended", () => {
    const { sink, announce } = discovery();
    const { id } = announce("switch/a", plug);
    for (const bad of ["{", { ...plug, cmd_t: "#" }]) {
      announce("switch/a", bad);
      expect([sink.all().length, sink.reasons().length]).toEqual([0, 1]);
      expect([announce("switch/a", plug).id, sink.reasons()]).toEqual([id, []]);
    }
  });

  it("passes shared settings down to components and child devices, and removes them singly or together", async () => {
    const { mqtt, sink, announce, send } = discovery({ prefix: "my/home" });
    const root = {
      dev: { ids: "s", name: "Strip", sa: "Den" },
      "~": "strip",
      cmd_t: "~/set",
      stat_t: "~",
      avty: { t: "~/up" },
    };
    const cmps = { a: { p: "switch", name: "A" }, b: { p: "switch", name: "B", "~": "b", cmd_t: "~/own" } };
    const cdevs = [{ ids: "usb", name: "USB Port", cmps: { c: { p: "switch", name: null } } }];
    announce("device/node/strip", { ...root, cmps, cdevs });
    mqtt.emit("strip/up", "online");
    mqtt.emit("strip", "ON");
    const shared = { area: "Den", available: true, state: { value: "on" } };
    expect(sink.all()).toMatchObject(["Strip A", "Strip B", "USB Port"].map((name) => ({ name, ...shared })));
    expect(sink.all().map(({ commandTopics }) => commandTopics[0])).toEqual(["strip/set", "b/own", "strip/set"]);
    announce("device/node/strip", { ...root, cmps: { a: { p: "switch" } } });
    expect(sink.all().map(({ name }) => name)).toEqual(["Strip B", "USB Port"]);
    expect(await send(sink.named("Strip B"), "off")).toEqual(["b/own OFF"]);
    announce("device/node/strip", "");
    expect([sink.all(), mqtt.subscriptions.size]).toEqual([[], 2]);
  });

  it("keeps a device's id across migrate_discovery, and across versions of Mote", () => {
    const { sink, announce } = discovery();
    const { id } = announce("switch/a", plug);
    announce("switch/a", { migr_discvry: true });
    announce("device/a", { cmps: { relay: { p: "switch", ...plug } } });
    announce("switch/a", "");
    expect([sink.all().map((device) => device.id), sink.reasons()]).toEqual([[id], []]);
    expect(id).toMatchInlineSnapshot(`"mqtt-0qo7192ss8"`);
  });

  it("lists a second entity with the same unique_id, and leaves the first alone", () => {
    const { sink, announce } = discovery();
    announce("switch/a", plug);
    announce("switch/b", { ...plug, name: "Twin" });
    expect(sink.reasons()).toEqual([expect.stringContaining("already used by homeassistant/switch/a/config")]);
    announce("switch/b", "");
    expect(sink.all().map(({ name }) => name)).toEqual(["Plug"]);
  });

  it("holds a bounded number of devices and reasons, and drops routine reasons first", () => {
    const { mqtt, sink, announce } = discovery({ sink: recordingSink(2) });
    for (const n of [1, 2, 3]) announce(`sensor/s${n}`, { stat_t: `s${n}` });
    for (let n = 0; n < 600; n++) announce(`button/b${n}`, { cmd_t: "b" });
    expect([sink.all().length, sink.reasons().length, mqtt.subscriptions.size]).toEqual([2, 512, 4]);
    expect(sink.reasons()[0]).toContain("DEVICES_MAX");
    announce("sensor/s1", "");
    expect(announce("sensor/s3", { stat_t: "s3" }).name).toBe("S3");
  });

  it("survives any damage to an announcement, and leaves nothing behind once it is cleared", async () => {
    const { mqtt, sink, announce } = discovery();
    const keys = [
      ...DEVICES.flatMap(([, , config]) => Object.keys(config)),
      "__proto__",
      "cmps",
      "cdevs",
      "p",
      "uniq_id",
      "avty",
    ];
    const values = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom("#", "~", "", "{{ 1/0 }}", "a\nb", null, -1),
    );
    const damage = fc.array(fc.tuple(fc.constantFrom(...keys), values), { maxLength: 3 }).map(Object.fromEntries);
    const update = fc.tuple(fc.constantFrom(...DEVICES), damage, damage, fc.boolean());
    const apply = ([[, p, config], inner, outer, isWhole], message) => {
      const path = isWhole ? "device/a" : `${p}/a`;
      announce(path, isWhole ? { cmps: { a: { p, ...config, ...inner } }, ...outer } : { ...config, ...inner });
      for (const { filter, listener } of [...mqtt.subscriptions].slice(2)) {
        listener({ topic: filter, payload: Buffer.from(message) });
      }
      return path;
    };
    const survives = async (updates, message) => {
      const paths = updates.map((one) => apply(one, message));
      for (const { name, verbs, send } of sink.all()) {
        expect(name).toMatch(/^.{1,161}$/);
        for (const verb of verbs) await send({ verb, value: 40 }).catch((error) => expect(error.code).toBe("invalid"));
      }
      expect(mqtt.published.splice(0).filter(({ topic }) => !isTopic(topic))).toEqual([]);
      expect(sink.reasons().filter((reason) => /Cannot read prop|is not (a function|iterable)/.test(reason))).toEqual(
        [],
      );
      for (const path of paths) announce(path, "");
      expect([sink.all(), sink.reasons(), mqtt.subscriptions.size]).toEqual([[], [], 2]);
    };
    await fc.assert(fc.asyncProperty(fc.array(update, { minLength: 1, maxLength: 3 }), fc.json(), survives), {
      seed: 4,
      numRuns: 500,
    });
  });
});

describe("names", () => {
  it.each([
    ["light", { name: null, dev: { name: "Desk Lamp" } }, "Desk Lamp", undefined],
    ["light", { dev: { name: "Desk Lamp" } }, "Desk Lamp", undefined],
    ["light", { name: "Reading Lamp", dev: { name: "Node 7" } }, "Node 7 Reading Lamp", ["Reading Lamp"]],
    ["light", { name: "Light", dev: { name: "Porch Node" } }, "Porch Node Light", ["Porch Node"]],
    ["light", { name: "Hall Spots", dev: { name: "hall" } }, "Hall Spots", ["Spots"]],
    ["light", { name: "Hallway", dev: { name: "Hall" } }, "Hall Hallway", ["Hallway"]],
    ["switch", { name: "Kettle", dev: { name: "Kettle" } }, "Kettle", undefined],
    ["switch", { name: "Relay2", dev: { name: "Board" } }, "Board Relay2", undefined],
    ["sensor", { name: "Power", dev: { name: "Kettle" } }, "Kettle Power", undefined],
    ["sensor", { dev_cla: "carbon_dioxide", dev: { name: "Office" } }, "Office Carbon dioxide", undefined],
    ["switch", { name: " a\r\n\u001b\u202eb " }, "a b", undefined],
    ["switch", { name: "x".repeat(9999) }, `${"x".repeat(79)}…`, undefined],
    ["switch", { name: "" }, "Pond pump", undefined],
  ])("names case %#", (component, config, name, aliases) => {
    const device = discovery().announce(`${component}/pond_pump`, { cmd_t: "c", stat_t: "s", ...config });
    expect([device.name, device.aliases]).toEqual([name, aliases]);
  });

  it("takes the device's name and area from any sibling, earlier or later, even one that is skipped", () => {
    const { sink, announce } = discovery();
    announce("switch/a", { name: "Pump", cmd_t: "a", dev: { ids: ["x"] } });
    announce("button/b", { dev: { ids: "x", cns: [["mac", "1"]], name: "Pond", sa: "Garden" } });
    announce("switch/c", { name: "Filter", cmd_t: "c", dev: { cns: [["mac", "1"]] } });
    announce("switch/d", { name: "Other", cmd_t: "d", dev: { ids: "y" } });
    expect(sink.all().map(({ name, area }) => [name, area])).toEqual([
      ["Pond Pump", "Garden"],
      ["Pond Filter", "Garden"],
      ["Other", undefined],
    ]);
  });
});

describe("the link", () => {
  it("is up only once the broker has settled on the present connection", async () => {
    const mqtt = memoryMqtt();
    const waits = [];
    mqtt.settled = () => new Promise((resolve) => waits.push(resolve));
    const { status, clock } = discovery({ mqtt });
    mqtt.setConnected(false);
    expect(status.detail).toContain("MQTT_URL");
    mqtt.setConnected(true);
    for (const expected of [false, true]) {
      waits.shift()();
      await clock.advance(0);
      expect(status.isUp).toBe(expected);
    }
  });

  it("lets go of every subscription and timer on stop", async () => {
    const { mqtt, sink, clock, announce, stop } = discovery();
    announce("binary_sensor/a", { stat_t: "s", off_dly: 1 });
    mqtt.emit("s", "ON");
    stop();
    await clock.advance(5000);
    expect([mqtt.subscriptions.size, sink.reports.length]).toEqual([0, 1]);
  });

  it("finds a retained home through a real broker, and has it offline while that is away", async () => {
    const broker = await testBroker();
    await broker.publish("homeassistant/switch/node/a/config", plug, { retain: true });
    await broker.publish("plug", "ON", { retain: true });
    await broker.publish("plug/up", "online", { retain: true });
    const { sink, status } = discovery({ mqtt: await connectedLink(broker) });
    await eventually(() => expect(status.isUp).toBe(true));
    const device = sink.named("Plug");
    expect([device.available, sink.reports]).toEqual([true, [{ value: "on", live: false }]]);

    await broker.stop();
    await eventually(() => expect([status.isUp, device.available]).toEqual([false, false]));
    await broker.start();
    await eventually(() => expect([status.isUp, device.available]).toEqual([true, true]));
    broker.onPublish("plug/set", ({ payload }) => broker.publish("plug", payload));
    await device.send({ verb: "off" });
    await eventually(() => expect(sink.reports.at(-1)).toEqual({ value: "off", live: true }));
  });
});
