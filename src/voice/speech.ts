/** What the parts of voice know of each other. */
import type { Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { Log } from "../kernel/log.js";

/** All that is heard is mono at this rate, in frames of this many samples: 32 ms. */
export const RATE = 16_000;
export const FRAME_SAMPLES = 512;

/** Of a file, silence included. */
export const RECORDING_S_MAX = 300;

/** Mono, 16 bits. */
export interface Sound {
  rate: number;
  samples: Int16Array;
}

export interface SpeechOptions {
  /** On abort, the work stops and rejects with the signal's reason. */
  signal: AbortSignal;
  /** A code such as `en`. */
  language: string;
  /** The speech may not be meant for Mote. */
  isPrivate?: boolean;
}

/** A back end reads its settings at each call, and fails with a `MoteError` that names the cause and the fix. */
export interface Transcriber {
  /** One utterance, at `RATE`. The samples are the caller's again once this has settled. */
  transcribe(samples: Int16Array, options: SpeechOptions): Promise<string>;
}

export interface Synthesizer {
  /** One speakable sentence, in pieces as they become ready. */
  synthesize(text: string, options: SpeechOptions): AsyncIterable<Sound>;
}

/** Tells speech from silence and noise in one stream. */
export interface Detector {
  /** Whether each of these whole frames holds speech, with no smoothing over time. One call at a time. */
  hear(samples: Int16Array): Promise<boolean[]>;
  close(): void;
}

/** Listens to one stream for the wake word. */
export interface Waker {
  /** It copies what it needs, and drops what its server has no time for. */
  hear(samples: Int16Array): void;
  close(): void;
}

/** A microphone and a loudspeaker in one place: this board's, or a satellite's. */
export interface Station {
  /** Also its chat. */
  name: string;
  area?: string;
  /** It has heard the wake word itself whenever it sends `"wake"`, and nothing is listened to before that. */
  wakesItself?: boolean;
  /** Whole frames at `RATE`, each valid until the next is asked for. It bridges outages, and ends on abort. */
  listen(signal: AbortSignal): AsyncIterable<Int16Array | "wake">;
  /** Resolves only when the last sample has been heard in the room, or at once on abort. */
  play(sounds: AsyncIterable<Sound>, signal: AbortSignal): Promise<void>;
  /** For lights and beeps. `idle` ends an exchange. */
  show?(event: StationEvent): void;
}

export type StationEvent =
  | { type: "woken" | "speech-started" | "speech-ended" | "idle" }
  | { type: "heard" | "replying" | "failed"; text: string };

export interface VoiceBase {
  config: Config;
  clock: Clock;
  log: Log;
}
