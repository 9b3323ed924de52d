import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { unread } from "../../src/tasks/planned/steering/mail.js";
import { tempFolder } from "../support/basics.js";
import { mockLlm } from "../support/mock-llm.js";

import { MEMBER, MINUTE, set, soon, start, TWICE, WATERING, wait, write } from "../support/steering.js";

describe("a countermand", () => {
  test("counts while the valve is shut between two rounds, and a lamp does not", async () => {
    const { begin, call, clock, waits, reaches, verbs } = await start();
    const watering = await begin([set("lamp", "on"), ...TWICE]);
    await call("device_set", { name: "lamp", action: "off" });
    await call("device_set", { name: "valve", action: "open" });
    await clock.advance(10 * MINUTE);
    await soon(() => waits(watering)).toBe(2);
    await call("device_set", { name: "valve", action: "close" });
    await reaches(watering, "cancelled");
    expect(verbs()).toEqual(["open", "open", "close", "close"]);
  });

  test("waits for no slow call, but lands after a command to its own device", async () => {
    const { submit, tool, add, reaches, lamp } = await start();
    const [slow, sending, landed] = [[], [], []];
    tool("slow", () => new Promise((resolve) => slow.push(resolve)));
    const send = async ({ verb }) => {
      if (verb === "on") await new Promise((resolve) => sending.push(resolve));
      landed.push(verb);
    };
    add("switch", "Tap", { id: "tap", reports: [], send });
    const low = await submit([{ tool: "slow" }, { ...set("tap", "on"), needs: [] }]);
    await soon(() => slow.length + sending.length).toBe(2);
    const high = await submit([set("lamp", "on"), set("tap", "off")], 10);
    await soon(() => lamp.sent.length + high.deeds.length).toBe(3);
    sending[0]();
    await reaches(high, "completed");
    expect(landed).toEqual(["on", "off"]);
    slow[0]("ok");
    await reaches(low, "cancelled");
  });
});

describe("impact control", () => {
  test("a held task closes its valve on time, through nested interruptions and a power cut", async () => {
    const before = await start();
    await before.begin([...WATERING, set("lamp", "on")], 2);
    await before.begin([wait(30)], 5);
    await before.begin([wait(20)], 9);
    const folder = tempFolder();
    cpSync(join(before.folder, "tasks"), join(folder, "tasks"), { recursive: true });
    const { tasks, clock, reaches, verbs, verdicts, lamp, waits } = await start({}, { folder, valve: "open" });
    const [low, middle, top] = tasks.list();
    await soon(() => waits(top)).toBe(2);
    expect([low.holds, middle.holds]).toEqual([["t2", "t3"], ["t3"]]);
    await clock.advance(10 * MINUTE - 1);
    expect(verbs()).toEqual([]);
    await clock.advance(1);
    await soon(verbs).toEqual(["close"]);
    await clock.advance(10 * MINUTE);
    await soon(() => waits(middle)).toBe(2);
    expect([low.holds, lamp.sent]).toEqual([["t2"], []]);
    await clock.advance(10 * MINUTE);
    await reaches(low, "completed");
    expect([verbs(), verbs(lamp), verdicts(low)]).toEqual([["close"], ["on"], ["resume by code", "resume by code"]]);
  });

  test("what was only read restarts a task, unless that would repeat an action", async () => {
    const { begin, finish, reaches, verdicts, waits, result } = await start();
    const look = { tool: "device_get", args: { name: "lamp" } };
    const [reader, actor] = [await begin([look, wait(1)]), await begin([look, set("pump", "on"), wait(1)])];
    await finish([set("lamp", "on")], 8);
    await reaches(actor, "cancelled");
    await soon(() => waits(reader)).toBe(2);
    expect([verdicts(reader), reader.deeds.length]).toEqual([["restart by code"], 2]);
    expect([verdicts(actor), result(actor)]).toEqual([["terminate by fallback"], expect.stringContaining("no model")]);
  });

  test.each([
    [{ calls: [{ name: "answer", args: { verdict: "resume" } }] }, "resume by model"],
    ["hang", "terminate by fallback"],
  ])("a shared file is for a model to judge, in time", async (reply, verdict) => {
    const llm = await mockLlm([reply]);
    const { begin, finish, clock, verdicts } = await start({ LLM_REMOTE_URL: llm.url, LLM_REMOTE_MODEL: "m" });
    const low = await begin([write("a.txt", "low\n"), wait(5)]);
    await finish([write("a.txt", "high\n", true)], 8);
    await soon(() => llm.requests.length).toBe(1);
    if (reply === "hang") await clock.advance(20_000);
    await soon(() => verdicts(low)).toEqual([verdict]);
  });
});

describe("steering", () => {
  test("a person pauses, resumes and cancels what they can see", async () => {
    const { begin, call, clock, verbs, reaches } = await start();
    const owners = await begin(WATERING);
    const members = await begin([wait(60)], 10, {}, MEMBER);
    expect(owners.status).toBe("running");
    expect((await call("task_pause", { id: "t1" }, { role: "member" })).text).toContain('no task "t1"');
    await call("task_cancel", { all: true }, { role: "member" });
    expect([owners.status, members.status]).toEqual(["running", "cancelled"]);
    expect((await call("task_pause", {})).text).toMatch(/is paused\. The Garden Valve is left open/i);
    await clock.advance(20 * MINUTE);
    expect(verbs()).toEqual(["open"]);
    await begin([wait(60)], 9);
    await call("task_resume", { id: ["t1"] });
    await reaches(owners, "completed");
  });

  test("equals start in order, and a task cannot submit its way up", async () => {
    const { begin, submit, call, tasks, reaches } = await start({ TASKS_RUNNING_MAX: 1, TASK_IMPACT_CONTROL: false });
    const args = {
      goal: "g",
      priority_level: 10,
      agent_config: { plan: [{ tool: "task_cancel", args: { all: true } }] },
    };
    await begin([{ tool: "task_submit", args }, wait(1)]);
    const [third, high] = [await submit([wait(1)]), await submit([wait(1)], 8)];
    await call("task_cancel", { id: "t1" });
    await reaches(high, "running");
    await call("task_cancel", { id: high.id });
    await reaches(third, "running");
    expect(tasks.list()[1]).toMatchObject({ priority: 5, status: "completed" });
  });

  test("mail is bounded, and never trusted", async () => {
    const { begin, finish, call } = await start({ TASK_IMPACT_CONTROL: false });
    const [first, second] = [await begin([wait(1)]), await begin([wait(1)], 9)];
    await finish([{ tool: "task_send", args: { all: true, text: "It rains." } }], 1);
    expect(unread(second)).toEqual([{ from: "t3, by mail", text: "It rains.", untrusted: true }]);
    for (let n = 1; n < 16; n++) await call("task_send", { id: "t1", text: `${n}` });
    expect(await call("task_send", { id: "t1", text: "more" })).toMatchObject({
      outcome: "failed",
      text: expect.stringContaining("queue is full"),
    });
    expect(unread(first)).toHaveLength(16);
  });
});

describe("rollback", () => {
  test("restores files of any size, skips what has changed, lists the rest, and undoes nothing twice", async () => {
    const { finish, call, file, tool, lamp, pump, verbs } = await start();
    tool("ring", () => "Rang.");
    const large = "x".repeat(100_000);
    const before = { "small.txt": "one\n", "large.txt": large, "log.txt": `${large}\n`, "theirs.txt": "old" };
    for (const [name, content] of Object.entries(before)) writeFileSync(file(name), content);
    await finish([
      ...[
        write("new.txt", "a"),
        write("new.txt", "b", true),
        write("large.txt", "gone"),
        write("log.txt", "more\n", true),
      ],
      { tool: "edit_file", args: { path: "small.txt", old_string: "one", new_string: "two" } },
      ...[
        write("theirs.txt", "mine"),
        { tool: "ring" },
        set("lamp", "on"),
        set("pump", "on"),
        set("valve", "open"),
        set("valve", "close"),
      ],
    ]);
    writeFileSync(file("theirs.txt"), "edited");
    pump.report({ value: "off" });
    expect(await call("task_rollback", { id: "t1" }, { approve: false })).toMatchObject({
      needsApproval: true,
      text: expect.stringContaining('delete "new.txt"'),
    });
    const { text } = await call("task_rollback", { id: "t1", to: "start" });
    expect(text).toMatch(
      /partly rolled back.*Pump has been changed since.*ring has no undo.*theirs.txt has been changed since/i,
    );
    const contents = Object.fromEntries(Object.keys(before).map((name) => [name, readFileSync(file(name), "utf8")]));
    expect(contents).toEqual({ ...before, "theirs.txt": "edited" });
    expect(existsSync(file("new.txt"))).toBe(false);
    expect((await call("task_rollback", { id: "t1" })).text).toContain("is not rolled back");
    expect([verbs(), verbs(lamp), verbs(pump)]).toEqual([["open", "close", "close"], ["on", "off"], ["on"]]);
  });

  test("goes to a time or a log id, and the task takes those steps again", async () => {
    const { begin, call, clock, waits, verbs, lamp, reaches } = await start();
    const task = await begin([
      set("lamp", "set", 20),
      wait(1),
      set("lamp", "set", 60),
      set("valve", "open"),
      set("valve", "close"),
      wait(1),
    ]);
    await clock.advance(MINUTE);
    await soon(() => waits(task)).toBe(2);
    for (const to of [999, "soon", "2030-02-30T10:00", "2999-01-01T00:00:00Z"]) {
      expect((await call("task_rollback", { id: "t1", to })).outcome).toBe("refused");
    }
    expect((await call("task_rollback", { id: "t1", to: "last_success" })).text).toContain("nothing to undo");
    expect((await call("task_rollback", { id: "t1", to: "30 seconds ago" })).text).toContain("It is paused");
    expect(lamp.sent.at(-1)).toEqual({ verb: "set", value: 20 });
    await call("task_resume", { id: "t1" });
    await soon(() => waits(task)).toBe(3);
    await clock.advance(MINUTE);
    await soon(() => waits(task)).toBe(4);
    await clock.advance(MINUTE);
    await reaches(task, "completed");
    expect(verbs()).toEqual(["open", "close", "close", "open", "close"]);
    await call("task_rollback", { id: "t1", to: 2 });
    expect(lamp.sent.at(-1)).toEqual({ verb: "off" });
  });

  test("on failure it is automatic, and unlocks nothing", async () => {
    const { finish, add, file, verbs, result, call } = await start();
    const door = add("lock", "Door", { id: "door", state: { value: "unlocked" } });
    const steps = [write("a.txt", "a"), set("door", "lock"), set("valve", "open"), { tool: "boom" }];
    const task = await finish(steps, 5, { rollback_on_failure: true });
    expect([task.status, verbs(), verbs(door), existsSync(file("a.txt"))]).toEqual([
      "failed",
      ["open", "close"],
      ["lock"],
      false,
    ]);
    expect(result(task)).toMatch(/Not undone: lock the Door \(it takes an owner's approval/i);
    await call("task_rollback", { id: "t1" });
    expect(verbs(door)).toEqual(["lock", "unlock"]);
  });
});
