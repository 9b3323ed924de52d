import { IP_ADDRESS, ISO_DATE, MINUS, type Rule, rewrite } from "./rules.js";
import { UNIT, unitName } from "./units.js";

interface Words {
  minus: string;
  point: string;
  dot: string;
  to: string;
  /** A number with a fraction, in two groups. */
  decimal: RegExp;
  /** The word for 1 before this unit. */
  one(unit: string): string;
  time(hour: number, minute: number): string;
  date(year: string, month: number, day: number): string;
  /** Applied last. */
  grammar: Rule[];
}

const MONATE = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember".split(" ");
const MESES = "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre".split(" ");
/** Mote writes a point where people write a comma. It drops a last zero, so "1.500" is no fraction. */
const COMMA_DECIMAL = /(?<![\d.,])(?![1-9]\d{0,2}\.\d\d0(?![\d,]))(\d+(?:\.\d{3})*)[.,](\d+)(?![.,]?\d)/g;

const LANGUAGES: Record<string, Words> = {
  de: {
    minus: "minus ",
    point: " Komma ",
    dot: " Punkt ",
    to: " bis ",
    decimal: COMMA_DECIMAL,
    one: (unit) => (/^\S*(nde|ute|ile|nze)\b/.test(unit) ? "eine" : "ein"),
    time: (hour, minute) => `${hour === 1 ? "ein" : hour} Uhr${minute ? ` ${minute}` : ""}`,
    date: (year, month, day) => `${day}. ${MONATE[month - 1]} ${year}`,
    grammar: [[/\bz\. ?B\./g, "zum Beispiel"]],
  },
  es: {
    minus: "menos ",
    point: " coma ",
    dot: " punto ",
    to: " a ",
    decimal: COMMA_DECIMAL,
    one: (unit) => (/^(\S*a|parte)( |$)/.test(unit) ? "una" : "un"),
    time: (hour, minute) => `${hour === 1 ? "una" : hour} ${minute ? `y ${minute}` : "en punto"}`,
    date: (year, month, day) => `${day} de ${MESES[month - 1]} de ${year}`,
    grammar: [[/\bp\. ?ej\./g, "por ejemplo"]],
  },
  zh: {
    minus: "负",
    point: "点",
    dot: "点",
    to: "到",
    decimal: /(?<![\d.])(\d+)\.(\d+)(?!\.?\d)/g,
    one: () => "1",
    time: (hour, minute) => `${hour === 2 ? "两" : hour}点${minute ? `${minute < 10 ? "零" : ""}${minute}分` : "整"}`,
    date: (year, month, day) => `${year}年${month}月${day}日`,
    grammar: [
      [/(?<=\d) (?=[\u4e00-\u9fff%])/g, ""],
      [/(\d[\d点 到]*)%/g, "百分之$1"],
      [/负(?=[\d点 ]+(?:[摄华]氏)?度)/g, "零下"],
    ],
  },
};

const MEASURE = new RegExp(`(?<![A-Za-z\\d])(\\d+(?:[.,]\\d+)*)${UNIT}`, "g");

/** Signs, units and times in words. Plain digits are left to the synthesiser, as is all of an unknown language. */
export function inOtherLanguage(text: string, language: string): string {
  const words = LANGUAGES[language];
  if (!words) return text;
  return rewrite(text, [
    [IP_ADDRESS, (address) => address.replaceAll(".", words.dot)],
    [ISO_DATE, (year, month, day) => words.date(year, Number(month), Number(day))],
    [/(?<=[\d%]|°[CF]?)[-–~](?=-?\d)/g, words.to],
    [
      /(?<![\d:])([01]?\d|2[0-4]):([0-5]\d)(?::[0-5]\d)?(?!\d)(?: Uhr| ?h\b)?/g,
      (hour, minute) => words.time(Number(hour), Number(minute)),
    ],
    [MINUS, words.minus],
    [/([$€£¥]) ?(\d+(?:[.,]\d+)*)/g, "$2 $1"],
    [
      MEASURE,
      (count, symbol) => {
        const unit = unitName(symbol, language, count === "1");
        return `${count === "1" ? words.one(unit) : count} ${unit}`;
      },
    ],
    [words.decimal, (whole, fraction) => `${whole}${words.point}${[...fraction].join(" ")}`],
    ...words.grammar,
  ]);
}
