import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { explainLoss } from "../src/home/sources/home-assistant/endpoint.js";
import { sensorsOf } from "../src/home/sources/tasmota/sensors.js";
import { compile } from "../src/home/sources/template/index.js";
import { SYMBOLS } from "../src/kernel/config/kconfig.js";
import { packagePath } from "../src/kernel/paths.js";
import { parseYaml } from "../src/toolbox/openapi/yaml.js";
import { readDeclaration } from "../src/toolbox/sandbox/declaration.js";
import { Workspace } from "../src/toolbox/workspace.js";
import { PIECES_MAX, piecesOf } from "../src/understand/errands/pieces.js";
import { readIntent } from "../src/understand/prose/intent.js";
import { reflex } from "../src/understand/reflex.js";
import { lexiconOf } from "../src/understand/words/lexicon.js";
import { tempFolder, testConfig } from "./support/basics.js";
import { homeOf } from "./understand/support.js";

const read = (file) => readFileSync(packagePath(file), "utf8");
const [, table] = /^\| -+ .*\n((?:\|.*\n)+)/m.exec(read("docs/limits.md"));
const rows = table
  .split("\n")
  .filter((line) => line && !line.startsWith("| **"))
  .map((line) => {
    const [, , value, symbol] = line.split("|").map((cell) => cell.trim());
    const [, name, file] = /`([\w.]+)`(?:\]\(\.\.\/(.+)\))?/.exec(symbol);
    return { value, name, file };
  });

function constantIn(file, path) {
  const [name, key] = path.split(".");
  const [, expression] = new RegExp(`^(?:export )?const ${name} = (.+);`, "m").exec(read(file)) ?? [];
  return expression && new Function(`return (${expression})${key ? `.${key}` : ""}`)();
}

it("docs/limits.md gives each value as the code has it", () => {
  const wrong = rows.flatMap(({ value, name, file }) => {
    const [, digits, unit] = /^([\d,]+) ?(KB|MB|GB)?/.exec(value);
    const scale = unit && !/_[KM]B|MEGABYTES/.test(name) ? 1024 ** " KMG".indexOf(unit[0]) : 1;
    const actual = file ? constantIn(file, name) : SYMBOLS[name]?.default;
    return Number(digits.replaceAll(",", "")) * scale === actual ? [] : `${name} is ${actual}, not ${value}`;
  });
  expect(wrong).toEqual([]);
});

it("docs/limits.md has each setting that is a limit", () => {
  const listed = rows.flatMap(({ name, file }) => (file ? [] : name));
  expect(Object.keys(SYMBOLS).filter((name) => /_MAX(_|$)/.test(name) && !listed.includes(name))).toEqual([]);
});

const rooms = ["Kitchen", "Living Room", "Hall", "Master Bedroom", "Study", "Porch", "Garage", "Attic"];
const names = rooms.flatMap((room) => ["Ceiling Light", "Floor Lamp", "Wall Light"].map((one) => `${room} ${one}`));
const home = homeOf(names.map((name) => ["light", name]));

it("reads a command that names two dozen devices", () => {
  const list = `turn off the ${names.slice(1).join(", the ")} and the ${names[0]}`;
  const orders = names.map((name) => `turn off the ${name}`).join(" and ");
  for (const text of [list, orders]) expect(reflex(text, { home }).devices).toHaveLength(24);
});

it("does nothing about a number that overflows", () => {
  expect(reflex(`set the hall wall light to ${"1".repeat(400)}%`, { home })?.calls ?? []).toEqual([]);
});

it("takes a request with more parts than it reads to have a condition", () => {
  const isHedged = (count) => readIntent("Dance a jig. ".repeat(count), { home }).isHedged;
  expect([isHedged(3), isHedged(40)]).toEqual([false, true]);
});

it("runs a template with a long table or a long chain", () => {
  const codes = Array.from({ length: 400 }, (_, n) => n);
  const lookup = `{{ {${codes.map((n) => `'${n}': 'Error ${n}'`)}}[value] }}`;
  const chain = `{% if 0 %}${codes.map((n) => `{% elif value == '${n}' %}Error ${n}`).join("")}{% endif %}`;
  for (const source of [lookup, chain]) expect(compile(source, ["value"])({ value: "399" })).toBe("Error 399");
  expect(compile(`{{ 1${"+1".repeat(1990)} }}`, [])({})).toBe("1991");
});

it("keeps all of a large meter's readings, or names the limit", () => {
  const meter = (length) => ({ SML: Object.fromEntries(Array.from({ length }, (_, n) => [`r${n}`, n])) });
  expect(sensorsOf(meter(100))).toHaveLength(100);
  expect(() => sensorsOf(meter(257))).toThrow("more than 256 readings");
});

it("names the limit when Home Assistant sends too much", () => {
  const error = Object.assign(new Error("Max payload size exceeded"), { code: "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH" });
  expect(explainLoss("ha.test", true, error).message).toContain("more than 32 MB");
});

it("refuses deep YAML, an odd schema and an endless path in its own words", async () => {
  expect(() => parseYaml("{".repeat(3000), "a.yaml")).toThrow("a.yaml: it is nested too deeply.");
  const declare = (input) => () => readDeclaration(JSON.stringify({ description: "A tool.", input }), "a.js", "a");
  expect(declare({ type: "object", required: 1 })).toThrow("a value of the wrong type");
  expect(declare({ city: { toString: 1 } })).toThrow('city must be "string"');
  expect(new Workspace(tempFolder(), await testConfig()).find(`none${"/a".repeat(2100)}`)).toBeUndefined();
});

// Work that grew with the square of this would run into the test's time limit.
it("reads a long run of digits or dots", () => {
  expect(piecesOf(".".repeat(100_000))).toHaveLength(PIECES_MAX + 1);
  expect(lexiconOf("en").laterCue.test("1".repeat(400_000))).toBe(false);
});
