import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { tempFolder } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { mockLlm } from "../support/mock-llm.js";

const containing = (text) => expect.stringContaining(text);
const failure = (status, text) => ({ status, stdout: "", stderr: containing(text) });

describe("mistakes", () => {
  it("exits 2 for wrong usage, with nothing on stdout", async () => {
    const { run } = cli();
    const cases = {
      devcies: "the closest is devices",
      "config gte X": "the closest is get",
      ask: "Usage: mote ask",
      "run --json": "does not take --json",
      "ask hi --jsno": "--jsno",
      "config set LLM_LOCAL_MODEL smolm2-135m": "the closest is smollm2-135m",
    };
    const results = await Promise.all(Object.keys(cases).map((line) => run(line)));
    expect(results).toMatchObject(Object.values(cases).map((text) => failure(2, text)));
  });

  it("exits 2 from every command for a wrong setting, until config has mended it", async () => {
    const { run, home } = cli();
    const path = join(home, "config.json");
    writeFileSync(path, '{"LLM_LOCAL_MODEL": "smolm2-135m"}');
    const lines = "run,chat,demo,ask hi,devices,tools,model list,config list,menuconfig,doctor,trace".split(",");
    for (const result of await Promise.all(lines.map((line) => run(line)))) {
      expect(result).toMatchObject(failure(2, `${path}: LLM_LOCAL_MODEL is wrong`));
    }
    expect((await run("config unset LLM_LOCAL_MODEL")).status).toBe(0);
    expect(await run("config get WS_PORT --set ws-port=7")).toMatchObject({ status: 0, stdout: "7\n", stderr: "" });
  });
});

describe("with no service", () => {
  it("answers several commands at once, and traces each turn", async () => {
    const { run } = cli();
    const asked = await Promise.all([1, 2, 3, 4].map(() => run("ask what time is it --json")));
    for (const { status, stdout, stderr } of asked)
      expect([status, JSON.parse(stdout).tier, stderr]).toEqual([0, "reflex", ""]);
    expect(JSON.parse((await run("trace 9 --json")).stdout)).toHaveLength(4);
    expect((await run("trace 1")).stdout).toMatch(/"what time is it".*=> reflex "It is/s);
  });

  it("calls tools through the guard, and remembers a switch", async () => {
    const { run } = cli();
    const shell = (command, ...flags) => run(["tools", "call", "run_shell", JSON.stringify({ command }), ...flags]);
    expect(await shell("echo hi")).toMatchObject(failure(1, "--yes"));
    expect(await shell("echo hi", "--yes")).toMatchObject({ status: 0, stdout: containing("hi"), stderr: "" });
    await run("tools disable run_shell");
    const [refused, listed] = await Promise.all([shell("echo hi", "--yes"), run("tools list --json")]);
    expect(refused).toMatchObject({ status: 1, stdout: "" });
    expect(JSON.parse(listed.stdout)).toContainEqual(expect.objectContaining({ name: "run_shell", enabled: false }));
  });

  it("stores a secret from the menus privately, and shows it nowhere", async () => {
    const llm = await mockLlm(() => ({ status: 401, error: "Wrong key sk-hunter2" }));
    const { run, home } = cli({ MOTE_LLM_REMOTE_URL: llm.url });
    const menus = await run("menuconfig", { input: "7\n2\nsk-hunter2\nq\n" });
    const path = join(home, "config.json");
    expect([JSON.parse(readFileSync(path)), statSync(path).mode & 0o777]).toEqual([
      { LLM_REMOTE_KEY: "sk-hunter2" },
      0o600,
    ]);
    const results = await Promise.all(["config list", "doctor", "ask hello there"].map((line) => run(line)));
    expect(results.map(({ status }) => status)).toEqual([0, 1, 1]);
    expect(results[1].stdout).toMatch(/fail +remote model .*LLM_REMOTE_KEY/);
    expect(JSON.stringify([menus, results])).not.toContain("hunter2");
  });

  it("cancels a turn on SIGINT", async () => {
    const llm = await mockLlm(["hang"]);
    const asking = cli({ MOTE_LLM_REMOTE_URL: llm.url }).start(["ask", "tell me a story"]);
    await eventually(() => expect(llm.requests).toHaveLength(1));
    expect(await asking.kill("SIGINT")).toMatchObject(failure(1, "Cancelled."));
  });

  it("failure mode 43: works without the optional package, and doctor names it", async () => {
    const copy = tempFolder();
    for (const name of ["dist", "boards", "languages", "models", "skills", "Kconfig.json", "package.json"]) {
      cpSync(packagePath(name), join(copy, name), { recursive: true });
    }
    writeFileSync(join(copy, "model.gguf"), "GGUF");
    const llm = await mockLlm(() => "Paris.");
    const env = {
      MOTE_LLM_LOCAL_MODEL: join(copy, "model.gguf"),
      MOTE_LLM_PREFER: "local",
      MOTE_LLM_REMOTE_URL: llm.url,
    };
    const { run } = cli(env, { bin: join(copy, "dist", "mote.cjs") });
    const demo = await run("demo", { input: "turn on the kitchen light\nwhat is the capital of France?\n" });
    expect(demo).toMatchObject({ status: 0, stdout: "Turned on the Kitchen Light.\nParis.\n" });
    const doctor = await run("doctor");
    expect(doctor).toMatchObject({ status: 1, stdout: expect.stringMatching(/fail +local model .*node-llama-cpp/) });
  });
});

describe("mote demo", () => {
  function demoInTemp() {
    const temp = tempFolder();
    return { temp, ...cli({ MOTE_HOME: "", TMPDIR: temp }) };
  }

  it("answers each piped line with no model, twice at once, and leaves nothing behind", async () => {
    const { run, temp } = demoInTemp();
    const input = "turn on the kitchen light\r\n\nis the kitchen light on?\nwrite me a poem";
    for (const { status, stdout } of await Promise.all([run("demo", { input }), run("demo", { input })])) {
      expect(status).toBe(0);
      expect(stdout.split("\n")).toEqual([
        "Turned on the Kitchen Light.",
        containing("is on"),
        containing("mote model use"),
        "",
      ]);
    }
    expect(readdirSync(temp)).toEqual([]);
  });

  it.each([
    ["SIGINT", "while it waits for a line", ({ stderr }) => stderr.includes("simulated home")],
    ["SIGTERM", "while it starts", (_, temp) => readdirSync(temp).length > 0],
  ])("cleans up on %s %s", async (signal, _, isTime) => {
    const { start, temp } = demoInTemp();
    const demo = start(["demo"]);
    await eventually(() => expect(isTime(demo, temp)).toBe(true));
    expect([(await demo.kill(signal)).status, readdirSync(temp)]).toEqual([1, []]);
  });
});
