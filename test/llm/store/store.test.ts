import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { getPriority } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { describeProgress, ModelStore } from "../../../src/llm/store/store.js";
import { memoryLog, tempFolder, testConfig } from "../../support/basics.js";
import { fetchFrom, mockHub } from "./mock-hub.js";
import { fakeGguf, filesOf, tinyLlama } from "./tiny-repo.js";

async function openStore(overrides = {}) {
  const log = memoryLog();
  const store = new ModelStore({ config: await testConfig({ MODEL_DIR: tempFolder(), ...overrides }), log });
  onTestFinished(() => store.close());
  return { store, log };
}

const until = (check) => vi.waitFor(check, 25_000);

function fetcherPid(path) {
  const claim = readdirSync(`${path}.part`).find((name) => name.endsWith(".claim"));
  return JSON.parse(readFileSync(join(`${path}.part`, claim), "utf8")).pid;
}

describe("ModelStore", () => {
  it("converts in a niced child, and continues after that is killed", async () => {
    const hub = await mockHub(filesOf(tinyLlama()));
    hub.fault = () => ({ stallAt: 90_000 });
    const { store } = await openStore({ MODEL_HUB_URL: hub.url });
    const first = store.pull("hf:me/tiny");
    expect(store.pull("hf:me/tiny:q8_0")).toBe(first);
    await until(() => expect(first.progress.bytes).toBeGreaterThan(60_000));
    const pid = fetcherPid(store.locate("hf:me/tiny").path);
    expect(getPriority(pid)).toBeGreaterThanOrEqual(10);
    process.kill(pid, "SIGKILL");
    await expect(first.done).rejects.toThrow(/SIGKILL.*mote model pull/);
    expect(store.list().at(-1)).toMatchObject({ name: "hf:me/tiny:Q8_0", present: false, partial: true });

    hub.fault = () => undefined;
    const path = await store.pull("hf:me/tiny").done;
    expect(hub.gets.at(-1).start).toBeGreaterThan(50_000);
    expect(readFileSync(path).equals(readFileSync(await fetchFrom(hub, "hf:me/tiny", tempFolder())))).toBe(true);
    expect(store.list().at(-1)).toMatchObject({ path, present: true, partial: false });
  });

  it("waits for another process, and carries on where that one is closed", async () => {
    const hub = await mockHub({ "me/ready/m.gguf": fakeGguf() });
    hub.fault = ({ start }) => start === 0 && { stallAt: 100_000 };
    const one = await openStore({ MODEL_HUB_URL: hub.url });
    const two = await openStore({ MODEL_HUB_URL: hub.url, MODEL_DIR: one.store.folder });
    const first = one.store.pull("hf:me/ready/m.gguf");
    await until(() => expect(first.progress.bytes).toBe(100_000));
    const second = two.store.pull("hf:me/ready/m.gguf");
    await until(() => expect(two.log.lines.join()).toContain("Waiting for another process"));
    await one.store.close();
    await expect(first.done).rejects.toMatchObject({ code: "cancelled" });
    expect(readFileSync(await second.done).equals(fakeGguf())).toBe(true);
    expect(hub.gets.map(({ start }) => start)).toEqual([0, 100_000]);
  });

  it("has a child that ends when its parent is killed", async () => {
    const job = { name: "m", path: join(tempFolder(), "m.gguf"), sources: [], hubUrl: "", proxyUrl: "" };
    // A child that lived on would hold stdout open, and so this call, until it had cleared the stale claim.
    mkdirSync(`${job.path}.part`);
    writeFileSync(join(`${job.path}.part`, "a.claim"), "");
    const parent = `const child = require("node:child_process").fork("dist/model-fetcher.js", { execArgv: [] });
      child.send(${JSON.stringify(job)});
      child.once("message", () => process.kill(process.pid, "SIGKILL"));`;
    expect(() => execFileSync(process.execPath, ["-e", parent])).toThrow(
      expect.objectContaining({ signal: "SIGKILL" }),
    );
    expect(readdirSync(`${job.path}.part`)).toEqual(["a.claim"]);
  });

  it("goes through PROXY_URL, and names each source of a catalogue model that fails", async () => {
    const [hub, proxy] = [await mockHub({}), await mockHub({})];
    proxy.files = new Proxy({}, { get: () => 403 });
    const { store } = await openStore({ MODEL_HUB_URL: hub.url, PROXY_URL: proxy.url });
    await expect(store.pull("smollm2-135m").done).rejects.toMatchObject({
      code: "unavailable",
      message: expect.stringMatching(/Instruct-GGUF: .*HTTP 403.*Instruct \(safetensors.*HTTP 403/),
    });
  });

  it("locates and lists what needs no download", async () => {
    const outside = join(tempFolder(), "mine.gguf");
    const { store } = await openStore({ LLM_LOCAL_MODEL: outside });
    for (const path of [outside, join(store.folder, "dropped in.gguf")]) writeFileSync(path, fakeGguf());
    expect(await store.pull(outside).done).toBe(outside);
    expect(store.locate("none")).toMatchObject({ present: false, downloadable: false, residentMb: 0 });
    expect(store.locate("smollm2-360m")).toMatchObject({ present: false, downloadable: true, residentMb: 620 });
    expect(store.list().filter(({ present }) => present)).toMatchObject([
      { name: join(store.folder, "dropped in.gguf"), active: false },
      { name: outside, active: true, fileMb: 1 },
    ]);
    store.pull("none");
    await expect(store.pull(`${outside}.gone`).done).rejects.toMatchObject({ code: "not_found" });
  });

  it("removes only models, and only inside MODEL_DIR", async () => {
    const root = tempFolder();
    const [inside, beside] = [join(root, "models"), join(root, "models-other")];
    for (const folder of [beside, join(inside, "smollm2-135m.gguf.part")]) mkdirSync(folder, { recursive: true });
    for (const path of [join(beside, "a.gguf"), join(inside, "notes.txt")]) writeFileSync(path, "x");
    symlinkSync(beside, join(inside, "out"));
    symlinkSync(join(beside, "a.gguf"), join(inside, "smollm2-135m.gguf"));
    const { store } = await openStore({ MODEL_DIR: inside });
    for (const path of ["../models-other/a.gguf", "out/a.gguf", "notes.txt", "."]) {
      expect(() => store.remove(`${inside}/${path}`)).toThrow("leaves it alone");
    }
    store.remove("smollm2-135m");
    expect(() => store.remove("smollm2-135m")).toThrow("not downloaded");
    expect(readdirSync(inside)).toEqual(["notes.txt", "out"]);
    expect(existsSync(join(beside, "a.gguf"))).toBe(true);
  });

  it("describes progress", () => {
    expect(describeProgress("m", { bytes: 0, totalBytes: 0 })).toBe("m: starting");
    expect(describeProgress("m", { bytes: 2 ** 20, totalBytes: 3 * 2 ** 20 })).toBe("m: 33% of 3 MB");
  });
});
