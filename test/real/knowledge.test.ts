import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { deflateSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { extract } from "../../src/memory/knowledge/reading/extract.js";
import { tempFolder } from "../support/basics.js";
import { cli } from "../support/cli.js";
import { startMote } from "../support/mote.js";

const FIXTURES = packagePath("test", "fixtures", "knowledge");
const asker = { signal: new AbortController().signal, onStatus: () => {} };

function folderOf(files: Record<string, string | Buffer>): string {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

async function start(settings = {}, options = {}) {
  const mote = await startMote(settings, options);
  const search = async (query: string, role = "member") =>
    (await mote.call("knowledge_search", { query }, { role })).text;
  return { ...mote, search, knowledge: await mote.runtime.memory.knowledge() };
}

describe("a PDF", () => {
  const read = async (name: string) =>
    (await extract(join(FIXTURES, name), () => {})).passages.map(
      ({ page, section, text }) => `${page} [${section}] ${text}`,
    );

  it("from ReportLab has its bold headings and wrapped rows, and no header or footer", async () => {
    const passages = await read("reportlab.pdf");
    expect(passages).toContain(
      "2 [2 Troubleshooting] E24 | The drain hose is kinked or blocked | Straighten the hose and clear the pump cover of any debris.",
    );
    expect(passages[2]).toMatch(/^1 \[Cleaning the filter › Adding salt] The reservoir/);
    expect(passages.join()).not.toMatch(/user guide|Page \d/);
  });

  it("from Ghostscript has its hyphenated words whole", async () => {
    expect((await read("ghostscript.pdf"))[0]).toContain(
      "[1. Self-cleaning] Remove the shelves before the pyrolytic programme begins, because extraordinarily uncomfortable temperatures permanently discolour unprotected accessories.",
    );
  });

  it("from fpdf2 has the sections of its outline, which look like any other line", async () => {
    const passages = await read("fpdf.pdf");
    expect(passages[0]).toMatch(/^1 \[安装] 空调室内机\S+进入室内。$/);
    expect(passages[1]).toBe("1 [Remote control] The remote takes two AAA cells.");
  });

  it("reads in a Chinese font that it does not embed", async () => {
    expect(await read("chinese.pdf")).toContain("1 [日常保养] 每月运行一次筒清洁程序。");
  });
});

describe("knowledge", () => {
  it("names each unreadable document, reads the rest, and cites the right manual", async () => {
    const cut = readFileSync(join(FIXTURES, "reportlab.pdf")).subarray(0, 900);
    const docs = folderOf({
      "cut.pdf": cut,
      "blob.txt": Buffer.alloc(99, 1),
      "huge.txt": "a ".repeat(600_000),
      "photo.jpg": "",
    });
    cpSync(FIXTURES, docs, { recursive: true });
    symlinkSync(".", join(docs, "loop"));
    const { knowledge, search } = await start({ KNOWLEDGE_FILE_MAX_MB: 1 });
    expect(await search("salt")).toContain("no documents");
    const { added, skipped } = await knowledge.add([docs], asker);
    expect(added).toHaveLength(4);
    expect(skipped.map(({ path, reason }) => `${relative(docs, path)}: ${reason}`).sort()).toEqual(
      [
        /^blob.*binary/,
        /^cut.*damaged/,
        /^huge.*KNOWLEDGE_FILE_MAX_MB/,
        /^locked.*encrypted/,
        /^loop.*link/,
        /^scan.*OCR/,
      ].map((line) => expect.stringMatching(line)),
    );
    expect(await search("dishwasher E24")).toMatch(
      /^E24 \| The drain hose.*\(reportlab.pdf, 2 Troubleshooting, page 2\)/,
    );
    expect(await search("oven E24")).toMatch(/^E24 \| The door sensor/);
    expect(await search("dishwasher E24")).not.toContain("door sensor");
    expect(await search("dishwasher drain hose E25")).toContain("found nothing");
    expect(await search("giraffe migration")).toContain("found nothing");
    expect(await search("dishwasher E24", "guest")).not.toContain("hose");
    const caller = { channel: "test", sender: "a", chat: "a", role: "member", language: "zh" } as const;
    const [best] = await knowledge.recall("洗衣机排水超时", { caller, count: 1, signal: asker.signal });
    expect(best).toMatchObject({ source: "chinese.pdf, 故障排除, 第1页", untrusted: true });
  });

  it("ends the reading of a PDF that unpacks to too much, and goes on", async () => {
    const stream = deflateSync(Buffer.alloc(500 * 2 ** 20, " "), { level: 1 }).toString("latin1");
    const objects = [
      "<</Type/Catalog/Pages 2 0 R>>",
      "<</Type/Pages/Kids[3 0 R]/Count 1>>",
      "<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>",
      `<</Filter/FlateDecode/Length ${stream.length}>>stream\n${stream}\nendstream`,
    ];
    const pdf = `%PDF-1.4\n${objects.map((body, n) => `${n + 1} 0 obj\n${body}\nendobj\n`).join("")}trailer\n<</Root 1 0 R>>`;
    const docs = folderOf({ "a.pdf": Buffer.from(pdf, "latin1"), "b.txt": "The fuse is blue." });
    const { added, skipped } = await (await start()).knowledge.add([docs], asker);
    expect(skipped).toMatchObject([{ reason: expect.stringContaining("out of memory") }]);
    expect(added).toEqual([{ name: "b.txt", passages: 1 }]);
  });

  it("follows a folder as it changes, and keeps what an interrupted add has finished", async () => {
    const docs = folderOf({ "fridge/manual.md": "The lamp is amber.", "oven/manual.md": "The lamp is violet." });
    const { knowledge, search, folder } = await start();
    const stop = new AbortController();
    const onStatus = (status: string) => void (status.startsWith("Reading 2/") && stop.abort());
    await expect(knowledge.add([docs], { signal: stop.signal, onStatus })).rejects.toThrow("aborted");
    const told: string[] = [];
    const second = await knowledge.add([docs], { ...asker, onStatus: (status: string) => void told.push(status) });
    expect(second).toMatchObject({ added: [{ name: "oven/manual.md" }], unchanged: 1 });
    expect(told).toEqual(["Reading 2/2 manual.md"]);
    expect(await search("oven lamp")).toMatch(/^The lamp is violet. \(oven\/manual.md\)/);
    await expect(knowledge.remove("manual.md")).rejects.toThrow("fridge/manual.md or oven/manual.md");

    writeFileSync(join(docs, "oven/manual.md"), "The lamp is green.");
    rmSync(join(docs, "fridge"), { recursive: true });
    expect(await knowledge.add([docs], asker)).toMatchObject({
      added: [{ name: "manual.md" }],
      removed: ["fridge/manual.md"],
    });
    expect(await search("oven lamp")).toBe("The lamp is green. (manual.md)");
    rmSync(join(docs, "oven"), { recursive: true });
    expect((await knowledge.add([docs], asker)).skipped[0].reason).toContain("is kept");
    await knowledge.remove("manual.md");
    expect(readdirSync(join(folder, "knowledge"))).toEqual([]);
  });

  it("holds to KNOWLEDGE_PASSAGES_MAX", async () => {
    const docs = folderOf({
      "a.txt": "E1 Hot\n".repeat(6),
      "b.txt": "E2 Cold\n".repeat(5),
      "c.txt": "E3 Wet\n".repeat(4),
    });
    const { added, skipped } = await (await start({ KNOWLEDGE_PASSAGES_MAX: 10 })).knowledge.add([docs], asker);
    expect(added).toMatchObject([{ name: "a.txt" }, { name: "c.txt" }]);
    expect(skipped[0].reason).toContain("KNOWLEDGE_PASSAGES_MAX");
  });

  it("answers without the original, mends a damaged store and leaves a newer one alone", async () => {
    const docs = folderOf({ "boiler.md": "# Pressure\n\nKeep it at two bar." });
    const { run, serve, home } = cli();
    const added = await run(["knowledge", "add", relative(".", docs)]);
    expect(added).toMatchObject({ status: 0, stdout: expect.stringContaining("Added boiler.md: 1 passage.") });
    expect(added.stderr).toContain("Reading 1/1 boiler.md");
    rmSync(join(docs, "boiler.md"));
    const store = join(home, "knowledge", readdirSync(join(home, "knowledge")).sort()[0]);
    writeFileSync(store, "{");
    expect((await run("knowledge search boiler pressure")).stdout).toBe("Keep it at two bar. (boiler.md, Pressure)\n");

    const newer = '{"version":99,"data":{}}';
    writeFileSync(store, newer);
    writeFileSync(join(docs, "boiler.md"), "Changed.");
    await serve();
    expect(await run(["knowledge", "add", docs])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("Upgrade Mote"),
    });
    expect(readFileSync(store, "utf8")).toBe(newer);
  });
});
