/** Every relative link in the manual leads to a file, and every anchor to a heading. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { packagePath } from "../src/kernel/paths.js";

const prose = (page: string): string => readFileSync(packagePath(page), "utf8").replace(/^```[\s\S]*?^```/gm, "");

/** GitHub's anchor for each heading: lower case, no punctuation, and a dash for each space. */
const anchorsOf = (page: string): string[] =>
  (prose(page).match(/(?<=^#+ ).+/gm) ?? []).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );

const linksOf = (page: string): string[] =>
  prose(page)
    .replace(/`[^`\n]*`/g, "")
    .match(/(?<=\]\()(?![a-z]+:)[^)\s]+/g) ?? [];

function resolves(page: string, link: string): boolean {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(page), path) : page;
  return existsSync(packagePath(target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

const manual = readdirSync(packagePath("docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

it("every relative link and anchor in README.md and docs/ resolves", () => {
  const links = ["README.md", ...manual].flatMap((page) => linksOf(page).map((link) => ({ page, link })));
  expect(links).toContainEqual({ page: "README.md", link: "docs/chat.md" });
  expect(links.filter(({ page, link }) => !resolves(page, link))).toEqual([]);
});
