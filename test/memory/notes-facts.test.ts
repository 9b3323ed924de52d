import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { against } from "../../src/memory/notes/facts.js";

const RELATIONS = { replaced: "conflict", merged: "same", both: undefined };
const pairs = readFileSync(new URL("notes-pairs.txt", import.meta.url), "utf8")
  .split("\n")
  .filter((line) => line.includes(" | "))
  .map((line) => line.split(" | "));

test("a newer note replaces one that conflicts, merges with its twin, and leaves what can hold beside it", () => {
  expect(pairs.length).toBeGreaterThanOrEqual(60);
  expect(pairs.filter(([label, older, newer]) => against(newer)(older) !== RELATIONS[label]).map(String)).toEqual([]);
});
