/**
 * Grades the built service on requests that are not about the home: the right tool, with the right arguments.
 * `npm run bench:errands -- [CASES.jsonl...] [-v]`
 */
import { basename } from "node:path";
import { parseArgs } from "node:util";
import { printTable } from "../src/cli/command.js";
import { packagePath } from "../src/kernel/paths.js";
import { describeErrand, type ErrandResult, playErrands, shareOf } from "./harness/errands.js";
import { fetchDefaultModels } from "./harness/models.js";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { verbose: { type: "boolean", short: "v" } },
});
const packaged = ["practice", "held-out"].map((name) => packagePath("bench/cases/errands", `${name}.jsonl`));

function rowOf(name: string, results: ErrandResult[]): string[] {
  const errands = results.filter(({ played }) => played.tool !== null);
  const others = results.filter(({ played }) => played.tool === null);
  const times = errands.map(({ ms }) => ms).sort((a, b) => a - b);
  const shares = [shareOf(errands, ({ hasTool }) => hasTool), shareOf(errands, ({ isRight }) => isRight)];
  const spared = `${others.filter(({ isRight }) => isRight).length} of ${others.length}`;
  return [
    name,
    `${errands.length}`,
    ...shares.map((share) => `${share}%`),
    spared,
    `${Math.round(times[times.length >> 1] ?? 0)}`,
  ];
}

await fetchDefaultModels();
const rows = [["cases", "errands", "right tool", "and arguments", "no tool where none is needed", "median ms"]];
for (const file of positionals.length > 0 ? positionals : packaged) {
  const results = await playErrands(file);
  if (flags.verbose) for (const result of results) if (!result.isRight) console.log(describeErrand(result));
  rows.push(rowOf(basename(file), results));
}
printTable(rows);
