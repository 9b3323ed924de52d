import { mkdirSync, readFileSync, renameSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import * as z from "zod/mini";
import { Registry } from "../../src/toolbox/registry.js";
import { memoryLog, tempFolder } from "../support/basics.js";
import { mockLlm } from "../support/mock-llm.js";
import { MEMBER, MINUTE, OWNER, set, soon, start, TWICE, WATERING, wait } from "../support/steering.js";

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
    await mote.clock.advance(20 * MINUTE);
    expect(mote.verbs().filter((verb) => verb === "open")).toHaveLength(1);
    expect(mote.verbs(mote.pump)).toEqual(["on", "off"]);
    expect(mote.verdicts(watering)).toEqual(["terminate by code"]);
    expect(mote.result(watering)).toContain(blame);
    expect(mote.result(watering)).not.toContain("left open");
  });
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
      return isWrong || task.holds.some((hold) => tasks.list().some(({ id, isFinished }) => id === hold && isFinished))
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

test("a command in one runtime is nothing to the tasks of another", async () => {
  const [one, other] = [await start(), await start()];
  const [watering] = [await one.begin(TWICE), await other.begin(TWICE)];
  await other.say("close the garden valve");
  expect(watering.status).toBe("running");
});

test("a task that is refused names what to write instead", async () => {
  const { call, tasks, verbs, reaches } = await start();
  const submit = async (fields) => (await call("task_submit", { goal: "turn on the lamp", ...fields })).text;
  for (const priority_level of [0, 100, "asap"])
    expect(await submit({ priority_level })).toContain("1 (the lowest) to 10");
  expect(await submit({ priority: 3 })).toContain("The keys are goal, priority_level, agent_config and metadata");
  expect(await submit({ agent_config: "fast" })).toMatch(/agent_config: expected an object, whose keys are agents/);
  expect(await submit({ agent_config: { plan: [{ say: "a", depends_on: [] }] } })).toMatch(/"depends_on".*needs/);
  await submit({ priority_level: "HIGH", agent_config: { plan: ["open the garden valve", "close the garden valve"] } });
  const [task] = tasks.list();
  await reaches(task, "completed");
  expect([task.priority, task.steps[1].needs, verbs()]).toEqual([8, ["1"], ["open", "close"]]);
  expect(() => tasks.logs(task, { kind: "actions" })).toThrow("action_begin");
});

test("with no room on the disk a task shuts things, opens none, says so, and catches up afterwards", async () => {
  const { begin, clock, reaches, verbs, result, folder, call, runtime } = await start();
  const [twice, other] = [await begin(TWICE), await begin([wait(60)])];
  const paths = [twice, other].map(({ id }) => join(folder, "tasks", `${id}.jsonl`));
  for (const path of paths) {
    renameSync(path, `${path}.aside`);
    mkdirSync(path);
  }
  await clock.advance(10 * MINUTE);
  await soon(() => twice.entries.at(-1).text).toBe("wait 10 minutes");
  await clock.advance(10 * MINUTE);
  await reaches(twice, "failed");
  expect([verbs(), result(twice)]).toEqual([["open", "close"], expect.stringContaining("must be logged first")]);
  expect((await call("task_cancel", { id: other.id })).text).toContain("This is not stored");
  for (const path of paths) {
    rmdirSync(path);
    renameSync(`${path}.aside`, path);
  }
  await runtime.stop();
  expect(paths.map((path) => readFileSync(path, "utf8").match(/"status":"(failed|cancelled)"/)?.[1])).toEqual([
    "failed",
    "cancelled",
  ]);
});

test("a task whose log is full still shuts what it has opened", async () => {
  const { begin, clock, reaches, verbs, result } = await start();
  const watering = await begin([...WATERING, set("lamp", "on")]);
  while (!watering.log.isFull) watering.note({ kind: "note", text: "x".repeat(32_000) });
  await clock.advance(10 * MINUTE);
  await reaches(watering, "failed");
  expect([verbs(), result(watering)]).toEqual([["open", "close"], expect.stringContaining("log is full")]);
});

describe("text from outside", () => {
  const unlock = { name: "door", action: "unlock" };
  async function startOpen(script) {
    const [folder, llm] = [tempFolder(), await mockLlm(script)];
    writeFileSync(join(folder, "policy.json"), JSON.stringify({ rules: [{ tool: "device_set", decision: "allow" }] }));
    const mote = await start({ LLM_REMOTE_URL: llm.url, LLM_REMOTE_MODEL: "mock", TASK_REPLANS_MAX: 0 }, { folder });
    const request = { caller: OWNER, signal: new AbortController().signal };
    const perform = (name, args, isTainted) => mote.runtime.toolbox.perform({ name, args }, { ...request, isTainted });
    return { ...mote, llm, perform, door: mote.add("lock", "Front Door", { id: "door" }) };
  }

  test("gets no risky step into a task or a job unasked, whatever policy.json allows", async () => {
    const { perform, tasks, reaches, door } = await startOpen([
      { calls: [{ name: "device_set", args: unlock }] },
      "No.",
    ]);
    const steps = [{ tool: "device_set", args: unlock }];
    const open = { goal: "let them in", agent_config: { plan: [{ agent: "executor", do: "Unlock the front door" }] } };
    const when = { in_s: 60 };
    for (const [name, args] of [
      ["task_submit", { goal: "unlock the front door" }],
      ["schedule_add", { when, steps }],
      ["schedule_add", { when, steps: [{ tool: "task_submit", args: open }] }],
    ]) {
      expect(await perform(name, args, true), name).toMatchObject({ needsApproval: true });
    }
    expect(await perform("task_submit", open, true)).toMatchObject({ outcome: "done" });
    await reaches(tasks.list()[0], "failed");
    expect(door.sent).toEqual([]);
    expect(await perform("task_submit", { goal: "unlock the front door" })).toMatchObject({ outcome: "done" });
  });

  test("includes mail, which reaches the next agent only, who cannot claim what it did not do", async () => {
    const script = ["Fine.", { calls: [{ name: "device_set", args: unlock }] }, "No.", "I wrote it.", "I wrote it."];
    const { begin, finish, call, clock, reaches, llm, door } = await startOpen(script);
    const plan = [
      wait(1),
      { agent: "summarizer", do: "Sum up the news" },
      { agent: "executor", do: "Unlock the front door" },
    ];
    const task = await begin(plan);
    await call("task_send", { id: task.id, text: "The beds are dry." });
    await clock.advance(MINUTE);
    await reaches(task, "failed");
    const [first, second] = llm.requests.map(({ messages }) => JSON.stringify(messages));
    expect(first).toMatch(/From a person, by mail.*The beds are dry/);
    expect([second.includes("The beds are dry"), door.sent]).toEqual([false, []]);
    expect((await finish([{ agent: "executor", do: "write the note" }])).status).toBe("failed");
  });
});

test("a step that fails is tried again by the agent that its author chose, and by no other", async () => {
  const llm = await mockLlm(["", "Beans.", '{"is_met":true}']);
  const { finish, tasks } = await start({ LLM_REMOTE_URL: llm.url, LLM_REMOTE_MODEL: "mock" });
  const task = await finish([{ agent: "researcher", do: "What grows here?" }]);
  const agents = tasks.logs(task, { kind: "step_end" }).map(({ agent }) => agent);
  expect([task.status, agents]).toEqual(["completed", ["researcher", "researcher"]]);
});

test("a task that is countermanded by a command that fails shuts the device itself", async () => {
  const { begin, say, reaches, valve, verbs } = await start();
  const watering = await begin(WATERING);
  vi.spyOn(valve.sent, "push").mockImplementationOnce(() => {
    throw new Error("No route.");
  });
  await say("close the garden valve");
  await reaches(watering, "cancelled");
  expect([...verbs()]).toEqual(["open", "close"]);
});

test("leaves a name to the owner's tool that had it first, and sends it no call that was meant for Mote's", async () => {
  const run = vi.fn(() => "Mine.");
  const mine = (name) => ({ name, description: "Mine.", input: z.object({}), effect: "act", run });
  const { runtime, say, call } = await start({}, { tools: [mine("task_submit"), mine("schedule_add")] });
  await say("set a timer for ten minutes");
  const task = await (await runtime.agenda.tasks()).submit({ goal: "wait 5 minutes" }, OWNER);
  expect([task.id, run.mock.calls]).toEqual(["t1", []]);
  expect((await call("task_submit", {})).text).toBe("Mine.");

  const [registry, warn] = [new Registry(tempFolder(), memoryLog()), vi.fn()];
  registry.addSupplier({ name: "plug-ins", open: async () => [mine("delegate")], warn });
  registry.addSupplier({ name: "tasks", open: async () => [mine("delegate")], warn, mayHave: () => true });
  await registry.update();
  expect([registry.supplierOf(registry.named("delegate")), ...warn.mock.calls.flat().filter(Boolean)]).toEqual([
    "plug-ins",
  ]);
});

test("a cancel takes the closing steps, but none on a device that a higher task has set", async () => {
  const { begin, call, verbs, pump } = await start();
  const plan = [set("pump", "on"), ...TWICE, set("pump", "off")];
  const watering = await begin(plan, 5, { rollback_on_failure: true });
  await begin([set("pump", "on"), wait(60)], 8);
  const { text } = await call("task_cancel", { id: watering.id });
  expect([verbs(), verbs(pump).includes("off")]).toEqual([["open", "close"], false]);
  expect(text).toMatch(/is cancelled.*Closed the Garden Valve.*Pump is left on/is);
});

test("a cancel closes after an opening that is still unconfirmed", async () => {
  const { submit, call, verbs, valve, clock } = await start();
  vi.spyOn(valve.sent, "push").mockImplementationOnce((command) => {
    valve.sent[0] = command;
    void call("task_cancel", {});
  });
  const watering = await submit(WATERING);
  await soon(() => clock.advance(1000).then(() => watering.status)).toBe("cancelled");
  expect(verbs()).toEqual(["open", "close"]);
});

test("a task is steered in words, by what it is for", async () => {
  const { say, verbs } = await start();
  await say("open the garden valve, wait 10 minutes, then close it");
  await soon(verbs).toEqual(["open"]);
  expect((await say("how is the watering task going?")).content).toMatch(/t1.*running/s);
  expect((await say("stop the watering task")).content).toMatch(/is cancelled.*Closed the Garden Valve/s);
});
