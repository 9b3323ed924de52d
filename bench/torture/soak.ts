/** A million mixed messages. Memory and descriptors level off, files keep their caps, and each message ends once. */
import { setTimeout as sleep } from "node:timers/promises";
import { resolveConfig } from "../../src/kernel/config/layers.js";
import { fetchDefaultModels } from "../harness/models.js";
import { quantile } from "../harness/summary.js";
import type { Service } from "../processes.js";
import { cpuMsOf } from "../processes.js";
import { childrenOf, descriptorsOf, type Settings, until, withStage } from "./load/stage.js";
import { Caps } from "./soak/caps.js";
import { Crowd } from "./soak/crowd.js";
import { KINDS, LAMPS } from "./soak/mix.js";
import type { Trial, TrialRun } from "./trial.js";

const GROWTH_MAX = 0.05;
/** Connections, cached chats and syncs come and go. */
const DESCRIPTORS_SLACK = 8;
const SAMPLE_MS = 50;

/** The first `window` of the rounds is the warm-up. The next is compared with the last. */
const FULL = { messages: Number(process.env.SOAK_MESSAGES ?? 1_000_000), rounds: 10, window: 2, localEvery: 2 };
const SHORT = { messages: 7500, rounds: 3, window: 1, localEvery: 3 };
/** So that the short form reaches them too. */
const SMALL_CAPS = { SESSIONS_MAX: 20, SESSION_MAX_KB: 16, JOURNAL_MAX_KB: 64, TRACE_MAX_KB: 64, NOTICES_MAX: 4 };
/** A second thread would only spin while it waits for the core that the load takes. */
const MACHINE = { BOARD: "generic", LLM_LOCAL_THREADS: 1 };

interface Sample {
  mb: number;
  descriptors: number;
}

const median = (samples: Sample[], of: keyof Sample): number =>
  quantile(
    samples.map((sample) => sample[of]),
    0.5,
  );

/** Samples the process while it works. A sample counts only if no model is loaded. */
async function watch(mote: Service, work: Promise<void>): Promise<Sample[]> {
  const samples: Sample[] = [];
  const over = work.then(() => true);
  do {
    const sample = { mb: mote.residentMb(), descriptors: descriptorsOf(mote) };
    if (childrenOf(mote).length === 0) samples.push(sample);
  } while (!(await Promise.race([over, sleep(SAMPLE_MS, false)])));
  return samples;
}

function judgeGrowth(early: Sample[], late: Sample[], { report, fault }: TrialRun): void {
  const [before, after] = [median(early, "mb"), median(late, "mb")];
  const growth = `${before.toFixed(1)} to ${after.toFixed(1)} MiB, ${(100 * (after / before - 1)).toFixed(1)}%`;
  report(`resident memory after warm-up: ${growth} (medians of ${early.length} and ${late.length} samples)`);
  if (!(after < before * (1 + GROWTH_MAX))) fault(`resident memory went from ${growth}`);
  const [few, many] = [median(early, "descriptors"), median(late, "descriptors")];
  report(`descriptors: ${few} to ${many}`);
  if (!(many <= few + DESCRIPTORS_SLACK)) fault(`descriptors went from ${few} to ${many}`);
}

function judgeMix({ endings, channels, sockets }: Crowd, { report, fault }: TrialRun): void {
  report(`${channels.total.toLocaleString("en")} messages: ${channels}`);
  report(`sockets: ${sockets.closed} closed and opened again, ${sockets.dropped} dropped in mid-turn`);
  for (const [kind, { ends }] of Object.entries({ ...KINDS, "local turn": { ends: "local" } })) {
    const counts = endings.get(kind);
    report(`${kind}: ${counts?.total.toLocaleString("en")} (${counts})`);
    if (!counts?.has(ends)) fault(`no ${kind} ended as ${ends}`);
  }
}

const soak: Trial = (run) =>
  withStage(async (stage) => {
    const { messages, rounds, window, localEvery } = run.isShort ? SHORT : FULL;
    await fetchDefaultModels();
    const settings: Settings = { LLM_LOCAL_IDLE_S: 1, INTERPRETER_IDLE_S: 1, ...(run.isShort && SMALL_CAPS) };
    const { config } = await resolveConfig({ folder: stage.folder, env: process.env, overrides: settings });
    await stage.house.announce(LAMPS);
    const mote = await stage.start({ ...settings, ...MACHINE, MODEL_DIR: config.MODEL_DIR });
    const [crowd, caps] = [new Crowd(stage, mote, run), new Caps(stage.folder, config, run.fault)];
    const models = new Set<string>();
    const census = setInterval(() => childrenOf(mote).map((pid) => models.add(pid)), 200);
    const [startedMs, samples]: [number, Sample[][]] = [performance.now(), []];
    try {
      await crowd.addPhones();
      for (let round = 0; round < rounds; round++) {
        await Promise.all([round % localEvery === 0 && crowd.askLocalModel(), crowd.talk(messages / rounds / 2, true)]);
        if (!(await until(() => childrenOf(mote).length === 0))) run.fault("the models did not unload");
        const rest = Math.round((messages * (round + 1)) / rounds) - crowd.channels.total;
        const taken = await watch(mote, crowd.talk(rest, false));
        samples.push(taken);
        caps.check();
        const time = `${Math.round((performance.now() - startedMs) / 1000)} s, ${Math.round(cpuMsOf(mote) / 1000)} s of CPU`;
        const use = `${median(taken, "mb").toFixed(1)} MiB, ${median(taken, "descriptors")} descriptors`;
        run.report(`${crowd.channels.total} in ${time}: ${use}`);
      }
    } finally {
      clearInterval(census);
      await crowd.close();
    }
    judgeMix(crowd, run);
    run.report(
      `models were loaded and unloaded ${models.size} times; ${stage.house.commands} commands reached devices`,
    );
    run.report(`the most that each cap was used: ${caps}`);
    judgeGrowth(samples.slice(window, 2 * window).flat(), samples.slice(-window).flat(), run);
  });

export default soak;
