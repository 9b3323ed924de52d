import type { Inbox } from "../kernel/bus.js";
import { abortable, type Cancel } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import type { OutFrame } from "../kernel/frames.js";
import { type SpeechBackends, tooLong } from "./backends.js";
import { Ear, type Heard } from "./ear.js";
import { Mouth } from "./mouth.js";
import { holdsWakeWord } from "./overheard.js";
import { Reply } from "./reply.js";
import type { Station, StationEvent, VoiceBase, Waker } from "./speech.js";
import { takeTurn } from "./turn.js";
import { judge, type Listening } from "./verdict.js";

/** How long speech is waited for, after the wake word or a question. */
const OPEN_MS = 8000;
const UNREAD_MAX = 3;

interface ConversationOptions extends VoiceBase {
  inbox: Inbox;
  speech: Pick<SpeechBackends, "detector" | "transcribe" | "speak">;
  /** For a wake word that a server hears. */
  waker?(onWake: () => void): Waker;
  /** False if another station has just taken the same request. */
  claim(text: string, endMs: number): boolean;
  warn(part: "speech" | "loudspeaker", problem: string | undefined): void;
  onEvent?(event: StationEvent): void;
}

/** One station's side of the talk: when it listens, what it takes for a request, and when it falls silent. */
export class Conversation {
  readonly #ear: Ear;
  readonly #mouth: Mouth;
  /** Why a request needs no wake word. It outlasts the wait for as long as speech that began in time is unread. */
  #listening: Listening | undefined;
  /** Set during the wait for speech. */
  #cancelOpen: Cancel | undefined;
  /** Aborts the turn and the speech that are under way. */
  #interrupt = new AbortController();
  readonly #busy = new Set<Promise<void>>();
  /** Transcripts are dealt with in the order of their speech. */
  #reading: Promise<void> = Promise.resolve();
  #unread = 0;
  #followUps = 0;
  /** The last wake word cut something off, so a "stop" after it has been obeyed already. */
  #hasInterrupted = false;
  #isIdle = true;
  #isOver = false;

  constructor(
    private readonly station: Station,
    private readonly options: ConversationOptions,
  ) {
    this.#mouth = new Mouth(station, options.speech, options.clock);
    this.#ear = new Ear(options, options.speech, {
      isOpen: () => this.#cancelOpen !== undefined,
      isSpeaking: () => this.#mouth.isSpeaking,
      isOverhearing: () => (this.#isSpotting || this.#busy.size > 0) && this.#unread < UNREAD_MAX,
      onStart: () => this.#show({ type: "speech-started" }),
      onHeard: (heard) => this.#enqueue(heard),
    });
  }

  /** Listens until the signal aborts, or until the station's sound has ended and all of it has been answered. */
  async run(signal: AbortSignal): Promise<void> {
    const detector = this.options.speech.detector();
    const waker = this.options.waker?.(() => this.#onDetection());
    const end = (): void => this.#end();
    signal.addEventListener("abort", end);
    try {
      for await (const frame of this.station.listen(signal)) {
        if (frame === "wake") this.wake();
        else {
          if (!this.station.wakesItself) waker?.hear(frame);
          this.#ear.hear(frame, (await detector.hear(frame))[0] === true);
          this.#settle();
        }
      }
      await abortable(this.#reading, signal).catch(() => {});
      while (this.#busy.size > 0) await Promise.all(this.#busy);
    } finally {
      signal.removeEventListener("abort", end);
      this.#end();
      detector.close();
      waker?.close();
    }
  }

  /** The button of push-to-talk, or a station that has heard the wake word itself. */
  wake(): void {
    this.#ear.wake(false);
    this.#awaken("woken");
  }

  /** Resolves to whether it was played to its end. */
  say(text: string): Promise<boolean> {
    this.#show({ type: "replying", text });
    return this.#track(this.#mouth.say(Reply.of(text, this.options.config.VOICE_LANGUAGE), this.#interrupt.signal));
  }

  get #isSpotting(): boolean {
    return this.options.config.VOICE_WAKE === "builtin" && !this.station.wakesItself;
  }

  #onDetection(): void {
    if (holdsWakeWord(this.#mouth.said.join(" "), this.options.config.VOICE_WAKE_WORD)) return;
    this.#ear.wake(true);
    this.#awaken("woken");
  }

  #awaken(listening: Listening): void {
    this.#hasInterrupted = this.#busy.size > 0;
    this.#hush();
    this.#followUps = 0;
    this.#show({ type: "woken" });
    this.#open(listening);
  }

  #hush(): void {
    this.#interrupt.abort();
    if (!this.#isOver) this.#interrupt = new AbortController();
  }

  #open(listening: Listening): void {
    this.#close();
    if (this.#isOver) return;
    this.#listening = listening;
    this.#cancelOpen = this.options.clock.after(OPEN_MS, () => {
      this.#cancelOpen = undefined;
      this.#settle();
    });
  }

  #close(): void {
    this.#cancelOpen?.();
    this.#cancelOpen = this.#listening = undefined;
  }

  /** Ends the exchange if nothing of it is left. */
  #settle(): void {
    if (this.#isIdle || this.#cancelOpen || this.#busy.size > 0) return;
    if (this.#listening && (this.#ear.isMidRequest || this.#unread > 0)) return;
    this.#close();
    this.#show({ type: "idle" });
  }

  #end(): void {
    this.#isOver = true;
    this.#ear.close();
    this.#hush();
    this.#close();
    this.#settle();
  }

  #enqueue(heard: Heard): void {
    if (heard.isAddressed) this.#show({ type: "speech-ended" });
    // By the time that the words are known, the echo's source may have been forgotten.
    const said = this.#mouth.said;
    this.#unread++;
    this.#reading = this.#reading
      .then(() => this.#read(heard, said))
      .catch((error) => this.#onUnreadable(heard, error))
      .finally(() => {
        this.#unread--;
        this.#settle();
      });
  }

  async #read(heard: Heard, said: string[]): Promise<void> {
    const { config, warn } = this.options;
    const text = await heard.text;
    if (this.#isOver) return;
    if (text !== "") warn("speech", undefined);
    const listening = this.#listening;
    const isStoppable = this.#busy.size > 0 || (listening !== undefined && this.#hasInterrupted);
    const verdict = judge(text, heard, { config, said, listening, isStoppable });
    if (verdict.type === "stop") {
      this.#hush();
      this.#close();
    }
    // The time to answer starts when the question has been heard in the room.
    if (verdict.type === "echo" && listening) this.#open(listening);
    if (verdict.type !== "request") return;
    if (verdict.wakes) this.#awaken("spotted");
    if (heard.isOverlong) this.#apologize(tooLong(config));
    else if (verdict.text !== "") this.#request(verdict.text, heard.endMs);
  }

  #onUnreadable({ isAddressed }: Heard, error: unknown): void {
    if (this.#isOver) return;
    // A board that leaves all hearing to servers may have no engine to find a "stop" with, and that is no fault.
    if (isAddressed || this.#isSpotting) this.options.warn("speech", messageOf(error));
    if (isAddressed) this.#apologize(error);
  }

  #apologize(error: unknown): void {
    const text = messageOf(error);
    this.#close();
    this.#show({ type: "failed", text });
    // The name of a setting is for the log.
    this.#announce(text.replace(/ \([A-Z_]+\)/, ""));
  }

  #announce(text: string): void {
    if (!this.#isOver) this.say(text).catch((error) => this.#onMute(error));
  }

  #request(text: string, endMs: number): void {
    this.#close();
    this.#hasInterrupted = false;
    if (!this.options.claim(text, endMs)) return;
    this.#hush();
    this.#show({ type: "heard", text });
    void this.#track(this.#answer(text, this.#interrupt.signal));
  }

  async #answer(text: string, signal: AbortSignal): Promise<void> {
    const { config, inbox, warn } = this.options;
    const reply = new Reply(config.VOICE_LANGUAGE);
    const onFrame = (frame: OutFrame): void => {
      if (frame.type === "delta") reply.stream(frame.content);
      if (frame.type === "tool") reply.pause();
      if (frame.type === "notice") this.#announce(frame.content);
    };
    const wasSaid = this.#mouth.say(reply, signal).then(
      () => true,
      (error) => this.#onMute(error),
    );
    const { name: chat, area } = this.station;
    const frame = await takeTurn(inbox, { text, role: config.VOICE_ROLE, chat, area, signal, onFrame });
    if (!signal.aborted) this.#show({ type: "replying", text: frame.content });
    reply.finish(frame.content);
    // A question that could not be spoken has no answer to listen for.
    if (!(await wasSaid) || signal.aborted) return;
    warn("loudspeaker", undefined);
    const isQuestion = frame.type === "response" && frame.expects !== undefined;
    if (isQuestion && this.#followUps++ < config.VOICE_FOLLOW_UPS_MAX) this.#open("asked");
  }

  #onMute(error: unknown): void {
    const text = messageOf(error);
    this.options.warn("loudspeaker", text);
    this.#show({ type: "failed", text });
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const tracked: Promise<void> = work
      .catch(() => {})
      .then(() => {
        this.#busy.delete(tracked);
        this.#settle();
      });
    this.#busy.add(tracked);
    return work;
  }

  #show(event: StationEvent): void {
    this.#isIdle = event.type === "idle";
    this.station.show?.(event);
    this.options.onEvent?.(event);
  }
}
