import { amount, clockTime, fraction, ordinal, spelled, year } from "./english-numbers.js";
import { IP_ADDRESS, ISO_DATE, MINUS, type Rule, rewrite } from "./rules.js";
import { UNIT, unitName } from "./units.js";

const MONTHS = "January February March April May June July August September October November December".split(" ");
const MONTH = `(${MONTHS.join("|")}|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)(?:\\.(?= \\d))?)(?![a-z])`;
const DAY = "([0-2]?\\d|3[01])(?:st|nd|rd|th)?";
const YEAR = "((?:1[1-9]|20)\\d\\d)";
const NUMBER = "((?:\\d{1,3}(?:,\\d{3})+(?!\\d)|\\d+)(?:\\.\\d+)?)";
/** The last stop of "p.m." may end the sentence too. */
const HALF = " ?([AaPp])\\.?[Mm]\\b(?:\\.(?! *$))?";

const WORDS: Record<string, string> = {
  "e.g.": "for example",
  "i.e.": "that is",
  "approx.": "approximately",
  "vs.": "versus",
  "dr.": "Doctor",
  "mr.": "Mister",
  "mrs.": "Missus",
  "prof.": "Professor",
};
const SIGNS: Record<string, string> = {
  "<=": "is at most",
  "≤": "is at most",
  ">=": "is at least",
  "≥": "is at least",
  "!=": "is not",
  "≠": "is not",
  "->": "to",
  "=>": "to",
  "→": "to",
  "==": "equals",
  "=": "equals",
  "≈": "about",
  "<": "less than",
  ">": "more than",
  "+": "plus",
  "±": "plus or minus",
  "×": "times",
  "÷": "divided by",
  "^": "to the power of",
  "²": "squared",
  "³": "cubed",
  "√": "the square root of",
  π: "pi",
  "%": "percent",
  "&": "and",
  "@": "at",
};

const all = (source: string): RegExp => new RegExp(source, "g");
const monthName = (written: string): string => MONTHS.find((name) => name.startsWith(written.slice(0, 3))) ?? written;
const andYear = (digits: string): string => (digits ? `, ${year(digits)}` : "");
const measure = (count: string, symbol: string): string => `${amount(count)} ${unitName(symbol, "en", count === "1")}`;

/** "one minute five seconds", from counts that end with the seconds. */
function duration(...counts: string[]): string {
  const symbols = ["h", "min", "s"].slice(-counts.length);
  const parts = counts.flatMap((count, at) => (Number(count) ? measure(String(Number(count)), symbols[at] ?? "") : []));
  return parts.join(" ") || "zero seconds";
}

function money(sign: string, count: string, scale: string): string {
  const [, whole = "", cents] = /^(.*)\.(\d\d)$/.exec(count) ?? [];
  const scaleName = { k: "thousand", K: "thousand", m: "million", M: "million", B: "billion", bn: "billion" }[scale];
  if (scale) return `${amount(count)} ${scaleName ?? scale} ${unitName(sign, "en", false)}`;
  if (!cents || sign === "¥") return measure(count, sign);
  if (cents === "00") return measure(whole, sign);
  const pence = cents === "01" ? "one penny" : `${amount(String(Number(cents)))} pence`;
  const change = sign === "£" ? pence : measure(String(Number(cents)), "¢");
  return whole === "0" ? change : `${measure(whole, sign)} and ${change}`;
}

const NAMES: Rule[] = [
  [/(?<=[A-Za-z][\d_-]*)-?(\d{5,})/g, (digits) => ` ${spelled(digits)}`],
  [/\b(e\.g\.|i\.e\.|(?:approx|vs|dr|mrs?|prof)\.(?= \S))/gi, (short) => WORDS[short.toLowerCase()] ?? short],
  [/\betc\b(?!\/)(?:\.(?! *$))?/g, "et cetera"],
  [/(?:\bNo\. ?|#)(?=\d)/g, "number "],
  [/(?<=\.\d+\.\d+\.\d+|localhost):(?=\d)/g, " port "],
  [/(?<=\.\d+\.\d+\.\d+)\/(?=\d)/g, " slash "],
  [IP_ADDRESS, (address) => address.split(".").map(spelled).join(" dot ")],
  [
    /\b((?=[\da-f:]*::|(?:[\da-f]+:){5})[\da-f]{1,4}(?::{1,2}[\da-f]{1,4})+)\b/gi,
    (address) => address.split(":").map(spelled).join(" colon "),
  ],
  [/(\+\d{1,3}(?:[ -]\d{2,8}){2,4}|\b\d{3}-\d{3}-\d{4})\b/g, (phone) => phone.split(/[ -]/).map(spelled).join(", ")],
];

const DATES_AND_TIMES: Rule[] = [
  [/(?<=-\d\d)T(\d\d:\d\d)(?::\d\d(?:\.\d+)?)?(Z?)/g, (time, zone) => ` at ${time}${zone && " UTC"}`],
  [ISO_DATE, (digits, month, day) => `${MONTHS[Number(month) - 1]} ${ordinal(day)}${andYear(digits)}`],
  [
    all(`(?:\\b[Tt]he )?(?<![\\d.:])\\b${DAY} (?:of )?${MONTH}(?:,? ${YEAR}\\b)?`),
    (day, month, digits) => `the ${ordinal(day)} of ${monthName(month)}${andYear(digits)}`,
  ],
  [
    all(`\\b${MONTH} ${DAY}\\b(?![:.]\\d)(?:,? ${YEAR}\\b)?`),
    (month, day, digits) => `${monthName(month)} ${ordinal(day)}${andYear(digits)}`,
  ],
  // Which of the first two is the month cannot be known, so they keep their order.
  [
    all(`\\b0?(\\d\\d?)[/.]0?(\\d\\d?)[/.]${YEAR}\\b`),
    (first, second, digits) => `${first}, ${second}${andYear(digits)}`,
  ],
  [
    /\b(\d+):(\d\d) of (\d+):(\d\d)\b/g,
    (...parts) => `${duration(...parts.slice(0, 2))} of ${duration(...parts.slice(2))}`,
  ],
  [/(?<=:\d\d|\d ?[ap]m) ?[-–] ?(?=\d\d?(?::\d\d| ?[ap]m))/gi, " to "],
  [/(?<=\b(?:for|took|lasts|up|in|after) )(\d+):(\d\d):(\d\d)\b/g, duration],
  [
    all(`(?<![\\d:])([01]?\\d|2[0-4]):([0-5]\\d)(?::([0-5]\\d))?(?!\\d)(?:${HALF}| o'clock| ?h\\b)?`),
    (hour, minute, second, half) =>
      `${clockTime(hour, minute, half)}${Number(second) ? ` and ${duration(second)}` : ""}`,
  ],
  [all(`\\b(1[0-2]|0?[1-9])(?:\\.([0-5]\\d))?${HALF}`), clockTime],
  [/\b(\d+):([0-5]\d)\b/g, duration],
  [/(?<=\d):(?=\d)/g, " to "],
  [/(?<=\b(?:1[1-9]|20)|\bthe '?|')(\d0)s\b/g, "$1's"],
  [/\b(\d\d)?(\d0)'s\b/g, (century, tens) => `${(century ? year(century + tens) : amount(tens)).replace(/y$/, "ie")}s`],
  [
    all(
      `(?<=\\b(?:[Ii]n|[Ss]ince|[Ff]rom|by|before|after|until|year(?: is| was)?|${MONTHS.join("|")}) )${YEAR}\\b(?![.,]\\d|${UNIT})(?:(?:[-–]| to )${YEAR}\\b)?`,
    ),
    (first, _unit, last) => `${year(first)}${last && ` to ${year(last)}`}`,
  ],
];

const QUANTITIES: Rule[] = [
  [/(?<=\d)e([-+]?\d+)\b/g, (power) => ` times ten to the power of ${power.replace("+", "")}`],
  // Between numbers a dash is a range, unless the sentence is a sum.
  [/(?<=[\d)]) ?- ?(?=[-\d(].*(?:=| is about ))/g, " minus "],
  [all(`(?<=\\d(?:${UNIT})?)[-–](?=-?[$€£]?\\d)`), " to "],
  // With spaces it may be a pause, as in "Lamp 2 - 50%".
  [/(?<!\b[A-Z][a-z]+ \d+)(?<=[\d%°]|°[CF]) [-–] (?=-?[$€£]?\d)/g, " to "],
  [MINUS, " minus "],
  [/(?<![\w.])\.(?=\d)/g, "0."],
  [/(\d+(?:\.\d+){2,})/g, (version) => ` ${version.split(".").map(amount).join(" point ")}`],
  [/(?<=\d) ?([¼-¾⅓⅔])/g, " and $1"],
  [/([¼-¾⅓⅔])/g, (sign) => sign.normalize("NFKD").replace("⁄", "/")],
  [/\b24\/7\b(?! =)/g, "24 7"],
  [
    /(?<![\d./])([1-9])\/([2-9]|10)(?![\d/]|\.\d| =)/g,
    (above, below) => (Number(above) < Number(below) ? fraction(above, below) : `${above}/${below}`),
  ],
  [/(?<=[\d)]) ?\/ ?(?=[-\d(].*(?:=| is about ))/g, " divided by "],
  [/(?<=\d) ?\/ ?(?=\d)/g, " over "],
  [/(?<=\d) ?x ?(?=\d)/g, " times "],
  [/(?<=\d)!(?= =)/g, " factorial"],
  [/\bsqrt\b/g, "√"],
  [/~ ?(?=[\d$€£]| minus)/g, "about "],
  [all(`(?<=(?:\\d|${UNIT}) ?)/(?=k?Wh\\b|(?:day|week|month|year)\\b)`), " per "],
  [all(`([$€£¥]) ?${NUMBER}(?: ?(thousand|[mb]illion|trillion|[kKmMB]|bn)\\b)?`), money],
  [/(?<=\d ?h) ?(\d\d?)m\b/g, " $1 min"],
  [/\b(\d{1,15})(?:st|nd|rd|th)\b/g, ordinal],
  [
    all(`(?<![A-Za-z\\d])${NUMBER}${UNIT}(?=(\\d?))`),
    (count, symbol, next) => `${measure(count, symbol)}${next && " "}`,
  ],
  [/(°[CF]?|\bkWh\b|\bkm\/h\b)/g, (symbol) => ` ${unitName(symbol, "en", false)}`],
  [/(?<=\bper +kilowatt hour)s/g, ""],
];

const THE_REST: Rule[] = [
  [/(?<=[\w)])\.(?=[a-z]\w*\b(?!\.\s*[a-z]\b\.))(?<!\b[a-z]\.(?=[a-z]\.))|(?<!\S)\.(?=[a-z])/g, " dot "],
  [/(?<=\b(?:and|on|yes|his|he))\/(?=(?:or|off|no|her|she)\b)/g, " or "],
  [/\bor or\b/g, "or"],
  [/~?\//g, " slash "],
  [/([<>!=]=|[-=]>|[≤≥≠→=≈<>+±×÷^²³√π%&@])/g, (sign) => ` ${SIGNS[sign]} `],
  [/(?<=[a-z])(?=\d)|(?<=\d)(?=[a-z])/gi, " "],
  [all(NUMBER), amount],
  [/ [-–—]+ /g, ", "],
  [/[#~\\]/g, " "],
];

const RULES = [...NAMES, ...DATES_AND_TIMES, ...QUANTITIES, ...THE_REST];

/** Plain text with every figure and sign written out. */
export function inEnglish(text: string): string {
  return rewrite(text, RULES);
}
