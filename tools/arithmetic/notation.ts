const SMALL =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(
    " ",
  );
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const SCALES = new Map(
  Object.entries({ dozen: 12n, hundred: 100n, thousand: 1000n, million: 10n ** 6n, billion: 10n ** 9n }),
);
const PARTS = new Map(Object.entries({ half: 2, third: 3, quarter: 4, fifth: 5, sixth: 6, eighth: 8, tenth: 10 }));

const SCALE = [...SCALES.keys()].join("|");
const WORD = `(?:${[...SMALL, ...TENS].join("|")}|${SCALE})\\b`;
const SPOKEN = new RegExp(`\\b(?:a )?${WORD}(?:(?:[ -]|(?<=hundred|thousand) and )${WORD})*`, "g");

/** Each side of "take 3 from 10" is one operand, so it is put in brackets. */
const PHRASES: [RegExp, string][] = [
  [/^(?:add(?: up| together)?|(?:the )?(?:sum|total) of) (.+)$/, "SUM $1"],
  [/^(?:subtract|take away|take) (.+?) (?:away )?from (.+)$/, "($2)-($1)"],
  [/^(?:multiply|(?:the )?product of) (.+) (?:by|and|with) (.+)$/, "($1)*($2)"],
  [/^(?:divide|split|share) (.+) (?:by|into|between|among) (.+)$/, "($1)/($2)"],
  [/^(?:the )?difference between (.+) and (.+)$/, "abs(($1)-($2))"],
  [/^(?:the )?remainder (?:of|when) (.+?) (?:is )?divided by (.+)$/, "($1) mod ($2)"],
  [/^(?:take )?(.+?)(?:%| percent| per cent) off (?:of )?(.+)$/, "($2)*(100-($1))/100"],
  [/\b(?:raised )?to the power(?: of)?\b|\*\*/g, "^"],
  [/\b(?:raised )?to the (\d+)(?:st|nd|rd|th)?(?: power)?\b/g, "^$1"],
  [/\bsquare root(?: of)?\b|√/g, "sqrt"],
  [/\bcube root(?: of)?\b/g, "cbrt"],
  [/\bsquared\b|²/g, "^2"],
  [/\bcubed\b|³/g, "^3"],
  [/\b(?:factorial of|factorial) (\d+)/g, "$1!"],
  [/\bfactorial\b/g, "!"],
  [/\bsquare of (\S+)/g, "$1^2"],
  [/\bper ?cent\b/g, "%"],
  [/\b(?:double|twice)\b/g, "2*"],
  [/\btriple\b/g, "3*"],
  [/\b(?:multiplied by|times)\b|(?<![a-z])x(?![a-z])|[×·]/g, "*"],
  [/\b(?:divided by|over)\b|÷/g, "/"],
  [/\b(?:plus|and)\b/g, "+"],
  [/\b(?:minus|negative|less|take away)\b|[−–]/g, "-"],
  [/\bmodulo\b/g, "mod"],
  [/\bthe\b|[$€£]/g, ""],
];

function spokenNumber(phrase: string): string {
  let [total, group] = [0n, 0n];
  for (const word of phrase.split(/[ -]/)) {
    const scale = SCALES.get(word);
    if (!scale) group += BigInt(TENS.includes(word) ? 20 + 10 * TENS.indexOf(word) : Math.max(0, SMALL.indexOf(word)));
    else if (scale < 1000n) group = (group || 1n) * scale;
    else [total, group] = [total + (group || 1n) * scale, 0n];
  }
  return String(total + group);
}

/** Rewrites a sum as people say or paste it into plain notation. What it does not know, it leaves for the parser to refuse. */
export function plainNotation(text: string): string {
  const digits = text
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/[ =?.]+$/, "")
    .replace(/(?<![\d.,])\d{1,3}(?:,\d{3})+(?![\d,]\d|\d)/g, (grouped) => grouped.replaceAll(",", ""))
    .replace(new RegExp(`([\\d.]+) (${SCALE})\\b`, "g"), (_, count, scale) => `(${count}*${SCALES.get(scale)})`)
    .replace(SPOKEN, spokenNumber)
    .replace(/(\d) point ((?:\d+ ?)+)/g, (_, whole, rest: string) => `${whole}.${rest.replaceAll(" ", "")} `)
    .replace(
      new RegExp(`(?:\\b(\\d+|an?)[ -])?\\b(${[...PARTS.keys()].join("|")})s?\\b`, "g"),
      (_, count, part) => `(${Number(count) || 1}/${PARTS.get(part)})`,
    );
  const plain = PHRASES.reduce((sum, [phrase, notation]) => sum.replace(phrase, notation), digits);
  return plain.startsWith("SUM ") ? plain.slice(4).replace(/,? \+|\bto\b|, /g, "+") : plain;
}
