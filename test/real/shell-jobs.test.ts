import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { eventually } from "../support/broker.js";
import { cli } from "../support/cli.js";

/** A job that shrugs off SIGTERM, its grandchild, and a daemon in a session of its own. Each notes its process id. */
const FAMILY = `trap '' TERM; note='echo $$ >> pids; exec sleep 60'
(sh -c "$note" &); (setsid sh -c "$note" &); eval "$note"`;

function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

function jobs() {
  const mote = cli({ MOTE_SHELL_POLICY: "full", MOTE_APPROVAL: "never" });
  const call = async (name, args) => (await mote.run(["tools", "call", name, JSON.stringify(args)])).stdout;
  const pids = () =>
    eventually(() => {
      const noted = readFileSync(join(mote.home, "workspace/pids"), "utf8").trim().split("\n");
      expect(noted).toHaveLength(3);
      return noted;
    });
  return { ...mote, call, pids };
}

it.each(["job_stop", "SIGTERM", "SIGKILL"])("a job leaves no process behind after %s", async (end) => {
  const { serve, call, pids } = jobs();
  const service = await serve();
  await call("job_start", { command: FAMILY });
  const all = await pids();
  expect(all.filter(isRunning)).toEqual(all);
  if (end === "job_stop") expect(await call("job_stop", {})).toContain("was stopped");
  else await service.kill(end);
  await eventually(() => expect(all.filter(isRunning)).toEqual([]));
});

it("a job that a one-off command starts ends with it, as its result says", async () => {
  const { call, pids } = jobs();
  expect(await call("job_start", { command: FAMILY })).toContain("It ends when Mote does");
  const all = await pids();
  await eventually(() => expect(all.filter(isRunning)).toEqual([]));
});

it("a command returns although a daemon that got away holds its output open", async () => {
  const { call } = jobs();
  const pid = Number(await call("run_shell", { command: "env -i setsid sleep 20 & echo $!; sleep 0.3" }));
  expect(isRunning(pid)).toBe(true);
  process.kill(pid);
});
