import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import * as api from "../dist/index.js";
import { tempFolder } from "./support/basics.js";
import { mockLlm } from "./support/mock-llm.js";

const { createRuntime, defineChannel, defineTool, MoteError } = api;

async function started({ settings, ...options } = {}) {
  const quiet = { WS: false, LLM_LOCAL_MODEL: "none", LOG_LEVEL: "error", MEMORY_BUDGET_MB: 65536 };
  const mote = await createRuntime({ home: tempFolder(), settings: { ...quiet, ...settings }, ...options });
  onTestFinished(() => mote.stop());
  await mote.start();
  return mote;
}

it("exports only what every later release will keep", () => {
  expect(Object.keys(api).sort()).toEqual(["MoteError", "createRuntime", "defineChannel", "defineTool"]);
});

it("offers a program's tool to the model, and runs it through the guard", async () => {
  const fed = [];
  const feed = defineTool({
    name: "feed_fish",
    description: "Drop food into the tank.",
    input: z.object({ grams: z.number().max(5).describe("How much") }),
    effect: "risky",
    run({ grams }) {
      fed.push(grams);
      return `Fed ${grams} g.`;
    },
  });
  const llm = await mockLlm([{ calls: [{ name: "feed_fish", args: { grams: "2" } }] }, "They look happy."]);
  const mote = await started({ tools: [feed], settings: { LLM_REMOTE_URL: llm.url } });

  expect(await mote.ask("feed the fish")).toMatchObject({ expects: "approval", chat_id: "api" });
  expect(fed).toEqual([]);
  expect(await mote.ask("yes")).toMatchObject({ actions: [{ tool: "feed_fish", outcome: "done" }] });
  expect(fed).toEqual([2]);
  const offered = llm.requests[0].tools.find((tool) => tool.function.name === "feed_fish");
  expect(offered.function.parameters.properties.grams).toEqual({ type: "number", maximum: 5, description: "How much" });
});

it("starts and stops a program's channel, and shows its traffic to a tap", async () => {
  const events = [];
  let offer;
  const channel = defineChannel({
    name: "pager",
    start({ inbox }) {
      offer = (text) =>
        new Promise((send) => inbox.offer(text, { sender: "p", role: "guest", defaultChat: "p", lenient: true, send }));
      return { stop: () => void events.push("stopped") };
    },
  });
  const mote = await started({ channels: [channel] });
  mote.tap(({ direction, caller }) => events.push(`${direction} ${caller.channel}`));

  expect(await offer("/help")).toMatchObject({ type: "response", tier: "command", chat_id: "p" });
  await mote.stop();
  expect(events).toEqual(["in pager", "out pager", "stopped"]);
});

it("rejects a wrong setting, and a question before start", async () => {
  const wrong = createRuntime({ home: tempFolder(), settings: { WS_PROT: 1 } });
  await expect(wrong).rejects.toBeInstanceOf(MoteError);
  await expect(wrong).rejects.toMatchObject({ code: "setting", message: expect.stringContaining("WS_PORT") });
  await expect((await createRuntime({ home: tempFolder() })).ask("hi")).rejects.toThrow("start()");
});
