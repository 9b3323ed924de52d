/** The rows of docs/failure-modes.md that take a whole runtime to show in full. */
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startHome } from "../agent/support.js";
import { stubModel, stubWorker } from "../llm/local/stub.js";
import { fakeClock, tempFolder } from "../support/basics.js";
import { eventually, testBroker } from "../support/broker.js";
import { delta, mockLlm } from "../support/mock-llm.js";
import { mockSite } from "../support/web.js";

const JPEG = Buffer.from("ffd8ffe0", "hex");

it.each([{}, { index: 0 }])("failure mode 3: runs each of two streamed calls once, given %j", async (index) => {
  const piece = (id, name, text) => delta({ tool_calls: [{ ...index, id, function: { name, arguments: text } }] });
  const chunks = [
    piece("a", "device_set", '{"name":"Relay","action":"on"}'),
    piece("b", "device_set", '{"name":"Porch Li'),
    piece(undefined, undefined, 'ght","action":"on"}'),
    delta({}, "stop"),
  ];
  const { say, sent } = await startHome([{ chunks }, ""]);
  const { actions } = await say("turn on the relay and the porch light");
  expect([actions.map(({ outcome }) => outcome), sent()]).toEqual([
    Array(2).fill("confirmed"),
    ["porch on", "relay on"],
  ]);
});

it("failure mode 40: the camera's tools keep to the same rule", async () => {
  const folder = tempFolder();
  const other = join(folder, "workspace-other");
  for (const path of [other, join(folder, "workspace")]) mkdirSync(path);
  writeFileSync(join(other, "a.jpg"), JPEG);
  symlinkSync(other, join(folder, "workspace", "photos"));
  const eye = await mockLlm([]);
  const camera = await mockSite((_, response) => response.end(JPEG));
  const { call } = await startHome(undefined, { CAMERA: camera.url, VISION_URL: eye.url }, { folder });
  for (const attempt of [
    ["camera_capture", {}],
    ["analyze_image", { image_path: "photos/a.jpg" }],
    ["analyze_image", {}],
  ]) {
    expect((await call(...attempt)).text).toContain("outside the workspace");
  }
  expect([readdirSync(other), eye.http]).toEqual([["a.jpg"], []]);
});

it.each([
  ["unloadable", "libstub.so"],
  ["aborting", "unsupported CPU"],
])("failure mode 43: with an engine that is %s, plain commands and a remote model work", async (engine, cause) => {
  const settings = { REFLEX: true, LLM_LOCAL_MODEL: stubModel().path, LLM_PREFER: "local" };
  const { say, sent } = await startHome(["Paris."], settings, { workerPath: stubWorker(engine) });
  expect(await say("what is the capital of France?")).toMatchObject({ tier: "remote" });
  await say("turn on the relay");
  expect(sent()).toEqual(["relay on"]);
  expect((await say("/model")).content).toContain(cause);
});

it("failure mode 45: a stuck worker is replaced while MQTT stays connected", async () => {
  const [broker, clock] = [await testBroker(), fakeClock()];
  const model = stubModel({
    replies: [{ when: "story", say: "Once upon a time. A fox", end: "hang" }, { say: "Hello." }],
  });
  const settings = { MQTT_URL: broker.url, LLM_LOCAL_MODEL: model.path, LLM_LOCAL_STALL_S: 20 };
  const { say, streamed } = await startHome(undefined, settings, { clock, workerPath: stubWorker() });
  const overMqtt = async (content) => {
    const before = broker.payloads("agent/out").length;
    await broker.publish("agent/in", content);
    return eventually(() => JSON.parse(broker.payloads("agent/out")[before]).content);
  };
  const stuck = say("tell me a story");
  await eventually(() => expect(streamed()).toContain("Once"));
  expect(await overMqtt("is the relay on?")).toContain("off");
  await clock.advance(20_000);
  expect((await stuck).content).toContain("LLM_LOCAL_STALL_S");
  await clock.advance(10_000);
  expect(await overMqtt("say hello to me")).toBe("Hello.");
  expect(new Set(model.calls("loadModel").map(({ pid }) => pid)).size).toBe(2);
  expect(broker.payloads("agent/status")).toEqual(["online"]);
});
