import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Workspace } from "../../src/toolbox/workspace.js";
import { tempFolder } from "../support/basics.js";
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

describe("the workspace rule", () => {
  it("failure mode 40: every tool refuses every way out", async () => {
    const { folder, other } = tree();
    const { call } = await startMote({ SHELL_ALLOW: ["touch"] }, { folder });
    const paths = ["out/new", "out/secret", "out/a/b", "dangling", "dangling/a", "../ws-other/new", "out/../new"];
    for (const path of [...paths, "none/../out/new", "loop", join(other, "new")]) {
      const calls = {
        read_file: { path },
        write_file: { path, content: "x" },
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
    const workspace = new Workspace(join(folder, "workspace"));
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
