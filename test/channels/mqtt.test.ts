import { expect, it } from "vitest";
import mqttChannel from "../../channels/mqtt.js";
import { eventually, startedLink, testBroker } from "../support/broker.js";
import { scriptedBus, serveMqtt } from "./harness.js";

it("takes plain text, and answers at QoS 1 with no retain and no progress", async () => {
  const agent = await scriptedBus();
  const { broker, connect } = await serveMqtt(agent);
  await (await connect()).ask("stream");
  const [reply, ...others] = broker.published.filter(({ topic }) => topic === "agent/out");
  expect(reply).toMatchObject({ qos: 1, retain: false });
  expect(JSON.parse(reply.payload)).toMatchObject({ type: "response", content: "stream", chat_id: "mqtt_default" });
  expect(others).toEqual([]);
});

it("names the sender by topic, with the current MQTT_ROLE", async () => {
  const agent = await scriptedBus({ MQTT_TOPIC_IN: "ask/+" });
  const { connect } = await serveMqtt(agent);
  await (await connect("ask/hall")).ask({ content: "one" });
  agent.config.MQTT_ROLE = "guest";
  await (await connect("ask/den")).ask({ content: "two" });
  expect(agent.heard.map(({ caller }) => `${caller.sender} ${caller.role}`)).toEqual([
    "ask/hall member",
    "ask/den guest",
  ]);
});

it("failure mode 16: skips a retained request at every start, and says so", async () => {
  const broker = await testBroker();
  await broker.publish("agent/in", "open the gate", { retain: true });
  for (let start = 0; start < 3; start++) {
    const agent = await scriptedBus();
    const { mqtt } = await serveMqtt(agent, broker);
    await mqtt.settled();
    await mqtt.stop();
    expect(agent.heard).toEqual([]);
    expect(agent.log.lines).toEqual([expect.stringContaining("skipped a retained request on agent/in")]);
  }
  expect(broker.payloads("agent/out")).toEqual([]);
});

it("ignores the empty payload that clears a retained message", async () => {
  const { broker, connect } = await serveMqtt(await scriptedBus());
  const client = await connect();
  await broker.publish("agent/in", "", { retain: true });
  expect(await client.ask("hi")).toMatchObject({ content: "hi" });
  expect(client.frames).toHaveLength(1);
});

it("failure mode 18: waits for a broker, returns after its restart, and answers each request once", async () => {
  const broker = await testBroker();
  await broker.stop();
  const agent = await scriptedBus();
  await agent.run(mqttChannel, { mqtt: await startedLink(broker, { config: agent.config, announce: true }) });
  for (const round of [1, 2]) {
    await eventually(() => expect(agent.status.isUp).toBe(false));
    await broker.start();
    await eventually(() => expect(agent.status.isUp).toBe(true));
    await broker.publish("agent/in", `request ${round}`, { qos: 1 });
    await eventually(() => expect(broker.payloads("agent/out")).toHaveLength(round));
    expect(broker.payloads("agent/status").filter((state) => state === "online")).toHaveLength(round);
    await broker.stop();
  }
  expect(agent.heard.map(({ text }) => text)).toEqual(["request 1", "request 2"]);
});

it("failure mode 19: takes neither its own messages nor another agent's replies as requests", async () => {
  const agent = await scriptedBus({ MQTT_TOPIC_IN: "home/#" });
  const { mqtt, connect } = await serveMqtt(agent);
  const client = await connect("home/lamp/set");
  await mqtt.publish("home/lamp/set", "ON");
  client.send({ type: "response", content: "Done.", chat_id: "a" });
  client.send({ type: "error", code: "busy", content: "Wait.", chat_id: "a" });
  await client.ask("ON");
  await client.ask("last");
  expect(agent.heard.map(({ text }) => text)).toEqual(["ON", "last"]);
  expect(client.frames).toHaveLength(2);
});

it("stays down when the broker denies its subscription", async () => {
  const agent = await scriptedBus();
  await serveMqtt(agent, await testBroker({ authorizeSubscribe: (_client, _wanted, done) => done(null, null) }));
  expect(agent.status).toMatchObject({ isUp: false, detail: expect.stringMatching(/denied.*MQTT_TOPIC_IN/) });
});

/** aedes has no MQTT 5, so these requests come from a stand-in for the link. */
async function requestWith(responseTopic) {
  const agent = await scriptedBus();
  const published = [];
  const correlation = Buffer.of(1, 2);
  const payload = Buffer.from('{"content":"hi","id":5}');
  const mqtt = {
    onConnection: () => () => {},
    publish: async (topic, text, options) => published.push({ topic, ...JSON.parse(text), ...options }),
    subscribe(topic, listener) {
      listener({ topic, payload, responseTopic, correlation, retained: false, oversized: false });
      return () => {};
    },
  };
  await agent.run(mqttChannel, { mqtt });
  await eventually(() => expect(published).toMatchObject([{ id: 5, correlation }]));
  return { ran: agent.heard.length > 0, ...published[0] };
}

it.each(["agent/out", "agent/out/phone/1"])("replies on the response topic %s", async (topic) => {
  expect(await requestWith(topic)).toMatchObject({ ran: true, topic, type: "response" });
});

it.each(["lock/set", "agent/outside", "agent/out/#", "agent/out/\0", "", `agent/out${"/".repeat(200)}`])(
  "runs nothing for a response topic that is not allowed (%#)",
  async (topic) => {
    expect(await requestWith(topic)).toMatchObject({ ran: false, topic: "agent/out", code: "refused" });
  },
);
