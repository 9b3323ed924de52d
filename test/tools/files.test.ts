import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import picomatch from "picomatch";
import { describe, expect, it } from "vitest";
import { Workspace } from "../../src/toolbox/workspace.js";
import { readTool } from "../../tools/files/read.js";
import { applyEdits, reverseEdit } from "../../tools/files/replace.js";
import { fakeClock, tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";

/** `workspace` is a link to `ws`, whose sibling `ws-other` must stay out of reach. */
function tree() {
  const folder = realpathSync(tempFolder());
  const [ws, other] = [join(folder, "ws"), join(folder, "ws-other")];
  mkdirSync(join(ws, "sub"), { recursive: true });
  mkdirSync(other);
  writeFileSync(join(other, "secret"), "private");
  symlinkSync(ws, join(folder, "workspace"));
  const links = { out: other, in: "sub", dangling: join(other, "new"), loop: "loop" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(ws, name));
  return { folder, ws, other };
}

/** A runtime on `tree()` with these files in it. `text` gives what a call said. */
async function withFiles(files, settings, options) {
  const { folder, ws } = tree();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(ws, path)), { recursive: true });
    writeFileSync(join(ws, path), content);
  }
  const mote = await startMote({ TOOL_RATE_MAX: 99, ...settings }, { folder, ...options });
  const text = async (...call) => (await mote.call(...call)).text;
  return { ...mote, ws, text, held: (path, encoding = "utf8") => readFileSync(join(ws, path), encoding) };
}

describe("the workspace rule", () => {
  it("failure mode 40: every tool refuses every way out", async () => {
    const { folder, other } = tree();
    const { call } = await startMote({ SHELL_ALLOW: ["touch"] }, { folder });
    const paths = ["out/new", "out/secret", "out/a/b", "dangling", "dangling/a", "../ws-other/new", "out/../new"];
    for (const path of [...paths, "none/../out/new", "loop", join(other, "new")]) {
      const calls = {
        read_file: { path },
        write_file: { path, content: "x" },
        edit_file: { path, old_string: "private", new_string: "x" },
        list_dir: { path },
        glob_files: { pattern: `${path}/*` },
        grep_files: { pattern: "private", path },
        job_start: { command: `touch ${path}` },
        run_shell: { command: `touch ${path}` },
      };
      for (const [name, args] of Object.entries(calls)) {
        const text = expect.stringMatching(/^Refused: .* outside the workspace/);
        expect(await call(name, args), `${name} ${path}`).toMatchObject({ outcome: "refused", text });
      }
    }
    expect(readdirSync(other)).toEqual(["secret"]);
  });

  it("failure mode 40: a linked root, and links that stay inside, work", async () => {
    const { folder, ws } = tree();
    const { call } = await startMote({}, { folder });
    expect((await call("write_file", { path: "in/new/..a", content: "x" })).text).toBe("Wrote 1 byte to in/new/..a.");
    expect(readFileSync(join(ws, "sub/new/..a"), "utf8")).toBe("x");
    expect((await call("read_file", { path: "sub/../in/new/..a" })).text).toBe("x");
    expect((await call("run_shell", { command: "ls in" })).text).toBe("new");
  });

  it("agrees with the kernel about any path", () => {
    const { folder, ws } = tree();
    const workspace = new Workspace(join(folder, "workspace"), { FILE_BLOCK: [] });
    const isInside = (path) => `${path}/`.startsWith(`${ws}/`);
    const part = fc.constantFrom(
      "..",
      ".",
      "",
      "sub",
      "in",
      "out",
      "dangling",
      "loop",
      "new",
      "ws",
      "ws-other",
      "secret",
    );
    const property = fc.property(fc.array(part, { maxLength: 6 }), (parts) => {
      const path = [".", ...parts].join("/");
      const found = workspace.find(path);
      if (existsSync(`${ws}/${path}`)) {
        const real = realpathSync.native(`${ws}/${path}`);
        expect(found).toBe(isInside(real) ? real : undefined);
      } else if (found) {
        expect(isInside(found)).toBe(true);
        expect(found.slice(ws.length)).not.toMatch(/^\/(in|out|dangling|loop)(\/|$)/);
      }
    });
    fc.assert(property, { seed: 40, numRuns: 1000 });
  });
});

describe("the file tools", () => {
  it("reads multi-byte text in pieces, through the pool, losing nothing", async () => {
    const { call, runtime } = await startMote({ TOOL_OUTPUT_MAX_KB: 1 });
    const content = "aé€😀".repeat(500);
    await call("write_file", { path: "a.txt", content });
    let whole = "";
    for (let offset = 0; !Number.isNaN(offset); ) {
      const [piece, footer] = (await call("read_file", { path: "a.txt", offset })).text.split("\n");
      whole += piece;
      offset = Number(footer?.match(/"offset": (\d+)/)[1]);
    }
    expect(whole).toBe(content);
    expect(runtime.pool.usage).toMatchObject({ used: 0, peak: 1 });
  });

  it("says what is wrong with a file that it cannot show", async () => {
    const { folder, ws } = tree();
    const { call } = await startMote({ TOOL_OUTPUT_MAX_KB: 1 }, { folder });
    writeFileSync(join(ws, "latin"), Buffer.from("é ".repeat(2000), "latin1"));
    writeFileSync(join(ws, "binary"), Buffer.alloc(9));
    const read = async (path, offset) => (await call("read_file", { path, offset })).text;
    expect(await read("latin")).toContain('"offset": 1024');
    expect(await read("latin", 5000)).toContain("has only 4000 bytes");
    expect(await read("binary")).toContain("not a UTF-8 text file");
    expect(await read("sub")).toContain("not a plain file");
    expect(await read("latin/a")).toContain('There is no file "latin/a"');
    expect((await call("write_file", { path: "folder/", content: "" })).outcome).toBe("refused");
  });

  it("asks before overwriting, even a file that appears at the last moment, and can undo", async () => {
    const { call } = await startMote();
    const write = (content, approve) => call("write_file", { path: "a", content }, { approve });
    const both = await Promise.all([write("one", false), write("one", false)]);
    expect(both.map(({ outcome }) => outcome).sort()).toEqual(["done", "refused"]);
    expect(await write("two", false)).toMatchObject({ needsApproval: true });
    const [undo] = (await write("two", true)).undo;
    await call(undo.name, undo.args);
    expect((await call("read_file", { path: "a" })).text).toBe("one");
  });
});

describe("reading and writing", () => {
  it("reads a range of lines, from any encoding and under openvela's paths", async () => {
    const utf16 = Buffer.from("\uFEFFone\r\ntwo\r\n", "utf16le");
    const long = Array.from({ length: 30_000 }, (_, n) => `${n + 1}\n`).join("");
    const { text } = await withFiles({ a: "\uFEFFone\ntwo\nthree", utf16, long }, { TOOL_OUTPUT_MAX_KB: 1 });
    const read = (path, start_line, end_line) => text("read_file", { path, start_line, end_line });
    expect(await read("/data/agent/a", 2)).toBe("two\nthree");
    expect(await read("a", undefined, 1)).toBe("one\n");
    expect(await read("utf16", 2, 9)).toBe("two\r\n");
    expect(await read("long", 29_998, 29_999)).toBe("29998\n29999\n");
    const offset = Number((await read("long", 20_000)).match(/in line 20170; .*"offset": (\d+)/)[1]);
    expect(offset).toBe(long.indexOf("20000\n") + 1024);
    expect(await read("a", 4)).toContain("has only 3 lines");
    expect(await read("a", 3, 2)).toContain("end_line comes before start_line");
    expect(await read("/data/agent/../a")).toContain("outside the workspace");
  });

  it("gives a skill for its openvela path, unless the workspace has that file", async () => {
    const { runtime, ws } = await withFiles({ "skills/own.md": "mine" });
    const list = async () => ["weather", "own"].map((name) => ({ name, body: `How to ${name}` }));
    const { config, pool } = runtime;
    const tool = readTool({ config, workspace: new Workspace(ws, config), skills: async () => ({ list }) });
    const read = (path) => tool.run({ path }, { output: () => pool.lease() });
    expect(await read("/data/agent/skills/weather.md")).toBe("How to weather");
    expect(await read("skills/own.md")).toBe("mine");
    await expect(read("skills/none.md")).rejects.toThrow("There is no file");
  });

  it("keeps a file's line endings and its read-only mode, and explains a path that cannot be", async () => {
    const { text, held, ws } = await withFiles({ dos: "a\r\n", kept: "a" });
    await text("write_file", { path: "dos", content: "b\n", append: true });
    expect(held("dos")).toBe("a\r\nb\r\n");
    chmodSync(join(ws, "kept"), 0o444);
    expect(await text("write_file", { path: "kept", content: "b" })).toContain("is read-only");
    expect(await text("edit_file", { path: "kept", old_string: "a", new_string: "b" })).toContain("is read-only");
    expect(await text("write_file", { path: "dos/a/b", content: "" })).toContain("goes through a file");
    expect(await text("write_file", { path: "~/a", content: "" })).toContain("outside the workspace");
  });

  it("finds text that only looks like a regular expression", async () => {
    const { text } = await withFiles({ a: "TODO(me): a+b" });
    for (const pattern of ["TODO(me)", "a+b"]) expect(await text("grep_files", { pattern })).toBe("a:1: TODO(me): a+b");
  });

  it("appends without asking, in the file's encoding", async () => {
    const { call, held } = await withFiles({ utf16: Buffer.from("\uFEFFa", "utf16le") });
    for (const path of ["new/a", "new/a", "utf16"]) {
      await call("write_file", { path, content: "é\n", append: true }, { approve: false });
    }
    expect([held("new/a"), held("utf16", "utf16le")]).toEqual(["é\né\n", "\uFEFFa\né\n"]);
  });
});

describe("editing", () => {
  it("keeps line endings, byte order mark and mode, takes text as it is, and can undo", async () => {
    const original = "\uFEFFone\r\ntwo\r\nthree\r\n";
    const { call, held, ws } = await withFiles({ a: original, b: Buffer.from(original, "utf16le") });
    chmodSync(join(ws, "a"), 0o777);
    for (const [path, encoding] of Object.entries({ a: "utf8", b: "utf16le" })) {
      const args = { path, old_string: "\ntwo\nthree", new_string: "\n$&\n$1" };
      expect((await call("edit_file", args, { approve: false })).needsApproval).toBe(true);
      const [undo] = (await call("edit_file", args)).undo;
      expect(held(path, encoding)).toBe("\uFEFFone\r\n$&\r\n$1\r\n");
      await call(undo.name, undo.args);
      expect(held(path, encoding)).toBe(original);
    }
    expect(statSync(join(ws, "a")).mode & 0o777).toBe(0o777);
  });

  it("makes all edits or none, and says why", async () => {
    const { text, held } = await withFiles({ a: "x,1\ny,2\nx,3\n", latin: Buffer.from("é x", "latin1") });
    const edit = (args) => text("edit_file", { path: "a", ...args });
    const first = { old_string: "y", new_string: "z" };
    expect(await edit({ edits: [first, { old_string: "x", new_string: "" }] })).toMatch(
      /^Nothing was changed: in edit 2 of 2, "x" occurs 2 times, on lines 1 and 3\./,
    );
    expect(await edit({ old_string: "y,2\nq", new_string: "" })).toContain("was not found. Its start is on line 2.");
    expect(await edit({ old_string: "y" })).toContain("Give old_string and new_string");
    expect(await edit({ path: "latin", old_string: "x", new_string: "y" })).toContain("not a UTF-8 text file");
    expect(held("a")).toBe("x,1\ny,2\nx,3\n");
    expect(await edit({ old_string: ",", new_string: " ", replace_all: true })).toBe("Made 3 replacements in a.");
    await edit({ edits: [first, { old_string: "z 2\n", new_string: "" }] });
    expect(held("a")).toBe("x 1\nx 3\n");
  });

  it("can reverse any small change", () => {
    const text = fc.string({ unit: fc.constantFrom("a", "aaaaaaaaaaaaaaaaaaaa", "\n", "😀", "😁"), minLength: 1 });
    const property = fc.property(text, text, (before, after) => {
      expect(applyEdits(after, [reverseEdit(before, after)]).text).toBe(before);
    });
    fc.assert(property, { seed: 6, numRuns: 300 });
  });
});

describe("listing and searching", () => {
  const files = { "a.txt": "Milk (2\neggs\n", "sub/b.txt": "milk\r\n", "sub/c.md": "tea", bin: "milk\0" };

  it("lists a folder or a prefix, and follows no link out or round", async () => {
    const { text, ws } = await withFiles(files);
    symlinkSync("..", join(ws, "sub/up"));
    expect(await text("list_dir", {})).toBe("a.txt\nbin\nin/\nsub/");
    expect(await text("list_dir", { prefix: "/data/agent/" })).toBe("a.txt\nbin\nsub/b.txt\nsub/c.md");
    expect(await text("list_dir", { prefix: "sub/b" })).toBe("sub/b.txt");
    expect(await text("list_dir", { path: "none" })).toContain('There is no folder "none"');
    expect(await text("glob_files", { pattern: "**/*.{txt,md}" })).toBe("a.txt\nsub/b.txt\nsub/c.md");
    expect(await text("glob_files", { pattern: "./in/*.md" })).toBe("in/c.md");
    expect(await text("glob_files", { pattern: "*.md" })).toBe("sub/c.md");
  });

  it("finds lines, taking a broken pattern as text and skipping what is binary", async () => {
    const { text } = await withFiles(files);
    expect(await text("grep_files", { pattern: "^milk|private", ignore_case: true })).toMatch(
      /^a.txt:1: Milk \(2\nsub\/b.txt:1: milk\n\[skipped 1 file: binary/,
    );
    expect(await text("grep_files", { pattern: "(2", path: "a.txt" })).toBe("a.txt:1: Milk (2");
    expect(await text("grep_files", { pattern: ".", glob: "*.md" })).toBe("sub/c.md:1: tea");
  });

  it("gives up on a catastrophic pattern while the event loop turns", async () => {
    const clock = fakeClock();
    const { text } = await withFiles({ a: `${"a".repeat(80)}!` }, { TOOL_TIMEOUT_S: 3600 }, { clock });
    let said;
    text("grep_files", { pattern: "(a+)+$", path: "a" }).then((result) => (said = result));
    while (!said) await clock.advance(5).then(() => new Promise(setImmediate));
    expect(said).toContain("takes too long to match");
  });
});

describe("FILE_BLOCK", () => {
  it("holds for every tool, by any spelling", async () => {
    const files = { ".env": "hush", "sub/.ssh/id": "hush", "sub/A.PEM": "hush", "open/ok": "hush-hush" };
    const { text, ws } = await withFiles(files, { SHELL_ALLOW: ["cat", "ls", "grep"] });
    symlinkSync(".env", join(ws, "alias"));
    symlinkSync("sub/.ssh", join(ws, "keys"));
    for (const path of ["./.env", "sub/../.env", "alias", "keys/id", "in/.ssh/new", "sub/A.PEM", "/data/agent/.env"]) {
      const calls = {
        read_file: { path },
        write_file: { path, content: "x", append: true },
        edit_file: { path, old_string: "hush", new_string: "x" },
        list_dir: { prefix: path },
        grep_files: { pattern: "hush", path },
        run_shell: { command: `cat ${path}` },
        job_start: { command: `grep -if${path} open/ok` },
      };
      for (const call of Object.entries(calls)) expect(await text(...call), `${call[0]} ${path}`).toMatch(/^Refused/);
    }
    expect(await text("glob_files", { pattern: "**" })).toBe("open/ok");
    expect(await text("grep_files", { pattern: "hush" })).toBe("open/ok:1: hush-hush");
    expect(await text("run_shell", { command: "ls -aR" })).not.toMatch(/env|ssh|PEM|id|alias|keys/);
    expect(await text("run_shell", { command: "grep -r open" })).toContain("blocked by FILE_BLOCK");
    expect(await text("run_shell", { command: "grep -r hush open" })).toBe("open/ok:hush-hush");
  });

  it("reads patterns as picomatch does, and covers what lies under a match", () => {
    const name = fc.constantFrom("a", "b", "ab", "a.b", ".a", "a+");
    const part = fc.oneof(name, fc.constantFrom("*", "a*", "*.b", "?", "[ab]", "{a,b}", "**/a"));
    const list = (each) => fc.array(each, { minLength: 1, maxLength: 3 });
    const property = fc.property(list(part), list(name), (parts, names) => {
      const pattern = parts.join("/");
      const fits = picomatch(pattern.includes("/") ? pattern : `**/${pattern}`, { dot: true });
      const isCovered = names.some((_, n) => fits(names.slice(0, n + 1).join("/")));
      expect(new Workspace("", { FILE_BLOCK: [pattern] }).blocks(names.join("/"))).toBe(isCovered);
    });
    fc.assert(property, { seed: 6, numRuns: 500 });
    expect(() => new Workspace("", { FILE_BLOCK: ["[z-a]"] }).blocks("a")).toThrow("broken pattern");
  });
});
