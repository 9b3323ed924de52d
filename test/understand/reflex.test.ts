import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { choose } from "../../src/understand/choice.js";
import { reflex } from "../../src/understand/reflex.js";
import { lexiconOf } from "../../src/understand/words/lexicon.js";
import { gist, homeOf, plainHome, read } from "./support.js";

const home = plainHome();
const acts = (text) => reflex(text, { home })?.calls?.some(({ name }) => name === "device_set") ?? false;

describe("reflex in a plain home", () => {
  it.each([
    ["Hey Mote, could you switch the hall lamp off, please?", "off Hall Lamp"],
    ["please turn on the hall lamp?", "on Hall Lamp"],
    ["turn the light on in the kitchen", "on Kitchen Light"],
    ["lights off in the hall", "off Hall Lamp"],
    ["turn everything off in the hall", "off Hall Lamp+Hall Fan"],
    ["turn off the kitchen", "off Kitchen Light"],
    ["turn off all the lights", "off Kitchen Light+Hall Lamp+Back Porch Light"],
    ["dim the hall lamp to forty five percent", "set45 Hall Lamp"],
    ["kitchen light 30%", "set30 Kitchen Light"],
    ["shut the blinds", "close Study Blinds"],
    ["lock the door", "lock Front Door"],
    ["turn on the hall lamp and the kitchen fan", "on Hall Lamp; on Kitchen Fan"],
    ["could you turn on the hall lamp and lock the door?", "on Hall Lamp; lock Front Door"],
    ["turn off the lights and fans in the kitchen", "off Kitchen Light; off Kitchen Fan"],
    ["turn on the kitchen and hall fans", "on Kitchen Fan; on Hall Fan"],
    ["turn on the hall lamp and then dim it to 20", "on Hall Lamp; set20 Hall Lamp"],
    ["what's the time? also turn on the lamp", "time; on Hall Lamp"],
    ["is the hall lamp on and the hall fan off", "get Hall Lamp; get Hall Fan"],
    ["hall lamp on and hall fan off?", "get Hall Lamp; get Hall Fan"],
    ["turn on the hall lamp. The hall fan?", "on Hall Lamp; get Hall Fan"],
    ["hall lamp off?", "get Hall Lamp"],
    ["tell me whether the door is locked", "get Front Door"],
    ["are any lights on in the kitchen?", "get Kitchen Light"],
    ["how warm is it in the study?", "get Study Temperature"],
    ["what's the temperature?", "get Study Temperature"],
    ["what time is it", "time"],
    ["turn off all the lights but the kitchen", "off Hall Lamp+Back Porch Light"],
    ["turn off the lights except the hall lamp", "off Kitchen Light+Back Porch Light"],
    ["turn it off", "say"],
    ["turn on the fan", "ask"],
    ["turn off both lights", "ask"],
    ["turn on the cellar lights", "say"],
    ["set the hall lamp to 140%", "say"],
    ["turn on the hall lamp at 7", "say"],
    ["turn off the hall lamp in ten minutes", "say"],
    ["turn on the front door", "say"],
    ["don't turn on the hall lamp", "say"],
  ])("%s: %s", (text, expected) => expect(read(text, home)).toBe(expected));

  it.each([
    "turn on any light",
    "turn on anything",
    "back off",
    "turn back on",
    "turn on the kitchen 🔥",
    "turn on the hall lamp 👎",
    "turn on the hall lamp hall not really",
    'say "turn on the hall lamp"',
    "the hall lamp is on",
    "what is light?",
    "what is a lamp?",
    "what is the kitchen?",
    "turn on the hall lamp and bake a cake",
  ])("abstains on: %s", (text) => expect(read(text, home)).toBe("abstain"));
});

describe("reflex in odd homes", () => {
  const names = [
    "On Air Sign",
    "Always On",
    "Salt and Pepper",
    "Lamp 2",
    "Lamp 21",
    "Zoë's Lämpchen",
    "Off Peak Heater",
  ];
  names.push(
    "Kitchen",
    "Switch",
    "🎄 Tree",
    "R&D Bench",
    "The Beast",
    "3.5 kW Pump",
    "Not My Lamp",
    "Later Gator",
    "客厅灯",
  );
  const odd = homeOf([...names.map((name) => ["light", name]), ["light", "💡"], ["switch", "Kettle", "Kitchen"]]);
  const forms = [
    ["turn on the %", "on"],
    ["Turn % on.", "on"],
    ["please switch off the %", "off"],
    ["switch the % off", "off"],
    ["can you put % back on?", "on"],
    ["% off", "off"],
    ["% on", "on"],
    ["toggle %", "toggle"],
    ["set the % to 40%", "set40"],
    ["dim % to half", "set50"],
    ["is the % on?", "get"],
    ["is % off", "get"],
    ["what's the state of the %?", "get"],
    ["check if % is on", "get"],
  ];
  it.each(names)("finds %s in every plain form", (name) => {
    const said = forms.map(([form]) => form.replace("%", name.replace(/^The /, form.includes("the %") ? "" : "The ")));
    expect(said.map((text) => [text, read(text, odd)])).toEqual(
      said.map((text, n) => [text, `${forms[n][1]} ${name}`]),
    );
  });

  it.each(["always on", "turn on 🔦", "turn on the", "turn on lamp 3"])("does not act on: %s", (text) => {
    expect(read(text, odd)).toMatch(/^(abstain|say)$/);
  });

  it("does not take a letter in a name for an article", () => {
    expect(read("turn on lamp a", homeOf([["light", "Lamp B"]]))).toBe("abstain");
  });

  it("prefers the speaker's room, for a shared name and for a device named like its kind", () => {
    const twins = homeOf([
      ["light", "Lamp", "Den"],
      ["light", "Lamp", "Hall"],
      ["light", "Light", "Shed"],
    ]);
    expect(read("lamp off", twins, { area: "Den" })).toBe("off Lamp@Den");
    expect(read("hall lamp off", twins, { area: "Den" })).toBe("off Lamp@Hall");
    expect(read("lamp off", twins)).toBe("ask");
    expect(read("light on", twins, { area: "Hall" })).toBe("on Lamp@Hall");
    expect(read("lights on", twins, { area: "Attic" })).toBe("ask");
  });
});

describe("the answer to which one", () => {
  const fans = home.devices.filter(({ kind }) => kind === "switch");
  it.each([
    ["the one in the hall", "off Hall Fan"],
    ["kitchen, please", "off Kitchen Fan"],
    ["the second one", "off Hall Fan"],
    ["both of them", "off Kitchen Fan+Hall Fan"],
    ["fan", "ask"],
    ["hall fan on", "abstain"],
    ["the hall one?", "abstain"],
    ["not the hall", "abstain"],
    ["leave the hall fan alone", "abstain"],
    ["is the hall fan running", "abstain"],
    ["the hall lamp", "off Hall Lamp"],
    ["all right", "abstain"],
    ["any", "abstain"],
    ["the", "abstain"],
  ])("%s: %s", (text, expected) =>
    expect(gist(choose(text, { devices: fans, wish: { verb: "off" } }, { home }), home)).toBe(expected),
  );
});

describe("reflex properties", () => {
  const seeded = { seed: 20, numRuns: 400 };
  const target = fc.constantFrom("the hall lamp", "kitchen light", "all the lights", "the lights in the hall");
  const form = fc.constantFrom("turn on %", "switch % off", "% on", "toggle %", "set % to 30%", "kill %");
  const one = fc.tuple(form, target).map(([verb, name]) => verb.replace("%", name));
  const command = fc.oneof(
    one,
    fc.tuple(one, one).map((both) => both.join(" and ")),
    fc.constant("unlock the door"),
  );

  it("never acts on a negated or questioned command", () => {
    const negated = [
      "don't #",
      "please do not #",
      "never #",
      "could you not #",
      "no need to #",
      "#, not",
      "# - no, don't",
    ];
    const asked = ["#?", "#？", "did you #", "should I #?", "how do I #", "why would you #", "what if I #", "can I #?"];
    const property = fc.property(command, fc.constantFrom(...negated, ...asked), (text, frame) => {
      expect([text, acts(text), acts(frame.replace("#", text))]).toEqual([text, true, false]);
    });
    fc.assert(property, seeded);
  });

  it("reads any run of its own words without throwing", () => {
    for (const language of ["en", "de", "es", "zh"]) {
      const word = fc.constantFrom(...lexiconOf(language).entries.keys(), "2.5", "-7", "hall lamp", ",", "?");
      const often = fc.constantFrom("point", "five", "2.5", "%", "and", "kitchen", "komma", "punto", "点");
      const words = fc.array(fc.oneof(word, often), { minLength: 1, maxLength: 6 });
      const scene = { home, languages: [language], recent: [home.devices[0].id], wish: { verb: "on" } };
      const isWhole = (said) => !JSON.stringify(reflex(said.join(" "), scene)?.calls ?? []).includes(":null");
      fc.assert(fc.property(words, isWhole), seeded);
    }
  });

  it("never acts on a sentence with a word that it cannot account for", () => {
    const stray = fc.constantFrom("zebra", "maybe", "not", "except", "yesterday", "if", "unless", "не", "🚫", "9x");
    const property = fc.property(command, stray, fc.nat(), (text, word, at) => {
      // Between two commands, these two words can make sense.
      fc.pre(!text.includes(" and ") || !["not", "except"].includes(word));
      const words = text.split(" ");
      expect(acts(words.toSpliced(at % (words.length + 1), 0, word).join(" "))).toBe(false);
    });
    fc.assert(property, seeded);
  });
});

it.each([
  ["switch off the lights and plugs downstairs", "off Lamp A; off Plug A"],
  ["switch off the lights, fans and plugs in the snug", "off Lamp A; off Fan A; off Plug A"],
  ["switch off the lights and turn on the fans downstairs", "off Lamp A+Lamp B; on Fan A"],
])("gives the place at the end of a list to all of it: %s", (text, plan) => {
  const kinds = { light: "Lamp", switch: "Plug", fan: "Fan" };
  const home = homeOf(
    Object.entries(kinds).flatMap(([kind, name]) => [
      [kind, `${name} A`, "Snug", { verbs: ["on", "off"] }],
      [kind, `${name} B`, "Loft", { verbs: ["on", "off"] }],
    ]),
  );
  home.setAreas([{ name: "Snug", floor: { name: "Downstairs" } }]);
  expect(read(text, home)).toBe(plan);
});
