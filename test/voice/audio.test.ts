import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { afterAll, expect, test, vi } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { MoteError } from "../../src/kernel/errors.js";
import { checkAudio } from "../../src/voice/audio/check.js";
import { bytesOf } from "../../src/voice/audio/pcm.js";
import { Framer, resample } from "../../src/voice/audio/resample.js";
import { boardStation } from "../../src/voice/audio/station.js";
import { decodeWav, encodeWav } from "../../src/voice/audio/wav.js";

const folder = mkdtempSync(`${tmpdir()}/mote-audio-`);
vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
afterAll(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});
const fake = (name, script) =>
  writeFileSync(`${folder}/${name}`, `#!/bin/sh\ncd ${folder}\n${script}`, { mode: 0o755 });
const base = (config = {}) => ({
  config: { VOICE_INPUT: "hw:1", VOICE_OUTPUT: "hw:1", ...config },
  clock: systemClock,
  warn: vi.fn(),
});
const tone = (hz, rate) => ({
  rate,
  samples: Int16Array.from({ length: rate / 10 }, (_, n) => 9000 * Math.sin((2 * Math.PI * hz * n) / rate)),
});
const peak = ({ samples }) => Math.max(...samples.slice(100, -100));
const sound = tone(440, 16_000);
const never = new AbortController().signal;
async function* twice() {
  yield* [sound, sound];
}

test("a WAV file is read back, or refused with the cause", () => {
  const wav = encodeWav(sound);
  expect(decodeWav(wav, 1)).toEqual(sound);
  expect(() => decodeWav(wav, 0.05)).toThrow("too long");
  expect(() => decodeWav(wav.subarray(0, 99), 1)).toThrow("truncated");
  expect(() => decodeWav(Buffer.from("OggS"), 1)).toThrow("Ogg");
  for (let n = 0, seed = 7; n < 100; n++) {
    seed = (seed * 48_271) % 2_147_483_647;
    const broken = Buffer.from(wav);
    broken[seed % 44] = seed >> 8;
    try {
      decodeWav(broken, 1);
    } catch (error) {
      expect(error).toBeInstanceOf(MoteError);
    }
  }
});

test("resampling keeps the band, drops what is above, and has no seams", () => {
  const input = tone(1000, 44_100);
  const whole = resample(input, 16_000);
  expect(peak(whole)).toBeGreaterThan(8900);
  expect(peak(resample(tone(11_000, 44_100), 16_000))).toBeLessThan(20);
  const framer = new Framer({ rate: 44_100, width: 2, channels: 1 });
  const heard = [];
  for (let at = 0; at < 8820; at += 77) {
    for (const frame of framer.push(bytesOf(input.samples).subarray(at, at + 77))) heard.push(...frame);
  }
  expect(heard).toEqual([...whole.samples.slice(0, 1536)]);
});

test("an unplugged microphone warns once and comes back", async () => {
  fake("arecord", "[ -e back ] && exec cat /dev/zero; touch back; echo No such device >&2; exit 1");
  const given = base();
  for await (const _ of boardStation(given).listen(never)) if (given.warn.mock.calls.length > 1) break;
  expect(given.warn.mock.calls).toEqual([[expect.stringContaining("No such device")], [undefined]]);
  fake("aplay", "echo No such card >&2; exit 1");
  expect(await checkAudio(given)).toMatchObject([
    { result: "warn" },
    { result: "fail", detail: expect.stringContaining("No such card") },
  ]);
});

test("play waits for the player, unless it is cut", async () => {
  fake("aplay", "sleep 0.05; cat > played");
  await boardStation(base()).play(twice(), never);
  expect(readFileSync(`${folder}/played`)).toHaveLength(6400);
  fake("aplay", "sleep 100");
  await expect(boardStation(base()).play(twice(), AbortSignal.timeout(30))).resolves.toBeUndefined();
});

test("a pipe outlives its writers, and a file gathers what is said", async () => {
  execFileSync("mkfifo", [`${folder}/in`]);
  const station = boardStation(base({ VOICE_INPUT: `file:${folder}/in`, VOICE_OUTPUT: `file:${folder}/out.wav` }));
  const stop = new AbortController();
  const send = (byte) => writeFile(`${folder}/in`, Buffer.alloc(1024, byte));
  const heard = [];
  void send(1);
  for await (const frame of station.listen(stop.signal)) {
    if (frame[0]) heard.push(frame[0]);
    if (frame[0] === 257) setTimeout(send, 20, 2);
    if (frame[0] === 514) setTimeout(() => stop.abort(), 20);
  }
  expect(heard).toEqual([257, 514]);
  await station.play(twice(), never);
  await station.play(twice(), never);
  expect(decodeWav(readFileSync(`${folder}/out.wav`), 1).samples).toHaveLength(6400);
});
