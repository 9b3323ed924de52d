import { test } from "vitest";
import { holdToSnapshot, isMember } from "./snapshot.js";
import { runningFacts } from "./surface.js";

test("every released name is still there", async () => {
  holdToSnapshot(await runningFacts(), (line) => !isMember(line));
});
