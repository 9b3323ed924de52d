import { expect, test } from "vitest";
import { expectPromisesKept, simulate } from "../mesh/simulation.js";

/** How often each must have happened, so that a simulation which has gone quiet cannot pass. */
const AT_LEAST = {
  drop: 200,
  delay: 50,
  duplicate: 400,
  "overtaken by a newer connection": 200,
  "silent link": 30,
  reset: 30,
  cancel: 200,
  replay: 500,
  "replay after the node's restart": 300,
  "node stopped": 20,
  "node killed": 20,
  "node lost power": 20,
  "node died inside an action": 30,
  "hub stopped": 10,
  "hub killed": 20,
  "call cut off by the hub's death": 50,
  "tool done": 2000,
  "tool failed": 100,
  "tool refused": 20,
  "tool unknown": 500,
  "device confirmed": 2000,
  "device unconfirmed": 50,
  "device failed": 100,
  "device refused": 20,
  "device unknown": 500,
};

test("over 10,000 calls amid faults and restarts, none runs twice, and each has one end that is true", async () => {
  const seed = Number(process.env.SIMULATION_SEED ?? 1);
  const run = await simulate(seed, 10_000);
  expect(run.calls).toHaveLength(10_000);
  expectPromisesKept(run);
  for (const [what, least] of Object.entries(AT_LEAST)) expect(run.tally[what], what).toBeGreaterThanOrEqual(least);
});
