import { once } from "node:events";
import { connect } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { startEmbeddedBroker } from "../../src/kernel/net/embedded-broker.js";
import { freePort, memoryLog, testConfig } from "../support/basics.js";
import { connectedLink, eventually, testBroker } from "../support/broker.js";

async function start(settings) {
  const config = await testConfig({ MQTT_URL: "embedded", MQTT_EMBEDDED_PORT: 0, ...settings });
  const log = memoryLog();
  const broker = await startEmbeddedBroker({ config, log });
  onTestFinished(() => broker.stop());
  return { ...broker, config, log };
}

it("listens on loopback at MQTT_EMBEDDED_PORT, and stops although a client has not spoken", async () => {
  const port = await freePort();
  const broker = await start({ MQTT_EMBEDDED_PORT: port });
  expect(broker.url).toBe(`mqtt://127.0.0.1:${port}`);
  const mute = connect(port, "127.0.0.1").on("error", () => {});
  await once(mute, "connect");
  await Promise.all([broker.stop(), new Promise((closed) => mute.on("close", closed))]);
});

it("takes a free port, with a warning, when its own is taken", async () => {
  const other = await testBroker();
  const broker = await start({ MQTT_EMBEDDED_PORT: other.port });
  expect(broker.url).not.toBe(other.url);
  expect(broker.log.lines).toEqual([expect.stringMatching(/^warn.*MQTT_EMBEDDED_PORT/)]);
  await connectedLink(broker);
});

it.each([{ MQTT_USERNAME: "ann", MQTT_PASSWORD: "secret" }, { MQTT_PASSWORD: "secret" }])(
  "demands the login %j",
  async (login) => {
    const broker = await start(login);
    await connectedLink(broker, { config: broker.config });
    await expect(connectedLink(broker)).rejects.toThrow("refused the login");
    const config = { ...broker.config, MQTT_PASSWORD: "guess" };
    await expect(connectedLink(broker, { config })).rejects.toThrow("refused the login");
  },
);

it("loses nothing from a burst that mixes retained and plain messages", async () => {
  const link = await connectedLink(await start());
  const heard = new Set();
  link.subscribe("burst", ({ payload }) => heard.add(`${payload}`));
  await link.settled();
  for (let n = 0; n < 50; n++) void link.publish("burst", `${n}`, { qos: 0, retain: n % 2 === 0 });
  await eventually(() => expect(heard.size).toBe(50));
});

it("denies a shared subscription, which it could not serve", async () => {
  const log = memoryLog();
  const link = await connectedLink(await start(), { log });
  link.subscribe("$share/agents/in", () => {});
  await link.settled();
  expect(log.lines).toEqual([expect.stringContaining("denied")]);
});
