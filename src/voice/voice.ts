import type { Inbox } from "../kernel/bus.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { FinalFrame } from "../kernel/frames.js";
import type { MemoryGuard } from "../kernel/memory-guard.js";
import { join } from "./audio/resample.js";
import { boardStation } from "./audio/station.js";
import { type BackendOptions, SpeechBackends } from "./backends.js";
import { Conversation } from "./conversation.js";
import { listensWithWhisper } from "./engine/needs.js";
import { afterWakeWord, soundsSame } from "./overheard.js";
import { Reply } from "./reply.js";
import { RATE, type Sound, type Station, type StationEvent } from "./speech.js";
import { type SpokenRequest, takeTurn } from "./turn.js";
import { satellite } from "./wyoming/satellite.js";
import { wyomingWaker } from "./wyoming/wake.js";

/** Two microphones end the same speech within this of each other. Nobody repeats a request as quickly. */
const SAME_SPEECH_MS = 1200;
/** Comparing sounds is slow. */
const CLAIMS_MAX = 16;
const CLAIM_CHARS_MAX = 200;

interface VoiceOptions extends BackendOptions {
  guard: Pick<MemoryGuard, "room" | "onPressure">;
  inbox: Inbox;
  warn(name: string, problem: string | undefined): void;
}

interface Running {
  conversation: Conversation;
  done: Promise<void>;
}

/** All that hears and speaks: the stations' conversations, and single turns from recordings. */
export class Voice {
  readonly speech: SpeechBackends;
  readonly #stopping = new AbortController();
  readonly #running = new Set<Promise<void>>();
  readonly #watchers = new Set<(event: StationEvent) => void>();
  /** By the name of its station. */
  readonly #conversations = new Map<string, Conversation>();
  #board: Running | undefined;
  #claims: { station: Station | string; text: string; endMs: number }[] = [];

  constructor(private readonly options: VoiceOptions) {
    this.speech = new SpeechBackends(options);
    options.guard.onPressure("model", () => this.speech.engine.unload());
    options.inbox.onNotice(
      async ({ content }, { chat }) => (await this.#conversations.get(chat)?.say(content)) ?? false,
    );
  }

  /** Opens the microphones of a service. It waits for none of them, and none can keep the service from running. */
  start(): void {
    const { config, warn } = this.options;
    if (config.VOICE) this.#openBoard();
    for (const url of config.VOICE_SATELLITES) {
      this.converse(satellite(url, this.options, (problem) => warn(`satellite ${new URL(url).host}`, problem)));
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.speech.close();
    await Promise.all(this.#running);
  }

  converse(station: Station, leaving?: AbortSignal, onEvent?: (event: StationEvent) => void): Running {
    const { options } = this;
    const signal = leaving ? AbortSignal.any([leaving, this.#stopping.signal]) : this.#stopping.signal;
    const warn = (part: string) => (problem: string | undefined) => options.warn(`${part} (${station.name})`, problem);
    const conversation = new Conversation(station, {
      ...options,
      onEvent,
      speech: this.speech,
      warn: (part, problem) => warn(part)(problem),
      claim: (text, endMs) => this.claim(station, text, endMs),
      waker: options.config.VOICE_WAKE.startsWith("tcp:")
        ? (onWake) => wyomingWaker(options, onWake, warn("wake word"))
        : undefined,
    });
    const report = (error: unknown): void => (signal.aborted ? undefined : warn("speech")(messageOf(error)));
    const done = this.#warm()
      .catch(report)
      .then(() => conversation.run(signal))
      .catch(report)
      .finally(() => {
        this.#running.delete(done);
        if (this.#conversations.get(station.name) === conversation) this.#conversations.delete(station.name);
      });
    this.#conversations.set(station.name, conversation);
    this.#running.add(done);
    return { conversation, done };
  }

  /** Watches this board's microphone, and opens it for that long if it is not open. Resolves if its sound ends. */
  async listen(watcher: (event: StationEvent) => void, signal: AbortSignal): Promise<void> {
    this.#watchers.add(watcher);
    signal.addEventListener("abort", () => this.#watchers.delete(watcher));
    await (this.#board ?? this.#openBoard(signal)).done;
  }

  press(): void {
    if (!this.#board) throw new MoteError("unavailable", "No microphone is open. Run mote voice listen, or set VOICE.");
    this.#board.conversation.wake();
  }

  /** One turn from a recording at `RATE`. */
  async ask(
    samples: Int16Array,
    request: Pick<SpokenRequest, "chat" | "area" | "signal">,
  ): Promise<FinalFrame & { transcript: string }> {
    const { config, inbox } = this.options;
    const transcript = await this.speech.wordsIn({ rate: RATE, samples }, request.signal);
    const text = afterWakeWord(transcript, config.VOICE_WAKE_WORD) ?? transcript;
    if (text === "") {
      const content = `${transcript ? "Only the wake word" : "No speech"} was heard in the recording, so nothing was done.`;
      return { type: "error", code: "invalid", content, chat_id: request.chat, transcript };
    }
    const area = request.area ?? (config.VOICE_AREA || undefined);
    return { ...(await takeTurn(inbox, { ...request, text, area, role: config.VOICE_ROLE })), transcript };
  }

  async soundOf(text: string, signal: AbortSignal): Promise<Sound> {
    const sounds: Sound[] = [];
    for await (const sound of this.speech.speak(this.#replyOf(text), signal)) sounds.push(sound);
    return join(sounds);
  }

  /** Through the conversation if there is one, which then knows the words for its own. */
  async say(text: string, signal: AbortSignal): Promise<void> {
    await (this.#board?.conversation.say(text) ??
      this.#boardStation().play(this.speech.speak(this.#replyOf(text), signal), signal));
  }

  /** False if another station, or a node, has just taken the same request. */
  claim(station: Station | string, text: string, endMs: number, differs?: (other: string) => boolean): boolean {
    const said = text.slice(0, CLAIM_CHARS_MAX);
    this.#claims = this.#claims.filter((claim) => claim.station !== station).slice(-CLAIMS_MAX);
    const isTaken = this.#claims.some(
      (claim) =>
        Math.abs(claim.endMs - endMs) <= SAME_SPEECH_MS && soundsSame(claim.text, said) && !differs?.(claim.text),
    );
    if (!isTaken) this.#claims.push({ station, text: said, endMs });
    return !isTaken;
  }

  #replyOf(text: string): Reply {
    return Reply.of(text, this.options.config.VOICE_LANGUAGE);
  }

  #boardStation(): Station {
    return boardStation({ ...this.options, warn: (problem) => this.options.warn("microphone", problem) });
  }

  #openBoard(signal?: AbortSignal): Running {
    const board = this.converse(this.#boardStation(), signal, (event) => {
      for (const watcher of this.#watchers) watcher(event);
    });
    this.#board = board;
    void board.done.then(() => {
      this.#board = undefined;
    });
    return board;
  }

  #warm(): Promise<void> {
    const { config } = this.options;
    return this.speech.engine.warm({ stt: listensWithWhisper(config), tts: config.TTS === "builtin" });
  }
}
