import type { Home, KnownDevice } from "../home/home.js";
import { bare, WORDS } from "./language.js";
import { type Order, orderPlan, type Plan } from "./plan.js";

/** "The one in the den" comes down to "den". A last "on" is no preposition: "den lamp on" is a new command. */
function tellingWords(text: string): string[] {
  const words = text.split(" ");
  const isPadding = (word: string, n: number): boolean =>
    [...WORDS.articles, ...WORDS.placeholders].includes(word) ||
    (WORDS.prepositions.includes(word) && n < words.length - 1);
  return words.filter((word, n) => word !== "" && !isPadding(word, n));
}

function meansAll([first = "", ...rest]: string[], count: number): boolean {
  const isCounted = first === WORDS.pair ? count === 2 : WORDS.quantifiers.includes(first) && !WORDS.vague.test(first);
  return isCounted && rest.every((word) => WORDS.pronouns.includes(word));
}

function picked(words: string[], choices: KnownDevice[]): KnownDevice[] {
  const said = words.join(" ");
  const exact = choices.filter(({ keys }) => keys.includes(said));
  if (exact.length > 0) return exact;
  const nth = choices[WORDS.ordinals.indexOf(said)];
  if (nth) return [nth];
  return choices.filter(({ keys, areaKey }) => {
    const own = new Set([...keys, areaKey].join(" ").split(" "));
    return words.every((word) => own.has(word));
  });
}

/** Reads the answer to "Which one?". Undefined if it is no answer. */
export function choose(answer: string, choices: KnownDevice[], order: Order, home: Home): Plan | undefined {
  const { text, isAsked } = bare(answer);
  const words = tellingWords(text);
  if (isAsked || words.length === 0) return undefined;
  const isAll = meansAll(words, choices.length);
  const devices = isAll ? choices : picked(words, choices);
  if (devices.length === 0) return undefined;
  return orderPlan({ type: isAll || devices.length === 1 ? "found" : "ambiguous", devices }, text, order, home);
}
