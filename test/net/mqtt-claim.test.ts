import fc from "fast-check";
import { expect, it } from "vitest";
import { Health } from "../../src/kernel/health.js";
import { covers, overlaps } from "../../src/kernel/net/topics.js";
import { fakeClock, memoryLog, testConfig } from "../support/basics.js";
import { connectedLink, eventually, startedLink, testBroker } from "../support/broker.js";
import { testProxy } from "./proxy.js";

/** A link that takes requests exclusively. `ran` is what it was given. */
async function agent(broker, { filter = "agent/in", status = "agent/status", ...options } = {}) {
  const [log, ran] = [memoryLog(), []];
  const health = new Health(log);
  const config = await testConfig({ MQTT_TOPIC_STATUS: status });
  const link = await startedLink(broker, { config, log, status: health.unit("broker"), announce: true, ...options });
  const self = { link, log, ran, answers: 0, faults: () => health.examine(true) };
  const leave = link.subscribe(filter, ({ payload }) => ran.push(`${payload}`), {
    qos: 1,
    exclusive: true,
    onAnswer: () => self.answers++,
  });
  self.stop = () => {
    leave();
    return link.stop();
  };
  await eventually(() => expect(self.answers).toBe(1));
  return self;
}

const says = (one, text) =>
  eventually(() => expect(one.log.lines.findLast((line) => /mqtt:/.test(line))).toMatch(text));

/** Sends a request, and gives every agent the time to run it. */
async function ask(broker, agents, text, topic = "agent/in") {
  await broker.publish(topic, text, { qos: 1 });
  await eventually(() => expect(agents.flatMap(({ ran }) => ran)).toContain(text));
  await Promise.all(agents.map(({ link }) => link.roundTrip()));
}

it("has the second agent stand by, and take over without replaying when the first stops", async () => {
  const broker = await testBroker();
  const first = await agent(broker, { clock: fakeClock(0) });
  const second = await agent(broker, { clock: fakeClock(1) });
  await says(second, /standing by/);
  expect(await second.faults()).toMatchObject([{ result: "warn", detail: expect.stringContaining("standing by") }]);
  await ask(broker, [first, second], "one");
  await first.stop();
  await says(second, /only agent/);
  await eventually(() => expect(broker.payloads("agent/status").slice(-2)).toEqual(["offline", "online"]));
  await ask(broker, [second], "two");
  expect([first.ran, second.ran]).toEqual([["one"], ["two"]]);
  expect(await second.faults()).toEqual([]);
  expect([...broker.payloads("agent/in"), ...broker.payloads("agent/out")]).toEqual([]);
});

it("puts the status back to online after an agent that stood by has stopped", async () => {
  const broker = await testBroker();
  const first = await agent(broker, { clock: fakeClock(0) });
  const second = await agent(broker, { clock: fakeClock(1) });
  await says(second, /standing by/);
  await first.link.settled();
  await second.stop();
  await eventually(() => expect(broker.payloads("agent/status").slice(-2)).toEqual(["offline", "online"]));
});

it("takes over from an agent that has fallen silent", async () => {
  const broker = await testBroker();
  const [proxy, clock] = [await testProxy(broker), fakeClock(1)];
  const firstClock = fakeClock(0);
  const first = await agent(proxy, { clock: firstClock, status: "other/status" });
  const second = await agent(broker, { clock });
  await says(second, /standing by/);
  proxy.silent = true;
  await clock.advance(3000);
  await eventually(() => expect(broker.payloads("agent/mote/agents").join()).toMatch(/"here".*"claim"/));
  await ask(broker, [second], "one");
  expect(second.ran).toEqual(["one"]);
  await Promise.all([first.stop(), firstClock.advance(1000)]);
});

it("runs no request twice while agents start together, and return together", async () => {
  const broker = await testBroker();
  let sent = 0;
  const traffic = setInterval(() => broker.publish("agent/in", `${sent++}`, { qos: sent % 2 }), 1);
  const agents = await Promise.all([0, 1, 2].map((n) => agent(broker, { status: `agent/status${n}` })));
  broker.dropClients();
  await eventually(() => expect(agents.map(({ answers }) => answers)).toEqual([2, 2, 2]));
  clearInterval(traffic);
  await ask(broker, agents, "last");
  const ran = agents.flatMap((each) => each.ran);
  expect(ran).toHaveLength(new Set(ran).size);
});

it.each(["home/+/ask", "+/den/ask"])("gives up only the topics that it shares with %s", async (filter) => {
  const broker = await testBroker();
  const narrow = await agent(broker, { filter, clock: fakeClock(0) });
  const wide = await agent(broker, { filter: "home/#", clock: fakeClock(1) });
  await says(wide, /standing by/);
  await ask(broker, [narrow, wide], "shared", "home/den/ask");
  await ask(broker, [narrow, wide], "own", "home/den");
  expect([narrow.ran, wide.ran]).toEqual([["shared"], ["own"]]);
});

it("pays no heed to other topics, a retained claim, or rubbish", async () => {
  const broker = await testBroker();
  const old = { says: "claim", id: "x", client: "x", startedMs: 0, filter: "agent/in", status: "agent/status" };
  await broker.publish("agent/mote/agents", old, { retain: true });
  const agents = [await agent(broker), await agent(broker, { filter: "agent/other" })];
  for (const rubbish of ["", "{", "null", { ...old, filter: "#/#" }])
    await broker.publish("agent/mote/agents", rubbish);
  await ask(broker, agents, "one");
  await ask(broker, agents, "two", "agent/other");
  expect(await Promise.all(agents.map(({ faults }) => faults()))).toEqual([[], []]);
});

const isOwn = ({ topic }) => /^agent\/(in|out|status)$/.test(topic);
it.each([
  ["refuses the subscription", { authorizeSubscribe: (_, wanted, done) => done(null, isOwn(wanted) ? wanted : null) }],
  ["passes nothing on", { authorizeForward: (_, packet) => (isOwn(packet) ? packet : null) }],
  ["hangs up", { authorizePublish: (_, packet, done) => done(isOwn(packet) ? null : new Error("denied")) }],
])("serves alone where the broker allows only three topics, and otherwise %s", async (_, rules) => {
  const broker = await testBroker(rules);
  const lone = await agent(broker);
  await ask(broker, [lone], "one");
  expect(await lone.faults()).toContainEqual({
    name: "broker",
    result: "warn",
    detail: expect.stringMatching(/unnoticed.*agent\/mote\/agents/),
  });
});

it("names two clients that have one id", async () => {
  const broker = await testBroker();
  const clone = await agent(broker, { clientId: "twin" });
  await connectedLink(broker, { clientId: "twin" });
  await says(clone, /id twin.*MQTT_CLIENT_ID/);
  expect(await clone.faults()).toMatchObject([{ result: "fail", detail: expect.stringContaining("MQTT_CLIENT_ID") }]);
});

it("finds that two filters overlap exactly when a topic matches both", () => {
  const filter = fc
    .tuple(fc.array(fc.constantFrom("a", "b", "+"), { minLength: 1, maxLength: 3 }), fc.constantFrom("", "/#"))
    .map(([levels, tail]) => levels.join("/") + tail);
  const deeper = (topics) => topics.flatMap((topic) => [`${topic}/a`, `${topic}/b`]);
  const topics = ["a", "b", ...deeper(["a", "b"]), ...deeper(deeper(["a", "b"]))];
  const agrees = (one, other) =>
    overlaps(one, other) === topics.some((topic) => covers(one, topic) && covers(other, topic));
  fc.assert(fc.property(filter, filter, agrees), { seed: 4, numRuns: 500 });
});
