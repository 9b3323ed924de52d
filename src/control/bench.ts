import { availableParallelism } from "node:os";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Home } from "../home/home.js";
import { systemClock } from "../kernel/clock.js";
import { MoteError } from "../kernel/errors.js";
import { MB } from "../kernel/memory-guard.js";
import { readMemory } from "../kernel/memory-probe.js";
import { Backends } from "../llm/backends.js";
import type { HelperOptions } from "../llm/helpers.js";
import { ModelError, type ModelRequest } from "../llm/model.js";
import { ENCODER_SETTINGS, isOn, type ModelSetting } from "../llm/store/settings.js";
import { ModelStore } from "../llm/store/store.js";
import type { Runtime } from "../runtime.js";
import { reflex } from "../understand/reflex.js";
import type { Scene } from "../understand/scene.js";
import { understand, whyOff } from "../understand/understand.js";
import type { Result } from "./methods.js";

type Speeds = Result<"bench">;

/** For all of it, which leaves the command time to start and stop within a minute. */
const BENCH_S = 45;
const SAMPLING_MS = 4000;
const SAMPLES_MAX = 300;
const REPLY_TOKENS = 32;
const PROMPT = `${"The hall is dark, the kitchen is warm, and the garden gate stands open. ".repeat(8)}Tell a long story about this house.`;

function madeUpHome(): Home {
  const rooms = ["Kitchen", "Bedroom", "Living Room", "Office", "Hall"];
  const home = new Home(rooms.length * 2);
  const send = (): Promise<void> => Promise.reject(new MoteError("refused", "This device is made up."));
  for (const area of rooms) {
    for (const kind of ["light", "fan"] as const) {
      const name = `${area} ${kind}`;
      home.put({ id: name, source: "bench", kind, name, area, verbs: ["on", "off", "set"], reports: [], send });
    }
  }
  return home;
}

function plainSentences({ devices }: Home): string[] {
  return devices
    .slice(0, SAMPLES_MAX)
    .flatMap(({ name, verbs }) => [
      `what is the state of the ${name}`,
      ...(verbs.includes("off") ? [`turn off the ${name}`] : []),
      ...(verbs.includes("set") ? [`set the ${name} to 40 percent`] : []),
    ]);
}

/** Takes the sentences in turn, after one that is not timed because it builds the indexes. */
async function sample(sentences: string[], read: (text: string) => unknown): Promise<Speeds["reflex"]> {
  await read(sentences.at(-1) ?? "");
  const times: number[] = [];
  const endMs = performance.now() + SAMPLING_MS;
  do {
    // A service goes on answering meanwhile.
    await nextTurn();
    const startedMs = performance.now();
    await read(sentences[times.length % sentences.length] ?? "");
    times.push(performance.now() - startedMs);
  } while (times.length < SAMPLES_MAX && performance.now() < endMs);
  times.sort((a, b) => a - b);
  const at = (share: number): number => times[Math.ceil(share * times.length) - 1] ?? 0;
  return { samples: times.length, medianMs: at(0.5), p95Ms: at(0.95) };
}

function requirePresent({ config, log }: Runtime, setting: ModelSetting): void {
  const { name, present, downloadable, path } = new ModelStore({ config, log }).locate(config[setting]);
  if (present) return;
  const reason = downloadable
    ? `${name} is not downloaded. Run: mote model pull ${name}`
    : `There is no file at ${path}. Correct ${setting}.`;
  throw new MoteError("unavailable", reason);
}

/** In a worker of its own, since that of a service may be loaded already. */
async function timeLoading({ config, log, guard, settings }: Runtime, asker: HelperOptions): Promise<number> {
  const fresh = new Backends({
    folder: settings.inputs.folder,
    config,
    log,
    guard,
    clock: systemClock,
    redact: settings.redact,
  });
  const startedMs = performance.now();
  try {
    await fresh.score("hello", [], asker);
    return performance.now() - startedMs;
  } finally {
    await fresh.close();
  }
}

async function timeInterpreter(runtime: Runtime, scene: Scene, asker: HelperOptions): Promise<Speeds["interpreter"]> {
  const { config, models: helpers } = runtime;
  const off = whyOff(config);
  if (off) throw new MoteError("unavailable", off);
  for (const setting of ENCODER_SETTINGS) if (isOn(setting, config)) requirePresent(runtime, setting);
  const loadMs = await timeLoading(runtime, asker);
  const options = { config: { ...config, REFLEX: false }, helpers, ...asker };
  const sentences = scene.home.devices.slice(0, SAMPLES_MAX).map(({ name }) => `I could do without the ${name} now`);
  const timings = await sample(sentences, async (text) => {
    const { problem } = await understand(text, scene, options);
    if (problem) throw new MoteError("unavailable", problem);
  });
  return { model: config.INTERPRETER_MODEL, loadMs, ...timings };
}

async function timeGeneral(runtime: Runtime, asker: HelperOptions): Promise<Speeds["general"]> {
  const { config, models } = runtime;
  if (!isOn("LLM_LOCAL_MODEL", config)) throw new MoteError("unavailable", "LLM_LOCAL_MODEL is none.");
  requirePresent(runtime, "LLM_LOCAL_MODEL");
  async function perSecond(
    count: "evaluatedTokens" | "replyTokens",
    content: string,
    replyTokensMax: number,
  ): Promise<number> {
    const messages: ModelRequest["messages"] = [
      { role: "system", content: "You tell stories." },
      { role: "user", content },
    ];
    const build = (): ModelRequest => ({ messages, tools: [], toolChoice: "auto", replyTokensMax });
    const startedMs = performance.now();
    const { usage } = await models.complete(build, {
      route: "local",
      signal: asker.signal,
      onText() {},
      onStatus() {},
    });
    return ((usage[count] ?? 0) * 1000) / (performance.now() - startedMs);
  }
  // The first loads the model, the second is all prompt, and the third finds that prompt in the cache.
  await perSecond("replyTokens", "Hello.", 1);
  const prefillTokensPerS = await perSecond("evaluatedTokens", PROMPT, 1);
  const decodeTokensPerS = await perSecond("replyTokens", PROMPT, REPLY_TOKENS);
  return { model: config.LLM_LOCAL_MODEL, prefillTokensPerS, decodeTokensPerS };
}

/** Times each tier on this board. It acts on nothing and downloads nothing. */
export async function bench(runtime: Runtime, { signal: gone, onStatus }: HelperOptions): Promise<Speeds> {
  const deadline = AbortSignal.timeout(BENCH_S * 1000);
  const asker = { signal: AbortSignal.any([gone, deadline]), onStatus };
  const isMadeUp = runtime.home.devices.length === 0;
  const scene: Scene = { home: isMadeUp ? madeUpHome() : runtime.home };
  const residentMb: Speeds["residentMb"] = {};
  const skipped: Speeds["skipped"] = [];

  async function attempt<T>(part: keyof typeof residentMb, measure: () => Promise<T>): Promise<T | undefined> {
    try {
      const result = await measure();
      residentMb[part] = Math.round(readMemory().treeRss / MB);
      return result;
    } catch (error) {
      gone.throwIfAborted();
      if (deadline.aborted) skipped.push({ part, reason: `It did not finish within the ${BENCH_S} s for all parts.` });
      else if (error instanceof MoteError || error instanceof ModelError) {
        skipped.push({ part, reason: runtime.settings.redact(error.message) });
      } else throw error;
      return undefined;
    }
  }

  const quick = await sample(plainSentences(scene.home), (text) => reflex(text, scene));
  residentMb.reflex = Math.round(readMemory().treeRss / MB);
  return {
    board: {
      name: runtime.config.BOARD,
      arch: process.arch,
      cores: availableParallelism(),
      node: process.versions.node,
    },
    home: { devices: scene.home.devices.length, isMadeUp },
    reflex: quick,
    interpreter: await attempt("interpreter", () => timeInterpreter(runtime, scene, asker)),
    general: await attempt("general", () => timeGeneral(runtime, asker)),
    residentMb,
    skipped,
  };
}
