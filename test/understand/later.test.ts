import { describe, expect, it } from "vitest";
import { readSteps } from "../../src/understand/later/steps.js";
import { readDuration, readWhen } from "../../src/understand/later/when.js";
import { understand } from "../../src/understand/understand.js";
import { CASES } from "./later-cases.js";
import { gist, homeOf } from "./support.js";

/** A Wednesday, at 14:00. */
const NOW = { nowMs: Date.UTC(2030, 0, 9, 14), zone: "UTC" };
const config = { REFLEX: true, SCHEDULE: true, RULES: true, TASKS: true, TIME_ZONE: "UTC", LLM_LOCAL_MODEL: "none" };
const home = homeOf([
  ["light", "Kitchen Light", "Kitchen"],
  ["light", "Porch Light", "Porch"],
  ["light", "Lamp", "Study"],
  ["switch", "Kitchen Fan", "Kitchen"],
  ["switch", "Attic Fan", "Attic"],
  ["switch", "Pump", "Garden"],
  ["lock", "Front Door", "Hall"],
  ["cover", "Blinds", "Study"],
  ["valve", "Valve", "Garden", { verbs: ["open", "close"] }],
  ["climate", "Thermostat", "Hall", { verbs: ["on", "off", "temperature"], unit: "°C", state: { value: "heat" } }],
  ["scene", "Friday Night"],
  ["todo", "Shopping List", undefined, { verbs: ["add", "remove"] }],
  ["sensor", "Study Temperature", "Study", { deviceClass: "temperature", state: { value: "19" } }],
]);

function stepText({ say, ask, tool, args }) {
  return tool ? gist({ calls: [{ name: tool, args }] }, home) : say === undefined ? `ask:${ask}` : `"${say}"`;
}

function callText({ name, args }) {
  if (name.startsWith("device_")) return `now ${stepText({ tool: name, args })}`;
  const { when = {}, steps = [], ...rest } = args;
  const fields = typeof when === "string" ? { ...rest, when } : { ...when, ...rest };
  const pairs = Object.entries(fields).map(([key, value]) => `${key}=${value}`.replace("2030-", ""));
  return [name.replace("schedule_", ""), ...pairs, ...steps.map(stepText)].join(" ");
}

async function planOf(text, scene = {}, settings = {}) {
  const options = { ...NOW, config: { ...config, ...settings }, signal: new AbortController().signal };
  return (await understand(text, { home, languages: ["en", "de", "es", "zh"], ...scene }, options)).plan;
}

async function read(text, scene) {
  const plan = await planOf(text, scene);
  if (plan?.calls.length) return plan.calls.map(callText).join("; ");
  return plan?.question ? `? ${plan.text}` : `- ${plan?.text ?? ""}`;
}

describe("requests about later", () => {
  it.each(Object.entries(CASES))("reads %s", async (_, table) => {
    const wrong = [];
    for (const line of table.trim().split("\n")) {
      const [text, expected] = line.trim().split(" => ");
      const found = await read(text);
      const isRight = /^[-?]/.test(expected)
        ? found[0] === expected[0] && found.includes(expected.slice(2))
        : found === expected;
      if (!isRight) wrong.push(`${text} => ${found}`);
    }
    expect(wrong).toEqual([]);
  });

  it("says how it took an unclear hour, and only that", async () => {
    expect((await planOf("lamp on at 7")).text).toBe("I took that as 7:00 pm.");
    expect((await planOf("lamp on every day at 7")).text).toBe("I took that as 7:00 am.");
    expect((await planOf("lamp on tomorrow")).text).toMatch(/no hour.*9:00 am/);
    expect((await planOf("lamp on at 07:00")).text).toBeUndefined();
  });

  it("builds on the last turn", async () => {
    const recent = [home.devices[2].id];
    expect(await read("turn it off in five minutes", { recent })).toBe("add in_s=300 off Lamp");
    const made = { recent, called: "schedule_add", undo: [{ name: "schedule_cancel", args: { name: "j4" } }] };
    expect(await read("make it 8", made)).toBe("change name=j4 when=8");
    expect(await read("no, at 8 am", made)).toBe("change name=j4 when=at 8 am");
    expect(await read("add two minutes to it", made)).toBe("change name=j4 by_s=120");
    expect(await read("cancel that", made)).toBe("cancel name=j4");
  });

  it("takes a pick among jobs for the refused request, and a new timer for a new one", async () => {
    const said =
      "There are several, so nothing was changed. The egg timer has 4 minutes left. The tea timer has 1 minute left.";
    const scene = { said, called: "schedule_cancel", wish: { later: { text: "cancel the timer" } } };
    expect(await read("the egg one", scene)).toBe("cancel kind=timer name=egg");
    expect(await read("the 5 minute one", scene)).toBe("cancel kind=timer name=5 minute");
    expect(await read("set a timer for 5 minutes", scene)).toMatch(/^add in_s=300/);
    expect(await read("pasta timer 5 minutes", scene)).toMatch(/^add in_s=300/);
  });

  it("waters with a valve or a switch", async () => {
    for (const [kind, verb] of [
      ["valve", "open"],
      ["switch", "on"],
    ]) {
      const { calls } = await planOf("water the lawn", {
        home: homeOf([[kind, "Lawn Sprinkler", "Garden", { verbs: [verb] }]]),
      });
      expect(calls[0].args.action).toBe(verb);
    }
  });

  it("on a node, allows that a timed command may be the hub's", async () => {
    const onNode = (text) => planOf(text, { hasHub: true });
    expect((await onNode("cancel the gate schedule")).isLoose).toBe(true);
    expect((await onNode("cancel the egg timer")).isLoose).toBeUndefined();
    expect((await onNode("what's scheduled")).text).toMatch(/at the hub/);
  });

  it("leaves plain talk of tasks to a to-do list, where there is one", async () => {
    const scene = { home: homeOf([["todo", "Tasks", undefined, { verbs: ["add", "remove"] }]]) };
    expect((await planOf("list my tasks", scene))?.calls[0]?.name).not.toBe("task_list");
    expect((await planOf("what tasks are running?", scene)).calls[0].name).toBe("task_list");
  });

  it("obeys the settings", async () => {
    for (const text of ["lamp off in an hour", "set a timer for an hour"])
      expect((await planOf(text, {}, { SCHEDULE: false, LLM_PROFILE: "local-only" })).text).toMatch(/Set SCHEDULE/);
    expect(await planOf("set a timer for an hour", {}, { REFLEX: false })).toBeUndefined();
    expect(await planOf("start a task to tidy up", {}, { TASKS: false })).toBeUndefined();
  });

  it("never acts now on an order with a time, however the words are mixed", async () => {
    const orders = ["turn off the lamp", "unlock the front door", "pump on", "set the blinds to 40%"];
    const times = ["in 5 minutes", "at 7 pm", "tomorrow", "every 2 hours", "on weekdays", "at 25:00", "on 31 April"];
    const noise = ["", "please", "and", "not", "maybe", ",", "at sunset", "on Monday", "8", "zzz"];
    let seed = 9;
    const next = () => (seed = (seed * 48271) % 2147483647);
    const pick = (list) => list[next() % list.length];
    for (let n = 0; n < 40; n++) {
      const pair = [pick(orders), pick(times)];
      const text = [pick(noise), ...(next() % 2 ? pair : pair.reverse()), pick(noise)].join(" ");
      expect(await read(text), text).not.toMatch(/(^|; )now /);
    }
  });
});

it("reads a time, a length and steps on their own", () => {
  expect(readWhen("7", NOW)).toEqual({ when: { at: "2030-01-09T19:00" }, reading: "I took that as 7:00 pm." });
  expect(readWhen("2030-03-01T06:30", NOW).when).toEqual({ at: "2030-03-01T06:30" });
  expect(readWhen("morgen um 8", { ...NOW, language: "de" }).when).toEqual({ at: "2030-01-10T08:00" });
  expect(readWhen("at 9 am", { ...NOW, zone: "Pacific/Auckland" }).when).toEqual({ at: "2030-01-10T09:00" });
  const moved = (replaces) => readWhen("7:30", { ...NOW, replaces }).when;
  expect(moved({ cron: "0 18 * * 1-5" })).toEqual({ cron: "30 19 * * 1-5" });
  expect(moved({ at: "2030-02-01T06:00" })).toEqual({ at: "2030-02-01T07:30" });
  expect(moved({ at: "2030-02-01T23:30:00.000Z" })).toEqual({ at: "2030-02-01T19:30" });
  const onMonday = (replaces) => readWhen("Monday", { ...NOW, replaces }).when;
  expect(onMonday({ at: "2030-02-01T11:05" })).toEqual({ at: "2030-01-14T11:05" });
  expect(onMonday({ sun: "sunset", offset_s: -60 })).toEqual({ sun: "sunset", offset_s: -60, on: "2030-01-14" });
  expect(readWhen("30 February", NOW).problem).toMatch(/no such date/);
  expect(readWhen("at 7 or so", NOW)).toBeUndefined();
  expect(["1h30", "for five minutes", "7", "at noon"].map((words) => readDuration(words))).toEqual([
    5400,
    300,
    undefined,
    undefined,
  ]);
  const steps = (words) => readSteps(words, { home })?.steps?.map(stepText).join(" ");
  expect(steps("tell me")).toBe('""');
  expect(steps("close the valve and tell me that the Tank is full")).toBe('close Valve "the Tank is full"');
  expect(steps("notify me and turn off the pump")).toBe('"" off Pump');
  expect(steps("remind me to lock up and turn off the pump")).toBe('"lock up and turn off the pump"');
  expect(steps("tell me the study temperature")).toBe("get Study Temperature");
  expect(readSteps("turn on the fan", { home }).problem).toMatch(/Which one/);
});
