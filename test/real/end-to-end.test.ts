import { dirname } from "node:path";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { startDemoHome } from "../../src/cli/demo-home.js";
import { systemClock } from "../../src/kernel/clock.js";
import { tempFolder } from "../support/basics.js";
import { connectedLink, eventually } from "../support/broker.js";
import { startMote } from "../support/mote.js";
import { startLlamaServer } from "./support/llama-server.js";
import { pullModel } from "./support/model.js";
import { startMosquitto } from "./support/mosquitto.js";
import { run } from "./support/shell.js";

let modelPath;
beforeAll(async () => {
  modelPath = await pullModel();
  await pullModel("minilm-l6");
});

/** The simulated home on Mosquitto, and a runtime with the default model. `heard` is every message on the broker. */
async function house(settings = {}) {
  const broker = await startMosquitto();
  onTestFinished(broker.stop);
  const link = await connectedLink(broker);
  const home = await startDemoHome(link, { prefix: "homeassistant", clock: systemClock });
  onTestFinished(home.stop);
  const local = { LLM_LOCAL_MODEL: "smollm2-360m", MODEL_DIR: dirname(modelPath), CONFIRM_WAIT_MS: 2000 };
  const mote = await startMote({ MQTT_URL: broker.url, ...local, ...settings });
  const heard = [];
  const ear = await connectedLink(broker);
  ear.subscribe("#", ({ topic, payload, retained }) => retained || heard.push({ topic, text: payload.toString() }));
  await ear.settled();
  const state = (name) => mote.runtime.home.devices.find((device) => device.name === name).state;
  const commands = () =>
    heard.filter(({ topic }) => mote.runtime.home.devices.some((device) => device.commandTopics?.includes(topic)));
  return { ...mote, broker, ear, heard, state, commands };
}

it("takes a request over Mosquitto, switches the light there, and refuses that stranger the door", async () => {
  const { ear, heard, commands, state } = await house();
  const replies = () => heard.filter(({ topic }) => topic === "agent/out").map(({ text }) => JSON.parse(text));
  await ear.publish("agent/in", "turn on the kitchen light");
  await ear.publish("agent/in", "unlock the front door");
  await eventually(() => expect(replies()).toHaveLength(2));
  expect(replies()).toMatchObject([
    { tier: "reflex", content: "Turned on the Kitchen Light." },
    { actions: [{ outcome: "refused" }] },
  ]);
  expect(commands()).toHaveLength(1);
  expect(state("Front Door").value).toBe("locked");
});

it("has the local model answer, and make the calls, when reflex and the interpreter are off", async () => {
  const { say, state, commands } = await house({ REFLEX: false, INTERPRETER_MODEL: "none" });
  expect(await say("what is the capital of France?")).toMatchObject({
    tier: "local",
    content: expect.stringContaining("Paris"),
  });
  expect(await say("turn on the kitchen light")).toMatchObject({ tier: "local", actions: [{ outcome: "confirmed" }] });
  expect(state("Kitchen Light").value).toBe("on");
  await say("please dim the floor lamp to 30 percent");
  expect(Math.round(state("Floor Lamp").level)).toBe(30);
  expect((await say("is the kitchen light on?")).content).toMatch(/Kitchen Light is on/);

  for (const text of ["don't turn on the porch light", "turn on the cellar lights", "is the porch light on?"])
    await say(text);
  expect(await say("unlock the front door")).toMatchObject({ tier: "local", expects: "approval" });
  expect(commands()).toHaveLength(2);
  await say("yes");
  expect(state("Front Door").value).toBe("unlocked");
});

it("has the interpreter take loose words, and pass other matters on", async () => {
  const { say, state, commands, runtime } = await house();
  const steps = () => runtime.tracer.last(1)[0].steps.map(({ step }) => step);
  expect(await say("it's like a cave in the kitchen")).toMatchObject({
    tier: "local",
    actions: [{ outcome: "confirmed" }],
  });
  expect([state("Kitchen Light").value, steps()]).toEqual(["on", ["reflex", "interpreter", "call", "experience"]]);
  await say("my brother fitted that porch light last spring", { chat: "b" });
  expect(commands()).toHaveLength(1);
  expect((await say("what is the capital of France?", { chat: "c" })).content).toContain("Paris");
  expect(steps()).toEqual(["reflex", "interpreter", "model"]);
});

it("failure mode 11: evaluates only what is new, though a device has changed between two turns", async () => {
  const { say, runtime } = await house();
  await say("what is the capital of Italy?");
  await say("turn on the porch light", { chat: "another" });
  expect((await say("and the capital of Spain?")).content).toContain("Madrid");
  const { facts } = runtime.tracer.last(1)[0].steps.find(({ step }) => step === "model");
  expect(facts.evaluatedTokens).toBeLessThan(30);
  expect(facts.promptTokens).toBeGreaterThan(60);
});

it("failure mode 13: uses llama-server as the remote, and the local model once that is gone", async () => {
  const server = await startLlamaServer(modelPath, { contextTokens: 4096 });
  onTestFinished(server.stop);
  const { say, runtime, state } = await house({
    LLM_REMOTE_URL: server.url,
    LLM_REMOTE_CONTEXT: 4096,
    LLM_REMOTE_TIMEOUT_S: 300,
    LLM_REPLY_TOKENS: 64,
    REFLEX: false,
    INTERPRETER_MODEL: "none",
  });
  expect(await say("what is the capital of Japan?")).toMatchObject({
    tier: "remote",
    content: expect.stringContaining("Tokyo"),
  });
  // A remote this small often talks instead of calling, and then the local model makes the call.
  expect((await say("turn on the kitchen light")).content).toContain("Turned on the Kitchen Light.");
  expect(state("Kitchen Light").value).toBe("on");

  await server.stop();
  const reply = await say("what is the capital of France?", { chat: "another" });
  expect(reply).toMatchObject({ tier: "local", content: expect.stringContaining("Paris") });
  expect(runtime.health.ready).toBe(true);
});

it("switches the demo's light through the local model's own call", async () => {
  const env = {
    MOTE_HOME: tempFolder(),
    MOTE_MODEL_DIR: dirname(modelPath),
    MOTE_REFLEX: "false",
    MOTE_INTERPRETER_MODEL: "none",
  };
  expect(await run("node", ["dist/mote.cjs", "demo"], { env, input: "turn on the kitchen light\n" })).toBe(
    "Turned on the Kitchen Light.\n",
  );
  const [trace] = JSON.parse(await run("node", ["dist/mote.cjs", "trace", "--json"], { env }));
  expect(trace.steps).toMatchObject([
    { step: "model", facts: { tier: "local" } },
    { step: "call", facts: { tool: "device_set", outcome: "confirmed" } },
  ]);
});
