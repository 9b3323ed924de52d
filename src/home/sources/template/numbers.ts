/** Python's `"%.Nf"`: the exact value, with ties going to the even digit where `toFixed` sends them up. */
export function fixed(x: number, digits: number): string {
  if (!Number.isFinite(x)) return printFloat(x);
  const size = Math.abs(x);
  let text = size < 1e21 ? size.toFixed(digits) : `${BigInt(size)}${(0).toFixed(digits).slice(1)}`;
  const isTie = (size * 2 ** (digits + 1)) % 2 === 1;
  if (isTie && Number(text.at(-1)) % 2 === 1) text = size.toFixed(digits + 1).replace(/\.?5$/, "");
  return x < 0 || Object.is(x, -0) ? `-${text}` : text;
}

/** Python's `round`. */
export function roundHalfEven(x: number, digits = 0): number {
  if (!Number.isFinite(x) || digits > 20) return x;
  return digits < 0 ? roundHalfEven(x / 10 ** -digits) * 10 ** -digits : Number(fixed(x, digits));
}

/** Python's `str` of a float, such as `21.0` or `1e-05`. */
export function printFloat(x: number): string {
  if (Number.isNaN(x)) return "nan";
  if (!Number.isFinite(x)) return x < 0 ? "-inf" : "inf";
  const size = Math.abs(x);
  if (size >= 1e16 || (size < 1e-4 && size > 0)) return x.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
  return Number.isInteger(x) ? fixed(x, 1) : String(x);
}

/** Python's `float` of a string, or `undefined`. Unlike `Number`, it takes neither blanks nor `0x10`. */
export function readFloat(text: string): number | undefined {
  const word = text.trim().toLowerCase();
  if (/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/.test(word)) return Number(word);
  if (/^[+-]?inf(inity)?$/.test(word)) return word.startsWith("-") ? -Infinity : Infinity;
  return /^[+-]?nan$/.test(word) ? Number.NaN : undefined;
}

const BASE_PREFIXES: Record<number, string> = { 2: "0b", 8: "0o", 16: "0x" };

/** Python's `int` of a string of up to 128 digits, or `undefined`. */
export function readInteger(text: string, base: number): bigint | undefined {
  const [, sign, word = ""] = /^([+-]?)([0-9a-z]{1,128})$/.exec(text.trim().toLowerCase()) ?? [];
  const digits = [...word.replace(BASE_PREFIXES[base] ?? "", (prefix, at) => (at === 0 ? "" : prefix))];
  const values = digits.map((digit) => Number.parseInt(digit, base));
  if (values.length === 0 || values.some(Number.isNaN)) return undefined;
  const size = values.reduce((sum, value) => sum * BigInt(base) + BigInt(value), 0n);
  return sign === "-" ? -size : size;
}
