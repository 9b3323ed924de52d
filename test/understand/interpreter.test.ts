import { describe, expect, it } from "vitest";
import { ModelError } from "../../src/llm/model.js";
import { ACTS, VERDICTS } from "../../src/understand/acts.js";
import { SHORTLIST_MAX, shortlist } from "../../src/understand/shortlist.js";
import { understand } from "../../src/understand/understand.js";
import { fullHome, gist, homeOf } from "./support.js";

const home = fullHome();
const CONFIG = { REFLEX: true, LLM_REMOTE_URL: "", LLM_LOCAL_MODEL: "any", INTERPRETER_MODEL: "any" };

/** A model that gives each text its probabilities: `{"off Lantern": 0.8}`, with the rest going to "nothing". */
function scripted(script, isGroup = false) {
  const score = async (text, candidates) => {
    const chances = script[text] ?? script;
    const rest = 1 - Object.values(chances).reduce((sum, each) => sum + each, 0);
    const logit = (key) => Math.log(chances[key] ?? (key === "nothing" ? Math.max(rest, 1e-9) : 1e-9));
    const each = candidates.map(({ label }) => ACTS.map((act) => logit(`${act} ${label.split(",")[0]}`)));
    return { overall: [...VERDICTS.map(logit), isGroup ? 1 : -1], each };
  };
  return { score, nearest: async () => [] };
}

const ask = (text, helpers, { config, ...scene } = {}) =>
  understand(
    text,
    { home, ...scene },
    { config: { ...CONFIG, ...config }, helpers, signal: new AbortController().signal, onStatus() {} },
  );

async function outcome(text, script, { isGroup, ...options } = {}) {
  const { plan } = await ask(text, scripted(script, isGroup), options);
  return plan?.question?.isProposal ? "offer" : gist(plan, home);
}

describe("how sure the model must be", () => {
  it.each([
    ["gloomy old hall, this", { "on Lantern": 0.85 }, "on Lantern"],
    ["gloomy old hall, this", { "on Lantern": 0.52 }, "offer"],
    ["gloomy old hall, this", { "on Lantern": 0.45, "up Lantern": 0.4 }, "on Lantern"],
    ["usher the plumber in", { "unlock Front Door": 0.85 }, "offer"],
    ["usher the plumber in", { "unlock Front Door": 0.97 }, "unlock Front Door"],
    ["a bedtime glow would be nice", { "on Left Nightstand": 0.5, "on Right Nightstand": 0.45 }, "ask"],
    ["lovely lantern you have", { nothing: 0.9 }, "say"],
    ["who wrote Middlemarch?", { other: 0.9 }, "abstain"],
    ["how do I descale the kiln", { nothing: 0.9 }, "abstain"],
  ])("%s %j: %s", async (text, script, expected) => expect(await outcome(text, script)).toBe(expected));

  it("leaves what it is unsure of to a remote model", async () => {
    const config = { LLM_REMOTE_URL: "http://127.0.0.1:9" };
    expect(await outcome("gloomy old hall, this", { "on Lantern": 0.52 }, { config })).toBe("abstain");
    expect(await outcome("gloomy old hall, this", { "on Lantern": 0.9 }, { config })).toBe("on Lantern");
  });
});

describe("code holds a model that is sure to the words", () => {
  it.each([
    ["for pity's sake don't switch the kiln on", "on Tapo P110 Kiln"],
    ["the kiln simply must stay on", "off Tapo P110 Kiln"],
    ["switch the blessed kiln on in ten minutes", "on Tapo P110 Kiln"],
    ["rouse the kiln, never mind", "on Tapo P110 Kiln"],
    ["I wonder if the hive would cope at 15", "set Hive Lower"],
    ["it's 25 degrees in this wretched hall", "set Hive Lower"],
    ["lop two degrees off the hive", "off Hive Lower"],
    ["give the pendant a new look", "set Snug Pendant"],
    ["murky in the scullery", "on Lantern"],
    ["abandon and stop the wind down", "run Wind Down"],
    ["the kiln", "on Tapo P110 Kiln"],
    ["kids, switch your fan off", "off Studio Fan"],
    ["rouse the old kiln", "on Xmas Star"],
    ["rouse the orchard fan", "on Tower Fan"],
  ])("%s: not %s", async (text, choice) => expect(await outcome(text, { [choice]: 0.99 })).toMatch(/^(say|offer)$/));

  it.each([
    ["gie the pendant 35 percent", { "set Snug Pendant": 0.9 }, "set35 Snug Pendant"],
    ["coax the hive up by two degrees", { "up Hive Lower": 0.9 }, "temperature22 Hive Lower"],
    ["dowse the snug lights", { "off Snug Pendant": 0.5, "off Arc Lamp": 0.45 }, "off Snug Pendant+Arc Lamp"],
    ["we could scribble miso on the shopping list", { "add Shopping": 0.9 }, "say"],
    ["we need miso next time we go shopping", { "add Shopping": 0.95 }, "add:miso Shopping"],
  ])("%s", async (text, script, expected) => expect(await outcome(text, script)).toBe(expected));

  it("reads each request of a sentence, and its exceptions", async () => {
    const script = {
      "dowse the snug lights except the arc lamp and rouse the kiln": { "off Snug Pendant": 0.9 },
      "dowse the snug lights": { "off Snug Pendant": 0.5, "off Arc Lamp": 0.45 },
      "rouse the kiln": { "on Tapo P110 Kiln": 0.9 },
    };
    expect(await outcome(Object.keys(script)[0], script)).toBe("off Snug Pendant; on Tapo P110 Kiln");
  });

  it("takes every request when reflex is off", async () => {
    const found = await ask("turn on the lantern", scripted({ "on Lantern": 0.9 }), { config: { REFLEX: false } });
    expect([found.tier, gist(found.plan, home)]).toEqual(["local", "on Lantern"]);
  });
});

it("goes on without a model that cannot run, and says why", async () => {
  const score = () => Promise.reject(new ModelError("missing", "It is not downloaded."));
  expect(await ask("gloomy old hall, this", { score })).toMatchObject({
    plan: undefined,
    problem: "It is not downloaded.",
  });
});

it("finds the list that has an item, rather than ask", async () => {
  expect(await outcome("tick off the leek", {})).toBe("complete:leek Shopping");
});

it("shows the model no more of a large home, and keeps the device that is named", () => {
  const large = homeOf([
    ...Array.from({ length: 900 }, (_, n) => ["light", `Bulb ${n}`, `Room ${n % 90}`]),
    ["switch", "Samovar"],
  ]);
  const { devices, candidates } = shortlist("rouse the samovar", { home: large }, [large.devices[700]]);
  expect(candidates).toHaveLength(SHORTLIST_MAX);
  expect(devices.map(({ name }) => name)).toEqual(expect.arrayContaining(["Samovar", "Bulb 700"]));
});
