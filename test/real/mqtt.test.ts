import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, connectAsync } from "mqtt";
import { expect, it, onTestFinished } from "vitest";
import { scriptedBus, serveMqtt } from "../channels/harness.js";
import { testProxy } from "../net/proxy.js";
import { fakeClock, freePort, tempFolder, testConfig } from "../support/basics.js";
import { connectedLink, eventually, memoryStatus, startedLink } from "../support/broker.js";
import { certificates } from "./support/broker-certificates.js";
import { startMosquitto } from "./support/mosquitto.js";

async function mosquitto(options) {
  const broker = await startMosquitto(options);
  onTestFinished(() => broker.stop());
  return broker;
}

function listen(link, filter, options) {
  const heard = [];
  link.subscribe(filter, ({ payload }) => heard.push(`${payload}`), options);
  return heard;
}

async function roundTrip(url, settings) {
  const link = await connectedLink({ url }, { config: await testConfig(settings) });
  const heard = listen(link, "echo");
  await link.publish("echo", "héllo");
  await eventually(() => expect(heard).toEqual(["héllo"]));
}

async function problemWith(url, settings) {
  const status = memoryStatus();
  await (await startedLink({ url }, { config: await testConfig(settings), status })).stop();
  expect(status.isUp).toBe(false);
  return status.detail;
}

it("keeps MQTT 5 when an outage that cut its greeting ends at once", async () => {
  let cutsLeft = 1;
  const proxy = await testProxy(await mosquitto(), (chunk) => chunk.includes("MQTT\x05") && cutsLeft-- > 0);
  expect((await connectedLink(proxy)).canShare).toBe(true);
});

it("logs in with a password, and names a wrong one", async () => {
  const { url } = await mosquitto({ users: { ann: "s3cret/ü" } });
  await roundTrip(url, { MQTT_USERNAME: "ann", MQTT_PASSWORD: "s3cret/ü" });
  await roundTrip(url.replace("//", "//ann:s3cret%2F%C3%BC@"));
  expect(await problemWith(url, { MQTT_USERNAME: "ann", MQTT_PASSWORD: "guess" })).toMatch(/refused the login/);
  expect(await problemWith(url)).toMatch(/MQTT_USERNAME/);
});

it("speaks TLS with a private CA, and names what is wrong with a certificate", async () => {
  const { config, trust } = certificates();
  const { port, url } = await mosquitto({ config });
  await roundTrip(`mqtts://127.0.0.1:${port}`, trust);
  expect(await problemWith(`mqtts://127.0.0.1:${port}`)).toMatch(/not trusted.*MQTT_CA_FILE/);
  expect(await problemWith(`mqtts://localhost:${port}`, trust)).toMatch(/another name/);
  expect(await problemWith(url)).toMatch(/scheme and port/);
});

it("presents a client certificate", async () => {
  const { config, trust, identity } = certificates();
  const { port } = await mosquitto({ config: [...config, "require_certificate true"] });
  await roundTrip(`mqtts://127.0.0.1:${port}`, { ...trust, ...identity });
  expect(await problemWith(`mqtts://127.0.0.1:${port}`, trust)).toMatch(/MQTT_CERT_FILE/);
});

it("connects over ws:// and wss://", async () => {
  const { config, trust } = certificates();
  const [plain, secure] = [await freePort(), await freePort()];
  const listener = (port) => [`listener ${port} 127.0.0.1`, "protocol websockets", "socket_domain ipv4"];
  await mosquitto({ config: [...listener(plain), ...listener(secure), ...config] });
  await roundTrip(`ws://127.0.0.1:${plain}/mqtt`);
  await roundTrip(`wss://127.0.0.1:${secure}`, trust);
  expect(await problemWith(`wss://127.0.0.1:${secure}`)).toMatch(/not trusted/);
});

it.each(["mqtt", "mqtts", "ws", "wss"])("has the broker say offline when a %s:// connection dies", async (scheme) => {
  const { config, trust } = certificates();
  const port = await freePort();
  const listener = [`listener ${port} 127.0.0.1`, "socket_domain ipv4"];
  if (scheme.startsWith("ws")) listener.push("protocol websockets");
  if (scheme === "mqtts" || scheme === "wss") listener.push(...config);
  const broker = await mosquitto({ config: listener });
  const states = listen(await connectedLink(broker), "agent/status");
  const [proxy, clock] = [await testProxy({ port }), fakeClock()];
  const url = proxy.url.replace("mqtt", scheme);
  const link = await connectedLink({ url }, { config: await testConfig(trust), clock, announce: true });
  await eventually(() => expect(states).toEqual(["online"]));
  proxy.silent = true;
  await Promise.all([link.stop(), clock.advance(1000)]);
  await eventually(() => expect(states).toEqual(["online", "offline"]));
  const later = listen(await connectedLink(broker), "agent/status");
  await eventually(() => expect(later).toEqual(["offline"]));
});

it("replies on an MQTT 5 response topic with its correlation data, but only under MQTT_TOPIC_OUT", async () => {
  const broker = await mosquitto();
  const agent = await scriptedBus();
  await serveMqtt(agent, broker);
  const client = await connectAsync(broker.url, { protocolVersion: 5 });
  onTestFinished(() => client.endAsync(true));
  const replies = [];
  client.on("message", (topic, payload, { properties }) =>
    replies.push(`${topic} ${JSON.parse(payload).type} ${properties.correlationData.toString("hex")}`),
  );
  await client.subscribeAsync(["agent/out/#", "lock/set"]);
  for (const [n, responseTopic] of ["agent/out/phone", "lock/set"].entries()) {
    await client.publishAsync("agent/in", "hi", { properties: { responseTopic, correlationData: Buffer.of(0xff, n) } });
    await eventually(() => expect(replies).toHaveLength(n + 1));
  }
  expect(replies).toEqual(["agent/out/phone response ff00", "agent/out error ff01"]);
  expect(agent.heard).toHaveLength(1);
});

it.each([5, 4])("gives each listener a message once where filters overlap, at protocol level %i", async (level) => {
  const broker = await mosquitto({ config: ["allow_duplicate_messages true"] });
  const link = await connectedLink(await testProxy(broker, (chunk) => level === 4 && chunk.includes("MQTT\x05")));
  const listeners = ["a/b", "a/b", "a/+", "+/b", "#", "$share/g/a/b"].map((filter) => listen(link, filter, { qos: 1 }));
  const onBoth = [];
  const listener = ({ payload }) => onBoth.push(`${payload}`);
  for (const filter of ["a/+", "a/#"]) link.subscribe(filter, listener);
  await link.settled();
  const texts = ["one", "two", "two", "end"];
  for (const text of texts) await link.publish("a/b", text);
  for (const heard of [...listeners, onBoth]) await eventually(() => expect(heard).toEqual(texts));
  expect(broker.output()).toContain(level === 5 ? "(p5," : "(p2,");
});

it("keeps within a broker that has no retained messages, only QoS 0 and small packets", async () => {
  const broker = await mosquitto({ config: ["retain_available false", "max_qos 0", "max_packet_size 200"] });
  const status = listen(await connectedLink(broker), "agent/status");
  const link = await startedLink(broker, { announce: true });
  const heard = Array.from({ length: 150 }, (_, n) => listen(link, `home/sensor/${n}/state`));
  await expect(link.publish("home/sensor/0/state", "x".repeat(200))).rejects.toMatchObject({ code: "refused" });
  await link.publish("home/sensor/149/state", "21");
  await eventually(() => expect([heard.flat(), status]).toEqual([["21"], ["online"]]));
});

it("splits a shared subscription between agents", async () => {
  const broker = await mosquitto();
  const links = [await connectedLink(broker), await connectedLink(broker)];
  const heard = links.map((link) => listen(link, "$share/agents/in"));
  await Promise.all(links.map((link) => link.settled()));
  for (const text of "abcd") await links[0].publish("in", text);
  await eventually(() => expect(heard.map(({ length }) => length)).toEqual([2, 2]));
});

it("has 2,000 retained messages, and the 2,000 that they point to, by the time it settles", async () => {
  const broker = await mosquitto();
  const publisher = await connectedLink(broker);
  const keep = (topic, text) => publisher.publish(topic, text, { retain: true });
  const numbers = [...Array(2000).keys()];
  await Promise.all(numbers.flatMap((n) => [keep(`config/${n}`, `state/${n}`.padEnd(600)), keep(`state/${n}`, "ON")]));
  const link = await connectedLink(broker, { clock: fakeClock() });
  const states = [];
  link.subscribe("config/#", ({ payload }) => link.subscribe(`${payload}`.trim(), ({ topic }) => states.push(topic)));
  await link.settled();
  expect(states.sort()).toEqual(numbers.map((n) => `state/${n}`).sort());
});

it("reports a publish that the broker's rules refuse", async () => {
  const acl = join(tempFolder(), "acl");
  writeFileSync(acl, "topic readwrite open/#\n", { mode: 0o600 });
  const link = await connectedLink(await mosquitto({ config: [`acl_file ${acl}`] }));
  await expect(link.publish("closed", "x")).rejects.toMatchObject({
    code: "refused",
    message: expect.stringContaining("Not authorized"),
  });
  await link.publish("open/door", "x");
});

it("failure modes 17 and 18: returns after a restart, with nothing left over from the outage", async () => {
  const broker = await mosquitto({ config: ["log_type all"] });
  const agent = await scriptedBus();
  const { mqtt, connect: dial } = await serveMqtt(agent, broker);
  await broker.stop();
  await eventually(() => expect(agent.status.isUp).toBe(false));
  await expect(mqtt.publish("heater/set", "ON")).rejects.toMatchObject({ code: "unavailable" });
  await broker.start();
  await eventually(() => expect(agent.status.isUp).toBe(true));
  const states = listen(await connectedLink(broker), "agent/status");
  expect(await (await dial()).ask("hi")).toMatchObject({ content: "hi" });
  await eventually(() => expect(states).toEqual(["online"]));
  expect(agent.heard).toHaveLength(1);
  expect(broker.output()).toContain("agent/out");
  expect(broker.output()).not.toContain("heater/set");
});

it("reports a refused QoS 0 message too, and does not leave one waiting for a sleeping device", async () => {
  const acl = join(tempFolder(), "acl");
  writeFileSync(acl, "topic readwrite open/#\n", { mode: 0o600 });
  const broker = await mosquitto({ config: [`acl_file ${acl}`] });
  const link = await connectedLink(broker);
  await expect(link.publish("closed/set", "ON", { qos: 0 })).rejects.toThrow(/refused closed\/set/);

  const session = { clientId: "sleeper", clean: false, protocolVersion: 4 };
  const before = await connectAsync(broker.url, session);
  await before.subscribeAsync("open/set", { qos: 1 });
  await before.endAsync();
  await link.publish("open/set", "fleeting", { qos: 0 });
  await link.publish("open/set", "kept", { qos: 1 });
  await sleep(4000);
  const heard = [];
  const after = connect(broker.url, session).on("message", (_topic, payload) => heard.push(`${payload}`));
  onTestFinished(() => after.endAsync(true));
  await eventually(() => expect(heard).toEqual(["kept"]));
});
