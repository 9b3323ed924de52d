import Fraction from "fraction.js";
import { clip, MoteError } from "../../src/api/index.js";
import { plainNotation } from "./notation.js";

/** About 1,200 digits. Past that, one sum could hold up the event loop. */
const BITS_MAX = 4096;
const DECIMALS_MAX = 12;
const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z]+|\S/g;

const invalid = (problem: string): MoteError => new MoteError("invalid", problem);
const bitsOf = ({ n, d }: Fraction): number => (n > d ? n : d).toString(16).length * 4;
const TOO_LARGE = "A number in that sum would have more than about 1,200 digits.";

/** Works a sum out as it reads it, in fractions of whole numbers of any size. */
class Sum {
  /** False once a root or a constant has been rounded. */
  isExact = true;
  #at = 0;

  readonly #functions = new Map<string, (value: Fraction) => Fraction>([
    ["sqrt", (value) => this.#power(value, new Fraction(1, 2))],
    ["cbrt", (value) => this.#power(value.abs(), new Fraction(1, 3)).mul(value.s)],
    ["abs", (value) => value.abs()],
    ["round", (value) => value.abs().round().mul(value.s)],
    ["floor", (value) => value.floor()],
    ["ceil", (value) => value.ceil()],
  ]);

  constructor(private readonly tokens: string[]) {}

  whole(): Fraction {
    const value = this.#sum();
    if (this.#at < this.tokens.length) throw this.#unexpected();
    return value;
  }

  #take(...wanted: string[]): string | undefined {
    return wanted.includes(this.tokens[this.#at] ?? "") ? this.tokens[this.#at++] : undefined;
  }

  #sum(): Fraction {
    let value = this.#product();
    for (let sign = this.#take("+", "-"); sign; sign = this.#take("+", "-")) {
      let term = this.#product();
      // "80 + 15%" is 92 on any pocket calculator.
      const isShare = this.tokens[this.#at - 1] === "%" && this.tokens[this.#at - 3] === sign;
      if (isShare && !this.tokens.slice(0, this.#at - 3).includes("%")) term = term.mul(value);
      value = bounded(sign === "+" ? value.add(term) : value.sub(term));
    }
    return value;
  }

  #product(): Fraction {
    let value = this.#signed();
    for (;;) {
      const operator = this.#take("*", "of", "/", "mod", "%") ?? (this.tokens[this.#at] === "(" && "*");
      if (!operator) return value;
      const other = this.#signed();
      if (operator === "*" || operator === "of") value = bounded(value.mul(other));
      else if (other.n === 0n) throw invalid("That divides by zero.");
      else value = bounded(operator === "/" ? value.div(other) : value.mod(other));
    }
  }

  #signed(): Fraction {
    const sign = this.#take("+", "-");
    if (sign) return sign === "-" ? this.#signed().neg() : this.#signed();
    let value = this.#atom();
    if (this.#take("!")) value = factorial(value);
    // Before a number, the sign is a remainder's.
    if (!/^[\d.(]/.test(this.tokens[this.#at + 1] ?? "") && this.#take("%")) value = value.div(100);
    return this.#take("^") ? this.#power(value, this.#signed()) : value;
  }

  #atom(): Fraction {
    const token = this.tokens[this.#at++] ?? "";
    const apply = this.#functions.get(token);
    if (apply) return apply(this.#atom());
    if (token === "pi") return this.#rounded(Math.PI);
    if (/^\.?\d/.test(token)) return this.#number(token);
    if (token !== "(") throw this.#unexpected(this.#at - 1);
    const value = this.#sum();
    if (!this.#take(")")) throw this.#unexpected();
    return value;
  }

  #number(text: string): Fraction {
    const [digits = "", exponent = "0"] = text.split("e");
    const [whole, decimals = ""] = digits.split(".");
    const shift = new Fraction(BigInt(exponent) - BigInt(decimals.length));
    return bounded(this.#power(new Fraction(10), shift).mul(BigInt(whole + decimals)));
  }

  #power(base: Fraction, exponent: Fraction): Fraction {
    if (base.n === 0n && exponent.s < 0) throw invalid("That divides by zero.");
    if (exponent.d === 1n) {
      if (base.n <= 1n && base.d === 1n) return base.pow(exponent.n === 0n ? 0n : 2n + (exponent.n % 2n));
      if (Number(exponent.n) * Math.max(1, bitsOf(base) - 4) > BITS_MAX) throw invalid(TOO_LARGE);
      return bounded(base.pow(exponent) ?? base);
    }
    if (base.s < 0) throw invalid("A negative number has no such root.");
    // The library finds roots by factoring, which takes for ever on a large prime.
    const [n, d] = [base.n, base.d].map((part) => exactRoot(part, exponent.d));
    if (n === undefined || d === undefined) return this.#rounded(base.valueOf() ** exponent.valueOf());
    return this.#power(new Fraction(n, d), exponent.mul(exponent.d));
  }

  #rounded(value: number): Fraction {
    if (!Number.isFinite(value)) throw invalid("That root is out of range.");
    this.isExact = false;
    return this.#number(value.toExponential());
  }

  #unexpected(at = this.#at): MoteError {
    const token = this.tokens[at];
    const what = token === undefined ? "The sum ends too soon" : `I cannot read "${clip(token, 20)}" there`;
    return invalid(`${what}. Use numbers, brackets, + - * / ^ % ! mod, pi, ${[...this.#functions.keys()].join(", ")}.`);
  }
}

function bounded(value: Fraction): Fraction {
  if (bitsOf(value) > BITS_MAX) throw invalid(TOO_LARGE);
  return value;
}

function exactRoot(value: bigint, degree: bigint): bigint | undefined {
  const guess = Math.round(Number(value) ** (1 / Number(degree)));
  return Number.isFinite(guess) && degree < BITS_MAX && BigInt(guess) ** degree === value ? BigInt(guess) : undefined;
}

function factorial({ s, n, d }: Fraction): Fraction {
  if (s < 0 || d !== 1n) throw invalid("Only a whole number from 0 up has a factorial.");
  let product = new Fraction(1);
  for (let factor = 2n; factor <= n; factor++) product = bounded(product.mul(factor));
  return product;
}

function decimalOf({ s, n, d }: Fraction, places: number): string {
  const digits = String((2n * n * 10n ** BigInt(places) + d) / (2n * d)).padStart(places + 1, "0");
  const point = digits.length - places;
  return `${s < 0 ? "-" : ""}${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, "");
}

/** "0.1 + 0.2 = 0.3", "1/3 = 1/3, about 0.333333333333" or "sqrt 2 is about 1.41421356237". */
export function calculate(expression: string): string {
  const sum = new Sum(plainNotation(expression).match(TOKEN) ?? []);
  const value = sum.whole();
  const said = clip(expression.replace(/[\s=?]+$/, ""), 200);
  const about = (): number => Number(Number(decimalOf(value, bitsOf(value) + DECIMALS_MAX)).toPrecision(DECIMALS_MAX));
  if (!sum.isExact) return `${said} is about ${about()}`;
  const hasEnd = 10n ** BigInt(bitsOf(value)) % value.d === 0n;
  return hasEnd ? `${said} = ${decimalOf(value, bitsOf(value))}` : `${said} = ${value.toFraction()}, about ${about()}`;
}
