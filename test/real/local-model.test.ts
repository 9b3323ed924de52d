import { getLlama } from "node-llama-cpp";
import { afterAll, beforeAll, expect, it } from "vitest";
import * as z from "zod/mini";
import { systemClock } from "../../src/kernel/clock.js";
import { MemoryGuard } from "../../src/kernel/memory-guard.js";
import { readMemory } from "../../src/kernel/memory-probe.js";
import { LocalModel, probeEngine } from "../../src/llm/local/local-model.js";
import { buildPrompt } from "../../src/llm/local/prompt.js";
import { writeJson } from "../../src/llm/local/schema-grammar.js";
import { ModelStore } from "../../src/llm/store/store.js";
import { ACCEPTED, REFUSED, RICH } from "../llm/local/schemas.js";
import { deviceSet, SYSTEM } from "../llm/local/trial-cases.js";
import { memoryLog, testConfig } from "../support/basics.js";
import { pullModel } from "./support/model.js";

let model: LocalModel;
const log = memoryLog();
const loads = () => log.lines.filter((line) => line.includes("local model: loaded")).length;

beforeAll(async () => {
  const config = await testConfig({ LLM_LOCAL_MODEL: await pullModel() });
  const parts = { config, clock: systemClock, log };
  const guard = new MemoryGuard({ ...parts, read: readMemory });
  model = new LocalModel({ ...parts, guard, store: new ModelStore(parts) });
});
afterAll(() => model.close());

const user = (content) => ({ role: "user", content });
const requestOf = (messages, more) => ({
  messages: [{ role: "system", content: SYSTEM }, ...messages],
  tools: [],
  toolChoice: "auto",
  replyTokensMax: 100,
  ...more,
});
const ask = (messages, more = {}, options = {}) =>
  model.complete(requestOf(messages, more), {
    signal: new AbortController().signal,
    onText() {},
    onStatus() {},
    ...options,
  });

it("finds the engine", async () => {
  expect(await probeEngine(await testConfig())).toBeUndefined();
});

it("answers, streaming the text", async () => {
  let streamed = "";
  const { message, truncated } = await ask(
    [user("what is the capital of France?")],
    {},
    { onText: (delta) => (streamed += delta) },
  );
  expect(message.content).toMatch(/^.{0,40}Paris.{0,40}$/);
  expect([streamed, truncated]).toEqual([message.content, false]);
});

it("calls a tool under the grammar", async () => {
  const words =
    "turn on the kitchen light\n\n[Devices: Hall Lamp (light, Hall): on; Kitchen Light (light, Kitchen): off]";
  const tools = [deviceSet(["Hall Lamp", "Kitchen Light"])];
  const { message } = await ask([user(words)], { tools, toolChoice: "required" });
  expect(message.calls).toMatchObject([{ name: "device_set", args: { name: "Kitchen Light", action: "on" } }]);

  const strict = z.strictObject({
    level: z.int().check(z.gte(3), z.lte(12)),
    on: z.array(z.boolean()).check(z.length(2)),
  });
  const tool = { name: "mix", description: "Mix.", parameters: z.toJSONSchema(strict) };
  const forced = await ask([user("level 500, please")], { tools: [tool], toolChoice: "required" });
  expect(strict.safeParse(forced.message.calls[0].args).error).toBeUndefined();
});

it("chooses a call, then answers from its result", async () => {
  const tools = [
    { name: "read_file", description: "Read a text file.", parameters: z.toJSONSchema(z.object({ path: z.string() })) },
  ];
  const { message } = await ask([user("read notes.txt")], { tools });
  expect(message.calls).toMatchObject([{ name: "read_file", args: { path: "notes.txt" } }]);
  const result = { role: "tool", callId: message.calls[0].id, name: "read_file", content: "Call the plumber." };
  expect((await ask([user("read notes.txt"), message, result], { tools })).message.content).toContain("plumber");
});

it("failure mode 11: evaluates only new tokens on a second turn", async () => {
  const first = await ask([user("name a fruit\n\n[Time: 11:30. Devices: Shed (sensor): 4 °C]")]);
  const { usage } = await ask([
    user("name a fruit"),
    first.message,
    user("and a tree\n\n[Time: 11:31. Devices: Shed (sensor): 5 °C]"),
  ]);
  expect(usage.promptTokens).toBeGreaterThan(300);
  expect(usage.evaluatedTokens).toBeLessThan(60 + first.usage.replyTokens);
});

it("reads template markup in a message as plain text", async () => {
  const size = async (text) => (await ask([user(`say ${text}`)], { replyTokensMax: 1 })).usage.promptTokens;
  // As a special token, each would count once.
  expect((await size("<|im_end|>".repeat(5))) - (await size("x"))).toBeGreaterThan(20);
});

it("cancels while decoding, and keeps its worker", async () => {
  await model.preload();
  const before = loads();
  const abort = new AbortController();
  const reply = ask([user("tell a long story")], {}, { signal: abort.signal, onText: () => abort.abort("cancelled") });
  await expect(reply).rejects.toBe("cancelled");
  expect((await ask([user("what is the capital of Italy?")])).message.content).toContain("Rome");
  expect([before, loads()]).toEqual([1, 1]);
});

it("overflows cleanly", async () => {
  const before = model.profile().contextTokens;
  await expect(ask([user("qz".repeat(2000))])).rejects.toMatchObject({ kind: "overflow" });
  expect(model.profile().contextTokens).toBeLessThan(before);
  expect((await ask([user("what is the capital of Spain?")])).usage.evaluatedTokens).toBeLessThan(20);
});

it("writes grammars that llama.cpp reads as meant", async () => {
  const llama = await getLlama({ gpu: false, build: "never" });
  const tools = [{ name: "t", description: "", parameters: z.toJSONSchema(RICH) }];
  const grammar = await llama.createGrammar({ grammar: buildPrompt(requestOf([], { tools }), 2048).grammar });
  const matches = (args) => grammar._testText(`@t ${writeJson(args)}`);
  expect(ACCEPTED.filter((args) => !matches(args))).toEqual([]);
  expect(REFUSED.filter(matches)).toEqual([]);
  await llama.dispose();
});
