import { EventEmitter, once } from "node:events";
import { Sentences } from "./speakable.js";

/** Over a minute of speech. */
const SPOKEN_CHARS_MAX = 1200;

/** The sentences of one reply, each ready to be spoken as soon as it is finished. */
export class Reply {
  /** What has been handed on to be spoken. */
  readonly said: string[] = [];
  readonly #sentences: string[] = [];
  readonly #stream: Sentences;
  readonly #changes = new EventEmitter();
  #chars = 0;
  #isOver = false;

  constructor(private readonly language: string) {
    this.#stream = new Sentences(language);
  }

  static of(text: string, language: string): Reply {
    const reply = new Reply(language);
    reply.finish(text);
    return reply;
  }

  stream(delta: string): void {
    this.#add(this.#stream.push(delta));
  }

  /** A model that turns to a tool has finished its sentence, though no space follows to show it. */
  pause(): void {
    this.#add(this.#stream.end());
  }

  /** The whole text may hold more than was streamed, and before it too: a device's report. */
  finish(text: string): void {
    const whole = new Sentences(this.language);
    const rest = [...whole.push(text), ...whole.end()];
    for (const streamed of this.#sentences) if (rest.includes(streamed)) rest.splice(rest.indexOf(streamed), 1);
    const cut = this.#add(rest);
    // A question, with its "Say yes or no", is never lost to the cut, since its answer is listened for.
    const ending = cut.slice(-2);
    const asked = ending.findIndex((sentence) => /[?？]$/.test(sentence));
    if (asked >= 0) this.#sentences.push(...ending.slice(asked));
    else if (cut.length > 0 && this.language === "en")
      this.#sentences.push("There is more, but I will leave it there.");
    this.#isOver = true;
    this.#changes.emit("change");
  }

  async *read(signal: AbortSignal): AsyncIterable<string> {
    while (this.said.length < this.#sentences.length || !this.#isOver) {
      const sentence = this.#sentences[this.said.length];
      if (sentence === undefined) await once(this.#changes, "change", { signal });
      else {
        this.said.push(sentence);
        yield sentence;
      }
    }
  }

  /** Returns those that there is no room for. */
  #add(sentences: string[]): string[] {
    const cut: string[] = [];
    for (const sentence of sentences) {
      (this.#chars <= SPOKEN_CHARS_MAX ? this.#sentences : cut).push(sentence);
      this.#chars += sentence.length;
    }
    this.#changes.emit("change");
    return cut;
  }
}
