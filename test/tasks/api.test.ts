import { expect, it, onTestFinished, vi } from "vitest";
import * as z from "zod/mini";
import { createRuntime, defineTool } from "../../src/index.js";
import { tempFolder } from "../support/basics.js";

it("lets a program submit, follow and steer tasks", async () => {
  const run = vi.fn(() => "Fed.");
  const tools = [
    defineTool({ name: "feed", description: "Feed the fish.", input: z.object({}), effect: "risky", run }),
  ];
  const settings = { WS: false, LLM_LOCAL_MODEL: "none", LOG_LEVEL: "error", MEMORY_BUDGET_MB: 65536 };
  const mote = await createRuntime({ home: tempFolder(), settings, tools });
  const { tasks } = mote;
  await expect(tasks.list()).rejects.toMatchObject({ code: "usage" });
  onTestFinished(() => mote.stop());
  await mote.start();
  const heard = [];
  await tasks.subscribe(({ kind }, id) => heard.push(`${id} ${kind}`));

  const plan = [
    { id: "a", tool: "feed" },
    { needs: ["a"], wait_s: 600 },
  ];
  const task = { goal: "Feed and wait", agent_config: { plan }, metadata: { tank: 2 } };
  await expect(tasks.submit(task)).rejects.toThrow("approval");
  const { id } = await tasks.submit(task, { approve: true });
  await vi.waitFor(() => expect(heard).toContain(`${id} action_end`));
  await tasks.pause(id);
  expect(await tasks.show(id)).toMatchObject({ status: "paused", metadata: { tank: 2 } });
  await tasks.resume(id);
  await tasks.cancel(id);
  expect(await tasks.list()).toMatchObject([{ id, status: "cancelled" }]);
  expect(await tasks.logs(id, { kind: "action_end" })).toMatchObject([{ outcome: "done", text: "Fed." }]);
  await expect(tasks.pause("t99")).rejects.toThrow("no task");
  expect(run).toHaveBeenCalledOnce();
});
