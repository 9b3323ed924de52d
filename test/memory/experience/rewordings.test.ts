import { expect, it } from "vitest";
import { Home } from "../../../src/home/home.js";
import { systemClock } from "../../../src/kernel/clock.js";
import { draw } from "../../../src/memory/experience/draw.js";
import { recall } from "../../../src/memory/experience/recall.js";
import { Random } from "../../../train/random.js";
import { addDevice } from "../../support/mote.js";
import fresh from "./fresh-rewordings.json" with { type: "json" };

const home = new Home(50);
const DEVICES = [
  ["light", "Office Light", "Office"],
  ["light", "Study Light", "Study"],
  ["light", "Kitchen Light", "Kitchen"],
  ["switch", "Heater", "Bedroom"],
  ["switch", "Fan", "Kitchen"],
  ["switch", "Little Pump", "Shed"],
  ["switch", "Big Pump", "Shed"],
  ["cover", "Blinds", "Living Room"],
];
for (const [kind, name, area] of DEVICES) addDevice(home, kind, name, { id: name, area });
const caller = { channel: "test", sender: "owner", chat: "test", role: "owner" };

/** Learns one request, and gives a test of whether another would replay it. */
function learned(text, orders, { area, embed = async () => undefined } = {}) {
  const lessons = [];
  const parts = {
    home,
    embed,
    shunsEmbedder: () => false,
    clock: systemClock,
    config: { LANGUAGES: ["en", "de", "zh"] },
  };
  const experience = {
    parts,
    lessons,
    keep: (draft) => lessons[lessons.push({ ...draft, id: "one", counters: {} }) - 1],
  };
  const actions = Object.entries(orders).map(([id, input]) => ({ proposal: { devices: [id], input }, undo: [] }));
  expect(draw({ text, caller: { ...caller, area }, actions }, "turn", experience)).toMatchObject({ said: text });
  return async (said, from = area) =>
    Boolean(await recall({ text: said, caller, scene: { home, area: from } }, experience));
}

const ON = { action: "on" };
const CASES = [
  {
    text: "the bedroom is freezing",
    orders: { Heater: ON },
    same: "it's really chilly in the bedroom|brr, bedroom's so cold|can you warm up the bedroom?|I want the bedroom warm|the bedroom isn't warm enough|it's too cold in the bedroom, turn the heater on",
    other:
      "the bedroom is boiling|the bedroom isn't freezing|is the bedroom freezing|the bedroom is freezing?|hey is it cold in the bedroom|make the bedroom cold|the kitchen is freezing|the bedroom was freezing|the bedroom is nice and cold|the bedroom is freezing at night|the bedroom is freezing and dark|the bedroom is freezing, order a pizza|the beer in the bedroom is cold|the bedroom is no longer cold|the bedroom is cold, turn the heater off|it's freezing|the bedroom will be freezing|keep the bedroom cold|the bedroom is cold enough|remember that the bedroom is cold|the guest bedroom is freezing|the bedroom is cool|the bedroom is colder now|the bedroom is warming up",
  },
  {
    text: "I can't see a thing in the office",
    orders: { "Office Light": ON },
    same: "the office is too dark|it's gloomy in the office|we need more light in the office",
    other:
      "I can't see a thing in the study|the office is too bright|I want the office dark|I can see in the office|there is more light in the office",
  },
  {
    text: "frying fish: fan on and kitchen light at 80",
    orders: { Fan: ON, "Kitchen Light": { action: "set", value: 80 } },
    same: "kitchen light at 80 and fan on, frying fish|ok we're frying fish, fan on and the kitchen light at eighty",
    other:
      "frying fish: fan at 80 and kitchen light on|frying fish: fan on and kitchen light at 60|frying fish: fan off and kitchen light at 80|frying fish: fan on|frying fish: fan on and kitchen light at 80 in ten minutes",
  },
  {
    text: "get the little pump gurgling",
    orders: { "Little Pump": ON },
    same: "please get the little pump gurgling now",
    other:
      "get the big pump gurgling|get the pump gurgling|stop the little pump gurgling|is the little pump gurgling|the little pump is gurgling|I have the little pump gurgling",
  },
  {
    text: "let the sun in",
    orders: { Blinds: { action: "open" } },
    same: "let some sunshine in please",
    other: "I'm in the sun|let the sun out|keep the sun out|the sun is in",
  },
  {
    text: "I need my heater",
    orders: { Heater: ON },
    same: "ugh, I really need the heater",
    other: "I have my heater|I've got my heater|the heater|I need my fan|I need a new heater",
  },
  {
    text: "I'm napping, not reading, in the living room",
    orders: { Blinds: { action: "close" } },
    same: "in the lounge I'm napping, not reading",
    other: "I'm reading, not napping, in the living room|I'm napping and reading in the living room",
  },
  {
    text: "im Büro sehe ich nichts",
    orders: { "Office Light": ON },
    same: "Im Büro sehe ich nichts, bitte!",
    other: "im Büro sehe ich|sehe ich im Büro nichts?",
  },
  { text: "厨房油烟好大", orders: { Fan: ON }, same: "厨房油烟好大！", other: "厨房油烟不大|厨房油烟好大吗" },
];

const listOf = (texts) => (Array.isArray(texts) ? texts : texts.split("|"));

it.each([...CASES, ...fresh])("tells rewordings of $text from near misses", async ({ text, orders, same, other }) => {
  const replays = learned(text, orders);
  const wrong = [];
  for (const said of listOf(same)) if (!(await replays(said))) wrong.push(`missed: ${said}`);
  for (const said of listOf(other)) if (await replays(said)) wrong.push(`replayed: ${said}`);
  expect(wrong).toEqual([]);
});

it("takes the speaker's room for the one that was named, and the reverse", async () => {
  const replays = learned("it's gloomy in here", { "Kitchen Light": ON }, { area: "Kitchen" });
  expect(await replays("the kitchen is so dark", "Office")).toBe(true);
  expect(await replays("it's so dark", "Kitchen")).toBe(true);
  expect(await replays("it's so dark in here", "Office")).toBe(false);
  expect(await replays("it's gloomy in here", "Office")).toBe(false);
});

it("holds a hint to the room that it was said in, and a whole name to none", async () => {
  const from = { area: "Shed" };
  expect(
    await learned("get the little one gurgling", { "Little Pump": ON }, from)("get the little one gurgling", "Office"),
  ).toBe(false);
  expect(
    await learned(
      "get the little pump gurgling",
      { "Little Pump": ON },
      from,
    )("get the little pump gurgling", "Office"),
  ).toBe(true);
});

it("drops the reason for a complaint only where that cannot have chosen the device", async () => {
  const text = "the kitchen is too dark for my seedlings";
  expect(await learned(text, { "Kitchen Light": ON })("the kitchen is gloomy")).toBe(true);
  expect(await learned(text, { "Study Light": ON })("the kitchen is gloomy")).toBe(false);
  expect(await learned(text, { Fan: ON })("the kitchen is gloomy")).toBe(false);
});

it("lets the embedder vouch for a purpose, and for nothing that code rules out", async () => {
  const asked = [];
  const withCosine = (cosine) => ({
    embed: async (texts) => {
      asked.push(texts[0]);
      return { rows: texts.map((_, n) => (n === 0 ? [1, 0] : [cosine, Math.sqrt(1 - cosine ** 2)])) };
    },
  });
  const lesson = ["the kitchen is too dark", { "Kitchen Light": ON }];
  const said = "the kitchen is too dark to chop onions";
  expect(await learned(...lesson)(said)).toBe(false);
  expect(await learned(...lesson, withCosine(0.5))(said)).toBe(false);
  const replays = learned(...lesson, withCosine(1));
  expect(await replays(said)).toBe(true);
  expect(await replays("the kitchen is too bright to chop onions")).toBe(false);
  expect(await replays("the kitchen is dark")).toBe(true);
  expect(asked).toEqual([said, said]);
});

it("never replays with a telling word put in anywhere, whatever the embedder says", async () => {
  const random = new Random(7);
  const pick = (items) => items[Math.floor(random.next() * items.length)];
  const words = "not|never|don't|tomorrow|if|at 9:30|except|off|45|in the attic|yesterday|without|why|blue|stop".split(
    "|",
  );
  const embed = async (texts) => ({ rows: texts.map(() => [1]) });
  for (const { text, orders } of CASES.slice(0, 4)) {
    const replays = learned(text, orders, { embed });
    for (let n = 0; n < 60; n++) {
      const parts = text.split(" ");
      const said = parts.toSpliced(pick([...parts.keys(), parts.length]), 0, pick(words)).join(" ");
      expect(await replays(said), said).toBe(false);
    }
  }
});

it("holds a complaint to newcomers that could answer it, and to no other in its room", async () => {
  addDevice(home, "light", "Strip", { id: "Strip", area: "Cellar" });
  const inCellar = learned("the cellar is so gloomy", { Strip: ON });
  addDevice(home, "fan", "Blower", { id: "Blower", area: "Cellar" });
  expect(await inCellar("the cellar is so gloomy")).toBe(true);
  addDevice(home, "light", "Bulb", { id: "Bulb", area: "Cellar" });
  expect(await inCellar("the cellar is so gloomy")).toBe(false);
});
