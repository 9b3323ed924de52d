import { stat } from "node:fs/promises";
import { abortable } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import { voiceFiles, whisperFiles } from "../models/locate.js";
import { type Detector, RATE, type Sound, type SpeechOptions, type Synthesizer, type Transcriber } from "../speech.js";
import { sileroDetector } from "./detector.js";
import { type EngineOptions, Host } from "./host.js";
import { whisperLanguage } from "./language.js";
import { forWhisper } from "./needs.js";
import { phonemize } from "./phonemes.js";
import { piecesOf } from "./pieces.js";
import type { Request } from "./protocol.js";
import { SoundCache } from "./sound-cache.js";
import { spokenWords } from "./transcript.js";
import type { WorkerProcess } from "./worker-process.js";

/** sherpa silently drops what lies beyond Whisper's window. */
const UTTERANCE_S_MAX = 29.5;
/** Less holds no word, and far less crashes sherpa. */
const UTTERANCE_S_MIN = 0.1;

/** At work, a model takes `workBytes` and twice the size of its files. */
const MODELS = {
  loadWhisper: {
    name: "Whisper",
    workBytes: 400 * MB,
    otherwise: "set STT_MODEL to a smaller model or STT to a server",
  },
  loadVoice: { name: "The Piper voice", workBytes: 40 * MB, otherwise: "set TTS to a server" },
};

type Load = Extract<Request, { type: keyof typeof MODELS }>;

/** Speech to text and text to speech on this board. */
export class Engine implements Transcriber, Synthesizer {
  readonly #host: Host;
  readonly #cache = new SoundCache();

  constructor(private readonly options: EngineOptions) {
    this.#host = new Host(options);
  }

  detector(): Detector {
    return sileroDetector(this.#host);
  }

  async transcribe(samples: Int16Array, { signal, language }: SpeechOptions): Promise<string> {
    if (samples.length > UTTERANCE_S_MAX * RATE) {
      throw new MoteError("too_large", `Whisper hears at most ${UTTERANCE_S_MAX} s at a time. Say it in parts.`);
    }
    const { encoder, decoder, tokens } = whisperFiles(forWhisper(this.options.config));
    const code = whisperLanguage(language);
    if (samples.length < UTTERANCE_S_MIN * RATE) return "";
    const transcript = await this.#host.enqueue(signal, async () => {
      const worker = await this.#workerWith({ type: "loadWhisper", encoder, decoder, tokens });
      signal.throwIfAborted();
      return worker.ask({ type: "transcribe", samples, language: code });
    });
    return spokenWords(transcript);
  }

  /** The voice has its own language. */
  async *synthesize(text: string, { signal }: SpeechOptions): AsyncIterable<Sound> {
    const pieces = piecesOf(text);
    let next = this.#say(pieces.shift(), signal);
    while (next) {
      const sound = await next;
      // The next piece is made while this one plays. If the listener has left by then, so has its failure.
      next = this.#say(pieces.shift(), signal);
      next?.catch(() => {});
      if (sound) yield sound;
    }
  }

  /** Loads the models and runs each once, since the first run is the slowest. */
  async warm({ stt, tts }: { stt: boolean; tts: boolean }): Promise<void> {
    const { signal } = new AbortController();
    if (stt) await this.transcribe(new Int16Array(RATE / 4), { signal, language: this.options.config.VOICE_LANGUAGE });
    if (tts) await this.#speak("OK.", voiceFiles(this.options.config), signal);
  }

  /** Gives all memory back at once. The next use loads what it needs, if there is room. */
  unload(): void {
    this.#cache.clear();
    void this.#host.stop(`memory ran short under ${this.options.guard.room().limit}`);
  }

  close(): Promise<void> {
    return this.#host.close();
  }

  #say(piece: string | undefined, signal: AbortSignal): Promise<Sound | undefined> | undefined {
    return piece === undefined ? undefined : abortable(this.#recallOrSpeak(piece, signal), signal);
  }

  async #recallOrSpeak(piece: string, signal: AbortSignal): Promise<Sound | undefined> {
    const voice = voiceFiles(this.options.config);
    const key = `${voice.model}\n${piece}`;
    const known = this.#cache.get(key);
    if (known) return known;
    const sound = await this.#speak(piece, voice, signal);
    if (sound) this.#cache.set(key, sound);
    return sound;
  }

  async #speak(text: string, voice: ReturnType<typeof voiceFiles>, signal: AbortSignal): Promise<Sound | undefined> {
    return this.#host.enqueue(signal, async () => {
      const phonemes = await phonemize(text, voice.espeakVoice, this.options);
      if (!phonemes) return undefined;
      const { model, tokens, noiseScale, noiseScaleW, lengthScale } = voice;
      const scales = { noiseScale, noiseScaleW, lengthScale };
      const worker = await this.#workerWith({ type: "loadVoice", model, tokens, scales });
      signal.throwIfAborted();
      return worker.ask({ type: "speak", phonemes });
    });
  }

  async #workerWith(load: Load): Promise<WorkerProcess> {
    const { type, ...files } = load;
    const paths = Object.values(files).filter((value) => typeof value === "string");
    const { living } = this.#host;
    if (living?.loaded.get(type) === paths.join()) return living;
    // sherpa has no call that frees a model.
    if (living?.loaded.has(type)) await this.#host.stop("another model was chosen");
    const { name, workBytes, otherwise } = MODELS[type];
    try {
      let bytes = workBytes;
      for (const path of paths) bytes += 2 * (await stat(path)).size;
      const worker = await this.#host.workerFor({ name, bytes, otherwise });
      await worker.ask(load);
      worker.loaded.set(type, paths.join());
      return worker;
    } catch (error) {
      throw error instanceof MoteError ? error : new MoteError("not_found", messageOf(error));
    }
  }
}
