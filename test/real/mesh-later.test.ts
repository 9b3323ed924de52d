import { setTimeout as delay } from "node:timers/promises";
import { expect, it } from "vitest";
import { eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { startMote } from "../support/mote.js";

/** A node that lends its fan and the tools of time, and keeps its heater. */
async function pair() {
  const hub = await startMote({ WS: true, WS_PORT: 0, HUB: true });
  const { hub: pairing, http } = hub.runtime.hub;
  const link = { HUB_URL: `ws://127.0.0.1:${http.port}`, HUB_TOKEN: pairing.newCode().code, NODE_NAME: "shed" };
  const node = await startMote({ ...link, NODE_DEVICES: "Fan", NODE_TOOLS: "device_*,schedule_*,rule_*,task_*" });
  node.add("switch", "Fan");
  const heater = node.add("switch", "Heater");
  await eventually(() => expect(hub.runtime.home.devices).toHaveLength(1));
  return { hub, node, heater, invoke: (...call) => pairing.peer("shed").invoke(...call) };
}

it("holds a hub's jobs, rules and tasks to what the node lends", async () => {
  const { node, heater, invoke } = await pair();
  await node.call("rule_add", { trigger: { device: "Fan", is: "on" }, steps: [{ do: "turn on the heater" }] });
  await node.call("rule_change", { name: "r1", enabled: false });
  await node.call("schedule_add", { when: { in_s: 600 }, steps: [{ do: "turn off the heater" }] });
  await node.call("task_submit", { goal: "wait 10 minutes, then turn on the heater" });
  expect((await invoke("rule_change", { name: "r1", enabled: true })).outcome).toBe("refused");
  expect((await invoke("task_cancel", { id: "t1" })).text).toContain("no task");
  const steps = [{ do: "turn on everything" }];
  expect((await invoke("schedule_add", { when: { in_s: 600 }, steps })).text).toContain("turn on the Fan in");
  expect((await invoke("rule_add", { trigger: { time: { in_s: 600 } }, steps })).text).not.toContain("Heater");
  const hurry = { tool: "schedule_change", args: { all: true, when: "in 1 second" } };
  expect((await invoke("schedule_add", { when: { in_s: 1 }, steps: [hurry] })).outcome).toBe("done");
  await delay(3000);
  expect(heater.sent).toEqual([]);
});

it("makes and cancels at a node what is about the hub's devices", async () => {
  const { hub, node } = await pair();
  hub.add("switch", "Kettle");
  hub.add("binary_sensor", "Porch Door", { deviceClass: "door" });
  for (const [text, reply] of [
    ["turn on the kettle for 10 minutes", "I will turn off the Kettle"],
    ["how long is left", "Kettle"],
    ["cancel the timer", "Cancelled"],
    ["when the porch door opens, tell me", "Shall I make a rule"],
    ["yes", "Made the rule"],
    ["delete the porch door rule", "Removed the rule"],
  ]) {
    expect((await node.say(text)).content).toContain(reply);
  }
});

it("says that a node is offline while the hub's service is not running", async () => {
  const { hub } = await pair();
  await hub.runtime.stop();
  const { stdout } = await cli({ MOTE_HUB: "true" }, { home: hub.folder }).run(["ask", "turn on the shed fan"]);
  expect(stdout).toMatch(/The node shed is offline\. .*mote run/);
});
