import type { Inbox } from "../kernel/bus.js";
import type { Cancel } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import type { OutFrame } from "../kernel/frames.js";
import { type SpeechBackends, tooLong } from "./backends.js";
import { Ear, type Heard } from "./ear.js";
import { Mouth } from "./mouth.js";
import { afterWakeWord, isEcho, saysStop } from "./overheard.js";
import { Reply } from "./reply.js";
import type { Station, StationEvent, VoiceBase, Waker } from "./speech.js";
import { takeTurn } from "./turn.js";

/** How long speech is waited for, after the wake word or a question. */
const OPEN_MS = 8000;
const UNREAD_MAX = 3;

export interface ConversationOptions extends VoiceBase {
  inbox: Inbox;
  speech: Pick<SpeechBackends, "detector" | "transcribe" | "speak">;
  /** For a wake word that a server hears. */
  waker?(onWake: () => void): Waker;
  /** False if another station has just taken the same request. */
  claim(text: string, endMs: number): boolean;
  warn(problem: string | undefined): void;
  onEvent?(event: StationEvent): void;
}

/** One station's side of the talk: when it listens, what it takes for a request, and when it falls silent. */
export class Conversation {
  readonly #ear: Ear;
  readonly #mouth: Mouth;
  /** Set while a request needs no wake word. */
  #cancelOpen: Cancel | undefined;
  /** Aborts the turn and the speech that are under way. */
  #interrupt = new AbortController();
  readonly #busy = new Set<Promise<void>>();
  /** Transcripts are dealt with in the order of their speech. */
  #reading: Promise<void> = Promise.resolve();
  #unread = 0;
  #followUps = 0;
  #isOver = false;

  constructor(
    private readonly station: Station,
    private readonly options: ConversationOptions,
  ) {
    this.#mouth = new Mouth(station, options.speech, options.clock);
    this.#ear = new Ear(options, options.speech, {
      isOpen: () => this.#cancelOpen !== undefined,
      isSpeaking: () => this.#mouth.isSpeaking,
      isBusy: () => this.#busy.size > 0,
      isSpotting: () => options.config.VOICE_WAKE === "builtin" && !station.wakesItself,
      onStart: () => this.#show({ type: "speech-started" }),
      onHeard: (heard) => this.#enqueue(heard),
    });
  }

  /** Listens until the signal aborts, or until the station's sound has ended and all of it has been answered. */
  async run(signal: AbortSignal): Promise<void> {
    const detector = this.options.speech.detector();
    const waker = this.options.waker?.(() => this.#hasSaidWakeWord() || this.wake());
    const stop = (): void => this.#interrupt.abort();
    signal.addEventListener("abort", stop);
    try {
      for await (const frame of this.station.listen(signal)) {
        if (frame === "wake") this.wake();
        else {
          if (!this.station.wakesItself) waker?.hear(frame);
          this.#ear.hear(frame, (await detector.hear(frame))[0] === true);
        }
      }
      if (!signal.aborted) await this.#reading;
      await Promise.all(this.#busy);
    } finally {
      this.#isOver = true;
      signal.removeEventListener("abort", stop);
      this.#close();
      detector.close();
      waker?.close();
    }
  }

  /** The wake word, or the button of push-to-talk. */
  wake(): void {
    this.#ear.wake();
    this.#awaken();
  }

  say(text: string): Promise<void> {
    this.#show({ type: "replying", text });
    return this.#mouth.say(Reply.of(text, this.options.config.VOICE_LANGUAGE), this.#interrupt.signal);
  }

  #awaken(): void {
    this.#hush();
    this.#followUps = 0;
    this.#show({ type: "woken" });
    this.#open();
  }

  #hush(): void {
    this.#interrupt.abort();
    this.#interrupt = new AbortController();
  }

  #open(): void {
    this.#close();
    if (this.#isOver) return;
    this.#cancelOpen = this.options.clock.after(OPEN_MS, () => {
      this.#close();
      if (!this.#ear.isMidRequest && this.#unread === 0) this.#show({ type: "idle" });
    });
  }

  #close(): void {
    this.#cancelOpen?.();
    this.#cancelOpen = undefined;
  }

  #hasSaidWakeWord(): boolean {
    const { VOICE_WAKE_WORD: phrase } = this.options.config;
    const tails = this.#mouth.said.flatMap((sentence) =>
      sentence.split(" ").map((_, n, words) => words.slice(n).join(" ")),
    );
    return tails.some((tail) => afterWakeWord(tail, phrase) !== undefined);
  }

  #enqueue(heard: Heard): void {
    if (heard.isAddressed) this.#show({ type: "speech-ended" });
    else if (this.#unread >= UNREAD_MAX) return;
    // By the time that the words are known, the echo's source may have been forgotten.
    const said = this.#mouth.said;
    this.#unread++;
    this.#reading = this.#reading
      .then(() => this.#read(heard, said))
      .catch((error) => this.#fail(error, heard.isAddressed))
      .finally(() => this.#unread--);
  }

  async #read(heard: Heard, said: string[]): Promise<void> {
    const { config, warn } = this.options;
    if (!heard.text) throw tooLong(config);
    const text = await heard.text;
    warn(undefined);
    if (this.#isOver) return;
    const isOwn = isEcho(text, said);
    const rest =
      isOwn || this.#hasSaidWakeWord() ? undefined : afterWakeWord(text, config.VOICE_WAKE_WORD, heard.holdsWakeWord);
    if (
      this.#busy.size > 0 &&
      !isOwn &&
      saysStop(text, said) &&
      (rest ?? text).split(" ").length <= (heard.overlaps ? 12 : 2)
    ) {
      this.#hush();
      this.#show({ type: "idle" });
      return;
    }
    // The wake word before this one may have been still on its way through the transcriber.
    const isAddressed =
      heard.isAddressed || (this.#cancelOpen !== undefined && !heard.overlaps && this.#followUps === 0);
    if (rest !== undefined && !isAddressed) {
      if (config.VOICE_WAKE === "none") return;
      this.#awaken();
    } else if (!isAddressed) return;
    // Mixed with Mote's own voice, the words after the wake word cannot be trusted.
    const request = isOwn || heard.overlaps ? "" : (rest ?? text);
    if (request !== "") this.#request(request, heard.endMs);
    else if (!this.#cancelOpen) this.#show({ type: "idle" });
  }

  #request(text: string, endMs: number): void {
    this.#close();
    if (!this.options.claim(text, endMs)) {
      this.#show({ type: "idle" });
      return;
    }
    this.#hush();
    this.#show({ type: "heard", text });
    this.#track(this.#answer(text, this.#interrupt.signal));
  }

  async #answer(text: string, signal: AbortSignal): Promise<void> {
    const { config, inbox } = this.options;
    const reply = new Reply(config.VOICE_LANGUAGE);
    const onFrame = (frame: OutFrame): void => {
      if (frame.type === "delta") reply.stream(frame.content);
      if (frame.type === "notice" && !this.#isOver) this.#track(this.say(frame.content));
    };
    const { name: chat, area } = this.station;
    const turn = takeTurn(inbox, { text, role: config.VOICE_ROLE, chat, area, signal, onFrame }).then((frame) => {
      if (!signal.aborted) this.#show({ type: "replying", text: frame.content });
      reply.finish(frame.content);
      return frame;
    });
    // A question that could not be spoken has no answer to listen for, but its turn still has to end.
    const [frame] = await Promise.all([turn, this.#mouth.say(reply, signal).finally(() => turn)]);
    if (signal.aborted) return;
    if (frame.type === "response" && frame.expects && this.#followUps++ < config.VOICE_FOLLOW_UPS_MAX) this.#open();
    else this.#show({ type: "idle" });
  }

  #track(work: Promise<void>): void {
    const tracked = work.catch((error) => this.#fail(error, false)).finally(() => this.#busy.delete(tracked));
    this.#busy.add(tracked);
  }

  #fail(error: unknown, isTold: boolean): void {
    if (this.#isOver) return;
    const text = messageOf(error);
    this.options.warn(text);
    this.#close();
    this.#show({ type: "failed", text });
    // The name of a setting is for the log.
    if (isTold) this.#track(this.say(text.replace(/ \([A-Z_]+\)/, "")));
    this.#show({ type: "idle" });
  }

  #show(event: StationEvent): void {
    this.station.show?.(event);
    this.options.onEvent?.(event);
  }
}
