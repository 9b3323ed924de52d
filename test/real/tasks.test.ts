import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startMote } from "../support/mote.js";
import { pullModel } from "./support/model.js";

const OWNER = { channel: "test", sender: "owner", chat: "test", role: "owner" };
const NOTE = `The greenhouse was checked on Monday morning. The tomatoes are ripe and should be picked this week.
The door still squeaks a little, and the watering can is back on its hook.`;

it("completes a task of three steps, of which the local model plans and takes one", async () => {
  const { runtime, folder, add } = await startMote({
    LLM_LOCAL_MODEL: await pullModel(),
    INTERPRETER_MODEL: "none",
    EMBEDDING_MODEL: "none",
  });
  const lamp = add("light", "Desk Lamp");
  mkdirSync(join(folder, "workspace"), { recursive: true });
  writeFileSync(join(folder, "workspace/note.txt"), NOTE);
  const tasks = await runtime.agenda.tasks();
  const ended = new Promise((resolve) => tasks.subscribe((_, task) => task.isFinished && resolve(task.status)));
  const goal = "read the file note.txt, then summarize it in one sentence, then turn on the desk lamp";
  const task = await tasks.submit({ goal }, OWNER);

  const status = await ended;
  expect(status, tasks.view(task).result).toBe("completed");
  const [read, summary, light] = tasks.logs(task, { kind: "step_end" });
  expect(tasks.view(task).metrics).toMatchObject({ steps: 3, steps_done: 3 });
  expect(read.text).toContain("squeaks");
  expect([light.outcome, lamp.sent]).toEqual(["confirmed", [{ verb: "on" }]]);

  // The goal names none of this, so the model had it from the first step's result.
  expect(summary.text).toMatch(/greenhouse|tomato/i);
  const asked = tasks.logs(task, { kind: "model" });
  expect(asked.map(({ agent }) => agent)).toEqual(expect.arrayContaining(["planner", summary.agent]));
  expect(asked.find(({ step }) => step === summary.step).replyTokens).toBeGreaterThan(3);
});
