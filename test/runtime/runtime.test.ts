import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Client } from "../../src/cli/client.js";
import { MB } from "../../src/kernel/memory-guard.js";
import { treeRss } from "../../src/kernel/memory-probe.js";
import { stubModel, stubWorker } from "../llm/local/stub.js";
import { filesIn, tempFolder } from "../support/basics.js";
import { eventually, testBroker } from "../support/broker.js";
import { mockLlm } from "../support/mock-llm.js";
import { startMote } from "../support/mote.js";

describe("the data folder", () => {
  it("has one owner at a time, however deep it lies", async () => {
    const folder = join(tempFolder(), "deep".repeat(40));
    const first = await startMote({}, { folder });
    await expect(startMote({}, { folder })).rejects.toMatchObject({ code: "busy" });
    const client = await Client.expect(folder);
    expect(await client.ask("what time is it", { chat_id: "a" })).toMatchObject({ tier: "reflex" });
    await first.runtime.stop();
    expect(readdirSync(folder)).not.toContain("mote.sock");
    expect(await client.ask("hello", { chat_id: "a" })).toMatchObject({ code: "unavailable" });
    expect((await startMote({}, { folder })).runtime.config.WS_TOKEN).toBe(first.runtime.config.WS_TOKEN);
  });

  it("is free again after a start that fails", async () => {
    const folder = tempFolder();
    const halfAnIdentity = startMote({ MQTT_URL: "mqtts://127.0.0.1:1", MQTT_CERT_FILE: "c.pem" }, { folder });
    await expect(halfAnIdentity).rejects.toMatchObject({
      code: "setting",
      message: expect.stringContaining("MQTT_KEY_FILE"),
    });
    expect((await startMote({}, { folder })).runtime.health.ready).toBe(true);
  });

  it("is private, and a key that a server echoes is in none of its files, nor in the log", async () => {
    const key = "sk-not-for-logs";
    const llm = await mockLlm(() => ({ status: 400, error: `Bad key ${key}` }));
    const { say, log, folder } = await startMote({ LLM_REMOTE_URL: llm.url, LLM_REMOTE_KEY: key, LOG_LEVEL: "debug" });
    const { content } = await say("tell me a story");
    expect(content).toContain("Bad key ********");
    const files = filesIn(folder);
    expect([...log, ...files.map((path) => readFileSync(path))].join()).not.toContain(key);
    expect(new Set(files.map((path) => statSync(path).mode & 0o777))).toEqual(new Set([0o600]));
  });
});

it("passes tool output through the pool, and socket frames through a stream buffer", async () => {
  const { runtime, call, folder } = await startMote({ TOOL_OUTPUT_MAX_KB: 1 });
  const { text } = await call("run_shell", { command: `echo ${"x".repeat(3000)}` });
  expect(text.match(/x{2,}/)[0]).toHaveLength(1024);
  expect(runtime.pool.usage).toMatchObject({ used: 0, peak: 1 });
  const client = await Client.expect(folder);
  expect(await client.ask("x".repeat(200_000), { chat_id: "a" })).toMatchObject({ code: "too_large" });
  expect(await client.ask("what time is it", { chat_id: "a" })).toMatchObject({ tier: "reflex" });
});

describe("over MQTT", () => {
  const replies = (broker) => broker.payloads("agent/out").map((text) => JSON.parse(text));

  it("failure mode 18: comes up without its broker, and answers once after each return", async () => {
    const broker = await testBroker();
    await broker.stop();
    const { runtime } = await startMote({ MQTT_URL: broker.url });
    expect(runtime.health.ready).toBe(false);
    for (const id of [1, 2]) {
      await broker.restart();
      await eventually(() =>
        expect(broker.payloads("agent/status").filter((text) => text === "online")).toHaveLength(id),
      );
      await eventually(() =>
        expect([runtime.health.ready, broker.subscriptions()]).toEqual([true, expect.arrayContaining(["agent/in"])]),
      );
      await broker.publish("agent/in", { content: "what time is it", id });
      await eventually(() => expect(replies(broker).at(-1)?.id).toBe(id));
    }
    expect(replies(broker).map(({ id }) => id)).toEqual([1, 2]);
  });

  it("failure mode 19: refuses to listen where it replies, and ignores a reply that is sent back", async () => {
    const broker = await testBroker();
    const overlapping = startMote({ MQTT_URL: broker.url, MQTT_TOPIC_IN: "home/#", MQTT_TOPIC_OUT: "home/agent/out" });
    await expect(overlapping).rejects.toThrow(/overlaps MQTT_TOPIC_OUT/);
    await startMote({ MQTT_URL: broker.url });
    broker.onPublish("agent/out", ({ payload }) => broker.publish("agent/in", payload));
    for (const id of [1, 2, 3]) {
      await broker.publish("agent/in", { content: "what time is it", id });
      await eventually(() => expect(replies(broker).at(-1)?.id).toBe(id));
    }
    expect(replies(broker)).toHaveLength(3);
  });
});

describe("memory", () => {
  it("failure mode 15: unloads a worker whose native buffers pass the budget, and plain commands go on", async () => {
    const model = stubModel({ holdMb: 320, replies: [{ end: "hang" }] }).path;
    const workerPath = stubWorker();
    const budget = Math.ceil(treeRss(process.pid) / MB) + 200;
    const { say, add, log } = await startMote({ LLM_LOCAL_MODEL: model, MEMORY_BUDGET_MB: budget }, { workerPath });
    add("light", "Lamp");
    expect((await say("tell me a story")).content).toMatch(/unloaded.*MEMORY_BUDGET_MB/);
    expect(log.join("")).toMatch(/shedding caches.*shedding model/s);
    await eventually(async () =>
      expect((await say("turn on the lamp")).actions).toMatchObject([{ outcome: "confirmed" }]),
    );
  });
});
