import type { KnownDevice } from "../../home/home.js";
import { type Entry, type Lexicon, phrasesOf } from "./lexicon.js";
import { heardAs } from "./misheard.js";
import { isModifier, NOUNS } from "./nouns.js";
import { has, type Meaning } from "./tags.js";
import { isHan, type Token } from "./tokens.js";
import { type Devices, holds, type Vocabulary } from "./vocabulary.js";

/** One way to take the tokens from `from` up to `to`. */
export interface Piece extends Entry {
  from: number;
  to: number;
  cost: number;
  /** A device's whole `name` or a `term` of it, a `place`, a list's `item`, the `tail` of a verb, or `unknown`. */
  type: "word" | "name" | "term" | "place" | "item" | "tail" | "unknown";
  devices?: Devices;
  rooms?: readonly string[];
  /** A term that is also an ordinary word, or a place by part of its name. */
  isWeak?: boolean;
  isMisheard?: boolean;
  /** In Chinese a word for "in" follows its place. */
  isPostposed?: boolean;
  /** A term that ends in a noun, and so says what the thing is. */
  isHeaded?: boolean;
}

/** Each piece costs about 1, so the reading with the longest phrases comes first. */
const COSTS = {
  name: 0.8,
  split: 0.9,
  place: 0.95,
  word: 1,
  term: 1.15,
  part: 1.25,
  weak: 1.7,
  run: 2.3,
  misheard: 1.5,
};
/** A word's later meanings are the less likely. */
const RANK_COST = 0.2;
/** An item takes no word that the rest of the sentence can use. */
const ITEM_TOKEN_COST = 2;
const UNKNOWN_COST = 3.2;
const SPAN_TOKENS_MAX = 18;
const MISHEARD_TOKENS_MAX = 4;
const LIST_VERBS = ["add", "complete", "remove"];
const NOTHING: Meaning = [];

const isVerb = ({ meaning }: Entry): boolean => has(meaning, "verb", "do") && !has(meaning, "bare", "noun");

/** Every way in which a sentence's words can be taken, in one language and one home. */
export class Lattice {
  /** By where they start. */
  readonly pieces: Piece[][];

  constructor(
    readonly text: string,
    readonly tokens: readonly Token[],
    readonly lexicon: Lexicon,
    readonly vocabulary: Vocabulary,
    isAfterList: boolean,
  ) {
    this.pieces = tokens.map(() => []);
    for (const from of tokens.keys()) this.#addWords(from);
    for (const from of tokens.keys()) this.#addNames(from);
    const hasListVerb = ({ meaning }: Piece): boolean => meaning.some(({ value }) => LIST_VERBS.includes(value));
    if (isAfterList || this.#all.some(hasListVerb)) this.#addItems();
  }

  /** As the user wrote it. */
  textOf({ from, to }: Pick<Piece, "from" | "to">): string {
    return this.text.slice(this.tokens[from]?.from, this.tokens[to - 1]?.to);
  }

  /** Adds the names that words may have been misheard for. False if there are none. */
  addMisheard(): boolean {
    const known = this.#all.filter(({ type, isWeak }) => type !== "item" && !(type === "term" && isWeak));
    const before = this.#all.length;
    for (const from of this.tokens.keys()) {
      for (let to = from + 1; to <= from + MISHEARD_TOKENS_MAX && this.tokens[to - 1]?.type === "word"; to++) {
        const said = this.#keyOf(from, to);
        if (!this.#couldBeMisheard(said, from, to, known)) continue;
        // A whole extra word is no slip.
        const isPadded = (word: string): boolean =>
          this.tokens
            .slice(from, to)
            .some((_, n) => this.#keyOf(from, from + n) + this.#keyOf(from + n + 1, to) === word);
        for (const word of heardAs(said, this.vocabulary, this.lexicon))
          if (!isPadded(word)) this.#addHeard(word, from, to);
      }
    }
    return this.#all.length > before;
  }

  /** Lets a reading pass over any word, at a price. */
  addUnknown(): void {
    for (const from of this.tokens.keys()) this.#put({ type: "unknown", from, to: from + 1, cost: UNKNOWN_COST });
  }

  get #all(): Piece[] {
    return this.pieces.flat();
  }

  #put(piece: Omit<Piece, "meaning"> & Partial<Entry>): void {
    this.pieces[piece.from]?.push({ meaning: NOTHING, ...piece });
  }

  #addWords(from: number): void {
    const { type, word } = this.tokens[from] as Token;
    const one = { type: "word", from, to: from + 1, cost: COSTS.word } as const;
    if (type === "clock") this.#put({ ...one, meaning: [{ tag: "later", value: "" }] });
    if (type === "number") this.#put({ ...one, meaning: [{ tag: "number", value: word }] });
    if (word === "." || word === "?") this.#put({ ...one, meaning: [{ tag: "stop", value: word }] });
    let key = word;
    for (let to = from + 1; this.lexicon.entries.has(key); key += ` ${this.tokens[to++]?.word}`) {
      for (const [rank, entry] of this.lexicon.entries.get(key)?.entries() ?? []) this.#addEntry(entry, from, to, rank);
    }
    // Commas also stand inside clauses, and speech recognisers put full stops there.
    if (type === "mark" && word !== "?") this.#put({ ...one, cost: word === "," ? COSTS.term : COSTS.weak });
    // People stumble: "lock the, the door".
    if (type === "word" && word === this.tokens[from + 1]?.word) this.#put({ ...one, cost: COSTS.weak });
  }

  #addEntry({ meaning, tail }: Entry, from: number, to: number, rank: number): void {
    const isAfterArticle = this.#isOnly(from - 1, "the");
    // "The vacuum" is no verb, and the "switch" of "switch it" no noun.
    if (isAfterArticle && has(meaning, "do", "verb") && !has(meaning, "bare")) return;
    const couldBeVerb = this.lexicon.entries.get(this.#keyOf(from, to))?.some((entry) => isVerb(entry));
    if (has(meaning, "noun") && !has(meaning, "do") && couldBeVerb && this.#opens(from) && this.#startsObject(to))
      return;
    const cost = COSTS.word + (tail ? 0 : rank * RANK_COST);
    const room = meaning.find(({ tag }) => tag === "room");
    if (room) this.#addRoom(room.value, from, to);
    if (!tail)
      return void this.#put({
        type: "word",
        from,
        to,
        meaning,
        isPostposed: isHan(this.#keyOf(from, to)),
        cost: room ? COSTS.weak + COSTS.word : cost,
      });
    const words = tail.split(" ");
    for (let at = to; at < this.tokens.length; at++) {
      if (!words.every((word, n) => this.tokens[at + n]?.word === word)) continue;
      this.#put({ type: "word", from, to, meaning, tail, cost: cost - 1 + COSTS.split });
      if (this.pieces[at]?.some((piece) => piece.type === "tail" && piece.tail === tail)) continue;
      this.#put({ type: "tail", from: at, to: at + words.length, tail, cost: COSTS.split });
    }
  }

  #isOnly(at: number, tag: "the"): boolean {
    const entries = this.lexicon.entries.get(this.tokens[at]?.word ?? "") ?? [];
    return entries.length > 0 && entries.every(({ meaning }) => has(meaning, tag));
  }

  /** Nothing but politeness or a joiner stands right before it. */
  #opens(at: number): boolean {
    const before = this.pieces
      .slice(0, at)
      .flat()
      .filter(({ to }) => to === at);
    return (
      at === 0 ||
      before.some(({ meaning }) => has(meaning, "skip", "please", "request", "and", "comma", "stop", "fix", "not"))
    );
  }

  #startsObject(at: number): boolean {
    const [likeliest] = this.lexicon.entries.get(this.tokens[at]?.word ?? "") ?? [];
    return (
      likeliest !== undefined &&
      has(likeliest.meaning, "the", "it", "them", "all", "everything") &&
      !has(likeliest.meaning, "in")
    );
  }

  /** A room by another word for it: "lounge" for the Living Room. */
  #addRoom(room: string, from: number, to: number): void {
    const { places, placeTerms } = this.vocabulary;
    const said = this.#keyOf(from, to);
    if (places.has(said) || placeTerms.has(said)) return;
    const phrases = phrasesOf(this.lexicon, `room:${room}`);
    const whole = phrases.flatMap((phrase) => places.get(phrase) ?? []);
    const parts = whole.length > 0 ? whole : phrases.flatMap((phrase) => placeTerms.get(phrase) ?? []);
    const rooms = [...new Set(parts)];
    const isWide = ["upstairs", "downstairs", "outside"].includes(room);
    if (rooms.length > 0) this.#put({ type: "place", from, to, rooms, isWeak: !isWide, cost: COSTS.part });
    const devices = [...new Set(phrases.flatMap((phrase) => this.vocabulary.withTerm(phrase, this.lexicon)))];
    if (devices.length > 0) this.#put({ type: "term", from, to, devices, isWeak: true, cost: COSTS.weak });
  }

  #keyOf(from: number, to: number): string {
    return this.tokens.slice(from, to).reduce((key, { word }) => key + word, "");
  }

  #addNames(from: number): void {
    let key = "";
    let signs = "";
    for (let to = from + 1; to <= Math.min(this.tokens.length, from + SPAN_TOKENS_MAX); to++) {
      const { type, word } = this.tokens[to - 1] as Token;
      // A name may hold punctuation and emoji, but only its own.
      if (type === "mark" || type === "sign") signs += this.textOf({ from: to - 1, to });
      else key += word;
      if (signs === "") this.#addKey(key, from, to);
      const devices = signs && this.vocabulary.names.get(key)?.filter(({ name }) => name.includes(signs));
      if (devices && devices.length > 0) this.#put({ type: "name", from, to, devices, cost: COSTS.name });
    }
    // "Zone two" is "Zone 2".
    for (const { meaning, to } of [...(this.pieces[from] ?? [])]) {
      const [{ tag, value } = { tag: "skip", value: "" }] = meaning;
      const devices = tag === "number" && this.tokens[from]?.type === "word" && this.vocabulary.terms.get(value);
      if (devices) this.#put({ type: "term", from, to, devices, isWeak: true, cost: COSTS.weak });
    }
  }

  #addKey(key: string, from: number, to: number, extra?: { isMisheard: true }): void {
    const { names, places, placeTerms } = this.vocabulary;
    const put = (piece: Omit<Piece, "meaning" | "from" | "to"> & Partial<Entry>): void =>
      this.#put({ ...piece, ...extra, from, to, cost: piece.cost + (extra ? COSTS.misheard : 0) });
    const [named, rooms, partRooms] = [names.get(key), places.get(key), placeTerms.get(key)];
    const { devices, meaning } = this.#termOf(key, to - from);
    if (!named && !rooms && !partRooms && devices.length === 0) return;
    const words = (this.pieces[from] ?? []).filter((piece) => piece.type === "word" && piece.to === to && !piece.tail);
    const means = (...tags: Parameters<typeof has>[1][]): boolean => words.some(({ meaning }) => has(meaning, ...tags));
    const nouns = words.flatMap(({ meaning }) => meaning.filter(({ tag }) => tag === "noun"));
    const isOfNoun = (device: KnownDevice): boolean =>
      nouns.some(
        ({ value }) => device.verbs.length === 0 || holds(this.vocabulary.ofNoun(value, this.lexicon).all, device),
      );
    // A device that is called "Lamp" is found as any lamp is, so that the speaker's room can count first.
    if (named) put({ type: "name", devices: named, cost: named.every(isOfNoun) ? COSTS.part : COSTS.name });
    if (rooms) put({ type: "place", rooms, cost: COSTS.place });
    // "Do not" must never be read as a part of "Do not disturb".
    if (this.#isGuard(from, to) || (words.every(isVerb) && words.length > 0)) return;
    const isOrdinary = words.length > 0 && !means("noun", "room");
    const isShort = key.length === 1;
    if (partRooms && !rooms && !isOrdinary && !isShort)
      put({ type: "place", rooms: partRooms, isWeak: true, cost: COSTS.part });
    const isWeak =
      isOrdinary || isShort || rooms !== undefined || nouns.some(({ value }) => value in NOUNS || isModifier(value));
    const isHeaded = this.pieces
      .slice(from, to)
      .flat()
      .some((piece) => piece.to === to && has(piece.meaning, "noun"));
    // "The den lights" are all those in the den, even if one is called "Old Den Light".
    const isRun = to - from > 1 && (isHeaded || !isHan(key)) && !extra;
    if (devices.length > 0)
      put({
        type: "term",
        devices,
        meaning,
        isWeak,
        isHeaded,
        cost: isRun ? COSTS.run : isWeak ? COSTS.weak : COSTS.term,
      });
  }

  #isGuard(from: number, to: number): boolean {
    const isGuard = ({ meaning }: Piece): boolean => has(meaning, "not", "if", "except");
    return this.pieces.slice(from, to).some((pieces) => pieces.some((piece) => piece.to <= to && isGuard(piece)));
  }

  /** A word of a name, in the singular or the plural. */
  #termOf(key: string, tokens: number): { devices: Devices; meaning: Meaning } {
    const find = (term: string): Devices => this.vocabulary.withTerm(term, this.lexicon);
    const devices = find(key);
    if (devices.length > 0 || key.length < 4 || tokens > 2) return { devices, meaning: NOTHING };
    for (const suffix of this.lexicon.plurals) {
      const singular = key.endsWith(suffix) ? find(key.slice(0, -suffix.length)) : [];
      if (singular.length > 0) return { devices: singular, meaning: [{ tag: "many", value: "" }] };
      if (find(key + suffix).length > 0) return { devices: find(key + suffix), meaning: NOTHING };
    }
    return { devices, meaning: NOTHING };
  }

  /** A word that means something was heard right: "bathroom" is never "bedroom". */
  #couldBeMisheard(said: string, from: number, to: number, known: Piece[]): boolean {
    if (known.some((piece) => piece.from === from && piece.to === to) || this.#isGuard(from, to)) return false;
    // Most Chinese characters mean something alone, and only those that sound the same are taken for each other.
    if (isHan(said)) return true;
    const readings = this.tokens
      .slice(from, to)
      .map((_, n) => known.filter((each) => each.from <= from + n && from + n < each.to));
    const isNaming = ({ type, meaning }: Piece): boolean => type !== "word" || has(meaning, "noun", "room", "color");
    return (
      readings.some(({ length }) => length === 0) && readings.every((each) => each.length === 0 || each.some(isNaming))
    );
  }

  #addHeard(word: string, from: number, to: number): void {
    this.#addKey(word, from, to, { isMisheard: true });
    const entries = this.lexicon.entries.get(isHan(word) ? [...word].join(" ") : word) ?? [];
    for (const { meaning } of entries.filter(({ meaning }) => has(meaning, "noun") && !has(meaning, "do"))) {
      this.#put({ type: "word", from, to, meaning, isMisheard: true, cost: COSTS.word + COSTS.misheard });
    }
  }

  /** Any words between two that frame a request can be what goes on a list. */
  #addItems(): void {
    const isFrame = ({ type, meaning }: Piece): boolean =>
      type === "name" ||
      type === "tail" ||
      has(meaning, "do", "verb", "skip", "the", "any", "in", "to", "please", "stop");
    const isEdge = (piece: Piece): boolean =>
      isFrame(piece) || has(piece.meaning, "noun", "request", "comma", "and", "also");
    const edges = this.#all.filter(isEdge);
    const starts = new Set([0, ...edges.map(({ to }) => to)]);
    const ends = new Set([this.tokens.length, ...edges.map(({ from }) => from)]);
    for (const from of starts) {
      for (const to of ends) {
        if (to <= from || to - from > SPAN_TOKENS_MAX || !this.#couldBeItem(from, to)) continue;
        this.#put({ type: "item", from, to, cost: 1 + (to - from) * ITEM_TOKEN_COST });
      }
    }
  }

  #couldBeItem(from: number, to: number): boolean {
    const inside = this.pieces.slice(from, to).flatMap((pieces) => pieces.filter((piece) => piece.to <= to));
    const isWhole = (piece: Piece): boolean => piece.from === from && piece.to === to;
    const isCommand = ({ meaning }: Piece): boolean => has(meaning, "do", "verb");
    const isJoined = (piece: Piece): boolean =>
      inside.some(({ meaning, from, to }) => has(meaning, "and", "comma") && (from === piece.to || to === piece.from));
    const isWrong = (piece: Piece): boolean =>
      has(piece.meaning, "not", "if", "except", "but", "stop", "cancel") ||
      (isCommand(piece) && isJoined(piece) && has(piece.meaning, "bare", "verb")) ||
      (piece.from === from &&
        has(piece.meaning, "all", "everything", "ask", "what", "it", "them", "and", "comma", "is")) ||
      (piece.to === to && has(piece.meaning, "and", "comma", "later", "tomorrow") && piece.from === from) ||
      (piece.meaning.length === 1 &&
        has(piece.meaning, "in", "to") &&
        (piece.from === from || piece.to === to) &&
        !isHan(this.#keyOf(from, to))) ||
      (isWhole(piece) && has(piece.meaning, "it", "them", "one", "the", "skip", "in", "to", "any", "number"));
    return !inside.some(isWrong);
  }
}
