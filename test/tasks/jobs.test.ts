import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { languageCodes } from "../../src/kernel/languages.js";
import { instantOf, localTime } from "../../src/kernel/zone.js";
import { beat } from "../../src/tasks/jobs/heartbeat.js";
import { checkWhen, describeWhen, nextRun } from "../../src/tasks/time/when.js";
import { ENGLISH } from "../../src/tasks/time/words.js";
import { tempFolder } from "../support/basics.js";
import { boardClock, command, DAY, HOUR, MINUTE, startJobs } from "../support/jobs.js";

const NOON = "2030-01-15T12:00Z";
const BERLIN = { TIME_ZONE: "Europe/Berlin", LOCATION: "52.52,13.40" };
const verbs = ({ sent }) => sent.map(({ verb }) => verb);
const iso = (ms) => new Date(ms).toISOString().slice(0, 16);

async function home(clock = boardClock(NOON), settings = {}, options = {}) {
  const mote = await startJobs(clock, settings, options);
  const [pump, feeder] = ["Pump", "Feeder"].map((name) => mote.add("switch", name));
  return { ...mote, clock, pump, feeder };
}

/** What a power cut at this instant would leave. */
function snapshot({ folder }) {
  const copy = tempFolder();
  for (const file of ["jobs.json", "jobs.json.bak"]) copyFileSync(join(folder, file), join(copy, file));
  return { folder: copy };
}

describe("times", () => {
  const now = Date.parse(NOON);

  test("a local time and its instant agree, in any zone", () => {
    let seed = 9;
    for (let n = 0; n < 200; n++) {
      seed = (seed * 48_271) % 2_147_483_647;
      const zone = ["", "Europe/Berlin", "Australia/Lord_Howe", "America/St_Johns"][n % 4];
      const local = localTime(seed * 1000, zone);
      expect(localTime(instantOf(local, zone), zone)).toEqual(local);
    }
    expect(iso(instantOf({ year: 2030, month: 3, day: 31, hour: 2, minute: 30 }, "Europe/Berlin"))).toBe(
      "2030-03-31T01:00",
    );
    expect(iso(instantOf({ year: 2030, month: 10, day: 27, hour: 2, minute: 30 }, "Europe/Berlin"))).toBe(
      "2030-10-27T00:30",
    );
  });

  test.each([
    [{ at: "2030-02-30T08:00" }, BERLIN, "no such date as 2030-02-30"],
    [{ at: "2030-02-03T24:30" }, BERLIN, "no such time"],
    [{ at: "2030-01-15T12:30" }, BERLIN, "in the past: it was today at 12:30, and it is now 13:00"],
    [{ cron: "0 8 30 2 *" }, BERLIN, "never happen"],
    [{ cron: "61 * * * *" }, BERLIN, "minute: 61"],
    [{ every_s: 0.5 }, BERLIN, "too often"],
    [{ sun: "sunrise", on: "2030-01-15" }, BERLIN, "no sunrise still to come"],
    [{ sun: "sunset" }, { ...BERLIN, LOCATION: "" }, "mote config set LOCATION"],
    [{ sun: "sunset" }, { ...BERLIN, LOCATION: "152,13" }, "latitude and longitude"],
  ])("%j is refused with the reason", (when, place, reason) => {
    expect(() => checkWhen(when, place, now)).toThrow(reason);
  });

  test.each([
    [{ cron: "30 6 * * 1-5" }, "every weekday at 06:30"],
    [{ cron: "0 8,20 * * 1,4" }, "every Monday and Thursday at 08:00 and 20:00"],
    [{ cron: "0 9 * * SAT-SUN" }, "every Saturday and Sunday at 09:00"],
    [{ cron: "*/5 * * * *" }, "every 5 minutes"],
    [{ cron: "*/30 9-16 * * *" }, "every 30 minutes from 09:00 to 16:30"],
    [{ every_days: 14, from: "2030-01-14T19:00" }, "every other Monday at 19:00"],
    [{ in_s: 5400 }, "in 1 hour and 30 minutes"],
    [{ at: "2030-01-15T23:30Z" }, "tomorrow at 00:30"],
    [{ sun: "sunset", offset_s: -1800, days: [6, 0] }, "every Saturday and Sunday 30 minutes before sunset"],
  ])("%j is read back", (when, words) => {
    expect(describeWhen(when, BERLIN, now)).toBe(words);
  });

  test("every few days keeps its time of day across a change of the clocks", () => {
    const when = { every_days: 3, from: "2030-03-26T08:00" };
    const starts = [NOON, "2030-03-26T07:00Z", "2030-03-29T07:00Z", "2030-04-01T06:00Z"];
    const runs = starts.map((start) => iso(nextRun(when, Date.parse(start), BERLIN)).slice(5));
    expect(runs).toEqual(["03-26T07:00", "03-29T07:00", "04-01T06:00", "04-04T06:00"]);
  });

  test("in a polar day the next sunset is weeks away", () => {
    const tromso = { TIME_ZONE: "Europe/Oslo", LOCATION: "69.65 N, 18.96 E" };
    expect(iso(nextRun({ sun: "sunset" }, Date.parse("2030-06-01T12:00Z"), tromso))).toMatch(/^2030-07-2[4-7]/);
  });

  test("each translation fills the same slots, and is not taken for a language", () => {
    const slots = (form) => form.match(/\{\w+\}/g)?.sort();
    for (const file of readdirSync("languages/jobs")) {
      const forms = Object.entries(JSON.parse(readFileSync(join("languages/jobs", file), "utf8")));
      for (const [key, form] of forms) expect([key, slots(form)]).toEqual([key, slots(ENGLISH[key])]);
    }
    expect(languageCodes()).not.toContain("jobs");
  });
});

describe("timers and reminders", () => {
  test("are set, listed, changed and cancelled by loose words", async () => {
    const { text, clock, heard, call } = await home();
    expect(await text("add", { when: { in_s: 600 }, name: "pasta" })).toBe("Pasta timer set for 10 minutes.");
    expect(await text("add", { when: { in_s: 300 } })).toBe("Timer set for 5 minutes.");
    const { text: reply, undo } = await call("schedule_add", {
      when: "2030-01-16T07:00",
      steps: [{ say: "bins out" }],
    });
    expect(reply).toBe("I will remind you tomorrow at 07:00: bins out.");
    await clock.advance(MINUTE);
    expect(await text("cancel", { kind: "timer" })).toMatch(
      /several.*has 4 minutes left.*pasta timer has 9 minutes left/,
    );
    expect(await text("cancel", { name: "rice" })).toMatch(/^There is no timer, reminder or schedule like "rice"/);
    expect(await text("list", { name: "the bin reminder" })).toBe('The reminder "bins out": tomorrow at 07:00.');
    expect(await text("cancel", undo[0].args)).toBe('Cancelled the reminder "bins out".');
    expect(await text("cancel", { name: "the 5 minute timer" })).toBe("Cancelled the timer for 5 minutes.");
    expect(await text("change", { by_s: 60, paused: true })).toBe("The pasta timer is paused with 10 minutes left.");
    await clock.advance(HOUR);
    await text("change", { name: "my pasta timer", paused: false });
    await clock.advance(10 * MINUTE - 1);
    expect(heard()).toEqual([]);
    await clock.advance(1);
    expect(heard()).toEqual(["The pasta timer is done."]);
    expect(await text("list", {})).toBe("Nothing is scheduled.");
  });

  test("a day picks among them and skips one that repeats, and a time never picks another kind", async () => {
    const { text, clock, told } = await home();
    await text("add", { when: "2030-01-16T09:00", steps: [{ say: "dentist" }] });
    await text("add", { when: "0 13 * * *" });
    expect(await text("cancel", { name: "9 am alarm", kind: "timer" })).toMatch(/^There is no/);
    expect(await text("list", { kind: "reminder", day: "2030-01-15" })).toBe("There is none on that day.");
    expect(await text("cancel", { name: "alarm", day: "2030-01-16" })).toMatch(/^Nothing was changed.*today at 13:00/);
    expect(await text("cancel", { name: "alarm", day: "2030-01-15" })).toMatch(/^Skipped once.*tomorrow at 13:00/);
    await text("add", { when: { in_s: 600 }, name: "egg" });
    await clock.advance(5 * MINUTE);
    expect(await text("change", { name: "egg", restart: true })).toBe("The egg timer has 10 minutes left.");
    await clock.advance(DAY + HOUR);
    expect(told.map(({ at }) => iso(at).slice(8))).toEqual(["15T12:15", "16T09:00", "16T13:00"]);
  });

  test("a length among the words is a length, and a short repeat comes with a warning", async () => {
    const { text } = await home();
    const daily = "I will turn on the Pump for 20 minutes every day at 07:00";
    expect(await text("add", { when: "0 7 * * *", steps: ["turn on the pump for 20 minutes"] })).toContain(daily);
    expect(await text("add", { when: "for 20 minutes", steps: ["feeder on"] })).toMatch(/^Turned on the Feeder/);
    expect(await text("add", { when: "in an hour", steps: ["remind me to walk for 5 minutes"] })).toMatch(
      /5 minutes\.$/,
    );
    expect(await text("add", { when: "every 2 seconds" })).toMatch(/SD card/);
  });

  test("speak the asker's language, and say when nothing is ticking", async () => {
    const { runtime } = await home(undefined, {}, { isService: false });
    const caller = { channel: "test", sender: "a", chat: "a", role: "member", language: "es" };
    const call = { name: "schedule_add", args: { when: { in_s: 120 } } };
    const { text } = await runtime.toolbox.perform(call, { caller, signal: new AbortController().signal });
    expect(text).toMatch(/^Temporizador de 2 minutos en marcha\. Solo se cumple mientras mote run/);
  });
});

describe("actions", () => {
  test("a risky one is approved when it is made, and again to be moved", async () => {
    const { call, text, add, clock, heard } = await home();
    const door = add("lock", "Door");
    const args = { when: { in_s: 60 }, steps: [command("Door", "unlock")] };
    expect(await text("add", { ...args, steps: [command("Dor Bell", "on")] })).toMatch(/no device called/);
    expect(await text("add", args, { role: "member" })).toMatch(/owner's approval to unlock the Door in 1 minute/);
    expect(await text("add", { steps: [command("Door", "lock")], for_s: 9 }, { role: "member" })).toMatch(
      /then unlock/,
    );
    expect(await text("add", args)).toBe("I will unlock the Door in 1 minute.");
    expect(await text("list", {}, { role: "member" })).toBe("Nothing is scheduled.");
    expect(await call("schedule_change", { by_s: 5 }, { approve: false })).toMatchObject({ needsApproval: true });
    await clock.advance(MINUTE);
    expect([verbs(door), heard()]).toEqual([["unlock"], ["As scheduled: Unlocked the Door."]]);
  });

  test("one that runs every minute speaks only when something changes", async () => {
    const { text, call, clock, heard, pump, runtime } = await home();
    const every = { name: "x", schedule_type: "every", interval_s: 60, message: "", action: "device_set" };
    const made = await call("cron_add", { ...every, action_args: '{"name":"Pump","action":"on"}' });
    await clock.advance(3 * MINUTE);
    expect([pump.sent.length, heard().length]).toEqual([3, 1]);
    runtime.home.setAvailable(pump.id, false);
    await clock.advance(3 * MINUTE);
    expect(heard()).toEqual([expect.stringContaining("offline")]);
    const [job_id] = /\b[\da-f]{8}\b/.exec(made.text);
    expect((await call("cron_list", {})).text).toContain(job_id);
    await call("cron_remove", { job_id });
    expect(await text("list", {})).toBe("Nothing is scheduled.");
  });

  test("a step that was cut off is unknown and not repeated, and those after it are judged as late", async () => {
    const first = await home();
    let disk;
    const steps = [command("Feeder", "on"), command("Pump", "on"), command("Feeder", "off")];
    await first.text("add", { when: { in_s: 60 }, steps });
    first.feeder.sent.push = () => (disk ??= snapshot(first));
    await first.clock.advance(MINUTE);
    const { clock, feeder, pump, heard } = await home(boardClock("2030-01-15T13:00Z"), {}, disk);
    await clock.advance(MINUTE);
    expect([verbs(feeder), verbs(pump)]).toEqual([["off"], []]);
    expect(heard()).toEqual([
      expect.stringMatching(/turn on the Feeder\. The outcome is unknown.*Skipped: turn on the Pump/),
    ]);
  });

  test("a full disk stops an on, and not an off", async () => {
    const { text, clock, folder, pump, feeder, heard } = await home();
    await text("add", { when: { in_s: 60 }, steps: [command("Feeder", "on"), command("Pump", "off")] });
    mkdirSync(join(folder, `jobs.json.bak.${process.pid}.tmp`));
    expect(await text("add", { steps: [command("Pump", "on")], for_s: 5 })).toMatch(/^I did not turn on the Pump/);
    await clock.advance(HOUR);
    expect([verbs(feeder), verbs(pump)]).toEqual([[], ["off"]]);
    expect(heard()).toEqual([expect.stringContaining("I did not turn on the Feeder")]);
  });
});

describe("for twenty minutes", () => {
  const watering = { steps: [command("Pump", "on")], for_s: 1200 };

  test("the off is on the disk before the on is sent, and waits for a device that is away", async () => {
    const first = await home();
    let disk;
    first.pump.sent.push = () => (disk ??= snapshot(first));
    expect(await first.text("add", watering)).toBe("Turned on the Pump. I will turn off the Pump in 20 minutes.");
    const { clock, pump, runtime, heard } = await home(boardClock("2030-01-15T15:00Z"), {}, disk);
    runtime.home.setAvailable(pump.id, false);
    await clock.advance(2 * MINUTE);
    expect(heard().join()).toMatch(/outcome is unknown.*cannot turn off the Pump now/);
    runtime.home.setAvailable(pump.id, true);
    await clock.advance(MINUTE);
    expect(verbs(pump)).toEqual(["off"]);
  });

  test("a second replaces the first unless it fails, and cancelling leaves the device", async () => {
    const { text, clock, pump, runtime, jobs } = await home();
    await text("add", watering);
    await text("add", { ...watering, for_s: 1800 });
    runtime.home.setAvailable(pump.id, false);
    expect(await text("add", { ...watering, for_s: 60 })).not.toContain("I will");
    runtime.home.setAvailable(pump.id, true);
    expect(jobs.list().map(({ left_s }) => left_s)).toEqual([1800]);
    await clock.advance(30 * MINUTE);
    expect(verbs(pump)).toEqual(["on", "on", "off"]);
    await text("add", watering);
    expect(await text("cancel", { name: "pump timer" })).toMatch(/will not turn off the Pump, so it stays as it is/);
  });

  test("a level goes back to what it was before the first, and a scene is refused", async () => {
    const { text, clock, add } = await home();
    const lamp = add("light", "Lamp", { state: { value: "on", level: 30 } });
    add("scene", "Party");
    for (const level of [100, 80]) await text("add", { steps: [command("Lamp", "set", level)], for_s: 60 });
    await clock.advance(MINUTE);
    expect(lamp.sent.map(({ value }) => value)).toEqual([100, 80, 30]);
    expect(await text("add", { steps: [command("Party", "run")], for_s: 60 })).toMatch(/could not take it back/);
  });
});

describe("a board's troubles", () => {
  test.each([
    ["2030-03-29T12:00Z", ["03-30T01:30", "03-31T01:00", "04-01T00:30"]],
    ["2030-10-25T12:00Z", ["10-26T00:30", "10-27T00:30", "10-28T01:30"]],
  ])("failure mode 33: 02:30 in Berlin runs once a day across the change after %s", async (start, runs) => {
    const { text, clock, told } = await home(boardClock(start), BERLIN);
    const reply = await text("add", { when: { cron: "30 2 * * *" }, steps: [{ say: "hi" }] });
    expect(reply).toContain("every day at 02:30, next tomorrow at 02:30");
    await clock.advance(3 * DAY);
    expect(told.map(({ at }) => iso(at).slice(5))).toEqual(runs);
  });

  test.each([
    [3 * HOUR, "2030-01-15T09:00Z"],
    [-3 * HOUR, "2030-01-15T15:00Z"],
  ])("failure mode 34: a step of %d ms changes no timer, and fixed times follow the clock", async (stepMs, start) => {
    const { text, clock, told, feeder } = await home(boardClock(start));
    await text("add", { when: { in_s: 600 } });
    await text("add", { when: { cron: "0 13 * * *" }, steps: [command("Feeder", "on")] });
    await clock.advance(MINUTE);
    clock.step(stepMs);
    await clock.advance(HOUR);
    expect(told.map(({ at }) => iso(at))).toEqual(["2030-01-15T12:10", "2030-01-15T13:00"]);
    clock.step(-3 * HOUR);
    await clock.advance(4 * HOUR);
    expect(feeder.sent).toHaveLength(1);
  });

  test("failure mode 34: a step neither frees nor prolongs a rate limit", async () => {
    const { add, call, clock } = await home(undefined, { TOOL_RATE_MAX: 1 });
    add("lock", "Door");
    const unlock = async () => (await call("device_set", command("Door", "unlock").args)).outcome;
    await unlock();
    clock.step(3 * HOUR);
    expect(await unlock()).toBe("refused");
    clock.step(-6 * HOUR);
    await clock.advance(MINUTE + 1);
    expect(await unlock()).toBe("confirmed");
  });

  test("a timer counts uptime across a restart, and a boot in 1970 loses nothing", async () => {
    const first = await home();
    await first.text("add", { when: { in_s: 600 } });
    await first.text("add", { when: { cron: "* * * * *" }, steps: [command("Feeder", "on")] });
    const disk = snapshot(first);
    await first.runtime.stop();
    first.clock.step(3 * HOUR);
    await first.clock.advance(MINUTE);
    const again = await home(first.clock, {}, { folder: first.folder });
    expect(again.jobs.list().find(({ kind }) => kind === "timer").left_s).toBe(540);
    await again.runtime.stop();

    const { clock, heard, feeder } = await home(boardClock("1970-01-01T00:00Z"), {}, disk);
    await clock.advance(10 * MINUTE);
    expect([heard(), feeder.sent]).toEqual([["The timer for 10 minutes is done."], []]);
    clock.step(Date.parse("2030-02-15T12:00Z") - clock.now());
    await clock.advance(30_000);
    expect([heard(), verbs(feeder)]).toEqual([[expect.stringContaining("missed its earlier runs")], ["on"]]);
  });

  test("what was set in 1970 keeps its time of day once the clock is right, and follows a new zone", async () => {
    const first = await home(boardClock("1970-01-01T00:00Z"));
    expect(await first.text("add", { when: "1970-01-01T14:00" })).toContain("clock has not been set");
    await first.text("add", { when: "0 15 * * *", steps: [{ say: "tea" }] });
    first.clock.step(Date.parse(NOON));
    await first.clock.advance(MINUTE);
    const hours = ({ jobs }) => jobs.list().map(({ next }) => next.slice(0, 13));
    expect([first.heard(), hours(first)]).toEqual([[], ["2030-01-15T14", "2030-01-15T15"]]);
    const moved = await home(boardClock(NOON), { TIME_ZONE: "America/New_York" }, snapshot(first));
    expect(hours(moved).at(-1)).toBe("2030-01-15T20");
  });

  test("failure mode 35: the fish are not fed twice, a stale on is skipped and reported, and the off still runs", async () => {
    const first = await home(boardClock("2030-01-15T07:59Z"));
    const plan = { "0 8": ["Feeder", "on"], "0 9": ["Pump", "on"], "30 9": ["Pump", "off"] };
    for (const [time, order] of Object.entries(plan)) {
      await first.text("add", { when: { cron: `${time} * * *` }, steps: [command(...order)] });
    }
    await first.clock.advance(MINUTE);
    const second = await home(boardClock("2030-01-15T08:00:05Z"), {}, snapshot(first));
    await second.clock.advance(MINUTE);
    expect([verbs(first.feeder), verbs(second.feeder), second.heard()]).toEqual([["on"], [], []]);
    const { clock, pump, heard } = await home(boardClock("2030-01-15T11:00Z"), {}, snapshot(second));
    await clock.advance(MINUTE);
    expect(verbs(pump)).toEqual(["off"]);
    expect(heard()).toEqual([
      expect.stringMatching(/^Skipped: turn on the Pump.*2 hours ago/),
      expect.stringMatching(/Pump.*off/),
    ]);
  });
});

test("the heartbeat asks only about what is open, and tells the same thing once", async () => {
  const folder = tempFolder();
  const [tell, asked] = [vi.fn(), []];
  let reply = "**HEARTBEAT_OK** Nothing was changed.";
  const offer = (frame, { send, defaultChat }) => {
    asked.push([defaultChat, JSON.parse(frame).content]);
    send({ type: "response", content: reply });
  };
  const look = (content) => {
    writeFileSync(join(folder, "HEARTBEAT.md"), content);
    return beat({ folder, tell, bus: { inbox: () => ({ offer }) } });
  };
  await look(Buffer.from("\uFEFF# Tasks\r\n\r\n- [X] done\r\n- [ ]\r\n---\r\n<!-- - [ ] later\r\n-->", "utf16le"));
  expect(asked).toEqual([]);
  await look("- [x] done\n- [ ] check the freezer");
  expect([asked, tell.mock.calls]).toEqual([
    [["heartbeat", expect.stringMatching(/OK\.\n\n- \[ \] check the freezer$/)]],
    [],
  ]);
  reply = "The freezer is warm.";
  for (let n = 0; n < 2; n++) await look("check the freezer");
  expect(tell.mock.calls).toEqual([
    [expect.objectContaining({ channel: "cli", chat: "chat" }), "Heartbeat: The freezer is warm."],
  ]);
});
