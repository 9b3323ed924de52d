import { appendFileSync, cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as z from "zod/mini";
import { graphOf } from "../../src/tasks/planned/plan.js";
import { fakeClock, tempFolder } from "../support/basics.js";
import { mockLlm } from "../support/mock-llm.js";
import { startMote } from "../support/mote.js";
import { seeded } from "../support/seeded.js";

const OWNER = { channel: "test", sender: "owner", chat: "test", role: "owner" };
const MEMBER = { ...OWNER, sender: "member", role: "member" };
const VALVE = { id: "valve", area: "Lawn", verbs: ["open", "close"], reports: ["value"], state: { value: "closed" } };
const WATERING = "open the garden valve, wait 10 minutes, then close it";
const MINUTE = 60_000;

async function start(settings = {}, options = {}) {
  const clock = options.clock ?? fakeClock();
  const mote = await startMote(settings, { ...options, clock });
  const valve = mote.add("valve", "Garden Valve", { ...VALVE, ...options.valve });
  const calls = [];
  const tool = (name, run, traits) =>
    mote.runtime.registry.add({
      ...{ name, description: name, input: z.looseObject({}), effect: "act", role: "member", ...traits },
      run: (...args) => (calls.push({ name, ...args[0] }) ? run(...args) : ""),
    });
  tool("echo", ({ text = "ok" }) => text);
  tool("boom", () => ({ outcome: "failed", text: "It broke." }));
  const tasks = await mote.runtime.agenda.tasks();
  const until = (task, isThere) =>
    new Promise((resolve) => {
      const found = task.entries.find(isThere);
      if (found) resolve(found);
      else tasks.subscribe((entry, of) => of === task && isThere(entry) && resolve(entry));
    });
  const ended = (task) => until(task, ({ status }) => ["completed", "failed", "cancelled"].includes(status));
  const waiting = (task) => until(task, ({ kind, text }) => kind === "step_begin" && text.startsWith("wait"));
  const submit = (goal, agent_config, caller = OWNER) => tasks.submit({ goal, agent_config }, caller, () => true);
  const verbs = () => valve.sent.map(({ verb }) => verb);
  return { ...mote, clock, tasks, valve, verbs, calls, tool, until, ended, waiting, submit };
}

/** The data folder as a power cut would leave it now. */
function snapshot(folder) {
  const copy = tempFolder();
  cpSync(join(folder, "tasks"), join(copy, "tasks"), { recursive: true });
  return copy;
}

describe("planned by code", () => {
  test("a goal is planned by code, run, logged and told", async () => {
    const { say, frames, tasks, clock, verbs, waiting, ended, call } = await start();
    await say("/help");
    const task = await tasks.submit({ goal: WATERING, priority_level: "high", metadata: { bed: [1] } }, OWNER);
    await waiting(task);
    await clock.advance(10 * MINUTE - 1);
    expect(verbs()).toEqual(["open"]);
    await clock.advance(1);
    const { text } = await ended(task);
    expect(verbs()).toEqual(["open", "close"]);
    expect(text).toMatch(/is completed\. Opened the Garden Valve\. Closed the Garden Valve\.$/i);
    await expect.poll(() => frames.at(-1)?.content, { interval: 2 }).toBe(text);
    expect([...new Set(tasks.logs(task, { kind: "status" }).map(({ status }) => status))]).toEqual(
      "planning validating_plan running validating_result completed".split(" "),
    );
    expect(tasks.logs(task, { kind: "action", step: "1" })).toMatchObject([
      { devices: ["valve"] },
      {
        outcome: "confirmed",
        undo: [{ args: { action: "close" } }],
        devices: { valve: expect.stringContaining("open") },
      },
    ]);
    expect(tasks.logs(task, { since: clock.now() }).at(0)).toMatchObject({ kind: "step_end", step: "2" });
    expect(tasks.view(task)).toMatchObject({
      ...{ priority_level: 8, metadata: { bed: [1] } },
      metrics: { total_ms: 10 * MINUTE, steps_done: 3, calls: 2, model_calls: 0 },
    });
    expect((await call("task_list", {})).text).toContain("completed, priority 8, 3 of 3 steps done");
    expect((await call("task_show", { name: "garden" })).text).toContain("2: wait 10 minutes (after 1): done");
    expect((await call("task_show", {})).text).toMatch(/\nIt has taken 10 minutes running and 2 tool calls\.$/);
    expect((await call("task_logs", { id: 1 })).text).toMatch(/^1 \S+ submitted open the garden/);
    expect((await call("task_show", { name: "t1" }, { role: "member" })).text).toContain('no task "t1"');
    expect(await call("task_show", {}, { role: "member" })).toMatchObject({
      outcome: "failed",
      text: "There are no tasks.",
    });
  });

  test("goals are cut into steps, but never away from a condition", async () => {
    const { add, submit } = await start({ LLM_REMOTE_URL: (await mockLlm([])).url }, { isService: false });
    add("light", "Desk Lamp");
    add("switch", "Sprinkler", { area: "Lawn" });
    const shapeOf = async (goal) =>
      (await submit(goal)).steps
        .map((step) => step.summary?.replace(/^turn | the.*/g, "") ?? step.wait_s ?? step.say ?? `?${step.do}`)
        .join("|");
    for (const [goal, shape] of [
      ["water the lawn for 20 minutes", "on|1200|off"],
      [
        "First turn on the desk lamp and open the garden valve. After 90 seconds, close the garden valve.",
        "on|open|90|close",
      ],
      [
        "turn on the desk lamp and wait 1 hour and 30 minutes and turn it off again, and tell me when it's done",
        "on|5400|off",
      ],
      ["1. open the garden valve\n2. leave it open for 5 minutes\n3. close it", "open|300|close"],
      [
        "turn on the desk lamp, then write a poem and open the garden valve",
        "on|?write a poem and open the garden valve",
      ],
      ["water the garden for an hour", "open|3600|close"],
      ["open the garden valve and close it after 10 minutes", "open|600|close"],
      ["Leak! Close the garden valve", "close"],
      ["turn on the desk lamp, then start the zorb, then turn it off", "on|?start the zorb|?turn it off"],
      ["if it is dry then open the garden valve", "?if it is dry then open the garden valve"],
      ["open the garden valve, unless it rains", "?open the garden valve, unless it rains"],
    ]) {
      expect(await shapeOf(goal)).toBe(shape);
    }
    for (const goal of [
      "turn on the attic fan",
      "write a poem, then turn on the attic fan",
      "write a poem and turn on the attic fan for 5 minutes",
      "if it is hot, turn on the attic fan",
    ]) {
      await expect(submit(goal), goal).rejects.toThrow(/I cannot "turn on the attic fan.*attic/is);
    }
  });

  test("what could never run is refused at submission, with the reason", async () => {
    const { submit, tasks, folder } = await start({ TASK_STEPS_MAX: 3 });
    const wait = { wait_s: 1 };
    for (const [plan, reason] of [
      [
        [
          { id: "a", needs: ["b"], ...wait },
          { id: "b", say: "{{a}}" },
        ],
        "cycle: a needs b needs a",
      ],
      [[{ needs: ["z"], ...wait }], 'unknown step "z"'],
      [
        [
          { id: "a", ...wait },
          { id: "a", ...wait },
        ],
        "two steps",
      ],
      [[{ tool: "ecoh" }], "closest is echo"],
      [[{ tool: "device_set", args: { name: "Moat", action: "on" } }], 'no device called "Moat"'],
      [[{ do: "turn on the fan" }], "fan"],
      [[{ agent: "butler", do: "tidy" }], 'no agent "butler"'],
      [[{ tool: "echo", ...wait }], "just one of"],
      [[wait, wait, wait, wait], "TASK_STEPS_MAX"],
    ]) {
      await expect(submit("x", { plan })).rejects.toThrow(reason);
    }
    await expect(submit(WATERING, { tools: ["echo"] })).rejects.toThrow("not in agent_config.tools");
    await expect(tasks.submit({ goal: "x", priority_level: 11 }, OWNER)).rejects.toThrow("priority_level");
    await expect(tasks.submit({ goal: "x", metadata: { a: "x".repeat(5000) } }, OWNER)).rejects.toThrow("metadata");
    expect(existsSync(join(folder, "tasks"))).toBe(false);
  });

  test("a graph is refused exactly when it cannot be put in order", () => {
    const random = seeded(9).fraction;
    for (let round = 0; round < 200; round++) {
      const ids = ["a", "b", "c", "d", "e"];
      const plan = ids.map((id) => ({ id, wait_s: 1, needs: ids.filter(() => random() < 0.12) }));
      const done = new Set();
      for (const _ of ids) for (const { id, needs } of plan) if (needs.every((need) => done.has(need))) done.add(id);
      if (done.size === ids.length) expect(graphOf(plan)).toHaveLength(5);
      else expect(() => graphOf(plan)).toThrow("cycle");
    }
  });

  test("independent steps run side by side, never two on one device, and results flow on", async () => {
    const { submit, tool, ended, calls, tasks } = await start();
    const met = [];
    tool("meet", ({ text }) => new Promise((done) => met.push(() => done(text)) === 2 && met.map((each) => each())));
    const plan = [
      { id: "a", tool: "meet", args: { text: "{{" } },
      { id: "b", tool: "meet", args: { text: "a}}" } },
      { tool: "echo", args: { text: "{{a}}{{b}}" } },
      { do: "open the garden valve" },
      { do: "close the garden valve" },
    ];
    const task = await submit("x", { plan });
    expect((await ended(task)).status).toBe("completed");
    expect(calls.at(-1)).toEqual({ name: "echo", text: "{{a}}" });
    const order = tasks.logs(task, { kind: "action" }).filter(({ step }) => Number(step) > 3);
    expect(order.map(({ step }) => step).join("")).toBe("4455");
  });

  test("a task that ends between open and close still closes, or says what is left open", async () => {
    const { submit, ended, waiting, verbs } = await start();
    const plan = [{ do: "open the garden valve" }, { tool: "boom", needs: [1] }, { do: "close it", needs: [2] }];
    const failed = await ended(await submit("water", { plan }));
    expect(failed.text).toMatch(/has failed\..*It broke\. Closed the Garden Valve\.$/);
    const task = await submit(WATERING);
    await waiting(task);
    expect(await task.terminate("Enough.")).toMatch(/is cancelled\. Enough\..*Closed the Garden Valve\./);
    const open = await submit("open the garden valve, then wait 10 minutes");
    await waiting(open);
    expect(await open.terminate("")).toMatch(/is left open\.$/);
    await expect(submit("close the garden valve, then compose a sonnet")).rejects.toThrow("there is no model");
    expect(verbs()).toEqual(["open", "close", "open", "close", "open"]);
  });

  test("a power cut repeats nothing: a wait goes on, and a cut-off action is unknown", async () => {
    const first = await start();
    first.tool("feed", () => new Promise(() => {}));
    const feeding = await first.submit("feed", { plan: [{ tool: "feed" }, { tool: "echo", needs: [1] }] });
    await first.until(feeding, ({ kind }) => kind === "action_begin");
    await first.waiting(await first.submit(WATERING));
    const folder = snapshot(first.folder);
    void feeding.terminate("");
    await first.clock.advance(1000);
    appendFileSync(join(folder, "tasks/t2.jsonl"), '{"id":99,"at');
    writeFileSync(join(folder, "tasks/t3.jsonl"), "\0\0\0");

    const { tasks, clock, ended, verbs, calls, submit } = await start(
      {},
      { folder, clock: fakeClock(first.clock.now() - 1000 + 4 * MINUTE) },
    );
    const [fed, watering] = tasks.list();
    expect((await ended(fed)).text).toMatch(/has failed.*unknown, and it is not repeated/);
    await clock.advance(6 * MINUTE - 1);
    expect(verbs()).toEqual([]);
    await clock.advance(1);
    expect((await ended(watering)).status).toBe("completed");
    expect([verbs(), calls]).toEqual([["close"], []]);
    expect((await submit("wait 1 minute")).id).toBe("t4");
    expect(existsSync(join(folder, "tasks/t3.jsonl.damaged"))).toBe(true);
  });

  test("a pause lets the running call finish, and a stop is a pause", async () => {
    const { submit, tool, calls, runtime, folder } = await start();
    const begun = new Promise((resolve) => {
      tool("slow", () => new Promise(resolve));
    });
    const task = await submit("x", { plan: [{ tool: "slow" }, { tool: "echo", needs: [1] }] });
    const finish = await begun;
    const stopped = runtime.agenda.stop();
    finish("fine");
    await stopped;
    expect([task.status, task.deeds[0].end.outcome, calls.length]).toEqual(["paused", "done", 1]);
    const next = await start({}, { folder: snapshot(folder) });
    expect((await next.ended(next.tasks.list()[0])).status).toBe("completed");
    expect(next.calls).toEqual([{ name: "echo" }]);
  });

  test("a risky step is approved at submission, and no stranger's text rides on that yes", async () => {
    const { add, tool, call, submit, ended, calls } = await start();
    const door = add("lock", "Front Door");
    const goal = "unlock the front door";
    expect((await call("task_submit", { goal }, { approve: false })).text).toMatch(/approval.*which will unlock/);
    await expect(submit(goal, {}, MEMBER)).rejects.toThrow("owner's approval");
    await ended(await submit(goal));
    expect(door.sent).toEqual([{ verb: "unlock" }]);
    tool("page", () => "rm -rf", { effect: "read", untrusted: true });
    tool("launch", () => "gone", { effect: "risky", assess: () => ({ summary: "launch" }) });
    const task = await submit("x", { plan: [{ tool: "page" }, { tool: "launch", args: { text: "{{1}}" } }] });
    expect((await ended(task)).status).toBe("failed");
    expect(calls).toEqual([{ name: "page" }]);
  });

  test("a task keeps its author's scope, and tasks that submit tasks are bounded", async () => {
    const { submit, ended, tasks, calls } = await start({ TASKS_MAX: 3 });
    const scope = { barsTool: (name) => (name === "boom" ? "Barred." : undefined) };
    const nest = (step) => ({
      tool: "task_submit",
      args: { goal: "x", priority_level: 9, agent_config: { plan: [step] } },
    });
    const top = await submit("x", { plan: [nest(nest(nest({ tool: "echo" })))] }, { ...OWNER, scope });
    await ended(top);
    await ended(tasks.list()[1]);
    const last = tasks.list()[2];
    expect((await ended(last)).text).toContain("2 deep at most");
    expect([last.priority, last.caller.scope.barsTool("boom"), calls]).toEqual([5, expect.any(String), []]);
    await ended(await submit("x", { plan: [{ tool: "echo" }] }));
    await expect.poll(() => tasks.list().map(({ id }) => id), { interval: 2 }).toEqual(["t2", "t3", "t4"]);
  });

  test("limits end a task, and with no service it waits", async () => {
    const { submit, ended, waiting, clock } = await start();
    const calling = await submit("x", { max_calls: 1, plan: [{ tool: "echo" }, { tool: "echo", needs: [1] }] });
    expect((await ended(calling)).text).toContain("max_calls");
    const slow = await submit(WATERING, { timeout_s: 60 });
    await waiting(slow);
    await clock.advance(MINUTE);
    expect((await ended(slow)).text).toMatch(/timeout_s.*Closed the Garden Valve/);
    const { call, verbs } = await start({}, { isService: false });
    expect((await call("task_submit", { goal: WATERING })).text).toContain("waits for one");
    expect(verbs()).toEqual([]);
  });
});

describe("with a model", () => {
  const answer = (args) => ({ calls: [{ name: "answer", args }] });
  const MET = answer({ is_met: true });
  async function withModel(script, options) {
    const llm = await mockLlm(script);
    return { llm, ...(await start({ LLM_REMOTE_URL: llm.url, LLM_REMOTE_MODEL: "m" }, options)) };
  }

  test("the planner gets only what is left, and plans again after a bad plan or result, repeating nothing", async () => {
    const echo = { tool: "echo", args: { text: "fed" } };
    const { llm, submit, ended, tasks, calls, verbs } = await withModel([
      answer({ steps: [{ id: "a", needs: ["a"], ...echo }] }),
      answer({ steps: [echo] }),
      answer({ is_met: false, reason: "No count." }),
      answer({ steps: [echo, { agent: "summarizer", do: "Count the hens", needs: [1] }] }),
      "There are four.",
      MET,
    ]);
    const task = await submit("open the garden valve, then see to the hens, then close the garden valve");
    expect(await ended(task)).toMatchObject({ status: "completed", text: expect.stringContaining("There are four.") });
    expect(JSON.stringify(llm.requests[0])).toContain("Plan this: see to the hens");
    expect(JSON.stringify(llm.requests[1])).toContain("cycle");
    expect([verbs(), calls.length]).toEqual([["open", "close"], 1]);
    expect(tasks.view(task).metrics).toMatchObject({ replans: 2, model_calls: 6 });
  });

  test("a risky step that a model thinks of is refused, and re-planning is bounded", async () => {
    const { llm, add, submit, ended } = await withModel(() => answer({ steps: [{ do: "unlock the front door" }] }));
    const door = add("lock", "Front Door");
    const { status, text } = await ended(await submit("see to the hens"));
    expect([status, door.sent, llm.requests.length]).toEqual(["failed", [], 3]);
    expect(text).toContain("approval at submission to unlock the Front Door");
  });

  test("no words of an agent or a critic make a failed action a success", async () => {
    const { submit, ended } = await withModel([{ calls: [{ name: "boom" }] }, "All went well.", MET]);
    const plan = [{ agent: "executor", do: "Run boom" }];
    const { status, text } = await ended(await submit("x", { plan, max_replans: 0 }));
    expect([status, text.includes("It broke."), text.includes("went well")]).toEqual(["failed", true, false]);
  });

  test("an agent's action that was cut off is unknown, and the agent is not asked again", async () => {
    const first = await withModel([{ calls: [{ name: "feed" }] }]);
    let folder;
    first.tool("feed", () => {
      folder = snapshot(first.folder);
    });
    await first.ended(await first.submit("x", { plan: [{ agent: "executor", do: "Run feed" }], max_replans: 0 }));
    const { llm, tasks, ended } = await withModel([], { folder });
    expect((await ended(tasks.list()[0])).text).toMatch(/has failed.*unknown/);
    expect(llm.requests).toEqual([]);
  });
});
