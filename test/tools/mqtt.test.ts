import { describe, expect, it } from "vitest";
import { eventually, testBroker } from "../support/broker.js";
import { startMote } from "../support/mote.js";

function announce(broker, component, name, more = {}) {
  const id = name.toLowerCase();
  const config = { name, unique_id: id, command_topic: `home/${id}/set`, state_topic: `home/${id}/state`, ...more };
  return broker.publish(`homeassistant/${component}/${id}/config`, config, { retain: true });
}
const echo = (broker, id) =>
  broker.onPublish(`home/${id}/set`, ({ payload }) => broker.publish(`home/${id}/state`, payload));

describe("the whole runtime on a broker", () => {
  it("failure mode 16: skips a retained request at each start, reads retained state, and retains no command", async () => {
    const broker = await testBroker();
    await announce(broker, "cover", "Gate");
    await broker.publish("home/gate/state", "closed", { retain: true });
    await broker.publish("agent/in", "open the gate", { retain: true });
    const settings = { MQTT_URL: broker.url, APPROVAL: "never" };
    let mote = null;
    for (let start = 0; start < 3; start++) {
      await mote?.runtime.stop();
      mote = await startMote(settings, { folder: mote?.folder });
      await eventually(() => expect(mote.log.join("")).toContain("skipped a retained request"));
      expect((await mote.call("device_get", { name: "Gate" })).text).toBe("The Gate is closed.");
    }
    expect(broker.payloads("home/#")).toEqual([]);
    await broker.publish("agent/in", "open the gate");
    await eventually(() => expect(broker.payloads("agent/out")).toHaveLength(1));
    expect(broker.published.filter(({ topic }) => topic === "home/gate/set")).toMatchObject([
      { payload: "OPEN", retain: false },
    ]);
  });

  it("failure mode 17: blames the broker at once, and never sends the old command", async () => {
    const broker = await testBroker();
    await announce(broker, "switch", "Heater");
    echo(broker, "heater");
    const { say, call, runtime } = await startMote({ MQTT_URL: broker.url, CONFIRM_WAIT_MS: 10_000 });
    const isAvailable = (wanted) => eventually(() => expect(runtime.home.devices[0].available).toBe(wanted));
    await broker.stop();
    await isAvailable(false);
    expect((await say("turn on the heater")).content).toMatch(
      /^Failed to turn on the Heater: .*MQTT broker is not connected/,
    );
    expect((await call("device_get", {})).text).toContain("MQTT broker is not connected");
    await broker.start();
    await isAvailable(true);
    await eventually(() => expect(broker.subscriptions()).toContain("home/heater/state"));
    expect((await say("turn off the heater")).content).toBe("Turned off the Heater.");
    expect(broker.payloads("home/heater/set")).toEqual(["OFF"]);
  });

  it("blames the broker when it has never been reached", async () => {
    const broker = await testBroker();
    await broker.stop();
    const { call } = await startMote({ MQTT_URL: broker.url });
    expect((await call("device_set", { name: "Heater", action: "on" })).text).toContain(`${broker.url} is unreachable`);
  });

  it("failure mode 23: names one lamp confirmed, one offline and one unconfirmed", async () => {
    const broker = await testBroker();
    await announce(broker, "light", "Desk");
    await announce(broker, "light", "Floor", { availability_topic: "home/floor/up" });
    await announce(broker, "light", "Wall");
    await broker.publish("home/floor/up", "offline", { retain: true });
    echo(broker, "desk");
    const { call } = await startMote({ MQTT_URL: broker.url, CONFIRM_WAIT_MS: 1500 });
    expect(await call("device_set", { name: ["Desk", "Floor", "Wall"], action: "on" })).toMatchObject({
      outcome: "failed",
      text: "Turned on the Desk. Failed to turn on the Floor: it is offline. Unconfirmed: I sent the command to turn on the Wall, but it has not reported back.",
    });
    expect(broker.payloads("home/floor/set")).toEqual([]);
  });
});

describe("the MQTT tools", () => {
  it("judge a raw publish by what it could move", async () => {
    const broker = await testBroker();
    await announce(broker, "lock", "Door");
    await announce(broker, "lock", "Safe", { code_format: "^\\d+$" });
    await announce(broker, "cover", "Roller", { device_class: "garage", set_position_topic: "roller/to" });
    await announce(broker, "light", "Lamp");
    const allowed = ["home/#", "roller/#", "agent/#", "homeassistant/#"];
    const { call } = await startMote({ MQTT_URL: broker.url, MQTT_PUBLISH_ALLOW: allowed });
    const publish = (topic) => call("mqtt_publish", { topic, payload: "1" }, { approve: false });
    const risky = [
      "home/door/set",
      "home/door/set/state",
      "home/safe/set",
      "home/roller/set",
      "roller/to",
      "homeassistant/lock/door/config",
    ];
    for (const topic of risky) expect((await publish(topic)).needsApproval, topic).toBe(true);
    expect((await publish("home/door/set")).text).toContain("which controls the Door");
    expect((await publish("other")).text).toContain("MQTT_PUBLISH_ALLOW");
    expect((await publish("agent/in")).text).toContain("own request topic");
    expect((await publish("home/#")).outcome).toBe("refused");
    expect((await publish("home/lamp/set")).outcome).toBe("unconfirmed");
    expect((await publish("home/note")).outcome).toBe("done");
    const topics = () => broker.published.filter(({ payload }) => payload === "1").map(({ topic }) => topic);
    await eventually(() => expect(topics()).toEqual(["home/lamp/set", "home/note"]));
  });

  it("read only allowed topics, even one that a device already follows", async () => {
    const broker = await testBroker();
    await announce(broker, "light", "Lamp");
    await broker.publish("home/lamp/state", "ON", { retain: true });
    const { call } = await startMote({ MQTT_URL: broker.url, MQTT_READ_ALLOW: ["home/+/state"] });
    for (const topic of ["home/lamp/state", "home/+/state"]) {
      expect((await call("mqtt_read", { topic })).text).toBe("home/lamp/state (retained): ON");
    }
    for (const topic of ["home/#", "#", "$share/a/home/lamp/state"]) {
      expect((await call("mqtt_read", { topic })).outcome).toBe("refused");
    }
  });
});

it.each(["zigbee2mqtt/downstairs/set", "zigbee2mqtt/bridge/request/device/bind", "tasmota/discovery/AABB/config"])(
  "asks before publishing to %s, whose effect cannot be known",
  async (topic) => {
    const broker = await testBroker();
    const { call } = await startMote({ MQTT_URL: broker.url, MQTT_PUBLISH_ALLOW: "#" });
    expect((await call("mqtt_publish", { topic, payload: "{}" }, { approve: false })).needsApproval).toBe(true);
  },
);
