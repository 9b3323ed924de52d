import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSuites } from "../../bench/harness/cases.js";
import { sample } from "../../bench/harness/sample.js";
import { tempFolder } from "../support/basics.js";

function caseFile(...cases) {
  const folder = tempFolder();
  for (const name of ["cases", "homes"]) mkdirSync(join(folder, name));
  for (const language of ["en", "de"]) {
    const home = { language, areas: [], entities: [{ id: "switch.pump", name: "Pump", state: "off" }] };
    writeFileSync(join(folder, "homes", `${language}.json`), JSON.stringify(home));
  }
  const file = join(folder, "cases", "some.jsonl");
  writeFileSync(file, cases.map((one) => JSON.stringify({ home: "en", kind: "a", say: "hello", ...one })).join("\n"));
  return file;
}

test("cases are grouped by home, and chosen by language and kind", () => {
  const files = [caseFile({}, { home: "de" }, { kind: "b" })];
  const counts = (selection) => loadSuites(files, selection).map(({ name, cases }) => `${name} ${cases.length}`);
  expect(counts({})).toEqual(["en 2", "de 1"]);
  expect(counts({ english: true })).toEqual(["en 2"]);
  expect(counts({ kinds: ["b"] })).toEqual(["en 1"]);
});

test("a case about an entity that its home lacks is refused", () => {
  const file = caseFile({}, { expect: { "switch.pmup": { state: "on" } } });
  expect(() => loadSuites([file])).toThrow("line 2: the home en has no switch.pmup");
});

test("a sample is the same each time, and takes from every kind", () => {
  const cases = [..."aaaaaaaabbbc"].map((kind, n) => ({ kind, say: String(n) }));
  const chosen = sample(cases, 5);
  expect(chosen.map(({ kind }) => kind).sort()).toEqual([..."aabbc"]);
  expect(sample(cases, 5)).toEqual(chosen);
});
