/** Holds two pages of the manual to the tests that they cite. */
import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { packagePath } from "../src/kernel/paths.js";

/** A string that opens a call and is followed by a function or by options, unless the test is switched off. */
const TITLE = /(?<!\.(?:skip|todo))\(\s*(["'`])((?:(?!\1).)+)\1,\s*(?:async |\(|\{)/g;
const CITATION = /\[([^\]]+)\]\(\.\.\/(test\/[^)]+)\)/g;

const read = (path: string): string => readFileSync(packagePath(path), "utf8");
const titlesIn = (path: string): string[] => [...read(path).matchAll(TITLE)].map(([, , title]) => title);

it("docs/security.md cites a test in every row, and only tests that exist", () => {
  const page = read("docs/security.md");
  const bare = page.match(/^\|.*/gm).filter((row) => !/\.\.\/test\/|\| (Tests|-+) +\|$/.test(row));
  const gone = [...page.matchAll(CITATION)].filter(([, words, path]) =>
    titlesIn(path).every((title) => !title.includes(words)),
  );
  expect([...bare, ...gone.map(([citation]) => citation)]).toEqual([]);
});

it("docs/failure-modes.md has a test for every row, and a row for every such test", () => {
  const rows = read("docs/failure-modes.md").match(/(?<=^\| )\d+/gm);
  const labels = readdirSync(packagePath("test"), { recursive: true })
    .filter((name) => name.endsWith(".test.ts"))
    .flatMap((name) => titlesIn(`test/${name}`))
    .flatMap((title) => /^failure mode (\d+):/.exec(title)?.[1] ?? []);
  expect(new Set(labels)).toEqual(new Set(rows));
});
