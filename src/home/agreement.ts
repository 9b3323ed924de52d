import { capitalised } from "../kernel/text.js";

/** How a sentence bends to the names in it. */
export interface Agreement {
  isPlural(name: string): boolean;
  withArticle(name: string): string;
  /** Names as they begin a sentence. */
  asSubject(names: string): string;
  /** A `why` as a whole clause. */
  because(why: string, many: boolean): string;
}

const PLURALS: Record<string, string> = { is: "are", was: "were", has: "have", does: "do", reports: "report" };

export const ENGLISH: Agreement = {
  isPlural: (name) => /s$/i.test(name) && !/([sui'’]|\bga|ma|\Bstair)s$/i.test(name),
  withArticle: (name) => (/^(the|my|our) |^\S+['’]s /i.test(name) ? name : `the ${name}`),
  asSubject: capitalised,
  // Only the first sentence is about the devices: the rest quotes an error.
  because(why, many) {
    if (!many) return `it ${why}`;
    const agreed = why.replace(/^\w+/, (verb) => PLURALS[verb] ?? verb);
    return `they ${agreed.replace(/^([^.]*) it is /, "$1 they are ").replace(/^([^.]*) its /, "$1 their ")}`;
  },
};

/** Elsewhere a name does not show its gender or number, so the forms are written to need neither. */
export const NEUTRAL: Agreement = {
  isPlural: () => false,
  withArticle: (name) => name,
  asSubject: (names) => names,
  because: (why) => why,
};
