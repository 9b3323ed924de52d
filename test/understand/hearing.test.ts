import { describe, expect, it } from "vitest";
import { isFinal } from "../../src/kernel/frames.js";
import { hear, hearChoice } from "../../src/understand/hearing/hearing.js";
import { Planner } from "../../src/understand/plan.js";
import { understand } from "../../src/understand/understand.js";
import { Random } from "../../train/random.js";
import { addDevice, startMote } from "../support/mote.js";
import { fullHome, gist } from "./support.js";

const home = fullHome();
addDevice(home, "light", "Chandelier", { area: "Snug" });
addDevice(home, "switch", "Dryer", { area: "Scullery" });
addDevice(home, "vacuum", "Roomba", { area: "Studio", verbs: ["start", "stop", "dock"] });

const scene = { home, isSpoken: true };
const options = { config: { REFLEX: true, LLM_LOCAL_MODEL: "none" }, signal: new AbortController().signal };
const planFor = async (text, isSpoken = true) => (await understand(text, { home, isSpoken }, options)).plan;
const heard = async (text) => gist(await planFor(text), home);
const named = (name) => home.devices.find((device) => device.name === name);

describe("a transcript", () => {
  it.each([
    ["Switch on the Shander Lear.", "on Chandelier"],
    ["Start the room bar.", "start Roomba"],
    ["Pours the Marshall Acton.", "pause Marshall Acton II"],
    ["Make the arc lamp blew.", "color:blue Arc Lamp"],
    ["Luck the back door.", "lock Back Door"],
    ["Turn the hive lower up to degrees.", "temperature22 Hive Lower"],
    ["Turned on the lantern.", "on Lantern"],
    ["At milk to the shopping list.", "add:milk Shopping"],
    ["Turn on the lantern?", "on Lantern"],
  ])("is mended by sound, as typed text is not: %s", async (text, expected) => {
    expect(await heard(text)).toBe(expected);
    expect(await planFor(text, false)).toBeUndefined();
  });

  it.each([
    ["Turn off the studio, fan.", "off Studio Fan"],
    ["Turn of the lantern.", "off Lantern"],
    ["Set the hive lower to twenty-one point five.", "temperature21.5 Hive Lower"],
    ["Arc lamp 250%.", "set50 Arc Lamp"],
    ["Set the arc lamp to 50%.", "set50 Arc Lamp"],
  ])("may be written as a recogniser writes: %s", async (text, expected) => {
    expect(await heard(text)).toBe(expected);
  });

  it.each([
    ["Turn on the fryer.", /Dryer.*\?$/],
    ["Turn all the lantern.", /^Do you want me to turn o.* the Lantern\?$/],
    ["Unblock the front door.", /^Do you want me to unlock the Front Door\?$/],
    ["Unlock the front door?", /^Do you want me to unlock the Front Door\?$/],
  ])("asks where it is doubtful or risky: %s", async (text, question) => {
    expect(await planFor(text)).toMatchObject({ calls: [], text: expect.stringMatching(question) });
  });

  it.each([
    "Don't switch on the Shander Lear.",
    "Dome turn on the lantern.",
    "Doughnut turn on the lantern.",
    "Anne lock the front door.",
    "Switch on the Shander Lear tomorrow.",
    "If you switch on the Shander Lear.",
    "I turned on the lantern.",
    "Set the arc lamp to nifty percent.",
    "Set the arc lamp to 250%.",
    "Turn on the bathroom light.",
  ])("changes nothing: %s", async (text) => {
    expect((await planFor(text))?.calls ?? []).toEqual([]);
  });

  it.each([
    "What is a light year?",
    "Tell me a joke.",
    "Call Mom.",
    "Sing me a song.",
    "Get down from there.",
    "Play some jazz.",
  ])("is left alone if it is not for the home: %s", async (text) => expect(await planFor(text)).toBeUndefined());

  it("keeps its deed, its number and its negation, whatever befalls the other words", async () => {
    const random = new Random(7);
    const slip = (word) => {
      const at = random.between(0, word.length - 1);
      return word.slice(0, at) + random.pick([..."aeioubdklmnprst ", ""]) + word.slice(at + random.between(0, 1));
    };
    const garble = (words) => words.replace(/\w+/g, (word) => (random.chance(0.5) ? slip(word) : word));
    let acted = 0;
    for (let n = 0; n < 60; n++) {
      const [text, allowed] = random.pick([
        [`${garble("switch")} off ${garble("the chandelier")}`, /^off /],
        [`lock ${garble("the back door")}`, /^lock /],
        [`close ${garble("the studio blind")}`, /^close /],
        [`${garble("set the arc lamp")} to 35%`, /^set35 /],
        [`do not ${garble("switch on the lantern")}`, /^$/],
      ]);
      const plan = await planFor(text);
      if (!plan?.calls.length) continue;
      expect(gist(plan, home), text).toMatch(allowed);
      acted++;
    }
    expect(acted).toBeGreaterThan(20);
  });
});

describe("beside the interpreter", () => {
  const planner = new Planner(home);
  const given = async (text, plan, choice) => {
    const found = { tier: "local", plan, judgements: [{ choice }] };
    return gist((await hear(text, scene, { tier: "reflex", judgements: [] }, async () => found)).plan, home);
  };

  it("acts on a guess that the sound seconds", async () => {
    expect(await given("The Shander Lear on.", planner.propose([named("Chandelier")], { verb: "on" }), "on")).toBe(
      "on Chandelier",
    );
  });

  it("asks before the model's risky action on a misheard word", async () => {
    expect(
      await given("The front door, unblock it.", planner.grant([named("Front Door")], { verb: "unlock" }), "unlock"),
    ).toBe("ask");
  });

  it("mends a question only if the model takes it to be about the home", async () => {
    expect(await given("Is the front door looked?", undefined, "read")).toBe("get Front Door");
    expect(await given("Is the front door looked?", undefined, "other")).toBe("abstain");
  });
});

describe("a spoken choice", () => {
  const blinds = { devices: [named("Studio Blind"), named("Scullery Blind")], wish: { verb: "close" } };
  const doors = { devices: [named("Front Door"), named("Back Door")], wish: { verb: "unlock" } };

  it.each([
    ["The studio one?", blinds, "close Studio Blind"],
    ["The secund one.", blinds, "close Scullery Blind"],
    ["The frunt one.", doors, "ask"],
    ["Turn on the lantern.", blinds, "abstain"],
    ["Who is at the studio?", blinds, "abstain"],
  ])("%s", (text, question, expected) => {
    expect(gist(hearChoice(text, question, scene), home)).toBe(expected);
  });
});

it("holds a spoken conversation through the bus", async () => {
  const { runtime, add } = await startMote();
  add("light", "Chandelier", { area: "Lounge" });
  add("switch", "Dryer", { area: "Cellar" });
  add("switch", "Kitchen Fan", { area: "Kitchen" });
  add("switch", "Attic Fan", { area: "Attic" });
  const speak = (content) =>
    new Promise((resolve) => {
      const send = (frame) => void (isFinal(frame) && resolve(frame.content));
      const origin = { sender: "hall", role: "member", defaultChat: "hall", isSpoken: true, send };
      runtime.bus.inbox("voice").offer(JSON.stringify({ type: "message", content }), origin);
    });

  expect(await speak("Switch on the Shander Lear.")).toBe("Turned on the Chandelier.");
  expect(await speak("Switch on the fryer.")).toBe("Do you want me to turn on the Dryer?");
  expect(await speak("Yes.")).toBe("Turned on the Dryer.");
  expect(await speak("Switch on the fan.")).toMatch(/^Which one/);
  expect(await speak("The kitchen one?")).toBe("Turned on the Kitchen Fan.");
});
