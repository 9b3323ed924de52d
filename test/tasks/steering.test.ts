import { describe, expect, test } from "vitest";

import { MEMBER, MINUTE, OWNER, set, soon, start, TWICE, wait } from "../support/steering.js";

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
