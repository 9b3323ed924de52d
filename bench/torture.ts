/** Runs the trials in torture/, or those that are named, and exits 1 if one finds a fault. */
import { parseArgs } from "node:util";
import type { Trial } from "./torture/trial.js";

const TRIALS: Record<string, () => Promise<{ default: Trial }>> = {
  kills: () => import("./torture/kills.js"),
  disk: () => import("./torture/disk.js"),
  peers: () => import("./torture/peers.js"),
  soak: () => import("./torture/soak.js"),
  overload: () => import("./torture/overload.js"),
  growth: () => import("./torture/growth.js"),
  fuzz: () => import("./torture/fuzz.js"),
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    short: { type: "boolean", default: false },
    seed: { type: "string", default: "1" },
    only: { type: "string" },
  },
});
const seed = Number(values.seed);
if (!Number.isSafeInteger(seed) || positionals.some((name) => !Object.hasOwn(TRIALS, name))) {
  console.error(`Usage: npm run torture -- [${Object.keys(TRIALS).join("|")}]... [--short] [--seed N] [--only PART]`);
  process.exit(2);
}

for (const [name, load] of Object.entries(TRIALS)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  const startedAt = performance.now();
  const faults: string[] = [];
  console.log(`\n${name}, seed ${seed}`);
  await (await load()).default({
    seed,
    isShort: values.short,
    only: values.only,
    report: (line) => console.log(`  ${line}`),
    fault: (what) => {
      if (faults.push(what) <= 20) console.log(`  FAULT ${what}`);
    },
  });
  console.log(`  ${faults.length} faults in ${Math.round((performance.now() - startedAt) / 1000)} s`);
  if (faults.length > 0) process.exitCode = 1;
}
