/** Feeds every parser damaged and swollen input, and looks for crashes, hangs and time that grows faster than size. */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cpuMsOf } from "../processes.js";
import type { News, Order } from "./fuzz/child.js";
import { shown } from "./fuzz/probe.js";
import type { Trial, TrialRun } from "./trial.js";

/** A spin is timed by the CPU, so that a busy machine is no fault. The clock catches a wait that never ends. */
const HANG_S = { cpu: 30, clock: 300 };

/** Ends the child when the input on its slate stays the same for too long. */
function watch(child: ChildProcess, slate: string): NodeJS.Timeout {
  let last = { atMs: 0, cpuS: 0 };
  return setInterval(() => {
    if (child.exitCode !== null || child.signalCode !== null) return;
    const now = { atMs: statSync(slate).mtimeMs, cpuS: cpuMsOf(child) / 1000 };
    if (now.atMs !== last.atMs) last = now;
    else if (now.cpuS - last.cpuS > HANG_S.cpu || Date.now() - last.atMs > HANG_S.clock * 1000) child.kill("SIGKILL");
  }, 1000);
}

/** Whether the child got through all the parts that were left. */
async function runChild(order: Order, hear: (news: News) => void, fault: TrialRun["fault"]): Promise<boolean> {
  const slate = join(order.folder, "input");
  writeFileSync(slate, "");
  const child = fork(new URL("fuzz/child.ts", import.meta.url), [JSON.stringify(order)]).on("message", hear);
  const watchdog = watch(child, slate);
  const [status] = await once(child, "close");
  clearInterval(watchdog);
  const what = child.killed ? "hangs" : "ends the process";
  if (status !== 0) fault(`${order.begun.at(-1) ?? "starting"} ${what}: ${shown(readFileSync(slate, "utf8"))}`);
  return status === 0;
}

const fuzz: Trial = async ({ seed, isShort, only, report, fault }) => {
  const order: Order = { folder: mkdtempSync(join(tmpdir(), "mote-fuzz-")), seed, isShort, only, begun: [] };
  const total = { inputs: 0, refused: 0, patterns: 0 };
  const hear = (news: News): void => {
    if ("begins" in news) order.begun.push(news.begins);
    else if ("fault" in news) fault(news.fault);
    else if (order.begun.at(-1) === "regular expressions") total.patterns++;
    else Object.assign(total, { inputs: total.inputs + news.inputs, refused: total.refused + news.refused });
  };
  try {
    for (let begun = -1; begun < order.begun.length; ) {
      begun = order.begun.length;
      if (await runChild(order, hear, fault)) break;
    }
  } finally {
    rmSync(order.folder, { recursive: true, force: true });
  }
  if (order.begun.length === 0) fault("no part ran");
  const parsers = order.begun.length - Math.sign(total.patterns);
  report(`${parsers} parsers took ${total.inputs} inputs and refused ${total.refused} of them by throwing`);
  report(`${total.patterns} regular expressions that repeat were tried alone`);
};

export default fuzz;
