/** A pattern, and its replacement or what makes one from its groups. A group that took no part is empty. */
export type Rule = [pattern: RegExp, said: string | ((...groups: string[]) => string)];

export function rewrite(text: string, rules: Rule[]): string {
  return rules.reduce((sofar, [pattern, said]) => {
    if (typeof said === "string") return sofar.replace(pattern, said);
    return sofar.replace(pattern, (_, ...groups) => said(...groups.slice(0, -2).map((group) => group ?? "")));
  }, text);
}

export const ISO_DATE = /\b(\d{4})-(0[1-9]|1[0-2])-([0-2]\d|3[01])(?!\d)/g;
export const IP_ADDRESS = /(?<![\d.])(\d{1,3}(?:\.\d{1,3}){3})(?!\.?\d)/g;
/** A dash that is a sign, and not a hyphen as in "A-3" or "3-5". */
export const MINUS = /(?<![a-zß-ÿ\d%°)-])[-–](?=[$€£¥]?\.?\d)/gi;
