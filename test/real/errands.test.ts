import { beforeAll, expect, test } from "vitest";
import * as z from "zod/mini";
import floors from "../../bench/floors.json" with { type: "json" };
import { describeErrand, playErrands, shareOf } from "../../bench/harness/errands.js";
import { fetchDefaultModels } from "../../bench/harness/models.js";
import { packagePath } from "../../src/kernel/paths.js";
import { startMote } from "../support/mote.js";

beforeAll(fetchDefaultModels);

test.each(Object.entries(floors.errands))("the errands of %s hold their floor", async (name, { rightPctMin }) => {
  const results = await playErrands(packagePath("bench/cases/errands", name));
  const faults = results.filter(({ isRight }) => !isRight).map(describeErrand);
  expect(
    shareOf(results, ({ isRight }) => isRight),
    faults.join("\n"),
  ).toBeGreaterThanOrEqual(rightPctMin);
});

test("the local model's prompt is as long with 200 tools as with 20, and it calls the one that fits", async () => {
  const things = "parcel invoice ticket recipe flight order contact bus tide share".split(" ");
  const verbs =
    "track cancel copy print archive rate tag pin flag count sort lend sign scan mail fold wrap ship hide show".split(
      " ",
    );
  const all = verbs.flatMap((verb) =>
    things.map((thing) => ({
      name: `${verb}_${thing}`,
      description: `${verb} a ${thing} by its number.`,
      input: z.object({ number: z.string() }),
      effect: "read",
      speaks: true,
      run: ({ number }) => `${verb} ${thing} ${number}`,
    })),
  );
  const fewBuiltIn = {
    FILE_TOOLS: false,
    WEB_TOOLS: false,
    BOARD_TOOLS: false,
    CAMERA_TOOLS: false,
    WORK_TOOLS: false,
    SCHEDULE: false,
    RULES: false,
    TASKS: false,
    NOTES: false,
    KNOWLEDGE: false,
    EXPERIENCE: "off",
  };
  const settings = { ...fewBuiltIn, LLM_LOCAL_MODEL: "smollm2-360m", MEMORY_BUDGET_MB: 4096 };
  const sizes = [];
  for (const count of [20, 200]) {
    const { runtime, say } = await startMote(settings);
    const builtIn = (await runtime.registry.described()).length;
    for (const tool of all.slice(0, count - builtIn)) runtime.registry.add(tool);
    expect(runtime.registry.all()).toHaveLength(count);
    expect((await say("track parcel 4411")).content).toBe("track parcel 4411");
    sizes.push(runtime.tracer.last(1)[0].steps.find(({ step }) => step === "model").facts.promptTokens);
    await runtime.stop();
  }
  console.log(`Prompt tokens with 20 and 200 tools: ${sizes.join(" and ")}.`);
  expect(sizes[1] / sizes[0]).toBeLessThan(1.1);
});
