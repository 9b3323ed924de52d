import { fold, hasPhrase } from "./names.js";

const STEM_CHARS_MIN = 3;
const ENDING_CHARS_MAX = 4;

/** "Mow" and "mowed", "egg" and "eggs". */
function isSameWord(a: string, b: string): boolean {
  const [short, long] = a.length <= b.length ? [a, b] : [b, a];
  const stem = short.length > STEM_CHARS_MIN ? short.replace(/[ey]$/, "") : short;
  return (
    a === b || (stem.length >= STEM_CHARS_MIN && long.startsWith(stem) && long.length - stem.length <= ENDING_CHARS_MAX)
  );
}

/** Each word of the item is among the words in some form, leaving out short ones such as "the" from a longer item. */
function isSpokenOf(item: string, words: string[]): boolean {
  const own = fold(item).split(" ");
  const found = own.filter((word) => words.some((each) => isSameWord(word, each)));
  return (
    found.some(({ length }) => length > STEM_CHARS_MIN || own.length === 1) &&
    own.every((word) => found.includes(word) || word.length <= STEM_CHARS_MIN)
  );
}

/** The item that the words mean: the one that is just those, or the only one that holds them or that they speak of. */
export function itemOf(items: readonly string[], words: string): string | undefined {
  const said = fold(words);
  const only = (test: (item: string) => boolean): string | undefined => {
    const [item, other] = new Set(items.filter(test));
    return other === undefined ? item : undefined;
  };
  return (
    items.find((item) => item === words) ??
    items.find((item) => said !== "" && fold(item) === said) ??
    only((item) => hasPhrase(fold(item), said) || isSpokenOf(item, said.split(" ")))
  );
}
