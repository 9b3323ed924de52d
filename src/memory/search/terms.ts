/** A text's telling words, in a form that its inflections share. It needs no Unicode tables for plain ASCII. */

const setOf = (words: string): Set<string> => new Set(words.split(/\s+/));

/** Words that say nothing of a text's subject, without their accents. */
const STOP_WORDS = {
  en: setOf(`a about again am an and any anything are as at be been being but by can could did do does doing dont doesnt
    for from get gets got had has have he her here hers him his how i if im in into is it its just know many me mine much my
    no not of on or our ours please she should so some something tell than that the their them then there these they
    this those to too us very was we were what when where which who whom whose why will with would you your`),
  de: setOf(`aber als auch auf aus bei beim bitte das dass dein deine dem der des dich die diese diesem diesen dieser
    dieses dir doch du ein eine einem einen einer eines er etwas fur gibt habe haben hatte ich ihm ihn ihr ihre ist kann
    kein keine mal mein meine meinem meinen meiner meines mich mir mit muss nach nicht noch oder sein seine sich sie
    sind soll uber um und uns unser unsere unserem unseren unserer viel viele vom von wann warum welche welchem welchen
    welcher welches wem wen wenn wer werden wie wir wird wo zu zum zur`),
  es: setOf(`algo como con cual cuales cuando cuanta cuantas cuanto cuantos de del dime donde el ella ellos en esa ese
    eso esta estan este esto estos fue ha la las le les lo los mi mis muy nos nuestra nuestras nuestro nuestros para
    pero por puede puedo que quien se su sus te tenemos tengo tiene tienen tu tus un una unas uno unos y ya yo`),
};
type Alphabetic = keyof typeof STOP_WORDS;
export type Language = Alphabetic | "zh";

/** These are English nouns or names too, so they are dropped only among other words of their language. */
const FALSE_FRIENDS: Partial<Record<Language, Set<string>>> = {
  de: setOf("bin den es hat man war"),
  es: setOf("al es hay o son"),
};

const SPEAKERS = new Map(
  Object.entries(STOP_WORDS).flatMap(([code, words]) => [...words].map((word) => [word, code as Alphabetic] as const)),
);

const CHINESE_STOP =
  /[为什]什?么|怎么样?|多少|哪[里儿个些]?|时候|[我你他她它咱]们?|[这那][个些]?|请问|告诉|是不是|有没有|[的了是吗呢吧啊呀在和把被谁几么]/g;
const WORD = /\d+(?:[.,:]\d+)+|[a-z\d\u00df-\u02af\u0370-\u1fff]+|[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+/g;
/** The hyphen of "HEPA-13", "Wi-Fi" and "e-mail", which people as often leave out. */
const LOOSE_HYPHEN = /(?<=[a-z])-(?=\d)|(?<=\b[a-z]{1,2})-(?=[a-z]{2})/g;

/** "The dog is called Rex" gives the dog's name. */
const CALLED = /(?<=\b(?:is|are|was) )(?:called|named)\b|\bcalled\W*$/g;

export const isIdeographic = (word: string): boolean => word.charCodeAt(0) >= 0x3040;

function wordsOf(text: string): string[] {
  let plain = text;
  if (/[^\s!-~]/.test(text)) {
    plain = text
      .normalize("NFKD")
      .replace(/[\u0300-\u036f]/g, "")
      .replace(/[ßẞ]/g, "ss")
      .replace(CHINESE_STOP, " ");
  }
  const joined = plain
    .toLowerCase()
    .replace(CALLED, "name")
    .replace(/['’](?:(?:s|re|ve|ll|d)\b)?/g, "");
  return (joined.includes("-") ? joined.replace(LOOSE_HYPHEN, "") : joined).match(WORD) ?? [];
}

function languageOfWords(words: readonly string[]): Language {
  const votes = { en: 0, de: 0, es: 0 };
  for (const word of words) {
    if (isIdeographic(word)) return "zh";
    const code = SPEAKERS.get(word);
    if (code) votes[code]++;
  }
  if (votes.en >= Math.max(votes.de, votes.es)) return "en";
  return votes.de >= votes.es ? "de" : "es";
}

/** A guess from the script and the stop words. English when nothing tells. */
export const languageOf = (text: string): Language => languageOfWords(wordsOf(text));

const BRITISH = /(?<=...)our|(?<=..t)re$/;
const PLURAL = /(?<=..[^su])s$/;
/** A last "a" or "o" stays, since it is often all that tells two names apart. */
const ENDING =
  /(?:(?<=...)(?:ing|ed|en|ie|[ey])|(?<=....)(?:ation|acion|isch|ung|ic[ao]?|ly|[ai]d[ao]|[ae]r|(?<=e[lr])n))$/;

/** One set of rules for all three languages, since a note of three words does not say which it is in. */
function stem(word: string): string {
  if (word.length < 4) return word;
  const root = word
    .replace(/(?<=[aou])e(?=..)/g, "")
    .replace(PLURAL, "")
    .replace(BRITISH, (end) => (end === "re" ? "er" : "or"));
  // Twice, so that "gardening" ends where "garden" does.
  return root
    .replace(ENDING, "")
    .replace(ENDING, "")
    .replace(/(?<=..)([^aeiou])\1$/, "$1");
}

/** Chinese has no spaces, and most of its words are one or two characters long. */
function addCharacters(terms: string[], run: string): void {
  for (let at = 0; at < run.length; at++) {
    terms.push(run.charAt(at));
    if (at > 0) terms.push(run.slice(at - 1, at + 1));
  }
}

/** A code is found whole and by its parts: "hepa13" by "HEPA 13", and "14th" by "14". */
function addCode(terms: string[], code: string): void {
  terms.push(code.replaceAll(",", "."));
  const parts = code.match(/[\d.,:]+|[^\d.,:]+/g) ?? [];
  if (parts.length < 2 || parts.length > 3) return;
  for (const part of parts) {
    if (/^\d/.test(part)) terms.push(part);
    else if (part.length > 2) terms.push(stem(part));
  }
}

/** In the order of the text, with repeats. */
export function termsOf(text: string): string[] {
  const words = wordsOf(text);
  const falseFriends = FALSE_FRIENDS[languageOfWords(words)];
  const terms: string[] = [];
  for (const word of words) {
    if (SPEAKERS.has(word) || falseFriends?.has(word)) continue;
    if (isIdeographic(word)) addCharacters(terms, word);
    else if (/\d/.test(word)) addCode(terms, word);
    else terms.push(stem(word));
  }
  return terms;
}
