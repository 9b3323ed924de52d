import { describe, expect, it } from "vitest";
import { reflex } from "../../src/understand/reflex.js";
import { fullHome, gist, read } from "./support.js";

const home = fullHome();
const check = (text, expected, area) => expect(read(text, home, { area })).toBe(expected);

describe("values", () => {
  it.each([
    ["put the arc lamp on at a quarter", "set25 Arc Lamp"],
    ["arc lamp teal at 15%", "color:turquoise Arc Lamp; set15 Arc Lamp"],
    ["hive to nineteen and a half", "temperature19.5 Hive Lower"],
    ["set the hive to eighteen point five degrees", "temperature18.5 Hive Lower"],
    ["put the daikin on cool at 24", "mode:cool Daikin; temperature24 Daikin"],
    ["turn on the aircon", "mode:cool Daikin"],
    ["turn the daikin on at 21 degrees", "on Daikin; temperature21 Daikin"],
    ["tower fan to speed 3", "set75 Tower Fan"],
    ["close the studio blind three quarters of the way", "set25 Studio Blind"],
    ["open the studio blind all the way", "open Studio Blind"],
    ["blind down", "close Studio Blind", "Studio"],
    ["make it 21 in here", "temperature21 Daikin", "Studio"],
    ["set the heating to 19", "temperature19 Hive Lower", "Snug"],
    ["set the hive to 95", "say"],
    ["change the heating to, um", "abstain"],
    ["set the hive to twenty for", "temperature24 Hive Lower"],
    ["set the hive to twenty for me", "temperature20 Hive Lower"],
    ["set the pendant brightness to", "abstain"],
    ["set the hive to 70 fahrenheit", "temperature21 Hive Lower"],
    ["raise the hive by 9°F", "temperature25 Hive Lower"],
    ["change the hive from 20 to 22", "temperature22 Hive Lower"],
    ["set the hive to minus 10", "say"],
  ])("%s: %s", check);
});

describe("relative changes", () => {
  it.each([
    ["dim the pendant by 15 percent", "set45 Snug Pendant"],
    ["dim the snug", "set35 Snug Pendant"],
    ["dim the pendant to 15", "set15 Snug Pendant"],
    ["anglepoise a lot brighter", "set85 Yeelight 1S Anglepoise"],
    ["make the anglepoise warmer", "white3300 Yeelight 1S Anglepoise"],
    ["turn the hive up three degrees", "temperature23 Hive Lower"],
    ["hive down half a degree", "temperature19.5 Hive Lower"],
    ["turn the hive up to 22", "temperature22 Hive Lower"],
    ["take 2 degrees off the hive", "temperature18 Hive Lower"],
    ["knock the hive off", "off Hive Lower"],
    ["add two degrees to the hive", "temperature22 Hive Lower"],
    ["pendant as bright as it goes", "set100 Snug Pendant"],
    ["louder", "set50 Marshall Acton II"],
    ["turn the music down two notches", "set20 Marshall Acton II"],
    ["the marshall is too loud", "set30 Marshall Acton II"],
    ["slow the fan down", "set25 Studio Fan"],
    ["raise the studio blind a little", "set80 Studio Blind"],
    ["scullery light brighter", "say"],
  ])("%s: %s", check);
});

describe("groups", () => {
  it.each([
    ["downstairs lights off", "off Snug Pendant+Arc Lamp+Scullery Light+Lantern"],
    ["lights off downstairs except the snug and the lantern", "off Scullery Light"],
    ["apart from the arc lamp, turn off all the snug lights", "off Snug Pendant"],
    ["turn off the snug lights but leave the pendant", "off Arc Lamp"],
    ["switch off everything in the studio", "off Yeelight 1S Anglepoise+Tapo P110 Kiln+Studio Fan+Marshall Acton II"],
    ["close the studio and scullery blinds", "close Studio Blind; close Scullery Blind"],
    ["close the blinds in the studio and the scullery", "close Studio Blind; close Scullery Blind"],
    ["lock the front and back doors", "lock Front Door; lock Back Door"],
    ["turn on both nightstands", "on Left Nightstand+Right Nightstand"],
    ["close the blinds", "ask"],
    ["bring down one of the blinds", "ask"],
    ["turn off one of the snug lights", "ask"],
    ["open the door", "unlock Back Door", "Scullery"],
    ["turn off the other lights downstairs", "off Scullery Light+Lantern", "Snug"],
    ["close all the curtains, not the blinds", "close Snug Curtains"],
    ["lock up", "lock Front Door+Back Door"],
    ["close the blinds and curtains upstairs", "close Studio Blind"],
    ["turn on the bedroom lights", "ask"],
    ["turn off the lights except the greenhouse", "abstain"],
  ])("%s: %s", check);
});

describe("several commands", () => {
  it.each([
    ["lantern on, fan and kiln off", "on Lantern; off Studio Fan; off Tapo P110 Kiln"],
    ["lantern on arc lamp off", "on Lantern; off Arc Lamp"],
    ["in the snug, except for the arc lamp, all lights off", "off Snug Pendant"],
    ["turn the lantern and the arc lamp on", "on Lantern; on Arc Lamp"],
    ["turn on the lantern turn off the kiln", "on Lantern; off Tapo P110 Kiln"],
    ["turn on the arc lamp and dim the pendant", "on Arc Lamp; set35 Snug Pendant"],
    ["in the scullery, turn the light off", "off Scullery Light"],
    ["turn on the lantern, no wait, the arc lamp", "on Arc Lamp"],
    ["set the hive to 21, actually 22", "temperature22 Hive Lower"],
    ["turn on the lantern and the nightstand", "on Lantern; ask"],
    ["add flour, yeast and salt to the shopping list", "add:flour Shopping; add:yeast Shopping; add:salt Shopping"],
    ["add change the filter to errands and start the vacuum", "add:change the filter Errands; start Sir Sucks"],
    ["add fish and chips and peas to shopping", "add:fish and chips Shopping; add:peas Shopping"],
    ["turn on the lantern and the sauna", "say"],
  ])("%s: %s", check);
});

describe("clues and names", () => {
  it.each([
    ["turn off the scullery's light", "off Scullery Light"],
    ["send sir sucks out", "start Sir Sucks"],
    ["lights out in the snug", "off Snug Pendant+Arc Lamp"],
    ["resume", "play Bravia"],
    ["pause", "pause Marshall Acton II"],
    ["turn off the fan", "off Studio Fan"],
    ["lock the door", "lock Back Door"],
    ["unlock the door", "ask"],
    ["tick off leeks", "ask"],
    ["the kiln is still on, turn it off", "off Tapo P110 Kiln"],
    ["we are out of miso, put it on the shopping list", "add:miso Shopping"],
    ["turn on the kiln", "on Tapo P110 Kiln"],
    ["turn off the marshall", "off Marshall Acton II"],
    ["christmas star on", "on Xmas Star"],
    ["stop the drip", "close Orchard Drip"],
    ["wind down", "run Wind Down"],
    ["vacuum the snug", "start Sir Sucks"],
    ["turn on the left night stand", "on Left Nightstand"],
    ["turn off the angle poise", "off Yeelight 1S Anglepoise"],
    ["skullery light off", "off Scullery Light"],
    ["switch on the lanturn", "on Lantern"],
    ["open the carport gait", "ask"],
    ["turn on the bathroom light", "say"],
  ])("%s: %s", check);
});

describe("questions", () => {
  it.each([
    ["how warm is the main bedroom?", "get Ruuvi 3F Temperature"],
    ["what's the hive set to?", "get Hive Lower"],
    ["did we leave the kiln on", "get Tapo P110 Kiln"],
    ["are the doors locked?", "get Front Door+Back Door"],
    ["which lights are on downstairs?", "get Snug Pendant+Scullery Light"],
    ["are any windows open", "get Studio Window"],
    ["what's on the shopping list?", "get Shopping"],
  ])("%s: %s", check);

  it("counts", () => {
    expect(reflex("how many lights are on?", { home }).text).toBe("On: 3 of 8.");
    expect(reflex("is any light on in the main bedroom?", { home }).text).toMatch(/^No, none of the 2/);
  });
});

it.each([
  "please never open the gate",
  "don't open the gate and unlock the front door",
  "thanks for turning the lantern on",
  "open the gate at 6:30",
  "put the heating on at 7",
  "open the gate in five minutes",
  "open the gate if it rains",
  "open the gate, never mind",
  "the gate is open",
  "the lantern's on",
  "the lamp's on",
  "switch the other one on",
  "should I open the gate",
  "leave the lantern on",
  "take your boots off",
  "pop that on the shopping list",
  "put something on the shopping list",
  "switch them all off",
  "turn off the upstairs scullery light",
  "turn off all the lights but this one",
  "turn off all the other lights",
  "make the arc lamp less blue",
  "the front hall is too bright",
  "turn up the aircon",
  "remind me to turn on the lantern",
  "stop turning off the pendant",
  "add rye to the Lidl list",
  "put the playstation on",
  "unlock the back lock of my bike",
])("changes nothing on: %s", (text) => expect(read(text, home)).toMatch(/^(abstain|say|get .*)$/));

describe("follow-ups", () => {
  it.each([
    ["turn on the arc lamp", "make it red", "color:red Arc Lamp"],
    ["turn on the arc lamp", "the lantern too", "on Lantern"],
    ["turn on the arc lamp", "sorry, I meant the lantern", "undo; on Lantern"],
    ["turn on the left nightstand", "and the other one", "on Right Nightstand"],
    ["turn on the left nightstand", "no, the right one", "undo; on Right Nightstand"],
    ["close the studio blind", "what about the scullery?", "close Scullery Blind"],
    ["is the front door locked?", "and the back door?", "get Back Door"],
    ["set the pendant to 30%", "no, 10", "set10 Snug Pendant"],
    ["dim the pendant", "a bit more", "set40 Snug Pendant"],
    ["add rye flour to shopping", "and caraway", "add:caraway Shopping"],
    ["add rye flour to shopping", "put the dishwasher on", "say"],
    ["turn on the arc lamp", "undo that", "undo"],
    ["add rye flour to shopping", "and take the leeks off", "remove:leeks Shopping"],
    ["are the players on?", "skip it", "next Marshall Acton II"],
    ["are the doors locked?", "unlock it", "ask"],
    ["turn on the arc lamp", "did you undo that?", "abstain"],
    ["turn on the arc lamp", "undo that tomorrow", "abstain"],
    ["turn on the arc lamp", "cancel that", "undo"],
    ["lock the back door", "no, the front door", "lock Front Door"],
    ["lock the back door", "never mind", "say"],
    ["turn off the studio fan", "and the lights", "off Yeelight 1S Anglepoise"],
  ])("%s, then %s: %s", (first, text, expected) => {
    const { devices, wish } = reflex(first, { home });
    const isLock = devices[0].kind === "lock";
    const undo = [
      isLock ? { name: "device_set", args: { name: devices[0].id, action: "unlock" } } : { name: "undo", args: {} },
    ];
    expect(gist(reflex(text, { home, recent: devices.map(({ id }) => id), wish, undo }), home)).toBe(expected);
  });
});
