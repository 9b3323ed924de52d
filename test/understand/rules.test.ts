import { describe, expect, it } from "vitest";
import * as z from "zod/mini";
import { conditionsSchema, stepSchema, triggerSchema } from "../../src/understand/later/forms.js";
import { readRule, rulePlan } from "../../src/understand/later/rules/index.js";
import { seeded } from "../support/seeded.js";
import { ABROAD, COTTAGE, FLAT, LOOSE } from "./rule-sentences.js";
import { fullHome, homeOf } from "./support.js";

const now = { nowMs: Date.UTC(2030, 0, 15, 12), zone: "" };
const measuring = (deviceClass, unit, value) => ({ deviceClass, unit, state: { value } });
const cottage = homeOf([
  ["switch", "Freezer", "Kitchen"],
  ["sensor", "Freezer Temperature", "Kitchen", measuring("temperature", "°C", "-18")],
  ["sensor", "Freezer Battery", "Kitchen", measuring("battery", "%", "80")],
  ["switch", "Washer", "Kitchen"],
  ["sensor", "Washer Power", "Kitchen", measuring("power", "W", "0")],
  ["switch", "Iron", "Kitchen"],
  ["binary_sensor", "Sink Sensor", "Kitchen", { deviceClass: "moisture" }],
  ["binary_sensor", "Kitchen Window", "Kitchen", { deviceClass: "window" }],
  ["binary_sensor", "Back Door", "Kitchen", { deviceClass: "door" }],
  ["valve", "Main Valve", "Kitchen", { verbs: ["open", "close"], state: { value: "open" } }],
  ["binary_sensor", "Bathroom Window", "Bathroom", { deviceClass: "window" }],
  ["sensor", "Bathroom Humidity", "Bathroom", measuring("humidity", "%", "50")],
  ["sensor", "Bathroom Temperature", "Bathroom", measuring("temperature", "°C", "20")],
  ["switch", "Extractor", "Bathroom"],
  ["light", "Hall Light", "Hall"],
  ["lock", "Front Door", "Hall"],
  ["binary_sensor", "Hall Motion", "Hall", { deviceClass: "motion" }],
  ["binary_sensor", "Smoke Alarm", "Hall", { deviceClass: "smoke" }],
  ["climate", "Thermostat", "Hall", { verbs: ["on", "off", "temperature"], unit: "°C", state: { value: "heat" } }],
  ["light", "Porch Light", "Porch"],
  ["binary_sensor", "Porch Motion", "Porch", { deviceClass: "occupancy" }],
  ["cover", "Garage Door", "Garage", { deviceClass: "garage" }],
]);

function gist(plan, home) {
  const words = (...parts) => parts.filter((part) => part !== undefined && part !== "").join(" ");
  const names = (ids) =>
    [ids]
      .flat()
      .map((id) => home.get(id)?.name ?? id)
      .join("|");
  const mark = (form, value) => (value === undefined ? undefined : form.replace("_", value));
  const test = ({ device, part, is = [], above, below, for_s }) =>
    words(names(device), part, [is].flat().join("|"), mark(">_", above), mark("<_", below), mark("_s", for_s));
  const span = ({ after = "", before = "", days }) => words((after || before) && `${after}-${before}`, days?.join(""));
  const step = ({ say, tool, args }) => {
    if (!tool) return words("say", say);
    return args.steps
      ? `${args.when ? `in ${args.when.in_s}` : `for ${args.for_s}`}s ${args.steps.map(step)}`
      : words(args.action, args.value, names(args.name));
  };
  if (!plan) return "none";
  const [{ name, args } = {}] = plan.calls;
  if (!name) return `no: ${plan.text}`;
  if (name === "device_why") return words("why", names(args.name), args.state);
  if (name !== "rule_add") return `${name} ${JSON.stringify(args)}`;
  const { trigger, conditions, steps } = args;
  const { device, topic, payload, webhook, time } = trigger;
  const signal = words(
    mark("topic _", topic),
    payload,
    mark("webhook _", webhook),
    mark("time _", time?.cron ?? time?.sun ?? time?.at),
  );
  const ifs = conditions.map((each) => (each.device ? test(each) : span(each))).join(" & ");
  return words(device ? test(trigger) : signal, ifs && `if ${ifs}`, "->", steps.map(step).join("; "));
}

describe.each([
  ["a cottage", cottage, COTTAGE, ["en"]],
  ["looser words", cottage, LOOSE, ["en"]],
  ["a flat", fullHome(), FLAT, ["en"]],
  ["other languages", cottage, ABROAD, ["en", "de", "es", "zh"]],
])("rules in %s", (_, home, rows, languages) => {
  it.each(rows)("%s", (text, expected) => {
    const got = gist(rulePlan(text, { home, languages }, now), home);
    expect(got).toEqual(expected.startsWith("no: ") ? expect.stringMatching(`^no: .*${expected.slice(4)}`) : expected);
  });
});

describe("rule sentences", () => {
  it("take the chat's last device for 'it', and the speaker's room for 'the window'", () => {
    const [iron] = cottage.named("iron");
    const read = (text, scene) => gist(rulePlan(text, { home: cottage, ...scene }, now), cottage);
    expect(read("why did it turn on?", { recent: [iron.id] })).toBe("why Iron on");
    expect(read("tell me when it turns off", { recent: [iron.id] })).toBe("Iron off -> say");
    expect(read("why did it turn on?")).toBe("none");
    expect(read("tell me when the window opens", { area: "Bathroom" })).toBe("Bathroom Window on -> say");
  });

  it("ask which device is meant, once for each that is unclear", () => {
    const text = "when the window opens, turn on the light and tell me";
    const picks = [];
    for (const name of ["kitchen window", "porch light"]) {
      const { question } = rulePlan(text, { home: cottage }, now, picks);
      expect(question.devices).toContain(cottage.named(name)[0]);
      picks.push([cottage.named(name)[0].id]);
    }
    const plan = rulePlan(text, { home: cottage }, now, picks);
    expect(gist(plan, cottage)).toBe("Kitchen Window on -> on Porch Light; say");
  });

  it("make two rules of on and off", () => {
    const text = "turn the extractor on when the bathroom humidity is above 70 and off when it's below 60";
    const { calls } = rulePlan(text, { home: cottage }, now);
    expect(calls.map((call) => gist({ calls: [call] }, cottage))).toEqual([
      "Bathroom Humidity >70 -> on Extractor",
      "Bathroom Humidity <60 -> off Extractor",
    ]);
  });

  it("take 'it' for the sensor that shares a lock's name", () => {
    const home = homeOf([
      ["lock", "Shed Door Lock", "Shed"],
      ["binary_sensor", "Shed Door", "Shed", { deviceClass: "door" }],
    ]);
    const plan = rulePlan("lock the shed door when it closes", { home }, now);
    expect(gist(plan, home)).toBe("Shed Door off -> lock Shed Door Lock");
  });

  it("are read as rules, whatever their mood, when they are handed in as one", () => {
    expect(readRule("if the iron is on, turn it off", { home: cottage }, now)).toMatchObject({ trigger: { is: "on" } });
  });

  it("give valid data or nothing, however their words are spliced", () => {
    const pick = seeded(9).below;
    const schema = z.object({ trigger: triggerSchema, conditions: conditionsSchema, steps: z.array(stepSchema) });
    const rules = Array.from({ length: 80 }, () => {
      const [start, end] = [0, 1].map(() => COTTAGE[pick(COTTAGE.length)][0].split(" "));
      const text = [...start.slice(0, 1 + pick(start.length)), ...end.slice(pick(end.length))].join(" ");
      return readRule(text, { home: cottage }, now);
    }).filter((rule) => rule?.trigger);
    expect(rules.length).toBeGreaterThan(3);
    for (const rule of rules) z.parse(schema, rule);
  });
});
