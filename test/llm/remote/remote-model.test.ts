import { describe, expect, it, vi } from "vitest";
import { messageSchema } from "../../../src/llm/model.js";
import { endpointOf } from "../../../src/llm/remote/endpoint.js";
import { slotsOf } from "../../../src/llm/remote/slots.js";
import { promptTokens } from "../../../src/llm/tokens.js";
import { fakeClock, freePort } from "../../support/basics.js";
import { DONE, delta, mockLlm } from "../../support/mock-llm.js";
import { failure, LAMP_TOOL, remoteModel, user } from "./support.js";

const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 5 });
const words = (count) => [user("the quiet garden needs water ".repeat(count / 5))];

describe("requests", () => {
  it("streams text and returns calls", async () => {
    const llm = await mockLlm([{ content: "On it now.", calls: [{ id: "a", name: "set_lamp", args: { on: true } }] }]);
    const { ask, texts } = await remoteModel(llm.url, { LLM_REMOTE_MODEL: "m", LLM_REMOTE_KEY: "sk-test" });
    const { message } = await ask({ tools: [LAMP_TOOL], toolChoice: "required" });
    expect(texts).toEqual(["On ", "it ", "now."]);
    expect(message).toEqual({
      role: "assistant",
      content: "On it now.",
      calls: [{ id: "a", name: "set_lamp", args: { on: true } }],
    });
    expect(llm.requests[0]).toMatchObject({
      model: "m",
      max_tokens: 256,
      tool_choice: "required",
      tools: [{ function: LAMP_TOOL }],
    });
    expect(llm.http[0].headers.authorization).toBe("Bearer sk-test");
  });

  it.each([
    ["", "/v1/chat/completions"],
    ["/v1/", "/v1/chat/completions"],
    ["/v1/chat/completions/", "/v1/chat/completions"],
    ["/chat/completions", "/chat/completions"],
    ["/v1beta/openai/", "/v1beta/openai/chat/completions"],
    ["/api/paas/v4", "/api/paas/v4/chat/completions"],
    ["/openai", "/openai/v1/chat/completions"],
    ["/deployments/d/chat/completions?api-version=1", "/deployments/d/chat/completions?api-version=1"],
  ])("takes the URL path %j", async (given, path) => {
    const llm = await mockLlm(["Hi"]);
    await (await remoteModel(llm.url + given)).ask();
    expect(llm.http.map(({ url }) => url)).toEqual([path]);
  });

  it("finds a server that has no /v1, once", async () => {
    const llm = await mockLlm([{ status: 404 }, "Hi", "Hi"]);
    const { ask } = await remoteModel(`${llm.url}/api`);
    await ask();
    await ask();
    expect(llm.http.map(({ url }) => url)).toEqual([
      "/api/v1/chat/completions",
      "/api/chat/completions",
      "/api/chat/completions",
    ]);
  });

  it("sends the user and password of the URL", async () => {
    const llm = await mockLlm(["Hi"]);
    await (await remoteModel(llm.url.replace("//", "//me:p%40ss@"))).ask();
    expect(llm.http[0].headers.authorization).toBe(`Basic ${btoa("me:p@ss")}`);
  });

  it("learns what a provider will not take", async () => {
    const llm = await mockLlm((body) => {
      if (body.max_tokens) return { status: 400, error: "Use 'max_completion_tokens' instead." };
      if (body.stream_options) return { status: 422, body: { detail: [{ loc: ["body", "stream_options"] }] } };
      if (body.tool_choice) return { status: 400, error: "This model does not support this tool_choice" };
      return body.messages[1].reasoning ? { status: 400, error: "property 'reasoning' is unsupported" } : "Hi";
    });
    const { ask, config } = await remoteModel(llm.url);
    const earlier = {
      role: "assistant",
      content: "",
      native: { issuer: endpointOf(slotsOf(config)[0]).issuer, fields: { reasoning: "r" } },
    };
    const request = { messages: [user("a"), earlier, user("b")], tools: [LAMP_TOOL], toolChoice: "required" };
    await ask(request);
    await ask(request);
    expect(llm.requests).toHaveLength(6);
    expect(llm.requests[5].max_completion_tokens).toBe(256);
  });

  it("warns once when a required call does not come", async () => {
    const llm = await mockLlm(() => "I cannot do that.");
    const { ask, log } = await remoteModel(llm.url);
    for (const toolChoice of ["auto", "required", "required"]) await ask({ tools: [LAMP_TOOL], toolChoice });
    expect(log.lines).toEqual([expect.stringMatching(/^warn: .*template supports tools/)]);
  });

  it("keeps no change that did not help", async () => {
    const refusal = { status: 400, error: "max_completion_tokens is too high" };
    const llm = await mockLlm([refusal, refusal, "Hi"]);
    const { ask } = await remoteModel(llm.url);
    expect((await failure(ask())).kind).toBe("rejected");
    await ask();
    expect(llm.requests[2].max_tokens).toBe(256);
  });

  it("sends the broken arguments of a past call as valid JSON", async () => {
    const llm = await mockLlm([{ calls: [{ id: "a", name: "f", args: "{oops" }] }, "Sorry"]);
    const { ask } = await remoteModel(llm.url);
    const { message } = await ask();
    await ask({ messages: [user("a"), message, { role: "tool", callId: "a", name: "f", content: "Bad arguments." }] });
    expect(llm.requests[1].messages[1].tool_calls[0].function.arguments).toBe("{}");
  });

  it.each([true, false])("failure mode 4: returns provider state only to its issuer (stream: %s)", async (stream) => {
    const extra_content = { google: { thought_signature: "c2ln" } };
    const fields = { reasoning_content: "The lamp is meant." };
    const issuer = await mockLlm([{ stream, fields, calls: [{ id: "a", name: "f", extra_content }] }, "Done", "Done"]);
    const other = await mockLlm(["Done"]);
    const before = await remoteModel(issuer.url, { LLM_REMOTE_KEY: "sk-first" });
    const stored = JSON.stringify((await before.ask()).message);
    expect(stored).not.toContain("sk-first");

    const result = { role: "tool", callId: "a", name: "f", content: "ok" };
    const messages = [user("a"), messageSchema.parse(JSON.parse(stored)), result];
    const { ask, config } = await remoteModel(`${issuer.url}/v1`, { LLM_REMOTE_KEY: "sk-rotated" });
    await ask({ messages });
    expect(issuer.requests[1].messages[1]).toMatchObject({ ...fields, tool_calls: [{ id: "a", extra_content }] });

    config.LLM_REMOTE_MODEL = "another";
    await ask({ messages });
    Object.assign(config, { LLM_REMOTE_MODEL: "", LLM_REMOTE_URL: other.url });
    await ask({ messages });
    expect(JSON.stringify([issuer.requests[2], other.requests[0].messages])).not.toMatch(/reasoning|signature/);
  });
});

describe("failures", () => {
  it.each([
    [{ status: 401 }, "down", /LLM_REMOTE_KEY/],
    [{ status: 403 }, "down", /LLM_REMOTE_KEY/],
    [{ status: 400, body: [{ error: { message: "API key not valid." } }] }, "rejected", /LLM_REMOTE_KEY/],
    [{ status: 404, body: "<html>Not Found</html>" }, "down", /answered 404\. Check the path in LLM_REMOTE_URL/],
    [{ status: 404, error: 'model "x" not found' }, "down", /"x" not found\. Check LLM_REMOTE_MODEL/],
    [{ status: 308, headers: { location: "/elsewhere" } }, "down", /LLM_REMOTE_URL/],
    [{ status: 429, error: "Too many tokens per minute" }, "down", /429/],
    [{ status: 503, error: "Loading model" }, "down", /Loading model/],
    [{ chunks: [{ error: { code: 400, message: "Bad role" } }] }, "rejected", /Bad role/],
    [{ content: "Well", finish: "content_filter" }, "rejected", /content filter/],
    [{ chunks: [delta({ content: "Half" })], end: "die" }, "down", /dropped the connection/],
    [{ chunks: [delta({ content: "Half" })] }, "down", /before the reply was complete/],
    ["die", "down", /dropped the connection/],
  ])("explains %j", async (reply, kind, message) => {
    const llm = await mockLlm(() => reply);
    const { ask } = await remoteModel(llm.url);
    expect(await failure(ask())).toMatchObject({ kind, message: expect.stringMatching(message) });
  });

  it("failure mode 6: blames the request, not the server, for an orphan result", async () => {
    const llm = await mockLlm([]);
    const { ask } = await remoteModel(llm.url);
    const error = await failure(ask({ messages: [user("a"), { role: "tool", callId: "x", name: "f", content: "" }] }));
    expect(error).toMatchObject({ kind: "rejected", message: expect.stringContaining(llm.refusals[0]) });
  });

  it("never shows the key, wherever the server echoes all or part of it", async () => {
    const key = "sk-zq81Xw7Lm42Pv";
    const llm = await mockLlm([
      { status: 401, error: `Incorrect key: ${key.slice(0, 8)}***` },
      { status: 500, error: `${"x".repeat(228)} ${key}` },
      { status: 502, body: `Bearer ${key}` },
      { chunks: [{ error: `no credit on ${key}` }] },
    ]);
    const { ask } = await remoteModel(llm.url, { LLM_REMOTE_KEY: key });
    for (let n = 0; n < 4; n++) expect((await failure(ask())).message).not.toContain("sk-zq");
  });

  it("checks the server and names the fix", async () => {
    const llm = await mockLlm(["OK"], { key: "sk-right" });
    const { model, config } = await remoteModel(`http://127.0.0.1:${await freePort()}`);
    const check = () => model.check(new AbortController().signal);
    expect(await check()).toMatch(/refused the connection.*LLM_REMOTE_URL/);
    config.LLM_REMOTE_URL = llm.url.replace("http", "https");
    expect(await check()).toMatch(/TLS.*LLM_REMOTE_URL/);
    config.LLM_REMOTE_URL = llm.url;
    expect(await check()).toMatch(/LLM_REMOTE_KEY/);
    config.LLM_REMOTE_KEY = "sk-right…";
    expect(await check()).toMatch(/LLM_REMOTE_KEY has a character/);
    config.LLM_REMOTE_KEY = "sk-right";
    expect(await check()).toBeUndefined();
    expect(await model.check(AbortSignal.abort())).toMatch(/in time/);
  });
});

describe("time", () => {
  /** A request whose response the test writes by hand. */
  async function openStream() {
    const clock = fakeClock();
    const controller = new AbortController();
    const opened = [];
    const llm = await mockLlm([(response) => opened.push(response)]);
    const { ask, texts } = await remoteModel(llm.url, {}, clock);
    const outcome = ask({}, controller.signal).catch((error) => error);
    const response = await until(() => opened[0]);
    const write = (event) => new Promise((done) => response.write(`data: ${JSON.stringify(event)}\n\n`, done));
    return { clock, controller, response, texts, outcome, write };
  }

  it("gives up on a server that sends no headers", async () => {
    const { clock, outcome } = await openStream();
    await clock.advance(30_000);
    expect(await outcome).toMatchObject({ kind: "down", message: expect.stringMatching(/30 s.*LLM_REMOTE_TIMEOUT_S/) });
  });

  it("is not kept waiting by comments and empty deltas", async () => {
    const { clock, outcome, response, write } = await openStream();
    for (let n = 0; n < 3; n++) {
      response.write(": keep-alive\n\n");
      await write(delta({ content: "", reasoning_content: "" }));
      await clock.advance(10_000);
    }
    expect((await outcome).message).toMatch(/wrote nothing for 30 s/);
  });

  it("waits for a slow reply that keeps coming", async () => {
    const { clock, outcome, response, texts, write } = await openStream();
    for (let n = 1; n <= 3; n++) {
      await write(delta({ content: "a" }));
      await until(() => texts.length === n);
      await clock.advance(29_000);
    }
    response.write(DONE);
    expect((await outcome).message.content).toBe("aaa");
  });

  it("rejects with the reason of an abort, and hangs up", async () => {
    const { controller, outcome, response, texts, write } = await openStream();
    await write(delta({ content: "a" }));
    await until(() => texts.length > 0);
    controller.abort(new Error("Cancelled."));
    expect(await outcome).toBe(controller.signal.reason);
    await until(() => response.destroyed);
  });

  it("waits out a short Retry-After, twice at most", async () => {
    const clock = fakeClock();
    const llm = await mockLlm(() => ({ status: 429, headers: { "retry-after": "2" } }));
    const { ask, statuses } = await remoteModel(llm.url, {}, clock);
    const outcome = failure(ask());
    for (const waits of [1, 2]) {
      await until(() => statuses.length === waits);
      await clock.advance(1999);
      expect(llm.requests).toHaveLength(waits);
      await clock.advance(1);
    }
    expect(await outcome).toMatchObject({ kind: "down", retryAfterMs: 2000 });
    expect(llm.requests).toHaveLength(3);
  });

  it.each([
    [{ "retry-after": "120" }, 120_000],
    [{ "retry-after-ms": "7500.5", "retry-after": "8" }, 7500.5],
    [{ "retry-after": "Mon, 01 Jan 2024 00:01:30 GMT", date: "Mon, 01 Jan 2024 00:00:00 GMT" }, 90_000],
    [{ "retry-after": "99999999" }, 3_600_000],
    [{ "retry-after": "soon" }, undefined],
  ])("hands %j to the router", async (headers, retryAfterMs) => {
    const llm = await mockLlm([{ status: 503, headers }]);
    const { ask } = await remoteModel(llm.url, {}, fakeClock());
    expect(await failure(ask())).toMatchObject({ kind: "down", retryAfterMs });
    expect(llm.requests).toHaveLength(1);
  });
});

describe("context", () => {
  it.each([
    { message: "the request exceeds the available context size", n_prompt_tokens: 5000, n_ctx: 2048 },
    "This model's maximum context length is 2048 tokens. However, you requested 5256 tokens.",
    "'max_completion_tokens' is too large: 256. This model's maximum context length is 2,048 tokens",
    "prompt is too long: 5000 tokens > 2048 maximum",
    "The input token count (5000) exceeds the maximum number of tokens allowed (2048).",
    "The model is loaded with context length of only 2048 tokens",
  ])("failure mode 9: takes the server's figure from %j", async (error) => {
    const llm = await mockLlm([{ status: 400, error }]);
    const { ask, model } = await remoteModel(llm.url);
    expect((await failure(ask({ messages: words(5000) }))).kind).toBe("overflow");
    expect(model.profile().contextTokens).toBe(2048);
  });

  it.each([
    { status: 400, error: { code: "context_length_exceeded", message: "No." } },
    { status: 400, error: "The maximum context length is 16384 tokens." },
    { chunks: [{ error: { message: "Context size has been exceeded." } }] },
  ])("failure mode 9: goes below what it sent when %j gives no useful figure", async (reply) => {
    const llm = await mockLlm([reply]);
    const { ask, model } = await remoteModel(llm.url);
    expect((await failure(ask({ messages: words(5000) }))).kind).toBe("overflow");
    const share = model.profile().contextTokens / promptTokens({ messages: words(5000), tools: [] });
    expect(share).toBeCloseTo(0.6, 1);
  });

  it("failure mode 10: notices a silently cut prompt, warns, and lowers the budget for a while", async () => {
    const clock = fakeClock();
    const llm = await mockLlm(() => ({ content: "Hi", usage: { prompt_tokens: 2050 } }));
    const { ask, model, log } = await remoteModel(llm.url, {}, clock);
    await ask({ messages: words(3500) });
    expect(model.profile().contextTokens).toBe(2050);
    expect(log.lines).toEqual([expect.stringMatching(/^warn: .*2050.*LLM_REMOTE_CONTEXT/)]);
    await clock.advance(3_600_000);
    expect(model.profile().contextTokens).toBe(16384);
  });

  it.each([
    ["a placeholder count", words(5000), [{ prompt_tokens: 10 }]],
    ["cached tokens counted apart", words(5000), [{ prompt_tokens: 2600, cache_read_input_tokens: 2500 }]],
    ["a cache that is not reported", words(5000), [{ prompt_tokens: 5100 }, { prompt_tokens: 1200 }]],
    ["text that the estimate overrates", [user("厨房的灯现在开着 123456789 ".repeat(300))], [{ prompt_tokens: 2100 }]],
  ])("does not take %s for a cut prompt", async (_what, messages, usages) => {
    const llm = await mockLlm(usages.map((usage) => ({ content: "Hi", usage })));
    const { ask, model, log } = await remoteModel(llm.url);
    for (const _ of usages) await ask({ messages });
    expect([model.profile().contextTokens, log.lines]).toEqual([16384, []]);
  });
});
