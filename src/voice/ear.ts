import type { SpeechBackends } from "./backends.js";
import { Endpointer, framesIn, type Mark } from "./endpointer.js";
import type { VoiceBase } from "./speech.js";

/** Mote's own voice leaves no pause, so while it speaks, what is heard is looked through for a "stop" this often. */
const OVERLAP_FRAMES = framesIn(2500);
const WAKE_WORD_FRAMES = framesIn(1500);
/** A detector reports the wake word a little before or after its end. */
const AFTER_WAKE_FRAMES_MIN = framesIn(250);

/** One utterance, and how things stood when it was made. */
export interface Heard {
  /** Mote was listening for a request, so it needs no wake word. */
  isAddressed: boolean;
  /** A detector heard the wake word within it. */
  holdsWakeWord: boolean;
  /** Mote was speaking during it. */
  overlaps: boolean;
  endMs: number;
  /** Absent if it was too long. */
  text?: Promise<string>;
}

/** What an ear asks of, and tells, its conversation. */
export interface Attention {
  isOpen(): boolean;
  isSpeaking(): boolean;
  isBusy(): boolean;
  /** Whether speech that is not addressed to Mote is searched for the wake word. */
  isSpotting(): boolean;
  onStart(): void;
  /** Only what was addressed, overheard for a reason, or nothing but the wake word. */
  onHeard(heard: Heard): void;
}

/** Turns frames into transcripts. It starts on one at the first lull, so that the words are there when the pause is. */
export class Ear {
  readonly #endpointer: Endpointer;
  #current: (Omit<Heard, "endMs"> & { framesAtWake?: number }) | undefined;
  #early: { text: Promise<string>; stop: AbortController } | undefined;

  constructor(
    private readonly base: VoiceBase,
    private readonly speech: Pick<SpeechBackends, "transcribe">,
    private readonly attention: Attention,
  ) {
    this.#endpointer = new Endpointer(base.config);
  }

  get isMidRequest(): boolean {
    return this.#current?.isAddressed === true;
  }

  /** The request may be under way already, in the same breath. */
  wake(): void {
    if (!this.#current) return;
    this.#discardEarly();
    this.#endpointer.keepLast(WAKE_WORD_FRAMES);
    this.#current = {
      isAddressed: true,
      holdsWakeWord: true,
      overlaps: false,
      framesAtWake: this.#endpointer.speechFrames,
    };
  }

  hear(frame: Int16Array, isSpeech: boolean): void {
    const { attention } = this;
    const mark = this.#endpointer.push(frame, isSpeech);
    if (mark === "started") {
      this.#current = { isAddressed: attention.isOpen(), holdsWakeWord: false, overlaps: false };
      if (this.#current.isAddressed) attention.onStart();
    }
    if (!this.#current) return;
    if (isSpeech && attention.isSpeaking())
      this.#current = { isAddressed: false, holdsWakeWord: false, overlaps: true };
    this.#onMark(mark, this.#current);
  }

  #onMark(mark: Mark | undefined, current: Omit<Heard, "endMs">): void {
    const isSlice = current.overlaps && this.#endpointer.frames >= OVERLAP_FRAMES;
    if (mark === "resumed") this.#discardEarly();
    if (mark === "lull" && !current.overlaps) this.#early = this.#transcribe(current);
    if (mark !== "ended" && mark !== "overlong" && !isSlice) return;
    const text = mark === "overlong" ? undefined : (this.#early ?? this.#transcribe(current))?.text;
    this.#early = undefined;
    if (mark === "ended" || mark === "overlong") this.#current = undefined;
    else this.#endpointer.keepLast(framesIn(400));
    if (text || current.isAddressed) this.attention.onHeard({ ...current, text, endMs: this.base.clock.uptimeMs() });
  }

  /** Undefined if there is no reason to listen to it. */
  #transcribe({ isAddressed }: Omit<Heard, "endMs">): { text: Promise<string>; stop: AbortController } | undefined {
    const isPrivate = !isAddressed && this.attention.isSpotting();
    if (!isAddressed && !isPrivate && !this.attention.isBusy()) return undefined;
    const stop = new AbortController();
    const { speechFrames } = this.#endpointer;
    const atWake = this.#current?.framesAtWake;
    const isOnlyWakeWord =
      atWake !== undefined && atWake < WAKE_WORD_FRAMES && speechFrames - atWake < AFTER_WAKE_FRAMES_MIN;
    const text = isOnlyWakeWord
      ? Promise.resolve("")
      : this.speech.transcribe({ samples: this.#endpointer.samples(), speechFrames, isPrivate }, stop.signal);
    // Whoever is given it deals with its failure, and one that is discarded has nobody.
    text.catch(() => {});
    return { text, stop };
  }

  #discardEarly(): void {
    this.#early?.stop.abort();
    this.#early = undefined;
  }
}
