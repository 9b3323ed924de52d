import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { MB } from "../../../src/kernel/memory-guard.js";
import { Backends, MODEL_CHECKS } from "../../../src/llm/backends.js";
import { LabelVectors } from "../../../src/llm/local/engine/label-vectors.js";
import { ModelError } from "../../../src/llm/model.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../../support/basics.js";
import { mockHub } from "../store/mock-hub.js";
import { stubModel, stubWorker } from "./stub.js";

const FITTING = "all-MiniLM-L6-v2";
const until = (check) => vi.waitFor(() => expect(check()).toBeTruthy(), { timeout: 20_000, interval: 5 });
const failure = (promise) => promise.then(expect.unreachable, (error) => error);

async function setUp({ script = {}, settings = {} } = {}) {
  const general = stubModel({ replies: [{ when: "hang$", end: "hang" }] });
  const file = stubModel({ encoder: FITTING, ...script });
  const paths = { LLM_LOCAL_MODEL: general.path, INTERPRETER_MODEL: file.path, EMBEDDING_MODEL: file.path };
  const config = await testConfig({ ...paths, MODEL_DIR: tempFolder(), ...settings });
  const [clock, room, statuses] = [fakeClock(), { bytes: 4096 * MB, limit: "MEMORY_BUDGET_MB (700)" }, []];
  const parts = { config, clock, log: memoryLog(), redact: (text) => text, guard: { room: () => room } };
  const models = new Backends({ ...parts, workerPath: stubWorker() });
  onTestFinished(() => models.close());
  const options = { signal: new AbortController().signal, onText() {}, onStatus: (text) => statuses.push(text) };
  const request = (content) => ({ messages: [{ role: "user", content }], tools: [], replyTokensMax: 50 });
  return {
    ...{ models, config, clock, room, general, file, statuses },
    score: (text = "hi") => models.score(text, [], options),
    nearest: (text = "hi", labels = ["hi"], count = 1) => models.nearest(text, labels, count, options),
    complete: (content) => models.complete(() => request(content), options),
    loads: () => file.calls("loadModel").length,
  };
}

describe("the encoders", () => {
  it("share one process for one model, and do not wait for the general model", async () => {
    const { score, nearest, complete, general, file, loads } = await setUp();
    complete("hang").catch(() => {});
    await until(() => general.calls("evaluate").length);
    expect(await nearest("abc", ["xyz", "cab", "abx"], 2)).toEqual([1, 2]);
    expect((await score()).overall.length).toBeGreaterThan(0);
    expect(loads()).toBe(1);
    expect(file.calls("setLoras")).toMatchObject([
      { adapters: [{ filePath: expect.stringMatching(/adapter\.gguf$/) }] },
    ]);
  });

  it("run two models side by side, and say when the adapter does not fit", async () => {
    const { score, nearest, config, loads } = await setUp();
    const other = stubModel({ encoder: "all-MiniLM-L12-v2" });
    config.INTERPRETER_MODEL = other.path;
    for (const _ of [1, 2]) {
      await expect(score()).rejects.toThrow(/does not fit all-MiniLM-L12-v2.*INTERPRETER_MODEL/);
      expect(await nearest()).toEqual([0]);
    }
    expect([loads(), other.calls("loadModel").length]).toEqual([1, 1]);
  });

  it.each([
    ["LLM_LOCAL_MODEL", [false, false]],
    ["INTERPRETER_MODEL", [false, true]],
    ["EMBEDDING_MODEL", [true, false]],
  ])("are switched off by %s=none", async (setting, expected) => {
    const { score, nearest } = await setUp({ settings: { [setting]: "none" } });
    expect([await score(), await nearest()].map(Boolean)).toEqual(expected);
  });

  it("are kept apart from general models in the settings", () => {
    expect(() => MODEL_CHECKS.LLM_LOCAL_MODEL("minilm-l6")).toThrow("is an encoder");
    expect(() => MODEL_CHECKS.EMBEDDING_MODEL("smollm2-135m")).toThrow("is not a sentence encoder");
  });

  it("embed a few new labels for a request, and the rest before the next", async () => {
    const { nearest, file } = await setUp();
    const labels = [...Array.from({ length: 99 }, (_, n) => `lamp ${n}`), "zzz"];
    expect(await nearest("z", labels, 100)).toHaveLength(64);
    await until(() => file.calls("embed").length === 101);
    expect(await nearest("z", labels)).toEqual([99]);
    expect(file.calls("embed")).toHaveLength(101);
  });

  it("forget the least recently used label", async () => {
    const embed = vi.fn(async () => new Float32Array(1));
    const vectors = new LabelVectors(embed);
    for (let n = 0; n < 10_000; n++) for (const label of ["kept", `label ${n}`]) await vectors.get(label);
    await vectors.get("label 0");
    expect(embed).toHaveBeenCalledTimes(10_002);
  });

  it("refuse requests past LLM_QUEUE_MAX", async () => {
    const { nearest, file } = await setUp({ settings: { LLM_QUEUE_MAX: "1" } });
    nearest("hang").catch(() => {});
    await until(() => file.calls("embed").length);
    expect(await failure(nearest())).toMatchObject({ kind: "rejected", message: expect.stringMatching("QUEUE_MAX") });
  });
});

describe("their life", () => {
  it("ends after the general model's under memory pressure", async () => {
    const { models, score, complete, general, loads } = await setUp();
    await Promise.all([score(), complete("hi")]);
    models.unload();
    await score();
    expect(loads()).toBe(1);
    models.unload();
    await Promise.all([score(), complete("hi")]);
    expect([loads(), general.calls("loadModel").length]).toEqual([2, 2]);
  });

  it("ends when idle, unless preloaded, and starts again when a model is changed", async () => {
    const { models, config, clock, score, loads } = await setUp();
    await score();
    await clock.advance(3_600_000);
    config.INTERPRETER_PRELOAD = true;
    const status = { up: vi.fn(), down: vi.fn() };
    models.keepEncodersLoaded(status);
    await until(() => status.up.mock.calls.length === 1);
    await clock.advance(3_600_000);
    await score();
    expect(loads()).toBe(2);
    config.EMBEDDING_MODEL = join(tempFolder(), "absent.gguf");
    models.onSettingsChanged(["EMBEDDING_MODEL"]);
    await until(() => status.down.mock.calls.length);
    expect([loads(), status.down.mock.calls[0][0]]).toEqual([3, expect.stringMatching(/not exist.*EMBEDDING_MODEL/)]);
  });

  it.each([
    ["keepLoaded", "general"],
    ["keepEncodersLoaded", "file"],
  ])("is down once it is killed, and comes back unasked: %s", async (keep, model) => {
    const world = await setUp();
    const status = { up: vi.fn(), down: vi.fn() };
    world.models[keep](status);
    await until(() => status.up.mock.calls.length === 1);
    process.kill(world[model].calls("loadModel")[0].pid, "SIGKILL");
    await until(() => status.down.mock.calls.length);
    expect(status.down.mock.calls).toEqual([[expect.stringMatching(/ended with SIGKILL/)]]);
    await world.clock.advance(500);
    await until(() => status.up.mock.calls.length === 2);
    expect(world[model].calls("loadModel")).toHaveLength(2);
  });

  it("rests after a failed load, until time passes or a setting changes", async () => {
    const { models, clock, score, nearest, loads } = await setUp({ script: { load: "fail" } });
    const error = await failure(score());
    expect(error.message).toMatch(/did not load.*INTERPRETER_MODEL/);
    expect(await failure(nearest())).toBe(error);
    expect(loads()).toBe(1);
    await clock.advance(30_000);
    await failure(score());
    models.onSettingsChanged(["MEMORY_BUDGET_MB"]);
    await failure(score());
    expect(loads()).toBe(3);
  });

  it("repeats a failed download's reason, retries behind the requests, and uses a file that turns up", async () => {
    let asked = 0;
    const hub = await mockHub({ "me/e/e.gguf": (_, response) => response.writeHead(403).end(String(asked++)) });
    const settings = { INTERPRETER_MODEL: "hf:me/e/e.gguf", MODEL_HUB_URL: hub.url };
    const { config, clock, score, file } = await setUp({ settings });
    const error = await failure(score());
    expect(error).toBeInstanceOf(ModelError);
    expect(error.message).toContain("Cannot download");
    expect([await failure(score()), asked]).toEqual([error, 1]);
    await clock.advance(30_000);
    expect(await failure(score())).toBe(error);
    await until(() => asked === 2);
    copyFileSync(file.path, join(config.MODEL_DIR, "hf+me+e+e.gguf"));
    expect(await score()).toBeDefined();
  });

  it("waits only briefly, and once, for a hub that is silent", async () => {
    const hub = await mockHub({ "me/e/e.gguf": () => {} });
    const settings = { INTERPRETER_MODEL: "hf:me/e/e.gguf", MODEL_HUB_URL: hub.url };
    const { clock, score, statuses } = await setUp({ settings });
    const first = failure(score());
    await until(() => statuses.length);
    await clock.advance(6000);
    expect((await first).message).toContain("not ready yet");
    await clock.advance(60_000);
    expect(await failure(score())).toBe(await first);
  });
});
