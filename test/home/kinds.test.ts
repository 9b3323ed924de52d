import { expect, it } from "vitest";
import { KINDS } from "../../src/home/kinds.js";
import { startMote } from "../support/mote.js";

const PARTS = ["value", "level", "color", "kelvin", "target", "muted", "track", "items"];

/** A device called "Thing" with every verb of its kind, which answers any command with `answer`. */
async function thing(kind, state, answer, spec = {}) {
  const mote = await startMote({ CONFIRM_WAIT_MS: 30 });
  const sent = [];
  const send = async (command) => {
    sent.push(command);
    if (answer) device.report(answer);
  };
  const device = mote.add(kind, "Thing", {
    verbs: Object.keys(KINDS[kind].verbs),
    reports: PARTS,
    state,
    send,
    ...spec,
  });
  return { ...mote, sent, set: (args, options) => mote.call("device_set", { name: "Thing", ...args }, options) };
}

const heating = { value: "heat", target: 20, temperature: 18.5 };
const playing = { value: "playing", level: 30, track: "One" };
const list = { items: ["Oat milk", "Soy milk", "Eggs"] };
const failed = (what, why) => `Failed to ${what}: it ${why}.`;

it.each([
  [
    "light",
    { value: "off" },
    { action: "color", text: "Red" },
    { value: "on", color: [250, 30, 10] },
    "Made the Thing red.",
    { action: "off" },
  ],
  [
    "light",
    { value: "on", color: [0, 0, 255] },
    { action: "color", text: "red" },
    { color: [0, 0, 255] },
    failed("make the Thing red", "reports that it is on, blue"),
  ],
  [
    "light",
    { value: "on", color: [0, 0, 255] },
    { action: "white", value: 2700 },
    { kelvin: 2702 },
    "Set the Thing to 2700 K.",
    { action: "color", text: "#0000ff" },
  ],
  [
    "fan",
    { value: "on", level: 33 },
    { value: 0 },
    { value: "off" },
    "Turned off the Thing.",
    { action: "set", value: 33 },
  ],
  ["valve", { value: "open" }, { action: "off" }, { value: "closed" }, "Closed the Thing.", { action: "open" }],
  ["climate", heating, { value: "21" }, { target: 21 }, "Set the Thing to 21°.", { action: "temperature", value: 20 }],
  [
    "climate",
    heating,
    { action: "temperature", value: 20.5 },
    heating,
    failed("set the Thing to 20.5°", "reports that it is at 18.5°, in heat mode, set to 20°"),
  ],
  [
    "climate",
    heating,
    { action: "mode", text: "Fan only" },
    { value: "fan_only" },
    "Put the Thing in fan only mode.",
    { action: "mode", text: "heat" },
  ],
  ["media_player", playing, { action: "pause" }, { value: "paused" }, "Paused the Thing.", { action: "play" }],
  ["media_player", playing, { action: "play" }, undefined, "The Thing was already playing."],
  ["media_player", playing, { action: "next" }, { track: "Two" }, "Skipped ahead on the Thing."],
  [
    "media_player",
    playing,
    { action: "next" },
    playing,
    "Unconfirmed: I sent the command to skip ahead on the Thing, but it has not reported back.",
  ],
  [
    "media_player",
    playing,
    { action: "set", value: 0 },
    { level: 0 },
    "Set the Thing to 0%.",
    { action: "set", value: 30 },
  ],
  ["vacuum", { value: "docked" }, { action: "on" }, { value: "cleaning" }, "Started the Thing.", { action: "dock" }],
  [
    "vacuum",
    { value: "docked" },
    { action: "start" },
    { value: "error" },
    failed("start the Thing", "reports that it is stuck with an error"),
  ],
  ["scene", { value: "1" }, { action: "on" }, { value: "2" }, "Triggered the Thing."],
  [
    "todo",
    list,
    { action: "add", text: "100% #1 $&" },
    { items: [...list.items, "100% #1 $&"] },
    'Added "100% #1 $&" to the Thing.',
    { action: "remove", text: "100% #1 $&" },
  ],
  [
    "todo",
    list,
    { action: "complete", text: "eggs" },
    { items: ["Oat milk", "Soy milk"] },
    'Ticked off "eggs" on the Thing.',
    { action: "add", text: "Eggs" },
  ],
  [
    "todo",
    list,
    { action: "remove", text: "milk" },
    { items: [] },
    failed('remove "milk" from the Thing', "has no such item, or more than one"),
  ],
])("a %s that is %j, told %j, and then says %j", async (kind, state, args, answer, text, undo) => {
  const { set } = await thing(kind, state, answer, { modes: ["off", "heat", "fan_only"] });
  const action = await set(args);
  expect(action.text).toBe(text);
  if (undo) expect(action.undo).toMatchObject([{ args: undo }]);
  else expect(action.undo ?? []).toEqual([]);
});

it.each([
  ["climate", { unit: "°F" }, { value: 21 }, "a value from 45 to 95 °F"],
  ["climate", { unit: "°C", range: [5, 30] }, { action: "temperature", value: 31 }, "a value from 5 to 30 °C"],
  ["climate", { modes: ["off", "heat"] }, { action: "mode", text: "cool" }, "the mode off or heat"],
  ["light", { range: [2700, 4000] }, { action: "white", value: 6000 }, "a value from 2700 to 4000 K"],
  ["light", {}, { action: "color", text: "loud" }, "red, orange"],
  ["fan", {}, { value: 101 }, "a value from 0 to 100%"],
  ["todo", {}, { action: "add" }, "the item as text"],
])("a %s with %j refuses %j, and says what it takes", async (kind, spec, args, takes) => {
  const { set, sent } = await thing(kind, {}, undefined, spec);
  expect(await set(args)).toMatchObject({ outcome: "refused", text: expect.stringContaining(takes) });
  expect(sent).toEqual([]);
});

it.each([
  ["valve", { deviceClass: "gas" }, "open", true],
  ["valve", { deviceClass: "water" }, "open", undefined],
  ["button", { name: "Garage Door Opener" }, "run", true],
  ["script", { name: "Open the side gate" }, "run", true],
  ["scene", { name: "Garage Bright" }, "run", undefined],
  ["lock", { risky: true }, "lock", undefined],
])("a %s with %j, told to %s, needs approval: %s", async (kind, spec, action, asks) => {
  const { set } = await thing(kind, {}, undefined, { id: "it", ...spec });
  expect((await set({ name: "it", action }, { approve: false })).needsApproval).toBe(asks);
});

it("failure mode 5: a room and a number set its thermostat, unless a dimmer there could be meant", async () => {
  const { call, add, sent } = await thing("climate", heating, { target: 21 }, { area: "Study" });
  const args = { area: "study", name: "", value: "21" };
  expect((await call("device_set", args)).outcome).toBe("confirmed");
  const lamp = add("light", "Lamp", { area: "Study" });
  expect((await call("device_set", args)).text).toContain("climate or light");
  await call("device_set", { area: "study", action: "off" });
  expect([sent, lamp.sent]).toEqual([[{ verb: "temperature", value: 21 }], [{ verb: "off" }]]);
});

it("never triggers every scene at once", async () => {
  const { call, add, sent } = await thing("scene", {});
  add("scene", "Other");
  expect((await call("device_set", { kind: "scene", action: "run" })).outcome).toBe("refused");
  expect(sent).toEqual([]);
});

it("asks a source for what it does not push, before giving a reading", async () => {
  const { call, add } = await startMote();
  const forecast = [{ high: 9 }, { condition: "partlycloudy", low: -1, high: 4 }];
  const sky = add("weather", "Sky", {
    unit: "°C",
    state: { value: "rainy", temperature: 7 },
    refresh: async () => sky.report({ forecast }),
  });
  expect((await call("device_get", { name: "Sky" })).text).toBe(
    "The Sky is rainy, 7 °C; today 9 °C; tomorrow partly cloudy, -1 °C to 4 °C.",
  );
});

it.each([
  [40, 66, "confirmed"],
  [33, 66, "failed"],
  [70, 33, "failed"],
])("a three-speed fan set to %d that reports %d is %s", async (value, level, outcome) => {
  const { set } = await thing("fan", { value: "off" }, { value: "on", level }, { levelStep: 34 });
  expect((await set({ value })).outcome).toBe(outcome);
});
