import { expect, it, onTestFinished, vi } from "vitest";
import { startMote } from "../support/mote.js";
import { startHomeAssistant } from "./support/home-assistant.js";
import { startMosquitto } from "./support/mosquitto.js";

const soon = (check) => vi.waitFor(check, { timeout: 60_000, interval: 200 });

it("appears in Home Assistant, answers a request from there, and becomes unavailable", async () => {
  const broker = await startMosquitto();
  onTestFinished(broker.stop);
  const server = await startHomeAssistant();
  onTestFinished(server.stop);
  const { runtime, add } = await startMote({ MQTT_URL: broker.url, FLEET_DISCOVERY: true, NODE_NAME: "shed" });
  const lamp = add("light", "Lamp");
  await server.addMqtt(broker.port);
  const stateOf = async (entity) => (await server.rest(`states/${entity}`)).state;
  await soon(async () => expect(await stateOf("sensor.mote_shed_devices")).toBe("1"));
  expect(Number(await stateOf("sensor.mote_shed_memory"))).toBeGreaterThan(0);

  const ask = (value) => server.rest("services/text/set_value", { entity_id: "text.mote_shed_request", value });
  await ask("turn on the lamp");
  await soon(async () => expect(await stateOf("sensor.mote_shed_reply")).toMatch(/^Turned on/));
  expect(lamp.sent).toHaveLength(1);
  await ask("/help");
  await soon(async () => expect(await stateOf("sensor.mote_shed_reply")).toMatch(/^Say what.{200,247}$/s));
  expect((await server.rest("states/sensor.mote_shed_reply")).attributes.content).toContain("/daily");

  const reader = await startMote({
    HA_URL: server.url,
    HA_TOKEN: server.token,
    MQTT_URL: broker.url,
    MQTT_CHAT: false,
  });
  await soon(() => expect(reader.runtime.health.ready).toBe(true));
  expect(reader.runtime.home.devices.filter(({ name }) => /mote/i.test(name))).toEqual([]);

  await runtime.stop();
  await soon(async () => expect(await stateOf("text.mote_shed_request")).toBe("unavailable"));
});
