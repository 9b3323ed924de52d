/** Feeds every parser damaged and swollen input, and looks for crashes, hangs and time that grows faster than size. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { News, Order } from "./fuzz/child.js";
import { shown } from "./fuzz/probe.js";
import type { Trial, TrialRun } from "./trial.js";

const HANG_MS = 60_000;

/** Whether the child got through all the parts that were left. */
async function runChild(order: Order, hear: (news: News) => void, fault: TrialRun["fault"]): Promise<boolean> {
  const slate = join(order.folder, "input");
  writeFileSync(slate, "");
  const child = fork(new URL("fuzz/child.ts", import.meta.url), [JSON.stringify(order)]).on("message", hear);
  const watchdog = setInterval(() => Date.now() - statSync(slate).mtimeMs > HANG_MS && child.kill("SIGKILL"), 1000);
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
