import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { Router } from "../../src/llm/router.js";
import { failure, LAMP_TOOL, remoteModel, user } from "../llm/remote/support.js";
import { startLlamaServer } from "./support/llama-server.js";
import { pullModel } from "./support/model.js";

const KEY = "sk-real-test";
const CONTEXT_TOKENS = 1024;
const SYSTEM = { role: "system", content: "You are a helpful assistant." };

describe("llama-server as the remote model", () => {
  const server = {};
  beforeAll(async () => {
    Object.assign(server, await startLlamaServer(await pullModel(), { contextTokens: CONTEXT_TOKENS, key: KEY }));
  });
  afterAll(() => server.stop?.());

  const connect = (key = KEY) => remoteModel(server.url, { LLM_REMOTE_KEY: key, LLM_REMOTE_TIMEOUT_S: 300 });

  it("streams an answer and counts its tokens", async () => {
    const { ask, texts, log } = await connect();
    const { message, usage } = await ask({
      messages: [SYSTEM, user("What is the capital of France?")],
      replyTokensMax: 24,
    });
    expect(message.content).toMatch(/Paris/);
    expect(texts.length).toBeGreaterThan(1);
    expect(texts.join("")).toBe(message.content);
    expect(usage.promptTokens).toBeGreaterThan(10);
    expect(log.lines).toEqual([]);
  });

  it("makes a tool call and takes its result", async () => {
    const { ask } = await connect();
    const messages = [SYSTEM, user("Turn on the lamp.")];
    const { message } = await ask({ messages, tools: [LAMP_TOOL], toolChoice: "required", replyTokensMax: 64 });
    expect(message.calls[0]).toMatchObject({ name: "set_lamp", args: { on: true } });
    const results = message.calls.map(({ id, name }) => ({
      role: "tool",
      callId: id,
      name,
      content: "The lamp is on.",
    }));
    const next = await ask({ messages: [...messages, message, ...results], tools: [LAMP_TOOL], replyTokensMax: 16 });
    expect(next.usage.replyTokens).toBeGreaterThan(0);
  });

  it("failure mode 9: learns the real context from an overflow, and the one retry fits", async () => {
    const { model, config, log } = await connect();
    const router = new Router({ config, clock: systemClock, log, backends: { remote: async () => model } });
    const sizes = [];
    const build = ({ contextTokens }) => {
      sizes.push(contextTokens);
      return { messages: [user("word ".repeat(contextTokens / 8))], tools: [], toolChoice: "auto", replyTokensMax: 4 };
    };
    await router.complete(build, { signal: new AbortController().signal, onText() {}, onStatus() {} });
    expect(sizes).toEqual([config.LLM_REMOTE_CONTEXT, CONTEXT_TOKENS]);
  });

  it("names the setting when the key is wrong, and passes its check when it is right", async () => {
    const { ask, model, config } = await connect("sk-wrong");
    expect(await failure(ask())).toMatchObject({ kind: "down", message: expect.stringMatching(/401.*LLM_REMOTE_KEY/) });
    config.LLM_REMOTE_KEY = KEY;
    expect(await model.check(new AbortController().signal)).toBeUndefined();
  });
});
