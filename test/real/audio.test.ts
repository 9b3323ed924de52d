import { execSync } from "node:child_process";
import { expect, test } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { checkAudio } from "../../src/voice/audio/check.js";
import { plainDetector } from "../../src/voice/audio/detector.js";
import { resample } from "../../src/voice/audio/resample.js";
import { decodeWav } from "../../src/voice/audio/wav.js";

const hear = (command) =>
  resample(decodeWav(execSync(command, { stdio: "pipe", maxBuffer: 2 ** 26 }), 30), 16_000).samples;
const spoken = (format = "", effects = "") =>
  hear(`espeak-ng --stdout "turn on the kitchen light" | sox -R - ${format} -t wav - gain -6 ${effects}`);
const made = (effects) => hear(`sox -R -n -r 16000 -b 16 -t wav - synth 5 ${effects}`);
const dot = (a, b) => a.reduce((sum, value, n) => sum + value * (b[n] ?? 0), 0);
const speechFrames = async (samples) => (await plainDetector().hear(samples)).filter(Boolean).length;
const speech = spoken();

test.each([
  ["-b 8"],
  ["-b 24 -r 192000 -c 6"],
  ["-b 32 -r 44100"],
  ["-e float -b 32"],
  ["-e float -b 64"],
  ["-e mu-law -r 8000"],
  ["-e a-law"],
  ["", "remix 1 1v-1"],
  ["", "remix 0 0 1 0"],
  ["", "dcshift 0.2"],
])("sox's %s %s is the same speech", (format, effects = "") => {
  const other = spoken(format, effects);
  expect(dot(speech, other) / Math.max(dot(speech, speech), dot(other, other))).toBeGreaterThan(0.93);
});

test.each([
  "sine 1 vol 0",
  "whitenoise pad 1",
  "pinknoise vol 0.1 pad 1",
  "brownnoise pad 1",
  "sine 50 pad 1",
  "square 60 vol 0.3 pad 1",
  "sine 440 pad 1.01 1",
])("%s is no speech", async (effects) => {
  expect(await speechFrames(made(effects))).toBe(0);
});

test("speech is heard when quiet, and 10 dB over noise", async () => {
  expect(await speechFrames(speech.map((value) => value / 20))).toBeGreaterThan(20);
  const noise = made("whitenoise");
  const gain = Math.sqrt(dot(speech, speech) / speech.length / (dot(noise, noise) / noise.length) / 10);
  expect(await speechFrames(noise.map((value, n) => gain * value + (speech[n - 16_000] ?? 0)))).toBeGreaterThan(20);
});

test("the real arecord and aplay take the arguments", async () => {
  const findings = await checkAudio(
    { config: { VOICE_INPUT: "null", VOICE_OUTPUT: "null" }, clock: systemClock },
    true,
  );
  expect(findings.filter(({ result }) => result === "fail")).toEqual([]);
});
