import { expect, test } from "vitest";
import { describeOutcome, figuresOf, isRight, playMonth, targetsOf } from "../../bench/harness/ablation.js";
import { fetchDefaultModels } from "../../bench/harness/models.js";
import { loadMonth } from "../../bench/harness/month.js";

test("experience halves a scripted model's calls within the practice month, and does no harm", async () => {
  await fetchDefaultModels();
  const month = loadMonth("practice");
  // With experience off, the embedder would only choose tools for a prompt that the script does not read.
  const off = await playMonth(month, ["off", "off"], "script");
  const on = await playMonth(month, ["on", "on"], "script and embedder");

  expect(figuresOf(off).byModel).toEqual([70, 70, 70, 70]);
  const replays = on.outcomes.filter((one) => !one.isByModel && !isRight(one)).map(describeOutcome);
  const missed = targetsOf(figuresOf(off), figuresOf(on)).flatMap(([target, isMet]) => (isMet ? [] : target));
  expect(missed, replays.join("\n")).toEqual([]);
  expect(on.counters?.verified).toBeGreaterThan(0);
});
