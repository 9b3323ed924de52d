import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MoteError } from "../../src/kernel/errors.js";
import { packagePath } from "../../src/kernel/paths.js";
import { readDeclaration } from "../../src/toolbox/sandbox/declaration.js";
import { evaluate } from "../../src/toolbox/sandbox/engine.js";
import { parseSkill } from "../../src/toolbox/skills/format.js";
import { SkillLibrary } from "../../src/toolbox/skills/library.js";
import { tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";

function put(folder, path, content) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content);
}

describe("the engine", () => {
  async function run(source, limits = {}) {
    const calls = [];
    const perform = async ({ name, json }) => {
      calls.push(name);
      return { isOk: name !== "locked", text: `${name} ${json}` };
    };
    const all = { cpuMs: 20_000, memoryMb: 2, outputKb: 1, argumentsKb: 1, ...limits };
    return { ...(await evaluate({ mode: "code", source, file: "code" }, all, perform)), calls };
  }

  it.each([
    ["const a = await 2; a * 3", "6"],
    ["if (true) return { a: [1n, new Set([2])] } // the end", '{"a":["1",[2]]}'],
    ["tools.a({ n: 1 })", 'a {"n":1}'],
    ["(await Promise.all([tools.a(), tools.b()])).join()", "a {},b {}"],
    ["try { await tools.locked() } catch ({ message }) { 'no: ' + message }", "no: locked {}"],
    ["new Uint8Array(1.5e6).length", "1500000"],
    ["console.log.constructor.constructor('return typeof process + typeof require')()", "undefinedundefined"],
  ])("gives the value of %s", async (source, text) => {
    expect(await run(source)).toMatchObject({ isOk: true, text });
  });

  it.each([
    "for (;;) try { for (;;); } catch {}",
    "/(a+)+$/.test('a'.repeat(60) + 'b')",
    "const again = () => void Promise.resolve().then(again); again()",
  ])("stops %s at the time limit", async (source) => {
    const ending = await run(source, { cpuMs: 30, memoryMb: 64 });
    expect(ending).toMatchObject({ isOk: false, text: expect.stringContaining("SANDBOX_CPU_MS") });
  });

  it.each([
    ["const all = []; for (;;) try { all.push(Array(500).fill(0)) } catch {}", "SANDBOX_MEMORY_MB"],
    ["new Uint8Array(4e6)", "SANDBOX_MEMORY_MB"],
    ["new ArrayBuffer(2 ** 31 - 1)", "SANDBOX_MEMORY_MB"],
    ["(function down() { down() })()", "stack limit"],
    ["JSON.parse('['.repeat(1e5))", "stack limit"],
    ["for (;;) console.log('flood')", "TOOL_OUTPUT_MAX_KB"],
    ["tools.a({ text: 'x'.repeat(2000) })", "TOOL_INPUT_MAX_KB"],
    ["for (;;) await tools.a()", "100 tool calls"],
    ["await new Promise(() => {})", "never settles"],
    ["tools.locked(); 'done'", "not awaited. locked"],
    ["\n\nawait tools.locked()", "code:3: locked"],
    ["1 +\n)", "code:2: SyntaxError"],
    ...["require('fs')", "await import('node:fs')", "import * as os from 'os'", "process.env", "fetch", "std.open"].map(
      (source) => [source, "no modules, timers or host"],
    ),
  ])("ends %j with %j", async (source, cause) => {
    expect(await run(source)).toMatchObject({ isOk: false, text: expect.stringContaining(cause) });
  });

  it("makes calls that nothing waits for, and none after a limit", async () => {
    expect(await run("tools.a(); tools.b(); console.log('sent', 2)")).toMatchObject({
      calls: ["a", "b"],
      printed: "sent 2\n",
    });
    expect((await run("try { new Uint8Array(9e6) } catch { await tools.a() }")).calls).toEqual([]);
  });
});

describe("a script's declaration", () => {
  const read = (more) => readDeclaration(JSON.stringify({ description: "A tool.", ...more }), "a.js", "a");

  it("takes the short form and JSON Schema", () => {
    const short = read({ input: { n: "integer", note: "string? why", size: ["s", "m"] } });
    expect(short).toMatchObject({ name: "a", effect: "act" });
    const tries = [{ n: 1, size: "s" }, { n: 1.5, size: "s" }, { n: 1, size: "l" }, { size: "s" }];
    expect(tries.map((args) => short.input.safeParse(args).success)).toEqual([true, false, false, false]);
    const { input } = read({ input: { type: "object", properties: { n: { type: "number", maximum: 5 } } } });
    expect([5, 6].map((n) => input.safeParse({ n }).success)).toEqual([true, false]);
  });

  it("stops a pattern that would match for hours, and fills in defaults", () => {
    const properties = { s: { type: "string", pattern: "^(a+)+$", default: "a" } };
    const { input } = read({ input: { type: "object", properties } });
    expect(input.safeParse({ s: `${"a".repeat(60)}b` }).error.message).toContain("took too long");
    expect(input.parse({})).toEqual({ s: "a" });
  });

  it("refuses what is misspelt", () => {
    expect(() => read({ efect: "risky" })).toThrow(/a\.js.*efect/);
    expect(() => read({ input: { n: "numbr" } })).toThrow("a.js: input: n must be");
  });
});

describe("skills", () => {
  it.each([
    "# Tea\nBrew tea\nwell.\n\n## When to use\nAlways.",
    "\n# Tea\r\n\r\nBrew tea well.\r\n## When to use",
    "Tea\n===\n\nBrew tea well.",
    "---\nname: 2048\ndescription: >\n  Brew tea\n  well.\nmetadata: { a: [1] }\n---\n# Tea\nOther words.",
    '---\r\ndescription: "Brew tea well."\r\n---\r\n\r\n# Tea',
    "---\n---\n# Tea\nBrew tea well.",
  ])("reads %j", async (text) => {
    expect(await parseSkill(text, "tea.md")).toMatchObject({ title: "Tea", description: "Brew tea well." });
  });

  it("gives one short line or a fault that names the file, whatever the text", async () => {
    const pieces = fc.constantFrom(
      "---\n",
      "# T",
      "\n",
      "\r",
      "description: ",
      "name:",
      ">",
      '"',
      "&a *a",
      "x".repeat(200),
    );
    const property = fc.asyncProperty(fc.array(pieces), async (parts) => {
      const skill = await parseSkill(parts.join(""), "f.md").catch((error) => error);
      if (skill instanceof MoteError) expect(skill.message).toMatch(/^f\.md: /);
      else expect(skill.description).toMatch(/^.{1,300}$/);
    });
    await fc.assert(property, { seed: 6, numRuns: 200 });
  });

  it("takes a colon in a plain description, and the example in the docs", async () => {
    const { description } = await parseSkill('---\ndescription: Use when: it is "tea" time\n---\nBrew.', "tea.md");
    expect(description).toBe('Use when: it is "tea" time');
    const [, example] = readFileSync(packagePath("docs", "skills.md"), "utf8").match(/```text\n(.*?)```/s);
    expect((await parseSkill(example, "SKILL.md")).wantedName).toBe("plant-care");
  });

  it("follows the files, and reports a broken one until it is mended", async () => {
    const folder = tempFolder();
    const warnings = new Map();
    const library = new SkillLibrary({ folder, warn: (name, problem) => warnings.set(name, problem) });
    const described = async (name) => (await library.list()).find((skill) => skill.name === name)?.description;
    put(folder, "skills/weather.md", Buffer.from("\uFEFF# Weather\nLook outside.", "utf16le"));
    put(folder, "skills/tea/SKILL.md", "---\nname: tea\ndescription: [Use] often\n---");
    expect([await described("weather"), await described("tea")]).toEqual(["Look outside.", undefined]);
    expect(warnings.get("skill tea")).toMatch(/tea\/SKILL\.md: .*line 3/);

    put(folder, "skills/tea/SKILL.md", "---\ndescription: Brew.\n---");
    rmSync(join(folder, "skills/weather.md"));
    expect([await described("weather"), await described("tea")]).toEqual([expect.stringMatching(/^Tell/), "Brew."]);
    expect(warnings.get("skill tea")).toBeUndefined();
  });

  it("lets a member read a skill's own files only, and an owner save one", async () => {
    const { folder, call } = await startMote();
    put(folder, "skills/tea/SKILL.md", "# Tea\nBrew.");
    put(folder, "skills/tea/kinds/green.md", "80 degrees");
    put(folder, "private.txt", "private");
    symlinkSync(join(folder, "private.txt"), join(folder, "skills/tea/link.md"));
    const read = (file) => call("read_skill", { name: "Tea", file }, { role: "member" });
    expect((await read()).text).toBe("# Tea\nBrew.\n\nFiles of this skill: kinds/green.md.");
    expect((await read("./kinds/green.md")).text).toBe("80 degrees");
    for (const file of ["../../private.txt", "link.md", join(folder, "private.txt")]) {
      expect((await read(file)).outcome).toBe("failed");
    }

    const save = async (name, content, how) => (await call("save_skill", { name, content }, how)).outcome;
    expect(await save("tea", "# Tea\nSteep.", { approve: false })).toBe("refused");
    expect([await save("../tea", "# Tea\nSteep."), await save("tea", "# Tea")]).toEqual(["failed", "failed"]);
    expect(await save("tea", "# Tea\nSteep.")).toBe("done");
    expect((await read()).text).toContain("Steep.");
  });

  it("ships skills that load and name only tools that exist", async () => {
    const { runtime, folder } = await startMote();
    await runtime.registry.update();
    const tools = runtime.registry.all().map(({ name }) => name);
    const skills = await new SkillLibrary({ folder, warn() {} }).list();
    expect(skills.map(({ name }) => `${name}.md`)).toEqual(readdirSync(packagePath("skills")));
    for (const { body } of skills) {
      const named = body.match(/(?<=`)\w+(?=`)/g);
      expect(named.filter((name) => !tools.includes(name))).toEqual([]);
    }
  });
});
