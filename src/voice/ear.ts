import type { SpeechBackends } from "./backends.js";
import { Endpointer, framesIn, type Mark } from "./endpointer.js";
import { FRAME_SAMPLES, type VoiceBase } from "./speech.js";

/** Mote's own voice leaves no pause, so while it speaks, what is heard is looked through for a "stop" this often. */
const OVERLAP_FRAMES = framesIn(2500);
/** Heard again with the next slice, so that no wake word is cut in two. */
const CARRIED_FRAMES = framesIn(800);
const WAKE_WORD_FRAMES = framesIn(1500);
/** A detector reports the wake word a little before or after its end. */
const AFTER_WAKE_FRAMES_MIN = framesIn(250);
/** Enough of an overlong utterance to find the wake word in. */
const OPENING_FRAMES = framesIn(3000);

/** How things stood when an utterance was made. */
interface Circumstances {
  /** Mote was listening for a request, so it needs no wake word. */
  isAddressed: boolean;
  /** A detector heard the wake word within it. */
  holdsWakeWord?: boolean;
  /** Mote was speaking during it. */
  overlaps?: boolean;
  /** It is a piece of a longer one. */
  isSlice?: boolean;
}

export interface Heard extends Circumstances {
  /** Its text is then no more than its opening. */
  isOverlong: boolean;
  speechFrames: number;
  endMs: number;
  text: Promise<string>;
}

interface Current extends Circumstances {
  /** It is a request only if it has this many frames of speech. */
  framesMin?: number;
  opening?: Promise<string>;
}

/** What an ear asks of, and tells, its conversation. */
interface Attention {
  isOpen(): boolean;
  isSpeaking(): boolean;
  /** Whether speech that is not addressed to Mote is searched for the wake word or a "stop". */
  isOverhearing(): boolean;
  onStart(): void;
  onHeard(heard: Heard): void;
}

/** Turns frames into transcripts. It starts on one at the first lull, so that the words are there when the pause is. */
export class Ear {
  readonly #endpointer: Endpointer;
  readonly #unfinished = new Set<AbortController>();
  #current: Current | undefined;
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

  /** The request may be under way already, in the same breath. What came before a button, or from Mote, is no part. */
  wake(isByWord: boolean): void {
    if (!this.#current) return;
    const { speechFrames } = this.#endpointer;
    const isKept = isByWord && !this.#current.overlaps;
    this.#discardEarly();
    this.#endpointer.keepLast(isKept ? WAKE_WORD_FRAMES : 0);
    // A detector that reports late may find the whole request made.
    const isLate = isKept && speechFrames >= WAKE_WORD_FRAMES;
    const framesMin = isLate ? 0 : speechFrames + AFTER_WAKE_FRAMES_MIN;
    this.#current = { isAddressed: true, holdsWakeWord: isKept, framesMin };
  }

  hear(frame: Int16Array, isSpeech: boolean): void {
    const { attention } = this;
    if (isSpeech && this.#endpointer.isFull && this.#current?.isAddressed === false)
      this.#current.opening ??= this.#transcribe(this.#current, OPENING_FRAMES)?.text;
    const mark = this.#endpointer.push(frame, isSpeech);
    if (mark === "started") {
      this.#current = { isAddressed: attention.isOpen() };
      if (this.#current.isAddressed) attention.onStart();
    }
    if (!this.#current) return;
    if (isSpeech && attention.isSpeaking() && !this.#current.overlaps)
      this.#current = { isAddressed: false, overlaps: true };
    this.#onMark(mark, this.#current);
  }

  close(): void {
    for (const stop of this.#unfinished) stop.abort();
  }

  #onMark(mark: Mark | undefined, current: Current): void {
    if (mark === "resumed") this.#discardEarly();
    if (mark === "lull" && !current.overlaps) this.#early = this.#transcribe(current);
    if (mark === "ended" || mark === "overlong") {
      this.#current = undefined;
      this.#deliver(current, mark === "overlong");
    } else if (current.overlaps && (this.#endpointer.frames >= OVERLAP_FRAMES || this.#endpointer.isFull)) {
      current.isSlice = true;
      this.#deliver(current, false);
      this.#endpointer.keepLast(CARRIED_FRAMES);
    }
  }

  #deliver(current: Current, isOverlong: boolean): void {
    const opening = current.isAddressed ? Promise.resolve("") : current.opening;
    const text = isOverlong ? opening : (this.#early ?? this.#transcribe(current))?.text;
    this.#early = undefined;
    const { speechFrames } = this.#endpointer;
    if (text) this.attention.onHeard({ ...current, isOverlong, speechFrames, text, endMs: this.base.clock.uptimeMs() });
  }

  /** Undefined if there is no reason to listen to it. */
  #transcribe(
    { isAddressed, framesMin = 0 }: Current,
    framesMax = Number.POSITIVE_INFINITY,
  ): { text: Promise<string>; stop: AbortController } | undefined {
    if (!isAddressed && !this.attention.isOverhearing()) return undefined;
    const stop = new AbortController();
    const { speechFrames } = this.#endpointer;
    if (speechFrames < framesMin) return { text: Promise.resolve(""), stop };
    const samples = this.#endpointer.samples().subarray(0, framesMax * FRAME_SAMPLES);
    const text = this.speech.transcribe({ samples, speechFrames, isPrivate: !isAddressed }, stop.signal);
    this.#unfinished.add(stop);
    // Whoever is given it deals with its failure, and one that is discarded has nobody.
    void text.catch(() => {}).then(() => this.#unfinished.delete(stop));
    return { text, stop };
  }

  #discardEarly(): void {
    this.#early?.stop.abort();
    this.#early = undefined;
  }
}
