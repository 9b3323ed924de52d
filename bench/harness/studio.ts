/** Speaks and transcribes with the built-in engine. Both are slow, so results are kept by content and model. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { systemClock } from "../../src/kernel/clock.js";
import { resolveConfig } from "../../src/kernel/config/layers.js";
import type { Config } from "../../src/kernel/config/symbols.gen.js";
import { MemoryGuard } from "../../src/kernel/memory-guard.js";
import { readMemory } from "../../src/kernel/memory-probe.js";
import { request } from "../../src/kernel/net/web-client.js";
import { defaultModelFolder } from "../../src/kernel/paths.js";
import { join as joinSounds, resample } from "../../src/voice/audio/resample.js";
import { decodeWav, encodeWav } from "../../src/voice/audio/wav.js";
import { SpeechBackends } from "../../src/voice/backends.js";
import type { Engine } from "../../src/voice/engine/engine.js";
import { fetchSpeechModels } from "../../src/voice/models/fetch.js";
import { voiceFiles, whisperFiles } from "../../src/voice/models/locate.js";
import { RATE, type Sound } from "../../src/voice/speech.js";
import { Random } from "../../train/random.js";

const CACHE = join(dirname(defaultModelFolder(process.env)), "bench-voice-1");
const SECONDS_MAX = 30;
/** A recording starts before the voice does, and ends after it. */
const MARGIN_SAMPLES = RATE / 2;
/** Pole and gain of the three filters that make white noise pink, and the share that passes them by (Paul Kellet's). */
const PINK = {
  filters: [
    [0.99765, 0.099046],
    [0.963, 0.2965164],
    [0.57, 1.0526913],
  ],
  direct: 0.1848,
} as const;

export const SPEECH_OPTIONS = { signal: new AbortController().signal, language: "en" };
const log = { ...console, debug: (): void => {} };

const hashOf = (...parts: (string | NodeJS.ArrayBufferView)[]): string =>
  parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");

async function kept(name: string, make: () => Promise<Buffer | string>): Promise<Buffer> {
  const path = join(CACHE, name);
  if (!existsSync(path)) {
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(`${path}.${process.pid}`, await make());
    renameSync(`${path}.${process.pid}`, path);
  }
  return readFileSync(path);
}

const powerOf = (samples: Int16Array | Float64Array): number =>
  [...samples].reduce((sum, sample) => sum + sample * sample, 0) / samples.length;

/** With half a second at each end, and with pink noise throughout if `snrDb` is given: that far below the speech. */
export function recorded(speech: Int16Array, noise?: { snrDb: number; seed: number }): Int16Array {
  const samples = new Int16Array(speech.length + 2 * MARGIN_SAMPLES);
  samples.set(speech, MARGIN_SAMPLES);
  if (!noise) return samples;
  const random = new Random(noise.seed);
  let levels = [0, 0, 0];
  const pink = Float64Array.from(samples, () => {
    const white = 2 * random.next() - 1;
    levels = PINK.filters.map(([pole, gain], n) => pole * (levels[n] ?? 0) + gain * white);
    return levels.reduce((a, b) => a + b, PINK.direct * white);
  });
  const gain = Math.sqrt(powerOf(speech) / powerOf(pink) / 10 ** (noise.snrDb / 10));
  return samples.map((sample, n) => Math.max(-32_768, Math.min(32_767, sample + gain * (pink[n] ?? 0))));
}

export class Studio {
  readonly engine: Engine;
  readonly #backends: SpeechBackends;
  readonly #prints = new Map<string, string>();

  private constructor(readonly config: Config) {
    const base = { config, clock: systemClock, log };
    const guard = new MemoryGuard({ ...base, read: readMemory });
    this.#backends = new SpeechBackends({ ...base, guard, web: (sent) => request(sent, config) });
    this.engine = this.#backends.engine;
  }

  /** Fetches the models if they are absent. */
  static async open(voice: string): Promise<Studio> {
    const env = {
      ...process.env,
      MOTE_STT: "builtin",
      MOTE_TTS: "builtin",
      MOTE_TTS_VOICE: voice,
      MOTE_SPEECH_TIMEOUT_S: "600",
    };
    const { config } = await resolveConfig({ folder: join(tmpdir(), "mote-bench-no-such-folder"), env });
    await fetchSpeechModels(config, { ...SPEECH_OPTIONS, onStatus: () => {} });
    return new Studio(config);
  }

  /** At `RATE`. Piper never says a sentence the same way twice, so only the kept copy repeats a figure. */
  async speak(text: string): Promise<Int16Array> {
    const wav = await kept(`${hashOf(this.#printOf(voiceFiles(this.config).model), text)}.wav`, async () => {
      const sounds: Sound[] = [];
      for await (const sound of this.engine.synthesize(text, SPEECH_OPTIONS)) sounds.push(sound);
      return encodeWav(resample(joinSounds(sounds), RATE));
    });
    return decodeWav(wav, SECONDS_MAX).samples;
  }

  /** As `mote voice ask` does. Empty if no speech is detected. */
  async hear(samples: Int16Array): Promise<string> {
    const { encoder, decoder } = whisperFiles(this.config);
    const name = `${hashOf(this.#printOf(encoder), this.#printOf(decoder), samples)}.heard`;
    return String(await kept(name, () => this.#backends.wordsIn({ rate: RATE, samples }, SPEECH_OPTIONS.signal)));
  }

  #printOf(path: string): string {
    const print = this.#prints.get(path) ?? hashOf(readFileSync(path));
    this.#prints.set(path, print);
    return print;
  }
}
