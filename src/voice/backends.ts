import { MoteError } from "../kernel/errors.js";
import type { MemoryGuard } from "../kernel/memory-guard.js";
import type { Web } from "../kernel/net/web.js";
import { plainDetector } from "./audio/detector.js";
import { join, resample } from "./audio/resample.js";
import { Engine } from "./engine/engine.js";
import { Sentences } from "./speakable.js";
import { FRAME_SAMPLES, RATE, type Sound, type Synthesizer, type Transcriber, type VoiceBase } from "./speech.js";

const BATCH_SAMPLES = 32 * FRAME_SAMPLES;
const SPEECH_FRAMES_MIN = 4;
const MARGIN_FRAMES = 10;
/** Whisper makes these of a cough or a click. */
const INVENTION = /^\W*(you|thank you|thanks for watching|bye)\W*$/i;
const INVENTION_FRAMES_MAX = 10;

/** Hears and speaks with whatever STT and TTS name at the moment of use. */
export class SpeechBackends {
  readonly #engine: Engine;

  constructor(private readonly base: VoiceBase & { guard: MemoryGuard; web: Web }) {
    this.#engine = new Engine(base);
  }

  /** The words in a recording, or "" if it has none. Audio without speech reaches no transcriber. */
  async wordsIn(sound: Sound, signal: AbortSignal): Promise<string> {
    const { STT, VOICE_SPEECH_MAX_S } = this.base.config;
    const { samples } = resample(sound, RATE);
    const marks = await this.#speechMarks(samples);
    const speechFrames = marks.filter(Boolean).length;
    if (speechFrames < SPEECH_FRAMES_MIN) return "";
    const [first, end] = [marks.indexOf(true), marks.lastIndexOf(true) + 1];
    if ((end - first) * FRAME_SAMPLES > VOICE_SPEECH_MAX_S * RATE) {
      throw new MoteError(
        "failed",
        `The speech is longer than ${VOICE_SPEECH_MAX_S} s. Shorten it, or raise VOICE_SPEECH_MAX_S.`,
      );
    }
    const speech = samples.slice(
      Math.max(0, first - MARGIN_FRAMES) * FRAME_SAMPLES,
      (end + MARGIN_FRAMES) * FRAME_SAMPLES,
    );
    const text = await (await this.#pick(STT)).transcribe(speech, { signal, language: this.#language });
    const isInvented = speechFrames <= INVENTION_FRAMES_MAX && INVENTION.test(text);
    return isInvented || !/[\p{L}\p{N}]/u.test(text) ? "" : text.trim();
  }

  async *speak(text: string, signal: AbortSignal): AsyncIterable<Sound> {
    const language = this.#language;
    const sentences = new Sentences(language);
    for (const sentence of [...sentences.push(text), ...sentences.end()]) {
      yield* (await this.#pick(this.base.config.TTS)).synthesize(sentence, { signal, language });
    }
  }

  async soundOf(text: string, signal: AbortSignal): Promise<Sound> {
    const sounds: Sound[] = [];
    for await (const sound of this.speak(text, signal)) sounds.push(sound);
    return join(sounds);
  }

  close(): Promise<void> {
    return this.#engine.close();
  }

  get #language(): string {
    return this.base.config.VOICE_LANGUAGE || "en";
  }

  async #speechMarks(samples: Int16Array): Promise<boolean[]> {
    const detector = this.base.config.STT === "builtin" ? this.#engine.detector() : plainDetector();
    const whole = samples.subarray(0, samples.length - (samples.length % FRAME_SAMPLES));
    const marks: boolean[] = [];
    try {
      for (let at = 0; at < whole.length; at += BATCH_SAMPLES) {
        marks.push(...(await detector.hear(whole.slice(at, at + BATCH_SAMPLES))));
      }
      return marks;
    } finally {
      detector.close();
    }
  }

  async #pick(setting: string): Promise<Transcriber & Synthesizer> {
    if (setting === "builtin") return this.#engine;
    if (setting.startsWith("tcp:")) return (await import("./wyoming/client.js")).default(this.base);
    if (setting === "volcengine") return (await import("./services/volcengine.js")).default(this.base);
    return (await import("./services/openai.js")).default(this.base);
  }
}
