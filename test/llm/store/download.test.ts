import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { systemClock } from "../../../src/kernel/clock.js";
import { Claim } from "../../../src/llm/store/claim.js";
import { tempFolder } from "../../support/basics.js";
import { fetchFrom, hastyClock, mockHub } from "./mock-hub.js";
import { fakeGguf } from "./tiny-repo.js";

const KEY = "me/ready/m.gguf";
const FILE = "hf+me+ready+m.gguf";
const gguf = fakeGguf();

async function setUp(file = gguf) {
  const [hub, folder] = [await mockHub({ [KEY]: file }), tempFolder()];
  const pull = async (options) => readFileSync(await fetchFrom(hub, `hf:${KEY}`, folder, options));
  return { hub, folder, pull };
}

/** Leaves part of the file behind, and returns the draft's path. */
async function interrupt({ hub, folder, pull }) {
  hub.fault = ({ start }) => (start > 0 ? { status: 503 } : { dropAt: 200_000 });
  await expect(pull()).rejects.toThrow(/HTTP 503.*MODEL_HUB_URL/);
  expect(readdirSync(folder)).toEqual([`${FILE}.part`]);
  Object.assign(hub, { gets: [], fault: () => undefined });
  const work = join(folder, `${FILE}.part`);
  return join(work, readdirSync(work)[0]);
}

describe("downloading a GGUF", () => {
  it("waits as long as the hub asks, or says how long that is", async () => {
    const { hub, pull } = await setUp();
    hub.fault = () => ({ status: 429, headers: { ratelimit: '"resolvers";r=0;t=240' } });
    await expect(pull()).rejects.toThrow(/Try again in 240 s/);
    expect(hub.gets).toHaveLength(1);
    const after = vi.spyOn(hastyClock, "after");
    hub.fault = () => (hub.gets.length === 2 ? { status: 503, headers: { "retry-after": "2" } } : undefined);
    expect((await pull()).equals(gguf)).toBe(true);
    expect(after).toHaveBeenCalledWith(2250, expect.anything());
  });

  it("follows the redirect, reports progress and leaves only the model", async () => {
    const { folder, pull } = await setUp();
    const progress = { bytes: 0, totalBytes: 0 };
    expect((await pull({ progress })).equals(gguf)).toBe(true);
    expect(progress).toEqual({ bytes: gguf.length, totalBytes: gguf.length });
    expect(readdirSync(folder)).toEqual([FILE]);
  });

  it("continues over any number of dropped connections that each get further", async () => {
    const { hub, pull } = await setUp();
    hub.fault = ({ start }) => ({ dropAt: start + 30_000 });
    expect((await pull()).equals(gguf)).toBe(true);
    expect(hub.gets.length).toBeGreaterThanOrEqual(10);
  });

  it("drops a silent connection and continues", async () => {
    const { hub, pull } = await setUp();
    hub.fault = ({ start }) => start === 0 && { stallAt: 100_000 };
    expect((await pull({ silenceMs: 500 })).equals(gguf)).toBe(true);
    expect(hub.gets.at(-1).start).toBe(100_000);
  });

  it.each([false, true])("resumes an earlier run, with the server ignoring Range: %s", async (ignoreRange) => {
    const setup = await setUp();
    const { length } = readFileSync(await interrupt(setup));
    setup.hub.fault = () => ({ ignoreRange });
    expect((await setup.pull()).equals(gguf)).toBe(true);
    expect(length).toBeGreaterThan(0);
    expect(setup.hub.gets.map(({ start }) => start)).toEqual([length]);
  });

  it("starts again when the earlier part was damaged on disk", async () => {
    const setup = await setUp();
    writeFileSync(await interrupt(setup), "GGUFdamage", { flag: "r+" });
    expect((await setup.pull()).equals(gguf)).toBe(true);
  });

  it("starts again when the file has changed on a hub that gives no sha256", async () => {
    const setup = await setUp();
    setup.hub.hashes = false;
    await interrupt(setup);
    setup.hub.files[KEY] = fakeGguf(gguf.length, 2);
    expect((await setup.pull()).equals(setup.hub.files[KEY])).toBe(true);
  });

  const described = (size) => (_, response) =>
    response.writeHead(302, { "x-linked-size": size, location: "/cdn/real" }).end();
  it.each([
    ["failed its checksum", gguf, { corrupt: true }],
    ["not a GGUF file", Buffer.from("<html>Sign in to the Wi-Fi</html>")],
    ["HTTP 403", 403],
    ["it has no m.gguf", 404],
    ["redirected more than 5 times", (request, response) => response.writeHead(302, { location: request.url }).end()],
    ["another part or size", described(gguf.length - 1)],
    [/needs \d+ MB of disk.*MODEL_DIR/, described(2 ** 52)],
  ])("fails with %s and keeps nothing", async (reason, file, fault) => {
    const { hub, folder, pull } = await setUp(file);
    Object.assign(hub, { files: { ...hub.files, real: gguf }, fault: () => fault });
    await expect(pull()).rejects.toThrow(reason);
    expect(readdirSync(folder)).toEqual([]);
  });

  it("takes the first source that works, and names each when none does", async () => {
    const { hub, pull } = await setUp(404);
    hub.files["me/gated/m.gguf"] = 401;
    const sources = ["me/gated", "me/ready"].map((repo) => ({ kind: "gguf", repo, revision: "main", file: "m.gguf" }));
    await expect(pull({ sources })).rejects.toThrow(/me\/gated: .*HTTP 401.* me\/ready: .*HTTP 404/);
    hub.files[KEY] = gguf;
    expect((await pull({ sources })).equals(gguf)).toBe(true);
  });

  it("names MODEL_DIR when it cannot be written", async () => {
    const { hub, folder } = await setUp();
    writeFileSync(join(folder, "file"), "");
    symlinkSync(join(folder, "unmounted", "disk"), join(folder, "link"));
    for (const name of ["file", "link"]) {
      const failure = { code: "storage", message: expect.stringContaining("MODEL_DIR") };
      await expect(fetchFrom(hub, `hf:${KEY}`, join(folder, name))).rejects.toMatchObject(failure);
    }
  });
});

describe("sharing a download", () => {
  it("fetches once when several start together", async () => {
    const { hub, pull } = await setUp();
    const results = await Promise.all([pull(), pull(), pull()]);
    expect(results.every((bytes) => bytes.equals(gguf))).toBe(true);
    expect(hub.gets).toHaveLength(1);
  });

  it("shows the holder's progress, and takes over from one that stands still, which then stops", async () => {
    const { folder, pull } = await setUp();
    mkdirSync(join(folder, `${FILE}.part`));
    const frozen = { ...systemClock, after: () => () => undefined };
    const holder = new Claim(join(folder, `${FILE}.part`), frozen, { bytes: 7, totalBytes: 9 });
    await holder.take(() => undefined);
    let nowMs = 0;
    const progress = { bytes: 0, totalBytes: 0 };
    const waiter = pull({ progress, clock: { ...systemClock, uptimeMs: () => nowMs } });
    await vi.waitFor(() => expect(progress).toEqual({ bytes: 7, totalBytes: 9 }), 10_000);
    nowMs = 60_000;
    expect((await waiter).equals(gguf)).toBe(true);
    await expect(holder.renew()).rejects.toThrow("took it over");
  });
});
