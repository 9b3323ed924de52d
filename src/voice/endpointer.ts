import type { Config } from "../kernel/config/symbols.gen.js";
import { FRAME_SAMPLES, RATE } from "./speech.js";

export const framesIn = (ms: number): number => Math.ceil((ms * RATE) / 1000 / FRAME_SAMPLES);

/** Kept before and after speech, since a detector misses a soft first or last sound. */
export const MARGIN_FRAMES = 10;
/** Less is a click or a cough. */
export const SPEECH_FRAMES_MIN = 4;
const LULL_FRAMES = framesIn(190);
/** The most that VOICE_SPEECH_MAX_S and VOICE_PAUSE_MS allow. */
const CAPACITY_FRAMES = framesIn(31_000) + MARGIN_FRAMES;

/** A `lull` may be the end, or `resumed` takes it back. `overlong` ends one that has lost its start. */
export type Mark = "started" | "lull" | "resumed" | "ended" | "overlong";

/** Cuts a stream into utterances, in one block that it never outgrows. */
export class Endpointer {
  /** Of the utterance that is under way or has just ended. */
  speechFrames = 0;
  readonly #block = new Int16Array(CAPACITY_FRAMES * FRAME_SAMPLES);
  #frames = 0;
  #quietFrames = 0;
  #isOverlong = false;
  #isOver = false;

  constructor(private readonly config: Pick<Config, "VOICE_PAUSE_MS" | "VOICE_SPEECH_MAX_S">) {}

  get frames(): number {
    return this.#frames;
  }

  /** Whether one more frame of speech would be too many. */
  get isFull(): boolean {
    return this.#frames >= MARGIN_FRAMES + framesIn(this.config.VOICE_SPEECH_MAX_S * 1000);
  }

  /** A copy of the utterance so far. */
  samples(): Int16Array {
    const surplus = Math.max(0, this.#quietFrames - MARGIN_FRAMES);
    return this.#block.slice(0, Math.max(0, this.#frames - surplus) * FRAME_SAMPLES);
  }

  push(frame: Int16Array, isSpeech: boolean): Mark | undefined {
    if (this.#isOver) this.#reset();
    if (this.speechFrames === 0) this.keepLast(MARGIN_FRAMES);
    if ((isSpeech && this.isFull) || this.#frames === CAPACITY_FRAMES) {
      this.keepLast(MARGIN_FRAMES);
      this.#isOverlong = true;
    }
    this.#block.set(frame, this.#frames++ * FRAME_SAMPLES);
    return isSpeech ? this.#onSpeech() : this.#onQuiet();
  }

  /** Forgets all but the end, and with that, that there was too much. */
  keepLast(frames: number): void {
    if (this.#frames > frames)
      this.#block.copyWithin(0, (this.#frames - frames) * FRAME_SAMPLES, this.#frames * FRAME_SAMPLES);
    this.#frames = Math.min(this.#frames, frames);
    this.#isOverlong = false;
  }

  #onSpeech(): Mark | undefined {
    const wasLull = this.#quietFrames >= LULL_FRAMES;
    this.#quietFrames = 0;
    if (++this.speechFrames === SPEECH_FRAMES_MIN) return "started";
    return wasLull && this.speechFrames > SPEECH_FRAMES_MIN ? "resumed" : undefined;
  }

  #onQuiet(): Mark | undefined {
    if (this.speechFrames === 0) return undefined;
    this.#isOver = ++this.#quietFrames >= framesIn(this.config.VOICE_PAUSE_MS);
    if (this.speechFrames < SPEECH_FRAMES_MIN) return undefined;
    if (this.#isOver) return this.#isOverlong ? "overlong" : "ended";
    return this.#quietFrames === LULL_FRAMES && !this.#isOverlong ? "lull" : undefined;
  }

  #reset(): void {
    this.speechFrames = 0;
    this.#quietFrames = 0;
    this.#isOver = false;
  }
}
