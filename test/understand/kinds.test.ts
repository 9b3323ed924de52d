import { describe, expect, it } from "vitest";
import { closedCalls } from "../../src/agent/offer.js";
import { Home } from "../../src/home/home.js";
import { KINDS } from "../../src/home/kinds.js";
import { readIntent } from "../../src/understand/prose/intent.js";
import { read } from "./support.js";

const home = new Home(100);
home.setAreas([
  { name: "Den", aliases: ["Snug"], floor: { name: "Ground Floor", aliases: ["Downstairs"] } },
  { name: "Pantry", floor: { name: "Ground Floor", aliases: ["Downstairs"] } },
  { name: "Loft" },
  { name: "Yard" },
]);
for (const [kind, name, area, spec] of [
  ["light", "Den Lamp", "Den", { range: [2200, 5000] }],
  ["light", "Pantry Bulb", "Pantry", { verbs: ["on", "off"] }],
  ["light", "Loft Strip", "Loft"],
  ["switch", "Toaster", "Pantry"],
  ["switch", "Freezer Plug", "Pantry"],
  ["fan", "Loft Fan", "Loft"],
  ["switch", "Pantry Fan", "Pantry"],
  ["valve", "Yard Tap", "Yard"],
  ["climate", "Radiator", "Den", { modes: ["off", "heat", "heat_cool"], unit: "°C" }],
  ["media_player", "Den TV", "Den"],
  ["media_player", "Wireless", "Loft"],
  ["vacuum", "Dusty"],
  ["scene", "Supper Time", "Den"],
  ["script", "Water Ferns"],
  ["button", "Router Restart"],
  ["todo", "Groceries"],
  ["todo", "To-do List"],
  ["weather", "Forecast Home"],
]) {
  home.put({
    id: `id-${name}`,
    source: "test",
    kind,
    name,
    area,
    verbs: Object.keys(KINDS[kind].verbs),
    reports: [],
    ...spec,
  });
}
home.setOverrides([{ device: "Freezer Plug", line: 1, inAll: false }]);
home.report("id-Wireless", { value: "playing" }, false);

describe("reflex with every kind", () => {
  it.each([
    ["start the loft fan", "on Loft Fan"],
    ["stop the loft fan", "off Loft Fan"],
    ["set the loft fan speed to 60", "set60 Loft Fan"],
    ["turn off the fans", "off Loft Fan+Pantry Fan"],
    ["turn on the fan", "ask"],
    ["open the valve", "open Yard Tap"],
    ["turn off the yard tap", "close Yard Tap"],
    ["make the den lamp purple", "color:purple Den Lamp"],
    ["turn the loft green", "color:green Loft Strip"],
    ["set the den lamp to 3000K", "white3000 Den Lamp"],
    ["set the den lamp to warm white", "white2700 Den Lamp"],
    ["set the den lamp to cool white", "white5000 Den Lamp"],
    ["set the den lamp to 6000 kelvin", "say"],
    ["make the pantry bulb red", "say"],
    ["set the thermostat to nineteen", "temperature19 Radiator"],
    ["set the radiator to 20.5°C", "temperature20.5 Radiator"],
    ["set the snug to 21 degrees", "temperature21 Radiator"],
    ["set the temperature in the den to 18", "temperature18 Radiator"],
    ["set the radiator to 70 degrees", "say"],
    ["put the thermostat in heat cool mode", "mode:heat_cool Radiator"],
    ["switch the radiator to heating", "mode:heat Radiator"],
    ["pause", "pause Wireless"],
    ["resume the tv", "play Den TV"],
    ["stop the music", "stop Wireless"],
    ["skip this song", "next Wireless"],
    ["previous track in the den", "previous Den TV"],
    ["volume 35", "set35 Wireless"],
    ["set the volume on the tv to 12", "set12 Den TV"],
    ["set the den volume to 12", "set12 Den TV"],
    ["mute the den tv", "mute Den TV"],
    ["unmute", "unmute Wireless"],
    ["start the vacuum", "start Dusty"],
    ["pause dusty", "pause Dusty"],
    ["send dusty back to its dock", "dock Dusty"],
    ["activate supper time", "run Supper Time"],
    ["turn on the supper time scene", "run Supper Time"],
    ["run the script water ferns", "run Water Ferns"],
    ["press the router restart button", "run Router Restart"],
    ["Please add Crème Fraîche & 2% milk to my groceries list.", "add:Crème Fraîche & 2% milk Groceries"],
    ["add go to the bank to my to do list", "add:go to the bank To-do List"],
    ["add Oats to groceries and add Jam to groceries", "add:Oats Groceries; add:Jam Groceries"],
    ["take the Oats off the groceries list", "remove:Oats Groceries"],
    ["tick off Oats on groceries", "complete:Oats Groceries"],
    ["cross off Oats", "ask"],
    ["what's on my groceries list?", "get Groceries"],
    ["what's the weather like today?", "get Forecast Home"],
    ["how warm is it in the snug?", "get Radiator"],
    ["what's playing?", "get Wireless"],
    ["turn off the lights downstairs", "off Den Lamp+Pantry Bulb"],
    ["turn everything off in the den", "off Den Lamp+Den TV"],
    ["turn everything on on the ground floor", "on Den Lamp+Den TV+Pantry Bulb+Toaster+Pantry Fan"],
    ["turn off all the plugs", "off Toaster+Pantry Fan"],
    ["turn off the freezer plug", "off Freezer Plug"],
    ["don't pause the tv", "say"],
    ["set the den to 20", "temperature20 Radiator"],
  ])("%s: %s", (text, expected) => expect(read(text, home)).toBe(expected));

  it.each([
    "set the loft fan to 2",
    "set the tv to 5",
    "dim the tv to 20",
    "set the den lamp volume to 20",
    "set the radiator to 30 percent",
    "set the radiator to turbo",
    "turn off the yard",
    "turn on the router",
    "run the backup script",
    "start the ferns",
    "press the button",
    "start everything",
    "I left the lights on",
    "too many lights on",
    "put the lamp on and oats on groceries",
    "play some jazz",
    "pause the dishwasher",
    "make the den warm",
    "add it to groceries",
    "remove everything from groceries",
    "add oats to groceries.txt",
  ])("does not act on: %s", (text) => expect(read(text, home)).toMatch(/^(abstain|say)$/));

  it("takes the speaker's room by its alias", () => {
    expect(read("lights on", home, { area: "Snug" })).toBe("on Den Lamp");
    expect(read("mute the tv", home, { area: "Snug" })).toBe("mute Den TV");
  });
});

describe("a small model's closed call", () => {
  it.each([
    ["I'd like the radiator at 22 degrees", [[["Radiator"], ["temperature"], [22]]]],
    ["get the den lamp glowing blue", [[["Den Lamp"], ["color"], ["blue"]]]],
    ["get the den lamp to a warm white", [[["Den Lamp"], ["white"], [2700]]]],
    ["get supper time switched on", [[["Supper Time"], ["run"]]]],
    ["add Rye Bread to groceries", [[["Groceries"], ["add"], ["Rye Bread"]]]],
    ["get the radiator to 90 degrees", []],
    ["get the radiator to 30 percent", []],
  ])("offers only what was said: %s", (text, expected) => {
    const calls = closedCalls([{ name: "device_set" }], readIntent(text, { home }), []);
    const choices = ({ area, ...fields }) => Object.values(fields).map((field) => field.enum);
    expect(calls.map(({ parameters }) => choices(parameters.properties))).toEqual(expected);
  });
});
