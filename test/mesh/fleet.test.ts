import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { Session } from "../../src/agent/session.js";
import { Home } from "../../src/home/home.js";
import { fleetOf, requestFilter } from "../../src/kernel/net/mqtt-requests.js";
import { Presence } from "../../src/mesh/fleet/presence.js";
import { isStandalone } from "../../src/mesh/fleet/standalone.js";
import { memoryLog, tempFolder, testConfig } from "../support/basics.js";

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

it("forgets a chat for good, but not its modes, and keeps its file small", () => {
  const path = join(tempFolder(), "chat.jsonl");
  const open = () => new Session(path, 2048, memoryLog()).load();
  const session = open();
  session.note({ route: "local", plan: { text: "unlock the door" } });
  for (let n = 0; n < 20; n++) {
    session.append({ at: n, message: { role: "user", content: "unlock the door" } });
    session.forget();
    expect(open()).toMatchObject({ entries: [], isOverfull: false });
  }
  expect(open().notes).toEqual({ route: "local", plan: {} });
  session.close();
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
