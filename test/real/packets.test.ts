import { createHash } from "node:crypto";
import { appendFileSync, copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import mqtt from "mqtt";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { WebSocket } from "ws";
import { decodePacket } from "../../src/kernel/packet.js";
import { stubModel, stubWorker } from "../llm/local/stub.js";
import { tempFolder } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { startMote } from "../support/mote.js";
import { pullModel } from "./support/model.js";
import { startMosquitto } from "./support/mosquitto.js";

const OPTIONS = { signal: new AbortController().signal, onStatus() {} };
const TEXTS = [
  "The spare key is under the flowerpot.",
  "Where can I find the extra key?",
  "冰箱的滤芯每半年换一次",
  "",
];
const dot = (a, b) => a.reduce((sum, value, n) => sum + value * b[n], 0);
const using = (file) => ({ LLM_LOCAL_MODEL: "smollm2-360m", INTERPRETER_MODEL: file, EMBEDDING_MODEL: file });
/** What notes and documents are given. */
const embed = ({ runtime }, texts = TEXTS, options = {}) =>
  runtime.memory.parts.embed(texts, { ...OPTIONS, ...options });
const embedderWarning = ({ runtime }) => runtime.health.warnings().find(({ name }) => name === "embedder")?.detail;

let path;
beforeAll(async () => {
  path = await pullModel("minilm-l6");
});

describe("the model process", () => {
  it("gives vectors by meaning, reads a paragraph to its end, and names the model by its file's hash", async () => {
    const mote = await startMote(using(path));
    const { model, dimensions, rows } = await embed(mote);
    const hash = createHash("sha256").update(readFileSync(path)).digest("hex");
    expect([model, dimensions, rows.length]).toEqual([`sha256:${hash.slice(0, 16)}`, 384, TEXTS.length]);
    expect(dot(rows[0], rows[1])).toBeGreaterThan(dot(rows[0], rows[2]) + 0.3);
    const own = await mote.runtime.models.embed(TEXTS[0], { ...OPTIONS, isWorthDownload: false });
    expect(dot(rows[0], own)).toBeCloseTo(1, 5);

    for (const repeats of [12, 40]) {
      const opening = "Read all of this before you use the appliance. ".repeat(repeats);
      const texts = [
        `${opening}Descale the kettle with vinegar.`,
        `${opening}Oil the bicycle chain.`,
        "descaling a kettle",
      ];
      const [kettle, bicycle, question] = (await embed(mote, texts)).rows;
      expect(dot(question, kettle)).toBeGreaterThan(dot(question, bicycle));
      expect(dot(kettle, kettle)).toBeCloseTo(1, 5);
    }
  });

  it("starts no download", async () => {
    const settings = { ...using("minilm-l6"), MODEL_DIR: tempFolder(), MODEL_HUB_URL: "http://127.0.0.1:9" };
    const mote = await startMote(settings);
    expect([await embed(mote), embedderWarning(mote), readdirSync(settings.MODEL_DIR)]).toEqual([
      undefined,
      undefined,
      [],
    ]);
  });

  it("gives a copy of a file the same id, and a changed file another", async () => {
    const [file, copy] = [stubModel({ encoder: "e" }).path, join(tempFolder(), "other.gguf")];
    const idOf = async (file) => (await embed(await startMote(using(file), { workerPath: stubWorker() }), [])).model;
    copyFileSync(file, copy);
    const id = await idOf(file);
    expect(await idOf(copy)).toBe(id);
    appendFileSync(copy, " ");
    expect(await idOf(copy)).not.toBe(id);
  });

  it("lets a command pass background work, which takes no place in the queue", async () => {
    const file = stubModel({ encoder: "e" });
    const mote = await startMote({ ...using(file.path), LLM_QUEUE_MAX: 1 }, { workerPath: stubWorker() });
    const notes = Array.from({ length: 300 }, (_, n) => `note ${n}`);
    const indexing = Promise.all([1, 2, 3].map(() => embed(mote, notes, { isBackground: true })));
    await vi.waitFor(() => expect(file.calls("embed")).not.toEqual([]), { timeout: 20_000, interval: 1 });
    const asked = mote.runtime.models.nearest("lamp", [], 1, OPTIONS);
    await new Promise(setImmediate);
    const before = file.calls("embed").length;
    await asked;
    const place = file.calls("embed").findIndex(({ text }) => text === "lamp");
    expect(place).toBeLessThanOrEqual(before + 2);
    expect((await indexing).map(({ rows }) => rows.length)).toEqual([300, 300, 300]);
  });
});

it("a node borrows its hub's embedder in binary frames, unless either forbids it", async () => {
  const hub = await startMote({ ...using(path), WS: true, WS_PORT: 0, HUB: true });
  const { hub: pairing, http } = hub.runtime.hub;
  const link = { HUB_URL: `ws://127.0.0.1:${http.port}`, HUB_TOKEN: pairing.newCode().code };
  // A command that runs for a moment, and joins only when it needs to.
  const node = await startMote(link, { isService: false });
  const send = vi.spyOn(WebSocket.prototype, "send");
  onTestFinished(() => send.mockRestore());
  const borrowed = await embed(node);
  expect(borrowed).toEqual(await embed(hub));
  const frames = send.mock.calls.map(([data]) => data).filter(Buffer.isBuffer);
  expect(frames.map((frame) => decodePacket(frame, frame.indexOf(0, 1) + 1).rows)).toEqual([borrowed.rows]);

  for (const [{ runtime }, change] of [
    [node, { NODE_BORROW: false }],
    [node, { LLM_PROFILE: "local-only" }],
    [hub, { HUB_NODE_ROLE: "none" }],
  ]) {
    const before = { ...runtime.config };
    send.mockClear();
    Object.assign(runtime.config, change);
    expect([await embed(node), embedderWarning(node)]).toEqual([undefined, undefined]);
    expect(send.mock.calls.some(([data]) => data.includes("flowerpot"))).toBe(runtime === hub.runtime);
    Object.assign(runtime.config, before);
  }
  await hub.runtime.stop();
  expect([await embed(node), embedderWarning(node)]).toEqual([undefined, undefined]);
});

it("an agent borrows through Mosquitto, and refuses a damaged packet with the reason", async () => {
  const broker = await startMosquitto();
  onTestFinished(broker.stop);
  const watcher = await mqtt.connectAsync(broker.url);
  onTestFinished(() => watcher.endAsync(true));
  const packets = [];
  watcher.on("message", (topic, payload) => topic.endsWith("/packet") && packets.push(payload));
  await watcher.subscribeAsync("#");
  const fleet = { MQTT_URL: broker.url, FLEET: "home", FLEET_VECTORS: true };
  const lender = await startMote({ ...fleet, ...using(path) });
  const [borrower, unwilling] = [await startMote(fleet), await startMote({ ...fleet, FLEET_VECTORS: false })];
  const seeLenders = (count) =>
    eventually(() => {
      for (const { runtime } of [borrower, unwilling])
        expect(runtime.fleet.agents().filter((agent) => agent.online && agent.lendsVectors)).toHaveLength(count);
    });
  await seeLenders(1);
  const borrowed = await embed(borrower);
  expect(borrowed).toEqual(await embed(lender));
  await eventually(() => expect(packets.map((packet) => decodePacket(packet).rows)).toEqual([borrowed.rows]));
  expect(await embed(unwilling)).toBeUndefined();

  const [info] = lender.runtime.fleet.agents();
  await lender.runtime.stop();
  await seeLenders(0);
  expect([await embed(borrower), embedderWarning(borrower)]).toEqual([undefined, undefined]);

  const base = "agent/mote/fleet/home";
  watcher.on("message", (topic, payload) => {
    if (!topic.endsWith("/embed")) return;
    const { from, job } = JSON.parse(payload);
    watcher.publish(`${base}/${from}/vectors/${job}/packet`, Buffer.from(packets[0]).fill(0, 100, 200));
  });
  await watcher.publishAsync(`${base}/${info.id}/info`, JSON.stringify(info));
  await watcher.publishAsync(`${base}/${info.id}/status`, "online");
  await seeLenders(1);
  expect(await embed(borrower)).toBeUndefined();
  expect(embedderWarning(borrower)).toBe(`Agent ${info.id} gave no vectors. The packet of vectors fails its checksum.`);
});
