import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { MoteError, messageOf } from "../../src/kernel/errors.js";
import { Workspace } from "../../src/toolbox/workspace.js";
import shellTools from "../../tools/shell/index.js";
import { jobTools } from "../../tools/shell/job-tools.js";
import { allowlistProblem, commandLine } from "../../tools/shell/policy.js";
import { splitWords } from "../../tools/shell/words.js";
import { fakeClock, tempFolder, testConfig } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { startMote } from "../support/mote.js";

async function shell(settings) {
  const mote = await startMote({ TOOL_RATE_MAX: 99, ...settings });
  const text = async (...call) => (await mote.call(...call)).text;
  const run = (command, options) => mote.call("run_shell", { command }, options);
  return { ...mote, run, text, workspace: join(mote.folder, "workspace") };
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

  it("refuses a path that leads inside only from where Mote stands", async () => {
    const [config, workspace] = [await testConfig(), new Workspace(tempFolder(), { FILE_BLOCK: [] })];
    const inside = relative(process.cwd(), workspace.root());
    for (const start of ["/proc/self/cwd", "/dev/fd/../cwd", `${relative(workspace.root(), "/")}/proc/self/cwd`]) {
      expect(() => commandLine(`ls ${start}/${inside}`, config, workspace)).toThrow("outside the workspace");
    }
    expect(commandLine(`ls ${workspace.root()}`, config, workspace)).toEqual(["ls", workspace.root()]);
    expect(() => commandLine("ls ~/bin", config, workspace)).toThrow("outside the workspace");
    expect(commandLine("grep ~/bin a", { ...config, SHELL_ALLOW: ["grep"] }, workspace)).toEqual([
      "grep",
      "~/bin",
      "a",
    ]);
  });

  it("says that * is not expanded, and distrusts what a download prints", async () => {
    expect((await (await shell()).run("ls *.txt")).text).toContain("does not expand *");
    const workspace = new Workspace(tempFolder(), { FILE_BLOCK: [] });
    const [tool] = await shellTools({ workspace, config: await testConfig(), warn() {}, onStop() {} })();
    const context = { signal: new AbortController().signal, output: () => ({ write: () => true, text: () => "" }) };
    expect((await tool.run({ command: "echo curl" }, context)).untrusted).toBe(true);
    expect((await tool.run({ command: "echo curly" }, context)).untrusted).toBe(false);
  });

  it("lets the default programs show things and no more", async () => {
    const [config, workspace] = [await testConfig(), new Workspace(tempFolder(), { FILE_BLOCK: [] })];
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
      `-d 'TZ="../zone" now'`,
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

  it("failure mode 38: holds added programs to their entries and to what is known of them", async () => {
    const programs = "find sort sed awk tar grep env xargs curl wc".split(" ");
    const config = await testConfig({ SHELL_ALLOW: [...programs, "git status", "git log", "cat /proc/uptime"] });
    const workspace = new Workspace(tempFolder(), config);
    const judge = (command) => () => commandLine(command, config, workspace);
    const refused = `git | git push | git -c a=b status | git statusx | git log --output=a | git log HEAD:.env
      cat a | cat /proc/uptime ../a | find -exec a + | find -fprint a | find -files0-from a | sort -uo a | sort --compress=a
      sed -i../* p a | sed p /proc/self/cwd/../a | awk 'BEGIN{system("a")}' | awk '{print > "a"}' | awk -f a
      awk '{getline < "a"}' | tar cIf a b | tar -cf a --to-command=b | tar -xf a | tar -cf host:a b | grep -R a | env a
      xargs a | curl file:///a | curl -o a b | curl -d@a b | curl -K a | wc --files0-from=a | grep -${"i".repeat(40)}f../a`;
    for (const command of refused.split(/ \| |\n +/)) expect(judge(command), command).toThrow(/^Refused/);
    const allowed = `git status -s | git log --oneline -5 | cat /proc/uptime | find . -name '*.txt' | sort -rn a
      sed -n /milk/p a | awk -F, '/milk/ && $2 > 1 {print $1}' a | tar czf a.tgz b | grep -rn a | env | curl -sS localhost`;
    for (const command of allowed.split(/ \| |\n +/)) expect(judge(command), command).not.toThrow();
    expect(judge("sed 'w a' /data/agent/b")()).toEqual(["sed", "--sandbox", "w a", "./b"]);
  });

  it("names the entries that it cannot contain or read", () => {
    const problem = (...SHELL_ALLOW) => allowlistProblem({ SHELL_POLICY: "allowlist", SHELL_ALLOW });
    expect(problem("ls", "env", "python3 report.py")).toBeUndefined();
    expect(problem("/usr/bin/python3.11", "sh -c", "timeout 5")).toMatch(
      /python3.11, sh -c, timeout 5 cannot be contained/,
    );
    expect(problem("ls | wc")).toContain("allows nothing");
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

describe("background jobs", () => {
  it("are started, fed and read under the shell's policy", async () => {
    const { call, text, runtime } = await shell({ SHELL_ALLOW: ["cat"], JOBS_MAX: 1 });
    expect(await text("job_start", { command: "sleep 9" })).toContain("not on the allowlist");
    await call("job_start", { command: "cat none" });
    await eventually(async () => expect(await text("job_list", {})).toBe("Job 1 (cat none) failed with status 1."));
    expect(await text("job_read", {})).toMatch(/\ncat: .*none/);
    const notices = [];
    const caller = { channel: "test", sender: "owner", chat: "test", role: "owner" };
    const request = { caller, signal: new AbortController().signal, isApproved: () => true };
    const start = () =>
      runtime.toolbox.perform(
        { name: "job_start", args: { command: "cat" } },
        { ...request, notify: (n) => notices.push(n) },
      );
    const both = (await Promise.all([start(), start()])).map((action) => action.text).join("\n");
    expect(both).toMatch(/Started job 2 \(cat\). It ends when Mote does/);
    expect(both).toContain("JOBS_MAX");
    expect((await call("job_write", { id: 2, text: "a" }, { approve: false })).needsApproval).toBe(true);
    await call("job_write", { id: 2, text: "one" });
    await eventually(async () => expect(await text("job_read", {})).toBe("Job 2 (cat) is running.\none"));
    await call("job_write", { id: 2, text: "two", close: true });
    await eventually(() => expect(notices).toEqual(["Job 2 (cat) finished with status 0."]));
    expect(await text("job_read", { id: 2 })).toBe("Job 2 (cat) finished with status 0.\ntwo");
    expect(await text("job_write", { id: 2, text: "a" })).toContain("takes no more input");
    expect(await text("job_read", { id: 7 })).toContain("There is no job 7, only 1 and 2.");
  });

  it("hold back a flood either way, and are stopped and forgotten on time", async () => {
    const clock = fakeClock();
    const config = await testConfig({ SHELL_POLICY: "full", JOB_TIMEOUT_S: 31_536_000 });
    // With no runtime, whose own timers would have to tick through a year.
    const tools = jobTools({ config, clock, workspace: new Workspace(tempFolder(), config), onStop() {} });
    const run = async (name, args) => tools.find((tool) => tool.name === name).run(args, { config, notify() {} });
    const text = (...call) => run(...call).then((result) => result.text ?? result, messageOf);
    /** Lets time pass until the call is answered. */
    const timed = async (...call) => {
      let said;
      text(...call).then((result) => (said = result));
      while (!said) await clock.advance(10);
      return said;
    };
    await timed("job_start", { command: "yes é" });
    const flooded =
      /^Job 1 .* is running.\n\[\d+ earlier bytes were dropped\]\n[é\n]+\[\d{5} more bytes wait; call again\]$/;
    await eventually(async () => expect(await text("job_read", {})).toMatch(flooded));
    const answers = [];
    while (!answers.at(-1)?.includes("nothing was sent") && answers.length < 50) {
      answers.push(await timed("job_write", { id: 1, text: "x".repeat(30_000) }));
    }
    expect(answers.slice(-2)).toEqual([expect.stringMatching(/^Queued/), expect.stringContaining("nothing was sent")]);
    await timed("job_stop", {});
    await timed("job_start", { command: "sleep 60" });
    await clock.advance(31_000_000_000);
    expect(await text("job_list", {})).toBe("Job 2 (sleep 60) is running.");
    await clock.advance(536_000_000);
    await eventually(async () =>
      expect(await text("job_list", {})).toContain("stopped after 31536000 s (JOB_TIMEOUT_S)"),
    );
  });
});
