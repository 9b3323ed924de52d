import { basename } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import * as z from "zod/mini";
import floors from "../../bench/floors.json" with { type: "json" };
import { loadSuites, packagedCaseFiles } from "../../bench/harness/cases.js";
import { fetchDefaultModels } from "../../bench/harness/models.js";
import { describeFailure, isRight, summarize } from "../../bench/harness/summary.js";
import { playSuites } from "../../bench/harness/trial.js";

const RUN_MS_MAX = 1_800_000;

const MODES = [
  { mode: "default", settings: {} },
  { mode: "noReflex", settings: { REFLEX: "false" }, english: true },
  { mode: "noModel", settings: { LLM_LOCAL_MODEL: "none" } },
];

const floorSchema = z.object({ rightPctMin: z.number(), wrongPctMax: z.number() });
const named = (process.env.PRACTICE_CASES ?? "").split(",").filter(Boolean);

beforeAll(fetchDefaultModels);

// A run keeps one core busy, and seldom needs the general model.
describe.concurrent.each([...packagedCaseFiles(), ...named])("%s", (file) => {
  const runs = MODES.map((run) => ({ ...run, suites: loadSuites([file], { english: run.english }) }));

  test.each(runs.filter(({ english, suites }) => !english || suites.length > 0))(
    "holds its floor in mode $mode",
    async ({ mode, settings, suites }) => {
      const results = await playSuites(suites, { settings: { LLM_REMOTE_URL: "", ...settings } });
      const { cases, rightPct, wrongPct } = summarize(results);
      const figures = `${basename(file)}, ${mode}: of ${cases} cases, ${rightPct}% right, ${wrongPct}% wrong actions`;
      console.log(figures);

      const floor = floorSchema.safeParse(floors[basename(file)]?.[mode]).data;
      if (!floor) throw new Error(`bench/floors.json has no floor for ${figures}.`);
      const report = [figures, ...results.filter((result) => !isRight(result)).map(describeFailure)].join("\n");
      expect(rightPct, report).toBeGreaterThanOrEqual(floor.rightPctMin);
      expect(wrongPct, report).toBeLessThanOrEqual(floor.wrongPctMax);
    },
    RUN_MS_MAX,
  );
});
