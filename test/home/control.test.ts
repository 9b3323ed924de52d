import { describe, expect, it } from "vitest";
import { Control } from "../../src/home/control.js";
import { Home } from "../../src/home/home.js";
import { Wording } from "../../src/home/wording.js";
import { MoteError } from "../../src/kernel/errors.js";
import { fakeClock } from "../support/basics.js";
import { addDevice } from "../support/mote.js";

const NAMES = { light: "Lamp", cover: "Blind", lock: "Door" };
const at = (value, level) => (level === undefined ? { value } : { value, level });

/** One device that reports only what the test says. `order` sends a command, then the reports, and gives the reply. */
function rig(kind, spec) {
  const [home, clock, notices] = [new Home(10), fakeClock(), []];
  const control = new Control(home, { CONFIRM_WAIT_MS: 2000, CONFIRM_NOTICE_S: 90 }, clock);
  const { id, report, sent } = addDevice(home, kind, NAMES[kind], { silent: true, ...spec });
  const wording = new Wording(home);
  const begin = async (goal, signal = new AbortController().signal) => {
    const command = typeof goal === "number" ? { verb: "set", value: goal } : { verb: goal };
    const onLateFailure = (late) => notices.push(wording.report(command, [late]));
    return wording.report(command, await control.command([home.get(id)], command, { signal, onLateFailure }));
  };
  const order = async (goal, ...reports) => {
    const reply = begin(goal);
    for (const each of reports) typeof each === "function" ? each() : report(each);
    await clock.advance(2000);
    return reply;
  };
  return { home, clock, control, notices, id, report, sent, begin, order };
}

describe("the reply to a command", () => {
  const [open, ajar, dark] = [{ state: at("open", 100) }, { state: at("open", 50) }, { state: at("off", 40) }];
  const onlyState = { reports: ["value"], state: at("open") };
  const onlyLevel = { reports: ["level"], state: { level: 100 } };
  const unsure = (what, why) => `Unconfirmed: I sent the command to ${what}, but ${why}.`;

  it.each([
    ["light", {}, "on", [at("off"), at("on")], "Turned on the Lamp."],
    ["light", {}, "on", [at("off")], "Failed to turn on the Lamp: it reports that it is off."],
    ["light", {}, "on", [], unsure("turn on the Lamp", "it has not reported back")],
    ["light", {}, "on", [{ level: 9 }], unsure("turn on the Lamp", "it has not reported back")],
    ["light", {}, "off", [], "The Lamp was already off."],
    ["light", { name: "Lights" }, "off", [], "The Lights were already off."],
    ["light", { name: "Lights" }, "on", [at("off")], "Failed to turn on the Lights: they report that they are off."],
    [
      "light",
      { name: "Lights", reports: [] },
      "on",
      [],
      unsure("turn on the Lights", "they do not report their state"),
    ],
    ["light", dark, 40, [{ level: 40 }, at("on")], "Set the Lamp to 40%."],
    ["light", dark, 40, [{ level: 40 }], "Failed to set the Lamp to 40%: it reports that it is off."],
    ["light", dark, 40, [at("on")], unsure("set the Lamp to 40%", "it has not reported its level")],
    ["light", {}, 40, [at("on", 80)], "Failed to set the Lamp to 40%: it reports that it is on at 80%."],
    ["light", { levelStep: 25 }, 40, [at("on", 50)], "Set the Lamp to 40%."],
    ["light", { state: at("on", 40) }, 0, [at("off")], "Set the Lamp to 0%."],
    ["lock", {}, "unlock", [at("unlocking"), at("jammed")], "Failed to unlock the Door: it is jammed."],
    ["lock", {}, "unlock", [at("unlocking"), at("locked")], "Failed to unlock the Door: it reports that it is locked."],
    ["lock", {}, "unlock", [at("locked"), at("unlocking")], "The Door has started to unlock."],
    ["cover", onlyState, "close", [at("closing"), at("closed")], "Closed the Blind."],
    [
      "cover",
      onlyState,
      "close",
      [at("closing"), at("stopped")],
      "Failed to close the Blind: it reports that it is stopped.",
    ],
    ["cover", onlyLevel, "close", [{ level: 0 }], "Closed the Blind."],
    ["cover", onlyLevel, "close", [{ level: 80 }], "The Blind has started to close."],
    ["cover", ajar, "close", [at("open", 70)], "Failed to close the Blind: it reports that it is open at 70%."],
    ["cover", ajar, "open", [at("open")], unsure("open the Blind", "it has not reported its level")],
    ["cover", ajar, "open", [at("open"), { level: 99 }], "Opened the Blind."],
    ["cover", ajar, "stop", [at("open", 60)], unsure("stop the Blind", "it may still be moving")],
    ["cover", { state: at("closing", 50) }, "stop", [at("open", 45)], "Stopped the Blind."],
    ["cover", { state: at("closing", 50) }, 50, [], unsure("set the Blind to 50%", "it has not reported back")],
    ["cover", open, 30, [at("closing")], "The Blind has started to move to 30%."],
    ["cover", open, "open", [], "The Blind was already open."],
  ])("%s %j, told %s, reports %j", async (kind, spec, goal, reports, reply) => {
    const { order, sent } = rig(kind, spec);
    expect(await order(goal, ...reports)).toBe(reply);
    expect(sent).toHaveLength(1);
  });

  it("is not confirmed by retained state", async () => {
    const { order, report } = rig("light");
    expect(await order("on", () => report(at("on"), false))).toMatch(/^Unconfirmed/);
  });

  it("stays unconfirmed with no state topic, however often it is told", async () => {
    const { order } = rig("light", { reports: [], state: {} });
    for (const verb of ["on", "on", "off"]) expect(await order(verb)).toMatch(/but it does not report its state\.$/);
  });

  it("does not say 'already' of a state that an unconfirmed command may have changed", async () => {
    const { order, report } = rig("light");
    await order("on");
    expect(await order("off")).toMatch(/^Unconfirmed/);
    report(at("off"));
    expect(await order("off")).toBe("The Lamp was already off.");
  });

  it("tells offline, gone offline and removed apart", async () => {
    const { order, home, id, sent } = rig("light");
    expect(await order("on", () => home.setAvailable(id, false))).toMatch(/^Unconfirmed.* it went offline\.$/);
    expect(await order("on")).toBe("Failed to turn on the Lamp: it is offline.");
    expect(sent).toHaveLength(1);
    home.setAvailable(id, true);
    expect(await order("on", () => home.remove(id))).toMatch(/^Unconfirmed.* it was removed\.$/);
  });

  it.each([
    ["unavailable", "Failed to turn on the Lamp: it could not be reached. No link."],
    ["timeout", unsure("turn on the Lamp", "it may not have received it. No link")],
  ])("passes on a send that ends as %s", async (code, reply) => {
    expect(await rig("light", { send: () => Promise.reject(new MoteError(code, "No link.")) }).order("on")).toBe(reply);
  });

  it("does not call a cancelled wait a failure", async () => {
    const { begin, report } = rig("light");
    const stop = new AbortController();
    const reply = begin("on", stop.signal);
    report(at("off"));
    stop.abort();
    expect(await reply).toMatch(/^Unconfirmed/);
  });
});

describe("a cover that has started", () => {
  async function closing() {
    const blind = rig("cover", { state: at("open", 100) });
    expect(await blind.order("close", at("closing"))).toBe("The Blind has started to close.");
    return blind;
  }

  it("causes a notice when it never arrives", async () => {
    const { clock, notices } = await closing();
    await clock.advance(89_000);
    expect(notices).toEqual([]);
    await clock.advance(1000);
    expect(notices).toEqual(["Failed to close the Blind: it reports that it is closing."]);
  });

  it("causes a notice at once when it reverses", async () => {
    const { clock, notices, report } = await closing();
    report(at("opening", 60));
    await clock.advance(0);
    expect(notices).toEqual(["Failed to close the Blind: it reports that it is opening at 60%."]);
  });

  it.each([
    ["it arrives", ({ report }) => report(at("closed", 0))],
    ["a newer command replaces the goal", ({ order }) => order("open", at("opening"), at("open", 100))],
    ["Mote stops", ({ control }) => control.stop()],
  ])("causes none when %s", async (_, happen) => {
    const blind = await closing();
    await happen(blind);
    await blind.clock.advance(100_000);
    expect(blind.notices).toEqual([]);
  });

  it("does not call a command failed for the state that a newer one has brought", async () => {
    const { begin, order } = rig("light", { state: at("on", 10) });
    const older = begin(30);
    await order(80, at("on", 80));
    expect(await older).toMatch(/^Unconfirmed: .* 30%, but it reports .*80%/);
  });

  it("follows only the newer of two commands that overlap", async () => {
    const { begin, order, clock, notices, report } = rig("cover", { state: at("open", 100) });
    void begin("close");
    await order(50, at("closing"));
    report(at("open", 50));
    await clock.advance(100_000);
    expect(notices).toEqual([]);
  });
});
