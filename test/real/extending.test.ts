import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { tempFolder } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { startMote } from "../support/mote.js";

function put(folder, path, content) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), content);
  return join(folder, path);
}

describe("docs/extending.md", () => {
  const page = readFileSync(packagePath("docs", "extending.md"), "utf8");

  /** A section's example, and the arguments of the commands under it. */
  function example(heading) {
    const [, code, after] = page.split(`\n## ${heading}\n`)[1].match(/```\w+\n(.*?)```\n(?:\n```sh\n(.*?)\n```)?/s);
    expect(code.split("\n").length).toBeLessThan(30);
    return { code, commands: after?.split("\n").map((line) => line.replaceAll("'", "").split(" ").slice(1)) };
  }

  it.each([
    ["A script tool", "scripts/log_water.js", /^Recorded 200 ml for the fern\.\n$/],
    ["A plug-in", "uptime.mjs", /^Up for \d+ days\.\n$/],
    ["A skill", "movie-night.md", /close the blinds/],
  ])("%s", async (heading, file, output) => {
    const { home, run } = cli();
    const { code, commands } = example(heading);
    const path = put(home, file, code);
    let last;
    for (const args of commands) {
      last = await run(args[0] === "skill" ? args.with(-1, path) : args);
      expect(last.status, last.stderr).toBe(0);
    }
    expect(last).toMatchObject({ stdout: expect.stringMatching(output), stderr: "" });
  });

  it("A channel", async () => {
    const project = tempFolder();
    mkdirSync(join(project, "node_modules"));
    symlinkSync(packagePath(), join(project, "node_modules", "mote-agent"));
    const program = cli({ MOTE_WS: "false" }, { bin: put(project, "main.mjs", example("A channel").code) }).start([]);
    program.child.stdin.write("what time is it?\n");
    await eventually(() => expect(program.stdout).toMatch(/^response It is \d\d:\d\d/m));
    expect((await program.kill("SIGINT")).status).toBe(0);
  });
});

describe("the sandbox process", () => {
  const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  const commandOf = (pid) => (existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/cmdline`, "utf8") : "");
  const workersOf = (pid) => childrenOf(pid).filter((child) => commandOf(child).includes("sandbox-worker"));

  it("ends an endless loop, a memory bomb and a reach for the host, and goes on serving", async () => {
    const { call } = await startMote({ SANDBOX_CPU_MS: 1000 });
    const codes = [
      "for (;;);",
      "const a = []; for (;;) a.push(new Uint8Array(1e5))",
      "require('fs')",
      "```js\n6 * 7\n```",
    ];
    const actions = await Promise.all(codes.map((code) => call("run_code", { code })));
    expect(actions.map(({ outcome, text }) => `${outcome} ${text}`)).toEqual(
      [/^failed.*SANDBOX_CPU_MS/, /^failed.*SANDBOX_MEMORY_MB/, /^failed.*no modules/, /^done 42$/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    );
    await eventually(() => expect(workersOf(process.pid)).toEqual([]));
  });

  it("is killed when its call is cancelled, and when Mote is", async () => {
    const { call } = await startMote({ SANDBOX_CPU_MS: 20_000 });
    const cancel = new AbortController();
    const action = call("run_code", { code: "for (;;);" }, { signal: cancel.signal });
    await eventually(() => expect(workersOf(process.pid)).toHaveLength(1));
    cancel.abort();
    expect((await action).outcome).toBe("unknown");
    await eventually(() => expect(workersOf(process.pid)).toEqual([]));

    const { home, start } = cli({ MOTE_SANDBOX_CPU_MS: "20000" });
    const code = "await tools.write_file({ path: 'began', content: 'yes' }); for (;;);";
    const mote = start(["tools", "call", "run_code", JSON.stringify({ code })]);
    await eventually(() => expect(existsSync(join(home, "workspace", "began"))).toBe(true));
    const [worker] = workersOf(mote.child.pid);
    expect(commandOf(worker)).toContain("sandbox-worker");
    await mote.kill("SIGKILL");
    await eventually(() => expect(commandOf(worker)).toBe(""));
  });

  it("lets jobs that fill every place start others", async () => {
    const { call } = await startMote();
    const code = "await tools.run_code({ code: '1 + 1' })";
    const actions = await Promise.all([1, 2, 3].map(() => call("run_code", { code })));
    expect(actions.map(({ text }) => text)).toEqual(["2", "2", "2"]);
  });
});

it("follows edits of scripts, holds them to the guard, and reports the broken", async () => {
  const { folder, call, runtime, add } = await startMote();
  const lock = add("lock", "Front Door");
  const script = (name, rest) =>
    put(folder, `scripts/${name}.js`, `export default {\ndescription: "A tool.",\n${rest} }`);
  const warnings = () => runtime.health.warnings().map(({ detail }) => detail);
  script("greet", "input: { who: 'string' }, run: ({ who }) => 'Hello ' + who");
  const broken = script("broken", "run( {");
  script("peek", "effect: 'read', run: (_, tools) => tools.write_file({ path: 'a', content: 'a' })");
  script("let_in", "run: (_, tools) => tools.device_set({ name: 'Front Door', action: 'unlock' })");

  expect((await call("greet", { who: "you" })).text).toBe("Hello you");
  expect((await call("greet", {})).outcome).toBe("refused");
  expect(warnings()).toEqual([expect.stringContaining(`${broken}:3: SyntaxError`)]);
  expect(await call("peek")).toMatchObject({ outcome: "failed", text: expect.stringContaining("only read") });
  expect(await call("let_in")).toMatchObject({ outcome: "failed", text: expect.stringContaining("approval") });
  expect(lock.sent).toEqual([]);

  script("greet", "run: () => 'Bye'");
  rmSync(broken);
  expect((await call("greet")).text).toBe("Bye");
  expect(warnings()).toEqual([]);
});

it("loads plug-ins in each form, and reports the broken", async () => {
  const { home, run } = cli({ MOTE_PLUGINS: "late.js,throws.mjs,shape.mjs,absent.mjs" });
  const tool = `{ name: "jam", description: "Fail.", input: z.object({}), effect: "read",
    run() { throw new MoteError("unavailable", "The feeder is jammed."); } }`;
  const imports = `import { MoteError } from "mote-agent"; import * as z from "zod/mini";`;
  put(home, "late.js", `${imports} await null; export default async () => [${tool}];`);
  put(home, "throws.mjs", "\nthrow new Error('no luck');");
  put(home, "shape.mjs", "export default { name: 'half', description: 'Half.', input: {} };");
  const { status, stderr } = await run("tools call jam");
  expect(status).toBe(1);
  for (const part of [
    "jam failed: The feeder is jammed.",
    "throws.mjs:2: no luck",
    "half is declared",
    "absent.mjs: there",
  ]) {
    expect(stderr).toContain(part);
  }
});

it("adds skills from a folder and a URL, never over another, and removes them", async () => {
  const { home, run } = cli();
  const source = tempFolder();
  put(source, "SKILL.md", "---\nname: tea\ndescription: Brew tea.\n---\nSee kinds.md.");
  put(source, "kinds.md", "Green.");
  put(source, ".git/config", "");
  const pages = { "/coffee.md": "# Coffee\nBrew coffee.", "/page.md": "<!DOCTYPE html><p>Hello" };
  const server = createServer(({ url }, reply) => reply.writeHead(pages[url] ? 200 : 404).end(pages[url]));
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const add = (...args) => run(["skill", "add", ...args]);

  expect((await add(source)).stdout).toBe("Added the skill tea.\n");
  expect(["kinds.md", ".git"].map((name) => existsSync(join(home, "skills/tea", name)))).toEqual([true, false]);
  expect((await add(`${url}/coffee.md`)).status).toBe(0);
  for (const [cause, ...args] of [
    ["already", `${url}/coffee.md`, "tea"],
    ["web page", `${url}/page.md`],
    ["404", `${url}/gone.md`],
    ["cannot be the name", source, "../out"],
  ]) {
    expect(await add(...args)).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  }
  expect([(await run("skill remove tea")).status, (await run("skill remove weather")).status]).toEqual([0, 1]);
  const listed = JSON.parse((await run("skill list --json")).stdout);
  expect(listed.filter(({ origin }) => origin === "added")).toMatchObject([{ name: "coffee", title: "Coffee" }]);
});
