/** A backup does not know what has run since it was taken. Left as it is, all that was due would run again. */
import { copyFileSync, existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { systemClock as clock } from "../kernel/clock.js";
import { type ConfigInputs, resolveConfig } from "../kernel/config/layers.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import { StateFile } from "../kernel/storage/state-file.js";
import { listOf } from "../kernel/text.js";
import type { Job } from "../tasks/jobs/job.js";
import { Store } from "../tasks/jobs/store.js";
import { Timing } from "../tasks/jobs/timing.js";
import { TaskLog } from "../tasks/planned/log.js";
import { entriesOf, isFinal } from "../tasks/planned/state.js";
import { Marks } from "../tasks/rules/marks.js";
import { ruleSchema } from "../tasks/rules/rule.js";
import { nextRun, repeats } from "../tasks/time/when.js";
import { remark } from "./command.js";

const log: Log = { error: remark, warn: remark, info() {}, debug() {} };
const warn = (): void => {};

/** The "off" of an "on for an hour" that has begun must still come, whatever is restored. */
function endingsIn(folder: string): Job[] {
  try {
    return new Store({ folder, log, warn }).all.filter(({ ends }) => ends !== undefined);
  } catch {
    return [];
  }
}

function holdJobs(fresh: string, folder: string, config: Config): string[] {
  const [store, timing] = [new Store({ folder: fresh, log, warn }), new Timing(clock, config)];
  const paused = new Set<string>();
  for (const { id, when, due, run, isWaiting, pausedLeftMs } of store.all) {
    if (pausedLeftMs !== undefined || !(run || isWaiting || (due && timing.leftMs(due) <= 0))) continue;
    const idle = { run: undefined, isWaiting: undefined };
    if (repeats(when)) store.patch(id, { ...idle, due: timing.next(when), lastMs: clock.now() });
    // As a length of time, since a moment that has passed cannot be resumed.
    else store.patch(id, { ...idle, due: undefined, pausedLeftMs: 0, when: "in_s" in when ? when : { in_s: 1 } });
    if (!repeats(when)) paused.add(id);
  }
  for (const job of endingsIn(folder)) {
    store.put(job);
    paused.delete(job.id);
  }
  const problem = store.flush();
  if (problem) throw new MoteError("storage", problem);
  return [...paused];
}

async function holdRules(folder: string, config: Config): Promise<void> {
  const format = { version: 1, schema: z.object({ lastId: z.int(), rules: z.array(ruleSchema) }) };
  const { rules } = new StateFile(join(folder, "rules.json"), format, { lastId: 0, rules: [] }, log).load().data;
  const faults: (string | undefined)[] = [];
  const marks = new Marks({ folder, clock, warn: (_, fault) => void faults.push(fault) }, () => rules);
  for (const rule of rules) {
    if (!("time" in rule.trigger)) continue;
    const dueMs = nextRun(rule.trigger.time, marks.of(rule).throughMs ?? rule.sinceMs, config);
    if (dueMs !== undefined && dueMs <= clock.now()) marks.note(rule, { throughMs: clock.now() });
  }
  await marks.close();
  if (faults[0]) throw new MoteError("storage", faults[0]);
}

async function holdTasks(folder: string): Promise<string[]> {
  const paused: string[] = [];
  for (const name of existsSync(folder) ? readdirSync(folder).filter((each) => /^t\d+\.jsonl$/.test(each)) : []) {
    const task = new TaskLog(join(folder, name), { clock, log, redact: String }, () => {});
    if (task.entries.length === 0 || isFinal(entriesOf(task.entries, "status").at(-1)?.status ?? "queued")) continue;
    const text = "It was restored from a backup, and may have gone further since.";
    const problem = await task.append({ kind: "status", status: "paused", holds: ["user"], text }).stored;
    if (problem) throw new MoteError("storage", problem);
    paused.push(name.replace(".jsonl", ""));
  }
  return paused;
}

/** Makes an unpacked backup safe to start from, and says what now waits for its owner. */
export async function holdStale(fresh: string, inputs: ConfigInputs): Promise<string[]> {
  const restored = { ...inputs, folder: fresh };
  const { config } = await resolveConfig(restored).catch(() => resolveConfig(restored, "{}"));
  // They tell which chat messages have been acted on, and an app may deliver those again.
  for (const name of readdirSync(inputs.folder).filter((each) => /^chats-\w+\.json(\.bak)?$/.test(each))) {
    if (lstatSync(join(inputs.folder, name)).isFile()) copyFileSync(join(inputs.folder, name), join(fresh, name));
  }
  await holdRules(fresh, config);
  const held = { jobs: holdJobs(fresh, inputs.folder, config), task: await holdTasks(join(fresh, "tasks")) };
  return Object.entries(held)
    .filter(([, ids]) => ids.length > 0)
    .map(([command, ids]) => `Paused, since they may have run already: ${listOf(ids)}. See: mote ${command} list`);
}
