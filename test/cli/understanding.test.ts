import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { testBroker } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { mockLlm } from "../support/mock-llm.js";

const containing = (text) => expect.stringContaining(text);
const light = (name, area, topic) => ({
  name,
  area,
  kind: "light",
  command_topic: `home/${topic}/set`,
  brightness_command_topic: `home/${topic}/level`,
});
const DEVICES = {
  a: light("Lamp", "Study", "a"),
  b: light("Lamp", "Attic", "b"),
  c: light("Ceiling Light", "Küche", "c"),
  "Front Door": { kind: "lock", command_topic: "home/door/set" },
  Blinds: { kind: "cover", command_topic: "home/blinds/set" },
};

/** A home and a remote model. `expectUntouched` checks that neither has heard anything, and that nothing is stored. */
async function house() {
  const [broker, llm] = await Promise.all([testBroker(), mockLlm(() => "Hello.")]);
  const mote = cli({ MOTE_MQTT_URL: broker.url, MOTE_LLM_REMOTE_URL: llm.url, MOTE_LLM_REMOTE_MODEL: "big" });
  writeFileSync(join(mote.home, "devices.json"), JSON.stringify(DEVICES));
  let files = 0;
  return {
    ...mote,
    explain: async (...args) => JSON.parse((await mote.run(["explain", "--json", ...args])).stdout),
    grade(content, ...flags) {
      const path = join(mote.home, `cases${files++}.txt`);
      writeFileSync(path, content);
      return mote.run(["eval", path, ...flags]);
    },
    expectUntouched() {
      expect([broker.payloads("home/#"), llm.requests]).toEqual([[], []]);
      expect(readdirSync(mote.home).filter((name) => /session|journal|trace/.test(name))).toEqual([]);
    },
  };
}

describe("mote explain", () => {
  it("shows the plan, the approval, the question or the model, through a service, and does none of it", async () => {
    const { serve, run, explain, expectUntouched } = await house();
    await serve();
    const [door, here, which, poem] = await Promise.all([
      run("explain unlock the front door"),
      explain("turn on the lamp", "--area", "Attic"),
      explain("turn on the lamp"),
      explain("write me a poem"),
    ]);
    expect(door.stdout).toMatch(/tier +reflex\n.*plan +unlock the Front Door\ncalls +device_set .*approval +needed/s);
    expect(here).toMatchObject({
      language: "en",
      calls: [{ summary: "turn on the Lamp in the Attic", needsApproval: false }],
    });
    expect(which).toMatchObject({
      calls: [],
      devices: [{ name: "Lamp" }, { name: "Lamp" }],
      asks: containing("Attic"),
    });
    expect(poem).toMatchObject({ tier: "general", model: containing("big at"), problem: "LLM_LOCAL_MODEL is none." });
    expectUntouched();
  });

  it("follows the approval setting and the tool switches, and says why the interpreter cannot run", async () => {
    const { run, explain, home } = await house();
    expect((await explain("unlock the front door", "--set", "APPROVAL=never")).calls[0].needsApproval).toBe(false);
    const missing = ["--set", "LLM_LOCAL_MODEL=smollm2-135m", "--set", `INTERPRETER_MODEL=${home}/gone.gguf`];
    expect((await explain("it is gloomy", ...missing)).problem).toContain("gone.gguf");
    await run("tools disable device_set");
    expect((await explain("close the blinds")).calls).toMatchObject([{ refusal: containing("disabled"), effects: [] }]);
  });
});

describe("mote eval", () => {
  it("tells right from missed from a wrong action, and does none of it", async () => {
    const { grade, expectUntouched } = await house();
    const lines = [
      "# evening",
      "[Study] set the lamp to 40% => Lamp in Study: set 40",
      "close the blinds and lock the front door => Blinds: down; Front Door: lock",
      "is the front door locked => Front Door: read",
      "turn on the lamp => ask",
      "don't unlock the front door => nothing",
      "set the ceiling light to 40% => Ceiling Light: set 50",
      "turn off all the lights => Ceiling Light: off",
      "write me a poem => Blinds: open",
      "[Attic] turn off the lamp",
    ].join("\n");
    const [json, plain] = await Promise.all([grade(lines, "--json"), grade(lines)]);
    const report = JSON.parse(json.stdout);
    expect(report).toMatchObject({ graded: 8, right: 5, wrongActions: 2 });
    expect(report.cases.slice(5).map(({ result }) => result)).toEqual([
      "wrong action",
      "wrong action",
      "missed",
      "shown",
    ]);
    expect([json.status, plain.status]).toEqual([1, 1]);
    expect(plain.stdout).toMatch(
      /^line 7, wrong action: .*\n +expected +Ceiling Light: set 50\n +got +Ceiling Light: set 40/,
    );
    expectUntouched();

    const shown = plain.stdout.split("\n").find((line) => line.startsWith("[Attic]"));
    expect(await grade(shown)).toMatchObject({ status: 0, stdout: expect.stringMatching(/all +1 +1 +0/) });
  });

  it("reads a file as Windows and word processors save it", async () => {
    const { grade } = await house();
    const text = "\ufeff  [ KÜCHE ] “set the light to 40%”\u00a0→  ceiling  LIGHT : Set to 40,0 % ;\r\n\r\n";
    for (const { stdout } of await Promise.all(
      [text, Buffer.from(text, "utf16le")].map((each) => grade(each, "--json")),
    )) {
      expect(JSON.parse(stdout).cases).toMatchObject([{ expected: "Ceiling Light: set 40", result: "right" }]);
    }
  });

  it("reports every mistake at once, with its line and its fix", async () => {
    const { grade } = await house();
    const mistakes = {
      "a => Blnds: open": 'the closest is "Blinds"',
      "a => Front Door: jump": "It takes lock, unlock or read",
      "a => Lamp: on": 'Write "Lamp in Study" or "Lamp in Attic"',
      "[Atic] a": 'the closest is "Attic"',
      "a = Blinds: open": "The arrow is missing",
      "a => Ceiling Light: set 1,000": "no plain number",
      "a => Blinds: open, Front Door: lock": '";" between devices',
      "a => noting": "no expectation",
    };
    const { status, stdout, stderr } = await grade(Object.keys(mistakes).join("\n"));
    expect([status, stdout]).toEqual([2, ""]);
    const lines = stderr.trim().split("\n");
    expect(lines).toEqual(Object.values(mistakes).map(containing));
    expect(lines.map((line) => Number(line.match(/txt:(\d+): /)[1]))).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  });

  it("refuses a file that is missing, empty, too long or in an old encoding", async () => {
    const { grade, run } = await house();
    const files = ["# nothing\n", "a\n".repeat(1001), "a".repeat(300_000), Buffer.from("Küche aus", "latin1")];
    expect(await Promise.all([run("eval gone.txt"), ...files.map((content) => grade(content))])).toMatchObject(
      ["no such file", "no sentence", "more than 1000", "larger than 256 KB", "as UTF-8"].map((text) => ({
        status: 2,
        stderr: containing(text),
      })),
    );
  });
});

describe("mote bench", () => {
  it("times reflex on the home's own devices, and acts on none", async () => {
    const { run, expectUntouched } = await house();
    const { home, reflex, residentMb, skipped } = JSON.parse((await run("bench --json")).stdout);
    expect(home).toEqual({ devices: 5, isMadeUp: false });
    expect(reflex.p95Ms).toBeGreaterThanOrEqual(reflex.medianMs);
    expect(Object.keys(residentMb)).toEqual(["reflex"]);
    expect(skipped).toEqual(["interpreter", "general"].map((part) => ({ part, reason: "LLM_LOCAL_MODEL is none." })));
    expectUntouched();
  });

  it("makes up a home when there is none, and downloads no model", async () => {
    const { run, home } = cli({ MOTE_LLM_LOCAL_MODEL: "smollm2-135m" });
    const { status, stdout } = await run("bench");
    expect([status, existsSync(join(home, "cache"))]).toEqual([0, false]);
    expect(stdout).toMatch(/made up.*reflex +median.*skipped: .*mote model pull minilm-l6.*pull smollm2-135m/s);
  });
});
