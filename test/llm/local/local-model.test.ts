import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { MB } from "../../../src/kernel/memory-guard.js";
import { treeRss } from "../../../src/kernel/memory-probe.js";
import { LocalModel, probeEngine } from "../../../src/llm/local/local-model.js";
import { ModelStore } from "../../../src/llm/store/store.js";
import { promptTokens } from "../../../src/llm/tokens.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../../support/basics.js";
import { stubModel, stubWorker } from "./stub.js";

const READ = { name: "read_file", description: "Read.", parameters: { properties: { path: { type: "string" } } } };
const REPLIES = [
  { when: "hang$", say: "Well", end: "hang" },
  { when: "abort$", end: "abort" },
  { when: "ramble$", end: "ramble" },
  { when: "read a$", say: '@read_file {"path": "a.txt"}' },
  { say: "Heard $ASKED" },
];

const until = (check) => vi.waitFor(() => expect(check()).toBeTruthy(), { timeout: 20_000, interval: 5 });
const failure = (promise) =>
  promise.then(
    (value) => expect.unreachable(`it gave ${JSON.stringify(value)}`),
    (error) => error,
  );

function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // An orphan stays a zombie where nothing reaps it.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

async function setUp({ script = {}, settings = {}, engine = "working", download = false } = {}) {
  const file = stubModel({ replies: REPLIES, ...script });
  const config = await testConfig({ LLM_LOCAL_MODEL: file.path, MODEL_DIR: tempFolder(), ...settings });
  const [clock, log] = [fakeClock(), memoryLog()];
  const room = { bytes: 4096 * MB, limit: "MEMORY_BUDGET_MB (700)" };
  const pull = { progress: { bytes: 0, totalBytes: 100 * MB }, count: 0, present: false };
  pull.done = new Promise((resolve, reject) => Object.assign(pull, { finish: () => resolve(file.path), fail: reject }));
  const slowStore = {
    locate: () => ({ name: "tiny", path: file.path, present: pull.present, downloadable: true, residentMb: 400 }),
    pull: () => Object.assign(pull, { count: pull.count + 1 }),
  };
  const store = download ? slowStore : new ModelStore({ config, log });
  const model = new LocalModel({
    config,
    clock,
    log,
    store,
    guard: { room: () => room },
    workerPath: stubWorker(engine),
  });
  onTestFinished(() => model.close());

  function ask(content, more = {}) {
    const abort = new AbortController();
    const seen = { deltas: [], statuses: [] };
    const request = {
      messages: [{ role: "user", content }],
      tools: [],
      toolChoice: "auto",
      replyTokensMax: 1000,
      ...more,
    };
    const reply = model.complete(request, {
      signal: abort.signal,
      onText: (delta) => seen.deltas.push(delta),
      onStatus: (status) => seen.statuses.push(status),
    });
    reply.catch(() => {});
    return Object.assign(reply, seen, { request, cancel: () => abort.abort("cancelled") });
  }
  const answer = async (content) => (await ask(content)).message.content;
  return { model, config, clock, room, file, pull, ask, answer };
}

describe("replies", () => {
  it("streams an answer in whole characters, and never a call", async () => {
    const { ask } = await setUp();
    const plain = ask("größe 🙂", { tools: [] });
    expect((await plain).message).toEqual({ role: "assistant", content: "Heard größe 🙂" });
    expect(plain.deltas.join("")).toBe("Heard größe 🙂");

    for (const toolChoice of ["auto", "required"]) {
      const call = ask("read a", { tools: [READ], toolChoice });
      expect((await call).message.calls).toMatchObject([{ name: "read_file", args: { path: "a.txt" } }]);
      expect(call.deltas).toEqual([]);
    }
    const cut = await ask("read a", { tools: [READ], replyTokensMax: 5 });
    expect(cut).toMatchObject({ truncated: true, message: { calls: [{ args: '{"path":' }] } });
  });

  it("lowers the profile after an overflow so that a fitted prompt passes, until the settings change", async () => {
    const { model, config, ask } = await setUp();
    const before = model.profile().contextTokens;
    const fitted = () => {
      let content = "";
      const budget = model.profile().contextTokens - 100;
      while (promptTokens({ messages: [{ role: "user", content: `${content}éé` }], tools: [] }) <= budget)
        content += "éé";
      return ask(content, { replyTokensMax: 100 });
    };
    expect(await failure(fitted())).toMatchObject({
      kind: "overflow",
      message: expect.stringContaining("LLM_LOCAL_CONTEXT"),
    });
    expect(model.profile().contextTokens).toBeLessThan(before);
    expect((await fitted()).usage.promptTokens).toBeGreaterThan(1400);
    config.LLM_LOCAL_CONTEXT += 1;
    expect(model.profile().contextTokens).toBe(before + 1);
  });
});

describe("the engine", () => {
  it("has as long to start as the setting that its fault names", async () => {
    const clock = fakeClock();
    const after = vi.spyOn(clock, "after");
    await probeEngine(await testConfig({ LLM_LOCAL_STALL_S: 300 }), stubWorker(), clock);
    expect(after).toHaveBeenCalledWith(300_000, expect.anything());
  });

  it.each([
    ["absent", /node-llama-cpp, which is not installed.*--include=optional/],
    ["unloadable", /cannot load on .*libstub\.so.*LLM_REMOTE_URL/],
    ["aborting", /ended with SIGUSR2.*unsupported CPU/],
  ])("failure mode 43: names the cause when it is %s, and downloads nothing", async (engine, cause) => {
    const { ask, pull } = await setUp({ engine, download: true });
    const [error, probed] = await Promise.all([
      failure(ask("hi")),
      probeEngine(await testConfig(), stubWorker(engine)),
    ]);
    expect(error.kind).toBe("missing");
    expect(error.message).toMatch(cause);
    expect(probed).toMatch(cause);
    expect(pull.count).toBe(0);
  });

  it("failure mode 44: runs on the CPU with no build, no download, a set context and none of our secrets", async () => {
    vi.stubEnv("MOTE_LLM_REMOTE_KEY", "secret");
    onTestFinished(() => vi.unstubAllEnvs());
    const { model, file } = await setUp({ settings: { LLM_LOCAL_CONTEXT: "1536" } });
    await model.preload();
    const [started] = file.calls("getLlama");
    expect(started).toMatchObject({ gpu: false, build: "never", skipDownload: true, execArgv: [] });
    expect(started.env.join()).not.toMatch(/MOTE_|NODE_OPTIONS/);
    expect(file.calls("loadModel")).toMatchObject([{ useMmap: false, gpuLayers: 0 }]);
    expect(file.calls("createContext")).toMatchObject([{ contextSize: 1536 }]);
    expect(isRunning(started.pid)).toBe(true);
  });

  it("says what to set when there is no model, no file, or the wrong kind of file", async () => {
    const { config, ask } = await setUp({ script: { load: "fail" } });
    expect((await failure(ask("hi"))).message).toMatch(/did not load.*LLM_LOCAL_MODEL.*unknown model architecture/);
    const page = join(tempFolder(), "page.gguf");
    writeFileSync(page, "<html>");
    for (const [ref, cause] of [
      [page, /is not a GGUF file/],
      [`${page}.gguf`, /does not exist/],
      ["none", /no local model/],
    ]) {
      config.LLM_LOCAL_MODEL = ref;
      const error = await failure(ask("hi"));
      expect(error.kind).toBe("missing");
      expect(error.message).toMatch(cause);
      expect(error.message).toContain("LLM_LOCAL_MODEL");
    }
  });
});

describe("the worker's life", () => {
  it("failure mode 45: queues 100 turns from two channels on one sequence, with every third cancelled", async () => {
    const { ask, file } = await setUp();
    const channel = async (name) => {
      for (let turn = 0; turn < 50; turn++) {
        const reply = ask(turn % 3 === 2 ? "ramble" : `${name}${turn}`);
        if (turn % 3 !== 2) {
          expect((await reply).message.content).toBe(`Heard ${name}${turn}`);
          continue;
        }
        // Half of them while queued, half while decoding.
        if (turn % 2) await until(() => reply.deltas.length);
        reply.cancel();
        expect(await failure(reply)).toBe("cancelled");
      }
    };
    await Promise.all([channel("a"), channel("b")]);
    expect(file.calls("getSequence")).toHaveLength(1);
    expect((await ask("last")).usage.evaluatedTokens).toBeLessThan(10);
  });

  it("failure mode 45: replaces a worker that stalls, ignores a cancel or crashes", async () => {
    const { ask, answer, clock, file } = await setUp();
    const stalled = ask("hang");
    const queued = answer("next");
    await until(() => stalled.deltas.length);
    await clock.advance(120_000);
    const stall = await failure(stalled);
    expect([stall.kind, stall.message]).toEqual(["down", expect.stringContaining("LLM_LOCAL_STALL_S")]);
    expect(await queued).toBe("Heard next");

    const deaf = ask("hang");
    await until(() => deaf.deltas.length);
    deaf.cancel();
    expect(await failure(deaf)).toBe("cancelled");
    await clock.advance(15_000);

    const crash = await failure(ask("abort"));
    expect([crash.kind, crash.message]).toEqual(["down", expect.stringContaining("GGML_ASSERT(stub) failed")]);
    expect(await answer("again")).toBe("Heard again");
    expect(file.calls("loadModel").map(({ pid }) => isRunning(pid))).toEqual([false, false, false, true]);
  });

  it("cancels at once during a load, and ends everything on close", async () => {
    const { model, ask, file } = await setUp({ script: { load: "hang" } });
    const [first, second] = [ask("one"), ask("two")];
    await until(() => file.calls("loadModel").length);
    first.cancel();
    expect(await failure(first)).toBe("cancelled");
    await model.close();
    expect((await failure(second)).kind).toBe("missing");
    expect((await failure(ask("three"))).kind).toBe("missing");
    expect(file.calls("loadModel").map(({ pid }) => isRunning(pid))).toEqual([false]);
  });

  it("unloads when idle, unless preloaded", async () => {
    const { model, config, clock, answer } = await setUp();
    await answer("one");
    await clock.advance(299_000);
    await answer("two");
    await clock.advance(299_000);
    expect(model.isResident).toBe(true);
    await clock.advance(1000);
    expect(model.isResident).toBe(false);
    config.LLM_LOCAL_PRELOAD = true;
    await model.preload();
    await clock.advance(3_600_000);
    expect(model.isResident).toBe(true);
  });

  it("uses new settings for the next request", async () => {
    const { config, file, answer } = await setUp();
    await answer("one");
    config.LLM_LOCAL_THREADS = 3;
    await answer("two");
    expect(file.calls("evaluate").at(-1).threads).toBe(3);
    config.LLM_LOCAL_CONTEXT = 4096;
    await answer("three");
    expect(file.calls("createContext").map(({ contextSize }) => contextSize)).toEqual([2048, 4096]);
    config.LLM_LOCAL_MODEL = stubModel().path;
    expect(await answer("four")).toBe("A stub answer.");
  });

  it("ignores SIGINT, and dies with a parent that is killed", async () => {
    const source = `const child = require("node:child_process").fork(process.argv[1], { execArgv: [], detached: true, stdio: "ignore" });
      child.on("message", () => console.log(child.pid));
      const start = () => child.send({ type: "run", id: 1, operation: "start", input: {} });
      process.stdin.on("data", start);
      start();`;
    const parent = spawn(process.execPath, ["-e", source, stubWorker()]);
    onTestFinished(() => void parent.kill("SIGKILL"));
    const pid = Number(await once(parent.stdout, "data"));
    process.kill(pid, "SIGINT");
    parent.stdin.write("again");
    expect(Number(await once(parent.stdout, "data"))).toBe(pid);
    parent.kill("SIGKILL");
    await until(() => !isRunning(pid));
  });
});

describe("memory", () => {
  it("refuses a model that would not fit, naming the limit and a smaller one", async () => {
    const { model, ask, room, file } = await setUp({ script: { claimMb: 600 } });
    for (room.bytes of [20 * MB, 500 * MB]) {
      const error = await failure(ask("hi"));
      expect(error.kind).toBe("missing");
      expect(error.message).toMatch(/MEMORY_BUDGET_MB \(700\).*smollm2-135m/);
    }
    expect(file.calls("loadModel")).toEqual([]);
    expect(model.isResident).toBe(false);
  });

  it("lets a request finish on unload, unless memory is short", async () => {
    const { model, ask, room, file } = await setUp({ script: { holdMb: 64 } });
    const calm = ask("ramble", { replyTokensMax: 30 });
    await until(() => calm.deltas.length);
    model.unload();
    expect((await calm).truncated).toBe(true);
    expect(model.isResident).toBe(false);

    const pressed = ask("hang");
    await until(() => pressed.deltas.length);
    const { pid } = file.calls("loadModel").at(-1);
    if (process.platform === "linux") expect(treeRss(pid)).toBeGreaterThan(64 * MB);
    room.bytes = -1;
    model.unload();
    const error = await failure(pressed);
    expect([error.kind, error.message]).toEqual([
      "missing",
      expect.stringMatching(/memory ran short under MEMORY_BUDGET_MB/),
    ]);
    await until(() => !isRunning(pid));
  });
});

describe("downloads", () => {
  async function flow({ pull, clock }, seconds, mbPerSecond) {
    for (let second = 0; second < seconds; second++) {
      pull.progress.bytes += mbPerSecond * MB;
      await clock.advance(1000);
    }
  }

  it("waits for a quick one, reporting once a second, while another request cancels", async () => {
    const world = await setUp({ download: true });
    const [patient, hasty] = [world.ask("hi"), world.ask("ho")];
    await until(() => patient.statuses.length);
    hasty.cancel();
    expect(await failure(hasty)).toBe("cancelled");
    await flow(world, 9, 10);
    world.pull.finish();
    expect((await patient).message.content).toBe("Heard hi");
    expect(patient.statuses).toHaveLength(10);
    expect(patient.statuses.at(-1)).toContain("90% of 100 MB");
  });

  it("gives up early on a slow one, which goes on; and passes on why it failed", async () => {
    const world = await setUp({ download: true });
    const reply = world.ask("hi");
    await until(() => reply.statuses.length);
    await flow(world, 6, 1);
    const error = await failure(reply);
    expect([error.kind, error.message]).toEqual(["missing", expect.stringContaining("6% of 100 MB")]);
    world.pull.fail(new Error("The hub answered 403."));
    expect(await failure(world.model.preload())).toMatchObject({ kind: "missing", message: "The hub answered 403." });
  });

  it("does not fetch a model that could never load", async () => {
    const { ask, room, pull } = await setUp({ download: true });
    room.bytes = 150 * MB;
    expect((await failure(ask("hi"))).message).toContain("more memory");
    expect(pull.count).toBe(0);
  });
});
