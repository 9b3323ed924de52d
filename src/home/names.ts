/** Names and sentences are compared in this form: lower-case words with no accents, marks or possessives. */
export function fold(text: string): string {
  // Normalising pages in Unicode tables, which most homes never need.
  const plain = /^[ -~]*$/.test(text) ? text : text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return plain
    .toLowerCase()
    .replace(/['’]/g, "")
    .replace(/%/g, " percent ")
    .replace(/&/g, " and ")
    .replace(/(?<![a-z\d])[-−](?=\d)/g, " minus ")
    .replace(/(?<=\d)[.,](?=\d)/g, " point ")
    .replace(/[^a-z\d\u00c0-\u1fff\u3040-\ud7ff]+/g, " ")
    .trim();
}

/** Whether the folded `text` holds the folded `phrase` as whole words. */
export function hasPhrase(text: string, phrase: string): boolean {
  return phrase !== "" && text.includes(phrase) && ` ${text} `.includes(` ${phrase} `);
}
