const SMALL = `zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
  seventeen eighteen nineteen`.split(/\s+/);
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const SCALES = Object.entries({ trillion: 1e12, billion: 1e9, million: 1e6, thousand: 1e3, hundred: 100 });
const ORDINALS: Record<string, string> = {
  one: "first",
  two: "second",
  three: "third",
  five: "fifth",
  eight: "eighth",
  nine: "ninth",
  twelve: "twelfth",
};

function cardinal(count: number): string {
  if (count < 20) return SMALL[count] ?? "";
  const [name, size] = SCALES.find(([, least]) => count >= least) ?? ["", 10];
  const [many, rest] = [Math.floor(count / size), count % size];
  if (!name) return `${TENS[many - 2]}${rest ? `-${SMALL[rest]}` : ""}`;
  return `${cardinal(many)} ${name}${rest ? ` ${cardinal(rest)}` : ""}`;
}

export function ordinal(digits: string): string {
  return cardinal(Number(digits)).replace(/\w+$/, (last) => ORDINALS[last] ?? `${last.replace(/y$/, "ie")}th`);
}

export function spelled(text: string): string {
  return [...text].map((char) => (/\d/.test(char) ? SMALL[Number(char)] : char.toUpperCase())).join(" ");
}

/** "1,204.05". One with a leading zero, or too long to grasp, is read digit by digit. */
export function amount(written: string): string {
  const [whole = "", fraction] = written.replaceAll(",", "").split(".");
  const head = /^0.|.{16}/.test(whole) ? spelled(whole) : cardinal(Number(whole));
  return fraction ? `${head} point ${spelled(fraction)}` : head;
}

/** The second half of a year or a time: "oh five", "thirty". */
function pair(count: number): string {
  return `${count < 10 ? "oh " : ""}${cardinal(count)}`;
}

export function year(digits: string): string {
  const count = Number(digits);
  if (count % 1000 < 10) return cardinal(count);
  return `${cardinal(Math.floor(count / 100))} ${count % 100 ? pair(count % 100) : "hundred"}`;
}

/** On the 12-hour clock. The half of the day is said if it is written, or if the hour shows it. */
export function clockTime(hours: string, minutes: string, writtenHalf: string): string {
  const [hour, minute] = [Number(hours) % 24, Number(minutes)];
  if (hour === 0 && minute === 0) return "midnight";
  const shownHalf = hour > 12 ? "P" : hour === 0 || hours.startsWith("0") ? "A" : "";
  const half = writtenHalf.toUpperCase() || shownHalf;
  const rest = [minute > 0 && pair(minute), half && `${half}M`].filter(Boolean).join(" ");
  return `${cardinal(hour % 12 || 12)} ${rest || "o'clock"}`;
}

export function fraction(above: string, below: string): string {
  const isOne = above === "1";
  if (below === "2") return `${amount(above)} ${isOne ? "half" : "halves"}`;
  return `${amount(above)} ${below === "4" ? "quarter" : ordinal(below)}${isOne ? "" : "s"}`;
}
