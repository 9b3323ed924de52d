/** How English spelling sounds, roughly, and how easily one sound is taken for another. */

/**
 * Tried in order, each on the letters that are left. Sounds are capitals, with T for "t", Q for "th", X for "sh", C for
 * "ch" and 0 for "ng". The long vowels are digits: 1 day, 2 see, 3 my, 4 go, 5 too, 6 now, 7 saw, 8 her and 9 boy.
 */
const RULES: [RegExp, string][] = [
  [/^(?:to|two)$/, "T5"],
  [/^(?:one|won)$/, "WUN"],
  [/^mr$/, "MIST8"],
  [/^the$/, "QU"],
  [/^k(?=n)|^w(?=r)|(?<=m)b$|(?<=^w)h|(?<=[aeiou])h$|(?<=[sf])t(?=en$)/g, ""],
  [/(?<=[^aeiou])a$/, "U"],
  [/(?<![eo])ar(?![aeiouyr])/g, "OR"],
  [/[st]ion/g, "XUN"],
  [/ture/g, "C8"],
  [/t?ch/g, "C"],
  [/sh/g, "X"],
  [/th/g, "Q"],
  [/ph/g, "F"],
  [/eigh|a[iy]/g, "1"],
  [/igh|^i$|(?<=^[^aeiou]+)(?:y|ie|uy)(?=s?$|er)|i(?=[nl]d)/g, "3"],
  [/[ao]ugh|a[uw]|a(?=ll|lk)|(?:oo|ou|oa|o)r(?:e(?=s?$))?/g, "7"],
  [/dg|g(?=es?$)/g, "J"],
  [/c(?=[eiy23])/g, "S"],
  [/ng/g, "0"],
  [/e[ea]|ie|e?y(?=s?$)/g, "2"],
  [/oa|o[ew]?(?=s?$)|o(?=ld)|(?<=^[dw])o(?=nt$)/g, "4"],
  [/oo|ew|u[ei]/g, "5"],
  [/o[uw]/g, "6"],
  [/o[iy]/g, "9"],
  [/a(?=[^aeiou\d]e[sd]?$)/g, "1"],
  [/[iy](?=[^aeiou\d]e[sd]?$)/g, "3"],
  [/o(?=[^aeiou\d]e[sd]?$)/g, "4"],
  [/u(?=[^aeiou\d]e[sd]?$)/g, "5"],
  [/[eiu]r(?![aeiour\d])/g, "8"],
  [/(?<=[^aeiou\d])le(?=s?$)/g, "UL"],
  [/(?<=[aeiouyOU\d].*)(?:e$|(?<![szSXCJ])e(?=s$)|(?<![td])e(?=d$))/g, ""],
  [/qu/g, "KW"],
  [/x/g, "KS"],
  [/[cq]/g, "K"],
  [/y(?![aeiou\d])/g, "I"],
];

/** Pairs of these cost the given share of a wholly different sound. The first that fits counts. */
const KIN: [number, string][] = [
  [0.1, "SZ XC"],
  [0.2, "AE EI I2 E1 AU OU O7 47 U8 EU IU AO O4 5U N0"],
  [0.3, "TD PB KG FV CJ MN M0 FQ"],
  [0.4, "AEIOU123456789"],
  [0.5, "SXZ XJ TC DJ BV DQ TQ SQ VQ PF LR RW LW VW 8R"],
  [0.6, "PTK BDG BM DN LN SF HF HP HK HT TS"],
  [0.8, "PTKBDGQ L4 L5 W5 W4 Y2"],
];

/** What it costs that one of these is missed or imagined. Any other costs 0.8. */
const FAINT: [number, string][] = [
  [0.3, "R"],
  [0.4, "AEIOU8H"],
  [0.5, "TDLWYQSZ"],
  [0.6, "NV12345679"],
];

const CODES = 91;
const swaps = new Float32Array(CODES * CODES).fill(1);
const gaps = new Float32Array(CODES).fill(0.8);
const codesOf = (sounds: string): number[] => Array.from(sounds, (sound) => sound.charCodeAt(0));
for (const [cost, groups] of KIN.toReversed()) {
  for (const group of groups.split(" ").map(codesOf))
    for (const a of group) for (const b of group) swaps[a * CODES + b] = cost;
}
for (const [cost, sounds] of FAINT) for (const code of codesOf(sounds)) gaps[code] = cost;

const single = (sounds: string): string => sounds.replace(/(.)\1+/g, "$1");

/** The sounds of a word in plain lower-case letters. */
export function phonesOf(word: string): string {
  return single(RULES.reduce((rest, [letters, sound]) => rest.replace(letters, sound), word).toUpperCase());
}

/** Speech has no gaps between its words. */
export const runTogether = (words: readonly string[]): string => single(words.join(""));

const FAMILIES = ["PBFV", "TDQ", "KG", "SZXCJ", "MN0", "L"];

/** A bit for each family of consonants that is there. Two words that sound alike differ in few. */
export function outlineOf(phones: string): number {
  return FAMILIES.reduce(
    (bits, family, n) => ([...family].some((each) => phones.includes(each)) ? bits | (1 << n) : bits),
    0,
  );
}

/** The cheapest way to mishear one as the other, or infinity once that is over `max`. */
export function soundDistance(a: string, b: string, max: number): number {
  const row = [0];
  for (let j = 0; j < b.length; j++) row.push((row[j] as number) + (gaps[b.charCodeAt(j)] as number));
  for (let i = 0; i < a.length; i++) {
    const x = a.charCodeAt(i);
    const gap = gaps[x] as number;
    let diagonal = row[0] as number;
    let left = diagonal + gap;
    let least = left;
    row[0] = left;
    for (let j = 0; j < b.length; j++) {
      const y = b.charCodeAt(j);
      const above = row[j + 1] as number;
      const swapped = diagonal + (x === y ? 0 : (swaps[x * CODES + y] as number));
      left = Math.min(swapped, above + gap, left + (gaps[y] as number));
      row[j + 1] = left;
      diagonal = above;
      if (left < least) least = left;
    }
    if (least > max) return Number.POSITIVE_INFINITY;
  }
  return row[b.length] as number;
}
