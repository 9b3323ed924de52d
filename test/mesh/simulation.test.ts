import { expect, test } from "vitest";
import { expectPromisesKept, simulate } from "./simulation.js";

// test/real has the full length.
test("amid faults and restarts no call runs twice, each has one end that is true, and a seed repeats its run", async () => {
  const run = await simulate(3, 300);
  expectPromisesKept(run);
  const faults = ["drop", "duplicate", "node died inside an action", "replay after the node's restart", "hub killed"];
  const ends = ["tool done", "tool failed", "tool unknown", "device confirmed", "device failed", "device unknown"];
  expect(Object.keys(run.tally)).toEqual(expect.arrayContaining([...faults, ...ends]));
  expect((await simulate(3, 300)).history).toEqual(run.history);
});
