import { describe, expect, it, vi } from "vitest";
import { abortable } from "../../src/kernel/clock.js";
import { MoteError } from "../../src/kernel/errors.js";
import { ModelError } from "../../src/llm/model.js";
import { Router } from "../../src/llm/router.js";
import { fakeClock, freePort, memoryLog, testConfig } from "../support/basics.js";
import { delta, mockLlm } from "../support/mock-llm.js";
import { failure, remoteModel, user } from "./remote/support.js";

const request = (messages = [user("Hello")]) => ({ messages, tools: [], toolChoice: "auto", replyTokensMax: 64 });
const down = (retryAfterMs) => new ModelError("down", "It is down.", retryAfterMs);

/** A back end that throws the next of its `faults`, waits for it if it is a promise, and answers when there is none. */
function fakeModel(tier) {
  const model = {
    faults: [],
    requests: [],
    profile: () => ({ name: tier, tier, contextTokens: 2048 }),
    async complete(request, { signal }) {
      model.requests.push(request);
      const fault = await abortable(Promise.resolve(model.faults.shift()), signal);
      if (fault) throw fault;
      return { message: { role: "assistant", content: tier }, truncated: false, usage: {} };
    },
  };
  return model;
}

async function setUp(overrides = {}, { remote = fakeModel("remote"), clock = fakeClock() } = {}) {
  const config = await testConfig({ LLM_REMOTE_URL: "http://model.invalid", ...overrides });
  const local = fakeModel("local");
  const backends = { local: vi.fn(async () => local), remote: vi.fn(async () => remote) };
  const router = new Router({ config, clock, log: memoryLog(), backends });
  /** Resolves to the tier that answered. */
  const ask = async (build = () => request(), signal = new AbortController().signal) =>
    (await router.complete(build, { signal, onText() {}, onStatus() {} })).profile.tier;
  return { router, config, clock, local, remote, backends, ask };
}

describe("choosing", () => {
  it("follows the settings as they change, and loads only what it uses", async () => {
    const { ask, config, backends } = await setUp();
    expect(await ask()).toBe("remote");
    Object.assign(config, { LLM_PREFER: "local", LLM_LOCAL_MODEL: "none" });
    expect(await ask()).toBe("remote");
    expect(backends.local).not.toHaveBeenCalled();
    config.LLM_LOCAL_MODEL = "smollm2-360m";
    expect(await ask()).toBe("local");
  });

  it("asks the other model when a required call does not come, and keeps the first answer if that fails", async () => {
    const { ask, local } = await setUp();
    const required = () => ({ ...request(), toolChoice: "required" });
    local.faults.push(down());
    expect(await ask(required)).toBe("remote");
    local.complete = async () => ({ message: { role: "assistant", content: "", calls: [{ id: "1", name: "a" }] } });
    expect([await ask(required), await ask()]).toEqual(["local", "remote"]);
  });

  it("takes the local model from background work for a person, and counts that as no failure", async () => {
    const { ask, router, local } = await setUp({ LLM_PREFER: "local", LLM_QUEUE_MAX: 1 });
    local.faults.push(new Promise(() => {}));
    const options = { signal: new AbortController().signal, isBackground: true, onText() {}, onStatus() {} };
    const background = router.complete(() => request([user("Later")]), options);
    await new Promise(setImmediate);
    expect([await ask(), (await background).profile.tier]).toEqual(["local", "local"]);
    expect(local.requests.map(({ messages }) => messages[0].content)).toEqual(["Later", "Hello", "Later"]);
  });

  it("says how to get a model when there is none", async () => {
    const { ask } = await setUp({ LLM_REMOTE_URL: "", LLM_LOCAL_MODEL: "none" });
    const message = expect.stringMatching(/mote model use smollm2-360m.*LLM_REMOTE_URL/);
    expect(await failure(ask())).toMatchObject({ code: "unavailable", message });
  });

  it("gives a reason for each back end when none works, even one that cannot be loaded", async () => {
    const { ask, remote, backends } = await setUp();
    remote.faults.push(down());
    backends.local.mockRejectedValue(new Error("no such module"));
    const message = "It is down. The local model failed: no such module.";
    expect(await failure(ask())).toMatchObject({ code: "unavailable", message });
  });

  it("refuses requests past LLM_QUEUE_MAX, and takes an abort for no failure", async () => {
    const { ask, remote, local } = await setUp({ LLM_QUEUE_MAX: 1 });
    const controller = new AbortController();
    remote.faults.push(new Promise(() => {}));
    const first = failure(ask(undefined, controller.signal));
    expect((await failure(ask())).code).toBe("busy");
    await vi.waitUntil(() => remote.requests.length > 0);
    controller.abort(new MoteError("cancelled", "Cancelled."));
    expect(await first).toBe(controller.signal.reason);
    expect([await ask(), local.requests]).toEqual(["remote", []]);
  });
});

describe("back-off", () => {
  it.each([
    ["remote", "local"],
    ["local", "remote"],
  ])("rests a failing %s model for longer each time", async (first, second) => {
    const { ask, clock, ...models } = await setUp({ LLM_PREFER: first });
    for (const restS of [5, 10, 20, 40, 80, 160, 300, 300]) {
      models[first].faults.push(down());
      expect(await ask()).toBe(second);
      expect(models[first].faults).toEqual([]);
      await clock.advance(restS * 1000 - 1);
      expect(await ask()).toBe(second);
      await clock.advance(1);
    }
    expect(await ask()).toBe(first);
    models[first].faults.push(down());
    await ask();
    await clock.advance(5000);
    expect(await ask()).toBe(first);
  });

  it("counts requests that fail together once", async () => {
    const { ask, clock, remote } = await setUp();
    remote.faults.push(down(), down(), down());
    await Promise.all([ask(), ask(), ask()]);
    await clock.advance(5000);
    expect(await ask()).toBe("remote");
  });

  it("tries a resting back end as the last resort", async () => {
    const { ask, remote, local } = await setUp();
    remote.faults.push(down());
    await ask();
    local.faults.push(new ModelError("missing", "Not downloaded."));
    expect(await ask()).toBe("remote");
  });

  it("keeps to Retry-After even with nothing else left", async () => {
    const { ask, clock, remote } = await setUp({ LLM_LOCAL_MODEL: "none" });
    remote.faults.push(down(60_000));
    await failure(ask());
    await clock.advance(45_000);
    expect((await failure(ask())).message).toBe("It is down. It can be asked again in 15 s.");
    await clock.advance(15_000);
    expect([await ask(), remote.requests.length]).toEqual(["remote", 2]);
  });

  it("forgets on reset, and ignores a failure of the old settings", async () => {
    const { ask, router, remote } = await setUp();
    let fail = () => {};
    remote.faults.push(new Promise((resolve) => (fail = resolve)), down(60_000));
    const early = ask();
    await ask();
    router.reset();
    fail(down());
    expect([await early, await ask()]).toEqual(["local", "remote"]);
  });

  it.each(["rejected", "missing"])("failure mode 6: fails over from %j without marking it down", async (kind) => {
    const { ask, remote } = await setUp();
    remote.faults.push(new ModelError(kind, "No."));
    expect([await ask(), await ask()]).toEqual(["local", "remote"]);
  });
});

describe("size", () => {
  it("failure mode 9: retries an overflow once, smaller, and then fails over", async () => {
    const overflow = (n_ctx) => ({ status: 400, error: { message: "exceeds the available context size", n_ctx } });
    const llm = await mockLlm([overflow(4096), "Fits", overflow(2000), overflow(1000), "Fits"]);
    const { ask } = await setUp({}, { remote: (await remoteModel(llm.url)).model });
    const sizes = [];
    const build = ({ contextTokens }) => {
      sizes.push(contextTokens);
      return request([user("word ".repeat(contextTokens - 100))]);
    };
    expect([await ask(build), await ask(build), await ask(build)]).toEqual(["remote", "local", "remote"]);
    expect(sizes).toEqual([16384, 4096, 4096, 2000, 2048, 1000]);
  });

  it("takes a request that is too large to the other back end, and passes on any other fault of build", async () => {
    const { ask, local } = await setUp();
    const tooLarge = new MoteError("too_large", "Too long.");
    const bug = new TypeError("Oops");
    const failOn = (error, tiers) => (profile) => {
      if (tiers.includes(profile.tier)) throw error;
      return request();
    };
    expect(await ask(failOn(tooLarge, ["remote"]))).toBe("local");
    expect(await failure(ask(failOn(tooLarge, ["remote", "local"])))).toBe(tooLarge);
    expect(await failure(ask(failOn(bug, ["remote"])))).toBe(bug);
    expect([await ask(), local.requests.length]).toEqual(["remote", 1]);
  });
});

describe("failure mode 13", () => {
  const afterTool = [
    user("Open the blinds"),
    { role: "assistant", content: "", calls: [{ id: "a", name: "open", args: {} }] },
    { role: "tool", callId: "a", name: "open", content: "Opened." },
  ];
  const halfCall = delta({ tool_calls: [{ id: "b", function: { name: "open", arguments: "{}" } }] });

  it.each([
    ["hangs", "hang"],
    ["dies", "die"],
    ["dies in the middle of a call", { chunks: [halfCall], end: "die" }],
  ])("hands the tool's result to the local model when the remote %s, and goes back later", async (_how, reply) => {
    const clock = fakeClock();
    const llm = await mockLlm([reply, "Back"]);
    const { ask, local } = await setUp({}, { clock, remote: (await remoteModel(llm.url, {}, clock)).model });
    const answer = ask(() => request(afterTool));
    await vi.waitUntil(() => llm.requests.length > 0, { timeout: 20_000, interval: 5 });
    if (reply === "hang") await clock.advance(30_000);
    expect(await answer).toBe("local");
    expect(local.requests).toEqual([request(afterTool)]);
    await clock.advance(reply === "hang" ? 29_000 : 4000);
    expect(await ask()).toBe("local");
    await clock.advance(1000);
    expect(await ask()).toBe("remote");
  });

  it("uses the local model until the remote one starts listening", async () => {
    const port = await freePort();
    const { ask, clock } = await setUp({}, { remote: (await remoteModel(`http://127.0.0.1:${port}`)).model });
    expect(await ask()).toBe("local");
    await mockLlm(["Here"], { port });
    await clock.advance(5000);
    expect(await ask()).toBe("remote");
  });
});
