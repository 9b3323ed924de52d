/** Each board is given ten times what it can serve. It sheds with `busy`, keeps its memory budget, and recovers. */
import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { resolveConfig } from "../../src/kernel/config/layers.js";
import { packagePath } from "../../src/kernel/paths.js";
import { Random } from "../../train/random.js";
import { fetchDefaultModels } from "../harness/models.js";
import type { Service } from "../processes.js";
import { httpDoor, mqttDoor, socketDoor } from "./load/doors.js";
import { type Settings, type Stage, until, withStage } from "./load/stage.js";
import { LOADS, type Siege, servesFullInbox } from "./overload/loads.js";
import type { Trial, TrialRun } from "./trial.js";

/** Devices and the remote model are this slow, or one core could not send ten times what the other serves. */
const SLOW_MS = { full: 700, short: 300 };
const FLOOD_MS = { full: 2500, short: 1000 };
/** It has the least room. */
const SHORT_BOARD = "pi-zero-2w";
const LAMPS_MAX = 500;
const SAMPLE_MS = 20;

/** The kernel's own record of the main process, which misses no spike between two samples. */
const highWaterMb = ({ pid }: Service): number =>
  Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;

async function besiege(siege: Siege, loads: string[], report: TrialRun["report"]): Promise<void> {
  const { mote, config, stage } = siege;
  let peakMb = 0;
  const sampler = setInterval(() => {
    peakMb = Math.max(peakMb, mote.residentMb());
  }, SAMPLE_MS).unref();
  for (const [name, load] of Object.entries(LOADS).filter(([name]) => loads.includes(name))) {
    const fault = (what: string): void => siege.fault(`${config.BOARD}, ${name}: ${what}`);
    const outcome = await load({ ...siege, fault });
    const [endedMs, { delayMs }] = [performance.now(), stage.house];
    stage.house.delayMs = 0;
    if (!(await until(() => servesFullInbox(siege), 30_000))) fault("it did not recover");
    stage.house.delayMs = delayMs;
    peakMb = Math.max(peakMb, highWaterMb(mote));
    const recovery = `a full inbox served ${((performance.now() - endedMs) / 1000).toFixed(1)} s later`;
    report(`  ${name}: ${outcome}; ${recovery}; peak so far ${peakMb.toFixed(0)} MiB`);
    if (!(peakMb <= config.MEMORY_BUDGET_MB)) fault(`${peakMb.toFixed(0)} MiB is past the budget`);
  }
  clearInterval(sampler);
}

async function tryBoard(board: string, loads: string[], stage: Stage, run: TrialRun): Promise<void> {
  const form = run.isShort ? "short" : "full";
  const { config } = await resolveConfig({ folder: stage.folder, env: process.env, overrides: { BOARD: board } });
  const settings: Settings = { BOARD: board, MODEL_DIR: config.MODEL_DIR };
  if (config.LLM_LOCAL_MODEL !== "none") {
    await fetchDefaultModels();
    // The default model stands in for a larger one. A second thread would only spin while the load has its core.
    Object.assign(settings, { LLM_LOCAL_MODEL: "smollm2-360m", LLM_LOCAL_THREADS: 1 });
  }
  const lamps = Math.min(LAMPS_MAX, config.DEVICES_MAX - 8);
  await stage.house.announce(lamps);
  stage.house.delayMs = SLOW_MS[form];
  stage.remote.delayMs = SLOW_MS[form];
  const mote = await stage.start(settings);
  const doors = {
    websocket: await socketDoor(mote.port, run.fault),
    mqtt: await mqttDoor(stage.brokerUrl, run.fault),
    http: httpDoor(mote.port, 128),
  };
  run.report(`${board}, with a budget of ${config.MEMORY_BUDGET_MB} MiB`);
  const siege = { stage, mote, config, lamps, doors, random: new Random(run.seed), floodMs: FLOOD_MS[form] };
  try {
    await besiege({ ...siege, fault: run.fault }, loads, run.report);
  } finally {
    for (const door of Object.values(doors)) await door.close();
  }
}

const overload: Trial = async (run) => {
  const boards = run.isShort
    ? [SHORT_BOARD]
    : readdirSync(packagePath("boards")).map((file) => basename(file, ".json"));
  for (const board of boards) {
    const loads = Object.keys(LOADS).filter((load) => `${board} ${load}`.includes(run.only ?? ""));
    if (loads.length > 0) await withStage((stage) => tryBoard(board, loads, stage, run));
  }
};

export default overload;
