import { MoteError } from "../kernel/errors.js";
import type { MemoryGuard } from "../kernel/memory-guard.js";
import type { Web } from "../kernel/net/web.js";
import { plainDetector } from "./audio/detector.js";
import { resample } from "./audio/resample.js";
import { MARGIN_FRAMES, SPEECH_FRAMES_MIN } from "./endpointer.js";
import { Engine } from "./engine/engine.js";
import { forWhisper, listensWithWhisper } from "./engine/needs.js";
import { voiceFiles, whisperFiles } from "./models/locate.js";
import type { Reply } from "./reply.js";
import {
  type Detector,
  FRAME_SAMPLES,
  RATE,
  type Sound,
  type SpeechOptions,
  type Synthesizer,
  type Transcriber,
  type VoiceBase,
} from "./speech.js";

const BATCH_SAMPLES = 32 * FRAME_SAMPLES;
/** Whisper makes these of a cough or a click. */
const INVENTION = /^\W*(you|thank you|thanks for watching|bye)\W*$/i;
const INVENTION_FRAMES_MAX = 10;

interface Utterance {
  samples: Int16Array;
  speechFrames: number;
  /** It may not be meant for Mote, so it must not leave this board, unless for its hub. */
  isPrivate?: boolean;
}

export interface BackendOptions extends VoiceBase {
  guard: Pick<MemoryGuard, "room">;
  web: Web;
  /** The engines of this node's hub. Undefined if this is no node. */
  hub?(): Promise<Transcriber & Synthesizer> | undefined;
}

export function tooLong({ VOICE_SPEECH_MAX_S: seconds }: VoiceBase["config"]): MoteError {
  return new MoteError("too_large", `That was longer than ${seconds} seconds (VOICE_SPEECH_MAX_S). Say it in parts.`);
}

/** Hears and speaks with whatever STT and TTS name at the moment of use. */
export class SpeechBackends {
  readonly engine: Engine;

  constructor(private readonly base: BackendOptions) {
    this.engine = new Engine(base);
  }

  /** Throws, with the fix, unless every model that a conversation needs is on this board. */
  expectModels(): void {
    const { config } = this.base;
    if (listensWithWhisper(config)) whisperFiles(forWhisper(config));
    if (config.TTS === "builtin") voiceFiles(config);
  }

  /** Silero where the engine runs anyway. While that is down, the plain one stands in, so that a failure can be told. */
  detector(): Detector {
    const plain = plainDetector();
    if (this.base.config.STT !== "builtin") return plain;
    const silero = this.engine.detector();
    return { hear: (samples) => silero.hear(samples).catch(() => plain.hear(samples)), close: () => silero.close() };
  }

  /** The words in a recording, or "" if it has none. Audio without speech reaches no transcriber. */
  async wordsIn(sound: Sound, signal: AbortSignal): Promise<string> {
    const utterance = await this.#speechIn(resample(sound, RATE).samples);
    return utterance ? this.transcribe(utterance, signal) : "";
  }

  close(): Promise<void> {
    return this.engine.close();
  }

  async #speechIn(samples: Int16Array): Promise<Utterance | undefined> {
    const detector = this.detector();
    const whole = samples.subarray(0, samples.length - (samples.length % FRAME_SAMPLES));
    const marks: boolean[] = [];
    try {
      for (let at = 0; at < whole.length; at += BATCH_SAMPLES)
        marks.push(...(await detector.hear(whole.slice(at, at + BATCH_SAMPLES))));
    } finally {
      detector.close();
    }
    const speechFrames = marks.filter(Boolean).length;
    if (speechFrames < SPEECH_FRAMES_MIN) return undefined;
    const [first, end] = [marks.indexOf(true), marks.lastIndexOf(true) + 1];
    if ((end - first) * FRAME_SAMPLES > this.base.config.VOICE_SPEECH_MAX_S * RATE) throw tooLong(this.base.config);
    return {
      speechFrames,
      samples: samples.slice(Math.max(0, first - MARGIN_FRAMES) * FRAME_SAMPLES, (end + MARGIN_FRAMES) * FRAME_SAMPLES),
    };
  }

  /** Empty if it has no words. */
  async transcribe({ samples, speechFrames, isPrivate }: Utterance, signal: AbortSignal): Promise<string> {
    const { STT, VOICE_LANGUAGE: language } = this.base.config;
    const backend = await this.#pick(isPrivate && STT !== "hub" ? "builtin" : STT);
    const text = await backend.transcribe(samples, { signal, language, isPrivate });
    const isInvented = speechFrames <= INVENTION_FRAMES_MAX && INVENTION.test(text);
    return isInvented || !/[\p{L}\p{N}]/u.test(text) ? "" : text.trim();
  }

  /** Wyoming has neither keys nor TLS, so its servers are the owner's own. Any other service may be a cloud's. */
  async transcribeForNode(samples: Int16Array, options: SpeechOptions): Promise<string> {
    const { STT } = this.base.config;
    const isOwn = STT === "hub" || STT.startsWith("tcp:");
    return (await this.#pick(options.isPrivate && !isOwn ? "builtin" : STT)).transcribe(samples, options);
  }

  async *synthesize(sentence: string, options: SpeechOptions): AsyncIterable<Sound> {
    yield* (await this.#pick(this.base.config.TTS)).synthesize(sentence, options);
  }

  async *speak(reply: Reply, signal: AbortSignal): AsyncIterable<Sound> {
    const { config } = this.base;
    for await (const sentence of reply.read(signal)) {
      yield* this.synthesize(sentence, { signal, language: config.VOICE_LANGUAGE });
    }
  }

  async #pick(setting: string): Promise<Transcriber & Synthesizer> {
    if (setting === "builtin") return this.engine;
    if (setting === "hub") {
      const hub = this.base.hub?.();
      if (!hub) throw new MoteError("setting", "STT or TTS is set to hub, but there is no hub. Set HUB_URL.");
      return hub;
    }
    if (setting.startsWith("tcp:")) return (await import("./wyoming/client.js")).default(this.base);
    if (setting === "volcengine") return (await import("./services/volcengine.js")).default(this.base);
    return (await import("./services/openai.js")).default(this.base);
  }
}
