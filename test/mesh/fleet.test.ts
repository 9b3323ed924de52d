import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { Home } from "../../src/home/home.js";
import { fleetOf, requestFilter } from "../../src/kernel/net/mqtt-requests.js";
import { Presence } from "../../src/mesh/fleet/presence.js";
import { isStandalone } from "../../src/mesh/fleet/standalone.js";
import { testConfig } from "../support/basics.js";
import { startMote } from "../support/mote.js";

it("makes one group of FLEET and $share/, and names a setting that cannot work", () => {
  const config = (more) => ({ FLEET: "", MQTT_TOPIC_IN: "agent/in", MQTT_URL: "mqtt://broker", ...more });
  expect(requestFilter(config({}))).toBe("agent/in");
  for (const more of [{ FLEET: "g" }, { MQTT_TOPIC_IN: "$share/g/agent/in" }]) {
    expect(requestFilter(config(more))).toBe("$share/g/agent/in");
  }
  expect(() => fleetOf(config({ FLEET: "a/b" }))).toThrow("no /");
  expect(() => fleetOf(config({ FLEET: "g", MQTT_TOPIC_IN: "$share/h/in" }))).toThrow("group h");
  expect(() => fleetOf(config({ FLEET: "g", MQTT_URL: "embedded" }))).toThrow("no shared subscriptions");
});

it("tells a request that stands alone from one that leans on the last turn", () => {
  const home = new Home(10);
  for (const area of ["Hall", "Den"])
    home.put({
      id: area,
      source: "test",
      kind: "light",
      name: `${area} Light`,
      area,
      verbs: ["on", "off", "set"],
      reports: ["value", "level"],
    });
  const stands = (text) => isStandalone(text, { home, area: "Den" });
  const leaning = ["yes", "turn it off", "brighter", "the hall one", "undo that", "/undo", "never mind", "why?"];
  expect(leaning.filter(stands)).toEqual([]);
  expect(
    ["what time is it?", "turn on the hall light", "open the blinds", "/time"].filter((text) => !stands(text)),
  ).toEqual([]);
});

it("keeps the history of a chat that went on elsewhere, with nothing in it to answer, point at or undo", async () => {
  const first = await startMote();
  const lamp = first.add("light", "Lamp");
  first.add("lock", "Door");
  await first.say("turn on the lamp");
  expect(await first.say("unlock the door")).toMatchObject({ expects: "approval" });
  // A command leaves no entry of its own, so only the mark can tell the next run.
  await first.say("/help", { thread: "broken" });
  await first.runtime.stop();

  const { say, add, folder } = await startMote({}, { folder: first.folder });
  const [door, again] = [add("lock", "Door"), add("light", "Lamp", { state: { value: "on" } })];
  for (const text of ["/undo", "/retry"]) expect((await say(text)).content).toContain("another agent");
  expect((await say("/rewind")).content).toContain("Dropped 1 turn");
  for (const text of ["/undo", "turn it off", "undo that", "yes"]) await say(text);
  expect([lamp.sent.length, door.sent, again.sent]).toEqual([1, [], []]);
  const [file] = readdirSync(join(folder, "sessions", "test"));
  expect(readFileSync(join(folder, "sessions", "test", file), "utf8")).toContain("turn on the lamp");
});

it("keeps a bounded, printable list of agents whatever is announced", async () => {
  let hear;
  const side = {
    subscribe(_, listener) {
      hear = listener;
    },
    onConnection: () => {},
  };
  const parts = { side, id: "self", config: await testConfig(), home: new Home(1), registry: { all: () => [] } };
  const presence = new Presence(parts, true);
  const text = fc.string({ unit: "binary-ascii", maxLength: 100, size: "max" });
  const info = fc.record({ name: text, tools: fc.array(text, { maxLength: 2 }) });
  const rest = { version: "1", board: "b", models: [], devices: 1, rooms: [] };
  const bodies = fc.sample(fc.oneof({ arbitrary: info, weight: 9 }, fc.jsonValue()), { seed: 8, numRuns: 300 });
  for (const [n, body] of bodies.entries()) {
    const payload = Buffer.from(JSON.stringify(body?.tools ? { ...rest, ...body } : body));
    hear({ topic: `base/${String(n).padStart(12, "0")}/info`, payload });
  }
  const others = presence.agents().slice(1);
  expect(others.length).toBeGreaterThan(200);
  expect(others.length).toBeLessThanOrEqual(256);
  for (const label of others.flatMap(({ name, tools }) => [name, ...tools])) expect(label).toMatch(/^\P{Cc}{0,64}$/u);
});
