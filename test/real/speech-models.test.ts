import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { resolveConfig } from "../../src/kernel/config/layers.js";
import { fetchSpeechModels } from "../../src/voice/models/fetch.js";
import { voiceFiles, whisperFiles } from "../../src/voice/models/locate.js";

const sherpa = createRequire(import.meta.url)("sherpa-onnx-node");

test("from an empty folder, a converted Whisper hears what a fetched voice says", { timeout: 600_000 }, async () => {
  const folder = mkdtempSync(join(tmpdir(), "mote-speech-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const env = { ...process.env, MOTE_MODEL_DIR: join(folder, "models"), MOTE_STT_MODEL: "whisper-tiny" };
  const { config } = await resolveConfig({ folder, env });
  await fetchSpeechModels(config, { onStatus: () => {}, signal: new AbortController().signal });
  expect(readdirSync(config.MODEL_DIR)).toEqual(["piper-en_US-ljspeech-medium", "whisper-tiny"]);

  const { model, tokens, espeakVoice, rate } = voiceFiles(config);
  const ipa = execFileSync("espeak-ng", ["-q", "--ipa", "-v", espeakVoice, "Please turn on the light in the kitchen"]);
  const phonemeCodepoints = [[...`${String(ipa).trim()}.`].map((symbol) => symbol.codePointAt(0))];
  // With its usual noise the voice differs each time, and the smallest Whisper now and then mishears it.
  const voice = new sherpa.OfflineTts({ model: { vits: { model, tokens, noiseScale: 1e-6, noiseScaleW: 1e-6 } } });
  const sound = voice.generate({ text: "", generationConfig: { phonemeCodepoints } });
  expect(sound.sampleRate).toBe(rate);

  const { encoder, decoder, tokens: vocabulary } = whisperFiles(config);
  // With no language given, the decoder has to detect it too.
  const whisper = { encoder, decoder, tailPaddings: 2500 };
  const recognizer = new sherpa.OfflineRecognizer({ modelConfig: { whisper, tokens: vocabulary } });
  const stream = recognizer.createStream();
  stream.acceptWaveform(sound);
  recognizer.decode(stream);
  expect(recognizer.getResult(stream).text.replaceAll(",", "")).toMatch(/turn.*light.*kitchen/i);
});
