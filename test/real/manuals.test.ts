import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { calling, set, startHome } from "../agent/support.js";
import { startMote } from "../support/mote.js";
import { pullModel } from "./support/model.js";

const MANUAL =
  "# Kettle\n\n## Descaling\n\nBoil half a litre of white vinegar, and rinse twice.\n\n## Faults\n\nE5: it has run dry.\n\n## Warranty\n\nThe warranty lasts two years.\n";

async function shelve({ folder, runtime }) {
  writeFileSync(join(folder, "kx2.md"), MANUAL);
  await (await runtime.memory.knowledge()).add([join(folder, "kx2.md")], {
    signal: new AbortController().signal,
    onStatus() {},
  });
}

it("with no model, answers by the document's title, and says when it has no answer", async () => {
  const mote = await startHome();
  await shelve(mote);
  const asked = {
    "how do I descale the kettle?": /^Boil.*kx2\.md, Descaling/,
    "what does error E5 mean": /^E5.*Faults/,
    "my kettle shows E5": /^E5.*Faults/,
    "how do I rinse the kettle's lid": /^I found no sure answer.*\nBoil/,
    "how do I descale the iron?": /^I found nothing/,
    "how long is the car warranty": /^I found nothing/,
    "what does the kettle manual say about the price": /^I found nothing/,
  };
  for (const [said, reply] of Object.entries(asked)) expect(await mote.text(said), said).toMatch(reply);
});

it("with MiniLM, offers the closest note or passage for a question in other words", async () => {
  const mote = await startMote({
    LLM_LOCAL_MODEL: "smollm2-360m",
    INTERPRETER_MODEL: "none",
    EMBEDDING_MODEL: await pullModel("minilm-l6"),
  });
  await shelve(mote);
  await mote.say("remember that my doctor is Dr Okafor");
  expect((await mote.say("how long is the kettle's guarantee")).content).toMatch(/no sure answer.*\n.*two years/);
  expect((await mote.say("who is my physician")).content).toMatch(/no sure answer.*Okafor/);
});

it("cites a passage that the answer rests on, and takes it for text from outside", async () => {
  const unlock = calling(set("Front Door", "unlock"));
  const mote = await startHome(["Boil white vinegar in it, then rinse.", unlock, ""], { APPROVAL: "never" });
  await shelve(mote);
  expect(await mote.text("how do I descale the kettle?")).toMatch(/rinse\. \(kx2\.md, .*Descaling\)$/);
  expect(mote.llm.requests.at(-1).messages.at(-1).content).toMatch(/cite its file and section.*vinegar/);
  expect((await mote.say("unlock the front door")).expects).toBe("approval");
});
