import { fold, hasPhrase } from "./names.js";

const STEM_CHARS_MIN = 3;
const ENDINGS = /(?:ing|ed|es|s|e)$/;
const ARTICLES = ["the", "a", "an", "my", "our"];

const LEADS = [...ARTICLES, "some", "up", "got", "bought"];

/** The same for "mow" and "mowed", and for "egg" and "eggs". */
function stemsOf(text: string): string[] {
  const words = fold(text)
    .split(" ")
    .filter((word) => !ARTICLES.includes(word));
  return words.map((word) => (word.replace(ENDINGS, "").length >= STEM_CHARS_MIN ? word.replace(ENDINGS, "") : word));
}

/** An item of one word is too little to be found among others: "soy milk" is not "Milk". */
function hasStemsOf(item: string, said: string): boolean {
  const [own, all] = [stemsOf(item), stemsOf(said)];
  return said !== "" && (own.length > 1 || all.length === 1) && own.every((stem) => all.includes(stem));
}

/** The words name the item and go on to talk: "the jam turned up". One word more is another thing: "jam jars". */
function isSpokenOf(item: string, said: string): boolean {
  const [before = "", after] = ` ${said} `.split(` ${fold(item)} `).map((side) => side.trim());
  if (after === undefined || fold(item) === "") return false;
  return (before === "" || LEADS.includes(before.split(" ").at(-1) ?? "")) && (after === "" || after.includes(" "));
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
    only((item) => hasPhrase(fold(item), said)) ??
    only((item) => hasStemsOf(item, said)) ??
    only((item) => isSpokenOf(item, said))
  );
}
