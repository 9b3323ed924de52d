/**
 * Grades the built service from outside. MOTE_* variables pass through to it. The last line is JSON.
 * `npm run bench:accuracy -- [CASES.jsonl...] [--english] [--kind a,b] [--cmd COMMAND] [-v]`
 */
import { parseArgs } from "node:util";
import { printTable } from "../src/cli/command.js";
import { loadSuites, packagedCaseFiles } from "./harness/cases.js";
import { COLUMNS, cellsOf, describeFailure, groupBy, isRight, summarize } from "./harness/summary.js";
import { playSuites, type Result } from "./harness/trial.js";

const { values: flags, positionals: files } = parseArgs({
  allowPositionals: true,
  options: {
    english: { type: "boolean" },
    kind: { type: "string" },
    cmd: { type: "string" },
    verbose: { type: "boolean", short: "v" },
  },
});

const selection = { english: flags.english, kinds: flags.kind?.split(",") };
const suites = loadSuites(files.length > 0 ? files : packagedCaseFiles(), selection);
if (suites.length === 0) throw new Error("No case is left to run. Check --kind and --english.");
const results = await playSuites(suites, { command: flags.cmd });

function rowsBy(heading: string, keyOf: (result: Result) => string): string[][] {
  const rows = [...groupBy(results, keyOf)].map(([key, group]) => [key, ...cellsOf(summarize(group))]);
  return [[heading, ...COLUMNS], ...rows, []];
}

if (flags.verbose) for (const result of results) if (!isRight(result)) console.log(describeFailure(result));
const total = summarize(results);
printTable([
  ...rowsBy("kind", ({ played }) => played.kind),
  ...rowsBy("tier", ({ tier }) => tier),
  ["all", ...cellsOf(total)],
]);

const taken = results.filter(({ isTakenOn }) => isTakenOn);
const declined = results.filter(({ isDeclined }) => isDeclined).length;
const [takenOn, takenOnRight] = [taken.length, taken.filter(isRight).length];
console.log(`Reflex declined ${declined}. A model took on ${takenOn} of those, and got ${takenOnRight} right.`);
console.log(`Peak resident memory, with child processes: ${total.peakMb} MiB.`);
console.log(JSON.stringify({ ...total, declined, takenOn, takenOnRight }));
