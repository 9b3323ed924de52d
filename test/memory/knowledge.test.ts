import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { extract } from "../../src/memory/knowledge/reading/extract.js";
import { joinLines, passagesOf, WEIGHT_MAX, weightOf } from "../../src/memory/knowledge/reading/passages.js";
import { readText } from "../../src/memory/knowledge/reading/text.js";
import { tempFolder } from "../support/basics.js";

function read(lines: string[], isMarkdown = true): string[] {
  const { passages } = passagesOf(readText(lines.join("\n"), isMarkdown).blocks);
  return passages.map(({ section, text }) => `[${section}] ${text}`);
}

async function textsIn(bytes: Buffer): Promise<string[]> {
  const path = join(tempFolder(), "a.md");
  writeFileSync(path, bytes);
  return (await extract(path, () => {})).passages.map(({ section, text }) => `[${section}] ${text}`);
}

describe("the sections of a document", () => {
  it("come from both kinds of Markdown heading, and not from code", () => {
    const lines = [
      "---",
      "title: Boiler",
      "---",
      "# Guide",
      "## Care ##",
      "### Valve",
      "Turn it **slowly**.",
      "```sh",
      "# drain",
      "```",
      "Faults",
      "---",
      "See [the list](faults.md).",
    ];
    expect(read(lines)).toEqual(["[Care › Valve] Turn it slowly.\n# drain", "[Faults] See the list."]);
    expect(readText(lines.join("\n"), true).title).toBe("Boiler");
  });

  it("come from lines of plain text that look like headings", () => {
    const lines = [
      "CLEANING",
      "Wipe the seal.",
      "",
      "2.1 Descaling",
      "1. Fill the tank.",
      "2. Press start",
      "",
      "故障排除",
      "",
      "先断电。",
    ];
    expect(read(lines, false)).toEqual([
      "[CLEANING] Wipe the seal.",
      "[2.1 Descaling] 1. Fill the tank.\n2. Press start",
      "[2.1 Descaling › 故障排除] 先断电。",
    ]);
  });

  it("lose no short line that has nothing under it", () => {
    expect(read(["Stopcock under the sink", "", "Fuses in the hall", "", "Meter in the shed"], false).join()).toMatch(
      /Stopcock.*Fuses.*Meter/,
    );
  });
});

describe("a passage", () => {
  it("is one row of a table, with the names of its columns, or one fault of a list", () => {
    expect(
      read([
        "| Code | Cause |",
        "|:--|--|",
        "| E1 | No water |",
        "| E2 | |",
        "",
        "F3 Too hot,",
        "so wait.",
        "F4 Too cold",
      ]),
    ).toEqual(["[] Code: E1 | Cause: No water", "[] Code: E2", "[] F3 Too hot, so wait.", "[] F4 Too cold"]);
  });

  it.each([
    ["Rinse the mesh, e.g. with a brush, at 1.5 bar.", " "],
    ["请先关闭电源，然后取出过滤器。", ""],
  ])("ends where a sentence does: %s", (sentence, gap) => {
    const { passages } = passagesOf([{ kind: "paragraph", text: (sentence + gap).repeat(30) }]);
    expect(passages.length).toBeGreaterThan(2);
    for (const { text } of passages) expect(text.replaceAll(sentence, "").trim()).toBe("");
  });

  it.each([
    ["tempera-", "ture", "temperature"],
    ["Wi-", "Fi", "Wi-Fi"],
    ["Ein-", "und Ausgang", "Ein- und Ausgang"],
    ["排水", "泵", "排水泵"],
  ])("joins the lines %s and %s", (first, second, joined) => {
    expect(joinLines(first, second)).toBe(joined);
  });

  it("is never too long, and the passages together lose no character", () => {
    const word = fc.constantFrom("pump ", "Hose. ", "水", "。", "𠮷", "x".repeat(500), "1.5 ");
    const property = fc.property(fc.array(word, { maxLength: 300, size: "max" }), (words) => {
      const text = `A ${words.join("")}`;
      const texts = passagesOf([{ kind: "paragraph", text }]).passages.map((passage) => passage.text);
      expect(texts.join("").replace(/\s/g, "")).toBe(text.replace(/\s/g, ""));
      expect(Math.max(...texts.map(weightOf))).toBeLessThanOrEqual(WEIGHT_MAX);
    });
    fc.assert(property, { seed: 7, numRuns: 8 });
  });
});

describe("a text file", () => {
  const text = "# Größe\r\n\r\nCafé: 5 €.\r\n";
  it.each([
    ["UTF-8 with a mark", Buffer.from(`\uFEFF${text}`)],
    ["UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["Windows-1252", Buffer.from(text.replace("€", "\x80"), "latin1")],
  ])("reads the same in %s", async (_, bytes) => {
    expect(await textsIn(bytes)).toEqual(["[Größe] Café: 5 €."]);
  });

  it("reads in GBK", async () => {
    expect(await textsIn(Buffer.from("c7ebb9d8b1d5b5e7d4b4a1a3", "hex"))).toEqual(["[] 请关闭电源。"]);
  });

  it("is refused in an encoding that would be misread", async () => {
    await expect(textsIn(Buffer.from("edeef7fcfe20e4ede5ec20f3f2f0eeec", "hex"))).rejects.toThrow("Save it as UTF-8");
  });
});
