import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { fakeClock } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { calling, set, startHome } from "./support.js";

it("keeps an order's text in an open question across a restart", async () => {
  const addBulbs = ({ add }) =>
    ["Den", "Hall"].map((area) => add("light", "Bulb", { area, verbs: ["on", "off", "color"], silent: true }));
  const first = await startHome();
  addBulbs(first);
  expect(await first.say("make the bulb red")).toMatchObject({ expects: "answer" });
  await first.runtime.stop();
  const second = await startHome(undefined, {}, { folder: first.folder });
  const bulbs = addBulbs(second);
  await second.say("den");
  expect(bulbs.map(({ sent }) => sent)).toEqual([[{ verb: "color", text: "red" }], []]);
});

describe("commands", () => {
  it("work with no model, and other talk says what is missing", async () => {
    const mote = await startHome();
    expect(await mote.text("/help")).toMatch(/\/new.*\/retry.*\/undo.*\/cancel/s);
    expect(await mote.text("/hlep")).toContain("the closest is /help");
    for (const name of ["undo", "retry", "cancel"])
      expect(await mote.text(`/${name}`)).toBe(`There is nothing to ${name}.`);
    expect(await mote.say("who are you?")).toMatchObject({ code: "unavailable" });
    expect(await mote.text("relay on")).toBe("Turned on the Relay.");
  });

  it("/retry asks again without the first answer, and /new forgets", async () => {
    const mote = await startHome(["One.", "Two.", "Three."]);
    for (const text of ["count", "/retry", "/new", "count"]) await mote.say(text);
    expect(mote.llm.requests.map(({ messages }) => messages.length)).toEqual([2, 2, 2]);
  });

  it("/undo goes back turn by turn, and asks before a risky reversal", async () => {
    const mote = await startHome();
    mote.door.report({ value: "unlocked" });
    for (const text of ["relay on", "lock the door"]) await mote.say(text);
    expect(await mote.say("/undo")).toMatchObject({ expects: "approval", content: "Shall I unlock the Front Door?" });
    for (const text of ["no", "/undo"]) await mote.say(text);
    expect(await mote.text("yes")).toBe('Took back "lock the door". Unlocked the Front Door.');
    expect(await mote.text("/undo")).toBe('Took back "relay on". Turned off the Relay.');
    expect(mote.sent()).toEqual(["door lock", "door unlock", "relay on", "relay off"]);
  });

  it("a slow model delays no other chat, and /cancel says what was already done", async () => {
    const mote = await startHome([calling(set("Relay", "on")), "hang"], { REFLEX: true });
    const slow = mote.say("the shed pump needs power");
    await eventually(() => expect(mote.llm.requests).toHaveLength(2));
    expect(await mote.text("hall lamp on", { chat: "other" })).toBe("Turned on the Hall Lamp.");
    await mote.say("/cancel");
    expect(await slow).toMatchObject({ code: "cancelled", content: "Cancelled. Turned on the Relay." });
  });
});

describe("questions", () => {
  it("an approval belongs to one channel, sender and chat, and is good once", async () => {
    const mote = await startHome();
    await mote.say("unlock the door");
    for (const other of [{ chat: "b" }, { sender: "b" }, { channel: "b" }]) await mote.say("yes", other);
    expect(mote.sent()).toEqual([]);
    expect(await mote.text("yes")).toBe("Unlocked the Front Door.");
    await mote.say("yes");
    expect(mote.sent()).toEqual(["door unlock"]);
  });

  it("only an owner approves", async () => {
    const mote = await startHome();
    expect(await mote.text("unlock the door", { role: "member" })).toMatch(/^Refused/);
    await mote.say("unlock the door", { sender: "same" });
    await mote.say("yes", { sender: "same", role: "member" });
    expect(mote.sent()).toEqual([]);
  });

  it.each(["no", "/cancel", "/new", "what time is it", "yes?", "yes but later"])(
    "an approval lapses on: %s",
    async (text) => {
      const mote = await startHome();
      for (const each of ["unlock the door", text, "yes"]) await mote.say(each);
      expect(mote.sent()).toEqual([]);
    },
  );

  it("an approval expires", async () => {
    const clock = fakeClock();
    const mote = await startHome(undefined, {}, { clock });
    await mote.say("unlock the door");
    await clock.advance(61_000);
    expect([await mote.text("yes"), mote.sent()]).toEqual([expect.stringContaining("expired"), []]);
  });

  it("one yes is one call", async () => {
    const mote = await startHome(undefined, { APPROVAL: "always" });
    await mote.say("turn on the relay and the hall lamp");
    expect(await mote.text("yes")).toBe("Turned on the Relay. Shall I turn on the Hall Lamp?");
    expect(mote.sent()).toEqual(["relay on"]);
  });

  it("a model's turn goes on after the yes, still held to the request and repeating nothing", async () => {
    const toggle = set("Relay", "toggle");
    const mote = await startHome([
      calling(toggle, set("Front Door", "unlock"), set("Porch Light", "on")),
      calling(toggle),
      "",
    ]);
    const asked = await mote.text("toggle the relay and unlock the door, but don't turn on the porch light");
    expect(asked).toBe("Turned on the Relay. Shall I unlock the Front Door?");
    expect(await mote.text("yes")).toMatch(/^Unlocked the Front Door\. Not done/);
    expect([mote.sent(), mote.llm.refusals]).toEqual([["door unlock", "relay on"], []]);
  });

  it("asks which one, takes the answer, and then knows what 'it' is", async () => {
    const mote = await startHome();
    expect(await mote.say("turn on the light")).toMatchObject({ expects: "answer" });
    expect(await mote.text("the porch one")).toBe("Turned on the Porch Light.");
    expect(await mote.text("turn it off")).toBe("Turned off the Porch Light.");
  });
});

it("reaches all the lights of a home whose names together pass TOOL_INPUT_MAX_KB", async () => {
  const mote = await startHome(undefined, { TOOL_INPUT_MAX_KB: 1, REFLEX: true });
  const lamps = Array.from({ length: 48 }, (_, n) => mote.add("light", `Upper Gallery Reading Lamp ${n}`));
  expect(await mote.text("which lights are off?")).not.toContain("TOOL_INPUT_MAX_KB");
  await mote.say("turn on all the lights");
  expect(lamps.map(({ sent }) => sent.length)).toEqual(Array(48).fill(1));
});

describe("sessions", () => {
  it("are not pushed out by chats that store nothing", async () => {
    const mote = await startHome(undefined, { SESSIONS_MAX: 2, REFLEX: true });
    await mote.say("is the relay on?");
    for (const chat of ["a", "b", "c"]) await mote.say("/help", { chat });
    expect(readdirSync(join(mote.folder, "sessions", "test"))).toHaveLength(1);
  });

  it("stay within their caps, even after one huge turn", async () => {
    const mote = await startHome(() => "word ".repeat(1500), { SESSIONS_MAX: 3, SESSION_MAX_KB: 4, REFLEX: true });
    for (let n = 0; n < 5; n++) await mote.say("what time is it", { chat: `../${n}` });
    const folder = join(mote.folder, "sessions", "test");
    for (const text of [...Array(30).fill("is the relay on?"), "ramble", "la ".repeat(2000)]) {
      await mote.say(text);
      const sizes = readdirSync(folder).map((name) => statSync(join(folder, name)).size);
      expect(sizes).toHaveLength(3);
      expect(Math.max(...sizes)).toBeLessThanOrEqual(4096);
    }
  });
});
