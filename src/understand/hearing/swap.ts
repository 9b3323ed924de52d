/** Which words may be taken for which, and at what cost. */
import { type Lattice, means } from "../words/lattice.js";
import type { Entry } from "../words/lexicon.js";
import type { Sense } from "../words/tags.js";
import type { Saying } from "./sayings.js";

const HOMOPHONE_MAX = 0.15;

/** What is added to a mend's distance in sound. */
export const COSTS = {
  any: 0.08,
  /** The word makes sense in a home as it stands. */
  known: 0.15,
  /** It names some other thing or room: "bathroom" is seldom "bedroom". */
  naming: 0.35,
  /** A verb becomes a thing. */
  recast: 0.25,
  /** The word is not this home's own for the room. */
  otherRoom: 0.2,
  /** Enough that it is never more than a question, as when it makes up an amount. */
  doubt: 0.6,
};

/** Words that hold a request back, or give its amount, stay as they were heard. */
const FIXED: Sense["tag"][] = ["not", "no", "keep", "cancel", "number", "minus"];

/** What a word may be mended into. To make filler of one would be to drop it. */
const TELLING: Sense["tag"][] = ["do", "verb", "noun", "room", "nth", "color", "of", "unit", "number", "level", "not"];
const SMALL_WORDS = ["the", "to", "in", "at", "and", "is", "it", "all", "a", "my", "one", "please", "by"];

/** The words that a mend takes out, or those that it puts in. */
export class Words {
  readonly #entries: Entry[];

  constructor(
    readonly all: readonly string[],
    { lexicon }: Lattice,
  ) {
    this.#entries = all.flatMap((word) => lexicon.entries.get(word)?.filter(({ tail }) => !tail) ?? []);
  }

  get deeds(): string[] {
    return this.#entries.flatMap(({ meaning }) => meaning.flatMap(({ tag, value }) => (tag === "do" ? value : [])));
  }

  mean(...tags: Sense["tag"][]): boolean {
    return this.#entries.some((entry) => means(entry, ...tags));
  }
}

export const isUnknown = ({ all, tokens }: Lattice, at: number): boolean =>
  tokens[at]?.type === "word" && !all.some(({ type, from, to }) => type !== "item" && from <= at && at < to);

const isFixed = ({ all }: Lattice, at: number): boolean =>
  all.some((piece) => piece.from <= at && at < piece.to && means(piece, ...FIXED));

/** One saying in the place of some tokens. */
export class Swap {
  readonly #lost: number[];
  readonly #heard: Words;
  readonly #gone: Words;
  readonly #added: Words;
  readonly #phrase: Words;

  constructor(
    private readonly lattice: Lattice,
    places: number[],
    private readonly saying: Saying,
    private readonly remoteness: number,
  ) {
    const wordAt = (at: number): string => lattice.tokens[at]?.word ?? "";
    this.#lost = places.filter((at) => !saying.words.includes(wordAt(at)));
    this.#heard = new Words(places.map(wordAt), lattice);
    this.#gone = new Words(this.#lost.map(wordAt), lattice);
    this.#added = new Words(
      saying.words.filter((word) => !this.#heard.all.includes(word)),
      lattice,
    );
    this.#phrase = new Words([saying.words.join(" ")], lattice);
  }

  get isAllowed(): boolean {
    const { lattice, saying } = this;
    const [gone, added] = [this.#gone, this.#added];
    const [was, is] = [gone.all.join(""), added.all.join("")];
    // No word is dropped or made up whole, and one lamp does not become several.
    const isRecount = gone.mean("noun") && (is === `${was}s` || was === `${is}s`);
    if (!was || !is || isRecount || this.#lost.some((at) => isFixed(lattice, at))) return false;
    // An article that was heard right excuses nothing in the word after it.
    if (saying.words[0] === "the" && this.#heard.all[0] === "the") return false;
    // "Said the lamp to red" can only be an order. Anywhere else, such a word makes a report or a condition.
    const isOpeningVerb = this.#lost.join() === "0" && added.mean("verb", "do");
    if (gone.mean("if", "except") && !this.#isJoined && !isOpeningVerb) return false;
    const isWanted = (word: string): boolean =>
      SMALL_WORDS.includes(word) ||
      (lattice.lexicon.knows(word) ? new Words([word], lattice) : this.#phrase).mean(...TELLING);
    return saying.isName || was === is || added.all.every(isWanted);
  }

  get cost(): number {
    const { lattice, saying, remoteness } = this;
    const [gone, added] = [this.#gone, this.#added];
    const isOtherWord = remoteness > HOMOPHONE_MAX && !this.#isJoined;
    const isNaming = gone.mean("noun", "room", "color") || lattice.vocabulary.places.has(gone.all.join(""));
    const surcharges = [
      this.#lost.every((at) => !isUnknown(lattice, at)) && COSTS.known,
      isOtherWord && isNaming && COSTS.naming,
      isOtherWord && gone.mean("verb", "is") && !added.mean("verb", "is") && COSTS.recast,
      isOtherWord && added.mean("number", "level") && COSTS.doubt,
      !saying.isName && added.mean("room") && COSTS.otherRoom,
    ];
    return surcharges.reduce((sum: number, each) => sum + Number(each), COSTS.any + remoteness);
  }

  get isReversal(): boolean {
    const isOther = (before: Words, after: Words): boolean =>
      before.deeds.length > 0 && !before.deeds.some((deed) => after.deeds.includes(deed));
    const isRephrased = this.#phrase.deeds.length > 0 && isOther(this.#heard, this.#phrase);
    return isRephrased || (!this.#isJoined && isOther(this.#gone, this.#added));
  }

  /** A name was heard as several words, whose own meanings then say little: "room bar". */
  get #isJoined(): boolean {
    return (
      this.#gone.all.length > this.#added.all.filter((word) => word !== "the").length &&
      (this.saying.isName || this.#added.mean("noun", "room"))
    );
  }
}
