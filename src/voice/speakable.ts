import { inEnglish } from "./speakable/english.js";
import { withoutMarkup } from "./speakable/markup.js";
import { inOtherLanguage } from "./speakable/other-languages.js";
import { Sieve } from "./speakable/sieve.js";

/** A longer sentence is cut at a pause, and one of twice the length anywhere. */
const SENTENCE_CHARS = 200;
const PAUSES = [/^.{40,}(?:[,;:—–] |[，；：、])/s, /^.{40,}\p{L} (?=\p{L})/su];
const LAST_RESORT = /^.+(?: |[^\ud800-\udbff]$)/s;
/** Only the host of a URL is said, so the rest need not be kept. */
const LONG_URL = /:\/\/[!-~]{100}$/;

const STOP = /[.!?…]["'”’»)\]*_`]*$/;
/** The number of a list item, a title or other abbreviation, an initial, a German ordinal. */
const NO_STOP =
  /(?:^ *\d{1,2}|\b(?:Dra?|Mrs?|Prof|Sra?|Mt|St|Nr|vs|cf|ca|bzw|[Aa]pprox|[Ee]\.g|[Ii]\.e|z\. ?B|d\. ?h|ej)|(?<!\d )(?<![^ ])[A-Zzdp]|(?<!\d )\bMs|\b(?:[Aa]m|de[mnr]|[vz][ou]m|tag,|woch,) \d\d?)\.$/;
/** These end a sentence only if a capital follows. */
const DOUBTFUL_STOP =
  /(?:\b(?:etc|usw|No|Jr|Inc|Ltd|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.|[a-z]\.[a-z]\.|[A-Z]\.[A-Z]\.|\.\.\.|…|[!?]["”]) +$/;

/**
 * Turns a streamed reply into sentences that can be read aloud. It decides one character at a time, so the result does
 * not depend on how the stream was cut.
 */
export class Sentences {
  readonly #language: string;
  #sieve = this.#newSieve();
  #open = "";
  #finished: string[] = [];

  constructor(language: string) {
    this.#language = language.toLowerCase().replace(/[-_].*/, "");
  }

  /** The sentences that `delta` finishes. */
  push(delta: string): string[] {
    for (const char of delta.split("")) this.#sieve.push(char);
    return this.#finished.splice(0);
  }

  /** What is left. The next `push` starts a new reply. */
  end(): string[] {
    this.#sieve.end();
    this.#sieve = this.#newSieve();
    this.#finish();
    return this.#finished.splice(0);
  }

  #newSieve(): Sieve {
    return new Sieve(
      (char) => (/[\n\r]/.test(char) ? this.#finish() : this.#add(char)),
      () => {
        this.#open = "";
      },
    );
  }

  #add(char: string): void {
    const isSpace = /\s/.test(char);
    if (isSpace && /^$| $/.test(this.#open)) return;
    if (/[!-(*-~]/.test(char) && LONG_URL.test(this.#open)) return;
    if (/[\p{Lu}¿¡*"“]/u.test(char) && DOUBTFUL_STOP.test(this.#open)) this.#finish();
    const isOver = isSpace ? this.#isAtStop() : /[。！？]/.test(char);
    this.#open += isSpace ? " " : char;
    if (isOver) this.#finish();
    else if (this.#open.length > SENTENCE_CHARS) this.#shorten();
  }

  #isAtStop(): boolean {
    return STOP.test(this.#open) && !NO_STOP.test(this.#open) && !DOUBTFUL_STOP.test(`${this.#open} `);
  }

  #shorten(): void {
    const places = this.#open.length > 2 * SENTENCE_CHARS ? [...PAUSES, LAST_RESORT] : PAUSES.slice(0, 1);
    const head = places.map((place) => place.exec(this.#open)?.[0]).find(Boolean);
    if (head) this.#finish(head.length);
  }

  #finish(length = this.#open.length): void {
    const plain = withoutMarkup(this.#open.slice(0, length));
    this.#open = this.#open.slice(length);
    const worded = this.#language === "en" ? inEnglish(plain) : inOtherLanguage(plain, this.#language);
    const sentence = worded
      .replace(/[\s_*|<>]+/g, " ")
      .replace(/ (?=[,.;:!?)](?:[ ,.]|$))|(?<=\() /g, "")
      .replace(/^[ ,.;:”’」』）]+|[ ,]+$/g, "");
    if (/[\p{L}\p{N}]/u.test(sentence)) this.#finished.push(sentence);
  }
}
