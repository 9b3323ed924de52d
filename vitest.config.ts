import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** A module can be replaced only before it is loaded, so these files need a process each. */
const mocking = readdirSync("test", { recursive: true, encoding: "utf8" })
  .map((name) => `test/${name}`)
  .filter((path) => path.endsWith(".test.ts") && !path.startsWith("test/real/"))
  .filter((path) => /\bvi\.(?:mock|doMock)\(/.test(readFileSync(path, "utf8")));

export default defineConfig({
  test: {
    // The default leaves a core idle, which on two cores doubles the time.
    maxWorkers: availableParallelism(),
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/real/**", ...mocking],
          testTimeout: 30_000,
          // Loading the source anew for each file would take nearly as long as the tests.
          isolate: false,
        },
      },
      { test: { name: "unit-mocking", include: mocking, testTimeout: 30_000 } },
      {
        test: {
          name: "real",
          include: ["test/real/**/*.test.ts"],
          testTimeout: 600_000,
          hookTimeout: 900_000,
          // Two models decoding side by side starve each other on a small machine.
          fileParallelism: false,
          maxConcurrency: 2,
        },
      },
    ],
  },
});
