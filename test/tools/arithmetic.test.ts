import fc from "fast-check";
import { expect, test } from "vitest";
import { calculate } from "../../tools/arithmetic/evaluate.js";

test.each([
  ["0.1 + 0.2", "= 0.3"],
  ["9007199254740993 * 3", "= 27021597764222979"],
  ["2^100", "= 1267650600228229401496703205376"],
  ["-2^2 + 2^3^2", "= 508"],
  ["2 ** -2", "= 0.25"],
  ["1/3 + 1/6", "= 0.5"],
  ["10 / 3", "= 10/3, about 3.33333333333"],
  ["1,250,000 × 1.5e-3 =", "= 1875"],
  ["15% of 80", "= 12"],
  ["80 + 15%", "= 92"],
  ["10% + 20%", "= 0.3"],
  ["17 % 5", "= 2"],
  ["20 percent off 45", "= 36"],
  ["3(4 - 6)", "= -6"],
  ["20!", "= 2432902008176640000"],
  ["the square root of 6.25", "= 2.5"],
  ["sqrt(2)", "is about 1.41421356237"],
  ["cbrt(-27) + round(-2.5)", "= -6"],
  ["(-1)^1000001", "= -1"],
  ["two hundred and five times twenty-one", "= 4305"],
  ["three quarters of 2 million", "= 1500000"],
  ["half of one point five", "= 0.75"],
  ["subtract 4 plus 1 from 12", "= 7"],
  ["take 4 away from 12", "= 8"],
  ["add 3, 4 and 5", "= 12"],
  ["100 - 100", "= 0"],
])("%s %s", (sum, answer) => expect(calculate(sum).slice(-answer.length)).toBe(answer));

test.each([
  ["1 / (2 - 2)", "by zero"],
  ["0^-1", "by zero"],
  ["9^9^9", "1,200 digits"],
  ["1e999999999", "1,200 digits"],
  ["100000!", "1,200 digits"],
  ["sqrt(-4)", "cannot|negative"],
  ["1,5 + 2", 'cannot read ","'],
  ["2 3", 'cannot read "3"'],
  ["(1 + 2", "ends too soon"],
  ["process.exit(1)", 'cannot read "process"'],
])("%s is refused: %s", (sum, cause) => expect(() => calculate(sum)).toThrow(new RegExp(cause)));

test("whole numbers come out as BigInt has them", () => {
  const big = fc.bigInt({ min: -(10n ** 40n), max: 10n ** 40n });
  const agrees = (a, b, c) => calculate(`${a} - ${b} * ${c}`).endsWith(` = ${a - b * c}`);
  fc.assert(fc.property(big, big, big, agrees), { seed: 6 });
});

test("any run of signs gives an answer or a worded refusal", () => {
  const sums = fc.array(fc.constantFrom(..."0 1 7 99 .5 + - * / ^ % ! ( ) sqrt pi mod of".split(" ")), {
    maxLength: 9,
  });
  const ends = (tokens) => {
    try {
      return / (=|about) -?\d/.test(calculate(tokens.join(" ")));
    } catch (error) {
      return error.code === "invalid";
    }
  };
  fc.assert(fc.property(sums, ends), { seed: 6, numRuns: 3000 });
});
