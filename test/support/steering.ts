import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import * as z from "zod/mini";
import { fakeClock } from "./basics.js";
import { startMote } from "./mote.js";

export const OWNER = { channel: "test", sender: "owner", chat: "test", role: "owner" };
export const MEMBER = { ...OWNER, sender: "member", role: "member" };
export const MINUTE = 60_000;

export const set = (name, action, value) => ({ tool: "device_set", args: { name, action, value } });
export const write = (path, content, append) => ({ tool: "write_file", args: { path, content, append } });
export const wait = (minutes) => ({ wait_s: minutes * 60 });
export const WATERING = [set("valve", "open"), wait(10), set("valve", "close")];
export const TWICE = [...WATERING, wait(10), ...WATERING];
export const soon = (read) => expect.poll(read, { interval: 1, timeout: 20_000 });

export async function start(settings = {}, { clock = fakeClock(), valve: state = "closed", ...options } = {}) {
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
