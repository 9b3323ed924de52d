import { writeFileSync } from "node:fs";
import { join } from "node:path";
import mqtt from "mqtt";
import { expect, it, onTestFinished } from "vitest";
import { tempFolder } from "../support/basics.js";
import { eventually, testBroker } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { startMote } from "../support/mote.js";
import { startMosquitto } from "./support/mosquitto.js";

const RULES = {
  all: ["readwrite #"],
  least: ["read agent/in", "write agent/out/#", "write agent/status", "read homeassistant/#"],
};
const NO_QUESTION = "No question is open";

/** Mosquitto and a user. The broker deals requests out in turn, so two in a row never reach the same agent. */
async function fleet() {
  const acl = join(tempFolder(), "acl");
  const lines = Object.entries(RULES).flatMap(([user, rules]) => [`user ${user}`, ...rules.map((r) => `topic ${r}`)]);
  writeFileSync(acl, `${lines.join("\n")}\n`, { mode: 0o600 });
  const broker = await startMosquitto({ users: { all: "secret", least: "secret" }, config: [`acl_file ${acl}`] });
  onTestFinished(broker.stop);
  const user = await mqtt.connectAsync(broker.url, { protocolVersion: 5, username: "all", password: "secret" });
  user.stream.setNoDelay(true);
  onTestFinished(() => user.endAsync(true));
  const heard = [];
  user.on("message", (topic, payload, { properties }) => heard.push({ topic, text: `${payload}`, properties }));
  await user.subscribeAsync("#", { qos: 1 });
  const on = (pattern) => heard.filter(({ topic }) => pattern.test(topic));
  const replies = (id) => on(/^agent\/out/).filter(({ text }) => JSON.parse(text).id === id);
  const settings = { MQTT_URL: broker.url, MQTT_USERNAME: "all", MQTT_PASSWORD: "secret", FLEET: "home" };
  const agents = [];
  let serial = 0;
  return {
    user,
    on,
    replies,
    settings,
    /** What each device has been sent, by any agent. */
    done: () =>
      agents.flatMap(({ devices }) => devices.flatMap(({ id, sent }) => sent.map(({ verb }) => `${verb} ${id}`))),
    async join(more = {}) {
      const mote = await startMote({ ...settings, MQTT_ROLE: "owner", NODE_NAME: `pi${agents.length}`, ...more });
      const specs = { "Front Door": "lock", "Garage Door": "lock", "Desk Lamp": "light", Kettle: "switch" };
      const devices = Object.entries(specs).map(([name, kind]) => mote.add(kind, name, { id: name, area: "Hall" }));
      agents.push({ ...mote, devices });
      await eventually(() => expect(mote.runtime.health.ready).toBe(true));
      return agents.at(-1);
    },
    met: () =>
      eventually(() => {
        for (const { runtime } of agents)
          expect(runtime.fleet.agents().filter((a) => a.online)).toHaveLength(agents.length);
      }),
    async ask(content, properties?, chat_id?) {
      const id = serial++;
      await user.publishAsync("agent/in", JSON.stringify({ content, id, chat_id }), { qos: 1, properties });
      await eventually(() => expect(replies(id)).toHaveLength(1));
      return { ...replies(id)[0], ...JSON.parse(replies(id)[0].text) };
    },
  };
}

it("takes a follow-up to the agent that answered last, even from one that has just joined", async () => {
  const { join, met, ask, done, on } = await fleet();
  await join();
  expect(await ask("unlock the front door")).toMatchObject({ expects: "approval" });
  await Promise.all([join(), join()]);
  await met();
  await ask("/time", undefined, "other");
  const properties = { responseTopic: "agent/out/me", correlationData: Buffer.from("7") };
  expect(await ask("yes", properties)).toMatchObject({
    topic: "agent/out/me",
    properties: { correlationData: Buffer.from("7") },
  });
  expect(done()).toEqual(["unlock Front Door"]);
  expect(on(/handover$/).at(-1).text).toContain('"done"');
  for (const text of ["turn on the kettle", "turn on the desk lamp", "turn it off", "turn it on", "turn it off"])
    await ask(text);
  expect(done().filter((deed) => deed.startsWith("off"))).toEqual(["off Desk Lamp", "off Desk Lamp"]);
  expect(on(/^agent\/out/)).toHaveLength(8);
});

it("approves only the latest question, and none once its agent has left", async () => {
  const { join, met, ask, done } = await fleet();
  const agents = await Promise.all([join(), join()]);
  await met();
  for (const text of ["unlock the front door", "unlock the garage door", "yes", "yes", "yes"]) await ask(text);
  expect(done()).toEqual(["unlock Garage Door"]);

  await ask("unlock the garage door");
  let asker;
  for (const agent of agents) agent.runtime.bus.tap(() => (asker = agent));
  await ask("unlock the front door");
  await asker.runtime.stop();
  for (let n = 0; n < 2; n++) expect((await ask("yes")).content).toContain(NO_QUESTION);
  expect(done()).toHaveLength(1);
});

it("ends a handed message once, as unknown, if its agent drops out while it runs", async () => {
  const { join, met, ask, on, settings } = await fleet();
  const first = await join({ MQTT_CLIENT_ID: "first", CONFIRM_WAIT_MS: 1000 });
  const gate = first.add("lock", "Gate", { silent: true });
  await ask("unlock the gate");
  await Promise.all([join(), join()]);
  await met();
  // Mosquitto gives the next request to the agent whose turn it is, which may still be the first.
  await ask("/time", undefined, "other");
  const reply = ask("yes");
  await eventually(() => expect(gate.sent).toHaveLength(1));
  const twin = await mqtt.connectAsync(settings.MQTT_URL, {
    clientId: "first-fleet",
    username: "all",
    password: "secret",
  });
  await twin.endAsync();
  expect(await reply).toMatchObject({ code: "unavailable", content: expect.stringContaining("may or may not") });
  await eventually(() => expect(on(/handover$/).at(-1).text).toContain('"done"'));
  expect(on(/^agent\/out/)).toHaveLength(3);
});

it("cancels a turn that another agent is running, or has yet to start", async () => {
  const { join, met, ask, user } = await fleet();
  const agents = await Promise.all([join({ CONFIRM_WAIT_MS: 20_000 }), join({ CONFIRM_WAIT_MS: 20_000 })]);
  const pumps = agents.map(({ add }) => add("switch", "Pump", { silent: true }));
  await met();
  const cancelFrame = () => user.publishAsync("agent/in", '{"type":"cancel"}', { qos: 1 });
  for (const cancel of [cancelFrame, () => ask("/cancel")]) {
    const reply = ask("turn on the pump");
    await eventually(() => expect(pumps.flatMap(({ sent }) => sent.splice(0))).toHaveLength(1));
    await cancel();
    expect(await reply).toMatchObject({ code: "cancelled" });
  }
  for (let n = 0; n < 5; n++) {
    const [reply] = await Promise.all([ask("turn on the pump"), cancelFrame()]);
    expect(reply).toMatchObject({ code: "cancelled" });
  }
  expect(await ask("turn on the kettle")).toMatchObject({ actions: [{ outcome: "confirmed" }] });
});

it("says that a question is closed if another request overtook it, and takes no yes for it", async () => {
  const { join, met, ask, done } = await fleet();
  const agents = await Promise.all([join(), join()]);
  const reads = [];
  const refresh = () => new Promise((release) => reads.push(release));
  for (const { add } of agents) add("sensor", "Probe", { refresh, state: { value: "21" } });
  await met();
  const slow = ask("what is the probe");
  await eventually(() => expect(reads).toHaveLength(1));
  await ask("/time", undefined, "other");
  const question = ask("unlock the front door");
  await ask("turn on the kettle");
  reads[0]();
  await slow;
  expect((await question).content).toContain("has closed that question");
  expect((await question).expects).toBeUndefined();
  await ask("yes");
  expect(done()).toEqual(["on Kettle"]);
});

it("makes a rule once, at the agent that read it back, and says whose timers and rules it speaks of", async () => {
  const { join, met, ask } = await fleet();
  const agents = await Promise.all([join(), join()]);
  await met();
  expect(await ask("when the kettle turns on, turn on the desk lamp")).toMatchObject({ expects: "approval" });
  expect((await ask("yes")).content).toMatch(/^Made the rule(?!.*fleet)/);
  const lists = await Promise.all(agents.map(({ call }) => call("rule_list", {})));
  expect(lists.filter(({ text }) => text.includes("Kettle"))).toHaveLength(1);

  await ask("set a timer for 9 minutes", undefined, "a");
  expect((await ask("cancel the timer", undefined, "b")).content).toMatch(/^There is no timer\. .*agent pi\d only/);
  await ask("set a timer for 5 minutes", undefined, "c");
  expect(await ask("cancel the 5 minute timer", undefined, "c")).toMatchObject({ actions: [{ outcome: "done" }] });
});

it("keeps a chat in plan mode with the agent that knows of it", async () => {
  const { join, met, ask, done } = await fleet();
  await Promise.all([join(), join()]);
  await met();
  for (const text of ["/plan", "turn on the kettle"]) await ask(text);
  expect(done()).toEqual([]);
  await ask("/execute");
  expect(done()).toEqual(["on Kettle"]);
});

it("gives a handed message no more than the role of the agent that it reached", async () => {
  const { join, met, ask, done } = await fleet();
  await Promise.all([join(), join({ MQTT_ROLE: "member" })]);
  await met();
  if (!(await ask("unlock the front door")).expects) await ask("unlock the front door");
  await ask("yes");
  expect(done()).toEqual([]);
});

it("answers, warns and stays safe where the access list denies the fleet's topics", async () => {
  const { join, ask, done } = await fleet();
  const byHand = { FLEET: "", MQTT_TOPIC_IN: "$share/home/agent/in", MQTT_USERNAME: "least" };
  const { runtime } = await join(byHand);
  for (const text of ["unlock the garage door", "yes"]) await ask(text);
  expect(done()).toEqual(["unlock Garage Door"]);
  expect(JSON.stringify(runtime.health.warnings())).toContain("agent/mote/fleet/home/#");

  await join();
  for (const text of ["unlock the front door", "unlock the garage door"]) await ask(text);
  expect((await ask("yes")).content).toContain(NO_QUESTION);
  for (const text of ["turn on the kettle", "turn on the desk lamp", "turn it off"]) await ask(text);
  expect(done().sort()).toEqual(["on Desk Lamp", "on Kettle", "unlock Garage Door"]);
});

it.each([
  ["what time is it?", 1],
  ["what time is it?", 30],
  ["tell me a story", 30],
])("spreads %j in one chat, %i at a time, and answers each once", async (text, window) => {
  const { join, met, ask, on } = await fleet();
  const agents = await Promise.all([join(), join(), join()]);
  await met();
  const shares = [0, 0, 0];
  for (const [n, { runtime }] of agents.entries())
    runtime.bus.tap(({ direction }) => direction === "in" && shares[n]++);
  const caller = async () => {
    for (let n = 0; n < 60 / window; n++) await ask(text);
  };
  await Promise.all(Array.from({ length: window }, caller));
  expect(on(/^agent\/out/)).toHaveLength(60);
  expect(shares).toEqual([20, 20, 20]);
});

it("lists an agent, and shows it offline after kill -9 while the fleet stays online", async () => {
  const { join, settings, on } = await fleet();
  const { runtime } = await join();
  const env = Object.entries({ ...settings, NODE_NAME: "shed" }).map(([name, value]) => [`MOTE_${name}`, value]);
  const service = await cli(Object.fromEntries(env)).serve();
  const shed = () => runtime.fleet.agents().find(({ name }) => name === "shed");
  await eventually(() =>
    expect(shed()).toMatchObject({ online: true, tools: expect.arrayContaining(["get_current_time"]) }),
  );
  await service.kill("SIGKILL");
  await eventually(() => expect(shed().online).toBe(false));
  await eventually(() =>
    expect(on(/^agent\/status$/).slice(-2)).toMatchObject([{ text: "offline" }, { text: "online" }]),
  );
});

it("announces itself to Home Assistant, again at its birth, and is no device of the home", async () => {
  const { join, user, on } = await fleet();
  const { runtime } = await join({ FLEET: "", FLEET_DISCOVERY: true });
  await eventually(() => expect(on(/config$/)).toHaveLength(1));
  await user.publishAsync("homeassistant/status", "online");
  await eventually(() => expect(on(/config$/)).toHaveLength(2));
  const { request } = JSON.parse(on(/config$/)[0].text).components;
  await user.publishAsync(request.command_topic, "unlock the front door");
  await eventually(() => expect(on(/reply$/)).toHaveLength(1));
  expect(JSON.parse(on(/reply$/)[0].text)).toMatchObject({ actions: [{ outcome: "refused" }] });
  expect([runtime.home.devices.length, runtime.home.hidden, runtime.home.skipped]).toEqual([4, [], []]);
});

it("delivers notices, and says that an MQTT 3.1.1 broker cannot carry a fleet", async () => {
  const broker = await testBroker();
  const { runtime } = await startMote({ MQTT_URL: broker.url, FLEET: "home" });
  expect(runtime.health.list().find(({ name }) => name === "mqtt channel")).toMatchObject({
    up: false,
    detail: expect.stringContaining("no shared subscriptions"),
  });
  const notify = () => runtime.bus.notify({ channel: "mqtt", sender: "agent/in", chat: "a" }, "Time is up.");
  expect(await notify()).toBe(true);
  await eventually(() => expect(broker.payloads("agent/out")).toHaveLength(1));
  expect(JSON.parse(broker.payloads("agent/out")[0])).toEqual({ type: "notice", content: "Time is up.", chat_id: "a" });
  await broker.stop();
  expect(await notify()).toBe(false);
});
