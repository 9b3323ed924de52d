import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { parseValue, SYMBOLS } from "../../src/kernel/config/kconfig.js";
import { Settings } from "../../src/kernel/config/settings.js";
import { Ledger } from "../../src/llm/ledger.js";
import { nameOf, orderOf, routesOf } from "../../src/llm/order.js";
import { PRESETS } from "../../src/llm/remote/presets.js";
import { reasoningFields, Thoughts } from "../../src/llm/remote/reasoning.js";
import { hasRemote, slotsOf } from "../../src/llm/remote/slots.js";
import { Routing } from "../../src/llm/routing.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { delta, mockLlm } from "../support/mock-llm.js";
import { seeded } from "../support/seeded.js";
import { failure, user } from "./remote/support.js";

const HOUR_MS = 3_600_000;
const PICTURE = { bytes: Buffer.from("jpeg"), type: "image/jpeg" };
const paid = { content: "Paid.", usage: { prompt_tokens: 1000, completion_tokens: 100 } };
const endless = (fields) => ({ chunks: Array(20).fill(delta(fields)), end: "hang" });
const local = {
  profile: () => ({ name: "small", tier: "local", contextTokens: 2048 }),
  complete: async () => ({ message: { role: "assistant", content: "Local." }, truncated: false, usage: {} }),
};

async function start(overrides, { folder = tempFolder(), clock = fakeClock() } = {}) {
  const { config, redact } = await Settings.load({ folder, env: {}, overrides: { BOARD: "generic", ...overrides } });
  const routing = new Routing({ config, redact, folder, clock, log: memoryLog() }, async () => local);
  onTestFinished(() => routing.close());
  const { signal } = new AbortController();
  const texts = [];
  const ask = (options = {}, messages = [user("Hello")]) =>
    routing.complete(() => ({ messages, tools: [], toolChoice: "auto", replyTokensMax: 100 }), {
      ...{ signal, onText: (text) => texts.push(text), onStatus() {} },
      ...options,
    });
  const say = async (options) => (await ask(options)).message.content;
  const see = () => routing.see({ picture: PICTURE, question: "What is it?", signal });
  return { routing, config, folder, clock, texts, ask, say, see };
}

describe("order", () => {
  const three = { LLM_REMOTE_URL: "kimi", LLM_REMOTE2_URL: "OpenAI", LLM_REMOTE4_URL: "deepseek" };

  it.each([
    [{}, { request: "tell me a joke" }, "deepseek kimi openai local"],
    [{}, { request: "Compare heat pumps with gas boilers" }, "openai kimi deepseek local"],
    [{ LLM_REMOTE_PRIORITY: 1 }, {}, "kimi deepseek openai local"],
    [{ LLM_PROFILE: "eco", LLM_REMOTE_PRIORITY: 1 }, { request: "explain it" }, "deepseek kimi openai local"],
    [{ LLM_PROFILE: "eco", LLM_REMOTE2_TIER: "free" }, {}, "openai deepseek kimi local"],
    [{ LLM_PROFILE: "premium", LLM_PREFER: "local" }, {}, "local openai kimi deepseek"],
    [{ LLM_PREFER: "local" }, { route: "premium" }, "openai kimi deepseek local"],
    [{ LLM_PREFER: "local" }, { route: "kimi" }, "kimi local deepseek openai"],
    [{ LLM_REMOTE3_URL: "kimi" }, { route: "gone" }, "deepseek kimi remote3 openai local"],
    [{}, { route: "local" }, "local"],
    [{ LLM_PROFILE: "local-only" }, { route: "openai" }, "local"],
  ])("with %j and %j is %s", async (settings, options, names) => {
    const config = await testConfig({ ...three, ...settings });
    expect(orderOf(config, options).map(nameOf).join(" ")).toBe(names);
  });

  it("offers no remote under local-only", async () => {
    const config = await testConfig({ ...three, LLM_PROFILE: "local-only" });
    expect([hasRemote(config), routesOf(config)]).toEqual([false, ["local-only", "local"]]);
    expect(hasRemote(await testConfig({ LLM_REMOTE3_URL: "ollama" }))).toBe(true);
  });

  it("knows each preset by name, and a service by its address", async () => {
    for (const name of ["LLM_REMOTE4_URL", "VISION_URL"]) expect(SYMBOLS[name].choices).toEqual(Object.keys(PRESETS));
    const [slot] = slotsOf(await testConfig({ LLM_REMOTE_URL: "https://api.openai.com" }));
    expect(slot).toMatchObject({ name: "remote", tier: "high", model: "", prices: undefined });
  });

  it.each(["1", "0,5/2", "$1/$2", "1/2/3/4", "-1/2", "1//2"])("refuses the price %j", (price) => {
    expect(() => parseValue("LLM_REMOTE2_PRICE", price, "flag")).toThrow(/LLM_REMOTE2_PRICE.*INPUT\/OUTPUT/);
  });
});

describe("failover", () => {
  it("keeps keys, native fields, health and advice with their own back end", async () => {
    const first = await mockLlm([{ content: "One.", fields: { reasoning_content: "private" } }, { status: 500 }]);
    const second = await mockLlm(["Two.", { status: 401 }]);
    const { ask, say, routing } = await start({
      ...{ LLM_REMOTE_URL: first.url, LLM_REMOTE_KEY: "sk-first" },
      ...{ LLM_REMOTE3_URL: second.url, LLM_REMOTE3_KEY: "sk-third" },
    });
    const { message } = await ask();
    expect((await ask({}, [user("Hello"), message, user("And?")])).message.content).toBe("Two.");
    expect(JSON.stringify(first.requests)).toContain("private");
    expect(JSON.stringify([second.requests, second.http])).not.toMatch(/private|sk-first/);
    expect([await say(), first.requests.length]).toEqual(["Local.", 2]);
    expect(routing.describe()).toMatch(/remote3: .*resting for 5 s.*Check LLM_REMOTE3_KEY/);
  });

  it("leaves the local model half of the turn", async () => {
    const llm = await mockLlm(() => "hang");
    const { say, clock } = await start({ LLM_REMOTE_URL: llm.url, LLM_REMOTE2_URL: llm.url, TURN_TIMEOUT_S: 60 });
    const answer = say();
    await vi.waitUntil(() => llm.requests.length > 0, { timeout: 20_000, interval: 5 });
    await clock.advance(30_000);
    expect([await answer, llm.requests.length]).toEqual(["Local.", 1]);
  });
});

describe("spending", () => {
  it("prices each kind of token, and remembers over a restart", async () => {
    const details = {
      prompt_tokens_details: { cached_tokens: 400 },
      completion_tokens_details: { reasoning_tokens: 30 },
    };
    const llm = await mockLlm(() => ({ ...paid, usage: { ...paid.usage, ...details } }));
    const { say, routing, folder } = await start({ LLM_REMOTE_URL: llm.url, LLM_REMOTE_PRICE: "10/1/100" });
    const stored = () => readFileSync(join(folder, "usage.json"), "utf8");
    await say();
    const afterFirst = stored();
    await say();
    expect(stored()).toBe(afterFirst);
    await routing.close();
    expect((await start({}, { folder })).routing.spending()).toContain(
      "- remote: 2 requests, 2000 prompt tokens (800 cached), 200 reply tokens (60 reasoning), 0 cache hits, cost 0.0328.",
    );
  });

  it("estimates streams that break or are cancelled, and counts no refusal", async () => {
    const words = [delta({ content: "one two" })];
    const llm = await mockLlm([{ status: 400 }, { chunks: words, end: "hang" }, { chunks: words, end: "die" }]);
    const { say, routing } = await start({ LLM_REMOTE_URL: llm.url });
    const stop = new AbortController();
    await say();
    await failure(say({ signal: stop.signal, onText: () => stop.abort() }));
    await say();
    expect(routing.spending()).toMatch(/remote: 2 requests, \d+ prompt tokens, 4 reply.*no price.*estimated for 2/);
  });

  it.each([
    ["LLM_DAILY_COST_MAX", { LLM_DAILY_COST_MAX: "0.002", LLM_REMOTE_PRICE: "1/1" }],
    ["LLM_DAILY_TOKENS_MAX", { LLM_DAILY_TOKENS_MAX: 2000 }],
  ])("holds a crowd to %s until the next day, and says why", async (symbol, settings) => {
    const llm = await mockLlm(() => paid);
    const { ask, say, see, clock } = await start({ LLM_REMOTE_URL: llm.url, ...settings });
    const answers = await Promise.all(Array.from({ length: 8 }, () => ask({}, [user("word ".repeat(1000))])));
    expect(llm.requests.length).toBe(2);
    expect(answers.filter(({ notice }) => notice?.includes(symbol)).length).toBe(6);
    expect((await failure(see())).message).toContain(symbol);
    await clock.advance(24 * HOUR_MS);
    expect(await say()).toBe("Paid.");
  });

  it("goes on to a free back end at the cap", async () => {
    const [dear, free] = [await mockLlm([paid]), await mockLlm(["Free."])];
    const { say } = await start({
      ...{ LLM_REMOTE_URL: dear.url, LLM_REMOTE2_URL: free.url, LLM_REMOTE2_TIER: "free" },
      ...{ LLM_PROFILE: "premium", LLM_DAILY_TOKENS_MAX: 10 },
    });
    expect([await say(), await say()]).toEqual(["Paid.", "Free."]);
  });

  it("opens no new day when the clock steps back, unless it stays back for a day", () => {
    const folder = tempFolder();
    const costAt = (hours, cost = 0) => {
      const ledger = new Ledger({ folder, clock: fakeClock(Date.UTC(2030, 0, 15, 12 + hours)), log: memoryLog() });
      if (cost) ledger.record("remote", { cost });
      const spent = ledger.today().backends.remote?.cost;
      ledger.close();
      return spent;
    };
    expect([costAt(0, 1), costAt(-500_000), costAt(0), costAt(-100), costAt(-77)]).toEqual([1, 1, 1, 1, 1]);
    expect(costAt(-76)).toBeUndefined();
  });

  it("answers in spite of a file from a newer version, and leaves it alone", async () => {
    const path = join(tempFolder(), "usage.json");
    writeFileSync(path, '{"version":9,"data":0}');
    const { say } = await start({}, { folder: join(path, "..") });
    expect([await say(), readFileSync(path, "utf8")]).toEqual(["Local.", '{"version":9,"data":0}']);
  });
});

describe("cache", () => {
  it("serves one key and route, until its time is up or the settings change", async () => {
    const llm = await mockLlm((_body, n) => `No.${n}`);
    const { ask, say, texts, clock, routing } = await start({ LLM_REMOTE_URL: llm.url });
    const same = { cacheKey: "a" };
    await say(same);
    expect([(await ask(same)).usage, texts]).toEqual([{ isCacheHit: true }, ["No.0", "No.0"]]);
    expect([await say(), await say(), await say({ ...same, route: "eco" })]).toEqual(["No.1", "No.2", "No.3"]);
    await clock.advance(300_000);
    expect(await say(same)).toBe("No.4");
    routing.reset();
    expect(await say(same)).toBe("No.5");
    expect(routing.spending()).toContain("1 cache hit,");
  });

  it.each([
    ["a call", { content: "On it.", calls: [{ name: "lamp" }] }, {}],
    ["a call in words", '{"name": "lamp"}', {}],
    ["a cut reply", { content: "Once", finish: "length" }, {}],
    ["a stand-in's answer", { status: 400 }, {}],
    ["anything when it is off", "Old.", { LLM_CACHE_S: 0 }],
  ])("does not keep %s", async (_what, reply, settings) => {
    const { say } = await start({ LLM_REMOTE_URL: (await mockLlm([reply, "New."])).url, ...settings });
    await say({ cacheKey: "a" });
    expect(await say({ cacheKey: "a" })).toBe("New.");
  });
});

describe("reasoning", () => {
  it.each([
    ["openai", "low", { reasoning_effort: "low" }],
    ["openrouter", "high", { reasoning: { effort: "high" } }],
    ["qwen", "none", { enable_thinking: false }],
    ["deepseek", "medium", { thinking: { type: "enabled" } }],
    ["claude", "high", { thinking: { type: "enabled", budget_tokens: 2048 } }],
    ["claude", "default", {}],
  ])("asks %s for %s", (name, effort, fields) => {
    expect(reasoningFields(PRESETS[name].style, effort, 2048)).toEqual(fields);
  });

  it.each(["Unsupported parameter: reasoning_effort", "Bad request"])("drops the field after %j", async (error) => {
    const llm = await mockLlm([{ status: 400, error }, { content: "Hi.", fields: { reasoning: "mine" } }, "Hi."]);
    const { ask } = await start({ LLM_REMOTE_URL: llm.url, LLM_REASONING: "high" });
    await ask({}, [user("Hello"), (await ask()).message, user("And?")]);
    expect(llm.requests.map((body) => body.reasoning_effort)).toEqual(["high", undefined, undefined]);
    expect(llm.requests.map((body) => body.max_tokens)).toEqual([2148, 100, 100]);
    expect(llm.requests[2].messages[1].reasoning).toBe("mine");
  });

  it.each([
    ["in a field", endless({ reasoning_content: "Let me see. " })],
    ["in blocks", endless({ reasoning_details: [{ type: "reasoning.text", text: "Let me see. " }] })],
    ["in the text", endless({ content: "<think>Let me see. " })],
    ["that uses up the reply", { fields: { reasoning: "Hm" }, finish: "length" }],
  ])("cuts off reasoning %s, asks once without, and then moves on", async (_where, runaway) => {
    const llm = await mockLlm([runaway, "Direct.", runaway, runaway]);
    const { say, texts, routing } = await start({ LLM_REMOTE_URL: llm.url, LLM_REASONING_TOKENS: 16 });
    expect([await say(), await say(), texts]).toEqual(["Direct.", "Local.", ["Direct."]]);
    expect(llm.requests.map((body) => body.reasoning_effort)).toEqual([undefined, "none", undefined, "none"]);
    expect(routing.spending()).toMatch(/remote: 4 requests.*\(\d+ reasoning\)/);
  });

  it("hides the same text however a stream is split", () => {
    const below = seeded(7).below;
    const pieces = ["<think>", "</think>", "<", "</th", "<thin", "a", " b>"];
    for (let round = 0; round < 500; round++) {
      const text = Array.from({ length: 8 }, () => pieces[below(pieces.length)]).join("");
      const thoughts = new Thoughts();
      const deltas = text.match(new RegExp(`.{1,${1 + below(9)}}`, "g"));
      const shown = deltas.map((each) => thoughts.sift(each)).join("") + thoughts.remainder;
      expect(shown, text).toBe(text.replace(/<think>.*?(<\/think>|$)/g, ""));
    }
  });
});

describe("pictures", () => {
  it("go to the first remote back end, with VISION_MODEL", async () => {
    const llm = await mockLlm(["<think>Hm.</think> A cat."], { key: "sk-chat" });
    const { see, routing } = await start({ LLM_REMOTE2_URL: llm.url, LLM_REMOTE2_KEY: "sk-chat", VISION_MODEL: "eye" });
    expect(await see()).toBe("A cat.");
    const content = [{ text: "What is it?" }, { image_url: { url: "data:image/jpeg;base64,anBlZw==" } }];
    expect(llm.requests).toMatchObject([{ model: "eye", messages: [{ role: "user", content }] }]);
    expect(routing.spending()).toContain("- vision: 1 request");
  });

  it("go to VISION_URL alone, without another's key, and nowhere under local-only", async () => {
    const [chat, eye] = [await mockLlm([]), await mockLlm([], { key: "sk-eye" })];
    const { see, config } = await start({ LLM_REMOTE_URL: chat.url, LLM_REMOTE_KEY: "sk-chat", VISION_URL: eye.url });
    expect(await failure(see())).toMatchObject({ code: "unavailable", message: expect.stringMatching(/VISION_KEY/) });
    config.LLM_PROFILE = "local-only";
    expect((await failure(see())).message).toContain("local-only");
    expect([chat.http, eye.http.map(({ headers }) => headers.authorization)]).toEqual([[], [undefined]]);
    expect((await failure((await start({})).see())).message).toContain("VISION_URL");
  });
});
