import { EventEmitter, once } from "node:events";
import { Sentences } from "./speakable.js";

/** Over a minute of speech. */
const SPOKEN_CHARS_MAX = 1200;

/** The sentences of one reply, each ready to be spoken as soon as it is finished. */
export class Reply {
  /** All that has been, or is about to be, said. */
  readonly sentences: string[] = [];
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

  /** The whole text may hold more than was streamed, and before it too: a device's report. */
  finish(text: string): void {
    const whole = new Sentences(this.language);
    const streamed = [...this.sentences];
    const isNew = (sentence: string): boolean =>
      !streamed.includes(sentence) || !streamed.splice(streamed.indexOf(sentence), 1);
    const rest = [...whole.push(text), ...whole.end()].filter(isNew);
    this.#add(rest);
    // A question is never lost to the cut, since its answer is listened for.
    const last = rest.at(-1);
    if (this.#chars > SPOKEN_CHARS_MAX && last && !this.sentences.includes(last)) {
      if (/[?？]$/.test(last)) this.sentences.push(last);
      else if (this.language === "en") this.sentences.push("There is more, but I will stop there.");
    }
    this.#isOver = true;
    this.#changes.emit("change");
  }

  async *read(signal: AbortSignal): AsyncIterable<string> {
    for (let n = 0; n < this.sentences.length || !this.#isOver; ) {
      const sentence = this.sentences[n];
      if (sentence === undefined) await once(this.#changes, "change", { signal });
      else {
        n++;
        yield sentence;
      }
    }
  }

  #add(sentences: string[]): void {
    for (const sentence of sentences) {
      if (this.#chars <= SPOKEN_CHARS_MAX) this.sentences.push(sentence);
      this.#chars += sentence.length;
    }
    this.#changes.emit("change");
  }
}
