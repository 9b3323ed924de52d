import { expect, test } from "vitest";
import { Journal } from "../../src/toolbox/journal.js";
import { fakeClock, memoryLog, tempFolder } from "../support/basics.js";

test("the journal keeps an undo whole or not at all", async () => {
  const redact = (text) => text.replaceAll("hunter2", "***");
  const folder = tempFolder();
  const journal = new Journal({ folder, bytesMax: 1e6, clock: fakeClock(), log: memoryLog(), redact });
  for (const text of ["plain", "with hunter2", "x".repeat(9000)]) {
    const intent = { tool: "t", summary: "s", approved: false, sensitive: false };
    const id = await journal.begin(intent, { channel: "c", sender: "s", chat: "c", role: "owner" });
    journal.end(id, "done", "", [
      { name: "t", args: {} },
      { name: "t", args: { text } },
    ]);
  }
  await journal.close();
  expect(journal.read().map(({ end }) => end.undo?.length)).toEqual([2, undefined, undefined]);
});
