import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { tempFolder, testConfig } from "../support/basics.js";
import { connectedLink, eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { certificates } from "./support/broker-certificates.js";
import { startMosquitto } from "./support/mosquitto.js";

const HOME = ["readwrite homeassistant/#", "read lamp/state", "write lamp/set"];
const RULES = {
  owner: ["readwrite #"],
  mote: ["readwrite agent/#", ...HOME],
  least: ["read agent/in", "write agent/out", "write agent/status", ...HOME],
  deaf: ["write agent/#", "write homeassistant/#"],
  mute: ["readwrite agent/in", "read homeassistant/#", "read lamp/state"],
};
const containing = (text) => expect.stringContaining(text);

/** Mosquitto with TLS, passwords and an access list, and a lamp on it. `as` gives a user's `mote` command. */
async function securedHome() {
  const { config, trust } = certificates();
  const acl = join(tempFolder(), "acl");
  const lines = Object.entries(RULES).flatMap(([user, rules]) => [
    `user ${user}`,
    ...rules.map((rule) => `topic ${rule}`),
  ]);
  writeFileSync(acl, `${lines.join("\n")}\n`, { mode: 0o600 });
  const users = Object.fromEntries(Object.keys(RULES).map((user) => [user, `${user}-secret`]));
  const broker = await startMosquitto({ users, config: [...config, `acl_file ${acl}`] });
  onTestFinished(broker.stop);
  const url = `mqtts://127.0.0.1:${broker.port}`;
  const login = (user) => ({ ...trust, MQTT_URL: url, MQTT_USERNAME: user, MQTT_PASSWORD: users[user] });
  const owner = await connectedLink({ url }, { config: await testConfig(login("owner")) });
  const lamp = { name: "Lamp", cmd_t: "lamp/set", stat_t: "lamp/state" };
  await owner.publish("homeassistant/light/lamp/config", JSON.stringify(lamp), { retain: true });
  const heard = [];
  owner.subscribe("#", ({ topic, payload }) => {
    heard.push({ topic, text: `${payload}` });
    if (topic === "lamp/set") void owner.publish("lamp/state", payload);
  });
  await owner.settled();
  const on = (wanted) => heard.filter(({ topic }) => topic === wanted).map(({ text }) => text);
  const replies = () =>
    on("agent/out")
      .map((text) => JSON.parse(text))
      .filter(({ type }) => type !== "status");
  return {
    broker,
    owner,
    on,
    replies,
    as(user, settings) {
      const entries = Object.entries({ ...login(user), ...settings });
      return cli(Object.fromEntries(entries.map(([name, value]) => [`MOTE_${name}`, value])));
    },
    async ask(text) {
      const before = replies().length;
      await owner.publish("agent/in", text);
      await eventually(() => expect(replies().length).toBeGreaterThan(before));
      return replies()[before];
    },
  };
}

/** Doctor's exit status, and its lines about the broker that are not ok. */
async function doctor({ run }) {
  const { status, stdout } = await run("doctor --json");
  const faults = JSON.parse(stdout).filter(({ check, result }) => check === "broker" && result !== "ok");
  return { status, faults: faults.map(({ result, detail }) => `${result} ${detail}`).join("\n") };
}

it.each(["mote", "least"])("switches a discovered light over MQTT chat as the user %s", async (user) => {
  const { as, ask, on, replies } = await securedHome();
  const mote = as(user);
  await mote.serve();
  expect(await ask("turn on the lamp")).toMatchObject({ actions: [{ outcome: "confirmed" }] });
  const faults = user === "mote" ? "" : expect.stringMatching(/^warn A second agent would go unnoticed.*$/);
  expect(await doctor(mote)).toEqual({ status: 0, faults });
  expect(on("lamp/set")).toEqual(["ON"]);
  expect(replies()).toHaveLength(1);
});

it.each([
  ["a refused login", "mote", { MQTT_PASSWORD: "a-guess" }, /fail .*refused the login.*MQTT_PASSWORD/],
  ["a bad certificate", "mote", { MQTT_CA_FILE: "" }, /fail .*not trusted.*MQTT_CA_FILE/],
  ["topics that it may not read", "deaf", {}, /fail .*reading agent\/in.*\nfail .*reading homeassistant\/#/],
  ["a topic that it may not write", "mute", {}, /fail .*writing to agent\/out/],
])("has doctor name %s, with and without a service", async (_, user, settings, fault) => {
  const mote = (await securedHome()).as(user, settings);
  const expected = { status: 1, faults: expect.stringMatching(fault) };
  expect(await doctor(mote)).toEqual(expected);
  const service = await mote.serve({}, { wait: false });
  await eventually(async () => expect(await service.get("/healthz")).toBe(200));
  expect(await doctor(mote)).toEqual(expected);
});

it("fails a command that the access list denies, and names its topic", async () => {
  const mote = (await securedHome()).as("mute");
  await mote.serve();
  const { stdout } = await mote.run("ask turn on the lamp --json");
  expect(JSON.parse(stdout)).toMatchObject({ content: containing("lamp/set"), actions: [{ outcome: "failed" }] });
  expect((await doctor(mote)).faults).toContain("writing to lamp/set");
});

it("has two agents run one command once, through a stall and a kill", async () => {
  const { as, ask, on, replies, owner } = await securedHome();
  const motes = [as("mote"), as("mote")];
  const first = await motes[0].serve();
  const second = await motes[1].serve();
  const says = (text) =>
    eventually(() =>
      expect(
        second.stderr
          .trim()
          .split("\n")
          .findLast((line) => /mqtt:/.test(line)),
      ).toContain(text),
    );
  await says("standing by");
  await ask("turn on the lamp");
  expect(await doctor(motes[1])).toEqual({ status: 0, faults: containing("standing by") });

  first.child.kill("SIGSTOP");
  await says("only agent");
  await eventually(() => expect(JSON.parse(on("agent/mote/agents").at(-1)).says).toBe("claim"));
  await ask("turn off the lamp");
  first.child.kill("SIGCONT");
  await says("standing by");
  await ask("turn on the lamp");

  await first.kill("SIGKILL");
  await eventually(() => expect(on("agent/status").slice(-2)).toEqual(["offline", "online"]));
  await ask("turn off the lamp");
  await owner.roundTrip();
  expect(on("lamp/set")).toEqual(["ON", "OFF", "ON", "OFF"]);
  expect(replies()).toHaveLength(4);
});

it("lets every agent of a shared subscription serve", async () => {
  const { as, ask, on } = await securedHome();
  const motes = [1, 2].map(() => as("mote", { MQTT_TOPIC_IN: "$share/motes/agent/in" }));
  await Promise.all(motes.map(({ serve }) => serve()));
  for (const state of ["on", "off"]) await ask(`turn ${state} the lamp`);
  expect(on("lamp/set")).toEqual(["ON", "OFF"]);
  for (const { run } of motes) expect(JSON.parse((await run("trace --json")).stdout)).toHaveLength(1);
});
