/** What a word can mean. docs/languages.md explains each tag. */

/** These only have to be there. */
export const FLAGS = [
  ...(["skip", "the", "in", "to", "by", "at", "verb", "bare", "request", "please", "too"] as const),
  ...(["all", "both", "any", "many", "everything", "everywhere", "here", "it", "them", "one", "other"] as const),
  ...(["ask", "what", "which", "is", "not", "keep", "if", "your", "later", "tomorrow"] as const),
  ...(["except", "fix", "cancel", "also", "more", "undo", "yes", "no", "point", "half", "minus", "from"] as const),
] as const;

/** These end a clause. */
export const JOINERS = ["and", "comma", "but", "stop"] as const;

/** These carry a value, as in `do:open`. */
export const SLOTS = [
  ...([
    "do",
    "of",
    "unit",
    "scale",
    "number",
    "ones",
    "level",
    "size",
    "color",
    "white",
    "mode",
    "lean",
    "state",
  ] as const),
  ...(["noun", "room", "nth"] as const),
] as const;

export type Flag = (typeof FLAGS)[number];
export type Joiner = (typeof JOINERS)[number];
export type Slot = (typeof SLOTS)[number];

export interface Sense {
  tag: Flag | Joiner | Slot;
  value: string;
}

/** One way to take a word or phrase. */
export type Meaning = readonly Sense[];

export function has(meaning: Meaning, ...tags: Sense["tag"][]): boolean {
  return meaning.some(({ tag }) => tags.includes(tag));
}
