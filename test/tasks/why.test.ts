import { describe, expect, it, onTestFinished } from "vitest";
import { Home } from "../../src/home/home.js";
import { whyTool } from "../../src/tasks/rules/why.js";
import { Journal } from "../../src/toolbox/journal.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { addDevice } from "../support/mote.js";

const config = await testConfig({ TIME_ZONE: "Europe/Berlin" });
const OWNER = { channel: "ws", sender: "owner", chat: "Secret plans", role: "owner" };
const MEMBER = { channel: "mqtt", sender: "panel", chat: "hall", role: "member" };

function setUp(bytesMax = 1e6) {
  const clock = fakeClock();
  const home = new Home(100, { clock });
  const journal = new Journal({ folder: tempFolder(), bytesMax, clock, log: memoryLog(), redact: (text) => text });
  onTestFinished(() => journal.close());
  const lamp = addDevice(home, "light", "Porch Light");
  /** A command, with `effect` happening while it runs. */
  const command = async (summary, devices, { effect, outcome = "confirmed", caller = OWNER } = {}) => {
    const intent = {
      tool: "device_set",
      summary,
      devices: devices.map(({ id }) => id),
      approved: false,
      sensitive: false,
    };
    const id = await journal.begin(intent, caller);
    await clock.advance(50);
    effect?.();
    journal.end(id, outcome, "");
    await clock.advance(50);
  };
  const why = (state, { name = "Porch Light", caller = OWNER } = {}) =>
    whyTool({ home, journal, clock, config }).run({ name, state }, { caller });
  const turn = (value) => () => lamp.report({ value });
  return { clock, home, journal, lamp, command, why, turn };
}

describe("device_why", () => {
  it("names the rule and the home's time, and hides the name from a member", async () => {
    const { lamp, command, why, turn, clock } = setUp();
    await command("turn on the Porch Light", [lamp], {
      effect: turn("on"),
      caller: { ...OWNER, cause: 'the rule "Surprise"' },
    });
    expect(await why("on")).toBe(
      'At 13:00, the Porch Light changed to on. That was me: I was asked to turn on the Porch Light by the rule "Surprise".',
    );
    await clock.advance(86_400_000);
    expect(await why("on", { caller: MEMBER })).toMatch(/^Yesterday at 13:00.* by someone else's rule\.$/);
  });

  it("tells an owner who asked, in whatever language they did", async () => {
    const { lamp, command, why, turn } = setUp();
    await command("Porch Light einschalten", [lamp], { effect: turn("on"), caller: MEMBER });
    expect(await why("on")).toContain("by panel, on the mqtt channel");
    expect(await why("on", { caller: MEMBER })).toContain("by you");
  });

  it.each([
    ["failed", "turn on the Porch Light", "failed", []],
    ["was for the other direction", "turn off the Porch Light", "unconfirmed", []],
    ["ended before the change", "turn on the Porch Light", "confirmed", []],
    ["has had its effect", "turn on the Porch Light", "unconfirmed", ["on", "off"]],
  ])("does not blame a command that %s", async (_, summary, outcome, earlier) => {
    const { lamp, command, why, clock } = setUp();
    await command(summary, [lamp], { outcome });
    for (const value of [...earlier, "on"]) {
      await clock.advance(100);
      lamp.report({ value });
    }
    expect(await why("on")).toMatch(/^At 13:00.*not by me/);
  });

  it("does not deny a command that a busy day has pushed out of reach", async () => {
    const { home, lamp, command, why, turn } = setUp(500);
    await command("turn on the Porch Light", [lamp], { effect: turn("on") });
    const fan = addDevice(home, "fan", "Fan");
    for (let n = 0; n < 6; n++) await command("turn on the Fan", [fan]);
    expect(await why("on")).toMatch(/^At 13:00.*I cannot tell who did that/);
  });

  it("does not blame a command that found it so", async () => {
    const { lamp, command, why, turn, clock } = setUp();
    lamp.report({ value: "on" });
    await clock.advance(60_000);
    await command("turn on the Porch Light", [lamp], { effect: turn("on") });
    expect(await why("on")).toMatch(/^At 13:00.*not by me/);
  });

  it("follows a scene to its members, and only suspects one whose members are hidden", async () => {
    const { home, lamp, command, why } = setUp();
    await command("trigger the Evening", [addDevice(home, "scene", "Evening", { members: [lamp.id] })]);
    lamp.report({ value: "on" });
    expect(await why("on")).toContain("That was me: I was asked to trigger the Evening");
    const other = setUp();
    await other.command("trigger the Night", [addDevice(other.home, "scene", "Night")]);
    other.lamp.report({ value: "on" });
    expect(await other.why("on")).toContain("probably me");
  });

  it("looks through a timed job to the rule that started it", async () => {
    const { lamp, command, why, turn, journal } = setUp();
    const summary = "turn on the Porch Light for 2 minutes";
    const intent = { tool: "schedule_add", summary, approved: false, sensitive: false };
    const id = await journal.begin(intent, { ...OWNER, cause: 'the rule "Motion"' });
    const by = (cause) => ({ ...OWNER, cause });
    await command("turn on the Porch Light", [lamp], { effect: turn("on"), caller: by(`the request to ${summary}`) });
    journal.end(id, "confirmed", "");
    expect(await why("on")).toContain('for 2 minutes by the rule "Motion"');
  });

  it("credits the command that started a slow door", async () => {
    const { home, command, why, clock } = setUp();
    const door = addDevice(home, "cover", "Gate");
    await command("open the Gate", [door], { outcome: "started", effect: () => door.report({ value: "opening" }) });
    await clock.advance(20_000);
    door.report({ value: "open", level: 100 });
    expect(await why("open", { name: "Gate" })).toContain("That was me");
  });

  it("says what it does not know after a restart, and when the premise is false", async () => {
    const { home, lamp, command, why } = setUp();
    const fan = addDevice(home, "switch", "Fan", { state: { value: "on" } });
    await command("turn on the Fan", [fan]);
    expect(await why("on", { name: "Fan" })).toMatch(/do not know when or why.*last asked to turn on the Fan at 13:00/);
    expect(await why("on")).toMatch(/^The Porch Light is off\. I have not seen that happen/);
    lamp.report({ value: "on" }, false);
    expect(await why("on")).toMatch(/^I found the Porch Light on at 13:00, and do not know when/);
    lamp.report({ value: "off" });
    expect(await why("on")).toMatch(/no longer so\. The Porch Light is off\.$/);
  });

  it("keeps nothing for readings, and little for a device with endless values", () => {
    const { home } = setUp();
    const [meter, display] = ["Meter", "Display"].map((name) => addDevice(home, "sensor", name));
    for (let n = 0; n < 50; n++) {
      meter.report({ value: `${n}` });
      display.report({ value: `line ${n}` });
    }
    expect([meter, display].map(({ id }) => home.changesOf(id).length)).toEqual([0, 8]);
  });
});
