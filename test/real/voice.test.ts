import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { startDemoHome } from "../../src/cli/demo-home.js";
import { systemClock } from "../../src/kernel/clock.js";
import { resolveConfig } from "../../src/kernel/config/layers.js";
import { decodeWav } from "../../src/voice/audio/wav.js";
import { fetchSpeechModels } from "../../src/voice/models/fetch.js";
import { RATE } from "../../src/voice/speech.js";
import { connectedLink, testBroker } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { startWakeWord } from "./support/wyoming.js";

const ON = "Please turn on the kitchen light.";
const OFF = "Please turn off the kitchen light.";
/** Piper says a sentence differently each time, and now and then so that it is missed. */
const WAKE_WORDS = ["Hey Jarvis.", "Hey, Jarvis.", "Hey Jarvis!", "Hey, Jarvis!"];
const RAW = ["-t", "raw", "-r", String(RATE), "-b", "16", "-e", "signed", "-c", "1"];

const until = (check) => vi.waitFor(check, { timeout: 120_000, interval: 200 });
const sox = (...args) => execFileSync("sox", ["-R", "-V1", ...args]);
const wordsOf = (text) => text.toLowerCase().match(/\w+/g);
const folder = mkdtempSync(join(tmpdir(), "mote-voice-"));
const file = (name) => join(folder, name);
let models;

beforeAll(async () => {
  const { config } = await resolveConfig({ folder, env: process.env });
  await fetchSpeechModels(config, { onStatus: () => {}, signal: new AbortController().signal });
  models = config.MODEL_DIR;
});
afterAll(() => rmSync(folder, { recursive: true }));

/** The built service in the simulated home, with a named pipe for a microphone. */
async function house(env = {}) {
  const broker = await testBroker();
  const home = await startDemoHome(await connectedLink(broker), { prefix: "homeassistant", clock: systemClock });
  onTestFinished(home.stop);
  const mote = cli();
  const [microphone, speaker] = [join(mote.home, "microphone"), join(mote.home, "speaker.wav")];
  execFileSync("mkfifo", [microphone]);
  const audio = { MOTE_VOICE: "true", MOTE_VOICE_INPUT: `file:${microphone}`, MOTE_VOICE_OUTPUT: `file:${speaker}` };
  const settings = { MOTE_MQTT_URL: broker.url, MOTE_MODEL_DIR: models, MOTE_SPEECH_TIMEOUT_S: "120" };
  const service = await mote.serve({ ...settings, ...audio, ...env }, { wait: false });
  await until(async () => expect(await service.get("/readyz")).toBe(200));

  async function json(...args) {
    const { status, stdout, stderr } = await mote.run([...args, "--json"]);
    expect(stdout, stderr).not.toBe("");
    return { status, ...JSON.parse(stdout) };
  }

  async function record(text) {
    const path = file(`${text}.wav`);
    if (statSync(path, { throwIfNoEntry: false })) return path;
    expect(await mote.run(["voice", "say", text, "--out", path])).toMatchObject({ status: 0 });
    return path;
  }

  /** Into the microphone, at the pace of speech. */
  async function speak(text) {
    const bytes = sox(await record(text), ...RAW, "-", "pad", "0.5", "1");
    const pipe = await open(microphone, "w");
    for (let at = 0; at < bytes.length; at += RATE / 5) {
      await Promise.all([pipe.write(bytes.subarray(at, at + RATE / 5)), sleep(100)]);
    }
    await pipe.close();
  }

  const light = async () => (await json("ask", "is the kitchen light on?")).content;
  return { ...mote, service, speaker, json, record, speak, light };
}

it("answers recordings of any format, and outlives its speech worker", async () => {
  const { json, run, record, service, light } = await house();
  const request = await record(ON);
  const answer = await json("voice", "ask", request, "--out", file("reply.wav"));
  expect(answer).toMatchObject({ status: 0, actions: [{ outcome: "confirmed" }] });
  expect(answer.transcript).toMatch(/turn on the kitchen light/i);
  expect(await light()).toMatch(/is on/);
  const reply = decodeWav(readFileSync(file("reply.wav")), 10);
  expect(reply.samples.length).toBeGreaterThan(reply.rate);

  for (const format of ["-r 16000 -b 16 -c 1", "-r 44100 -b 24 -c 2", "-r 48000 -b 32 -e float -c 4"]) {
    sox(request, ...format.split(" "), file("other.wav"));
    const { transcript } = await json("voice", "ask", file("other.wav"));
    expect(wordsOf(transcript), format).toEqual(wordsOf(answer.transcript));
  }

  const turns = (await run("trace 20 --json")).stdout;
  expect(turns).toMatch(/kitchen/i);
  for (const effect of ["trim 0 3", "synth 3 whitenoise vol 0.1"]) {
    sox("-n", "-r", "16000", "-b", "16", file("empty.wav"), ...effect.split(" "));
    expect(await json("voice", "ask", file("empty.wav"))).toMatchObject({ status: 1, type: "error", transcript: "" });
  }
  writeFileSync(file("cut.wav"), readFileSync(request).subarray(0, 5000));
  const cut = await run(["voice", "ask", file("cut.wav")]);
  expect(cut).toMatchObject({ status: 1, stderr: expect.stringMatching(/cut\.wav: .*truncated/) });
  expect((await run("trace 20 --json")).stdout).toBe(turns);

  const worker = () => Number(execFileSync("pgrep", ["-P", String(service.child.pid), "-f", "speech-worker"]));
  const killed = worker();
  process.kill(killed, "SIGKILL");
  expect(await json("ask", OFF)).toMatchObject({ actions: [{ outcome: "confirmed" }] });
  expect(await json("voice", "ask", request)).toMatchObject({ status: 0, actions: [{ outcome: "confirmed" }] });
  expect(worker()).not.toBe(killed);
});

it("acts on live speech only after the built-in wake word, and ends `listen` quietly at Ctrl-C", async () => {
  const { start, speak, light, speaker } = await house();
  const listener = start(["voice", "listen"]);
  await until(() => expect(listener.stderr).toContain("Say the wake word"));
  await speak("Please turn on the porch light.");
  await speak("Hey Jarvis, please turn on the kitchen light.");
  await until(() => expect(listener.stdout).toContain("Turned on the Kitchen Light."));
  expect(listener.stdout).not.toMatch(/porch/i);
  expect(await light()).toMatch(/is on/);
  await until(() => expect(decodeWav(readFileSync(speaker), 10).samples.length).toBeGreaterThan(RATE));
  expect(await listener.kill("SIGINT")).toMatchObject({ status: 0, stderr: expect.not.stringMatching(/^\s+at /m) });
});

it("wakes through wyoming-openwakeword", async () => {
  const peer = await startWakeWord();
  onTestFinished(peer.stop);
  const { start, record, speak, light } = await house({ MOTE_VOICE_WAKE: peer.url });
  const listener = start(["voice", "listen"]);
  await record(ON);
  for (const words of WAKE_WORDS) if (!listener.stderr.includes("Listening.")) await speak(words);
  await until(() => expect(listener.stderr).toContain("Listening."));
  await speak(ON);
  await until(() => expect(listener.stdout).toContain("Turned on the Kitchen Light."));
  expect(await light()).toMatch(/is on/);
});

it("says to run `mote voice setup` when the models are absent", async () => {
  const { run } = cli({ MOTE_VOICE_OUTPUT: "none" });
  execFileSync("espeak-ng", ["-w", file("espeak.wav"), ON]);
  for (const args of [["ask", file("espeak.wav")], ["say", "Hello"], ["listen"]]) {
    const result = await run(["voice", ...args]);
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining("Run `mote voice setup`") });
  }
});
