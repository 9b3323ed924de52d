import type { Clock } from "../kernel/clock.js";
import type { SpeechBackends } from "./backends.js";
import type { Reply } from "./reply.js";
import type { Sound, Station } from "./speech.js";

/** A wireless loudspeaker can be this far behind its player. */
const ECHO_MS = 5000;
const WAITING_MAX = 8;

/** Says one thing at a time through a station, and remembers it for as long as it could come back as an echo. */
export class Mouth {
  /** That of the reply which is sounding. */
  #sounding: AbortSignal | undefined;
  #recent: { reply: Reply; endMs: number }[] = [];
  #queue: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  constructor(
    private readonly station: Station,
    private readonly speech: Pick<SpeechBackends, "speak">,
    private readonly clock: Clock,
  ) {}

  /** From the first sound of a reply until its last has been heard, or it is cut off. */
  get isSpeaking(): boolean {
    return this.#sounding?.aborted === false;
  }

  /** What could be echoing now. */
  get said(): string[] {
    this.#recent = this.#recent.filter(({ endMs }) => this.clock.uptimeMs() - endMs < ECHO_MS);
    return this.#recent.flatMap(({ reply }) => reply.said);
  }

  /** False if it was dropped or cut off. */
  async say(reply: Reply, signal: AbortSignal): Promise<boolean> {
    if (this.#waiting >= WAITING_MAX) return false;
    this.#waiting++;
    const played = this.#queue.then(() => this.#play(reply, signal));
    this.#queue = played.catch(() => {});
    await played.finally(() => this.#waiting--);
    return !signal.aborted;
  }

  async #play(reply: Reply, signal: AbortSignal): Promise<void> {
    const spoken = { reply, endMs: Number.POSITIVE_INFINITY };
    this.#recent = [...this.#recent.slice(1 - WAITING_MAX), spoken];
    try {
      if (!signal.aborted) await this.station.play(this.#sounds(reply, signal), signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      this.#sounding = undefined;
      spoken.endMs = this.clock.uptimeMs();
    }
  }

  async *#sounds(reply: Reply, signal: AbortSignal): AsyncIterable<Sound> {
    for await (const sound of this.speech.speak(reply, signal)) {
      if (signal.aborted) return;
      this.#sounding = signal;
      yield sound;
    }
  }
}
