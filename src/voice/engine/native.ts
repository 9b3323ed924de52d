/** Silero, Whisper and Piper, as the speech process runs them. The slow calls leave its thread free for the detectors. */
import { availableParallelism } from "node:os";
import type { Recognizer, Sherpa, Tts, Vad } from "sherpa-onnx-node";
import { FRAME_SAMPLES, RATE, type Sound } from "../speech.js";
import type { Request } from "./protocol.js";

const THREADS = Math.min(availableParallelism(), 4);

/** Silence after the speech, in frames of 10 ms. Whisper learned on 30 s windows, and drops words in much shorter ones. */
const TAIL_FRAMES = 2500;
/** The default of 6 cuts off quick speech, digits and most languages but English. */
const TOKENS_PER_S_MAX = 20;

/** sherpa keeps the audio of unbroken speech, which a television could supply for ever. */
const UNBROKEN_S_MAX = 30;
/** The least smoothing there is: to sherpa, 0 means its default. */
const INSTANT_S = 0.001;

const FULL_SCALE = 32_768;

function toFloats(samples: Int16Array): Float32Array {
  const floats = new Float32Array(samples);
  return floats.map((sample) => sample / FULL_SCALE);
}

function toIntegers(samples: Float32Array): Int16Array {
  return new Int16Array(samples.map((sample) => Math.max(-1, Math.min(1, sample)) * (FULL_SCALE - 1)));
}

function loaded<T>(model: T | undefined): T {
  if (!model) throw new Error("its model is not loaded");
  return model;
}

export class Native {
  #whisper: Recognizer | undefined;
  #voice: Tts | undefined;
  readonly #streams = new Map<number, { vad: Vad; unbrokenFrames: number }>();
  /** Only the garbage collector frees one, and it does not know their size, so they are used again. */
  readonly #spareVads: Vad[] = [];

  constructor(private readonly sherpa: Sherpa) {}

  async run(request: Request): Promise<unknown> {
    switch (request.type) {
      case "loadWhisper":
        return this.#loadWhisper(request.encoder, request.decoder, request.tokens);
      case "loadVoice":
        return this.#loadVoice(request);
      case "transcribe":
        return this.#transcribe(request.samples, request.language);
      case "speak":
        return this.#speak(request.phonemes);
      case "listen":
        return this.#listen(request.stream, request.model);
      case "hear":
        return this.#hear(request.stream, request.samples);
      case "forget":
        return this.#forget(request.stream);
    }
  }

  async #loadWhisper(encoder: string, decoder: string, tokens: string): Promise<void> {
    const whisper = { encoder, decoder, task: "transcribe", tailPaddings: TAIL_FRAMES };
    this.#whisper = await this.sherpa.OfflineRecognizer.createAsync({
      modelConfig: { whisper, tokens, numThreads: THREADS },
    });
  }

  async #loadVoice({ model, tokens, scales }: Extract<Request, { type: "loadVoice" }>): Promise<void> {
    const vits = { model, tokens, ...scales };
    this.#voice = await this.sherpa.OfflineTts.createAsync({ model: { vits, numThreads: THREADS } });
  }

  async #transcribe(samples: Int16Array, language: string): Promise<string> {
    const whisper = loaded(this.#whisper);
    const stream = whisper.createStream();
    stream.setOption("language", language);
    stream.setOption("max_tokens_per_second", String(TOKENS_PER_S_MAX));
    stream.acceptWaveform({ samples: toFloats(samples), sampleRate: RATE });
    return (await whisper.decodeAsync(stream)).text;
  }

  async #speak(phonemes: string): Promise<Sound> {
    const phonemeCodepoints = [Array.from(phonemes, (phoneme) => phoneme.codePointAt(0))];
    const { samples, sampleRate } = await loaded(this.#voice).generateAsync({
      text: phonemes,
      // By default, the pauses at commas are cut to a fifth.
      generationConfig: { phonemeCodepoints, silenceScale: 1 },
    });
    return { rate: sampleRate, samples: toIntegers(samples) };
  }

  #listen(stream: number, model: string): void {
    const sileroVad = {
      model,
      windowSize: FRAME_SAMPLES,
      minSpeechDuration: INSTANT_S,
      minSilenceDuration: INSTANT_S,
      maxSpeechDuration: UNBROKEN_S_MAX + 1,
    };
    const config = { sileroVad, sampleRate: RATE, numThreads: 1 };
    const vad = this.#spareVads.pop() ?? new this.sherpa.Vad(config, UNBROKEN_S_MAX + 1);
    this.#streams.set(stream, { vad, unbrokenFrames: 0 });
  }

  #hear(id: number, samples: Int16Array): boolean[] {
    const stream = loaded(this.#streams.get(id));
    const { vad } = stream;
    return Array.from({ length: samples.length / FRAME_SAMPLES }, (_, frame) => {
      vad.acceptWaveform(toFloats(samples.subarray(frame * FRAME_SAMPLES, (frame + 1) * FRAME_SAMPLES)));
      const isSpeech = vad.isDetected();
      vad.clear();
      stream.unbrokenFrames = isSpeech ? stream.unbrokenFrames + 1 : 0;
      if (stream.unbrokenFrames * FRAME_SAMPLES > UNBROKEN_S_MAX * RATE) vad.reset();
      return isSpeech;
    });
  }

  #forget(id: number): void {
    const vad = this.#streams.get(id)?.vad;
    if (!vad) return;
    this.#streams.delete(id);
    vad.reset();
    this.#spareVads.push(vad);
  }
}
