/**
 * What experience saves over a model-labelled month of requests that reflex declines. The last line is JSON.
 * `npm run bench:experience -- [--month NAME | --held-out] [--no-embedder | --local] [--brief] [-v]`
 *
 * `--brief` leaves out the read-only rows. `-v` prints what went wrong with experience on, and why a request that was
 * not new needed a model. For a practice month, what went wrong with no model is printed anyway.
 */
import { parseArgs } from "node:util";
import { printTable } from "../src/cli/command.js";
import {
  describeOutcome,
  figuresOf,
  isRight,
  type Mode,
  type Models,
  playMonth,
  type Run,
  targetsOf,
} from "./harness/ablation.js";
import { COUNTERS } from "./harness/household.js";
import { fetchDefaultModels } from "./harness/models.js";
import { loadMonth, MONTHS, WEEKS, weekOf } from "./harness/month.js";
import { groupBy, verdict } from "./harness/summary.js";

const METHODS: Record<Models, string> = {
  script: "The model is a script that answers from the labels and errs on 10% of distinct requests. No embedder runs.",
  "script and embedder":
    "The model is a script that answers from the labels and errs on 10% of distinct requests. The embedder is real.",
  local: "The interpreter, the embedder and the local model are real. A turn that they answer counts as one call.",
};

const flag = { type: "boolean" } as const;
const { values: flags } = parseArgs({
  options: {
    month: { type: "string", default: "practice" },
    "held-out": flag,
    "no-embedder": flag,
    local: flag,
    brief: flag,
    verbose: { ...flag, short: "v" },
  },
});
if (flags.local && flags["no-embedder"]) throw new Error("--local always has the embedder. Give one of the two flags.");

const name = flags["held-out"] ? "held-out" : MONTHS.find((one) => one === flags.month);
if (!name) throw new Error(`There is no month "${flags.month}". Give one of ${MONTHS.join(", ")}.`);
const models: Models = flags.local ? "local" : flags["no-embedder"] ? "script" : "script and embedder";
const month = loadMonth(name);
if (models !== "script") await fetchDefaultModels();
console.log(`The ${name} month: ${month.requests.length} requests. The home and the user are simulated.`);
console.log(`${METHODS[models]}\n`);

const play = (...mode: Mode): Promise<Run> => playMonth(month, mode, models);
const [off, on] = [await play("off", "off"), await play("on", "on")];
const readOnly = !flags.brief && {
  "read-only, empty": await play("read-only", "read-only"),
  "read-only after week 1": await play("on", "read-only"),
};
const rows = Object.entries({ off, ...readOnly, on }).map(([mode, run]) => ({
  mode,
  ...figuresOf(run),
  ...run.counters,
}));

const isShown = (isByModel: boolean): boolean => flags.verbose === true || (name !== "held-out" && !isByModel);
for (const one of on.outcomes) {
  const isUnlearned = one.isByModel && one.request.kind !== "new";
  if ((isUnlearned || !isRight(one)) && isShown(one.isByModel)) console.log(describeOutcome(one));
}

const lastWeek = on.outcomes.filter(({ request }) => weekOf(request) === WEEKS.at(-1));
const kinds = groupBy(lastWeek, ({ request: { kind, how } }) => (kind === "rewording" ? `${kind}: ${how}` : kind));
const weekly = (counts: number[]): string => counts.join(" / ");
printTable([
  ["experience", "needed a model, by week", "model calls, by week", "right", "wrong actions", "near misses replayed"],
  ...rows.map(({ mode, byModel, modelCalls, rightPct, wrongActions, nearMissesReplayed }) =>
    [mode, weekly(byModel), weekly(modelCalls), `${rightPct}%`, wrongActions, nearMissesReplayed].map(String),
  ),
]);
console.log();
printTable([
  ["experience", ...COUNTERS],
  ...rows.map((row) => [row.mode, ...COUNTERS.map((key) => `${row[key] ?? "-"}`)]),
]);
console.log();
printTable([
  ["on, in the last week", "requests", "needed a model", "right"],
  ...[...kinds]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([kind, all]) =>
      [kind, all.length, all.filter((one) => one.isByModel).length, all.filter(isRight).length].map(String),
    ),
]);
console.log();
for (const target of targetsOf(figuresOf(off), figuresOf(on))) console.log(verdict(...target));
console.log(JSON.stringify({ month: name, models, rows }));
