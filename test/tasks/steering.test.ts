import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as z from "zod/mini";
import { unread } from "../../src/tasks/planned/steering/mail.js";
import { fakeClock, tempFolder } from "../support/basics.js";
import { mockLlm } from "../support/mock-llm.js";
import { startMote } from "../support/mote.js";

const OWNER = { channel: "test", sender: "owner", chat: "test", role: "owner" };
const MEMBER = { ...OWNER, sender: "member", role: "member" };
const MINUTE = 60_000;

const set = (name, action, value) => ({ tool: "device_set", args: { name, action, value } });
const write = (path, content, append) => ({ tool: "write_file", args: { path, content, append } });
const wait = (minutes) => ({ wait_s: minutes * 60 });
const WATERING = [set("valve", "open"), wait(10), set("valve", "close")];
const TWICE = [...WATERING, wait(10), ...WATERING];
const soon = (read) => expect.poll(read, { interval: 1, timeout: 5000 });

async function start(settings = {}, { clock = fakeClock(), valve: state = "closed", ...options } = {}) {
  const mote = await startMote({ TOOL_RATE_MAX: 100, ...settings }, { ...options, clock });
  const spec = { id: "valve", verbs: ["open", "close"], reports: ["value"], state: { value: state } };
  const valve = mote.add("valve", "Garden Valve", spec);
  const [pump, lamp] = [mote.add("switch", "Pump", { id: "pump" }), mote.add("light", "Lamp", { id: "lamp" })];
  const tool = (name, run) =>
    mote.runtime.registry.add({
      name,
      description: name,
      input: z.looseObject({}),
      effect: "act",
      role: "member",
      run,
    });
  tool("boom", () => ({ outcome: "failed", text: "It broke." }));
  const tasks = await mote.runtime.agenda.tasks();
  const submit = (steps, priority_level = 5, config = {}, caller = OWNER) => {
    const plan = steps.map((step, n) => ({ needs: n ? [n] : [], ...step }));
    return tasks.submit(
      { goal: `goal ${priority_level}`, priority_level, agent_config: { plan, ...config } },
      caller,
      () => true,
    );
  };
  const waits = (task) => tasks.logs(task, { kind: "step_begin" }).filter(({ text }) => text.startsWith("wait")).length;
  const begin = async (...request) => {
    const task = await submit(...request);
    await soon(() => waits(task)).toBe(1);
    return task;
  };
  const reaches = (task, status) => soon(() => task.status).toBe(status);
  const finish = async (...request) => {
    const task = await submit(...request);
    await soon(() => task.isFinished).toBe(true);
    return task;
  };
  const verbs = (device = valve) => device.sent.map(({ verb }) => verb);
  const result = (task) => tasks.view(task).result;
  const verdicts = (task) =>
    tasks.logs(task, { kind: "impact" }).flatMap(({ data }) => (data.verdict ? `${data.verdict} by ${data.by}` : []));
  mkdirSync(join(mote.folder, "workspace"), { recursive: true });
  const file = (name) => join(mote.folder, "workspace", name);
  return {
    ...mote,
    clock,
    tasks,
    valve,
    pump,
    lamp,
    tool,
    submit,
    begin,
    finish,
    reaches,
    waits,
    verbs,
    result,
    verdicts,
    file,
  };
}

describe("a leak alarm, with no model", () => {
  const urgent = { goal: "close the garden valve", priority_level: "urgent" };
  const rule = async ({ add, call }, step, role) => {
    const leak = add("binary_sensor", "Leak Sensor", { id: "leak", deviceClass: "moisture" });
    const made = await call("rule_add", { trigger: { device: "leak", is: "on" }, steps: [step] }, { role });
    expect(made.outcome, made.text).toBe("done");
    leak.report({ value: "on" });
  };

  test.each([
    ["an urgent task", ({ call }) => call("task_submit", urgent), "Task t2"],
    ["a rule's urgent task", (mote) => rule(mote, { tool: "task_submit", args: urgent }), "Task t2"],
    [
      "a member's rule's urgent task",
      (mote) => rule(mote, { tool: "task_submit", args: urgent }, "member"),
      "the task t2",
    ],
    ["a plain rule", (mote) => rule(mote, set("valve", "close")), "the rule"],
    ["a person", ({ say }) => say("close the garden valve", { role: "member" }), "a person"],
    ["a hand", ({ valve }) => valve.report({ value: "closed" }), "Something else"],
  ])("by %s closes the valve and terminates the watering", async (_, alarm, blame) => {
    const mote = await start({ TASKS_RUNNING_MAX: 1 });
    const watering = await mote.begin([set("pump", "on"), ...TWICE, set("pump", "off")]);
    await alarm(mote);
    await mote.reaches(watering, "cancelled");
    await soon(() => mote.runtime.home.get("valve").state.value).toBe("closed");
    await mote.clock.advance(60 * MINUTE);
    expect(mote.verbs().filter((verb) => verb === "open")).toHaveLength(1);
    expect(mote.verbs(mote.pump)).toEqual(["on", "off"]);
    expect(mote.verdicts(watering)).toEqual(["terminate by code"]);
    expect(mote.result(watering)).toContain(blame);
  });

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

  test("whatever is asked, no task steers an equal or a higher one, and the highest run first", async () => {
    let seed = 9;
    const random = (count) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % count;
    };
    const { submit, tasks, runtime } = await start({ TASKS_RUNNING_MAX: 2 });
    const live = () => tasks.list().filter(({ isFinished }) => !isFinished);
    const pick = () => live()[random(live().length)];
    const isAbove = (a, b) => a.priority > b.priority && (a.author.role === "owner" || b.author.role !== "owner");
    const faults = () =>
      live().flatMap((task) => {
        const active = live().filter(({ isActive }) => isActive);
        const rivals = active.filter(({ priority }) => priority >= task.priority);
        const isSpared = task.entries.some(({ data }) => data?.isSpared);
        const isWrong = task.isActive
          ? (!isSpared && active.some((other) => isAbove(other, task))) ||
            rivals.filter(({ priority }) => priority === task.priority).length > 2
          : task.status === "queued" && rivals.length < 2;
        return isWrong ||
          task.holds.some((hold) => tasks.list().some(({ id, isFinished }) => id === hold && isFinished))
          ? task.id
          : [];
      });
    const steer = async () => {
      const [actor, target, verb] = [pick(), pick(), ["pause", "resume", "cancel", "rollback"][random(4)]];
      const safe = live().filter((task) => !isAbove(actor, task));
      const args = random(3) ? { id: target.id } : { all: true };
      await runtime.toolbox.perform(
        { name: `task_${verb}`, args },
        { caller: actor.caller, signal: new AbortController().signal },
      );
      for (const { entries } of safe)
        expect(entries.filter(({ text }) => text?.includes(`by the task ${actor.id} `))).toEqual([]);
      if (verb === "cancel" && isAbove(actor, target)) expect(target.status).toBe("cancelled");
    };
    for (let round = 0; round < 50; round++) {
      await (live().length < 6 ? submit([wait(60)], 1 + random(3), {}, random(3) ? OWNER : MEMBER) : steer());
      await soon(faults).toEqual([]);
    }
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
    expect(unread(second)).toEqual([{ from: "mail from t3", text: "It rains.", untrusted: true }]);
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
