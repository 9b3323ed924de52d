import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, onTestFinished } from "vitest";
import { connectedLink, eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { startMosquitto } from "./support/mosquitto.js";

/** A built `mote` on Mosquitto, with a freezer and a lamp that echoes. `said` is all that it has sent to the chat. */
async function house() {
  const broker = await startMosquitto();
  onTestFinished(broker.stop);
  const link = await connectedLink(broker);
  const retain = (topic, payload) => link.publish(topic, payload, { retain: true });
  const announce = (kind, name, config) =>
    retain(`homeassistant/${kind}/${name}/config`, JSON.stringify({ name, unique_id: name, ...config }));
  await announce("sensor", "Freezer", { state_topic: "freezer", unit_of_measurement: "°C" });
  await announce("light", "Lamp", { state_topic: "lamp", command_topic: "lamp/set" });
  await Promise.all([retain("freezer", "-18"), retain("lamp", "OFF")]);
  const [said, commands] = [[], []];
  link.subscribe("agent/out/#", ({ payload }) => said.push(JSON.parse(payload.toString()).content));
  link.subscribe("lamp/set", ({ payload }) => {
    commands.push(payload.toString());
    void retain("lamp", payload);
  });
  await link.settled();
  const topics = { MOTE_MQTT_READ_ALLOW: "hall/#", MOTE_MQTT_PUBLISH_ALLOW: "hall/#" };
  const mote = cli({ MOTE_MQTT_URL: broker.url, MOTE_RULE_COOLDOWN_S: "0", MOTE_MQTT_ROLE: "owner", ...topics });
  const hear = (pattern) => eventually(() => expect(said).toContainEqual(expect.stringMatching(pattern)));
  const count = (pattern) => said.filter((text) => pattern.test(text)).length;
  const ask = async (content, answer) => {
    said.length = 0;
    await link.publish("agent/in", content);
    await hear(answer);
  };
  return { mote, link, retain, commands, hear, count, ask };
}

it("runs a spoken rule once in each episode, through kill -9", async () => {
  const { mote, retain, hear, count, ask } = await house();
  let service = await mote.serve();
  const restart = async () => {
    await service.kill("SIGKILL");
    service = await mote.serve();
  };
  await ask("when the freezer goes above -10 for 1 second, tell me", /above -10 °C for 1 second, tell you\?/);
  await ask("yes", /Made the rule/);
  await restart();
  await retain("freezer", "-8");
  await hear(/^The Freezer is -8 °C, above -10 °C for 1 second\.$/);
  await restart();
  await sleep(1500);
  expect(count(/^The Freezer is -8/)).toBe(1);

  await retain("freezer", "-18");
  await ask("what is the freezer", /-18/);
  await service.kill("SIGTERM");
  await retain("freezer", "-5");
  await mote.serve();
  await hear(/^The Freezer is -5 °C/);
});

it("hears live messages only, and stops loops through a topic and through a lamp", async () => {
  const { mote, link, retain, commands, ask } = await house();
  await retain("hall/button", '{"action":"single"}');
  const service = await mote.serve();
  const hear = (pattern) => eventually(() => expect(service.stderr).toMatch(pattern));
  const add = async (rule) =>
    expect(await mote.run(["tools", "call", "rule_add", JSON.stringify(rule), "--yes"])).toMatchObject({ status: 0 });
  await ask("turn off the lamp", /Lamp/);
  await add({ trigger: { topic: "hall/+", payload: "single" }, steps: [{ do: "turn on the lamp" }] });
  await add({ trigger: { device: "Lamp", is: "on" }, steps: [{ do: "turn off the lamp" }] });
  await add({ trigger: { device: "Lamp", is: "off" }, steps: [{ do: "turn on the lamp" }] });
  await link.publish("hall/button", '{"action":"double"}');
  await sleep(300);
  expect(commands.splice(0)).toEqual(["OFF"]);
  await link.publish("hall/button", '{"action":"single","battery":90}');
  await hear(/stopped a loop/);
  expect(commands).toEqual(["ON", "OFF", "ON", "OFF", "ON"]);

  const publish = { tool: "mqtt_publish", args: { topic: "hall/echo", payload: "again" } };
  await add({ name: "Echo", trigger: { topic: "hall/echo" }, steps: [publish] });
  const echoes = [];
  link.subscribe("hall/echo", ({ payload }) => echoes.push(payload.toString()));
  await link.publish("hall/echo", "go");
  await hear(/the rule "Echo" set itself off/);
  await eventually(() => expect(echoes).toEqual(["go", ...Array(5).fill("again")]));
});
