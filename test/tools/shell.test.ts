import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { MoteError } from "../../src/kernel/errors.js";
import { Workspace } from "../../src/toolbox/workspace.js";
import { commandLine, splitWords } from "../../tools/shell/policy.js";
import { tempFolder, testConfig } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { startMote } from "../support/mote.js";

async function shell(settings) {
  const mote = await startMote({ TOOL_RATE_MAX: 99, ...settings });
  const run = (command, options) => mote.call("run_shell", { command }, options);
  return { ...mote, run, workspace: join(mote.folder, "workspace") };
}

/** A process that nobody has reaped yet has ended too. */
function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

describe("the shell policy", () => {
  it("failure mode 38: an allowed program carries no second command", async () => {
    const { run, workspace } = await shell({ SHELL_ALLOW: ["uptime", "echo"] });
    const tails = [
      "; touch marker",
      "\ntouch marker",
      " $(touch marker)",
      " `touch marker`",
      " && touch marker",
      " | tee marker",
      " > marker",
    ];
    for (const tail of tails) {
      expect(await run(`uptime${tail}`)).toMatchObject({
        outcome: "refused",
        text: expect.stringContaining("needs a shell"),
      });
    }
    for (const command of ["touch marker", "./uptime", "A=1 uptime", "''"]) {
      expect((await run(command)).text).toContain("is not on the allowlist");
    }
    expect((await run('echo "$(touch marker)"')).text).toBe("$(touch marker)");
    expect(readdirSync(workspace)).toEqual([]);
  });

  it("failure mode 39: harmless punctuation runs, and a refusal names its rule and setting", async () => {
    const { run } = await shell({ SHELL_ALLOW: ["date", "echo"] });
    expect((await run("date +%d/%m")).text).toMatch(/^\d\d\/\d\d$/);
    expect((await run('echo "on/off; later"')).text).toBe("on/off; later");
    expect((await run("ls")).text).toBe(
      'Refused: "ls" is not on the allowlist (date, echo). Adding it to SHELL_ALLOW would allow it.',
    );
  });

  it("lets the default programs show things and no more", async () => {
    const [config, workspace] = [await testConfig(), new Workspace(tempFolder())];
    // Only the policy is asked: none of these is started.
    const judge = (command) => () => commandLine(command, config, workspace);
    expect(config.SHELL_ALLOW).toEqual(["date", "df", "echo", "free", "ls", "uname", "uptime"]);
    const sets = [
      "-s now",
      "-us now",
      "--set=now",
      "--se now",
      "01011200",
      "-- 01011200",
      "@0",
      "'Jan 1 2020'",
      "-d -d -s now",
      "-d -d -snow",
      "-f a",
    ];
    const strays = ["ls ..", "ls /", "ls -RL", "ls --dereference", "uptime /etc/hosts"];
    for (const command of [...sets.map((args) => `date ${args}`), ...strays])
      expect(judge(command), command).toThrow(/^Refused/);
    const shows = [
      "date -u",
      "date -Is",
      "date -d '-2 days' +%F",
      "date --date=1/2/2030",
      "date +a=/b",
      "df -h /",
      "ls -la",
      "free -m",
    ];
    for (const command of shows) expect(judge(command), command).not.toThrow();
  });

  it("refuses all under deny, hands all to sh under full, and asks under both others", async () => {
    const { run, runtime } = await shell({ SHELL_POLICY: "deny" });
    expect((await run("echo a")).text).toContain("SHELL_POLICY is deny");
    for (const SHELL_POLICY of ["allowlist", "full"]) {
      Object.assign(runtime.config, { SHELL_POLICY });
      expect((await run("echo a", { approve: false })).needsApproval).toBe(true);
    }
    expect(await run("echo a | tr a b; exit 3")).toMatchObject({
      outcome: "failed",
      text: "The command failed with status 3.\nb",
    });
  });
});

describe("splitting words", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab \t'\"\\;$`|(*é😀"), maxLength: 12 });

  it("gives back any words, however they were quoted", () => {
    const quote = fc.constantFrom(
      (word) => `'${word.replaceAll("'", "'\\''")}'`,
      (word) => `"${word.replace(/["\\$`]/g, "\\$&")}"`,
      (word) => word.replace(/./gu, "\\$&") || "''",
    );
    const property = fc.property(fc.array(fc.tuple(text, quote)), (pairs) => {
      expect(splitWords(pairs.map(([word, quoted]) => quoted(word)).join(" \t"))).toEqual(pairs.map(([word]) => word));
    });
    fc.assert(property, { seed: 38, numRuns: 500 });
  });

  it("invents no character, and fails only with a reason", () => {
    const count = (all, char) => all.split(char).length;
    const property = fc.property(text, (command) => {
      let joined = "";
      try {
        joined = splitWords(command).join("");
      } catch (error) {
        return error instanceof MoteError;
      }
      return [...joined].every((char) => count(joined, char) <= count(command, char));
    });
    fc.assert(property, { seed: 39, numRuns: 2000 });
  });
});

describe("a program that runs", () => {
  it("gets no MOTE_ variable", async () => {
    vi.stubEnv("MOTE_LLM_REMOTE_KEY", "hunter2hunter2");
    onTestFinished(() => vi.unstubAllEnvs());
    const { text } = await (await shell({ SHELL_ALLOW: ["env"] })).run("env");
    expect(text).toContain("PATH=");
    expect(text).not.toMatch(/^MOTE_|=undefined$/m);
  });

  it("leaves no orphan when it ends or is cancelled", async () => {
    const { run, workspace } = await shell({ SHELL_POLICY: "full" });
    const left = (await run("sleep 60 & echo $!")).text;
    const stop = new AbortController();
    const action = run("sleep 60 & echo $! > pid; wait", { signal: stop.signal });
    const waited = await eventually(() => readFileSync(join(workspace, "pid"), "utf8").match(/^(\d+)\n/)[1]);
    stop.abort(new Error("Cancelled."));
    expect((await action).outcome).toBe("unknown");
    expect(left).toMatch(/^\d+$/);
    await eventually(() => expect([left, waited].filter(isRunning)).toEqual([]));
  });

  it("is stopped when it floods, and named when it is missing", async () => {
    const { run } = await shell({ SHELL_ALLOW: ["yes", "no-such-program"], TOOL_OUTPUT_MAX_KB: 1 });
    expect((await run("yes")).text).toMatch(/^(y\n){512}\[cut: .*was stopped\]$/);
    expect((await run("no-such-program")).text).toContain("no-such-program could not be started");
  });

  it("is not started when the pool is empty", async () => {
    const { run, runtime, workspace } = await shell({ SHELL_ALLOW: ["touch"], POOL_BLOCKS: 1 });
    const lease = runtime.pool.lease();
    expect(await run("touch marker")).toMatchObject({
      outcome: "failed",
      text: expect.stringContaining("POOL_BLOCKS"),
    });
    expect(existsSync(join(workspace, "marker"))).toBe(false);
    lease.release();
    expect((await run("touch marker")).outcome).toBe("done");
  });
});
