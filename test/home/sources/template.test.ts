import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { compile, readJson, TemplateError } from "../../../src/home/sources/template/index.js";
import { writeJson } from "../../../src/home/sources/template/json.js";
import { CASES, FAILS, MESSAGE } from "./template-cases.js";

const VARIABLES = ["value", "value_json"];
const render = (source, value = MESSAGE) => compile(source, VARIABLES)({ value, value_json: readJson(value) });

describe("templates", () => {
  it.each(CASES)("renders %s as Home Assistant does", (source, expected) => {
    const template = compile(source, VARIABLES);
    const run = () => template({ value: MESSAGE, value_json: readJson(MESSAGE) });
    if (expected === FAILS) expect(run).toThrow(TemplateError);
    else expect(run()).toBe(expected);
  });

  it.each([
    ["{% for x in value_json %}{{ x }}{% endfor %}", "{% for %} is not supported"],
    ["{{ states('sensor.a') }}", 'the function "states" is not supported'],
    ["{{ this.state }}", 'the variable "this" is not available'],
    ["{{ value | regex_replace('a', 'b') }}", 'the filter "regex_replace" is not supported'],
    ["{{ value is match('a') }}", 'the test "match" is not supported'],
    ["{{ value.constructor('x') }}", 'the method "constructor" is not supported'],
    ["{{ value | __proto__ }}", 'the filter "__proto__" is not supported'],
    ["{{ value | round(places=1) }}", 'the argument "places" of round'],
    ["{{ value | lower(1) }}", "too many arguments"],
    ["{{ value", "a tag is not closed"],
    ["{{ 'a }}", "cannot read"],
    ["{{ }}", "expected a value"],
    ["{% if value %}a", "endif"],
    ["a{% endif %}", "{% endif %} has no {% if %}"],
    ["{# a", "a comment is not closed"],
    [`{{ ${"(".repeat(99)}1${")".repeat(99)} }}`, "nested too deeply"],
    [`{{ ${"not ".repeat(99)}1 }}`, "nested too deeply"],
    ["{% if 1 %}".repeat(99), "nested too deeply"],
    [`{{ 1${"+1".repeat(2000)} }}`, "more than 4000 parts"],
    ["a".repeat(17_000), "longer than 16384"],
  ])("refuses case %# when compiling, with a reason", (source, reason) => {
    expect(() => compile(source, VARIABLES)).toThrow(reason);
  });

  it.each([
    ["a doubled text", `{% set a = value %}${"{% set a = a ~ a %}".repeat(60)}{{ a }}`],
    ["a doubled list", `{% set a = 1 %}${"{% set a = [a, a] %}".repeat(60)}{{ a }}`],
    ["a deep list", `{% set a = 1 %}${"{% set a = [[[[[[[[a]]]]]]]] %}".repeat(30)}{{ a }}`],
    ["a repeated text", "{{ 'a' * 10 ** 12 }}"],
    ["a product of texts", "{{ ('a' * 99999) | replace('a', 'b' * 99999) }}"],
    ["a repeated field", "{{ ('{0}' * 9999).format('b' * 99999) }}"],
    ["a tower of powers", "{{ 9 ** 99 ** 99 ** 99 }}"],
  ])("stops %s", (_, source) => {
    expect(() => render(source)).toThrow(TemplateError);
  });

  it("reaches no JavaScript property, and takes __proto__ as a plain key", () => {
    expect(render("{{ value_json.__proto__.a }}{{ value.__proto__ }}{{ [].length }}", '{"__proto__":{"a":1}}')).toBe(
      "1",
    );
    expect(render("{% if false %}{% set constructor = 1 %}{% endif %}{{ constructor }}")).toBe("");
  });

  it("compiles a template once, and keeps nothing from one run to the next", () => {
    const source = "{% if value %}{% set seen = value %}{% endif %}{{ seen }}";
    expect(compile(source, VARIABLES)).toBe(compile(source, ["value"]));
    expect([render(source, "a"), render(source, "")]).toEqual(["a", ""]);
    expect(() => compile(source, ["position"])).toThrow('"value"');
  });

  it("reads any JSON as JSON.parse does", () => {
    const agrees = (text) => {
      expect(JSON.parse(writeJson(readJson(text), "compact"))).toEqual(JSON.parse(text));
    };
    fc.assert(fc.property(fc.json({ maxDepth: 4, stringUnit: "binary" }), agrees), { seed: 1, numRuns: 500 });
    expect(readJson(`${"[".repeat(9999)}${"]".repeat(9999)}`)).toBeUndefined();
  });

  const onlyFailsProperly = (source, message) => {
    try {
      expect(render(source, message)).toBeTypeOf("string");
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
    }
  };

  it("fails only with a TemplateError on a damaged template", () => {
    const pieces = fc.constantFrom(...CASES.flatMap(([source]) => source.match(/\w+|\S{1,2}/g)), "", "\\");
    const edit = fc.tuple(fc.nat(120), fc.nat(4), fc.oneof(pieces, fc.string({ unit: "binary", maxLength: 3 })));
    const damaged = fc
      .tuple(fc.constantFrom(...CASES), fc.array(edit, { maxLength: 3 }))
      .map(([[source], edits]) =>
        edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), source),
      );
    fc.assert(fc.property(damaged, fc.oneof(fc.constant(MESSAGE), fc.json()), onlyFailsProperly), {
      seed: 2,
      numRuns: 3000,
    });
  });

  it("fails only with a TemplateError on any operation over any values", () => {
    const atom = fc.constantFrom(
      ...`0 1 -1 37 -400 0.5 1e308 1e999 (1e999-1e999) 10**70 '' 'a,b' '%5d' '{:.9f}' none true [] [1,'a'] {1:2} value value_json value_json.x`.split(
        " ",
      ),
    );
    const calls = [
      ..."+ - * / // % ** ~ < == in".split(" ").map((operator) => (a, b) => `${a} ${operator} ${b}`),
      ..."round int multiply replace truncate format iif min"
        .split(" ")
        .map((name) => (a, b, c) => `${a} | ${name}(${b}, ${c})`),
      ..."round trim join from_json bitwise_and".split(" ").map((name) => (a, b) => `${a} | ${name}(${b})`),
      ..."abs sum tojson title last int".split(" ").map((name) => (a) => `${a} | ${name}`),
      ..."split replace get format".split(" ").map((name) => (a, b, c) => `(${a}).${name}(${b}, ${c})`),
      (a, b, c) => `(${a})[${b}::${c}]`,
      (a, b) => `(${a})[${b}]`,
    ];
    const over = (inner) =>
      fc.tuple(fc.constantFrom(...calls), inner, inner, atom).map(([call, ...parts]) => `(${call(...parts)})`);
    const source = over(fc.oneof({ arbitrary: atom, weight: 3 }, over(atom))).map((body) => `{{ ${body} }}`);
    fc.assert(fc.property(source, fc.constant(MESSAGE), onlyFailsProperly), { seed: 3, numRuns: 8000 });
  });
});
