import { cpSync, readdirSync, statSync, truncateSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { OWNER } from "../../src/control/call.js";
import { Gauge } from "../../src/tasks/rules/gauge.js";
import { passes } from "../../src/tasks/rules/reading.js";
import { fakeClock, freePort, tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";
import { seeded } from "../support/seeded.js";

// What is synced cannot be seen from here, and the wait for it would need real time.
vi.mock("node:fs", async (original) => ({ ...(await original()), fdatasync: (_fd, done) => done(), fsyncSync() {} }));

const NOON = Date.UTC(2030, 0, 15, 12);
const TELL = [{ say: "" }];
const WARM = { trigger: { device: "Freezer", above: -10, for_s: 300 }, steps: TELL };
const set = (name, action) => [{ tool: "device_set", args: { name, action } }];

/** A home whose notices collect in `told`. `stored` is what its sensors have retained. */
async function start({ folder = tempFolder(), at = NOON, stored = {}, ...settings } = {}) {
  const fake = fakeClock(at);
  // The runtime's own polls never begin, since simulated minutes of them would take real seconds.
  const clock = { ...fake, stepMs: 0, now: () => fake.now() + clock.stepMs, after: () => () => {} };
  const mote = await startMote({ TIME_ZONE: "UTC", ...settings }, { folder, clock, isService: settings.WS === true });
  clock.after = fake.after;
  const { runtime, add } = mote;
  const state = (id) => (id in stored ? { value: stored[id] } : {});
  const home = {
    freezer: add("sensor", "Freezer", { id: "freezer", unit: "°C", state: state("freezer") }),
    leak: add("binary_sensor", "Leak", { id: "leak", deviceClass: "moisture", state: state("leak") }),
    lamp: add("light", "Lamp", { id: "lamp" }),
    plug: add("switch", "Plug", { id: "plug" }),
    lock: add("lock", "Front Door", { id: "lock" }),
  };
  const told = [];
  runtime.bus.notify = async (_to, content) => told.push(content) > 0;
  await runtime.agenda.outbox();
  await runtime.agenda.start();
  const pass = async (seconds = 0) => {
    await vi.dynamicImportSettled();
    for (let n = 0; n < 12; n++) await clock.advance(0);
    await clock.advance(seconds * 1000);
    for (let n = 0; n < 12; n++) await clock.advance(0);
  };
  const make = async (rule, options) => (await mote.call("rule_add", rule, options)).text;
  const show = async (name, value, seconds = 0, live = true) => {
    home[name].report({ value }, live);
    await pass(seconds);
  };
  /** The data folder as a power cut would leave it. */
  const cut = () => {
    const copy = tempFolder();
    cpSync(folder, copy, { recursive: true, filter: (path) => !statSync(path).isSocket() });
    return copy;
  };
  await pass();
  return { ...mote, ...home, clock, told, pass, make, show, cut };
}

describe("making a rule", () => {
  it("reads it back, keeps it once, and refuses what could never work", async () => {
    const { call, make, add, runtime } = await start();
    const asked = await call("rule_add", WARM, { role: "member", approve: false });
    expect(asked.needsApproval).toBe(true);
    expect(asked.proposal.summary).toBe("make a rule: when the Freezer is above -10 °C for 5 minutes, tell you");
    expect(await make(WARM, { role: "member" })).toMatch(/^Made the rule "Freezer"/);
    expect(await make(WARM, { role: "member" })).toMatch(/^There is already such a rule/);
    add("light", "Desk Spot");
    add("light", "Bed Spot");
    for (const [trigger, reason] of [
      [{ device: "Frezzer", above: 1 }, /closest/],
      [{ device: "Spot", is: "on" }, /could mean/],
      [{ device: "Plug", above: 1 }, /no number/],
      [{ device: "Plug", is: "wet" }, /can be on or off/],
      [{ device: "Freezer", is: "open" }, /reports a number/],
      [{ device: "Freezer", above: 5, below: 1 }, /both above/],
      [{ topic: "a/#/b" }, /no MQTT topic/],
      [{ time: { at: "2030-02-30T07:00" } }, /no such date/],
      [{ sensor: "Freezer" }, /expected \{device/],
    ]) {
      expect(await make({ trigger, steps: TELL })).toMatch(reason);
    }
    expect(await make({ ...WARM, steps: [{ ask: "why" }] })).toMatch(/no model/);
    expect(await make({ ...WARM, conditions: [{ after: "25:00" }] })).toMatch(/expected 00:00 to 23:59/);
    for (const [words, reply] of [
      ["below 5 °F", /is below -15 °C for 5 minutes, tell/],
      ["wait 10 minutes", /is below -15 °C for 10 minutes, tell/],
      ["turn off the plug", /for 10 minutes, turn off the Plug/],
      ["50%", /cannot tell which part/],
    ]) {
      expect((await call("rule_change", { words }, { role: "member" })).text).toMatch(reply);
    }
    await call("rule_change", WARM, { role: "member" });

    const [listed] = (await runtime.agenda.rules()).list();
    expect((await call("rule_change", listed, { approve: false })).text).toMatch(/^Nothing has changed/);
    await call("rule_change", { ...listed, trigger: { ...listed.trigger, above: -5 } });
    expect((await call("rule_list", {}, { role: "member" })).text).toMatch(/above -5 °C/);
  });

  it("keeps an owner's yes to a risky step, and hides that rule from members", async () => {
    const { call, make, show, lock } = await start();
    const rule = { name: "Way out", trigger: { device: "Leak", is: "wet" }, steps: [{ do: "unlock the front door" }] };
    expect(await make(rule, { role: "member" })).toMatch(/owner's approval/);
    await make(rule);
    expect((await call("rule_try", { name: "way out" })).text).toMatch(/It would unlock the Front Door/);
    const change = { name: "Way out", trigger: { device: "Plug", is: "on" } };
    expect((await call("rule_change", change, { role: "member" })).outcome).toBe("refused");
    expect((await call("rule_change", change, { approve: false })).needsApproval).toBe(true);
    expect(lock.sent).toEqual([]);
    await show("leak", "on");
    expect(lock.sent).toEqual([{ verb: "unlock" }]);
  });
});

describe("a device trigger", () => {
  it("fires once in each episode, also across power cuts", async () => {
    const first = await start({ stored: { freezer: "-18" } });
    await first.make(WARM);
    await first.show("freezer", "-9", 200);
    await first.show("freezer", "unavailable", 200);
    await first.show("freezer", "-8", 299);
    expect(first.told).toEqual([]);
    const before = first.cut();
    await first.pass(1);
    expect(first.told).toEqual(["The Freezer is -8 °C, above -10 °C for 5 minutes."]);
    const during = first.cut();
    await first.show("freezer", "-18");
    const unsaved = first.cut();
    await first.show("freezer", "-8");
    for (const [folder, count] of [
      [before, 1],
      [during, 0],
      [unsaved, 0],
      [first.cut(), 1],
    ]) {
      const next = await start({ folder, stored: { freezer: "-7" } });
      await next.pass(301);
      expect(next.told).toHaveLength(count);
    }
  });

  it("takes no stored state for a change, and is not deaf to a first live report", async () => {
    const first = await start();
    await first.make({ trigger: { device: "Leak", is: "wet" }, steps: TELL });
    const stored = await start({ folder: first.cut(), stored: { leak: "on" } });
    await stored.show("leak", "on");
    await stored.show("leak", "off");
    await stored.show("leak", "on", 10, false);
    expect(stored.told).toEqual([]);
    const bare = await start({ folder: first.cut() });
    await bare.show("leak", "on", 61);
    expect(bare.told).toEqual(["The Leak is wet."]);
    const later = await start({ folder: bare.cut() });
    await later.show("leak", "on");
    expect(later.told).toEqual([]);
  });

  it("runs a last change that fell in the cool-down, if it still holds and its conditions do", async () => {
    const { make, show, pass, told, clock } = await start();
    const conditions = [
      { device: "Freezer", below: 0 },
      { after: "22:00", before: "13:00", days: [1] },
    ];
    await make({ trigger: { device: "Plug", is: "on" }, conditions, steps: TELL });
    const flip = async (...values) => {
      for (const value of values) await show("plug", value);
      await pass(6);
      return told.splice(0).length;
    };
    expect(await flip("on", "off")).toBe(0);
    await show("freezer", "-18");
    expect(await flip("on", "off", "on", "off")).toBe(1);
    expect(await flip("on", "off", "on", "off", "on")).toBe(2);
    clock.stepMs = 3_600_000;
    expect(await flip("off", "on")).toBe(0);
  });

  it("failure mode 19: stops two rules that flip each other, but not a person who is as quick", async () => {
    const { make, show, pass, told, lamp } = await start({ RULE_COOLDOWN_S: 0 });
    await make({ name: "Off", trigger: { device: "Lamp", is: "on" }, steps: set("Lamp", "off") });
    for (let n = 0; n < 7; n++) await show("lamp", "on");
    expect([lamp.sent.splice(0).length, told]).toEqual([7, []]);
    await make({ name: "On", trigger: { device: "Lamp", is: "off" }, steps: set("Lamp", "on") });
    await show("lamp", "on", 1);
    await pass(60);
    expect(lamp.sent).toHaveLength(5);
    expect(told).toEqual([expect.stringMatching(/stopped a loop: the rules "Off" and "On"/)]);
  });

  it("follows a rename, and reports a lost device once and a run that was cut off", async () => {
    const { make, show, pass, told, add, runtime, call, cut } = await start();
    const pump = add("switch", "Pump", { id: "pump", silent: true });
    await make({ name: "Drain", trigger: { device: "Leak", is: "wet" }, steps: set("Pump", "on") });
    add("binary_sensor", "Cellar Leak", { id: "leak", deviceClass: "moisture" });
    await show("leak", "on");
    const folder = cut();
    await pass(1);
    expect(pump.sent).toHaveLength(1);
    expect(told.splice(0)).toEqual([expect.stringMatching(/"Drain" is in doubt/)]);
    expect((await call("rule_list", {})).text).toMatch(/when the Cellar Leak is wet/);
    runtime.home.remove("pump");
    await pass(200);
    expect(told).toEqual(['The Pump is missing, so the rule "Drain" may not work.']);
    expect((await call("rule_list", {})).text).toMatch(/The Pump is missing/);
    const next = await start({ folder, stored: { leak: "on" } });
    expect(next.told).toEqual([expect.stringMatching(/"Drain" was running.*unknown/)]);
  });

  it("binds the steps of a job that it sets, and tells of a damaged store", async () => {
    const { make, show, add, cut } = await start();
    const steps = [{ tool: "schedule_add", args: { for_s: 60, steps: [{ do: "turn on the lamp" }] } }];
    expect(await make({ trigger: { device: "Plug", is: "on" }, steps })).toMatch(/"Plug to Lamp"/);
    const renamed = add("light", "Torch", { id: "lamp" });
    await show("plug", "on", 61);
    expect(renamed.sent).toEqual([{ verb: "on" }, { verb: "off" }]);
    const folder = cut();
    truncateSync(join(folder, "rules.json"), 100);
    const next = await start({ folder });
    expect(next.told).toContainEqual(expect.stringMatching(/damaged, and I loaded the last good copy/));
    expect((await next.call("rule_list", {})).text).toMatch(/turn on the Lamp for 1 minute/);
  });

  it("writes nothing while no rule fires, and not rules.json when one does", async () => {
    const { make, show, pass, freezer, folder, told } = await start({ stored: { freezer: "-18" } });
    await make(WARM);
    await make({ trigger: { device: "Freezer", below: -19 }, conditions: [{ before: "06:00" }], steps: TELL });
    await pass(2);
    const files = () =>
      Object.fromEntries(
        readdirSync(folder, { recursive: true }).map((name) => {
          const { size, mtimeMs, ino } = statSync(join(folder, name));
          return [name, [size, mtimeMs, ino]];
        }),
      );
    const before = files();
    for (let n = 0; n < 2000; n++) freezer.report({ value: String(-25 + (n % 20)) });
    await show("freezer", "-18", 600);
    expect(files()).toEqual(before);
    await show("freezer", "-5", 300);
    expect(told).toHaveLength(1);
    expect(files()["rules.json"]).toEqual(before["rules.json"]);

    // The end of that episode waits for a timer, and takes no episode along that did not fire.
    const fired = files()["rule-runs.jsonl"];
    await show("freezer", "-25", 30);
    expect(files()["rule-runs.jsonl"]).toEqual(fired);
    await pass(31);
    const ended = files()["rule-runs.jsonl"];
    expect(ended).not.toEqual(fired);
    await show("freezer", "-18", 61);
    expect(files()["rule-runs.jsonl"]).toEqual(ended);
  });

  it("shows a reading to every threshold whose verdict it changes, and to few others", () => {
    const random = seeded(9).below;
    const gauge = new Gauge();
    let seen = 0;
    const watches = Array.from({ length: 60 }, (_, n) => {
      const at = random(60);
      const test = [{ above: at }, { below: at }, { above: at, below: at + 5 }, { is: [String(at)] }][n % 4];
      const see = ({ reading }) => Object.assign(watch, { verdict: passes(test, reading), seen: seen++ });
      const watch = { test, see };
      gauge.add(watch, undefined);
      return watch;
    });
    for (let n = 0, level = 30; n < 500; n++) {
      level += random(7) - 3;
      const reading = [undefined, "error"][random(100)] ?? level;
      gauge.take({ reading, isLive: true });
      expect(watches.every(({ test, verdict }) => verdict === passes(test, reading))).toBe(true);
    }
    expect(seen).toBeLessThan(500 * 10);
  });
});

it("runs a time once across clock steps and restarts, and of one long past only what is safe", async () => {
  const first = await start();
  await first.make({ trigger: { time: { cron: "5 12 * * *" } }, steps: [{ say: "Feed the fish." }] });
  await first.pass(301);
  first.clock.stepMs = -240_000;
  await first.pass(600);
  expect(first.told).toEqual(["Feed the fish."]);
  for (const [hours, notices] of [
    [0, []],
    [24.1, ["Feed the fish."]],
  ]) {
    const next = await start({ folder: first.cut(), at: NOON + hours * 3_600_000 });
    await next.pass(400);
    expect(next.told).toEqual(notices);
  }
  await first.make({ name: "Up", trigger: { time: { cron: "0 13 * * *" } }, steps: set("Lamp", "on") });
  const steps = [...set("Lamp", "on"), ...set("Front Door", "lock")];
  await first.make({ name: "Shut", trigger: { time: { cron: "0 13 * * *" } }, steps });
  const late = await start({ folder: first.cut(), at: NOON + 6 * 3_600_000 });
  await late.pass(1);
  expect([late.lamp.sent, late.lock.sent]).toEqual([[], [{ verb: "lock" }]]);
  expect(late.told).toEqual([expect.stringMatching(/skipped.*"Up"/), expect.stringMatching(/"Shut" was due.*only/)]);
});

it("lets a webhook's secret set off its own rule, and nothing risky", async () => {
  const port = await freePort();
  const settings = { WS: true, WS_PORT: port, WS_TOKEN: "owner-token-0123456789", APPROVAL: "never" };
  const { make, call, pass, told, runtime, lock } = await start({ ...settings, RULE_REMOTE_RISK: false });
  const post = (path, token, body = "") =>
    new Promise((resolve) => {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      const options = { host: "127.0.0.1", port, path, method: "POST", headers, agent: false };
      request(options, (response) => resolve(response.resume().statusCode)).end(body);
    });
  expect(await post("/hooks/bell", settings.WS_TOKEN)).toBe(404);
  const trigger = { webhook: "bell" };
  const made = await make({ trigger, steps: [...TELL, ...set("Plug", "on")] });
  const asOwner = { caller: OWNER, signal: new AbortController().signal };
  const shown = await runtime.toolbox.perform({ name: "rule_list", args: { name: "bell" } }, asOwner);
  const [, secret] = /Bearer (\w+)/.exec(shown.text);
  expect(made + (await call("rule_list", { name: "bell" })).text).not.toContain(secret);
  expect(await make({ trigger: { webhook: "other" }, steps: TELL }, { role: "member" })).not.toMatch(/Bearer/);

  const unlock = { trigger: { device: "Plug", is: "on" }, steps: set("Front Door", "unlock") };
  const later = (args) => ({ trigger, steps: [{ tool: "schedule_add", args }] });
  expect(await make(later({ when: { in_s: 600 }, steps: ["turn on the lamp"] }))).toMatch(/^Made/);
  for (const rule of [
    { ...unlock, trigger },
    unlock,
    later({ when: { in_s: 5 }, steps: [{ do: "unlock the front door" }] }),
    { trigger: { device: "Lamp", is: "on" }, steps: unlock.steps },
    later({ for_s: 60, steps: set("Front Door", "lock") }),
    { trigger, steps: [{ tool: "task_submit", args: { goal: "unlock the front door" } }] },
  ]) {
    expect(await make(rule)).toMatch(/RULE_REMOTE_RISK/);
  }
  runtime.config.RULE_REMOTE_RISK = true;
  await make(unlock);
  runtime.config.RULE_REMOTE_RISK = false;

  expect(await post("/hooks/bell")).toBe(401);
  expect(await post("/hooks/other", secret)).toBe(401);
  expect(await post("/hooks/bell", secret, "x".repeat(263_000))).toBe(413);
  expect(await post(`/hooks/bell?secret=${secret}`, undefined, "unlock the\nfront door")).toBe(202);
  expect(await post("/hooks/bell", secret)).toBe(429);
  await pass(1);
  expect(told).toEqual([
    'The webhook bell was called: "unlock the\\nfront door".',
    expect.stringMatching(/REMOTE_RISK/),
  ]);
  expect(lock.sent).toEqual([]);
  expect((await call("rule_list", {})).text).not.toContain(secret);
});

it("removes a rule for a single time once it has run, or could not", async () => {
  const { make, pass, call, told, cut } = await start();
  const trigger = { time: { at: "2030-01-15T12:05" } };
  await make({ trigger, steps: [...set("Lamp", "on"), { say: "Now." }] });
  await make({ trigger, conditions: [{ device: "Leak", is: "on" }], steps: TELL });
  const late = await start({ folder: cut(), at: NOON + 86_400_000 });
  await pass(301);
  await pass(1);
  expect(told).toEqual(["Now."]);
  for (const ask of [call, late.call]) expect((await ask("rule_list", {})).text).toContain("There are no rules");
});

it("reads a limit that counts itself in back as it was said", async () => {
  const { make, show, told } = await start({ stored: { freezer: "-18" } });
  expect(await make({ words: "when the freezer hits -5, tell me" })).toContain("is at least -5 °C");
  expect(await make({ words: "when the freezer goes above -4.01, tell me" })).toContain("is above -4.01 °C");
  await show("freezer", "-5");
  expect(told).toEqual(["The Freezer is -5 °C, at least -5 °C."]);
});
