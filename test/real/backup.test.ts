import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { tempFolder } from "../support/basics.js";
import { cli } from "../support/cli.js";

function home(env = {}) {
  const mote = cli({ MOTE_TIME_ZONE: "UTC", ...env });
  const path = (...names) => join(mote.home, ...names);
  const ok = async (args) => {
    const result = await mote.run(args);
    expect(result, result.stderr).toMatchObject({ status: 0 });
    return result.stdout.trim();
  };
  const put = (name, content) => {
    fs.mkdirSync(dirname(path(name)), { recursive: true });
    fs.writeFileSync(path(name), content);
  };
  const read = (name) => fs.readFileSync(path(name), "utf8");
  const backups = () => fs.readdirSync(path("backups")).map((name) => path("backups", name));
  return { ...mote, path, ok, put, read, backups };
}

const unzipped = (file) => String(gunzipSync(fs.readFileSync(file)));

it("backs up a running service, resets, and restores for the folder's owner", async () => {
  const { home: folder, run, serve, ok, put, read, path, backups } = home();
  const large = randomBytes(16).toString("hex").repeat(1_100_000);
  put("config.json", '{"BACKUPS_MAX": 1}');
  put("workspace/large", large);
  put("cache/mote/models/m.gguf", "weights");
  put("thesis.txt", "mine");
  fs.chmodSync(path("thesis.txt"), 0o644);
  const service = await serve();
  const identity = read("identity.json");
  const { stdout, stderr } = await run("backup --json");
  const file = JSON.parse(stdout).path;
  expect(stderr).toContain("secrets");
  expect(String(execFileSync("tar", ["-tzf", file]))).not.toMatch(/gguf|sock/);
  expect(await run(["restore", file, "--yes"])).toMatchObject({ status: 1, stderr: expect.stringContaining("Stop") });
  await service.kill();

  expect(await run("reset")).toMatchObject({ status: 1, stderr: expect.stringContaining("--yes") });
  put("of-a-later-version.json.bak", "{}");
  fs.mkdirSync(path("of-a-plug-in"), 0o700);
  fs.writeFileSync(path("later.db"), "", { mode: 0o600 });
  await ok("reset --yes");
  expect(fs.readdirSync(folder)).toEqual(["backups", "cache", "thesis.txt"]);
  await ok("jobs list");
  expect(read("identity.json")).not.toBe(identity);

  put("config.json", '{"BACKUPS_MAX": 1}');
  if (process.geteuid() === 0) fs.chownSync(folder, 4321, 4321);
  await ok(["restore", file, "--yes"]);
  expect([read("identity.json"), read("workspace/large") === large]).toEqual([identity, true]);
  expect(read("cache/mote/models/m.gguf")).toBe("weights");
  expect(backups()).toEqual([expect.stringContaining("auto-2-before-restore"), file]);
  for (const each of [path("workspace"), path("workspace/large"), backups()[0]]) {
    expect(fs.statSync(each).uid).toBe(fs.statSync(folder).uid);
  }

  fs.truncateSync(file, fs.statSync(file).size - 4);
  put("config.json", "broken");
  expect(await run(["restore", file, "--yes"])).toMatchObject({ status: 1, stderr: expect.stringMatching(/damaged/) });
  expect(read("config.json")).toBe("broken");
  await ok(["restore", backups()[0], "--yes"]);
  expect(read("config.json")).toContain("BACKUPS_MAX");
});

it("empties no folder that is somebody else's", async () => {
  const { run, ok, put, read } = home();
  put("workspace/thesis", "mine");
  expect(await run("reset --yes")).toMatchObject({ status: 1, stderr: expect.stringContaining("MOTE_HOME") });
  put(".bashrc", "");
  await ok("jobs list");
  expect(await run("reset --yes")).toMatchObject({ status: 1, stderr: expect.stringContaining(".bashrc") });
  expect(read("workspace/thesis")).toBe("mine");
});

it("hands a backup to whoever called sudo, and restores it where every file is ruined", async () => {
  const [theirs, uid] = [tempFolder(), process.geteuid() || 4321];
  fs.chownSync(theirs, uid, -1);
  const { home: folder, ok, put, read } = home({ SUDO_UID: `${uid}`, SUDO_GID: `${process.getegid()}` });
  await ok(["memory", "add", "The cat is Tom"]);
  const [file, identity] = [await ok(["backup", theirs]), read("identity.json")];
  expect(fs.statSync(file).uid).toBe(uid);
  for (const name of fs.readdirSync(folder).filter((each) => each.includes(".json"))) put(name, "\0\0");
  await ok(["restore", file, "--yes"]);
  expect(read("identity.json")).toBe(identity);
});

it("repeats nothing that was due or under way in the backup", async () => {
  const { ok, put, read, serve, path } = home();
  const steps = (name) => [{ tool: "write_file", args: { path: name, content: "ran" } }];
  const call = (tool, args) => ok(["tools", "call", tool, JSON.stringify(args), "--yes"]);
  await call("schedule_add", { name: "once", when: { in_s: 60 }, steps: steps("once") });
  await call("schedule_add", { name: "often", when: { every_s: 3600 }, steps: steps("often") });
  await call("rule_add", { name: "hourly", trigger: { time: { every_s: 3600 } }, steps: steps("rule") });
  await call("task_submit", { goal: "write", agent_config: { plan: steps("task") } });
  const [jobs, rules] = ["jobs.json", "rules.json"].map((name) => JSON.parse(read(name)));
  for (const job of jobs.data.jobs) Object.assign(job.due, { wallMs: Date.now() - 1000, boot: "earlier" });
  rules.data.rules[0].sinceMs -= 3_601_000;
  put("jobs.json", JSON.stringify(jobs));
  put("rules.json", JSON.stringify(rules));
  fs.mkdirSync(path("workspace"), { recursive: true });
  const written = () => fs.readdirSync(path("workspace"));
  const file = await ok("backup");
  const first = await serve();
  await expect.poll(written, { timeout: 10_000 }).toEqual(["often", "once", "rule", "task"]);
  await first.kill();

  expect(await ok(["restore", file, "--yes"])).toMatch(/Paused.*mote jobs list\nPaused.*t1/);
  await serve();
  await ok("jobs list");
  expect(written()).toEqual([]);
  await ok("jobs resume once");
  await ok("task resume t1");
  await expect.poll(written, { timeout: 10_000 }).toEqual(["once", "task"]);
});

it("migrates no file before a backup holds it, and takes one for all", async () => {
  const bin = tempFolder();
  fs.writeFileSync(join(bin, "systemd-notify"), `#!/bin/sh\necho "$@" >${bin}/told`, { mode: 0o755 });
  const { ok, run, put, read, path, backups } = home({ NOTIFY_SOCKET: "unused", PATH: `${bin}:${process.env.PATH}` });
  const before = '{"version":0,"data":{"jobs":[]}}';
  put("jobs.json", before);
  put("backups", "in the way");
  const add = ["jobs", "add", "in 5 minutes"];
  expect(await run(add)).toMatchObject({ status: 1, stderr: expect.stringContaining("without a backup") });
  expect(read("jobs.json")).toBe(before);

  fs.rmSync(path("backups"));
  put("journal.jsonl", '{"format":"journal","version":0}\n');
  await ok(add);
  expect(backups()).toEqual([expect.stringContaining("before-migration")]);
  expect(unzipped(backups()[0])).toContain(before);
  expect(fs.readFileSync(join(bin, "told"), "utf8")).toMatch(/WATCHDOG=1 EXTEND_TIMEOUT/);
  expect([read("jobs.json"), read("journal.jsonl")].join()).toMatch(/"version": 1.*"journal","version":1/s);
});

it("takes a forgotten note, and what it replaced, out of the backups", async () => {
  const { ok, run, put, read, backups } = home();
  for (const note of ["The wifi password is badger4", "The cat is Tom"]) await ok(["memory", "add", note]);
  const file = await ok("backup");
  await ok(["ask", "remember that the wifi password is otter9"]);
  await ok("backup");
  expect(backups().map(unzipped).join()).toMatch(/badger4.*otter9/s);
  put("backups/z-torn.tar.gz", "torn");
  expect(await run("memory forget wifi password --yes")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("z-torn"),
  });
  expect(backups().slice(0, 2).map(unzipped).join()).not.toMatch(/badger4|otter9/);
  await ok(["restore", file, "--yes"]);
  expect(read("memory/MEMORY.md")).toMatch(/^- The cat is Tom.*\n$/);
});

it("takes a forgotten note out of what a killed restore had unpacked", async () => {
  const { ok, put, path } = home();
  await ok(["memory", "add", "The cat is Tom"]);
  put(".restore-draft/new/memory/MEMORY.md", "- The cat is Tom\n");
  await ok("memory forget cat --yes");
  expect(fs.existsSync(path(".restore-draft"))).toBe(false);
});

/** Types each line and a tab into the shell on a terminal of its own, and gives what the line became. */
const TYPIST = String.raw`
import os, pty, re, sys
shell, setup, *lines = sys.argv[1:]
pid, fd = pty.fork()
if pid == 0:
    os.execvp(shell, [shell, *(["--norc"] if shell == "bash" else ["-f"])])
def enter(text):
    os.write(fd, text.encode() + b"\n")
    seen = b""
    while not (found := re.search(rb"GOT:(.*):END", seen)): seen += os.read(fd, 4096)
    return found[1].decode()
enter(setup + '; mote() { printf "%s:%s:END\\n" GOT "$*"; }; mote')
for line in lines: print(enter("mote " + line + "\t"))
os.close(fd)
`;
const COMPLETED = {
  resto: "restore",
  "config un": "config unset",
  "config get BACKUPS": "config get BACKUPS_MAX",
  "config --json set APPROVAL nev": "config --json set APPROVAL never",
  "run --set BACKUPS": "run --set BACKUPS_MAX=",
  "--set A=b nodes --area Hall inv": "--set A=b nodes --area Hall invoke",
  "backup --ou": "backup --out",
  "backup --out sav": "backup --out saved.tar.gz",
  "restore sav": "restore saved.tar.gz",
  "knowledge add a sav": "knowledge add a saved.tar.gz",
  "chats login we": "chats login wechat",
  "ask sav": "ask sav",
};

it.each(["bash", "zsh", "fish"])("completes in %s", async (shell) => {
  const cwd = tempFolder();
  fs.writeFileSync(join(cwd, "_mote"), await home().ok(["completions", shell]));
  fs.writeFileSync(join(cwd, "saved.tar.gz"), "");
  const options = { cwd, encoding: "utf8", timeout: 30_000, env: { PATH: process.env.PATH, HOME: cwd, TERM: "xterm" } };
  const lines = Object.keys(COMPLETED);
  const setup = shell === "zsh" ? "fpath=($PWD $fpath); autoload compinit; compinit -u" : "source ./_mote";
  const each = `for line in $argv; echo (string replace -r '\\S*$' '' -- $line)(complete -C "mote $line"; string match -r '\\S*$' -- $line)[1]; end`;
  const output =
    shell === "fish"
      ? execFileSync("fish", ["-c", `${setup}; ${each}`, "--", ...lines], options)
      : execFileSync("python3", ["-c", TYPIST, shell, setup, ...lines], options);
  expect(output.trim().split("\n")).toEqual(Object.values(COMPLETED));
});
