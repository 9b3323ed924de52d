import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";

const folder = packagePath("dist", "console");
const names = readdirSync(folder);
const read = (name) => readFileSync(join(folder, name));

test("the whole console is under 100 KB gzipped", () => {
  expect(names).toEqual(expect.arrayContaining(["index.html", "main.js", "style.css", "sw.js"]));
  expect(names.reduce((sum, name) => sum + gzipSync(read(name)).length, 0)).toBeLessThan(100_000);
});

test("all that the page and the manifest name is in the folder, and in the service worker's list", () => {
  const linked = [...`${read("index.html")}${read("manifest.webmanifest")}`.matchAll(/(?:href|src)"?[=:] ?"(.*?)"/g)];
  expect(linked.length).toBeGreaterThan(5);
  for (const [, path] of linked) {
    expect(names).toContain(path.slice(1));
    expect(read("sw.js").toString()).toContain(JSON.stringify(path));
  }
});

test("no view turns text into markup", () => {
  const sources = readdirSync(packagePath("console"), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  const isGuilty = (name) => /(inner|outer|Adjacent)HTML/i.test(readFileSync(packagePath("console", name), "utf8"));
  expect(sources).toContain("main.tsx");
  expect(sources.filter(isGuilty)).toEqual([]);
});
