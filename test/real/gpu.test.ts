import { expect, it, onTestFinished, vi } from "vitest";
import { stubModel, stubWorker } from "../llm/local/stub.js";
import { startMote } from "../support/mote.js";
import { pullModel } from "./support/model.js";

const QUIET = { INTERPRETER_MODEL: "none", EMBEDDING_MODEL: "none" };
const warningOf = ({ health }) => health.warnings().find(({ name }) => name === "gpu")?.detail;

async function ask(LLM_LOCAL_GPU, gpus) {
  vi.stubEnv("GGML_STUB_GPUS", JSON.stringify(gpus));
  vi.stubEnv("CUDA_VISIBLE_DEVICES", "1");
  vi.stubEnv("MOTE_LLM_REMOTE_KEY", "a-secret-key");
  onTestFinished(() => vi.unstubAllEnvs());
  const file = stubModel();
  const mote = await startMote({ ...QUIET, LLM_LOCAL_MODEL: file.path, LLM_LOCAL_GPU }, { workerPath: stubWorker() });
  expect(await mote.say("tell me about owls")).toMatchObject({ tier: "local" });
  return { ...mote, file };
}

it.each([
  ["vulkan", { cuda: "working", vulkan: "working" }, "vulkan"],
  ["auto", { cuda: "working", vulkan: "working" }, "cuda"],
  ["auto", { cuda: "no build", vulkan: "working" }, "vulkan"],
])("with %s and the stub's %j, runs on %s until it is switched off", async (setting, gpus, gpu) => {
  const { runtime, file, say } = await ask(setting, gpus);
  expect(warningOf(runtime)).toBeUndefined();
  runtime.config.LLM_LOCAL_GPU = "off";
  await say("tell me about bats");
  const [first, second] = file.calls("getLlama");
  expect([first, second]).toMatchObject([gpu, false].map((gpu) => ({ gpu, build: "never", skipDownload: true })));
  expect([first, second].map(({ env }) => env.filter((name) => /^(CUDA_VIS|MOTE)/.test(name)))).toEqual([
    ["CUDA_VISIBLE_DEVICES"],
    [],
  ]);
  expect(file.calls("loadModel")).toMatchObject([
    { gpuLayers: { fitContext: { contextSize: 2048 } } },
    { gpuLayers: 0 },
  ]);
});

it.each([
  [{}, /driver and libraries are not installed/],
  [{ cuda: "no build" }, /build @node-llama-cpp\/.*-cuda is missing/],
  [{ cuda: "no device" }, /finds no GPU/],
  [{ cuda: "abort" }, /the driver crashed/],
])("falls back to the CPU from the stub's %j, and says why", async (gpus, cause) => {
  const { runtime, file } = await ask("cuda", gpus);
  expect(warningOf(runtime)).toMatch(cause);
  expect(file.calls("getLlama")).toMatchObject([{ gpu: false }]);
});

it("falls back to the CPU with the real engine when no GPU is to be seen", async () => {
  vi.stubEnv("CUDA_VISIBLE_DEVICES", "");
  vi.stubEnv("VK_ICD_FILENAMES", "/dev/null");
  onTestFinished(() => vi.unstubAllEnvs());
  const { runtime } = await startMote({ ...QUIET, LLM_LOCAL_MODEL: await pullModel(), LLM_LOCAL_GPU: "auto" });
  const request = {
    messages: [{ role: "user", content: "Say hello." }],
    tools: [],
    toolChoice: "auto",
    replyTokensMax: 2,
  };
  runtime.config.LLM_LOCAL_CONTEXT = 512;
  const options = { signal: new AbortController().signal, onText() {}, onStatus() {} };
  expect((await runtime.models.complete(() => request, options)).message.content).not.toBe("");
  expect(warningOf(runtime)).toMatch(/runs on the CPU. .* For cuda, .* For vulkan, /);
});
