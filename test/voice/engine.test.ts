import { setMaxListeners } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { Engine } from "../../src/voice/engine/engine.js";
import { piecesOf } from "../../src/voice/engine/pieces.js";
import { spokenWords } from "../../src/voice/engine/transcript.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";

vi.mock("../../src/voice/models/locate.js", () => ({
  whisperFiles: ({ STT_MODEL }) => ({ encoder: "/dev/null", decoder: "/dev/null", tokens: STT_MODEL }),
  voiceFiles: () => ({
    model: "/dev/null",
    tokens: "/dev/null",
    espeakVoice: "en",
    noiseScale: 0.3,
    noiseScaleW: 0.4,
    lengthScale: 1.5,
  }),
  vadFile: () => "/dev/null",
}));

const bundle = (options) =>
  buildSync({
    entryPoints: [packagePath("src/voice/engine/worker.ts")],
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    ...options,
  }).outputFiles[0].text;
const stubbed = bundle({ alias: { "sherpa-onnx-node": packagePath("test/voice/stub-sherpa.ts") } });

const [PLAIN, CRASH, HANG, SLOW, KILL, FREEZE] = [0, 1, 2, 3, 4, 5];

async function start(code = stubbed) {
  const workerPath = join(tempFolder(), "worker.mjs");
  writeFileSync(workerPath, code);
  const [config, clock, log] = [await testConfig({ STT_MODEL: "/dev/null" }), fakeClock(), memoryLog()];
  const room = { bytes: 2 ** 31, limit: "MEMORY_BUDGET_MB (9)" };
  const engine = new Engine({ config, clock, log, guard: { room: () => room }, workerPath });
  onTestFinished(() => engine.close());
  onTestFinished(() => vi.unstubAllEnvs());
  const ask = (order, signal = new AbortController().signal) =>
    engine.transcribe(new Int16Array(1600).fill(order), { signal, language: "en-GB" });
  return { engine, config, clock, log, room, ask };
}

test("keeps secrets, skips an aborted job, bounds its queue, follows a new model and unloads when idle", async () => {
  vi.stubEnv("STT_KEY", "secret");
  const { ask, config, clock, log } = await start();
  const abort = new AbortController();
  setMaxListeners(20, abort.signal);
  const first = ask(SLOW);
  const dropped = Array.from({ length: 15 }, () => ask(PLAIN, abort.signal).catch((reason) => reason));
  await expect(ask(PLAIN)).rejects.toMatchObject({ code: "busy" });
  abort.abort("left");
  expect(new Set(await Promise.all(dropped))).toEqual(new Set(["left"]));
  expect(await first).toBe("/dev/null en 1 clean");
  expect(await ask(PLAIN)).toBe("/dev/null en 2 clean");
  config.STT_MODEL = "/dev/zero";
  expect(await ask(PLAIN)).toBe("/dev/zero en 1 clean");
  await clock.advance(config.SPEECH_IDLE_S * 1000);
  expect(log.lines.at(-1)).toMatch(/idle/);
});

test("a detector answers during a stall and outlives it, and repeated crashes are met with a rest", async () => {
  const { engine, ask, clock } = await start();
  const detector = engine.detector();
  const frames = new Int16Array(1024).fill(9, 512);
  await ask(PLAIN);
  const stalled = ask(HANG).catch((error) => error.message);
  expect(await detector.hear(frames)).toEqual([false, true]);
  await clock.advance(30_000);
  expect(await stalled).toMatch(/SPEECH_TIMEOUT_S/);
  expect(await detector.hear(frames)).toEqual([false, true]);
  await expect(ask(CRASH)).rejects.toThrow(/exit status 255/);
  await expect(ask(CRASH)).rejects.toThrow(/exit status 255/);
  await expect(ask(PLAIN)).rejects.toThrow(/rests for 1 s/);
  await clock.advance(1000);
  expect(await ask(PLAIN)).toMatch(/en 1/);
});

test("a job ends in an error when its process is killed or frozen, and the next has a new one", async () => {
  const { ask, clock } = await start();
  await expect(ask(KILL)).rejects.toMatchObject({ code: "unavailable", message: expect.stringMatching(/SIGKILL/) });
  await ask(PLAIN);
  const frozen = ask(FREEZE).catch(({ code }) => code);
  const queued = ask(PLAIN);
  await new Promise(setImmediate);
  await clock.advance(30_000);
  expect([await frozen, await queued]).toEqual(["timeout", "/dev/null en 1 clean"]);
});

test("names the fix for a missing package, a wrong language, short memory and a missing espeak-ng", async () => {
  const { engine, ask, room } = await start(bundle({ external: ["sherpa-onnx-node"] }));
  await expect(ask(PLAIN)).rejects.toThrow(/not installed.*npm install/);
  const { signal } = new AbortController();
  await expect(engine.transcribe(new Int16Array(1600), { signal, language: "xx" })).rejects.toThrow(/VOICE_LANGUAGE/);
  expect(await engine.transcribe(new Int16Array(1), { signal, language: "en" })).toBe("");
  room.bytes = 0;
  await expect(ask(PLAIN)).rejects.toThrow(/470 MB more memory than MEMORY_BUDGET_MB/);
  vi.stubEnv("PATH", tempFolder());
  await expect(engine.warm({ stt: false, tts: true })).rejects.toThrow(/apt install espeak-ng/);
});

test.each([
  [" [BLANK_AUDIO]", ""],
  ["(wind blowing) *sighs* ♪ la la ♪ ...", ""],
  ["Lights on. [Music", "Lights on."],
  ["Turn it off. Turn it off. Turn it", "Turn it off."],
  ["stop stop stop stop stop stop", "stop"],
  ["No, no, the code is 1 1 1 1", "No, no, the code is 1 1 1 1"],
  ["Turn on the lamp and turn on the fan", "Turn on the lamp and turn on the fan"],
])("the transcript %j is %j", (transcript, words) => expect(spokenWords(transcript)).toBe(words));

test("pieces are bounded and lose nothing", () => {
  const texts = fc.string({ unit: fc.constantFrom("word", " ", ", ", "。", "3.5", "x".repeat(90)), maxLength: 60 });
  const property = fc.property(texts, (text) => {
    const pieces = piecesOf(text);
    expect(pieces.join("").replaceAll(" ", "")).toBe(text.replaceAll(" ", ""));
    expect(pieces.every(({ length }) => length > 0 && length <= 200)).toBe(true);
  });
  fc.assert(property, { seed: 7 });
});
