/**
 * Mote against stock function calling, on the same cases in one run. It takes a quarter of an hour on two idle cores.
 * Exits 1 if a target is missed. `npm run bench:understanding -- [CASES.jsonl...]`
 */
import { printTable } from "../src/cli/command.js";
import { packagePath } from "../src/kernel/paths.js";
import { loadSuites, packagedCaseFiles } from "./harness/cases.js";
import { fetchDefaultModels, fetchModel } from "./harness/models.js";
import { sample } from "./harness/sample.js";
import { COLUMNS, cellsOf, describeMachine, isRight, type Summary, summarize, verdict } from "./harness/summary.js";
import { type Contender, type Result, withTrial } from "./harness/trial.js";
import { startNode } from "./processes.js";

const CASES = 30;
const MID_SIZE_ENTITIES = 60;
const [SPEEDUP_MIN, MEMORY_SHARE_MAX, SLOWDOWN_MAX] = [100, 1 / 5, 2];
/** An order for reflex, and a remark that takes a model. */
const WARM_UP = ["switch the kitchen lights on", "I can barely see what I am reading"];

/** No setting drops the general model and keeps the interpreter, but a file that is not there cannot load. */
const UNLOADED = { INTERPRETER_PRELOAD: "true", LLM_LOCAL_MODEL: packagePath("bench/no-such-model.gguf") };
const LOADED = { INTERPRETER_PRELOAD: "true", LLM_LOCAL_PRELOAD: "true" };
const NO_REFLEX = { ...UNLOADED, REFLEX: "false" };

const files = process.argv.slice(2);
const distance = (entities: unknown[]): number => Math.abs(entities.length - MID_SIZE_ENTITIES);
const [suite] = loadSuites(files.length > 0 ? files : packagedCaseFiles(), { english: true })
  .filter(({ cases }) => cases.length >= CASES)
  .sort((a, b) => distance(a.home.entities) - distance(b.home.entities));
if (!suite) throw new Error(`No English home has ${CASES} cases.`);
const { name, home } = suite;
const cases = sample(suite.cases, CASES);
const rows = [["", ...COLUMNS, "peak memory"]];

async function measure(label: string, contender: Contender): Promise<Result[]> {
  const results: Result[] = [];
  console.error(`${label}: warming up`);
  await withTrial(home, contender, async (trial) => {
    for (const say of WARM_UP) await trial.play({ kind: "warm-up", say });
    for (const one of cases) {
      const result = await trial.play(one);
      const outcome = `${isRight(result) ? "right" : "not right"} in ${Math.round(result.ms)} ms`;
      console.error(`${label}: ${results.push(result)} of ${CASES}, ${outcome}`);
    }
  });
  const summary = summarize(results);
  rows.push([label, ...cellsOf(summary), `${summary.peakMb} MiB`]);
  return results;
}

/** An error is quick however busy the cores are, so it would flatter the ratio. */
function byModel(results: Result[]): Summary {
  return summarize(results.filter(({ isDeclined, tier }) => isDeclined && tier !== "error"));
}

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
const script = packagePath("bench/baselines/function-calling.mjs");
const command = [process.execPath, script, await fetchModel("smollm2-1.7b")].map(quoted).join(" ");
await fetchDefaultModels();

const unloaded = summarize(await measure("Mote, general model unloaded", { settings: UNLOADED }));
const loaded = summarize(await measure("Mote, general model loaded", { settings: LOADED }));
const idle = byModel(await measure("Mote, interpreter alone", { settings: NO_REFLEX }));
const neighbour = startNode(["--eval", "for (;;);"]);
const busy = byModel(await measure("The same, one core busy", { settings: NO_REFLEX }).finally(() => neighbour.kill()));
const baseline = summarize(await measure("Function calling on SmolLM2-1.7B", { command }));

function speedup(what: string, { p95Ms }: Summary): string[] {
  const ratio = baseline.p95Ms / p95Ms;
  return [what, `${ratio.toFixed(0)}x faster`, verdict(`${SPEEDUP_MIN}x`, ratio >= SPEEDUP_MIN)];
}

function slowdown(what: string, ratio: number): string[] {
  return [what, `${ratio.toFixed(2)}x slower`, verdict(`${SLOWDOWN_MAX}x`, ratio <= SLOWDOWN_MAX)];
}

const share = ({ peakMb }: Summary): string => `${(peakMb / baseline.peakMb).toFixed(3)} of the baseline's`;
const isSmall = unloaded.peakMb <= MEMORY_SHARE_MAX * baseline.peakMb;
console.log(`${describeMachine()}. The home is ${name}, with ${home.entities.length} entities.`);
printTable([...rows, []]);
printTable([
  speedup("p95, general model unloaded", unloaded),
  speedup("p95, general model loaded", loaded),
  ["memory, general model unloaded", share(unloaded), verdict(String(MEMORY_SHARE_MAX), isSmall)],
  ["memory, general model loaded", share(loaded)],
  slowdown(`p50 of ${busy.cases} model replies, one core busy`, busy.p50Ms / idle.p50Ms),
  slowdown("p95 of the same", busy.p95Ms / idle.p95Ms),
]);
