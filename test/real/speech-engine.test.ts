import { afterAll, beforeAll, expect, test } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { Engine } from "../../src/voice/engine/engine.js";
import { FRAME_SAMPLES, RATE } from "../../src/voice/speech.js";
import { memoryLog, testConfig } from "../support/basics.js";

const options = { signal: new AbortController().signal, language: "en" };
let engine: Engine;

beforeAll(async () => {
  const guard = { room: () => ({ bytes: Infinity, limit: "nothing" }) };
  engine = new Engine({ config: await testConfig(), clock: systemClock, log: memoryLog(), guard });
  await engine.warm({ stt: true, tts: true });
});
afterAll(() => engine.close());

async function say(text) {
  const sounds = [];
  for await (const sound of engine.synthesize(text, options)) sounds.push(sound);
  const [all, step] = [sounds.flatMap(({ samples }) => [...samples]), sounds[0].rate / RATE];
  const samples = Int16Array.from({ length: all.length / step }, (_, n) => all[Math.floor(n * step)]);
  return { pieces: sounds.length, samples };
}

test("Whisper hears a long sentence of Piper's to its end", async () => {
  const { pieces, samples } = await say(
    "When you have a moment, please turn off the kitchen light and open the window.",
  );
  expect(pieces).toBe(2);
  expect(await engine.transcribe(samples, options)).toMatch(/moment.*kitchen.*window/i);
});

test("two detectors tell speech from silence while Whisper works", async () => {
  const { samples } = await say("Turn on the kitchen light.");
  const stream = new Int16Array(128 * FRAME_SAMPLES);
  stream.set(samples, 16 * FRAME_SAMPLES);
  const [one, other] = [engine.detector(), engine.detector()];
  const transcript = engine.transcribe(samples, options);
  const verdicts = await one.hear(stream);
  expect(verdicts.filter(Boolean).length).toBeGreaterThan(20);
  expect([...verdicts.slice(0, 16), ...verdicts.slice(-32)]).not.toContain(true);
  expect(await other.hear(new Int16Array(stream.length))).not.toContain(true);
  expect(await transcript).toMatch(/kitchen/i);
});
