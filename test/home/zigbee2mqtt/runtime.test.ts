import { expect, it } from "vitest";
import { connectedLink, eventually, testBroker } from "../../support/broker.js";
import { startMote } from "../../support/mote.js";
import { listing } from "./harness.js";

it("reads a retained list from a broker, asks for state, and confirms a command", async () => {
  const broker = await testBroker();
  const bridge = await connectedLink(broker);
  const state = { type: "binary", name: "state", property: "state", access: 7, value_on: "ON", value_off: "OFF" };
  const list = [listing(1, "Kitchen/Ceiling light", [{ type: "light", features: [state] }])];
  const topic = "zigbee2mqtt/Kitchen/Ceiling light";
  bridge.subscribe(`${topic}/get`, () => void bridge.publish(topic, '{"state":"OFF"}'));
  bridge.subscribe(`${topic}/set`, ({ payload }) => void bridge.publish(topic, payload));
  await bridge.publish("zigbee2mqtt/bridge/devices", JSON.stringify(list), { retain: true });

  const { runtime, say } = await startMote({ MQTT_URL: broker.url, CONFIRM_WAIT_MS: 10_000 });
  await eventually(() => expect(runtime.home.devices).toMatchObject([{ area: "Kitchen", state: { value: "off" } }]));
  expect((await say("turn on the kitchen ceiling light")).content).toMatch(/^Turned on /);
  expect(runtime.home.devices[0].state.value).toBe("on");
});
