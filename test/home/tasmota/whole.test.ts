import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectAsync } from "mqtt";
import { expect, it, onTestFinished } from "vitest";
import { tempFolder } from "../../support/basics.js";
import { eventually, testBroker } from "../../support/broker.js";
import { startMote } from "../../support/mote.js";

/** A plug that answers as the firmware does, and announces itself with retained messages. */
async function startPlug(url) {
  const client = await connectAsync(url);
  onTestFinished(() => client.endAsync(true));
  const plug = { POWER: "OFF" };
  client.on("message", (topic, payload) => {
    if (topic === "cmnd/plug/STATUS") return client.publish("stat/plug/STATUS11", JSON.stringify({ StatusSTS: plug }));
    plug.POWER = String(payload);
    return client.publish("stat/plug/RESULT", JSON.stringify(plug));
  });
  await client.subscribeAsync("cmnd/plug/#");
  const config = { mac: "A4CF12B3C4D5", t: "plug", ft: "%prefix%/%topic%/", tp: ["cmnd", "stat", "tele"], rl: [1] };
  await client.publishAsync("tele/plug/LWT", "Online", { retain: true, qos: 1 });
  await client.publishAsync("tasmota/discovery/A4CF12B3C4D5/config", JSON.stringify(config), { retain: true, qos: 1 });
  return plug;
}

it("finds a plug through a broker, learns its state, and switches it by the name that its owner gave", async () => {
  const { url } = await testBroker();
  const plug = await startPlug(url);
  const folder = tempFolder();
  writeFileSync(join(folder, "overrides.json"), '{ "Plug": { "name": "Kettle" } }');
  writeFileSync(join(folder, "devices.json"), '{ "Bell": { "kind": "button", "command_topic": "bell" } }');
  const { runtime, say } = await startMote({ MQTT_URL: url, CONFIRM_WAIT_MS: 10_000 }, { folder });
  await eventually(() =>
    expect(runtime.home.devices).toMatchObject([{ name: "Bell" }, { name: "Kettle", state: { value: "off" } }]),
  );
  expect((await say("turn on the kettle")).content).toBe("Turned on the Kettle.");
  expect(plug.POWER).toBe("ON");
});

it("waits for the plug's answer before a one-off command reads it", async () => {
  const { url } = await testBroker();
  await startPlug(url);
  const { runtime } = await startMote({ MQTT_URL: url }, { isService: false });
  expect(runtime.home.devices).toMatchObject([{ name: "Plug", state: { value: "off" } }]);
});
