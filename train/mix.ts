/** Decides how often each sort of sentence comes up. */
import type { Act, Verdict } from "../src/understand/acts.js";
import type { Line } from "./corpus.js";
import { buildWorld, type World } from "./homes.js";
import type { Random } from "./random.js";
import { compose, composeMissing, type Sentence } from "./sentences.js";
import { dressed, gibberish, isImperative, withheld } from "./speech.js";

const SHARES = { order: 62, read: 12, nothing: 9, withheld: 5, other: 7, missing: 5 };
const ORDERS: Partial<Record<Act, number>> = {
  ...{
    on: 15,
    off: 17,
    up: 8,
    down: 8,
    set: 9,
    open: 6.5,
    close: 6.5,
    heat: 1,
    cool: 1,
    stop: 2.5,
    lock: 2.5,
    unlock: 2.2,
  },
  ...{ play: 2, pause: 2, next: 1.3, previous: 1.1, mute: 1.2, unmute: 1.1, start: 1.8, dock: 1.4, run: 4 },
  ...{ add: 2.2, complete: 1.2, remove: 1.2 },
};
const PLAIN_SHARE = 0.28;
const HOMES_TRIED = 25;
const LINES_TRIED = 10_000;

type Share = keyof typeof SHARES;

function byAnswer(lines: Line[]): Map<Act | Verdict, Line[]> {
  const answers = new Set(lines.map(({ choices }) => choices[0].answer));
  return new Map([...answers].map((answer) => [answer, lines.filter(({ choices }) => choices[0].answer === answer)]));
}

export class Mix {
  readonly #worlds: World[];
  readonly #varied: Map<Act | Verdict, Line[]>;
  readonly #plain: Map<Act | Verdict, Line[]>;

  constructor(
    private readonly random: Random,
    varied: Line[],
    plain: Line[],
    homes: number,
  ) {
    this.#worlds = Array.from({ length: Math.max(homes, 20) }, () => buildWorld(random)).filter(
      ({ items }) => items.length > 0,
    );
    this.#varied = byAnswer(varied);
    this.#plain = byAnswer(plain);
  }

  next(): Sentence {
    const share = this.random.weighted(SHARES);
    for (let n = 0; n < LINES_TRIED; n++) {
      const line = this.#line(share);
      const sentence = line && this.#sentence(line, share);
      const finished = sentence && this.#finish(sentence, share);
      if (finished) return finished;
    }
    throw new Error(`The corpus has no line that gives a sentence of the sort "${share}".`);
  }

  #line(share: Share): Line | undefined {
    const { random } = this;
    const isOwn = share === "read" || share === "nothing" || share === "other";
    const answer = isOwn ? share : share === "missing" && random.chance(0.2) ? "read" : random.weighted(ORDERS);
    const plainShare = share === "withheld" || share === "missing" ? 0.5 : isOwn ? 0.15 : PLAIN_SHARE;
    const lines = (random.chance(plainShare) && this.#plain.get(answer)) || this.#varied.get(answer);
    const line = lines && random.pick(lines);
    // Most requests name their device, though half of the corpus does not.
    return line && (isOwn || /\{(it|name)\}/.test(line.template) || random.chance(0.75)) ? line : undefined;
  }

  /** Tries many homes, so that a line about a rare thing is used as often as any. */
  #sentence(line: Line, share: Share): Sentence | undefined {
    const { random } = this;
    for (let n = 0; n < (share === "missing" ? 2 : HOMES_TRIED); n++) {
      const world = random.pick(this.#worlds);
      const sentence =
        share === "missing"
          ? composeMissing(random, line, world, random.pick(this.#worlds))
          : compose(random, line, world);
      if (sentence) return sentence;
    }
    return undefined;
  }

  #finish(sentence: Sentence, share: Share): Sentence | undefined {
    const { random } = this;
    if (share === "withheld") {
      // "Add milk tomorrow" may well be an item.
      if (!isImperative(sentence.text) || sentence.answer === "add") return undefined;
      const text = dressed(random, withheld(random, sentence.text), false);
      return { ...sentence, text, answer: "nothing", items: [], isMany: false };
    }
    const text = share === "other" && random.chance(0.04) ? gibberish(random) : sentence.text;
    return { ...sentence, text: dressed(random, text, share !== "nothing") };
  }
}
