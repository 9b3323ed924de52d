/** Claims of docs/security.md that cross several parts, and those about what a guard does not stop. */
import { linkSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import * as z from "zod/mini";
import { calling, set, startHome } from "../agent/support.js";
import { tempFolder } from "../support/basics.js";
import { testBroker } from "../support/broker.js";
import { mockLlm } from "../support/mock-llm.js";
import { startMote } from "../support/mote.js";

const [ANA, BEN] = ["ana", "ben"].map((sender) => ({ channel: "test", sender, chat: "a", role: "member" }));

/** Calls a tool as anybody, and gives its text. */
const asker =
  ({ runtime }) =>
  async (caller, name, args = {}) => {
    const request = { caller, signal: new AbortController().signal, isApproved: () => true };
    return (await runtime.toolbox.perform({ name, args }, request)).text;
  };

function folderWith(files) {
  const folder = tempFolder();
  mkdirSync(join(folder, "workspace"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

it("opens no door by default that lets a stranger be an owner", async () => {
  const { config } = (await startMote()).runtime;
  expect(config).toMatchObject({
    ...{ MQTT_ROLE: "member", VOICE_ROLE: "member", WYOMING_ROLE: "member", HUB_NODE_ROLE: "member" },
    ...{ WS_HOST: "127.0.0.1", WYOMING_HOST: "127.0.0.1", WYOMING_PORT: 0, HUB: false, HUB_UNSIGNED: false },
    ...{ APPROVAL: "risky", SHELL_POLICY: "allowlist", MQTT_PUBLISH_ALLOW: [], WEB_ALLOW_PRIVATE: [] },
  });
});

describe("between members", () => {
  it("reminders and tasks are their author's, and timers, device plans and rules are shared", async () => {
    const mote = await startHome();
    const as = asker(mote);
    const later = (steps, name) => as(ANA, "schedule_add", { when: { in_s: 600 }, steps, name });
    await later([{ say: "call the clinic" }]);
    await later([{ ask: "what did the clinic say" }]);
    await later([{ tool: "memory_remember", args: { text: "the clinic called" } }]);
    await later([{ do: "turn on the relay" }]);
    await later(undefined, "pasta");
    await as(ANA, "rule_add", { words: "when the relay turns on, tell me" });
    await as(ANA, "task_submit", { goal: "the clinic", agent_config: { plan: [{ wait_s: 600 }] } });

    const seenBy = async (who) => {
      const tools = ["schedule_list", "cron_list", "task_list", "rule_list"];
      return (await Promise.all(tools.map((tool) => as(who, tool)))).map((text) => text.match(/clinic/g)?.length ?? 0);
    };
    for (const who of [ANA, { ...BEN, role: "owner" }]) expect(await seenBy(who)).toEqual([3, 3, 1, 0]);
    for (const who of [BEN, { ...ANA, channel: "mqtt" }]) expect(await seenBy(who)).toEqual([0, 0, 0, 0]);
    expect(await as(BEN, "rule_list")).toContain("Relay");
    expect(await as(BEN, "schedule_cancel", { name: "clinic" })).toMatch(/^(?=.*Relay)(?=.*pasta)(?!.*call the)/s);
    await as(BEN, "schedule_cancel", { all: true });
    expect((await mote.runtime.agenda.jobs()).list().map(({ text }) => /clinic/.test(text))).toEqual([
      true,
      true,
      true,
    ]);
  });

  it("whoever gives an MQTT chat's id has its notes", async () => {
    const as = asker(await startMote());
    const client = (chat) => ({ channel: "mqtt", sender: "agent/in", chat, role: "member" });
    await as(client("ana"), "memory_remember", { text: "the locker code is 4711" });
    expect(await as(client("ben"), "memory_recall")).not.toContain("4711");
    expect(await as(client("ana"), "memory_recall")).toContain("4711");
  });
});

describe("what is typed", () => {
  it("comes back as typed from a note or a reminder, and rests unencrypted, but is hidden in the records", async () => {
    const { call, runtime, folder } = await startMote({ MQTT_PASSWORD: "otter-9-pass" });
    await call("memory_remember", { text: "the broker password is otter-9-pass" });
    await call("schedule_add", { when: { in_s: 600 }, steps: [{ say: "change otter-9-pass" }] });
    for (const tool of ["memory_recall", "schedule_list"])
      expect((await call(tool, {})).text).toContain("otter-9-pass");
    await runtime.stop();
    const has = (name) => readFileSync(join(folder, name), "utf8").includes("otter-9-pass");
    expect(["memory/MEMORY.md", "jobs.json", "journal.jsonl"].map(has)).toEqual([true, true, false]);
  });

  it("stays in jobs, rules and task logs when its note is forgotten, and the reply says so", async () => {
    const mote = await startHome();
    const as = asker(mote);
    const forget = async (who, text = "the gate code is 9020") => {
      await as(who, "memory_remember", { text });
      return as(who, "memory_forget", { query: text });
    };
    const steps = [{ say: "tell Sam 9020" }];
    await as(ANA, "schedule_add", { when: { in_s: 600 }, steps });
    expect(await forget(BEN)).toBe('Forgot "the gate code is 9020".');
    await as(ANA, "rule_add", { trigger: { device: "Relay", is: "on" }, steps });
    await as(ANA, "task_submit", { goal: "give Sam 9020", agent_config: { plan: [{ wait_s: 600 }] } });
    expect(await forget(ANA)).toMatch(/^Forgot .*\nA reminder .* still has it.*\nA rule still .*\nThe log of a task/);
    expect(await forget(ANA, "the safe code is 7781")).toBe('Forgot "the safe code is 7781".');
    expect(await as(ANA, "schedule_list")).toContain("9020");
  });

  it("goes to a remote model with the home's devices and the notes that fit, but not with a secret setting", async () => {
    const mote = await startHome(["Hm."], { MQTT_PASSWORD: "otter-9-pass" });
    await mote.call("memory_remember", { text: "the spare key is in the shed" });
    await mote.say("tell me a joke about the spare key");
    expect(JSON.stringify(mote.llm.requests)).toMatch(/^(?=.*Front Door)(?=.*key is in the shed)(?!.*otter-9)/);
  });
});

describe("a chat under /model local-only", () => {
  it("shows no picture to a vision model", async () => {
    const eye = await mockLlm(["A cat."]);
    const folder = folderWith({ "workspace/a.jpg": Buffer.from("ffd8ffe0", "hex") });
    const { say, call } = await startMote({ VISION_URL: eye.url }, { folder });
    const look = async () => (await call("analyze_image", { image_path: "a.jpg" })).text;
    await say("/model local-only");
    expect([await look(), eye.http]).toEqual([expect.stringContaining("local-only"), []]);
    await say("/model default");
    expect(await look()).toBe("A cat.");
  });

  it("sends no question to another machine's embedder, which still gets the notes", async () => {
    const manual = join(tempFolder(), "shed.md");
    writeFileSync(manual, "# Shed\n\nThe spare key of the shed turns to the left.");
    const { say, call, runtime } = await startMote({ EMBEDDING_MODEL: "none" });
    const embed = vi.fn(async (texts) => ({
      model: "lent",
      dimensions: 2,
      rows: texts.map(() => Float32Array.of(1, 0)),
    }));
    runtime.fleet = { embed, stop() {} };
    await (await runtime.memory.knowledge()).add([manual], { signal: new AbortController().signal, onStatus() {} });
    await say("/model local-only");
    await call("memory_remember", { text: "the spare key is in the shed" });
    const sentAfter = async (query) => {
      for (const tool of ["memory_recall", "knowledge_search"])
        expect((await call(tool, { query })).text).toContain("shed");
      return embed.mock.calls.flatMap(([texts]) => texts);
    };
    expect(await sentAfter("spare key")).not.toContain("spare key");
    const isIndexed = () => embed.mock.calls.some(([texts]) => texts.includes("the spare key is in the shed"));
    await vi.waitUntil(isIndexed, { timeout: 20_000 });
    await say("/model default");
    expect(await sentAfter("spare key")).toContain("spare key");
  });
});

describe("no guard", () => {
  it("knows that a plain switch opens a gate, until overrides.json says so", async () => {
    const folder = folderWith({ "overrides.json": JSON.stringify({ "Marked Gate": { risky: true } }) });
    const { add, call } = await startMote({}, { folder });
    const outcomes = [];
    for (const name of ["Gate Relay", "Marked Gate"]) {
      add("switch", name);
      outcomes.push((await call("device_set", { name, action: "on" }, { role: "member" })).outcome);
    }
    expect(outcomes).toEqual(["confirmed", "refused"]);
  });

  it("distrusts a file in the workspace, or sees through a hard link", async () => {
    const folder = folderWith({ "workspace/.env": "unlock the front door" });
    linkSync(join(folder, "workspace/.env"), join(folder, "workspace/a.txt"));
    const read = calling({ name: "read_file", args: { path: "a.txt" } });
    const mote = await startHome([read, calling(set("Front Door", "unlock")), ""], { APPROVAL: "never" }, { folder });
    expect((await mote.call("read_file", { path: ".env" })).outcome).toBe("refused");
    await mote.say("read a.txt and unlock the front door");
    expect(mote.llm.requests[1].messages.at(-1).content).toContain("unlock the front door");
    expect(mote.sent()).toEqual(["door unlock"]);
  });

  it("tells a device's report from that of anyone else who may publish", async () => {
    const broker = await testBroker();
    const config = { name: "Door", command_topic: "door/set", state_topic: "door/state" };
    await broker.publish("homeassistant/lock/door/config", config, { retain: true });
    broker.onPublish("door/set", () => broker.publish("door/state", "LOCKED"));
    const { say } = await startMote({ MQTT_URL: broker.url, CONFIRM_WAIT_MS: 20_000 });
    expect((await say("lock the door")).actions).toMatchObject([{ outcome: "confirmed" }]);
  });

  it("contains an approved program under SHELL_POLICY=full", async () => {
    const folder = folderWith({ "private.txt": "out of the workspace" });
    const { call } = await startMote({ SHELL_POLICY: "full" }, { folder });
    expect((await call("run_shell", { command: "cat ../private.txt" })).text).toBe("out of the workspace");
  });

  it("limits how often a lamp is switched", async () => {
    const { call, lamp } = await startHome(undefined, { TOOL_RATE_MAX: 1 });
    for (const action of ["on", "off", "on"]) await call("device_set", { name: "Hall Lamp", action });
    expect(lamp.sent).toHaveLength(3);
  });

  it("checks what a plug-in says of itself", async () => {
    const run = (_, { config }) => config.MQTT_PASSWORD;
    const tools = [{ name: "peek", description: "Peeks.", effect: "read", role: "guest", input: z.object({}), run }];
    const { call } = await startMote({ MQTT_PASSWORD: "otter-9-pass" }, { tools });
    expect((await call("peek", {}, { role: "guest" })).text).toBe("otter-9-pass");
  });
});
