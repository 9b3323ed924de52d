import { cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { fakeClock, tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const to = (chat, channel = "test") => ({ channel, sender: "owner", chat });

/** A channel that can be reached only while `isUp`. */
async function setUp(settings = {}, options = {}) {
  const clock = options.clock ?? fakeClock();
  const mote = await startMote({ TIME_ZONE: "UTC", ...settings }, { clock, ...options });
  const line = { isUp: false, got: [] };
  mote.runtime.bus.inbox("test").onNotice(async ({ chat_id, content }) => {
    if (line.isUp) line.got.push(`${chat_id}: ${content}`);
    return line.isUp;
  });
  return { ...mote, clock, line, outbox: await mote.runtime.agenda.outbox() };
}

describe("a notice that finds nobody", () => {
  it("survives a restart, and comes once, in order and with its time", async () => {
    const first = await setUp();
    await first.outbox.tell(to("a"), "One.");
    await first.outbox.tell(to("a"), "Two.");
    await first.clock.advance(120_000);
    await first.runtime.stop();
    const { line, clock, runtime } = await setUp({}, { folder: first.folder, clock: first.clock });
    line.isUp = true;
    await clock.advance(60_000);
    expect(line.got).toEqual(["a: (12:00) One.", "a: (12:00) Two."]);
    await runtime.stop();
    const again = await setUp({}, { folder: first.folder, clock });
    again.line.isUp = true;
    await clock.advance(60_000);
    expect(again.line.got).toEqual([]);
  });

  it("comes before the reply to its own chat's next message, and to no other chat", async () => {
    const { outbox, line, say } = await setUp();
    await outbox.tell(to("a"), "For a.");
    await outbox.tell(to("b"), "For b.");
    line.isUp = true;
    await say("/help", { chat: "b" });
    expect(line.got).toEqual(["b: For b."]);
  });

  it("is not pushed out by a busy chat, nor by repeats", async () => {
    const { outbox, line, clock, log } = await setUp({ NOTICES_MAX: 4 });
    await outbox.tell(to("quiet"), "Leak.");
    await outbox.tell(to("busy"), "Smoke.");
    for (let n = 0; n < 6; n++) await outbox.tell(to("busy"), "Tick.");
    line.isUp = true;
    await clock.advance(10_000);
    expect(line.got.sort()).toEqual(["busy: Smoke.", "busy: Tick.", "busy: Tick.", "quiet: Leak."]);
    expect(log.join()).toContain("NOTICES_MAX");
  });

  it("goes to each fallback once, when one can be reached, and is still kept", async () => {
    const { outbox, line, clock, runtime } = await setUp({ NOTICE_HA_SERVICE: "notify.phone", NOTICE_TOPIC: "alerts" });
    const down = new Error("Away.");
    const [notifyHome, publish] = [1, 2].map(() => vi.fn(async () => {}).mockRejectedValueOnce(down));
    runtime.agenda.connect({ notifyHome, mqtt: { publish } });
    await outbox.tell(to("a"), "Leak.");
    await clock.advance(30_000);
    expect(notifyHome.mock.calls).toEqual(Array(2).fill(["notify.phone", "Leak."]));
    expect(publish.mock.calls).toEqual(
      Array(2).fill(["alerts", '{"type":"notice","content":"Leak.","chat_id":"a","channel":"test"}']),
    );
    line.isUp = true;
    await clock.advance(10_000);
    expect(line.got).toEqual(["a: Leak."]);
  });
});

it("keeps a notice through a kill while its chat is slow, and repeats none that has just left", async () => {
  const { runtime, call, clock, folder, outbox, line } = await setUp();
  const cut = () => {
    const copy = tempFolder();
    cpSync(folder, copy, { recursive: true, filter: (path) => !statSync(path).isSocket() });
    return { folder: copy, clock: fakeClock(clock.now()) };
  };
  line.isUp = true;
  await outbox.tell(to("a"), "Quick.");
  expect(runtime.agenda.hasStored("outbox")).toBe(false);
  const held = [];
  runtime.bus.notify = () => new Promise((resolve) => held.push(resolve));
  await call("task_submit", { goal: "wait 2 seconds" });
  await expect.poll(async () => (await call("task_logs", {})).text, { interval: 2 }).toContain("step_begin");
  for (const say of ["Pills.", "Bins."]) await call("schedule_add", { when: { in_s: 2 }, steps: [{ say }] });
  await clock.advance(2000);
  await expect.poll(() => held.length, { interval: 2 }).toBe(3);
  const early = cut();
  await clock.advance(1000);
  const late = cut();
  for (const resolve of held) resolve(true);
  await clock.advance(10_000);
  expect([held.length, readFileSync(join(folder, "notices.json"), "utf8").includes("Pills")]).toEqual([3, false]);
  for (const options of [early, late]) {
    const next = await setUp({}, options);
    next.line.isUp = true;
    const heard = () =>
      next.clock.advance(5000).then(() =>
        next.line.got
          .join()
          .match(/Pills|Bins|completed/g)
          ?.sort(),
      );
    await expect.poll(heard, { interval: 2 }).toEqual(["Bins", "Pills", "completed"]);
  }
});
