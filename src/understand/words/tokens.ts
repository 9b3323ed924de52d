export interface Token {
  /** In lower case, with no accents or apostrophes. */
  word: string;
  /** A `mark` is punctuation that can end a clause. A `sign`, such as an emoji or a quote, can mean anything. */
  type: "word" | "number" | "clock" | "mark" | "sign";
  /** Where it stands in the text. */
  from: number;
  to: number;
}

const LETTERS = "a-zA-Z\\u00c0-\\u1fff\\uac00-\\ud7ff\\uff21-\\uff5a";
const TOKEN = new RegExp(
  [
    "(?<clock>\\d\\d?:\\d\\d)",
    "(?<number>(?:(?<![^\\s(])[-−])?[\\d０-９]+(?:[.,]\\d+)?)",
    // Chinese has no spaces, so each character is a word and the lexicon finds the longer ones.
    `(?<word>[${LETTERS}]+(?:['’][${LETTERS}]+)*|[\\u3040-\\u9fff]|[%％°℃℉&])`,
    "(?<mark>[,;:.!?，。！？、；：…—–\\n]+|(?<=\\s)-(?=\\s))",
    '(?<sign>["`]|[^\\0-\\x7f\\s¿¡‘’（）\\ufe0f])',
  ].join("|"),
  "gu",
);

function plain(word: string): string {
  // Normalising pages in Unicode tables, which most homes never need.
  const bare = /^[ -~]*$/.test(word) ? word : word.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return bare === "&" ? "and" : bare.toLowerCase().replace(/['’]/g, "").replaceAll("ß", "ss");
}

function markOf(marks: string): string {
  if (/[?？]/.test(marks)) return "?";
  if (marks === "、") return marks;
  return /^[.!;。！；\n]$|[!！]/.test(marks) ? "." : ",";
}

/** Cuts up sentences, names and the lexicon's phrases alike, so that they compare word for word. */
export function tokenize(text: string): Token[] {
  return Array.from(text.matchAll(TOKEN), ({ 0: said, index: from, groups = {} }): Token => {
    const to = from + said.length;
    if (groups.number) return { type: "number", word: plain(said).replace(",", ".").replace("−", "-"), from, to };
    if (groups.clock) return { type: "clock", word: said, from, to };
    if (groups.mark) return { type: "mark", word: markOf(said), from, to };
    return groups.word ? { type: "word", word: plain(said), from, to } : { type: "sign", word: said, from, to };
  });
}

/** A name's words and numbers. */
export function wordsOf(name: string): string[] {
  return tokenize(name).flatMap(({ type, word }) => (type === "word" || type === "number" ? word : []));
}

export function isHan(word: string): boolean {
  return word >= "\u3040" && word < "\ua000";
}
