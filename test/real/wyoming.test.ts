import { readFileSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { join, resample } from "../../src/voice/audio/resample.js";
import { decodeWav } from "../../src/voice/audio/wav.js";
import { FRAME_SAMPLES, RATE } from "../../src/voice/speech.js";
import wyomingSpeech from "../../src/voice/wyoming/client.js";
import { satellite } from "../../src/voice/wyoming/satellite.js";
import { wyomingWaker } from "../../src/voice/wyoming/wake.js";
import { memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { startPiper, startSatellite, startWakeWord, startWhisper } from "./support/wyoming.js";

const HUMAN_CLIP = "/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0880.wav";
/** Plays a file of samples over and over, at the pace of a microphone. */
const MICROPHONE = `const bytes = require("fs").readFileSync(process.argv[2]); let at = 0;
setInterval(() => { process.stdout.write(bytes.subarray(at, at += 2048)); if (at >= bytes.length) at = 0; }, 64);`;

const options = { signal: new AbortController().signal, language: "en" };
const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
const silence = (seconds) => ({ rate: RATE, samples: new Int16Array(seconds * RATE) });
let peers = [];
let base;
let speech;

async function spoken(text) {
  const sounds = [];
  for await (const sound of speech.synthesize(text, options)) sounds.push(sound);
  return resample(join(sounds), RATE);
}

/** Piper says a sentence differently each time, and now and then so that it is missed. */
async function wakeWords() {
  const sounds = [silence(2)];
  for (let take = 0; take < 3; take++) sounds.push(await spoken("Hey Jarvis."), silence(1));
  return join(sounds).samples;
}

beforeAll(async () => {
  peers = await Promise.all([startPiper(), startWhisper(), startWakeWord()]);
  const [TTS, STT, VOICE_WAKE] = peers.map(({ url }) => url);
  base = { config: await testConfig({ TTS, STT, VOICE_WAKE }), clock: systemClock, log: memoryLog() };
  speech = wyomingSpeech(base);
});
afterAll(() => Promise.all(peers.map((peer) => peer.stop())));

describe("real Wyoming servers", () => {
  it("have Whisper hear what Piper says, and what a person says", async () => {
    const { samples } = await spoken("Please turn on the light in the kitchen.");
    expect(await speech.transcribe(samples, options)).toMatch(/light in the kitchen/i);
    const human = decodeWav(readFileSync(HUMAN_CLIP), 28);
    expect(await speech.transcribe(human.samples, options)).toMatch(/young man/i);
  });

  it("wake at the wake word, again on the same stream, and not at other words", async () => {
    const [onWake, warn] = [vi.fn(), vi.fn()];
    const waker = wyomingWaker(base, onWake, warn);
    onTestFinished(() => waker.close());
    await until(() => expect(warn).toHaveBeenCalledWith(undefined));
    const wakesAt = async (samples) => {
      onWake.mockClear();
      for (let at = 0; at < samples.length && onWake.mock.calls.length === 0; at += FRAME_SAMPLES) {
        waker.hear(samples.subarray(at, at + FRAME_SAMPLES));
        await sleep(24);
      }
      return onWake.mock.calls.length > 0;
    };
    expect(await wakesAt(join([await spoken("Close the garage door."), silence(1)]).samples)).toBe(false);
    const words = await wakeWords();
    expect([await wakesAt(words), await wakesAt(words)]).toEqual([true, true]);
    expect(warn).toHaveBeenCalledOnce();
  });
});

describe("the real wyoming-satellite", () => {
  async function start(samples, more = []) {
    const folder = tempFolder();
    const [script, input, output] = ["mic.cjs", "in", "out"].map((name) => joinPath(folder, name));
    writeFileSync(script, MICROPHONE);
    writeFileSync(input, samples);
    const sound = ["--snd-command", `dd of=${output} status=none`, "--snd-command-rate", String(RATE)];
    const microphone = ["--mic-command", `${process.execPath} ${script} ${input}`];
    const peer = await startSatellite(["--area", "Porch", ...microphone, ...sound, ...more]);
    const abort = new AbortController();
    onTestFinished(() => peer.stop());
    onTestFinished(() => abort.abort());
    const [heard, warn] = [[], vi.fn()];
    const station = satellite(peer.url, base, warn);
    void (async () => {
      for await (const item of station.listen(abort.signal)) heard.push(item);
    })();
    return { station, heard, warn, output };
  }

  it("streams its microphone, gives its room and plays a reply", async () => {
    const { station, heard, warn, output } = await start(new Int16Array(4096).fill(7));
    await until(() => expect(heard.at(-1)).toEqual(new Int16Array(FRAME_SAMPLES).fill(7)));
    expect(station).toMatchObject({ area: "Porch", wakesItself: false });
    await station.play(speech.synthesize("The porch light is on.", options), options.signal);
    const played = new Int16Array(Uint8Array.from(readFileSync(output)).buffer);
    expect(await speech.transcribe(played, options)).toMatch(/light is on/i);
    expect(warn.mock.calls).toEqual([[undefined]]);
  });

  it("wakes itself, listens on after a question, and wakes again after the exchange", async () => {
    const wake = ["--wake-uri", base.config.VOICE_WAKE, "--wake-word-name", "hey_jarvis_v0.1"];
    const { station, heard } = await start(await wakeWords(), wake);
    await until(() => expect(heard[0]).toBe("wake"));
    expect(station.wakesItself).toBe(true);
    station.show({ type: "heard", text: "lamp on" });
    await station.play(speech.synthesize("Which lamp?", options), options.signal);
    heard.length = 0;
    await until(() => expect(heard.length).toBeGreaterThan(15));
    expect(heard).not.toContain("wake");
    station.show({ type: "idle" });
    await until(() => expect(heard).toContain("wake"));
  });
});
